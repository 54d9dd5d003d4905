use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "orphan-response",
    severity: Severity::Error,
    summary: "A response fits no request.",
    explanation: "Its id was never used by the other side in this session. The sender may have made an id up, or have \
        answered a request that came from somewhere else.",
    fix: "Send a response only for a request, under that request's id.",
    spec: "2026-07-28/basic#responses",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        for (event, misfit) in session.misfits() {
            let (side, id) = (
                session.event(event).side().unwrap_or(Side::Server),
                session.id(session.event(event)).unwrap_or("none"),
            );
            match misfit {
                Misfit::Orphan if !session.has_gap(None, Some(event)) => {
                    out.add(&RULE, side, event, |finding| {
                        finding.by(side).says(format!(
                            "the {side} sent a response with id {id}, and the {} made no such request",
                            side.other()
                        ))
                    });
                }
                Misfit::ToGarbage(garbage) => {
                    out.add(&RULE, (side, "garbage"), event, |finding| {
                        finding
                            .by(side.other())
                            .rated(Severity::Info)
                            .follows(garbage)
                            .says(format!(
                                "the {side} answered a line that it could not read with an error, as JSON-RPC asks"
                            ))
                            .fix("Mend the line that it could not read.")
                    });
                }
                _ => {}
            }
        }
    }
}
