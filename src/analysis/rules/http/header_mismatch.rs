use base64::prelude::{BASE64_STANDARD, Engine};
use rustc_hash::FxHashMap;

use super::bad_header_annotation::{Mirrored, mirrored_arguments};
use crate::analysis::rules::prelude::*;
use crate::protocol::shape::Strings;

pub static RULE: Rule = Rule {
    id: "header-mismatch",
    severity: Severity::Error,
    summary: "A version or routing header is missing, or at odds with the body.",
    explanation: "From 2025-06-18 on, requests carry `MCP-Protocol-Version`. From 2026-07-28 on they also repeat their \
        method in `Mcp-Method`, a tool's or prompt's name or a resource's URI in `Mcp-Name`, and each argument \
        that has an `x-mcp-header` in an `Mcp-Param-` header. A server refuses a request whose headers and body \
        disagree. If this one did not, it is a warning. If the client tried again and was served, it is only noted.",
    fix: "Set these headers from the body of each request, and check that no gateway strips them.",
    spec: "2026-07-28/basic/transports/streamable-http#request-metadata",
};

const VERSION_HEADER: &str = "MCP-Protocol-Version";

#[derive(Default)]
pub struct Detector {
    /// For each client, what the tools that it has listed ask to have repeated in headers.
    mirrored: FxHashMap<Caller, FxHashMap<String, Vec<Mirrored>>>,
    /// What is wrong with each open exchange, by its first event.
    open: FxHashMap<EventId, Problem>,
    refused: Vec<Refused>,
    /// Since the first refusal, the last result for each method and subject.
    served: FxHashMap<(Name, Name), EventId>,
}

struct Problem {
    header: String,
    words: String,
}

struct Refused {
    event: EventId,
    calls: Vec<CallId>,
    header: String,
    headline: String,
    note: String,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, _: &mut Findings) {
        let Some(exchange) = session.exchange(session.event(message.event).conn) else {
            return;
        };
        if message.side == Side::Server {
            return self.learn(session, message);
        }
        let is_checked = message.kind == Kind::Request
            && !message.is_opaque
            && message.method != mcp::INITIALIZE;
        if is_checked
            && !exchange.is_old_sse_post
            && let Some(problem) = self.problem(session, exchange, message)
        {
            self.open.insert(exchange.event, problem);
        }
    }

    fn exchange(&mut self, session: &Session, exchange: &Exchange, out: &mut Findings) {
        let problem = match (self.open.remove(&exchange.event), &exchange.error) {
            (Some(problem), _) => problem,
            (None, Some((jsonrpc::HEADER_MISMATCH, _))) if exchange.purpose() == Purpose::Send => {
                Problem {
                    header: String::new(),
                    words: "has a header that does not match its body".to_owned(),
                }
            }
            _ => return,
        };
        let headline = format!("{} {}", describe_exchange(session, exchange), problem.words);
        match exchange.status() {
            Some(400) => {
                out.claim(exchange);
                self.refused.push(Refused {
                    event: exchange.event,
                    calls: exchange.calls.clone(),
                    header: problem.header,
                    headline,
                    note: server_says(exchange),
                });
            }
            status => {
                let note = if matches!(status, Some(200..300)) {
                    "This server did not refuse it."
                } else {
                    ""
                };
                out.add(&RULE, problem.header, exchange.event, |finding| {
                    finding
                        .by(Side::Client)
                        .rated(Severity::Warning)
                        .says(headline)
                        .note(note)
                });
            }
        }
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        for refused in &self.refused {
            let call = refused.calls.first().copied();
            let recovered = call.is_some_and(|call| self.was_served_later(session, call));
            let cause = call.and_then(|call| out.culprit(call));
            out.add(
                &RULE,
                (&refused.header, recovered),
                refused.event,
                |finding| {
                    finding
                        .by(Side::Client)
                        .says(&refused.headline)
                        .note(&refused.note)
                        .caused_by(cause);
                    if recovered {
                        finding
                            .rated(Severity::Info)
                            .note("The client tried again and was served.");
                    }
                    finding
                },
            )
            .breaks(refused.calls.iter().copied());
        }
    }
}

impl Detector {
    /// Notes from the server's message which headers its tools ask for, and what it has served.
    fn learn(&mut self, session: &Session, message: &Message) {
        if message.is_notification("notifications/tools/list_changed") {
            self.mirrored.clear();
        }
        for tool in listed_tools(message) {
            if let Some(name) = tool.text_at("name") {
                let tools = self
                    .mirrored
                    .entry(Caller::of(session, message))
                    .or_default();
                tools.insert(
                    name.into_owned(),
                    mirrored_arguments(tool).unwrap_or_default(),
                );
            }
        }
        if !self.refused.is_empty()
            && message.envelope.result.is_some()
            && let Some(call) = message.call
        {
            self.served.insert(subject_of(session, call), message.event);
        }
    }

