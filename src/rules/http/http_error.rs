use crate::rules::prelude::*;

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
        let is_unanswered = exchange.calls.iter().any(|&call| {
            session.call(call).response.is_none()
                && session.call(call).abandoned.is_some()
                && session.method(call) != mcp::DISCOVER
        });
        let has_failed = match exchange.status() {
            Some(200..300) => is_unanswered && !exchange.carries_messages() && exchange.failure.is_none(),
            Some(_) => {
                is_unanswered
                    || (exchange.calls.is_empty()
                        && exchange.first_message.is_some()
                        && exchange.request.method == "POST")
            }
            None => false,
        };
        let is_unexplained = has_failed && !out.is_claimed(exchange) && !super::legacy_sse::is_refused_post(exchange);
        self.0.watch(
            exchange,
            is_unexplained,
            || {
                let status = format!("HTTP {} {}", exchange.status().unwrap_or(0), exchange.media_type());
                (
                    format!(
                        "{} got {} and no JSON-RPC response",
                        describe_exchange(session, exchange),
                        status.trim_end()
                    ),
                    server_says(exchange),
                )
            },
            out,
        );
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        self.0.report(&RULE, session, Party::Server, out);
    }
}
