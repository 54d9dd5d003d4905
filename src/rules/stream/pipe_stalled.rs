use crate::capture::Stream;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "pipe-stalled",
    severity: Severity::Error,
    summary: "A side stopped reading, so the other could not write.",
    explanation: "A pipe holds little. When its reader stops, the writer blocks, and if each side waits for the other \
        the session is deadlocked. A host that captures stderr and never reads it stops its server in the \
        same way.",
    fix: "Keep reading on a thread or task of its own, whatever else is going on.",
    spec: "2026-07-28/basic/transports/stdio",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        for &(event, stream) in &session.process.stalls {
            let (reader, what) = match stream {
                Stream::Client => (Side::Server, "its input"),
                Stream::Server => (Side::Client, "the server's stdout"),
                Stream::Stderr => (Side::Client, "the server's stderr"),
            };
            out.add(&RULE, stream, event, |finding| {
                finding
                    .by(reader)
                    .says(format!("the {reader} stopped reading {what}, and the pipe stayed full for seconds"))
                    .note(format!("The {} cannot write while it is full.", reader.other()))
            })
            .blocks();
        }
    }
}
