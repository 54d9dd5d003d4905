use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "invalid-envelope",
    severity: Severity::Error,
    summary: "A message breaks the rules of JSON-RPC 2.0.",
    explanation: "Every message has `\"jsonrpc\":\"2.0\"`. A response has `result` or `error`, never both, and not \
        even `\"error\":null`. A request's id is a string or an integer. No other keys are allowed at the \
        top, and batches exist only in revision 2025-03-26. The TypeScript SDK drops such a message without \
        a word, so the call hangs.",
    fix: "Send exactly the keys that JSON-RPC defines, and leave out those that do not apply.",
    spec: "2026-07-28/basic#messages",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn stray(&mut self, session: &Session, stray: &Stray, out: &mut Findings) {
        let Some(key) = miscased_key(stray) else {
            return;
        };
        out.add(&RULE, (stray.side, "case"), stray.event, |finding| {
        finding.by(stray.side).says(format!("the {} spells the key \"jsonrpc\" as {}, and keys are case-sensitive", stray.side, quote(&key)))
            .shows(Excerpt::line(stray.event, stray.bytes, "not recognised as a message"))
            .fix("Write jsonrpc, id, method, params, result and error in lower case: use json tags in Go, and a naming policy in .NET.")
    }).breaks(intended_call(session, stray));
    }

    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        if message.is_echo || message.frame.damage.has(Damage::UNREAD) {
            return;
        }
        let Some((problem, fix, at)) = problem(session, message) else {
            return;
        };
        let added = out.add(&RULE, (message.side, fix), None, |finding| {
            finding
                .by(message.side)
                .says(format!("{} {problem}", session.describe(message.event)))
                .shows(Excerpt::node(message.event, at, "here"))
                .fix(fix)
        });
        added.spoils(session, message.event);
    }
}

fn forbids_batches(session: &Session, message: &Message) -> bool {
    if let Some(revision) = message.revision {
        return revision != Revision::Mar2025;
    }
    // Over HTTP, a request that names no version counts as 2025-03-26.
    let exchange = session.exchange(session.event(message.event).conn);
    message.kind == Kind::Request
        && exchange.is_none_or(|exchange| exchange.version_header().is_some())
}

/// What is wrong, the fix, and where.
fn problem<'a>(
    session: &Session,
    message: &Message<'a>,
) -> Option<(String, &'static str, Node<'a>)> {
    let (envelope, is_mcp) = (&message.envelope, session.opening.is_mcp());
    let found = |problem: &str, fix, at| Some((problem.to_owned(), fix, at));
    match envelope.jsonrpc {
        None => {
            return found(
                "lacks \"jsonrpc\":\"2.0\"",
                "Add \"jsonrpc\":\"2.0\" to every message.",
                message.json,
            );
        }
        Some(version) if !version.is("2.0") => {
            return found(
                &format!("has \"jsonrpc\":{}", text::clip(version.raw(), 40)),
                "Set \"jsonrpc\" to the string \"2.0\".",
                version,
            );
        }
        Some(_) => {}
    }
    if let Some(key) = envelope.unknown_key {
        return found(
            &format!(
                "has the key {} at its top level, which strict peers refuse",
                text::clip(key.raw(), 60)
            ),
            "Remove the key, or move it into _meta inside params or result.",
            key,
        );
    }
    if message.frame.json.kind() == Type::Array && is_mcp && forbids_batches(session, message) {
        return found(
            "is part of a batch, which only revision 2025-03-26 allows",
            if session.header.is_http() {
                "Send each message by itself."
            } else {
                "Send each message on a line of its own."
            },
            message.frame.json,
        );
    }
    if let Some(method) = envelope.method {
        return match (envelope.id, envelope.params) {
            _ if method.kind() != Type::String || envelope.result.or(envelope.error).is_some() => {
                found(
                    "mixes a \"method\" with what does not belong to one",
                    "A request has a string method and no result or error; a response has no method.",
                    method,
                )
            }
            (Some(id), _)
                if envelope.usable_id().is_none()
                    || (is_mcp && id.as_f64().is_some_and(|id| id.fract() != 0.0)) =>
            {
                found(
                    &format!("has the id {}", text::clip(id.raw(), 40)),
                    "Give a request a string or an integer as its id, and a notification no id at all.",
                    id,
                )
            }
            (Some(id), _) if is_mcp && message.method.starts_with("notifications/") => found(
                "is a notification with an id",
                "Leave the id out of a notification.",
                id,
            ),
            (_, Some(params))
                if params.kind() != Type::Object && (is_mcp || params.kind() != Type::Array) =>
            {
                found(
                    &format!("has {} as its params", params.describe()),
                    "Make params an object, or leave it out.",
                    params,
                )
            }
            _ => None,
        };
    }
    match (envelope.result, envelope.error) {
        (Some(_), Some(error)) => found(
            "has both \"result\" and \"error\"",
            "Leave out the key that does not apply: null is not the same as absent.",
            error,
        ),
        (None, None)
            if envelope.usable_id().is_some()
                || session.last_sent(message.side.other()).is_none() =>
        {
            found(
                "has neither \"result\" nor \"error\"",
                "Give every response one of them; an empty result is {}.",
                message.json,
            )
        }
        (None, Some(error))
            if envelope.error_code().is_none() || error.text_at("message").is_none() =>
        {
            found(
                "has an \"error\" that is not an object with an integer code and a string message",
                "Send errors as {\"code\":-32603,\"message\":\"…\"}.",
                error,
            )
        }
        _ => None,
    }
}
