//! Checks a message's top-level keys against JSON-RPC 2.0, and against what MCP adds to that.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "invalid-envelope",
    severity: Severity::Error,
    role: Role::specific(Concern::JsonRpc),
    summary: "A message breaks the rules of JSON-RPC 2.0.",
    explanation: "Every message has `\"jsonrpc\":\"2.0\"`. A response has `result` or `error`, \
        never both, and not even `\"error\":null`. A request's id is a string or an integer. No \
        other keys are allowed at the top, and batches exist only in revision 2025-03-26. The \
        TypeScript SDK drops such a message without a word, so the call hangs.",
    fix: "Send exactly the keys that JSON-RPC defines, and leave out those that do not apply.",
    spec: "2026-07-28/basic#messages",
};

/// How much of a wrong version or id is shown.
const SHOWN_VALUE: usize = 40;
/// How much of an unknown key is shown.
const SHOWN_KEY: usize = 60;

/// Reports the first problem of each message, with one finding for each side and problem.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    /// A message whose key is spelled like `JsonRpc` is not recognised, and so comes as a stray.
    fn stray(&mut self, session: &Session, stray: &Stray, out: &mut Findings) {
        let Some(spelling) = miscased_key(stray) else {
            return;
        };
        out.add(&RULE, stray.side, stray.event, |finding| {
            describe_miscased(finding, stray, &spelling)
        })
        .breaks(intended_call(session, stray));
    }

    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        // An echo was judged when the client sent it. An unread message's JSON is a stand-in.
        if message.is_echo || message.frame.damage.has(Damage::UNREAD) {
            return;
        }
        let Some((problem, at)) = find_problem(session, message) else {
            return;
        };
        // `spoils` adds the message as evidence, and makes this the culprit of its call.
        out.add(&RULE, (message.side, problem), None, |finding| {
            describe(finding, session, message, problem, at)
        })
        .spoils(session, message.event);
    }
}

/// What is wrong with an envelope.
#[derive(Clone, Copy, Hash)]
enum Problem {
    NoVersion,
    WrongVersion,
    UnknownKey,
    InBatch,
    /// The method is no string, or has a result or an error beside it.
    MisusedMethod,
    BadId,
    NotificationWithId,
    BadParams,
    ResultAndError,
    NoResultOrError,
    BadError,
}

/// A problem, and the part of the message that shows it.
type Found<'a> = (Problem, Node<'a>);

fn find_problem<'a>(session: &Session, message: &Message<'a>) -> Option<Found<'a>> {
    let envelope = &message.envelope;
    let Some(version) = envelope.jsonrpc else {
        return Some((Problem::NoVersion, message.json));
    };
    if !version.is("2.0") {
        return Some((Problem::WrongVersion, version));
    }
    if let Some(key) = envelope.unknown_key {
        return Some((Problem::UnknownKey, key));
    }
    let is_in_batch = message.frame.json.kind() == Type::Array;
    if is_in_batch && forbids_batches(session, message) {
        return Some((Problem::InBatch, message.frame.json));
    }
    match envelope.method {
        Some(method) => find_request_problem(session, message, method),
        None => find_response_problem(session, message),
    }
}

/// Whether the message's revision is known to have no batches.
fn forbids_batches(session: &Session, message: &Message) -> bool {
    if !session.opening.is_mcp() {
        return false;
    }
    if let Some(revision) = message.revision {
        return revision != Revision::Mar2025;
    }
    // With no revision known, only a request is judged.
    if message.kind != Kind::Request {
        return false;
    }
    match session.exchange(session.event(message.event).conn) {
        // Over HTTP, a request that names no version counts as 2025-03-26.
        Some(exchange) => exchange.version_header().is_some(),
        // On stdio there is no such default.
        None => true,
    }
}

/// Checks a request or a notification. MCP allows less here than plain JSON-RPC does.
fn find_request_problem<'a>(
    session: &Session,
    message: &Message<'a>,
    method: Node<'a>,
) -> Option<Found<'a>> {
    let envelope = &message.envelope;
    let is_mcp = session.opening.is_mcp();
    let has_response_key = envelope.result.is_some() || envelope.error.is_some();
    if method.kind() != Type::String || has_response_key {
        return Some((Problem::MisusedMethod, method));
    }
    if let Some(id) = envelope.id {
        if envelope.usable_id().is_none() || (is_mcp && is_fraction(id)) {
            return Some((Problem::BadId, id));
        }
        if is_mcp && message.method.starts_with("notifications/") {
            return Some((Problem::NotificationWithId, id));
        }
    }
    let params = envelope.params?;
    match params.kind() {
        Type::Object => None,
        Type::Array if !is_mcp => None,
        _ => Some((Problem::BadParams, params)),
    }
}

