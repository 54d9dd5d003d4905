//! Finds the recorded request of the server's that a live one stands for.

use super::Script;
use crate::analysis::Messages;
use crate::analysis::compare::{FreshTokens, request_key};
use crate::analysis::session::{CallId, Session, Status};
use crate::protocol::jsonrpc::Envelope;
use crate::protocol::{Side, mcp};

/// How many recorded questions of one method are read to find an equal one.
const MOST_COMPARED: usize = 64;

/// The server's recorded requests that it has not made yet.
pub struct Questions<'a> {
    session: &'a Session,
    script: &'a Script,
    /// Those of the calls that are played come first.
    waiting: Vec<CallId>,
}

impl<'a> Questions<'a> {
    /// All that the recording has.
    pub fn new(session: &'a Session, script: &'a Script) -> Self {
        let calls = 0..session.calls.len() as CallId;
        let mut waiting: Vec<CallId> = calls
            .filter(|&call| session.call(call).side == Side::Server)
            .collect();
        waiting.sort_by_key(|&call| !script.plays(call));
        Self {
            session,
            script,
            waiting,
        }
    }

    /// Takes the first that is equal to the live one or, failing that, the first of its method.
    pub fn take_match(&mut self, live: &Envelope, messages: &mut Messages) -> Option<CallId> {
        let method = live.method_name().unwrap_or_default();
        // A ping comes by the clock, so it stands for nothing.
        if method == "ping" {
            return None;
        }
        let of_method = (0..self.waiting.len())
            .filter(|&index| self.session.method(self.waiting[index]) == method);
        let candidates: Vec<usize> = of_method.take(MOST_COMPARED).collect();
        let key = request_key(live, FreshTokens::Ignored);
        let equal = candidates.iter().find(|&&index| {
            let recorded = messages.json(self.session.call(self.waiting[index]).request);
            recorded.is_some_and(|recorded| {
                request_key(&Envelope::of(recorded.root()), FreshTokens::Ignored) == key
            })
        });
        let &index = equal.or(candidates.first())?;
        Some(self.waiting.remove(index))
    }

    /// The questions for a person that the played calls should have led to, and have not.
    pub fn never_asked(&self) -> Vec<CallId> {
        let was_due = |&question: &CallId| {
            let operation = self.session.call(question).operation;
            self.script.plays(question)
                && mcp::waits_on_person(self.session.method(question))
                && self.session.status(operation) != Status::Cancelled
        };
        self.waiting.iter().copied().filter(was_due).collect()
    }
}
