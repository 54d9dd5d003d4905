use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "oversize-message",
    severity: Severity::Warning,
    summary: "A message is over 10 MiB.",
    explanation: "The specification sets no limit, but the TypeScript SDK closes the connection when a line passes 10 \
        MiB.",
    fix: "Send less at once: paginate, or return a resource link in place of the content.",
    spec: "2026-07-28/basic/transports/stdio",
};

const LIMIT: u64 = 10 << 20;

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        let len = message.frame.piece.len;
        if len > LIMIT && !session.header.is_http() {
            out.add(&RULE, message.side, message.event, |finding| {
                finding.by(message.side).says(format!(
                    "{} is {}, and peers built on the TypeScript SDK disconnect past 10 MiB",
                    session.describe(message.event),
                    text::size(len)
                ))
            });
        }
    }
}
