//! Finds responses whose id is not the one that their request had.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "id-mismatch",
    severity: Severity::Error,
    role: Role::specific(Concern::JsonRpc),
    summary: "A response answers a request under another id.",
    explanation: "The id is all that ties a response to its request, and it must come back \
        exactly as it was sent: 1 is not \"1\". With another id, the sender keeps waiting \
        although the answer has come.",
    fix: "Copy the request's id into the response as it is, with its type.",
    spec: "2026-07-28/basic#responses",
};

/// Reports each response that the session paired with its request on other evidence than the id.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        for (response, misfit) in session.misfits() {
            let Misfit::WrongId(call, change) = misfit else {
                continue;
            };
            if is_harmless_refusal(session, call, session.event(response)) {
                continue;
            }
            let side = session.call(call).side.other();
            // `spoils` adds the response as evidence, and makes this the culprit of its call.
            out.add(&RULE, (side, change), None, |finding| {
                describe(finding, session, side, response, change)
            })
            .spoils(session, response);
        }
    }
}

/// Whether this is an error with no id that refused a probe, after which the session went on.
/// A probe that is refused in any way has done its job.
fn is_harmless_refusal(session: &Session, call: CallId, response: &Event) -> bool {
    let refuses_probe = session.method(call) == mcp::DISCOVER && response.failed;
    let has_no_id = matches!(session.id(response), None | Some("null"));
    let was_later_call_served = session.opening.last_served > Some(call);
    refuses_probe && has_no_id && was_later_call_served
}

fn describe<'f>(
    finding: &'f mut Finding,
    session: &Session,
    side: Side,
    response: EventId,
    change: IdChange,
) -> &'f mut Finding {
    let subject = session.describe(response);
    let carried = match session.id(session.event(response)) {
        Some(id) => describe_id(id, change),
        None => "no id".to_owned(),
    };
    finding
        .by(side)
        .says(format!("{subject} carries {carried}"))
}

/// Says how the response's id, which is JSON text, differs from the request's.
fn describe_id(id: &str, change: IdChange) -> String {
    let is_string = id.starts_with('"');
    match change {
        IdChange::Retyped if is_string => {
            format!("the string {id} as its id, where a number was sent")
        }
        IdChange::Retyped => format!("the number {id} as its id, where a string was sent"),
        IdChange::Rounded => format!("the id {id}, rounded as a floating-point number"),
        IdChange::Replaced => format!("the id {id}"),
    }
}
