//! Notes responses that came after their request was cancelled.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "late-response",
    severity: Severity::Info,
    role: Role::specific(Concern::JsonRpc),
    summary: "A response came after its request was cancelled.",
    explanation: "A cancellation can cross the response on its way, so this is legal, and the \
        sender ignores the response.",
    fix: "Nothing needs to change. To save the work, stop a request when it is cancelled.",
    spec: "2026-07-28/basic/patterns/cancellation",
};

/// Checks whether anyone still waited for each response.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        if !answers_abandoned_call(session, message) {
            return;
        }
        out.add(&RULE, message.side, message.event, |finding| {
            describe(finding, session, message)
        });
    }
}

/// Whether this is the first response to a call whose sender has stopped waiting, by a cancel, a
/// timeout or a disconnect. One that fits no open request, or is too large to read, is left out.
fn answers_abandoned_call(session: &Session, message: &Message) -> bool {
    let Some(call) = message.call else {
        return false;
    };
    message.kind == Kind::Response && !message.is_opaque && session.call(call).abandoned.is_some()
}

fn describe<'f>(finding: &'f mut Finding, session: &Session, message: &Message) -> &'f mut Finding {
    let subject = session.describe(message.event);
    finding
        .by(message.side)
        .says(format!("{subject} came after the request was cancelled"))
}
