//! Notes lines that end in CR LF.

use crate::analysis::rules::prelude::*;
use crate::protocol::framing::Ending;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "crlf",
    severity: Severity::Info,
    role: Role::specific(Concern::Framing),
    summary: "Lines end in CR LF.",
    explanation: "A text stream on Windows turns each newline into CR LF. The official SDKs \
        accept it, since CR is white space to JSON.",
    fix: "Nothing needs to change. To be exact, write to stdout in binary mode.",
    spec: "2026-07-28/basic/transports/stdio",
};

/// Checks how each line ends.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn line_end(&mut self, _: &Session, line: &LineEnd, out: &mut Findings) {
        if line.ending != Ending::CrLf {
            return;
        }
        let first_message = line.messages.first().copied();
        // The key is the side, so all of a side's lines fold into one finding.
        out.add(&RULE, line.side, first_message, |finding| {
            describe(finding, line.side)
        });
    }
}

fn describe(finding: &mut Finding, side: Side) -> &mut Finding {
    finding.by(side).says(format!(
        "the {side}'s lines end in CR LF, which the official SDKs accept"
    ))
}
