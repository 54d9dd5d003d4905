//! Finds pipes that stayed full because their reader did not read.

use crate::analysis::rules::prelude::*;
use crate::capture::Stream;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "pipe-stalled",
    severity: Severity::Error,
    role: Role::specific(Concern::Delivery),
    summary: "A side stopped reading, so the other could not write.",
    explanation: "A pipe holds little. When its reader stops, the writer blocks, and if each side \
        waits for the other the session is deadlocked. A host that captures stderr and never \
        reads it stops its server in the same way. A pause that ends before anyone gives up is \
        only noted.",
    fix: "Keep reading on a thread or task of its own, whatever else is going on.",
    spec: "2026-07-28/basic/transports/stdio",
};

/// Judges each stall that the shim recorded by what came of it.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        for stall in &session.process.stalls {
            // Older captures do not record when a stall ended, so there the traffic has to show it.
            let end = stall
                .resumed
                .or_else(|| next_event_of(session, stall.stream, stall.began));
            let outcome = match end {
                Some(end) if is_harmless(session, stall.began, end) => Outcome::Paused,
                _ => Outcome::Blocked,
            };
            // Harmless pauses fold apart from real blocks, and only those explain missing answers.
            let key = (stall.stream, outcome);
            out.add(&RULE, key, stall.began.event, |finding| {
                describe(finding, stall.stream, outcome)
            })
            .blocks_if(outcome == Outcome::Blocked);
        }
    }
}

/// What came of a stall.
#[derive(Clone, Copy, PartialEq, Hash)]
enum Outcome {
    /// It ended before it cost anything.
    Paused,
    /// It never ended, or ended too late.
    Blocked,
}

/// The stream's first event after its stall began. The shim reads nothing from a stream while it
/// is blocked, so such an event shows that it is free.
fn next_event_of(session: &Session, stream: Stream, began: Moment) -> Option<Moment> {
    let numbered = (began.event..).zip(&session.events[began.event as usize..]);
    let (id, event) = numbered
        .skip(1)
        .find(|(_, event)| event.from == Some(stream) && event.t >= began.t)?;
    Some(Moment {
        event: id,
        t: event.t,
    })
}

/// Whether the stall ended before anyone gave up, or would have.
fn is_harmless(session: &Session, began: Moment, end: Moment) -> bool {
    if end.t.saturating_sub(began.t) >= PATIENCE {
        return false;
    }
    let is_during_stall = |event: EventId| began.event < event && event < end.event;
    if let Some((signalled, _)) = session.process.signalled
        && is_during_stall(signalled.event)
    {
        return false;
    }
    let mut timeouts = session.calls.iter().filter_map(timeout_of);
    !timeouts.any(is_during_stall)
}

/// The event at which a call timed out, if it did.
fn timeout_of(call: &Call) -> Option<EventId> {
    match call.abandoned {
        Some((Abandoned::TimedOut, event)) => Some(event),
        _ => None,
    }
}

fn describe(finding: &mut Finding, stream: Stream, outcome: Outcome) -> &mut Finding {
    let (reader, pipe) = match stream {
        Stream::Client => (Side::Server, "its input"),
        Stream::Server => (Side::Client, "the server's stdout"),
        Stream::Stderr => (Side::Client, "the server's stderr"),
    };
    let writer = reader.other();
    finding.by(reader);
    match outcome {
        Outcome::Paused => finding.rated(Severity::Info).says(format!(
            "the {reader} stopped reading {pipe} for some seconds, and then read on"
        )),
        Outcome::Blocked => finding
            .says(format!(
                "the {reader} stopped reading {pipe}, and the pipe stayed full for seconds"
            ))
            .note(format!("The {writer} cannot write while it is full.")),
    }
}
