//! `tapline doctor`.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Map, Value};

use super::check::Reporting;
use super::options::{self, Recording, Server};
use super::{Outcome, terminal};
use crate::analysis::Loaded;
use crate::base::text;
use crate::hosts::Target;
use crate::live::client::doctor::{self, Visit};
use crate::live::process;

#[derive(clap::Args)]
pub struct Args {
    /// A Streamable HTTP endpoint, in place of a command
    #[arg(value_name = "URL", conflicts_with_all = ["command", "url", "server"])]
    endpoint: Option<String>,
    /// How long to wait for each answer [default: 15]
    #[arg(long, value_name = "SECONDS", value_parser = options::seconds)]
    timeout: Option<Duration>,
    /// Also call this tool
    #[arg(long, value_name = "NAME")]
    call: Option<String>,
    /// The tool's arguments, as a JSON object
    #[arg(long, value_name = "JSON", requires = "call", value_parser = |json: &str| serde_json::from_str::<Map<String, Value>>(json))]
    args: Option<Map<String, Value>>,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    recording: Recording,
    #[command(flatten)]
    server: Server,
}

pub fn run(args: Args) -> Result<Outcome> {
    process::end_servers_on_interrupt();
    let visit = Visit {
        target: args
            .server
            .target(args.endpoint, || Target::from_words(Vec::new()))?,
        destination: args.recording.destination(),
        timeout: args.timeout.unwrap_or(doctor::DEFAULT_TIMEOUT),
        call: args
            .call
            .map(|name| (name, args.args.unwrap_or_default().into())),
    };
    let spinner = terminal::spinner();
    let notes = visit.run(&|step| spinner.set_message(step.to_owned()))?;
    drop(spinner);
    if !notes.undecided.is_empty() {
        let names: Vec<&str> = notes
            .undecided
            .iter()
            .map(|revision| revision.name())
            .collect();
        terminal::say(format!(
            "cannot tell whether it speaks {}: no answer came in time",
            names.join(", ")
        ));
    }
    if let Some(answer) = &notes.answer {
        terminal::say(format!(
            "the tool answered {}",
            text::clip(answer.root().raw(), 2000)
        ));
    }
    let outcome = args.reporting.print(&Loaded::open(&notes.capture)?)?;
    terminal::say(format!("the capture is {}", notes.capture.display()));
    if notes.is_call_unfinished() {
        let remark = "the call did not finish: the tool answered input_required, and the doctor has no input to give";
        ensure!(outcome == Outcome::Found, remark);
        terminal::say(remark);
    }
    Ok(outcome)
}
