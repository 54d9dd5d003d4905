//! Reports a URL whose path is not the MCP endpoint, as a 404, a 405 or a redirect shows.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "wrong-path",
    severity: Severity::Error,
    role: Role::general(Concern::Endpoint),
    summary: "There is no MCP endpoint at this path.",
    explanation: "The server answered a message with 404 or 405 and no JSON-RPC error, or with a \
        redirect that the client did not follow. Most servers are at `/mcp`, and some tell `/mcp` \
        from `/mcp/`. If a later request succeeds, it is only noted.",
    fix: "Correct the path in the URL.",
    spec: "2026-07-28/basic/transports/streamable-http",
};

/// The most bytes of a `Location` header that a finding repeats.
const LOCATION_SHOWN: usize = 300;
const DOWNGRADE_NOTE: &str =
    "That leads from https to plain http, where a client should not follow.";
const DOWNGRADE_FIX: &str = "Use the new path in the URL, with https. Often only a slash at its \
    end differs. Behind a gateway, make the server trust X-Forwarded-Proto.";

/// Keeps each such answer until it is known whether the client got past it.
#[derive(Default)]
pub struct Detector {
    refusals: Refusals,
}

impl Detect for Detector {
    fn exchange(&mut self, session: &Session, exchange: &Exchange, out: &mut Findings) {
        // A redirect is kept for now. `report` leaves it out if the client has followed it.
        if let Some(location) = exchange.location() {
            let is_from_client = exchange.purpose() != Purpose::Other;
            let words = || describe_redirect(session, exchange, location);
            self.refusals.watch(exchange, is_from_client, words, out);
        } else {
            let is_wrong = found_no_endpoint(exchange);
            let words = || describe_missing_endpoint(exchange);
            self.refusals.watch(exchange, is_wrong, words, out);
        }
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        self.refusals.report(&RULE, session, Party::Client, out);
    }
}

/// Whether a POST was turned away by something that does not speak MCP at this path.
fn found_no_endpoint(exchange: &Exchange) -> bool {
    let is_missing = match exchange.status() {
        // A redirect gets here only if it has no `Location`.
        Some(301..=308) => true,
        // With a session id, it may be the session that is missing.
        Some(404 | 405) => !exchange.has_session_id(),
        _ => false,
    };
    // A JSON-RPC error shows that an MCP server is there, and an old HTTP+SSE server's refusal has
    // a rule of its own.
    is_missing
        && exchange.is_post()
        && exchange.error.is_none()
        && !old_sse::is_refused_post(exchange)
}

fn describe_missing_endpoint(exchange: &Exchange) -> Words {
    let path = quote(&exchange.request.path);
    let status = exchange.status().unwrap_or(0);
    Words {
        headline: format!("there is no MCP endpoint at {path}: the server answered {status}"),
        note: server_says(exchange),
        fix: None,
    }
}

/// The words for a redirect that was not followed.
fn describe_redirect(session: &Session, exchange: &Exchange, location: &str) -> Words {
    let request = exchange.title();
    let status = exchange.status().unwrap_or(0);
    let location = text::clip(location, LOCATION_SHOWN);
    let headline = format!("the server redirects {request} to {location} with {status}");

    let is_downgrade =
        target(session).starts_with("https:") && location.to_ascii_lowercase().starts_with("http:");
    if is_downgrade {
        return Words {
            headline,
            note: DOWNGRADE_NOTE.to_owned(),
            fix: Some(DOWNGRADE_FIX.to_owned()),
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
