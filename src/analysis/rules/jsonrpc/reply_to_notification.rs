use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "reply-to-notification",
    severity: Severity::Error,
    summary: "A notification was answered.",
    explanation: "A message with no id is a notification and must get no reply, not even an error for an unknown \
        method. The reply has no id to carry, and some hosts close the connection on it.",
    fix: "Send nothing in return for a message that has no id.",
    spec: "2026-07-28/basic#notifications",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        for (event, misfit) in session.misfits() {
            let Misfit::ToNotification(notification) = misfit else {
                continue;
            };
            let side = session.event(event).side().unwrap_or(Side::Server);
            out.add(&RULE, side, event, |finding| {
                finding
                    .by(side)
                    .says(format!(
                        "the {side} replied to {}, which is a notification and must get no reply",
                        &session.names[session.event(notification).method]
                    ))
                    .note("The reply belongs to no request, and some peers close the connection on that.")
            });
        }
    }
}
