//! Finds requests that were answered twice.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "duplicate-response",
    severity: Severity::Error,
    role: Role::specific(Concern::JsonRpc),
    summary: "A request is answered twice.",
    explanation: "A request gets exactly one response. A second one comes from a handler that \
        both sends and returns its result, or from a server that is connected or started twice on \
        the same stdio.",
    fix: "Answer each request once, and check that the server is started only once.",
    spec: "2026-07-28/basic#responses",
};

/// Reports each response that came for a call which had one already.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        for (response, misfit) in session.misfits() {
            let Misfit::Duplicate(call) = misfit else {
                continue;
            };
            let side = session.call(call).side.other();
            out.add(&RULE, side, response, |finding| {
                describe(finding, session, side, call)
            });
        }
    }
}

fn describe<'f>(
    finding: &'f mut Finding,
    session: &Session,
    side: Side,
    call: CallId,
) -> &'f mut Finding {
    let request = session.describe_call(call);
    finding
        .by(side)
        .says(format!("the {side} answered {request} twice"))
        .note("Either a handler replies twice, or two copies of the server read the same input.")
}
