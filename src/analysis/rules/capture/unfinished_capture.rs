//! Notes a capture that does not say how its session ended.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "unfinished-capture",
    severity: Severity::Info,
    role: Role::specific(Concern::Capture),
    summary: "The capture ends before the server does.",
    explanation: "It has no record of the server's exit. Most often the host killed the shim, \
        which some hosts do at the end of every session. A copy that was cut short looks the same. \
        The verdict covers what is there.",
    fix: "Nothing needs to change, unless the fault that you look for came after the last event.",
    spec: "",
};

/// Looks for an ending once no record can follow.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let process = &session.process;
        let has_ending = process.exit.is_some()
            || process.spawn_failure.is_some()
            || process.recording_failure.is_some();
        // An imported capture and an excerpt say in their headers what they lack.
        if !session.ended || has_ending || process.is_from_log || session.header.excerpt {
            return;
        }
        let headline = if process.ends_in_torn_record {
            "the capture ends in the middle of a record, so how the session ended is not known"
        } else if is_over_http(session) {
            // Tapline never sees the exit of a server at a URL.
            return;
        } else {
            "the capture has no record of the server's exit, so how the session ended is not known"
        };
        out.add(&RULE, (), None, |finding| {
            finding.by(Party::Both).says(headline)
        });
    }
}

/// Whether the header says so, or any event belongs to an HTTP exchange.
fn is_over_http(session: &Session) -> bool {
    session.header.is_http() || session.events.iter().any(|event| event.conn != 0)
}
