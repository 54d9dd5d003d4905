//! Joins calls and notifications into operations: progress, cancellation, `input_required` rounds,
//! tasks, subscriptions, and the server's own questions.

use std::collections::{BTreeSet, VecDeque};

use lazy_regex::regex;
use nohash_hasher::IntMap;
use rustc_hash::FxHashMap;

use super::http::Exchanges;
use super::incoming::Incoming;
use super::pairing::key;
use super::{Abandoned, Call, CallId, Name, Session};
use crate::protocol::Side;
use crate::protocol::json::Node;
use crate::protocol::jsonrpc::Envelope;
use crate::protocol::mcp::{self, Revision};

/// How many `input_required` results are remembered.
const ROUNDS_KEPT: usize = 1024;
/// How many of the newest open calls are searched for the one that the server is working on.
const MOST_SEARCHED: usize = 16;
/// The scope of progress tokens that all HTTP exchanges with no session share. It is the highest
/// that fits into a [`key`], which takes one bit for the side.
const NO_SESSION: u32 = u32::MAX >> 1;

/// An `input_required` result, which the client answers by sending its request again.
#[derive(Clone, Debug)]
pub struct Round {
    /// The call that got this result.
    pub call: CallId,
    /// The result's `requestState`, which the retry must repeat.
    pub state: Option<String>,
    method: Name,
    subject: Name,
    is_retried: bool,
}

/// What later messages may refer back to.
#[derive(Default)]
pub(super) struct Operations {
    /// The call that gave each token, by its [`key`].
    progress_tokens: IntMap<u64, CallId>,
    /// The call that created each task, by the task's id.
    tasks: FxHashMap<String, CallId>,
    /// Oldest first.
    rounds: VecDeque<Round>,
    /// The server's open requests that a person answers.
    questions: BTreeSet<CallId>,
}

impl Operations {
    /// Whether a call is held up by a question to a person, or was when it was abandoned.
    pub fn awaits_person(&self, call: &Call, calls: &[Call]) -> bool {
        if call.abandoned.is_some() {
            return call.awaited_person;
        }
        let is_in_scope = |&question: &CallId| calls[question as usize].scope == call.scope;
        call.side == Side::Client && self.questions.iter().any(is_in_scope)
    }

    /// Notes that a call is over. Returns whether it was an open question to a person.
    pub fn close_question(&mut self, call: CallId) -> bool {
        self.questions.remove(&call)
    }

    /// Notes a new call's progress token, and whether it is a question to a person.
    pub fn note_request(
        &mut self,
        id: CallId,
        call: &Call,
        request: &Incoming,
        exchanges: &Exchanges,
    ) {
        if mcp::waits_on_person(request.method) {
            self.questions.insert(id);
        }
        let Some(token) = request.envelope.meta("progressToken") else {
            return;
        };
        let tokens = &mut self.progress_tokens;
        tokens.insert(key(call.scope, call.side, token), id);
        // Before 2026-07-28, progress may come in another exchange than its request.
        if call.revision != Some(Revision::NEWEST) && exchanges.is_sessionless(request.conn) {
            tokens.insert(key(NO_SESSION, call.side, token), id);
        }
    }

    /// Finds the round that a request is a retry of, and marks it as retried. A round with the
    /// same state is preferred, then one that still waits, then the newest.
    pub fn take_round(&mut self, method: Name, subject: Name, request: &Envelope) -> Option<Round> {
        if self.rounds.is_empty() {
            return None;
        }
        let state = request.param("requestState");
        // A retry has at least one of these two.
        if state.is_none() && request.param("inputResponses").is_none() {
            return None;
        }
        let state = state.and_then(Node::as_str);
        let has_same_state = |round: &Round| round.state.as_deref() == state.as_deref();
        let round = self
            .rounds
            .iter_mut()
            .filter(|round| round.method == method && round.subject == subject)
            .filter(|round| has_same_state(round) || !round.is_retried)
            .max_by_key(|round| (has_same_state(round), !round.is_retried))?;
        round.is_retried = true;
        Some(round.clone())
    }

    /// Notes a call's result, and marks the call as interim if the result begins a round or a task.
    pub fn note_result(&mut self, id: CallId, call: &mut Call, method: Name, result: Node) {
        let result_type = result.text_at("resultType");
        if result_type.as_deref() == Some("input_required") {
            self.add_round(Round {
                call: id,
                state: result.text_at("requestState").map(String::from),
                method,
                subject: call.subject,
                is_retried: false,
            });
            call.is_interim = true;
            return;
        }
        // From 2026-07-28 a result says that it is a task. Before, the request had to ask for one.
        let task = if result_type.as_deref() == Some("task") {
            Some(result.get("task").unwrap_or(result))
        } else if call.asked_for_task {
            result.get("task")
        } else {
            None
        };
        if let Some(task_id) = task.and_then(|task| task.text_at("taskId")) {
            self.tasks.insert(task_id.into_owned(), id);
            call.is_interim = true;
        }
    }

