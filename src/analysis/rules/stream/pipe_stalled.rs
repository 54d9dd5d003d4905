use crate::analysis::rules::prelude::*;
use crate::capture::Stream;

pub static RULE: Rule = Rule {
    id: "pipe-stalled",
    severity: Severity::Error,
    summary: "A side stopped reading, so the other could not write.",
    explanation: "A pipe holds little. When its reader stops, the writer blocks, and if each side waits for the other \
        the session is deadlocked. A host that captures stderr and never reads it stops its server in the \
        same way. A pause that ends before anyone gives up is only noted.",
    fix: "Keep reading on a thread or task of its own, whatever else is going on.",
    spec: "2026-07-28/basic/transports/stdio",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        for stall in &session.process.stalls {
            let (reader, what) = match stall.stream {
                Stream::Client => (Side::Server, "its input"),
                Stream::Server => (Side::Client, "the server's stdout"),
                Stream::Stderr => (Side::Client, "the server's stderr"),
            };
            let end = stall
                .resumed
                .or_else(|| next_sign_of_life(session, stall.stream, stall.began));
            let is_pause = end.is_some_and(|end| is_harmless(session, stall.began, end));
            out.add(&RULE, (stall.stream, is_pause), stall.began.event, |finding| {
                finding.by(reader);
                if is_pause {
                    return finding
                        .rated(Severity::Info)
                        .says(format!("the {reader} stopped reading {what} for some seconds, and then read on"));
                }
                finding
                    .says(format!("the {reader} stopped reading {what}, and the pipe stayed full for seconds"))
                    .note(format!("The {} cannot write while it is full.", reader.other()))
            })
            .blocks_if(!is_pause);
        }
    }
}

/// The shim reads nothing from a stream while it is blocked, so a later event of that stream shows that it is free.
fn next_sign_of_life(session: &Session, stream: Stream, began: Moment) -> Option<Moment> {
    let mut later = (began.event..)
        .zip(&session.events[began.event as usize..])
        .skip(1);
    let (event, found) =
        later.find(|(_, event)| event.from == Some(stream) && event.t >= began.t)?;
    Some(Moment { event, t: found.t })
}

/// Whether the stall ended before it cost anything.
fn is_harmless(session: &Session, began: Moment, end: Moment) -> bool {
    let is_during = |event: EventId| began.event < event && event < end.event;
    let timed_out =
        |call: &Call| matches!(call.abandoned, Some((Abandoned::TimedOut, at)) if is_during(at));
    let was_signalled = session
        .process
        .signalled
        .is_some_and(|(at, _)| is_during(at.event));
    let outlasted_patience = end.t.saturating_sub(began.t) >= PATIENCE;
    !outlasted_patience && !was_signalled && !session.calls.iter().any(timed_out)
}
