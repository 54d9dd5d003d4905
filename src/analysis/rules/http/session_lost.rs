//! Reports requests that the server refused because it did not know their HTTP session.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "session-lost",
    severity: Severity::Error,
    role: Role::general(Concern::Exchange),
    summary: "The server does not know the client's session.",
    explanation: "Up to 2025-11-25 a server may give out an `Mcp-Session-Id`, which the client \
        sends with every later request. It is lost when the server restarts or expires it, when \
        another replica answers, or when the client does not send it. If a later request succeeds, \
        it is only noted.",
    fix: "Send the Mcp-Session-Id with every request, and on a 404 start again with initialize. \
        Behind a load balancer, share sessions or keep them on one replica.",
    spec: "2025-11-25/basic/transports#session-management",
};

/// Keeps each such refusal until it is known whether the client got past it.
#[derive(Default)]
pub struct Detector {
    refusals: Refusals,
    /// Some response has had an `Mcp-Session-Id`.
    server_gives_sessions: bool,
}

impl Detect for Detector {
    fn exchange(&mut self, session: &Session, exchange: &Exchange, out: &mut Findings) {
        self.server_gives_sessions |= exchange.response_header(mcp::SESSION_HEADER).is_some();
        let is_lost = self.is_refused_over_session(session, exchange);
        let words = || describe(session, exchange);
        self.refusals.watch(exchange, is_lost, words, out);
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        self.refusals.report(&RULE, session, Party::Both, out);
    }
}

impl Detector {
    /// Whether a POST was refused because its session id is unknown or missing.
    fn is_refused_over_session(&self, session: &Session, exchange: &Exchange) -> bool {
        // The newest revision has no sessions to lose.
        let is_modern = |&call: &CallId| session.call(call).revision == Some(Revision::NEWEST);
        if !exchange.is_post() || exchange.calls.iter().any(is_modern) {
            return false;
        }
        match exchange.status() {
            Some(404) => {
                // A 404 that says "method not found" is not about the session.
                let lacks_method = matches!(exchange.error, Some((jsonrpc::METHOD_NOT_FOUND, _)));
                exchange.has_session_id() && !lacks_method
            }
            Some(400) => error_names_session(exchange) || self.omits_session_id(session, exchange),
            _ => false,
        }
    }

    /// Whether the request should have had a session id, and had none.
    fn omits_session_id(&self, session: &Session, exchange: &Exchange) -> bool {
        let opens_session = |&call: &CallId| session.method(call) == mcp::INITIALIZE;
        self.server_gives_sessions
            && !exchange.has_session_id()
            && !exchange.calls.iter().any(opens_session)
    }
}

fn error_names_session(exchange: &Exchange) -> bool {
    server_says(exchange)
        .to_ascii_lowercase()
        .contains("session")
}

fn describe(session: &Session, exchange: &Exchange) -> Words {
    let request = describe_exchange(session, exchange);
    let status = exchange.status().unwrap_or(0);
    let reason = if exchange.has_session_id() {
        "its session has expired or is unknown to the server"
    } else {
        "it has no Mcp-Session-Id header"
    };
    Words {
        headline: format!("{request} got {status}: {reason}"),
        note: server_says(exchange),
        fix: None,
    }
}
