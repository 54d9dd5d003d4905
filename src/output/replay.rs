//! What `tapline replay` prints: its question, a line for each call, and its result.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::diff::write_delta;
use super::style::{BAD, FAINT, GOOD};
use crate::analysis::compare::Places;
use crate::analysis::session::{EventId, Session};
use crate::base::text;
use crate::hosts::Target;
use crate::live::client::replay::{Outcome, Replayed, Summary};

const MOST_PLACES: usize = 20;

/// How many calls a replay has decided, and where they differ.
#[derive(Default)]
pub struct Tally {
    calls: usize,
    differing: usize,
    places: Places,
}

impl Tally {
    /// Counts one more call.
    pub fn add(&mut self, recorded: &Session, replayed: &Replayed) {
        if let Outcome::Changed(delta) = &replayed.outcome {
            let title = recorded.title(replayed.call);
            self.places.add(self.calls, &title, delta);
        }
        self.calls += 1;
        if replayed.outcome.differs() {
            self.differing += 1;
        }
    }

    /// Whether no call differed, and the live session has no new finding.
    pub fn is_same(&self, summary: &Summary) -> bool {
        self.differing == 0 && summary.new_findings.is_empty()
    }
}

/// What a person has to agree to before `calls` are made to the `target`.
pub fn describe_plan(target: &Target, calls: &[String]) -> String {
    let verb = match target {
        Target::Command { .. } => "run",
        Target::Url { .. } => "connect to",
    };
    let target = target.describe();
    let calls = calls.join("\n    ");
    format!(
        "this will {verb}\n    {target}\n\
         and make these calls, with all their effects:\n    {calls}"
    )
}

/// Writes how one call of the `recorded` session went, with the diff of an answer that changed.
pub fn write_call(out: &mut impl Write, recorded: &Session, replayed: &Replayed) -> io::Result<()> {
    let outcome = &replayed.outcome;
    let (style, mark) = match outcome {
        Outcome::Same => (GOOD, '✔'),
        Outcome::NotCompared(_) => (FAINT, '–'),
        Outcome::Changed(_) | Outcome::Unlike(_) => (BAD, '✖'),
    };
    let number = number_of_request(recorded, replayed);
    let title = text::printable(recorded.title(replayed.call));
    let latency = microseconds(replayed).map_or_else(String::new, text::duration);
    let name = outcome.name();
    write!(
        out,
        "{style}{mark}{style:#} {number:>4} {title:<40} {latency:>8}  {style}{name}{style:#}"
    )?;
    if let Some(reason) = outcome.reason() {
        write!(out, ": {reason}")?;
    }
    writeln!(out)?;
    if let Outcome::Changed(delta) = outcome {
        write_delta(out, delta)?;
    }
    Ok(())
}

/// Writes the new findings, whether all was the same, and where the new capture is.
pub fn write_result(out: &mut impl Write, tally: &Tally, summary: &Summary) -> io::Result<()> {
    write_places(out, &tally.places)?;
    for finding in &summary.new_findings {
        let rule = finding.rule.id;
        let message = finding.message();
        writeln!(out, "{BAD}new finding{BAD:#} [{rule}]: {message}")?;
    }
    let calls = text::plural(tally.calls, "call");
    if tally.is_same(summary) {
        writeln!(out, "{GOOD}same{GOOD:#}: no difference in {calls}.")?;
    } else {
        let differing = tally.differing;
        let findings = text::plural(summary.new_findings.len(), "new finding");
        writeln!(
            out,
            "{BAD}differs{BAD:#}: {differing} of {calls}, and {findings}."
        )?;
    }
    let capture = summary.capture.display();
    writeln!(out, "{FAINT}The new capture is {capture}{FAINT:#}")
}

/// Writes where the answers differ, each place with the flags that would leave it out.
fn write_places(out: &mut impl Write, places: &Places) -> io::Result<()> {
    let places = places.list();
    if places.is_empty() {
        return Ok(());
    }
    writeln!(out, "Where the answers differ, and how to leave that out:")?;
    for place in places.iter().take(MOST_PLACES) {
        let calls = text::counted(place.calls.len(), "call");
        let extent = if place.only_stamps {
            ", only in ids and times"
        } else {
            ""
        };
        let flags = place.paths.iter().flat_map(|path| ["--ignore", path]);
        let flags = text::command_line(&flags.collect::<Vec<_>>());
        writeln!(
            out,
            "{calls:>12} of {}{extent}: {flags}",
            text::printable(&place.title)
        )?;
    }
    if places.len() > MOST_PLACES {
        writeln!(out, "{:>12} more places", places.len() - MOST_PLACES)?;
    }
    Ok(())
}

/// One item of `calls` in [`result_json`].
pub fn call_json(recorded: &Session, replayed: &Replayed) -> Value {
    let changes = match &replayed.outcome {
        Outcome::Changed(delta) => delta.changes.as_slice(),
        _ => &[],
    };
    json!({
        "n": number_of_request(recorded, replayed),
        "call": recorded.title(replayed.call),
        "outcome": replayed.outcome.name(),
        "reason": replayed.outcome.reason(),
        "latency_us": microseconds(replayed),
        "changes": changes,
    })
}

/// The document of `replay --format json`.
pub fn result_json(calls: &[Value], tally: &Tally, summary: &Summary) -> Value {
    let findings: Vec<Value> = summary
        .new_findings
        .iter()
        .map(|finding| json!({"rule": finding.rule.id, "message": finding.message()}))
        .collect();
    json!({
        "same": tally.is_same(summary),
        "calls": calls,
        "new_findings": findings,
        "capture": summary.capture.display().to_string(),
    })
}

/// The number that `show` prints for the recorded request.
fn number_of_request(recorded: &Session, replayed: &Replayed) -> EventId {
    recorded.call(replayed.call).request + 1
}

/// How long the live server took to answer.
fn microseconds(replayed: &Replayed) -> Option<u64> {
    replayed.latency.map(|latency| latency.as_micros() as u64)
}
