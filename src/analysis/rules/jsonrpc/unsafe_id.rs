//! Finds numeric ids that are too large for JavaScript to hold exactly.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "unsafe-id",
    severity: Severity::Error,
    role: Role::specific(Concern::JsonRpc),
    summary: "A numeric id is larger than 2^53.",
    explanation: "JavaScript holds numbers as doubles, so it cannot represent such an id exactly. \
        A TypeScript peer drops the request or answers under a rounded id. This is an error if \
        the request went unanswered, and else a warning.",
    fix: "Count ids from zero, or send large ones as strings.",
    spec: "2026-07-28/basic#requests",
};

/// 2^53. From here on, a double cannot tell each integer from the next.
const FIRST_UNSAFE: f64 = 9_007_199_254_740_992.0;
/// No shorter text is so large a number, so most ids need not be parsed.
const SHORTEST_UNSAFE: usize = "1e16".len();

/// Collects the calls with such ids, and rates each by whether it was answered.
#[derive(Default)]
pub struct Detector {
    calls: Vec<CallId>,
}

impl Detect for Detector {
    fn message(&mut self, _: &Session, message: &Message, _: &mut Findings) {
        if message.kind == Kind::Request
            && message.envelope.id.is_some_and(is_unsafe)
            && let Some(call) = message.call
        {
            self.calls.push(call);
        }
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        for &id in &self.calls {
            let call = session.call(id);
            let severity = if is_lost(session, id) {
                Severity::Error
            } else {
                Severity::Warning
            };
            // Lost calls fold apart from the others. `breaks` has no effect on a warning, so the
            // finding is the culprit only of the lost ones.
            out.add(&RULE, (call.side, severity), call.request, |finding| {
                describe(finding, session, id).rated(severity)
            })
            .breaks([id]);
        }
    }
}

fn is_unsafe(id: Node) -> bool {
    if id.raw().len() < SHORTEST_UNSAFE {
        return false;
    }
    id.as_f64()
        .is_some_and(|number| number.abs() >= FIRST_UNSAFE)
}

/// Whether the call has no response, and none is to be expected any more.
fn is_lost(session: &Session, id: CallId) -> bool {
    let call = session.call(id);
    if call.response.is_some() {
        return false;
    }
    let was_open_at_end = session.ended && call.abandoned.is_none();
    session.is_overdue(id) || was_open_at_end
}

fn describe<'f>(finding: &'f mut Finding, session: &Session, call: CallId) -> &'f mut Finding {
    let request = session.describe_call(call);
    finding.by(session.call(call).side).says(format!(
        "the id of {request} is past 2^53, where JavaScript can no longer count exactly"
    ));
    if is_lost(session, call) {
        finding.note("It was never answered.");
    }
    finding
}
