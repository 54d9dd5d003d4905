use crate::rules::prelude::*;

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
        let Some(token) = message.envelope.param("progressToken") else { return };
        let (kind, problem) = match message.call.map(|id| (id, session.call(id))) {
            None if session.has_gap(None, Some(message.event)) => return,
            None => (0, format!("under the token {}, which no request gave", text::clip(token.raw(), 60))),
            Some((_, call)) if call.abandoned.is_some() => return,
            Some((id, call)) if call.response.is_some() && !call.is_interim => {
                (1, format!("for {} after its result", session.describe_call(id)))
            }
            Some((id, _)) => {
                let Some(progress) = message.envelope.param("progress").and_then(Node::as_f64) else { return };
                let Some(last) = self.last.insert(id, progress).filter(|&last| progress < last) else { return };
                (2, format!("for {} that falls from {last} to {progress}", session.describe_call(id)))
            }
        };
        out.add(&RULE, (message.side, kind), message.event, |finding| {
            finding.by(message.side).says(format!("the {} sent progress {problem}", message.side))
        });
    }
}
