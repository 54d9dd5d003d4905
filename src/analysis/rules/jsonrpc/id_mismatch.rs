use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "id-mismatch",
    severity: Severity::Error,
    summary: "A response answers a request under another id.",
    explanation: "The id is all that ties a response to its request, and it must come back exactly as it was sent: 1 \
        is not \"1\". With another id, the sender keeps waiting although the answer has come.",
    fix: "Copy the request's id into the response as it is, with its type.",
    spec: "2026-07-28/basic#responses",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        for (event, misfit) in session.misfits() {
            let Misfit::WrongId(call, change) = misfit else {
                continue;
            };
            let side = session.call(call).side.other();
            // A probe that is refused in any way has done its job.
            let is_harmless = session.method(call) == mcp::DISCOVER
                && session.event(event).failed
                && session.opening.last_served > Some(call);
            if is_harmless
                && session
                    .id(session.event(event))
                    .is_none_or(|id| id == "null")
            {
                continue;
            }
            out.add(&RULE, (side, change), None, |finding| {
                let carried = session.id(session.event(event));
                let how = match (change, carried) {
                    (_, None) => "no id".to_owned(),
                    (IdChange::Retyped, Some(id)) if id.starts_with('"') => {
                        format!("the string {id} as its id, where a number was sent")
                    }
                    (IdChange::Retyped, Some(id)) => {
                        format!("the number {id} as its id, where a string was sent")
                    }
                    (IdChange::Rounded, Some(id)) => {
                        format!("the id {id}, rounded as a floating-point number")
                    }
                    (IdChange::Replaced, Some(id)) => format!("the id {id}"),
                };
                finding
                    .by(side)
                    .says(format!("{} carries {how}", session.describe(event)))
            })
            .spoils(session, event);
        }
    }
}
