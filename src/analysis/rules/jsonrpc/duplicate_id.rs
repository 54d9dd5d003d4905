use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "duplicate-id",
    severity: Severity::Error,
    summary: "A side reuses an id that is still open.",
    explanation: "With two open requests under one id, nobody can tell which of them a response belongs to, and a \
        server may drop one.",
    fix: "Give every request a new id.",
    spec: "2026-07-28/basic#requests",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        for &(call, earlier) in session.reused_ids() {
            let side = session.call(call).side;
            out.add(&RULE, side, session.call(call).request, |finding| {
                finding
                    .by(side)
                    .says(format!(
                        "the {side} sent {} while {} was still open under the same id",
                        session.describe_call(call),
                        session.title(earlier)
                    ))
                    .note("Their replies can be swapped, or one of them dropped.")
            })
            .breaks([call, earlier]);
        }
    }
}
