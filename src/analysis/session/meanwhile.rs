//! Which events fall into the time of a call, and whether it had the server to itself.

use std::ops::Range;

use super::{CallId, EventId, Session};
use crate::base::text::SECOND;
use crate::protocol::{Side, mcp};

/// The answer and the log travel in different pipes, so the log may be recorded this much later.
pub const PIPE_RACE: u64 = SECOND / 10;
/// What comes this long after a call's end is not its doing, even if no other call has come.
const AFTERMATH: u64 = SECOND;
/// How many calls on either side are searched for those of the same time.
const NEARBY: usize = 256;

/// The time of one call of the client's.
pub struct Meanwhile {
    /// From its request up to the client's next operation. What follows the response counts too,
    /// since stdout and stderr are read apart and may overtake each other.
    pub events: Range<EventId>,
    /// The events after those that are still within [`PIPE_RACE`] of its end.
    pub late_events: Range<EventId>,
    /// How many other operations were open at some time while it was.
    pub other_calls: usize,
}

impl Meanwhile {
    /// The time of this call, as far as it has been recorded.
    pub fn of(session: &Session, call: CallId) -> Self {
        let own = session.call(call);
        let count = session.events.len() as EventId;
        let end = end_of(session, call);
        let is_other = |&other: &CallId| {
            let it = session.call(other);
            let is_long_lived = mcp::is_long_lived(session.method(other));
            it.side == Side::Client && it.operation != own.operation && !is_long_lived
        };
        let earlier = (0..call).rev().take(NEARBY).filter(is_other);
        let still_open =
            earlier.filter(|&it| end_of(session, it).is_none_or(|at| at > own.request));
        let later = (call..session.calls.len() as CallId).take(NEARBY);
        let begun = later.filter(is_other).map(|it| session.call(it).request);
        let begun = begun.take_while(|&request| end.is_none_or(|end| request < end));
        let other_calls = still_open.count() + begun.count();

        let Some(end) = end else {
            return Self {
                events: own.request..count,
                late_events: count..count,
                other_calls,
            };
        };
        let first_after = |delay: u64| {
            let limit = session.event(end).t.saturating_add(delay);
            session.events.partition_point(|event| event.t <= limit) as EventId
        };
        let after_end = session.calls.partition_point(|it| it.request < end) as CallId;
        let next = (after_end..session.calls.len() as CallId).find(is_other);
        let next_request = next.map_or(count, |next| session.call(next).request);
        let until = next_request.min(first_after(AFTERMATH)).max(end + 1);
        Self {
            events: own.request..until,
            late_events: until..first_after(PIPE_RACE).max(until),
            other_calls,
        }
    }
}

/// The event at which a call was answered or given up.
fn end_of(session: &Session, call: CallId) -> Option<EventId> {
    let call = session.call(call);
    call.response.or(call.abandoned.map(|(_, event)| event))
}