fn is_fraction(id: Node) -> bool {
    // Nearly every id is digits alone, and is spared the parse.
    let is_plain = id.raw().bytes().all(|byte| byte.is_ascii_digit());
    !is_plain && id.as_f64().is_some_and(|number| number.fract() != 0.0)
}

/// Checks a message that has no method.
fn find_response_problem<'a>(session: &Session, message: &Message<'a>) -> Option<Found<'a>> {
    let envelope = &message.envelope;
    match (envelope.result, envelope.error) {
        (Some(_), None) => None,
        (Some(_), Some(error)) => Some((Problem::ResultAndError, error)),
        (None, Some(error)) => {
            if envelope.error_code().is_some() && error.text_at("message").is_some() {
                return None;
            }
            Some((Problem::BadError, error))
        }
        (None, None) => {
            // With no id either, the session takes it for a misplaced reply to what the other side
            // sent last. The rules on ids report that.
            let has_peer_sent = session.last_sent(message.side.other()).is_some();
            if envelope.usable_id().is_none() && has_peer_sent {
                return None;
            }
            Some((Problem::NoResultOrError, message.json))
        }
    }
}

fn describe<'f>(
    finding: &'f mut Finding,
    session: &Session,
    message: &Message,
    problem: Problem,
    at: Node,
) -> &'f mut Finding {
    let subject = session.describe(message.event);
    finding
        .by(message.side)
        .says(format!("{subject} {}", problem.phrase(at)))
        .shows(Excerpt::node(message.event, at, "here"))
        .fix(problem.fix(session))
}

fn describe_miscased<'f>(
    finding: &'f mut Finding,
    stray: &Stray,
    spelling: &str,
) -> &'f mut Finding {
    let side = stray.side;
    let spelling = quote(spelling);
    let label = "not recognised as a message";
    finding
        .by(side)
        .says(format!(
            "the {side} spells the key \"jsonrpc\" as {spelling}, and keys are case-sensitive"
        ))
        .shows(Excerpt::line(stray.event, stray.bytes, label))
        .fix(
            "Write jsonrpc, id, method, params, result and error in lower case: use json tags in \
             Go, and a naming policy in .NET.",
        )
}

impl Problem {
    /// The rest of a sentence whose subject is the message. `at` is the part that is wrong.
    fn phrase(self, at: Node) -> String {
        match self {
            Self::NoVersion => "lacks \"jsonrpc\":\"2.0\"".to_owned(),
            Self::WrongVersion => format!("has \"jsonrpc\":{}", text::clip(at.raw(), SHOWN_VALUE)),
            Self::UnknownKey => format!(
                "has the key {} at its top level, which strict peers refuse",
                text::clip(at.raw(), SHOWN_KEY)
            ),
            Self::InBatch => "is part of a batch, which only revision 2025-03-26 allows".to_owned(),
            Self::MisusedMethod => "mixes a \"method\" with what does not belong to one".to_owned(),
            Self::BadId => format!("has the id {}", text::clip(at.raw(), SHOWN_VALUE)),
            Self::NotificationWithId => "is a notification with an id".to_owned(),
            Self::BadParams => format!("has {} as its params", at.describe()),
            Self::ResultAndError => "has both \"result\" and \"error\"".to_owned(),
            Self::NoResultOrError => "has neither \"result\" nor \"error\"".to_owned(),
            Self::BadError => "has an \"error\" that is not an object with an integer code and a \
                string message"
                .to_owned(),
        }
    }

    fn fix(self, session: &Session) -> &'static str {
        match self {
            Self::NoVersion => "Add \"jsonrpc\":\"2.0\" to every message.",
            Self::WrongVersion => "Set \"jsonrpc\" to the string \"2.0\".",
            Self::UnknownKey => "Remove the key, or move it into _meta inside params or result.",
            Self::InBatch if session.header.is_http() => "Send each message by itself.",
            Self::InBatch => "Send each message on a line of its own.",
            Self::MisusedMethod => {
                "A request has a string method and no result or error; a response has no method."
            }
            Self::BadId => {
                "Give a request a string or an integer as its id, and a notification no id at all."
            }
            Self::NotificationWithId => "Leave the id out of a notification.",
            Self::BadParams => "Make params an object, or leave it out.",
            Self::ResultAndError => {
                "Leave out the key that does not apply: null is not the same as absent."
            }
            Self::NoResultOrError => "Give every response one of them; an empty result is {}.",
            Self::BadError => "Send errors as {\"code\":-32603,\"message\":\"…\"}.",
        }
    }
}
