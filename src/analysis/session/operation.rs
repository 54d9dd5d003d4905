//! Joins calls and notifications into operations: progress, cancellation, `input_required` rounds, tasks,
//! subscriptions, and the server's own questions.

use std::collections::{BTreeSet, VecDeque};

use lazy_regex::regex;
use nohash_hasher::IntMap;
use rustc_hash::FxHashMap;

use super::pairing::key;
use super::{Abandoned, Call, CallId, EventId, Name, Session};
use crate::protocol::json::Node;
use crate::protocol::jsonrpc::Envelope;
use crate::protocol::mcp::Revision;
use crate::protocol::{Side, mcp};

const ROUNDS_KEPT: usize = 1024;
/// The scope that all HTTP exchanges with no session share.
const NO_SESSION: u32 = u32::MAX >> 1;

/// An `input_required` result, which the client answers by sending its request again.
#[derive(Clone, Debug)]
pub struct Round {
    pub call: CallId,
    pub state: Option<String>,
    retried: bool,
}

#[derive(Default)]
pub(super) struct Operations {
    progress_tokens: IntMap<u64, CallId>,
    tasks: FxHashMap<String, CallId>,
    rounds: VecDeque<Round>,
    /// The server's open requests that a person answers.
    questions: BTreeSet<CallId>,
}

impl Session {
    pub(super) fn awaits_person(&self, call: &Call) -> bool {
        match call.abandoned {
            Some(_) => call.awaited_person,
            None => {
                call.side == Side::Client
                    && self
                        .operations
                        .questions
                        .iter()
                        .any(|&question| self.call(question).scope == call.scope)
            }
        }
    }

    /// Once a person has answered, the clock starts again for the calls that waited.
    pub(super) fn settle_question(&mut self, call: CallId, event: EventId) {
        if self.operations.questions.remove(&call) {
            for waiting in self
                .open_calls(Side::Client)
                .rev()
                .take(256)
                .collect::<Vec<_>>()
            {
                self.calls[waiting as usize].last_activity = self.event(event).t;
            }
        }
    }

    /// The client's call that the server is evidently working on as it sends `event`.
    fn call_at_work(&self, event: EventId) -> Option<CallId> {
        let conn = self.event(event).conn;
        if conn != 0 {
            return self.exchanges.get(&conn)?.awaited_calls().next();
        }
        let mut working = self
            .open_calls(Side::Client)
            .rev()
            .take(16)
            .filter(|&call| ![mcp::LISTEN, "ping"].contains(&self.method(call)));
        working.next().filter(|_| working.next().is_none())
    }

    /// Whether a message is in an HTTP exchange that nothing ties to the other exchanges of its client.
    fn has_no_session(&self, event: EventId) -> bool {
        let Some(exchange) = self.exchange(self.event(event).conn) else {
            return false;
        };
        !exchange.has_session_id() && !exchange.is_old_sse_post && exchange.endpoint.is_none()
    }

    /// The call of `asker` that gave this progress token.
    fn call_with_token(
        &self,
        event: EventId,
        scope: u32,
        asker: Side,
        token: Node,
    ) -> Option<CallId> {
        let tokens = &self.operations.progress_tokens;
        match tokens.get(&key(scope, asker, token)) {
            None if self.has_no_session(event) => {
                tokens.get(&key(NO_SESSION, asker, token)).copied()
            }
            own => own.copied(),
        }
    }

    fn task_of(&self, envelope: &Envelope) -> Option<CallId> {
        if self.operations.tasks.is_empty() {
            return None;
        }
        let task = envelope
            .param("taskId")
            .or_else(|| envelope.meta(mcp::META_TASK)?.get("taskId"))?;
        self.operations.tasks.get(&*task.as_str()?).copied()
    }

