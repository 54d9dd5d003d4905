use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "late-response",
    severity: Severity::Info,
    summary: "A response came after its request was cancelled.",
    explanation: "A cancellation can cross the response on its way, so this is legal, and the sender ignores the \
        response.",
    fix: "Nothing needs to change. To save the work, stop a request when it is cancelled.",
    spec: "2026-07-28/basic/patterns/cancellation",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        let Some(call) = message
            .call
            .filter(|_| message.kind == Kind::Response && !message.is_opaque)
        else {
            return;
        };
        if session.call(call).abandoned.is_some() {
            out.add(&RULE, message.side, message.event, |finding| {
                finding.by(message.side).says(format!(
                    "{} came after the request was cancelled",
                    session.describe(message.event)
                ))
            });
        }
    }
}
