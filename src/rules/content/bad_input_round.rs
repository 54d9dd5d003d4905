use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "bad-input-round",
    severity: Severity::Error,
    summary: "A round of input_required is broken.",
    explanation: "From 2026-07-28 on, a server asks its questions in an `input_required` result, never in a request of \
        its own. The client then sends its request again under a new id, with the `requestState` exactly as \
        it came.",
    fix: "Send requestState back unchanged under a new id. In a server, return input_required instead of \
        sending a request.",
    spec: "2026-07-28/basic/patterns/mrtr",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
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
        let (Some(round), Some(call)) = (message.retry_of, message.call) else { return };
        let state = message.envelope.param("requestState");
        let (problem, fix) = match (&round.state, state.and_then(Node::as_str)) {
            (Some(given), Some(sent)) if *given != sent => (
                format!("changes requestState from {} to {}", quote(given), quote(&*sent)),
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
            _ if session.id(session.request(call)) == session.id(session.request(round.call)) => {
                ("reuses the first request's id".to_owned(), "Give the retry a new id: it is a request of its own.")
            }
            _ => return,
        };
        out.add(&RULE, fix, None, |finding| {
            finding
                .by(Side::Client)
                .says(format!("the client's retry of {} after input_required {problem}", session.describe_call(call)))
                .shows(state.map(|state| Excerpt::node(message.event, state, "as it was sent back")))
                .fix(fix)
        })
        .spoils(session, message.event);
    }
}
