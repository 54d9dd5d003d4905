//! A request with its response, and how it turned out.

use strum::IntoStaticStr;

use super::incoming::Incoming;
use super::{EventId, Name, Session};
use crate::protocol::Side;
use crate::protocol::mcp::Revision;

/// An index into `Session::calls`.
pub type CallId = u32;

/// A request of either side, with what became of it. There may be millions, so it is kept small.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// Who sent the request.
    pub side: Side,
    /// The event that began it.
    pub request: EventId,
    /// The event that answered it.
    pub response: Option<EventId>,
    /// The tool, prompt or resource.
    pub subject: Name,
    /// The call that began this one's operation; itself if it stands alone.
    pub operation: CallId,
    /// Where its id must be unique: the HTTP session or what stands in for one, or 0 on stdio.
    pub scope: u32,
    /// When it was sent, last made progress, or stopped waiting for a person. Whether it hangs is
    /// counted from here.
    pub last_activity: u64,
    /// Why its sender stopped waiting, and the event that shows it.
    pub abandoned: Option<(Abandoned, EventId)>,
    /// The revision that it is in, if that is known.
    pub revision: Option<Revision>,
    /// Its request has a `task` parameter.
    pub asked_for_task: bool,
    /// Its response is a JSON-RPC error, and not merely a tool's own failure.
    pub is_refused: bool,
    /// Its result is a task handle or `input_required`, so the operation goes on.
    pub is_interim: bool,
    /// Its response carries another id, and is paired with it on other evidence. It then counts as
    /// [`Status::Lost`], until a response with its own id takes that one's place.
    pub is_guessed: bool,
    /// A person had not answered a question of the server's when it was abandoned.
    pub(super) awaited_person: bool,
}

impl Call {
    /// The call that `request` begins. It is an operation of its own until it is joined to another.
    pub(super) fn new(
        id: CallId,
        request: &Incoming,
        subject: Name,
        revision: Option<Revision>,
    ) -> Self {
        Self {
            side: request.side,
            request: request.event,
            response: None,
            subject,
            operation: id,
            scope: request.scope,
            last_activity: request.t,
            abandoned: None,
            revision,
            asked_for_task: request.envelope.param("task").is_some(),
            is_refused: false,
            is_interim: false,
            is_guessed: false,
            awaited_person: false,
        }
    }

    /// Why its sender stopped waiting, if it did.
    pub(super) fn why_abandoned(&self) -> Option<Abandoned> {
        self.abandoned.map(|(why, _)| why)
    }
}

/// Why the sender no longer waits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Abandoned {
    /// It cancelled the call, for a reason other than time.
    Cancelled,
    /// It cancelled the call with no reason given, or disconnected.
    Dropped,
    /// The answer took too long for it.
    TimedOut,
    /// The call's HTTP exchange failed.
    Refused,
}

/// How a call has turned out so far, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    /// It has a result.
    Ok,
    /// It has no response yet.
    Pending,
    /// Its sender stopped waiting before any response came.
    Cancelled,
    /// It got an error or a result with `isError`, or its HTTP exchange failed.
    Error,
    /// The response was written, but so that its reader could not see it.
    Lost,
}

impl Status {
    /// The word for it in filters and outputs.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The status of one of the session's calls.
    pub(super) fn of(session: &Session, call: &Call) -> Self {
        let response = call.response.map(|response| session.event(response));
        if let Some(response) = response
            && (session.is_lost(response) || call.is_guessed)
        {
            return Self::Lost;
        }
        if let Some((why, abandoned_at)) = call.abandoned {
            if why == Abandoned::Refused {
                return Self::Error;
            }
            // An answer that came after the sender had stopped waiting was of no use to it.
            if call.response.is_none_or(|response| response > abandoned_at) {
                return Self::Cancelled;
            }
        }
        match response {
            Some(response) if response.failed => Self::Error,
            Some(_) => Self::Ok,
            None => Self::Pending,
        }
    }
}
