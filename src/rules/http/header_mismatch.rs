use crate::rules::prelude::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use rustc_hash::FxHashMap;

pub static RULE: Rule = Rule {
    id: "header-mismatch",
    severity: Severity::Error,
    summary: "A version or routing header is missing, or at odds with the body.",
    explanation: "From 2025-06-18 on, requests carry `MCP-Protocol-Version`. From 2026-07-28 on they also repeat their \
        method in `Mcp-Method`, and a tool's or prompt's name or a resource's URI in `Mcp-Name`. A server \
        refuses a request whose headers and body disagree. If this one did not, it is a warning.",
    fix: "Set these headers from the body of each request, and check that no gateway strips them.",
    spec: "2026-07-28/basic/transports/streamable-http#request-metadata",
};

#[derive(Default)]
pub struct Detector {
    /// What is wrong with each open exchange, by its first event.
    open: FxHashMap<EventId, (&'static str, String)>,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, _: &mut Findings) {
        let Some(exchange) = session.exchange(session.event(message.event).conn) else { return };
        if message.kind != Kind::Request
            || message.side != Side::Client
            || message.is_opaque
            || message.method == mcp::INITIALIZE
            || session.open_exchanges().any(|open| open.endpoint.is_some())
        {
            return;
        }
        let agreed = session
            .opening
            .agreement(message.scope)
            .and_then(|agreement| agreement.revision)
            .filter(|&agreed| agreed >= Revision::Jun2025);
        let in_body =
            message.envelope.meta(mcp::META_VERSION).and_then(Node::as_str).filter(|version| mcp::is_modern(version));
        let subject = mcp::subject_key(message.method).and_then(|key| message.envelope.param(key)?.as_str());
        let expected = [
            ("MCP-Protocol-Version", in_body.as_deref().or(agreed.map(Revision::name))),
            ("Mcp-Method", in_body.as_ref().map(|_| message.method)),
            ("Mcp-Name", in_body.as_ref().and(subject.as_deref())),
        ];
        let fault =
            expected.into_iter().find_map(|(name, expected)| match (exchange.request.headers.get(name), expected?) {
                (None, expected) => Some((name, format!("lacks the header {name}: {expected}"))),
                (Some(sent), expected) => (decoded(sent) != expected)
                    .then(|| (name, format!("has {name}: {sent}, where it should be {expected}"))),
            });
        self.open.extend(fault.map(|fault| (exchange.event, fault)));
    }

    fn exchange(&mut self, session: &Session, exchange: &Exchange, out: &mut Findings) {
        let refusal = exchange.error.as_ref().filter(|(code, _)| *code == jsonrpc::HEADER_MISMATCH);
        let Some((name, problem)) = self
            .open
            .remove(&exchange.event)
            .or(refusal.map(|_| ("", "has a header that does not match its body".to_owned())))
        else {
            return;
        };
        let is_refused = exchange.status() == Some(400);
        out.add(&RULE, (name, is_refused), exchange.event, |finding| {
            finding
                .by(Side::Client)
                .rated(if is_refused { Severity::Error } else { Severity::Warning })
                .says(format!("{} {problem}", describe_exchange(session, exchange)))
                .note(if is_refused { server_says(exchange) } else { "This server did not refuse it.".to_owned() })
        })
        .breaks_exchange(exchange);
    }
}

/// A header's value, which is in base64 where it is not plain ASCII.
fn decoded(value: &str) -> String {
    let encoded = value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?="));
    encoded
        .and_then(|encoded| String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok())
        .unwrap_or_else(|| value.to_owned())
}
