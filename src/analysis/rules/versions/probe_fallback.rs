use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "probe-fallback",
    severity: Severity::Info,
    summary: "The client probed with server/discover, then used initialize.",
    explanation: "That is how a client that speaks both eras finds out that a server has only the older one.",
    fix: "Nothing needs to change.",
    spec: "2026-07-28/basic/transports/stdio#backward-compatibility",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        for pair in session.opening.attempts.windows(2) {
            let (probe, next) = (&pair[0], &pair[1]);
            if let (Opener::Probe | Opener::Request, Opener::Initialize, None, Some(agreed)) =
                (probe.opener, next.opener, probe.accepted(), next.agreed())
            {
                out.add(&RULE, (), session.call(probe.call).request, |finding| {
                    let how =
                        if probe.answer.is_some() || session.header.is_http() { "refused" } else { "did not answer" };
                    finding.says(format!(
                        "the server {how} {}, so the client fell back to initialize and version {agreed}",
                        session.method(probe.call)
                    ))
                });
            }
        }
    }
}
