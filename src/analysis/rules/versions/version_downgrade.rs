use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "version-downgrade",
    severity: Severity::Info,
    summary: "The sides settled on another version than the client first asked for.",
    explanation: "That is how negotiation is meant to work. Features of the newer version are not available in the \
        session.",
    fix: "Nothing needs to change. Upgrade the older side to get the newer features.",
    spec: "2025-11-25/basic/lifecycle#version-negotiation",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let mut refused: Option<&Attempt> = None;
        for attempt in &session.opening.attempts {
            let Some(answer) = attempt.accepted() else {
                refused = refused.or(Some(attempt).filter(|attempt| {
                    attempt
                        .refused()
                        .is_some_and(|(answer, ..)| !answer.versions.is_empty())
                }));
                continue;
            };
            let agreed = attempt.agreed().unwrap_or(&attempt.asked);
            let asked = &refused
                .take()
                .filter(|first| mcp::is_modern(&first.asked) == mcp::is_modern(agreed))
                .unwrap_or(attempt)
                .asked;
            if agreed != asked
                && Revision::parse(agreed).is_some()
                && out.culprit(attempt.call).is_none()
            {
                out.add(&RULE, (asked, agreed), answer.event, |finding| {
                    finding.says(format!(
                        "the client asked for version {asked}, and the sides settled on {agreed}"
                    ))
                });
            }
        }
    }
}
