//! Tells a call that was slow from one that waited for a server which was busy with another.
//!
//! A capture does not show when a server began on a request. So this goes by three signs together:
//! the server answered nothing while the other call ran, the answer came soon after that call's, and
//! the same tool is much quicker when it runs alone.

use super::{CallId, Kind, Session, Stage, Status};
use crate::base::text::{self, SECOND};
use crate::protocol::{Side, mcp};

/// A shorter wait is not worth a word.
const SHORTEST_WAIT: u64 = SECOND / 2;
/// Answers that are this close together were released by the same cause.
const TOGETHER: u64 = SECOND / 10;
/// With no call to compare, the time after the wait must be at most this part of the wait.
const UNKNOWN_WORK_SHARE: u64 = 10;
/// How many calls on either side are searched.
const NEARBY: CallId = 128;
/// How many events after a request are searched for the server's next answer.
const SEARCHED_EVENTS: usize = 4096;

/// A call's wait behind another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Queued {
    /// The call that kept the server busy.
    pub behind: CallId,
    /// In microseconds.
    pub waited: u64,
}

impl Queued {
    /// The wait of this call, if the signs show one.
    pub fn of(session: &Session, call: CallId) -> Option<Self> {
        let sent = session.request(call).t;
        let took = time_taken(session, call)?;
        if took < SHORTEST_WAIT || !is_work(session, call) {
            return None;
        }
        let behind = holder(session, call)?;
        let released = session.request(behind).t + time_taken(session, behind)?;
        let waited = released.saturating_sub(sent).min(took);
        let worked = took - waited;
        let is_explained = match usual_latency(session, call, behind) {
            Some(usual) => worked <= 2 * usual + TOGETHER && took >= usual + waited * 4 / 5,
            None => session.call(call).response.is_some() && worked <= waited / UNKNOWN_WORK_SHARE,
        };
        (waited >= SHORTEST_WAIT && is_explained).then_some(Self { behind, waited })
    }

    /// Such as `waited 5.8 s behind tools/call export (id 4)`.
    pub fn describe(self, session: &Session) -> String {
        let other = text::printable(session.describe_call(self.behind));
        format!("waited {} behind {other}", text::duration(self.waited))
    }
}

/// A call's latency or, while it is open, its age.
fn time_taken(session: &Session, call: CallId) -> Option<u64> {
    match session.status(call) {
        Status::Pending => Some(session.waited(call)),
        _ => session.latency(call),
    }
}

fn is_work(session: &Session, call: CallId) -> bool {
    let is_clients = session.call(call).side == Side::Client;
    is_clients && !mcp::is_long_lived(session.method(call))
}

/// The oldest call that was open when this one was sent, and whose end broke the server's silence.
fn holder(session: &Session, call: CallId) -> Option<CallId> {
    let request = session.call(call).request;
    let later = &session.events[request as usize..];
    let mut searched = later.iter().take(SEARCHED_EVENTS);
    // A question of the server's shows that it was not stuck, or that it waited for the client.
    let sign_of_life = searched.find(|event| {
        event.side() == Some(Side::Server) && matches!(event.kind, Kind::Response | Kind::Request)
    });
    if sign_of_life.is_none() && later.len() > SEARCHED_EVENTS {
        return None;
    }
    (call.saturating_sub(NEARBY)..call).find(|&earlier| {
        let is_call = session.request(earlier).stage == Stage::Call && is_work(session, earlier);
        let ends_silence = match (session.call(earlier).response, sign_of_life) {
            (Some(response), Some(first)) => {
                response > request && session.event(response).t <= first.t + TOGETHER
            }
            (None, None) => session.status(earlier) == Status::Pending,
            _ => false,
        };
        is_call && ends_silence
    })
}

/// The median latency of the nearby calls of the same tool that did not wait themselves.
fn usual_latency(session: &Session, call: CallId, behind: CallId) -> Option<u64> {
    let kind = |call| (session.request(call).method, session.call(call).subject);
    let end = (session.calls.len() as CallId).min(call.saturating_add(NEARBY));
    let mut latencies = Vec::new();
    // The last response to any call so far. A call that was sent after it found the server idle.
    let mut busy_until = 0;
    for other in call.saturating_sub(NEARBY)..end {
        let it = session.call(other);
        let was_first = other == behind || it.request >= busy_until;
        if was_first && kind(other) == kind(call) && other != call {
            latencies.extend(session.latency(other));
        }
        busy_until = busy_until.max(it.response.unwrap_or(0));
    }
    if latencies.is_empty() && session.request(call).stage != Stage::Call {
        // A ping or a list takes no work.
        return Some(0);
    }
    latencies.sort_unstable();
    latencies.get(latencies.len() / 2).copied()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::session::test_capture::{TestCapture, tool_call, tool_result};

    const MILLISECOND: u64 = SECOND / 1000;

    /// Plays steps of a time in milliseconds, an id, and a tool to call or nothing for the answer.
    /// Returns the wait of the last call.
    fn wait_of_last(steps: &[(u64, u32, &str)]) -> Option<u64> {
        let mut capture = TestCapture::new();
        let mut now = 0;
        for &(time, id, tool) in steps {
            capture.wait((time - now) * MILLISECOND);
            now = time;
            match tool {
                "" => capture.server(tool_result(id, "done")),
                "log" => capture.data("stderr", "working\n"),
                _ => capture.client(tool_call(id, tool)),
            };
        }
        let session = capture.session();
        let queued = Queued::of(&session, session.calls.len() as CallId - 1)?;
        Some((queued.waited + 50 * MILLISECOND) / (100 * MILLISECOND) * 100)
    }

    #[test]
    fn a_quick_call_that_ends_just_after_a_slow_one_waited() {
        let steps = [
            (0, 1, "export"),
            (200, 2, "get"),
            (6000, 1, ""),
            (6050, 2, ""),
        ];
        assert_eq!(wait_of_last(&steps), Some(5800));
    }

    #[test]
    fn two_calls_of_one_tool_waited_only_if_they_ran_in_turn() {
        let start = [(0, 1, "export"), (200, 2, "export"), (6000, 1, "")];
        let ending_at = |time| wait_of_last(&[&start[..], &[(time, 2, "")]].concat());
        assert_eq!(ending_at(12000), Some(5800));
        assert_eq!(ending_at(6200), None);
    }

    #[test]
    fn a_call_that_is_always_slow_or_a_server_that_answers_meanwhile_is_no_queue() {
        let always_slow = [
            (0, 1, "get"),
            (5800, 1, ""),
            (6000, 2, "export"),
            (6200, 3, "get"),
            (12000, 2, ""),
            (12050, 3, ""),
        ];
        assert_eq!(wait_of_last(&always_slow), None);
        let answers_meanwhile = [
            (0, 1, "export"),
            (100, 2, "count"),
            (200, 3, "get"),
            (400, 2, ""),
            (6000, 1, ""),
            (6050, 3, ""),
        ];
        assert_eq!(wait_of_last(&answers_meanwhile), None);
    }

    #[test]
    fn an_open_call_waits_only_if_its_tool_is_known_to_be_quick() {
        let waiting = [(100, 2, "export"), (200, 3, "get"), (3200, 0, "log")];
        assert_eq!(wait_of_last(&waiting), None);
        let known = [&[(0, 1, "get"), (10, 1, "")], &waiting[..]].concat();
        assert_eq!(wait_of_last(&known), Some(3000));
    }
}
