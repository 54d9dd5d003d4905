use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "unsafe-id",
    severity: Severity::Error,
    summary: "A numeric id is larger than 2^53.",
    explanation: "JavaScript holds numbers as doubles, so it cannot represent such an id exactly. A TypeScript peer \
        drops the request or answers under a rounded id. This is an error if the request went unanswered, \
        and else a warning.",
    fix: "Count ids from zero, or send large ones as strings.",
    spec: "2026-07-28/basic#requests",
};

#[derive(Default)]
pub struct Detector {
    calls: Vec<CallId>,
}

impl Detect for Detector {
    fn message(&mut self, _: &Session, message: &Message, _: &mut Findings) {
        let is_unsafe = |id: Node| {
            id.raw().len() > 3
                && id
                    .as_f64()
                    .is_some_and(|number| number.abs() >= 9_007_199_254_740_992.0)
        };
        if message.kind == Kind::Request && message.envelope.id.is_some_and(is_unsafe) {
            self.calls.extend(message.call);
        }
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        for &id in &self.calls {
            let call = session.call(id);
            let is_lost = call.response.is_none()
                && (session.is_overdue(id) || (session.ended && call.abandoned.is_none()));
            out.add(&RULE, (call.side, is_lost), call.request, |finding| {
                finding
                    .by(call.side)
                    .rated(if is_lost {
                        Severity::Error
                    } else {
                        Severity::Warning
                    })
                    .says(format!(
                        "the id of {} is past 2^53, where JavaScript can no longer count exactly",
                        session.describe_call(id)
                    ))
                    .note(if is_lost {
                        "It was never answered."
                    } else {
                        ""
                    })
            })
            .breaks([id]);
        }
    }
}
