//! Finds replies to notifications, which must get none.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "reply-to-notification",
    severity: Severity::Error,
    role: Role::specific(Concern::JsonRpc),
    summary: "A notification was answered.",
    explanation: "A message with no id is a notification and must get no reply, not even an error \
        for an unknown method. The reply has no id to carry, and some hosts close the connection \
        on it.",
    fix: "Send nothing in return for a message that has no id.",
    spec: "2026-07-28/basic#notifications",
};

/// Reports each response that the session traced to a notification.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        for (response, misfit) in session.misfits() {
            let Misfit::ToNotification(notification) = misfit else {
                continue;
            };
            let side = session.event(response).side().unwrap_or(Side::Server);
            out.add(&RULE, side, response, |finding| {
                describe(finding, session, side, notification)
            });
        }
    }
}

fn describe<'f>(
    finding: &'f mut Finding,
    session: &Session,
    side: Side,
    notification: EventId,
) -> &'f mut Finding {
    let method = &session.names[session.event(notification).method];
    finding
        .by(side)
        .says(format!(
            "the {side} replied to {method}, which is a notification and must get no reply"
        ))
        .note("The reply belongs to no request, and some peers close the connection on that.")
}
