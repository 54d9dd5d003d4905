use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "unknown-version",
    severity: Severity::Warning,
    summary: "The session runs under a version that was never published.",
    explanation: "Versions are the dates of published revisions. This client tolerated another, and stricter ones \
        disconnect. A date after the newest revision that this Tapline knows is only noted.",
    fix: "Use a published version, such as 2025-11-25 or 2026-07-28.",
    spec: "2026-07-28/basic/versioning",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        for attempt in &session.opening.attempts {
            let (Some(agreed), Some(answer)) = (attempt.agreed(), &attempt.answer) else {
                continue;
            };
            if Revision::parse(agreed).is_some() || out.culprit(attempt.call).is_some() {
                continue;
            }
            out.add(&RULE, agreed, answer.event, |finding| {
                finding
                    .by(if agreed == attempt.asked { Party::Both } else { Party::Server })
                    .at_stage(Stage::Handshake);
                if mcp::is_modern(agreed) {
                    finding
                        .rated(Severity::Info)
                        .says(format!(
                            "the session uses {agreed}, which is newer than any revision that this Tapline knows"
                        ))
                        .fix("Upgrade Tapline to have the content of these messages checked.")
                } else {
                    finding
                        .says(format!("the session went on under version {}, which was never published", quote(agreed)))
                        .note(format!(
                            "The client asked for {}. It tolerated the answer; stricter clients disconnect.",
                            attempt.asked
                        ))
                }
            });
        }
    }
}
