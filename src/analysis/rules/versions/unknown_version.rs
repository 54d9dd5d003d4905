//! Reports a session that runs under a version which is no known revision of MCP.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "unknown-version",
    severity: Severity::Warning,
    role: Role::specific(Concern::Agreement),
    summary: "The session runs under a version that was never published.",
    explanation: "Versions are the dates of published revisions. This client tolerated another, \
        and stricter ones disconnect. A date after the newest revision that this Tapline knows is \
        only noted.",
    fix: "Use a published version, such as 2025-11-25 or 2026-07-28.",
    spec: "2026-07-28/basic/versioning",
};

/// Looks at each version that was settled on.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        for attempt in &session.opening.attempts {
            // If an error broke the call, the session cannot be said to run under its version.
            if let Some(answer) = &attempt.answer
                && let Some(agreed) = attempt.agreed()
                && Revision::parse(agreed).is_none()
                && out.culprit(attempt.call).is_none()
            {
                out.add(&RULE, agreed, answer.event, |finding| {
                    describe(&attempt.asked, agreed, finding)
                });
            }
        }
    }
}

fn describe<'f>(asked: &str, agreed: &str, finding: &'f mut Finding) -> &'f mut Finding {
    // A server that only repeated what the client asked for shares the fault with it.
    let at_fault = if agreed == asked {
        Party::Both
    } else {
        Party::Server
    };
    finding.by(at_fault).at_stage(Stage::Handshake);
    if mcp::is_modern(agreed) {
        return finding
            .rated(Severity::Info)
            .says(format!(
                "the session uses {agreed}, which is newer than any revision that this Tapline \
                 knows"
            ))
            .fix("Upgrade Tapline to have the content of these messages checked.");
    }
    finding
        .says(format!(
            "the session went on under version {}, which was never published",
            quote(agreed)
        ))
        .note(format!(
            "The client asked for {asked}. It tolerated the answer; stricter clients disconnect."
        ))
}
