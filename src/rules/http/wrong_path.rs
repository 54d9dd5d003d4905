use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "wrong-path",
    severity: Severity::Error,
    summary: "There is no MCP endpoint at this path.",
    explanation: "The server answered a message with 404 or 405 and no JSON-RPC error, or redirected it. Most servers \
        are at `/mcp`, and some tell `/mcp` from `/mcp/`. If a later request succeeds, it is only noted.",
    fix: "Correct the path in the URL.",
    spec: "2026-07-28/basic/transports/streamable-http",
};

#[derive(Default)]
pub struct Detector(Refusals);

impl Detect for Detector {
    fn exchange(&mut self, _: &Session, exchange: &Exchange, out: &mut Findings) {
        let has_session = exchange.request.headers.get("mcp-session-id").is_some();
        let is_wrong = exchange.request.method == "POST"
            && exchange.error.is_none()
            && !super::legacy_sse::is_refused_post(exchange)
            && matches!((exchange.status(), has_session), (Some(301..=308), _) | (Some(404 | 405), false));
        self.0.watch(
            exchange,
            is_wrong,
            || {
                let location = exchange.response.as_ref().and_then(|(_, head)| head.headers.get("location"));
                let note = location.map_or_else(
                    || server_says(exchange),
                    |location| format!("It redirects to {location}, and a client that follows may leave the proxy."),
                );
                (
                    format!(
                        "there is no MCP endpoint at {}: the server answered {}",
                        quote(&exchange.request.path),
                        exchange.status().unwrap_or(0)
                    ),
                    note,
                )
            },
            out,
        );
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        self.0.report(&RULE, session, Party::Client, out);
    }
}