    /// Ties a new request to its operation. Returns the round that it is a retry of.
    pub(super) fn join_request(
        &mut self,
        id: CallId,
        method: &str,
        envelope: &Envelope,
    ) -> Option<Round> {
        let call = *self.call(id);
        if let Some(token) = envelope.meta("progressToken") {
            self.operations
                .progress_tokens
                .insert(key(call.scope, call.side, token), id);
            // Before 2026-07-28, progress may come in another exchange than its request.
            if call.revision != Some(Revision::NEWEST) && self.has_no_session(call.request) {
                self.operations
                    .progress_tokens
                    .insert(key(NO_SESSION, call.side, token), id);
            }
        }
        if mcp::waits_on_person(method) {
            self.operations.questions.insert(id);
        }
        let round = self.take_round(self.request(id).method, call.subject, envelope);
        let at_work = || {
            self.call_at_work(call.request)
                .filter(|_| call.side == Side::Server && method != "ping")
        };
        if let Some(parent) = round
            .as_ref()
            .map(|round| round.call)
            .or_else(|| self.task_of(envelope))
            .or_else(at_work)
        {
            self.calls[id as usize].operation = self.call(parent).operation;
        }
        round
    }

    fn take_round(&mut self, method: Name, subject: Name, envelope: &Envelope) -> Option<Round> {
        if self.operations.rounds.is_empty() {
            return None;
        }
        let state = envelope.param("requestState");
        state.or(envelope.param("inputResponses"))?;
        let state = state.and_then(Node::as_str);
        let rounds = self.operations.rounds.iter().enumerate();
        let (index, _) = rounds
            .filter(|(_, round)| {
                self.request(round.call).method == method
                    && self.call(round.call).subject == subject
            })
            .map(|(index, round)| {
                (
                    index,
                    (round.state.as_deref() == state.as_deref(), !round.retried),
                )
            })
            .filter(|(_, (same_state, waiting))| *same_state || *waiting)
            .max_by_key(|(_, likeness)| *likeness)?;
        self.operations.rounds[index].retried = true;
        Some(self.operations.rounds[index].clone())
    }

    pub(super) fn join_response(&mut self, call: CallId, event: EventId, envelope: &Envelope) {
        self.settle_question(call, event);
        let Some(result) = envelope.result else {
            return;
        };
        let task = match result.text_at("resultType").as_deref() {
            Some("input_required") => {
                let state = result.text_at("requestState").map(String::from);
                if self.operations.rounds.len() == ROUNDS_KEPT {
                    self.operations.rounds.pop_front();
                }
                self.operations.rounds.push_back(Round {
                    call,
                    state,
                    retried: false,
                });
                return self.calls[call as usize].is_interim = true;
            }
            Some("task") => result.get("task").or(Some(result)),
            _ if self.call(call).asked_for_task => result.get("task"),
            _ => None,
        };
        if let Some(task) = task.and_then(|task| task.text_at("taskId")) {
            self.operations.tasks.insert(task.into_owned(), call);
            self.calls[call as usize].is_interim = true;
        }
    }

    /// The call that a notification belongs to.
    pub(super) fn join_notification(
        &mut self,
        event: EventId,
        scope: u32,
        side: Side,
        method: &str,
        envelope: &Envelope,
    ) -> Option<CallId> {
        match method {
            mcp::PROGRESS => {
                let call = self.call_with_token(
                    event,
                    scope,
                    side.other(),
                    envelope.param("progressToken")?,
                )?;
                self.calls[call as usize].last_activity = self.event(event).t;
                Some(call)
            }
            mcp::CANCELLED => {
                let id = envelope.param("requestId")?;
                // A server ends a subscription by cancelling the client's request.
                let subscription = || {
                    self.find_call(scope, Side::Client, id)
                        .filter(|&call| self.method(call) == mcp::LISTEN)
                };
                let call = self
                    .find_call_anywhere(scope, side, id)
                    .or_else(subscription)?;
                let why = match envelope.param("reason").and_then(Node::as_str) {
                    Some(reason) if regex!(r"(?i-u)\buser\b").is_match(&reason) => {
                        Abandoned::Cancelled
                    }
                    Some(reason)
                        if regex!(r"(?i-u)time[ds]?[ _-]?out|deadline|-32001|too long|expired")
                            .is_match(&reason) =>
                    {
                        Abandoned::TimedOut
                    }
                    Some(_) => Abandoned::Cancelled,
                    None => Abandoned::Dropped,
                };
                self.undo_disconnect(call);
                self.abandon(call, why, event);
                Some(call)
            }
            _ if side == Side::Client => self.task_of(envelope),
            _ => match envelope.meta(mcp::META_SUBSCRIPTION) {
                Some(subscription) => self.find_call(scope, Side::Client, subscription),
                None => self.task_of(envelope).or_else(|| self.call_at_work(event)),
            },
        }
    }
}
