//! How a recorded call went this time, and which calls cannot be compared at all.

use std::time::Duration;

use crate::analysis::compare::{Comparer, Delta};
use crate::analysis::session::{CallId, Session, Status};
use crate::protocol::json::Node;
use crate::protocol::mcp;

/// One recorded call, played again.
#[derive(Clone, Debug)]
pub struct Replayed {
    /// The call in the recording.
    pub call: CallId,
    /// How the two compare.
    pub outcome: Outcome,
    /// How long the live answer took, if one came.
    pub latency: Option<Duration>,
    /// The live message.
    pub answer: Option<String>,
}

/// How a live call compares with the recorded one.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// No difference that counts.
    Same,
    /// The answer differs in these ways.
    Changed(Delta),
    /// It differs, for a reason that no diff shows.
    Unlike(String),
    /// A difference would mean nothing, for this reason.
    NotCompared(&'static str),
}

impl Outcome {
    /// How two messages compare.
    pub fn of(comparer: &Comparer, recorded: Node, live: Node) -> Self {
        match Delta::keeping(comparer.content(recorded), comparer.content(live)) {
            Some(delta) => Self::Changed(delta),
            None => Self::Same,
        }
    }

    /// Whether it makes the replay fail.
    pub fn differs(&self) -> bool {
        matches!(self, Self::Changed(_) | Self::Unlike(_))
    }

    /// The word for it in every output.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Changed(_) | Self::Unlike(_) => "differs",
            Self::NotCompared(_) => "not compared",
        }
    }

    /// What there is to say beyond the name and a diff.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Unlike(reason) => Some(reason),
            Self::NotCompared(reason) => Some(reason),
            Self::Same | Self::Changed(_) => None,
        }
    }
}

/// Why the way that a recorded call ended says nothing about the server, if that is so.
pub fn why_not_compared(session: &Session, id: CallId) -> Option<&'static str> {
    let call = session.call(id);
    let method = session.method(id);
    if session.status(id) == Status::Cancelled {
        return Some("it was cancelled");
    }
    // A subscription that is accepted stays open, so it has no answer to compare.
    if method == mcp::LISTEN && !call.is_refused {
        return Some("a subscription");
    }
    if call.response.is_some() {
        return None;
    }
    // A hang or a crash is an outcome like any other.
    if !has_hung(session, id) && !session.process.server_left_first() {
        return Some("the recording has no answer");
    }
    // Some request other than a probe got a result, so the client fell back from its probe.
    let has_fallen_back = session.opening.last_served.is_some();
    if method == mcp::DISCOVER && has_fallen_back {
        return Some("the client did not wait for it");
    }
    None
}

/// Whether the client waited long enough to call it a hang. Hosts allow a server's start less time
/// than a call, so a shorter wait counts if the server never replied to anything.
fn has_hung(session: &Session, call: CallId) -> bool {
    let has_ever_replied = session.process.last_reply.is_some();
    if has_ever_replied {
        session.is_overdue(call)
    } else {
        session.is_overdue_at_start(call)
    }
}
