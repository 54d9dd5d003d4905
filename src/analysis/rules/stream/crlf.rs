use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "crlf",
    severity: Severity::Info,
    summary: "Lines end in CR LF.",
    explanation: "A text stream on Windows turns each newline into CR LF. The official SDKs accept it, since CR is \
        white space to JSON.",
    fix: "Nothing needs to change. To be exact, write to stdout in binary mode.",
    spec: "2026-07-28/basic/transports/stdio",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn line_end(&mut self, _: &Session, line: &LineEnd, out: &mut Findings) {
        if line.ending == crate::protocol::framing::Ending::CrLf {
            out.add(
                &RULE,
                line.side,
                line.messages.first().copied(),
                |finding| {
                    finding.by(line.side).says(format!(
                        "the {}'s lines end in CR LF, which the official SDKs accept",
                        line.side
                    ))
                },
            );
        }
    }
}
