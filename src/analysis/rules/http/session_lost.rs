use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "session-lost",
    severity: Severity::Error,
    summary: "The server does not know the client's session.",
    explanation: "Up to 2025-11-25 a server may give out an `Mcp-Session-Id`, which the client sends with every later \
        request. It is lost when the server restarts or expires it, when another replica answers, or when \
        the client does not send it. If a later request succeeds, it is only noted.",
    fix: "Send the Mcp-Session-Id with every request, and on a 404 start again with initialize. Behind a load \
        balancer, share sessions or keep them on one replica.",
    spec: "2025-11-25/basic/transports#session-management",
};

#[derive(Default)]
pub struct Detector {
    refusals: Refusals,
    server_gives_sessions: bool,
}

impl Detect for Detector {
    fn exchange(&mut self, session: &Session, exchange: &Exchange, out: &mut Findings) {
        self.server_gives_sessions |= exchange.response_header(mcp::SESSION_HEADER).is_some();
        let has_session = exchange.has_session_id();
        let names_session = || {
            server_says(exchange)
                .to_ascii_lowercase()
                .contains("session")
        };
        let is_modern = exchange
            .calls
            .iter()
            .any(|&call| session.call(call).revision == Some(Revision::NEWEST));
        let is_lost = exchange.is_post()
            && !is_modern
            && match exchange.status() {
                Some(404) => {
                    has_session
                        && exchange
                            .error
                            .as_ref()
                            .is_none_or(|(code, _)| *code != jsonrpc::METHOD_NOT_FOUND)
                }
                Some(400) => {
                    names_session()
                        || (self.server_gives_sessions
                            && !has_session
                            && exchange
                                .calls
                                .iter()
                                .all(|&call| session.method(call) != mcp::INITIALIZE))
                }
                _ => false,
            };
        self.refusals.watch(
            exchange,
            is_lost,
            || {
                let why = if has_session {
                    "its session has expired or is unknown to the server"
                } else {
                    "it has no Mcp-Session-Id header"
                };
                (
                    format!(
                        "{} got {}: {why}",
                        describe_exchange(session, exchange),
                        exchange.status().unwrap_or(0)
                    ),
                    server_says(exchange),
                )
            },
            out,
        );
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        self.refusals.report(&RULE, session, Party::Both, out);
    }
}
