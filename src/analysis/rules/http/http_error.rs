use crate::analysis::rules::prelude::*;
use crate::capture::Stream;

pub static RULE: Rule = Rule {
    id: "http-error",
    severity: Severity::Error,
    summary: "A message got an HTTP error that no other rule explains.",
    explanation: "The server, or something in front of it, failed the request without a JSON-RPC response, or answered \
        in a form that MCP does not have. If a later request succeeds, it is only noted.",
    fix: "Look in the server's log, and in that of any gateway in front of it.",
    spec: "2026-07-28/basic/transports/streamable-http#sending-messages",
};

#[derive(Default)]
pub struct Detector(Refusals);

impl Detect for Detector {
    fn exchange(&mut self, session: &Session, exchange: &Exchange, out: &mut Findings) {
        let is_unexplained =
            has_failed(session, exchange) && !super::legacy_sse::is_refused_post(exchange);
        self.0.watch(
            exchange,
            is_unexplained,
            || describe(session, exchange),
            out,
        );
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        self.0.report(&RULE, session, Party::Server, out);
    }
}

fn has_failed(session: &Session, exchange: &Exchange) -> bool {
    let is_unanswered = exchange.calls.iter().any(|&id| {
        let call = session.call(id);
        call.response.is_none() && call.abandoned.is_some() && session.method(id) != mcp::DISCOVER
    });
    let is_cut = exchange.upload == Upload::Cut;
    match exchange.status() {
        Some(200..300) => {
            is_unanswered && !exchange.carries_messages() && exchange.failure.is_none()
        }
        Some(_) if exchange.calls.is_empty() => {
            let has_message = matches!(exchange.upload, Upload::OneWay | Upload::Request)
                || exchange.error.is_some();
            exchange.is_post() && (has_message || is_cut)
        }
        Some(_) => is_unanswered,
        None => is_cut && matches!(exchange.failure, Some((_, Some(Stream::Server), _))),
    }
}

fn describe(session: &Session, exchange: &Exchange) -> Words {
    let request = describe_exchange(session, exchange);
    let headline = match exchange.status() {
        Some(413) => format!("{request} got HTTP 413: the request is too large for the server"),
        Some(_) => format!(
            "{request} got {} and no JSON-RPC response",
            describe_response(exchange)
        ),
        None => format!("the server closed the connection while {request} was still being sent"),
    };
    let mut note = server_says(exchange);
    if exchange.upload == Upload::Cut && exchange.status().is_some() {
        note = format!("The answer came before the whole request had been sent. {note}")
            .trim_end()
            .to_owned();
    }
    let fix = match exchange.status() {
        Some(413) | None => {
            Some("Send less, or raise the limit on request size in the server and in any gateway.")
        }
        Some(_) => None,
    };
    Words {
        headline,
        note,
        fix: fix.map(String::from),
    }
}
