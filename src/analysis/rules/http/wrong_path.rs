use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "wrong-path",
    severity: Severity::Error,
    summary: "There is no MCP endpoint at this path.",
    explanation: "The server answered a message with 404 or 405 and no JSON-RPC error, or with a redirect that the \
        client did not follow. Most servers are at `/mcp`, and some tell `/mcp` from `/mcp/`. If a later request \
        succeeds, it is only noted.",
    fix: "Correct the path in the URL.",
    spec: "2026-07-28/basic/transports/streamable-http",
};

#[derive(Default)]
pub struct Detector(Refusals);

impl Detect for Detector {
    fn exchange(&mut self, session: &Session, exchange: &Exchange, out: &mut Findings) {
        if let Some(location) = exchange.location() {
            let is_from_client = exchange.purpose() != Purpose::Other;
            return self.0.watch(
                exchange,
                is_from_client,
                || redirect(session, exchange, location),
                out,
            );
        }
        let is_missing = match exchange.status() {
            Some(301..=308) => true,
            Some(404 | 405) => !exchange.has_session_id(),
            _ => false,
        };
        let is_wrong = is_missing
            && exchange.is_post()
            && exchange.error.is_none()
            && !super::legacy_sse::is_refused_post(exchange);
        let words = || {
            let path = quote(&exchange.request.path);
            let status = exchange.status().unwrap_or(0);
            (
                format!("there is no MCP endpoint at {path}: the server answered {status}"),
                server_says(exchange),
            )
        };
        self.0.watch(exchange, is_wrong, words, out);
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        self.0.report(&RULE, session, Party::Client, out);
    }
}

/// The words for a redirect that was not followed.
fn redirect(session: &Session, exchange: &Exchange, location: &str) -> Words {
    let status = exchange.status().unwrap_or(0);
    let location = text::clip(location, 300);
    let headline = format!(
        "the server redirects {} to {location} with {status}",
        exchange.title()
    );

    let is_downgrade =
        target(session).starts_with("https:") && location.to_ascii_lowercase().starts_with("http:");
    if is_downgrade {
        let note =
            "That leads from https to plain http, where a client should not follow.".to_owned();
        let fix = "Use the new path in the URL, with https. Often only a slash at its end differs. Behind a gateway, \
            make the server trust X-Forwarded-Proto.";
        return Words {
            headline,
            note,
            fix: Some(fix.to_owned()),
        };
    }
    let note = if session.header.is_of_own_client() {
        "The redirect was not followed."
    } else {
        "The client did not follow the redirect, or left the proxy to follow it."
    };
    let fix = format!("If {location} is the MCP endpoint, use it in the server's URL.");
    Words {
        headline,
        note: note.to_owned(),
        fix: Some(fix),
    }
}
