use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "damaged-capture",
    severity: Severity::Info,
    summary: "Some lines of the capture file could not be read.",
    explanation: "The file was edited or damaged after it was written. The rest is read, and what a lost line could \
        explain, such as a missing reply, is not held against either side.",
    fix: "Use the original file if you have it.",
    spec: "",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let lines = &session.damaged_lines;
        if lines.is_empty() {
            return;
        }
        out.add(&RULE, (), None, |finding| {
            let numbers = lines.iter().take(10).map(u32::to_string).collect::<Vec<_>>().join(", ");
            finding.by(Party::Both).says(match lines.len() {
                1 => format!("line {numbers} of the capture is damaged, and was skipped"),
                count => format!(
                    "{count} lines of the capture are damaged, and were skipped: line {numbers}{}",
                    if count > 10 { ", …" } else { "" }
                ),
            })
        })
        .times(lines.len());
    }
}
