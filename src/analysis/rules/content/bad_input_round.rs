use crate::analysis::rules::prelude::*;
use crate::protocol::shape;

pub static RULE: Rule = Rule {
    id: "bad-input-round",
    severity: Severity::Error,
    summary: "A round of input_required is broken.",
    explanation: "From 2026-07-28 on, a server asks its questions in an `input_required` result, never in a request of \
        its own. The client then sends its request again under a new id, with the `requestState` exactly as \
        it came. Only `tools/call`, `prompts/get` and `resources/read` may get such a result, and it must hold \
        `inputRequests` or `requestState`.",
    fix: "Send requestState back unchanged under a new id. In a server, return input_required instead of \
        sending a request.",
    spec: "2026-07-28/basic/patterns/mrtr",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        if message.revision == Some(Revision::NEWEST) && !message.is_opaque {
            check_result(session, message, out);
        }
        if message.kind != Kind::Request || message.is_opaque {
            return;
        }
        if message.side == Side::Server && message.revision == Some(Revision::NEWEST) {
            out.add(&RULE, message.method, message.event, |finding| {
                finding
                    .says(format!(
                        "the server sent a request of its own, {}, which revision 2026-07-28 does not allow",
                        message.method
                    ))
                    .fix("Return a result with \"resultType\":\"input_required\" and the question in inputRequests.")
            })
            .breaks(message.call)
            .breaks(session.open_calls(Side::Client).take(64));
        }
        let (Some(round), Some(call)) = (message.retry_of, message.call) else {
            return;
        };
        let state = message.envelope.param("requestState");
        let (problem, fix) = match (&round.state, state.and_then(Node::as_str)) {
            (Some(given), Some(sent)) if *given != sent => (
                format!(
                    "changes requestState from {} to {}",
                    quote(given),
                    quote(&*sent)
                ),
                "Treat requestState as opaque: send it back byte for byte, without decoding or trimming it.",
            ),
            (Some(_), None) => (
                "drops the requestState that the server gave".to_owned(),
                "Copy requestState from the input_required result into the retry's params.",
            ),
            (None, Some(_)) => (
                "has a requestState, and the server gave none".to_owned(),
                "Send requestState only if the input_required result had one.",
            ),
            _ if session.id(session.request(call)) == session.id(session.request(round.call)) => (
                "reuses the first request's id".to_owned(),
                "Give the retry a new id: it is a request of its own.",
            ),
            _ => return,
        };
        out.add(&RULE, fix, None, |finding| {
            finding
                .by(Side::Client)
                .says(format!(
                    "the client's retry of {} after input_required {problem}",
                    session.describe_call(call)
                ))
                .shows(
                    state.map(|state| Excerpt::node(message.event, state, "as it was sent back")),
                )
                .fix(fix)
        })
        .spoils(session, message.event);
    }
}

/// Reports an `input_required` result that the client cannot act on.
fn check_result(session: &Session, message: &Message, out: &mut Findings) {
    let Some(result) = message.envelope.result else {
        return;
    };
    let Some(call) = message.call else { return };
    if !session.call(call).is_interim || out.culprit(call).is_some() {
        return;
    }
    let Some(kind) = result
        .get("resultType")
        .filter(|kind| kind.is("input_required"))
    else {
        return;
    };
    // An extension may allow such a result for a method of its own.
    let is_core = shape::method(Revision::NEWEST, message.method).is_some();
    let (problem, fix) = if is_core
        && !matches!(
            message.method,
            mcp::CALL_TOOL | "prompts/get" | "resources/read"
        ) {
        (
            "which only tools/call, prompts/get and resources/read may get",
            "Answer this method with a complete result or an error, and ask the question in a later call.",
        )
    } else if result.get("inputRequests").is_none() && result.get("requestState").is_none() {
        (
            "and has neither inputRequests nor requestState",
            "Put the questions into inputRequests, or give a requestState for the client to send back.",
        )
    } else {
        return;
    };
    out.add(&RULE, (message.method, problem), None, |finding| {
        finding
            .says(format!(
                "{} is input_required, {problem}",
                session.describe(message.event)
            ))
            .shows(Excerpt::node(
                message.event,
                kind,
                "the client cannot act on this",
            ))
            .fix(fix)
    })
    .spoils(session, message.event);
}
