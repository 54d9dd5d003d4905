//! Checks both halves of a round of `input_required`: the server's result and the client's retry.

use std::mem::discriminant;

use crate::analysis::rules::prelude::*;
use crate::protocol::shape;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "bad-input-round",
    severity: Severity::Error,
    role: Role::specific(Concern::Sequence),
    summary: "A round of input_required is broken.",
    explanation: "From 2026-07-28 on, a server asks its questions in an `input_required` result, \
        never in a request of its own. The client then sends its request again under a new id, \
        with the `requestState` exactly as it came. Only `tools/call`, `prompts/get` and \
        `resources/read` may get such a result, and it must hold `inputRequests` or \
        `requestState`.",
    fix: "Send requestState back unchanged under a new id. In a server, return input_required \
        instead of sending a request.",
    spec: "2026-07-28/basic/patterns/mrtr",
};

/// The most open calls that one request of the server's is blamed for.
const CALLS_BLAMED: usize = 64;

/// Checks each message on its own, since the session links a retry to its round.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        if message.is_opaque {
            return;
        }
        let is_modern = message.revision == Some(Revision::NEWEST);
        if is_modern {
            check_result(session, message, out);
        }
        if message.kind != Kind::Request {
            return;
        }
        if is_modern && message.side == Side::Server {
            report_server_request(session, message, out);
        }
        if let Some(round) = message.retry_of
            && let Some(call) = message.call
            && let Some(problem) = BadRetry::of(session, message, call, round)
        {
            problem.report(session, message, call, out);
        }
    }
}

fn report_server_request(session: &Session, request: &Message, out: &mut Findings) {
    let method = request.method;
    let fix = "Return a result with \"resultType\":\"input_required\" and the question in \
        inputRequests.";
    // It explains why the request itself gets no answer, and also the client's open calls, since
    // the server may be holding any of them until it has that answer.
    out.add(&RULE, method, request.event, |finding| {
        finding.fix(fix).says(format!(
            "the server sent a request of its own, {method}, which revision 2026-07-28 does not \
             allow"
        ))
    })
    .breaks(request.call)
    .breaks(session.open_calls(Side::Client).take(CALLS_BLAMED));
}

/// Reports an `input_required` result that the client cannot act on.
fn check_result(session: &Session, message: &Message, out: &mut Findings) {
    let Some(result) = message.envelope.result else {
        return;
    };
    let Some(call) = message.call else { return };
    // A call that another error has broken needs no second finding.
    if !session.call(call).is_interim || out.culprit(call).is_some() {
        return;
    }
    if let Some(result_type) = result.get("resultType")
        && result_type.is("input_required")
        && let Some(problem) = BadResult::of(message.method, result)
    {
        problem.report(session, message, result_type, out);
    }
}

/// What is wrong with an `input_required` result.
#[derive(Clone, Copy, Hash)]
enum BadResult {
    WrongMethod,
    Empty,
}

impl BadResult {
    fn of(method: &str, result: Node) -> Option<Self> {
        // An extension may allow such a result for a method of its own.
        let is_core = shape::method(Revision::NEWEST, method).is_some();
        let may_ask = matches!(method, mcp::CALL_TOOL | "prompts/get" | "resources/read");
        if is_core && !may_ask {
            Some(Self::WrongMethod)
        } else if result.get("inputRequests").is_none() && result.get("requestState").is_none() {
            Some(Self::Empty)
        } else {
            None
        }
    }

    fn report(self, session: &Session, response: &Message, result_type: Node, out: &mut Findings) {
        // `spoils` adds the result as evidence, and makes this finding the reason that its call
        // failed.
        out.add(&RULE, (response.method, self), None, |finding| {
            let result = session.describe(response.event);
            let label = "the client cannot act on this";
            finding
                .says(format!("{result} is input_required, {}", self.describe()))
                .shows(Excerpt::node(response.event, result_type, label))
                .fix(self.fix())
        })
        .spoils(session, response.event);
    }

    fn describe(self) -> &'static str {
        match self {
            Self::WrongMethod => "which only tools/call, prompts/get and resources/read may get",
            Self::Empty => "and has neither inputRequests nor requestState",
        }
    }

    fn fix(self) -> &'static str {
        match self {
            Self::WrongMethod => {
                "Answer this method with a complete result or an error, and ask the question in \
                 a later call."
            }
            Self::Empty => {
                "Put the questions into inputRequests, or give a requestState for the client to \
                 send back."
            }
        }
    }
}

/// What is wrong with the request that answers an `input_required` result.
enum BadRetry {
    ChangedState { given: String, sent: String },
    DroppedState,
    InventedState,
    ReusedId,
}

impl BadRetry {
    fn of(session: &Session, retry: &Message, call: CallId, round: &Round) -> Option<Self> {
        let sent = retry.envelope.param("requestState").and_then(Node::as_str);
        match (&round.state, sent) {
            (Some(given), Some(sent)) if *given != sent => {
                return Some(Self::ChangedState {
                    given: given.clone(),
                    sent: sent.into_owned(),
                });
            }
            (Some(_), None) => return Some(Self::DroppedState),
            (None, Some(_)) => return Some(Self::InventedState),
            _ => {}
        }
        let id_of = |call| session.id(session.request(call));
        if id_of(call) == id_of(round.call) {
            return Some(Self::ReusedId);
        }
        None
    }

    fn report(&self, session: &Session, retry: &Message, call: CallId, out: &mut Findings) {
        // One finding for each kind of mistake, whatever the states were. `spoils` adds the retry
        // as evidence, and makes this finding the reason that its call failed.
        out.add(&RULE, discriminant(self), None, |finding| {
            if let Some(state) = retry.envelope.param("requestState") {
                finding.shows(Excerpt::node(retry.event, state, "as it was sent back"));
            }
            finding.by(Side::Client).fix(self.fix()).says(format!(
                "the client's retry of {} after input_required {}",
                session.describe_call(call),
                self.describe()
            ))
        })
        .spoils(session, retry.event);
    }

    fn describe(&self) -> String {
        match self {
            Self::ChangedState { given, sent } => {
                let given = quote(given);
                let sent = quote(sent);
                format!("changes requestState from {given} to {sent}")
            }
            Self::DroppedState => "drops the requestState that the server gave".to_owned(),
            Self::InventedState => "has a requestState, and the server gave none".to_owned(),
            Self::ReusedId => "reuses the first request's id".to_owned(),
        }
    }

    fn fix(&self) -> &'static str {
        match self {
            Self::ChangedState { .. } => {
                "Treat requestState as opaque: send it back byte for byte, without decoding or \
                 trimming it."
            }
            Self::DroppedState => {
                "Copy requestState from the input_required result into the retry's params."
            }
            Self::InventedState => "Send requestState only if the input_required result had one.",
            Self::ReusedId => "Give the retry a new id: it is a request of its own.",
        }
    }
}
