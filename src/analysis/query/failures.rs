//! The calls that failed, which a verdict leaves out as long as they are ordinary errors.

use crate::analysis::session::{CallId, Event, EventId, Kind, Session, Status};
use crate::protocol::mcp;

/// The requests of the calls that failed or whose reply was lost, in order. A refused probe is how
/// a client finds the version, and a request that was sent again has only met a sign-in.
pub fn requests(session: &Session) -> Vec<EventId> {
    let has_failed = |&call: &CallId| {
        session.status(call) >= Status::Error
            && session.method(call) != mcp::DISCOVER
            && !session.was_resent(call)
    };
    let failed = (0..session.calls.len() as CallId).filter(has_failed);
    failed.map(|call| session.call(call).request).collect()
}

/// The call that this event answers with a failure, if it does.
pub fn answered_by(session: &Session, event: &Event) -> Option<CallId> {
    let call = session.own_call(event)?;
    let has_failed = event.kind == Kind::Response && session.status(call) >= Status::Error;
    has_failed.then_some(call)
}

/// The filter that shows those calls.
pub fn filter<'a>(sessions: impl IntoIterator<Item = &'a Session>) -> String {
    let mut sessions = sessions.into_iter();
    let has_refused_probe = sessions.any(|session| {
        let mut attempts = session.opening.attempts.iter();
        attempts.any(|it| session.method(it.call) == mcp::DISCOVER && it.accepted().is_none())
    });
    if has_refused_probe {
        format!("status:error -method:{}", mcp::DISCOVER)
    } else {
        "status:error".to_owned()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::analysis::query::fixture::Script;

    #[test]
    fn errors_of_both_kinds_count_and_a_refused_probe_does_not() {
        let script = Script::new()
            .request(1, 1, mcp::DISCOVER, json!({}))
            .error(2, 1)
            .call_tool(3, 2, "weigh")
            .result(4, 2, json!({"content": [], "isError": true}))
            .call_tool(5, 3, "weigh")
            .error(6, 3)
            .call_tool(7, 4, "weigh");
        let session = script.load().session;
        assert_eq!(requests(&session), [2, 4]);
        assert_eq!(filter([&session]), "status:error -method:server/discover");
    }
}
