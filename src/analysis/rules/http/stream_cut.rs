use std::collections::BTreeMap;

use crate::analysis::rules::prelude::*;
use crate::capture::{Phase, Stream};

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
    /// For each call that was left open, the last response in which its reply was due.
    cuts: BTreeMap<CallId, Cut>,
}

struct Cut {
    event: EventId,
    how: String,
    is_resumable: bool,
    was_resumed: bool,
}

impl Detect for Detector {
    fn exchange(&mut self, session: &Session, exchange: &Exchange, _: &mut Findings) {
        for call in &exchange.continued_calls {
            self.cuts.remove(call);
        }
        let Some(how) = how_it_ended(exchange) else {
            return;
        };
        for call in exchange.awaited_calls() {
            if session.call(call).response.is_none() && !mcp::is_long_lived(session.method(call)) {
                let cut = Cut {
                    event: exchange.last_event(),
                    how: how.clone(),
                    is_resumable: exchange.resumable,
                    was_resumed: exchange.resumes.is_some(),
                };
                self.cuts.insert(call, cut);
            }
        }
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        for (&id, cut) in &self.cuts {
            if !cut.lost_reply(session, id) || out.culprit(id).is_some() {
                continue;
            }
            out.add(&RULE, &cut.how, cut.event, |finding| {
                finding.says(format!(
                    "the reply to {} never came: {} first",
                    session.describe_call(id),
                    cut.how
                ))
            })
            .with([session.call(id).request])
            .breaks([id]);
        }
    }
}

impl Cut {
    /// Whether this is why the call has no reply.
    fn lost_reply(&self, session: &Session, id: CallId) -> bool {
        let call = session.call(id);
        let is_cancelled = matches!(call.abandoned, Some((Abandoned::Cancelled, _)));
        if call.response.is_some() || is_cancelled {
            return false;
        }
        if session
            .open_exchanges()
            .any(|open| open.continued_calls.contains(&id))
        {
            return false;
        }
        if session.is_overdue(id) {
            // A client that kept resuming until it gave up was failed by a slow handler, not by the stream.
            return !self.was_resumed;
        }
        session.ended || !self.is_resumable
    }
}

/// How the server's side ended a response in which messages were due, if it did.
fn how_it_ended(exchange: &Exchange) -> Option<String> {
    match &exchange.failure {
        Some((_, Some(Stream::Server), failure)) if failure.during == Phase::Transfer => {
            return Some(format!("the connection broke ({})", failure.error));
        }
        None if exchange.carries_messages() => {}
        _ => return None,
    }
    let is_encoded_json =
        !exchange.is_event_stream() && exchange.response_header("content-encoding").is_some();
    let how = if exchange.body.contains("data:") {
        "the stream ended inside an event, before its blank line,"
    } else if is_encoded_json && exchange.body.is_empty() {
        "the body could not be decoded as its Content-Encoding says, and ended"
    } else {
        "the server ended the response"
    };
    Some(how.to_owned())
}
