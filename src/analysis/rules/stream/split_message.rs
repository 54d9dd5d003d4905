use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "split-message",
    severity: Severity::Error,
    summary: "One message spans several lines.",
    explanation: "A newline ends a message on stdio, so JSON that is pretty-printed reaches the reader as many broken \
        lines, and never as a message.",
    fix: "Serialise messages without indentation.",
    spec: "2026-07-28/basic/transports/stdio",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        if !message.frame.damage.has(Damage::SPLIT) {
            return;
        }
        let bytes = message.frame.piece.bytes;
        out.add(&RULE, message.side, None, |finding| {
            let newline = memchr::memchr(b'\n', bytes).unwrap_or(0);
            let lines = memchr::memchr_iter(b'\n', bytes).count() + 1;
            finding
                .by(message.side)
                .says(format!(
                    "{} is pretty-printed over {lines} lines, and a message must be one line",
                    session.describe(message.event)
                ))
                .shows(Excerpt::new(
                    message.event,
                    bytes,
                    newline..newline + 1,
                    "the reader takes this for the end",
                ))
                .fix(advice::Language::of(session, message.side).write_message())
        })
        .spoils(session, message.event);
    }
}
