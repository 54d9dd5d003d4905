//! Takes a server through a session as a host would. What it sees and tries goes into one ordinary capture, and the
//! rules draw the conclusions.

mod experiments;

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use experiments::Lab;
use serde_json::{Value, json};

use crate::base::platform;
use crate::base::platform::Environment;
use crate::capture::{Change, Channel, Destination, Experiment, Observation};
use crate::hosts::Target;
use crate::live::client::{Caller, Client, Opened, Reply, Setup};
use crate::protocol::json::Json;
use crate::protocol::mcp::{self, Revision};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);
const MOST_PAGES: usize = 200;
/// How often a call is sent again for a server that only wants its own state back.
const MOST_ROUNDS: usize = 10;

pub struct Visit {
    pub target: Target,
    pub destination: Destination,
    pub timeout: Duration,
    /// A tool to call, with its arguments.
    pub call: Option<(String, Value)>,
}

pub struct Notes {
    pub capture: PathBuf,
    /// The result or error of the call that was asked for.
    pub answer: Option<Json>,
    /// The revisions of which it is not known whether the server speaks them.
    pub undecided: Vec<Revision>,
}

impl Notes {
    /// Whether the tool was still asking for input when the doctor stopped.
    pub fn is_call_unfinished(&self) -> bool {
        self.answer.as_ref().is_some_and(asks_for_input)
    }
}

fn asks_for_input(result: &Json) -> bool {
    result
        .root()
        .get("resultType")
        .is_some_and(|kind| kind.is("input_required"))
}

/// The few variables that hosts pass on.
fn host_environment() -> Environment {
    platform::HOST_VARIABLES
        .iter()
        .filter_map(|name| Some((name.into(), std::env::var_os(name)?)))
        .collect()
}

impl Visit {
    pub fn run(&self, progress: &(dyn Fn(&str) + Sync)) -> Result<Notes> {
        progress("starting the server");
        let setup = Setup {
            destination: Some(self.destination.clone()),
            environment: host_environment(),
            blame: true,
            length_prefix: false,
        };
        let mut caller = Caller::new(Client::connect(&self.target, setup)?, self.timeout);
        let lab = Lab {
            target: &self.target,
            timeout: self.timeout,
            progress,
        };
        let is_command =
            matches!(self.target, Target::Command { .. }) && caller.client.has_started();
        let mut answer = None;
        let mut undecided = Vec::new();
        match caller.open() {
            Ok(opened) => {
                if list(&mut caller, &opened, progress)
                    && let Some((name, arguments)) = &self.call
                {
                    progress("calling the tool");
                    answer = call_tool(&mut caller, name, arguments);
                }
                leave(&mut caller, progress);
                for (revision, is_spoken) in lab.revisions(&opened.version) {
                    let with = vec![revision.name().to_owned()];
                    match is_spoken {
                        Some(answered) => note(
                            &caller,
                            vec![Experiment {
                                change: Change::Revision,
                                answered,
                                with,
                            }],
                        ),
                        None => undecided.push(revision),
                    }
                }
            }
            Err(Reply::TimedOut) => {
                caller.client.give_up();
                // The server stays up meanwhile: if it was only slow, it answers, and the experiments prove nothing.
                let tried = if is_command {
                    lab.why_it_does_not_open(true)
                } else {
                    Vec::new()
                };
                if !caller.has_answered_late() {
                    note(&caller, tried);
                }
                leave(&mut caller, progress);
            }
            Err(reply) => {
                leave(&mut caller, progress);
                if is_command && matches!(reply, Reply::Gone) {
                    note(&caller, lab.why_it_does_not_open(false));
                }
            }
        }
        Ok(Notes {
            capture: caller.client.finish()?,
            answer,
            undecided,
        })
    }
}

/// The tool's last result or error. The doctor declares no capabilities, so it can give no input.
fn call_tool(caller: &mut Caller, name: &str, arguments: &Value) -> Option<Json> {
    let mut params = json!({"name": name, "arguments": arguments});
    let mut round = 0;
    loop {
        round += 1;
        params["_meta"] = json!({"progressToken": format!("doctor-{round}")});
        let (Reply::Result(answer) | Reply::Error(answer)) =
            caller.call(mcp::CALL_TOOL, params.clone())
        else {
            return None;
        };
        let has_questions = answer
            .root()
            .get("inputRequests")
            .is_some_and(|asked| asked.members().next().is_some());
        match answer.root().text_at("requestState") {
            Some(state) if asks_for_input(&answer) && !has_questions && round < MOST_ROUNDS => {
                params["requestState"] = state.into();
            }
            _ => return Some(answer),
        }
    }
}

fn leave(caller: &mut Caller, progress: &dyn Fn(&str)) {
    progress("shutting the server down");
    caller.client.leave();
    caller.client.recorder.stop_clock();
}

fn note(caller: &Caller, experiments: Vec<Experiment>) {
    for experiment in experiments {
        caller
            .client
            .recorder
            .event(Channel::PROCESS, &Observation::Experiment(experiment));
    }
}

/// Asks for all that the server declares. Returns whether it is still answering.
fn list(caller: &mut Caller, opened: &Opened, progress: &dyn Fn(&str)) -> bool {
    for (method, capability, items) in mcp::LISTINGS {
        if opened
            .result
            .root()
            .at(&["capabilities", capability])
            .is_none_or(|declared| declared.raw() == "null")
        {
            continue;
        }
        progress(method);
        if !list_all_pages(caller, method, items) {
            return false;
        }
    }
    true
}

/// Returns whether the server is still answering.
fn list_all_pages(caller: &mut Caller, method: &str, items: &str) -> bool {
    let mut params = json!({});
    // A cursor may be a handle that stays the same, so only a whole page that comes again shows a loop.
    let mut pages = HashSet::new();
    for _ in 0..MOST_PAGES {
        let page = match caller.call(method, params) {
            Reply::Result(page) => page,
            Reply::Error(_) => break,
            Reply::Gone | Reply::TimedOut => return false,
        };
        let Some(cursor) = page.root().text_at("nextCursor") else {
            break;
        };
        params = json!({"cursor": cursor});
        let is_empty = page
            .root()
            .get(items)
            .is_none_or(|items| items.items().next().is_none());
        if !is_empty && !pages.insert(page.root().raw().to_owned()) {
            break;
        }
    }
    true
}
