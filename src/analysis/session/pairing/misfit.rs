//! Works out what a response is that fits no open request.

use super::{MOST_SEARCHED, Sender};
use crate::analysis::session::incoming::Incoming;
use crate::analysis::session::{Call, CallId, EventId, Session};
use crate::protocol::json::{Node, Type};
use crate::protocol::mcp::{self, Revision};
use crate::protocol::{jsonrpc, shape};

/// A double holds about 15 digits, so a larger id may change on its way through one.
const LARGEST_SAFE_ID: f64 = 1e15;
/// By what share of itself such an id may change.
const ROUNDING_ERROR: f64 = 1e-15;

/// What a response that fits no open request seems to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Misfit {
    /// The answer to this call, under another id.
    WrongId(CallId, IdChange),
    /// A second answer to this call.
    Duplicate(CallId),
    /// An answer to this notification.
    ToNotification(EventId),
    /// An error that answers bytes which were no valid request.
    ToUnreadableLine(EventId),
    /// Nothing explains it.
    Orphan,
}

/// How a response's id differs from that of its request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IdChange {
    /// A number became a string, or a string a number.
    Retyped,
    /// A large number lost its last digits.
    Rounded,
    /// The two have nothing in common.
    Replaced,
}

/// A response that fitted no open request. What it is can change with later messages.
#[derive(Clone, Copy)]
pub struct Unmatched {
    /// The response.
    pub event: EventId,
    /// What it answers, if that call never gets an answer of its own.
    pub suspect: Option<Suspect>,
    /// What it is in any other case.
    pub otherwise: Misfit,
}

/// An open call that a response with another id may be meant for.
#[derive(Clone, Copy)]
pub struct Suspect {
    /// The open call.
    pub call: CallId,
    change: IdChange,
}

impl Unmatched {
    /// What it is as things now stand.
    pub fn misfit(&self, calls: &[Call]) -> Misfit {
        // An answer with the call's own id takes this response's place, and so ends the suspicion.
        if let Some(suspect) = self.suspect
            && calls[suspect.call as usize].response == Some(self.event)
        {
            return Misfit::WrongId(suspect.call, suspect.change);
        }
        self.otherwise
    }
}

/// The evidence about one response that fits no open request.
pub(super) struct Inquiry<'a> {
    /// The session up to and with the response.
    pub session: &'a Session,
    /// The response in question.
    pub response: &'a Incoming<'a>,
    /// The side that the response is sent to.
    pub asker: &'a Sender,
    /// The call that has the response's id, and has its answer already.
    pub answered: Option<CallId>,
}

