//! Notes that a client tried the newer era first, and then fell back to the handshake.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "probe-fallback",
    severity: Severity::Info,
    role: Role::specific(Concern::Agreement),
    summary: "The client probed with server/discover, then used initialize.",
    explanation: "That is how a client that speaks both eras finds out that a server has only the \
        older one.",
    fix: "Nothing needs to change.",
    spec: "2026-07-28/basic/transports/stdio#backward-compatibility",
};

/// Looks at each attempt to agree on a version, together with the next one.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        for pair in session.opening.attempts.windows(2) {
            if let [probe, next] = pair
                && is_failed_probe(probe)
                && next.opener == Opener::Initialize
                && let Some(agreed) = next.agreed()
            {
                report(session, probe, agreed, out);
            }
        }
    }
}

/// An ordinary request of the newer era serves as a probe too.
fn is_failed_probe(attempt: &Attempt) -> bool {
    matches!(attempt.opener, Opener::Probe | Opener::Request) && attempt.accepted().is_none()
}

fn report(session: &Session, probe: &Attempt, agreed: &str, out: &mut Findings) {
    // Over HTTP, a refusal needs no JSON-RPC answer.
    let reaction = if probe.answer.is_some() || session.header.is_http() {
        "refused"
    } else {
        "did not answer"
    };
    out.add(&RULE, (), session.call(probe.call).request, |finding| {
        finding.says(format!(
            "the server {reaction} {}, so the client fell back to initialize and version {agreed}",
            session.method(probe.call)
        ))
    });
}
