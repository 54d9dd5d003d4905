//! Checks that each progress notification belongs to an open call, and does not go backwards.

use std::mem::discriminant;

use rustc_hash::FxHashMap;

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "bad-progress",
    severity: Severity::Warning,
    role: Role::specific(Concern::Sequence),
    summary: "A progress notification is out of turn.",
    explanation: "Progress belongs to an open request that asked for it with a `progressToken`, \
        and its value must rise. Clients log an error for an unknown token, and some close the \
        connection. Progress after a cancel is fine.",
    fix: "Send progress only with the request's own token, with rising values, and before the \
        result.",
    spec: "2026-07-28/basic/patterns/progress",
};

/// The most bytes of a progress token that a headline repeats.
const TOKEN_SHOWN: usize = 60;

/// Follows the progress of each open call.
#[derive(Default)]
pub struct Detector {
    last_progress: FxHashMap<CallId, f64>,
}

enum Problem {
    UnknownToken,
    AfterResult(CallId),
    Falls { call: CallId, from: f64, to: f64 },
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        if message.kind == Kind::Response
            && !self.last_progress.is_empty()
            && let Some(call) = message.call
        {
            self.last_progress.remove(&call);
        }
        if message.is_notification(mcp::PROGRESS)
            && let Some(token) = message.envelope.param("progressToken")
            && let Some(problem) = self.judge(session, message)
        {
            report(session, message, token, &problem, out);
        }
    }
}

impl Detector {
    /// What is wrong with a progress notification. Notes its value for the next one.
    fn judge(&mut self, session: &Session, message: &Message) -> Option<Problem> {
        // A notification has a call only if some request gave its token.
        let Some(id) = message.call else {
            let may_have_missed_request = session.has_gap(None, Some(message.event));
            if may_have_missed_request {
                return None;
            }
            return Some(Problem::UnknownToken);
        };
        let call = session.call(id);
        // Progress may still be on its way when the caller gives up. And in another scope, the
        // token may be that of another client's call.
        if call.abandoned.is_some() || call.scope != message.scope {
            return None;
        }
        // After an interim result, such as a task, the work goes on and so may its progress.
        if let Some(response) = call.response
            && !call.is_interim
        {
            // Two HTTP responses keep no order between them.
            if session.event(response).conn != session.event(message.event).conn {
                return None;
            }
            return Some(Problem::AfterResult(id));
        }
        let to = message.envelope.param("progress")?.as_f64()?;
        // The first value is only stored, since it has none to fall from.
        let from = self.last_progress.insert(id, to)?;
        if to < from {
            return Some(Problem::Falls { call: id, from, to });
        }
        None
    }
}

fn report(
    session: &Session,
    message: &Message,
    token: Node,
    problem: &Problem,
    out: &mut Findings,
) {
    let side = message.side;
    let key = (side, discriminant(problem));
    out.add(&RULE, key, message.event, |finding| {
        let words = describe(session, token, problem);
        finding
            .by(side)
            .says(format!("the {side} sent progress {words}"))
    });
}

fn describe(session: &Session, token: Node, problem: &Problem) -> String {
    match *problem {
        Problem::UnknownToken => {
            let token = text::clip(token.raw(), TOKEN_SHOWN);
            format!("under the token {token}, which no request gave")
        }
        Problem::AfterResult(call) => {
            let call = session.describe_call(call);
            format!("for {call} after its result")
        }
        Problem::Falls { call, from, to } => {
            let call = session.describe_call(call);
            format!("for {call} that falls from {from} to {to}")
        }
    }
}
