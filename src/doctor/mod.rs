//! Takes a server through a session as a host would. What it sees and tries goes into one ordinary capture, and the
//! rules draw the conclusions.

mod experiments;

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use crate::capture::{Channel, Destination, Experiment, Observation};
use crate::client::{Caller, Client, Opened, Reply, Setup, Target};
use crate::platform;
use crate::protocol::json::Json;
use crate::protocol::mcp;
use crate::shim::launch::Environment;
use experiments::Lab;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);
const MOST_PAGES: usize = 200;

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
}

/// The few variables that hosts pass on.
fn host_environment() -> Environment {
    platform::HOST_VARIABLES.iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?))).collect()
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
        let lab = Lab { target: &self.target, timeout: self.timeout, progress };
        let is_command = matches!(self.target, Target::Command { .. }) && caller.client.has_started();
        let mut answer = None;
        match caller.open() {
            Ok(opened) => {
                if list(&mut caller, &opened, progress)
                    && let Some((name, arguments)) = &self.call
                {
                    progress("calling the tool");
                    let params = json!({"name": name, "arguments": arguments, "_meta": {"progressToken": "doctor"}});
                    if let Reply::Result(json) | Reply::Error(json) = caller.call(mcp::CALL_TOOL, params) {
                        answer = Some(json);
                    }
                }
                leave(&mut caller, progress);
                note(&caller, lab.revisions(&opened.version));
            }
            Err(Reply::TimedOut) => {
                caller.client.give_up();
                // The server stays up meanwhile: if it was only slow, it answers, and the experiments prove nothing.
                let tried = if is_command { lab.why_it_does_not_open(true) } else { Vec::new() };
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
        Ok(Notes { capture: caller.client.finish()?, answer })
    }
}

fn leave(caller: &mut Caller, progress: &dyn Fn(&str)) {
    progress("shutting the server down");
    caller.client.leave();
    caller.client.recorder.stop_clock();
}

fn note(caller: &Caller, experiments: Vec<Experiment>) {
    for experiment in experiments {
        caller.client.recorder.event(Channel::PROCESS, &Observation::Experiment(experiment));
    }
}

/// Asks for all that the server declares. Returns whether it is still answering.
fn list(caller: &mut Caller, opened: &Opened, progress: &dyn Fn(&str)) -> bool {
    for (method, capability, _) in mcp::LISTINGS {
        if opened.result.root().at(&["capabilities", capability]).is_none_or(|declared| declared.raw() == "null") {
            continue;
        }
        progress(method);
        let (mut params, mut cursors) = (json!({}), HashSet::new());
        loop {
            let cursor = match caller.call(method, params) {
                Reply::Result(page) => page.root().text_at("nextCursor").map(String::from),
                Reply::Error(_) => None,
                Reply::Gone | Reply::TimedOut => return false,
            };
            match cursor.filter(|cursor| cursors.len() < MOST_PAGES && cursors.insert(cursor.clone())) {
                Some(cursor) => params = json!({"cursor": cursor}),
                None => break,
            }
        }
    }
    true
}
