//! Finds requests that take the id of one which is still open.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "duplicate-id",
    severity: Severity::Error,
    // General, so that the rules on a wrong or too large id claim a call first: those faults
    // surely cost its reply, and a reused id only may.
    role: Role::general(Concern::JsonRpc),
    summary: "A side reuses an id that is still open.",
    explanation: "With two open requests under one id, nobody can tell which of them a response \
        belongs to, and a server may drop one.",
    fix: "Give every request a new id.",
    spec: "2026-07-28/basic#requests",
};

/// Reports the reused ids that the session noticed as it paired requests.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        for &(later, earlier) in session.reused_ids() {
            let call = session.call(later);
            // Either call may lose its reply, so this is the culprit of both.
            out.add(&RULE, call.side, call.request, |finding| {
                describe(finding, session, later, earlier)
            })
            .breaks([later, earlier]);
        }
    }
}

fn describe<'f>(
    finding: &'f mut Finding,
    session: &Session,
    later: CallId,
    earlier: CallId,
) -> &'f mut Finding {
    let side = session.call(later).side;
    let later = session.describe_call(later);
    let earlier = session.title(earlier);
    finding
        .by(side)
        .says(format!(
            "the {side} sent {later} while {earlier} was still open under the same id"
        ))
        .note("Their replies can be swapped, or one of them dropped.")
}