    fn add_round(&mut self, round: Round) {
        if self.rounds.len() == ROUNDS_KEPT {
            self.rounds.pop_front();
        }
        self.rounds.push_back(round);
    }

    /// The call whose operation a request that is no retry belongs to.
    pub fn parent_of_request(&self, session: &Session, request: &Incoming) -> Option<CallId> {
        if let Some(call) = self.creator_of_task(request.envelope) {
            return Some(call);
        }
        // The server asks its questions for the call that it is working on. A ping is for none.
        if request.side == Side::Server && request.method != "ping" {
            return call_at_work(session, request.conn);
        }
        None
    }

    /// The call that a notification belongs to.
    pub fn owner_of_notification(
        &self,
        session: &Session,
        notification: &Incoming,
    ) -> Option<CallId> {
        match notification.method {
            mcp::PROGRESS => return self.giver_of_token(&session.exchanges, notification),
            mcp::CANCELLED => return cancelled_call(session, notification),
            _ => {}
        }
        let envelope = notification.envelope;
        if notification.side == Side::Client {
            return self.creator_of_task(envelope);
        }
        if let Some(subscription) = envelope.meta(mcp::META_SUBSCRIPTION) {
            return session.find_call(notification.scope, Side::Client, subscription);
        }
        self.creator_of_task(envelope)
            .or_else(|| call_at_work(session, notification.conn))
    }

    /// The call that gave the token in this progress notification.
    fn giver_of_token(&self, exchanges: &Exchanges, progress: &Incoming) -> Option<CallId> {
        let token = progress.envelope.param("progressToken")?;
        let asker = progress.side.other();
        let giver_in = |scope| self.progress_tokens.get(&key(scope, asker, token)).copied();
        match giver_in(progress.scope) {
            None if exchanges.is_sessionless(progress.conn) => giver_in(NO_SESSION),
            giver => giver,
        }
    }

    /// The call that created the task which this message names.
    fn creator_of_task(&self, message: &Envelope) -> Option<CallId> {
        if self.tasks.is_empty() {
            return None;
        }
        let task_id = match message.param("taskId") {
            Some(task_id) => task_id,
            None => message.meta(mcp::META_TASK)?.get("taskId")?,
        };
        self.creator_of(task_id)
    }

    /// The last call that created a task of this id.
    pub fn creator_of(&self, task_id: Node) -> Option<CallId> {
        self.tasks.get(&*task_id.as_str()?).copied()
    }
}

/// The client's call that the server is evidently working on: over HTTP that of the exchange
/// `conn`, and on stdio the only open one.
fn call_at_work(session: &Session, conn: u32) -> Option<CallId> {
    if conn != 0 {
        return session.exchange(conn)?.awaited_calls().next();
    }
    let mut working = session
        .open_calls(Side::Client)
        .rev()
        .take(MOST_SEARCHED)
        .filter(|&call| !matches!(session.method(call), mcp::LISTEN | "ping"));
    let newest = working.next()?;
    if working.next().is_some() {
        return None;
    }
    Some(newest)
}

/// The call that a `notifications/cancelled` names.
fn cancelled_call(session: &Session, cancellation: &Incoming) -> Option<CallId> {
    let Incoming { scope, side, .. } = *cancellation;
    let id = cancellation.envelope.param("requestId")?;
    if let Some(own) = session.pairing.find_anywhere(session, scope, side, id) {
        return Some(own);
    }
    // A server ends a subscription by cancelling the client's request.
    session
        .find_call(scope, Side::Client, id)
        .filter(|&call| session.method(call) == mcp::LISTEN)
}

/// Why the sender of a `notifications/cancelled` stopped waiting, going by its `reason`.
pub(super) fn why_cancelled(cancellation: &Envelope) -> Abandoned {
    let Some(reason) = cancellation.param("reason").and_then(Node::as_str) else {
        return Abandoned::Dropped;
    };
    let names_user = regex!(r"(?i-u)\buser\b");
    let names_timeout = regex!(
        r"(?ix-u)
          time[ds]?[\x20_-]?out  # timeout, timed out, TIME_OUT
        | deadline
        | -32001                 # the SDKs' error code for a timeout
        | too\x20long
        | expired
        "
    );
    if !names_user.is_match(&reason) && names_timeout.is_match(&reason) {
        Abandoned::TimedOut
    } else {
        Abandoned::Cancelled
    }
}
