use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "bad-progress",
    severity: Severity::Warning,
    summary: "A progress notification is out of turn.",
    explanation: "Progress belongs to an open request that asked for it with a `progressToken`, and its value must \
        rise. Clients log an error for an unknown token, and some close the connection. Progress after a \
        cancel is fine.",
    fix: "Send progress only with the request's own token, with rising values, and before the result.",
    spec: "2026-07-28/basic/patterns/progress",
};

#[derive(Default)]
pub struct Detector {
    last: rustc_hash::FxHashMap<CallId, f64>,
}

enum Problem {
    UnknownToken,
    AfterResult(CallId),
    Falls { call: CallId, from: f64, to: f64 },
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        if message.kind == Kind::Response
            && !self.last.is_empty()
            && let Some(call) = message.call
        {
            self.last.remove(&call);
        }
        if !message.is_notification(mcp::PROGRESS) {
            return;
        }
        let Some(token) = message.envelope.param("progressToken") else {
            return;
        };
        let Some(problem) = self.problem(session, message) else {
            return;
        };
        out.add(
            &RULE,
            (message.side, std::mem::discriminant(&problem)),
            message.event,
            |finding| {
                let words = match problem {
                    Problem::UnknownToken => {
                        format!(
                            "under the token {}, which no request gave",
                            text::clip(token.raw(), 60)
                        )
                    }
                    Problem::AfterResult(call) => {
                        format!("for {} after its result", session.describe_call(call))
                    }
                    Problem::Falls { call, from, to } => {
                        format!(
                            "for {} that falls from {from} to {to}",
                            session.describe_call(call)
                        )
                    }
                };
                finding
                    .by(message.side)
                    .says(format!("the {} sent progress {words}", message.side))
            },
        );
    }
}

impl Detector {
    fn problem(&mut self, session: &Session, message: &Message) -> Option<Problem> {
        let Some(id) = message.call else {
            let may_have_missed_request = session.has_gap(None, Some(message.event));
            return if may_have_missed_request {
                None
            } else {
                Some(Problem::UnknownToken)
            };
        };
        let call = session.call(id);
        // Across exchanges with no session, the token may be that of another client's call.
        if call.abandoned.is_some() || call.scope != message.scope {
            return None;
        }
        if let Some(response) = call.response
            && !call.is_interim
        {
            // Two HTTP responses keep no order between them.
            let is_same_stream = session.event(response).conn == session.event(message.event).conn;
            return is_same_stream.then_some(Problem::AfterResult(id));
        }
        let progress = message.envelope.param("progress")?.as_f64()?;
        let last = self.last.insert(id, progress)?;
        (progress < last).then_some(Problem::Falls {
            call: id,
            from: last,
            to: progress,
        })
    }
}
