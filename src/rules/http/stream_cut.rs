use crate::capture::{Phase, Stream};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "stream-cut",
    severity: Severity::Error,
    summary: "A response ended before it had answered its request.",
    explanation: "The event stream or the connection closed with no JSON-RPC response in it. A gateway's idle timeout \
        or a crash in the handler does that. Up to 2025-11-25 a client may resume such a stream, and then \
        nothing is wrong.",
    fix: "Keep the stream open until the response is sent, and send a comment line now and then so that \
        gateways see it is alive.",
    spec: "2026-07-28/basic/transports/streamable-http#receiving-messages",
};

#[derive(Default)]
pub struct Detector {
    /// Each call left open, how its exchange ended, and whether the client may resume it.
    cut: Vec<(CallId, EventId, String, bool)>,
}

impl Detect for Detector {
    fn exchange(&mut self, session: &Session, exchange: &Exchange, _: &mut Findings) {
        let how = match &exchange.failure {
            Some((_, Some(Stream::Server), failure)) if failure.during == Phase::Transfer => {
                format!("the connection broke ({})", failure.error)
            }
            None if exchange.carries_messages() && exchange.body.contains("data:") => {
                "the stream ended inside an event, before its blank line,".to_owned()
            }
            None if exchange.carries_messages()
                && exchange.body.is_empty()
                && exchange.media_type() == "application/json"
                && exchange
                    .response
                    .as_ref()
                    .is_some_and(|(_, head)| head.headers.get("content-encoding").is_some()) =>
            {
                "the body could not be decoded as its Content-Encoding says, and ended".to_owned()
            }
            None if exchange.carries_messages() => "the server ended the response".to_owned(),
            _ => return,
        };
        let open = exchange
            .calls
            .iter()
            .filter(|&&call| session.call(call).response.is_none() && !mcp::is_long_lived(session.method(call)));
        self.cut.extend(open.map(|&call| (call, exchange.last_event(), how.clone(), exchange.resumable)));
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        for (id, event, how, resumable) in &self.cut {
            let call = session.call(*id);
            let was_wanted = call.abandoned.is_none_or(|(why, _)| why != Abandoned::Cancelled);
            let may_yet_resume = *resumable && !session.ended && !session.is_overdue(*id);
            if call.response.is_none() && was_wanted && !may_yet_resume && out.culprit(*id).is_none() {
                out.add(&RULE, how, *event, |finding| {
                    finding.says(format!("the reply to {} never came: {how} first", session.describe_call(*id)))
                })
                .with([call.request])
                .breaks([*id]);
            }
        }
    }
}
