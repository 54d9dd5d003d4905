use crate::analysis::rules::prelude::*;
use crate::base::limits;
use crate::protocol::tool_schema::Skipped;

pub static RULE: Rule = Rule {
    id: "analysis-limit",
    severity: Severity::Info,
    summary: "Something was too large or too intricate to check.",
    explanation: "Tapline's checks have limits, set well above real use. Past one, traffic is still forwarded and \
        recorded in full, and this note says what was not looked at. It is no fault of either side.",
    fix: "Nothing needs to change.",
    spec: "",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        if message.frame.damage.has(Damage::UNREAD) {
            out.add(&RULE, message.side, message.event, |finding| {
                finding.by(message.side).says(format!(
                    "the content of {} was not checked: it is longer than {}",
                    session.describe(message.event),
                    text::size(limits::MESSAGE_BYTES as u64)
                ))
            });
        }
    }
}

pub fn schema_skipped(event: EventId, tool: &str, Skipped(reason): &Skipped, out: &mut Findings) {
    out.add(&RULE, (tool, reason), event, |finding| {
        finding.says(format!(
            "a call of the tool {} was not checked against its schema: {reason}",
            quote(tool)
        ))
    });
}
