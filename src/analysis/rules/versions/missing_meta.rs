//! Checks that each request of the era with no handshake has its required `_meta` fields.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "missing-meta",
    severity: Severity::Error,
    role: Role::specific(Concern::Negotiation),
    summary: "A 2026-07-28 request lacks a required _meta field.",
    explanation: "With no handshake, every request must carry the protocol version and the \
        client's capabilities in `params._meta`. A server rejects a request that lacks either.",
    fix: "Put io.modelcontextprotocol/protocolVersion and \
        io.modelcontextprotocol/clientCapabilities into the _meta of every request.",
    spec: "2026-07-28/basic#_meta",
};

const REQUIRED_FIELDS: [&str; 2] = [mcp::META_VERSION, mcp::META_CAPABILITIES];

/// Checks each request of the client's.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        let is_checked = message.kind == Kind::Request
            && message.side == Side::Client
            && !message.is_opaque
            && message.method != mcp::INITIALIZE;
        if !is_checked || follows_handshake(session, message) {
            return;
        }
        let is_complete = REQUIRED_FIELDS.iter().all(|key| has_field(message, key));
        if !is_complete && is_meant_as_modern(session, message) {
            report(session, message, out);
        }
    }
}

/// Whether a request is known to be of the era with a handshake.
fn follows_handshake(session: &Session, request: &Message) -> bool {
    match request.revision {
        Some(revision) => revision != Revision::NEWEST,
        None => session.opening.agreement(request.scope).is_some(),
    }
}

/// Whether a request's `_meta` has a value other than null under `key`.
fn has_field(request: &Message, key: &str) -> bool {
    let value = request.envelope.meta(key);
    value.is_some_and(|value| value.kind() != Type::Null)
}

/// Whether anything shows that the client means to speak the era with no handshake.
fn is_meant_as_modern(session: &Session, request: &Message) -> bool {
    let has_modern_field = REQUIRED_FIELDS.iter().any(|key| has_field(request, key))
        || has_field(request, mcp::META_CLIENT);
    // Over HTTP, one server may have clients of both eras.
    let has_settled_on_modern = session.opening.server_is_modern && !session.header.is_http();
    has_modern_field
        || request.method == mcp::DISCOVER
        || has_settled_on_modern
        || has_modern_headers(session, request)
}

/// Whether the HTTP headers of a request put it in the era that has no handshake.
fn has_modern_headers(session: &Session, request: &Message) -> bool {
    let Some(exchange) = session.exchange(session.event(request.event).conn) else {
        return false;
    };
    // After a handshake, a modern version header with no `Mcp-Method` beside it is more likely a
    // wrong header than a modern request.
    let had_handshake_without_id = session.opening.without_session.is_some();
    let may_follow_handshake =
        had_handshake_without_id && exchange.request.headers.get("mcp-method").is_none();
    exchange.version_header().is_some_and(mcp::is_modern) && !may_follow_handshake
}

fn report(session: &Session, request: &Message, out: &mut Findings) {
    let present = REQUIRED_FIELDS.map(|key| has_field(request, key));
    // Requests that lack the same fields fold into one finding. `spoils` adds the request as
    // evidence, and makes this finding the reason that its call failed.
    out.add(&RULE, present, None, |finding| {
        let meta = request.envelope.param("_meta").unwrap_or(request.json);
        finding
            .by(Side::Client)
            .says(headline(session, request))
            .note("From 2026-07-28 on there is no handshake, so every request has to carry them.")
            .shows(Excerpt::node(request.event, meta, "missing here"))
    })
    .spoils(session, request.event);
}

fn headline(session: &Session, request: &Message) -> String {
    let mut missing = REQUIRED_FIELDS.to_vec();
    missing.retain(|key| !has_field(request, key));
    format!(
        "{} lacks {} in its _meta",
        session.describe(request.event),
        missing.join(" and ")
    )
}
