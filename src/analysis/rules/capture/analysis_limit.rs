//! Notes what was too large or too intricate to check.

use crate::analysis::rules::findings::SkippedCheck;
use crate::analysis::rules::prelude::*;
use crate::base::limits;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "analysis-limit",
    severity: Severity::Info,
    role: Role::specific(Concern::Capture),
    summary: "Something was too large or too intricate to check.",
    explanation: "Tapline's checks have limits, set well above real use. Past one, traffic is \
        still forwarded and recorded in full, and this note says what was not looked at. It is no \
        fault of either side.",
    fix: "Nothing needs to change.",
    spec: "",
};

/// Looks at each message after every other rule has had its turn.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        // The rules that check a tool's schema leave these behind with `skip_check`.
        while let Some(skipped) = out.take_skipped_check() {
            report_skipped_check(&skipped, out);
        }
        if message.frame.damage.has(Damage::UNREAD) {
            report_unread(session, message, out);
        }
    }
}

fn report_skipped_check(skipped: &SkippedCheck, out: &mut Findings) {
    let reason = &skipped.reason;
    out.add(&RULE, (&skipped.tool, reason), skipped.event, |finding| {
        let tool = quote(&skipped.tool);
        finding.says(format!(
            "a call of the tool {tool} was not checked against its schema: {reason}"
        ))
    });
}

fn report_unread(session: &Session, message: &Message, out: &mut Findings) {
    out.add(&RULE, message.side, message.event, |finding| {
        let what = session.describe(message.event);
        let limit = text::size(limits::MESSAGE_BYTES as u64);
        finding.by(message.side).says(format!(
            "the content of {what} was not checked: it is longer than {limit}"
        ))
    });
}
