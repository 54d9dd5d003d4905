//! Finds messages on stdio that are too large for the TypeScript SDK.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "oversize-message",
    severity: Severity::Warning,
    role: Role::specific(Concern::Delivery),
    summary: "A message is over 10 MiB.",
    explanation: "The specification sets no limit, but the TypeScript SDK closes the connection \
        when a line passes 10 MiB.",
    fix: "Send less at once: paginate, or return a resource link in place of the content.",
    spec: "2026-07-28/basic/transports/stdio",
};

/// The longest line that the TypeScript SDK reads.
const LIMIT_BYTES: u64 = 10 << 20;

/// Checks each message's size.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        if message.frame.piece.len <= LIMIT_BYTES || session.header.is_http() {
            return;
        }
        out.add(&RULE, message.side, message.event, |finding| {
            describe(finding, session, message)
        });
    }
}

fn describe<'f>(finding: &'f mut Finding, session: &Session, message: &Message) -> &'f mut Finding {
    let subject = session.describe(message.event);
    let size = text::size(message.frame.piece.len);
    finding.by(message.side).says(format!(
        "{subject} is {size}, and peers built on the TypeScript SDK disconnect past 10 MiB"
    ))
}