impl Inquiry<'_> {
    /// Weighs the evidence. A similar id counts for more than fitting content.
    pub fn conclude(&self) -> Unmatched {
        let otherwise = self.without_suspect();
        let mut suspect = self.suspect_by_id();
        if suspect.is_none() && !self.is_convincing(otherwise) {
            suspect = self.suspect_by_content();
        }
        Unmatched {
            event: self.response.event,
            suspect,
            otherwise,
        }
    }

    fn is_error(&self) -> bool {
        self.response.envelope.failure().is_some()
    }

    /// Whether no request that was sent after this event has been answered. If one has, the peer
    /// has read past the event, and is unlikely to answer it now.
    fn is_recent(&self, sent: EventId) -> bool {
        sent >= self.asker.read_up_to
    }

    /// What the response is if it is meant for none of the open requests.
    fn without_suspect(&self) -> Misfit {
        if let Some(garbage) = self.asker.last_garbage
            && self.is_recent(garbage)
            && self.is_error()
            && self.answered.is_none()
        {
            return Misfit::ToUnreadableLine(garbage);
        }
        if let Some(notification) = self.asker.last_notification
            && self.may_answer(notification)
        {
            return Misfit::ToNotification(notification);
        }
        match self.answered {
            Some(call) => Misfit::Duplicate(call),
            None => Misfit::Orphan,
        }
    }

    /// Whether the response could be meant for this notification. One that has an id must say
    /// "method not found" at a time when nothing else could have caused that.
    fn may_answer(&self, notification: EventId) -> bool {
        let envelope = self.response.envelope;
        if envelope.usable_id().is_none() {
            return true;
        }
        let first_answer = self
            .answered
            .and_then(|call| self.session.call(call).response);
        envelope.error_code() == Some(jsonrpc::METHOD_NOT_FOUND)
            && self.is_recent(notification)
            && notification > first_answer.unwrap_or(0)
            && self.asker.open.is_empty()
    }

    /// Whether this explanation is better than a guess from the response's content.
    fn is_convincing(&self, explanation: Misfit) -> bool {
        match explanation {
            Misfit::ToUnreadableLine(_) => true,
            Misfit::ToNotification(notification) => self.is_error() && self.is_recent(notification),
            Misfit::Duplicate(call) => self.is_error() || self.is_as_long_as_answer_to(call),
            Misfit::WrongId(..) | Misfit::Orphan => false,
        }
    }

    /// The first answer's bytes are gone, so an equal length has to stand for an equal text.
    fn is_as_long_as_answer_to(&self, call: CallId) -> bool {
        let Some(first) = self.session.call(call).response else {
            return false;
        };
        let length = |event| self.session.event(event).place.len;
        length(first) == length(self.response.event)
    }

    /// The open requests in the response's scope that have no answer of any kind, oldest first.
    fn candidates(&self) -> impl Iterator<Item = CallId> {
        let open = self.asker.open.iter().copied();
        open.filter(|&call| self.session.call(call).scope == self.response.scope)
            .take(MOST_SEARCHED)
            .filter(|&call| self.session.call(call).response.is_none())
    }

    /// The oldest candidate out of whose id the response's could have been made.
    fn suspect_by_id(&self) -> Option<Suspect> {
        let answer = self.response.envelope.usable_id()?;
        self.candidates().find_map(|call| {
            let asked = self.session.id(self.session.request(call))?;
            let change = id_change(asked, answer)?;
            Some(Suspect { call, change })
        })
    }

    /// The oldest candidate that the response would be a proper answer to.
    fn suspect_by_content(&self) -> Option<Suspect> {
        let fits = |&call: &CallId| match self.response.envelope.result {
            Some(result) => result_fits(self.session, call, result),
            // An error could answer any request.
            None => self.is_error(),
        };
        Some(Suspect {
            call: self.candidates().find(fits)?,
            change: IdChange::Replaced,
        })
    }
}

/// Whether a result has the keys that the answer to this call must have.
fn result_fits(session: &Session, call: CallId, result: Node) -> bool {
    let method = session.method(call);
    let revision = session.call(call).revision;
    let revision = revision.unwrap_or(Revision::NEWEST_WITH_HANDSHAKE);
    // Every call counts as one that asked for no task.
    let asked_for_task = false;
    let Some(shape) = shape::of_result(revision, method, result, asked_for_task) else {
        // With no known shape any result fits, unless the call is meant to stay open.
        return !mcp::is_long_lived(method);
    };
    let required = shape.required_keys();
    if required.is_empty() {
        // Any result has all of no keys, so here only an empty one fits.
        result.members().all(|(key, _)| key.is("_meta"))
    } else {
        required.iter().all(|key| result.get(key).is_some())
    }
}

/// How the id `answer` could have been made out of the id `asked`, which is JSON text.
fn id_change(asked: &str, answer: Node) -> Option<IdChange> {
    let is_same_type = asked.starts_with('"') == (answer.kind() == Type::String);
    if !is_same_type && has_same_text(asked, answer.raw()) {
        Some(IdChange::Retyped)
    } else if is_same_type && is_rounded(asked, answer) {
        Some(IdChange::Rounded)
    } else {
        None
    }
}

/// Whether two ids are equal but for their quotes, and for a `.0` after the answer's.
fn has_same_text(asked: &str, answer: &str) -> bool {
    let asked = asked.trim_matches('"');
    let answer = answer.trim_matches('"');
    asked == answer || answer.strip_suffix(".0") == Some(asked)
}

/// Whether `asked` is a number too large for a double, and `answer` is as near as one can get.
fn is_rounded(asked: &str, answer: Node) -> bool {
    let Ok(asked) = asked.parse::<f64>() else {
        return false;
    };
    let Some(answer) = answer.as_f64() else {
        return false;
    };
    asked.abs() > LARGEST_SAFE_ID && (asked - answer).abs() <= asked.abs() * ROUNDING_ERROR
}
