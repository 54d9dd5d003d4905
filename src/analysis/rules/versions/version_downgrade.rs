//! Notes that the sides settled on another version than the client first asked for.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "version-downgrade",
    severity: Severity::Info,
    role: Role::specific(Concern::Agreement),
    summary: "The sides settled on another version than the client first asked for.",
    explanation: "That is how negotiation is meant to work. Features of the newer version are not \
        available in the session.",
    fix: "Nothing needs to change. Upgrade the older side to get the newer features.",
    spec: "2025-11-25/basic/lifecycle#version-negotiation",
};

/// Compares each version that was settled on with the first wish that led to it.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        // Since the last agreement, the first attempt that the server turned down for its version.
        let mut first_refused = None;
        for attempt in &session.opening.attempts {
            let Some(answer) = attempt.accepted() else {
                if first_refused.is_none() && was_offered_other_versions(attempt) {
                    first_refused = Some(attempt);
                }
                continue;
            };
            // A probe settles no version, so the one that it asked for stands in.
            let agreed = attempt.agreed().unwrap_or(&attempt.asked);
            let asked = match first_refused.take() {
                // Falling back to the other era has a rule of its own.
                Some(first) if is_same_era(&first.asked, agreed) => &first.asked,
                _ => &attempt.asked,
            };
            // An unpublished version has a rule of its own, and a call that an error broke settled
            // nothing.
            let is_published = Revision::parse(agreed).is_some();
            if agreed != asked && is_published && out.culprit(attempt.call).is_none() {
                report(answer, asked, agreed, out);
            }
        }
    }
}

fn was_offered_other_versions(attempt: &Attempt) -> bool {
    attempt
        .refused()
        .is_some_and(|(answer, ..)| !answer.versions.is_empty())
}

fn is_same_era(one: &str, other: &str) -> bool {
    mcp::is_modern(one) == mcp::is_modern(other)
}

fn report(answer: &Answer, asked: &str, agreed: &str, out: &mut Findings) {
    out.add(&RULE, (asked, agreed), answer.event, |finding| {
        finding.says(format!(
            "the client asked for version {asked}, and the sides settled on {agreed}"
        ))
    });
}
