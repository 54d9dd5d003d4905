use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "missing-meta",
    severity: Severity::Error,
    summary: "A 2026-07-28 request lacks a required _meta field.",
    explanation: "With no handshake, every request must carry the protocol version and the client's capabilities in \
        `params._meta`. A server rejects a request that lacks either.",
    fix: "Put io.modelcontextprotocol/protocolVersion and io.modelcontextprotocol/clientCapabilities into the \
        _meta of every request.",
    spec: "2026-07-28/basic#_meta",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        if message.kind != Kind::Request
            || message.side != Side::Client
            || message.is_opaque
            || message.method == mcp::INITIALIZE
        {
            return;
        }
        let opening = &session.opening;
        if message.revision != Some(Revision::NEWEST)
            && (message.revision.is_some() || opening.agreement(message.scope).is_some())
        {
            return;
        }
        let has = |key| {
            message
                .envelope
                .meta(key)
                .is_some_and(|value| value.kind() != Type::Null)
        };
        let present = [mcp::META_VERSION, mcp::META_CAPABILITIES].map(has);
        let is_modern = present.contains(&true)
            || has(mcp::META_CLIENT)
            || message.method == mcp::DISCOVER
            || (opening.server_is_modern && !session.header.is_http())
            || has_modern_headers(session, message);
        if !is_modern || !present.contains(&false) {
            return;
        }
        out.add(&RULE, present, None, |finding| {
            let missing = [mcp::META_VERSION, mcp::META_CAPABILITIES]
                .into_iter()
                .filter(|key| !has(key))
                .collect::<Vec<_>>()
                .join(" and ");
            finding
                .by(Side::Client)
                .says(format!(
                    "{} lacks {missing} in its _meta",
                    session.describe(message.event)
                ))
                .note(
                    "From 2026-07-28 on there is no handshake, so every request has to carry them.",
                )
                .shows(Excerpt::node(
                    message.event,
                    message.envelope.param("_meta").unwrap_or(message.json),
                    "missing here",
                ))
        })
        .spoils(session, message.event);
    }
}

/// Whether the HTTP headers of a request put it in the era that has no handshake.
fn has_modern_headers(session: &Session, message: &Message) -> bool {
    let Some(exchange) = session.exchange(session.event(message.event).conn) else {
        return false;
    };
    // After a handshake, the version header alone is more likely to be the mistake.
    let may_follow_handshake = session.opening.without_session.is_some()
        && exchange.request.headers.get("mcp-method").is_none();
    exchange.version_header().is_some_and(mcp::is_modern) && !may_follow_handshake
}