    fn was_served_later(&self, session: &Session, call: CallId) -> bool {
        // A refused probe is not sent again: the client falls back to the handshake.
        if session.method(call) == mcp::DISCOVER && session.opening.last_served > Some(call) {
            return true;
        }
        self.served
            .get(&subject_of(session, call))
            .is_some_and(|&result| result > session.call(call).request)
    }

    /// The first thing that is wrong with a request's headers.
    fn problem(
        &self,
        session: &Session,
        exchange: &Exchange,
        message: &Message,
    ) -> Option<Problem> {
        let version = match message
            .envelope
            .meta(mcp::META_VERSION)
            .and_then(Node::as_str)
        {
            Some(version) if mcp::is_modern(&version) => version,
            _ => {
                return compare(
                    session,
                    exchange,
                    VERSION_HEADER,
                    agreed_version(session, exchange, message)?,
                );
            }
        };
        if let Some(problem) = compare(session, exchange, VERSION_HEADER, &version) {
            return Some(problem);
        }
        if let Some(problem) = compare(session, exchange, "Mcp-Method", message.method) {
            return Some(problem);
        }
        let subject = message
            .envelope
            .param(mcp::subject_key(message.method)?)?
            .as_str()?;
        if let Some(problem) = compare(session, exchange, "Mcp-Name", &subject) {
            return Some(problem);
        }
        if message.method != mcp::CALL_TOOL {
            return None;
        }
        let arguments = message.envelope.param("arguments");
        let tools = self.mirrored.get(&Caller::of(session, message))?;
        tools
            .get(&*subject)?
            .iter()
            .find_map(|mirrored| compare_argument(session, exchange, mirrored, arguments))
    }
}

fn subject_of(session: &Session, call: CallId) -> (Name, Name) {
    (session.request(call).method, session.call(call).subject)
}

/// The version that a request must name because a handshake agreed on it, if one did.
fn agreed_version(
    session: &Session,
    exchange: &Exchange,
    message: &Message,
) -> Option<&'static str> {
    let agreed = match session.opening.agreement(message.scope) {
        Some(agreement) => agreement.revision?,
        None if exchange.has_session_id()
            || exchange.request.headers.get("mcp-method").is_some() =>
        {
            return None;
        }
        // With no session id, another version may be that of another client's handshake.
        None if exchange
            .version_header()
            .is_some_and(|version| !mcp::is_modern(version)) =>
        {
            return None;
        }
        None => session.opening.without_session?,
    };
    (agreed >= Revision::Jun2025).then_some(agreed.name())
}

fn compare(
    session: &Session,
    exchange: &Exchange,
    header: &str,
    expected: &str,
) -> Option<Problem> {
    let words = match exchange.request.headers.get(header) {
        None => format!("lacks the header {header}: {expected}"),
        Some(sent) if may_be_equal(session, &decoded(sent), expected) => return None,
        Some(sent) => format!("has {header}: {sent}, where it should be {expected}"),
    };
    Some(Problem {
        header: header.to_owned(),
        words,
    })
}

/// An argument's value may be private, so the words leave it out.
fn compare_argument(
    session: &Session,
    exchange: &Exchange,
    mirrored: &Mirrored,
    arguments: Option<Node>,
) -> Option<Problem> {
    let Mirrored { path, header } = mirrored;
    let value = arguments.and_then(|all| path.iter().try_fold(all, |node, key| node.get(key)));
    let value = value.filter(|value| value.kind() != Type::Null);
    let name = quote(path.join("."));
    let words = match (exchange.request.headers.get(header), value) {
        (None, None) => return None,
        // No header can hold such a value, and the rule about arguments reports it.
        (_, Some(value)) if matches!(value.kind(), Type::Object | Type::Array) => return None,
        (Some(sent), Some(value)) if repeats(session, &decoded(sent), value) => return None,
        (Some(_), Some(_)) => {
            format!("has a header {header} that differs from the argument {name}")
        }
        (Some(_), None) => format!("has the header {header}, but no argument {name}"),
        (None, Some(_)) => {
            format!("lacks the header {header}, which must repeat the argument {name}")
        }
    };
    Some(Problem {
        header: header.clone(),
        words,
    })
}

fn repeats(session: &Session, sent: &str, value: Node) -> bool {
    if let Some(number) = value.as_f64()
        && sent.parse() == Ok(number)
    {
        return true;
    }
    let is_masked_number =
        session.strings() == Strings::Redacted && value.raw().bytes().all(|digit| digit == b'9');
    is_masked_number || may_be_equal(session, sent, &value.as_str().unwrap_or(value.raw().into()))
}

/// Headers are masked in every recording, and bodies only in a redacted one. A masked value cannot be compared.
fn may_be_equal(session: &Session, sent: &str, expected: &str) -> bool {
    sent == expected || Strings::Redacted.is_masked(sent) || session.strings().is_masked(expected)
}

/// A header's value, which is in base64 where it is not plain ASCII.
fn decoded(value: &str) -> String {
    let encoded = value
        .strip_prefix("=?base64?")
        .and_then(|rest| rest.strip_suffix("?="));
    encoded
        .and_then(|encoded| String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok())
        .unwrap_or_else(|| value.to_owned())
}
