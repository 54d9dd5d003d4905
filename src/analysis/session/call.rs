//! A request with its response, and how long its sender has waited.

use super::{EventId, Name, Session};
use crate::base::text::{self, SECOND};
use crate::protocol::Side;
use crate::protocol::mcp::{self, Revision};

/// An index into `Session::calls`.
pub type CallId = u32;

/// How long a request may go without an answer or progress before it counts as hanging.
pub const PATIENCE: u64 = 30 * SECOND;

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub side: Side,
    pub request: EventId,
    pub response: Option<EventId>,
    /// The tool, prompt or resource.
    pub subject: Name,
    /// The call that began this one's operation; itself if it stands alone.
    pub operation: CallId,
    /// The HTTP session, or 0.
    pub scope: u32,
    /// When it was sent, or last made progress.
    pub last_activity: u64,
    pub abandoned: Option<(Abandoned, EventId)>,
    pub revision: Option<Revision>,
    pub asked_for_task: bool,
    /// Its response is a JSON-RPC error, and not merely a tool's own failure.
    pub is_refused: bool,
    /// Its result is a task handle or `input_required`, so the operation goes on.
    pub is_interim: bool,
    /// Its response carries another id, and is paired with it on other evidence.
    pub is_guessed: bool,
    /// A person had not answered a question of the server's when it was abandoned.
    pub awaited_person: bool,
}

/// Why the sender no longer waits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Abandoned {
    Cancelled,
    /// Cancelled with no reason given, or disconnected.
    Dropped,
    TimedOut,
    /// Its HTTP exchange failed.
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Ok,
    Pending,
    Cancelled,
    Error,
    /// The response was written, but so that its reader could not see it.
    Lost,
}

impl Status {
    pub fn name(self) -> &'static str {
        ["ok", "pending", "cancelled", "error", "lost"][self as usize]
    }
}

impl Session {
    pub fn status(&self, call: CallId) -> Status {
        let call = self.call(call);
        match (
            call.response.map(|response| self.event(response)),
            call.abandoned,
        ) {
            (Some(response), _) if self.is_lost(response) || call.is_guessed => Status::Lost,
            (_, Some((Abandoned::Refused, _))) => Status::Error,
            (_, Some((_, cancel))) if call.response.is_none_or(|response| response > cancel) => {
                Status::Cancelled
            }
            (Some(response), _) if response.failed => Status::Error,
            (Some(_), _) => Status::Ok,
            (None, _) => Status::Pending,
        }
    }

    /// Whether HTTP turned the request away, as with a 401 or a redirect, and the client sent it again.
    pub fn was_resent(&self, id: CallId) -> bool {
        let call = self.call(id);
        let is_again = |later: &Call| {
            (self.event(later.request).method, later.subject)
                == (self.request(id).method, call.subject)
        };
        matches!(
            (call.response, call.abandoned),
            (None, Some((Abandoned::Refused, _)))
        ) && self.calls[id as usize + 1..].iter().take(256).any(is_again)
    }

    pub fn latency(&self, call: CallId) -> Option<u64> {
        Some(
            self.event(self.call(call).response?)
                .t
                .saturating_sub(self.request(call).t),
        )
    }

    /// When the sender stopped waiting for a usable answer, or the present if it still waits.
    fn end_of_wait(&self, call: &Call) -> u64 {
        let process = &self.process;
        let ends = [
            process.signalled.map(|(at, _)| at),
            process.exit.map(|(at, _)| at),
            process.closed(call.side.other()),
        ];
        let cancelled = call.abandoned.map(|(_, cancel)| self.event(cancel).t);
        ends.into_iter()
            .flatten()
            .map(|moment| moment.t)
            .chain(cancelled)
            .min()
            .unwrap_or(self.now)
    }

    pub fn waited(&self, call: CallId) -> u64 {
        self.end_of_wait(self.call(call))
            .saturating_sub(self.request(call).t)
    }

    /// Whether the sender timed the request out, or waited past all patience for a usable answer.
    pub fn is_overdue(&self, id: CallId) -> bool {
        let call = self.call(id);
        let why = call.abandoned.map(|(why, _)| why);
        let went_on = |response: EventId| {
            self.pairing
                .last_sent(call.side)
                .is_some_and(|sent| sent > response)
        };
        let answered = call
            .response
            .is_some_and(|response| self.status(id) != Status::Lost || went_on(response));
        if answered && why != Some(Abandoned::TimedOut) {
            return false;
        }
        let method = self.method(id);
        if mcp::is_long_lived(method) || mcp::waits_on_person(method) || self.awaits_person(call) {
            return false;
        }
        match why {
            Some(Abandoned::TimedOut) => true,
            Some(Abandoned::Cancelled | Abandoned::Refused) => false,
            Some(Abandoned::Dropped) | None => {
                self.end_of_wait(call).saturating_sub(call.last_activity) >= PATIENCE
            }
        }
    }

    /// Overdue, or left by a client that had waited for seconds: hosts allow a start less time than a call.
    pub fn is_overdue_at_start(&self, call: CallId) -> bool {
        let left = self
            .process
            .client_left()
            .is_some_and(|left| left.t.saturating_sub(self.request(call).t) >= 5 * SECOND);
        self.is_overdue(call) || (left && self.call(call).response.is_none())
    }

    /// Whether the sender was still waiting when the server closed its output or exited.
    pub fn is_open_at_death(&self, call: CallId) -> bool {
        let left = self.process.server_left();
        left.is_some_and(|left| {
            self.call(call)
                .abandoned
                .is_none_or(|(_, cancel)| cancel > left.event)
        })
    }

    /// Such as "The client waited 60 s, then gave up."
    pub fn describe_wait(&self, id: CallId) -> String {
        let (call, waited) = (self.call(id), text::duration(self.waited(id)));
        match call.abandoned {
            _ if self.process.server_left_first() && self.is_open_at_death(id) => {
                format!("The server was gone {waited} after the request.")
            }
            Some((Abandoned::TimedOut, _)) => {
                format!("The {} waited {waited}, then timed it out.", call.side)
            }
            None if !self.ended && self.process.client_left().is_none() => {
                format!("The {} has waited {waited} so far.", call.side)
            }
            Some((Abandoned::Dropped, _)) => format!(
                "The {} waited {waited}, then gave up with no reason given, so a person may have stopped it.",
                call.side
            ),
            _ => format!("The {} waited {waited}, then gave up.", call.side),
        }
    }
}
