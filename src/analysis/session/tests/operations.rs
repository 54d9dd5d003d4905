//! Which calls and notifications belong together, and how long a call may take.

use serde_json::json;

use crate::analysis::session::test_capture::{
    TestCapture, notification, request, result, tool_call, tool_result,
};
use crate::analysis::session::{CallId, PATIENCE, Session};
use crate::protocol::mcp;

/// For each call, the one that began its operation.
fn operations(session: &Session) -> Vec<CallId> {
    session.calls.iter().map(|call| call.operation).collect()
}

/// The call that the newest event belongs to.
fn last_owner(capture: &TestCapture) -> Option<CallId> {
    capture.session().events.last().unwrap().call
}

#[test]
fn a_call_is_overdue_after_the_patience_and_progress_starts_that_again() {
    let mut capture = TestCapture::new();
    let params = json!({"name": "a", "_meta": {"progressToken": "p"}});
    capture
        .client(request(1, "tools/call", params))
        .client(tool_call(2, "b"));
    capture.wait(PATIENCE - 1);
    assert!(!capture.session().is_overdue(1));

    capture.server(notification("progress", json!({"progressToken": "p"})));
    assert_eq!(last_owner(&capture), Some(0));
    let session = capture.wait(1).session();
    assert!(!session.is_overdue(0));
    assert!(session.is_overdue(1));
    assert_eq!(session.waited(0), PATIENCE);

    capture.server(notification("progress", json!({"progressToken": "other"})));
    assert_eq!(last_owner(&capture), None);
}

#[test]
fn the_time_that_a_person_takes_is_not_held_against_the_server() {
    let mut capture = TestCapture::new();
    capture.client(tool_call(1, "a"));
    capture.server(request("q", "elicitation/create", json!({})));
    let session = capture.wait(2 * PATIENCE).session();
    assert!(!session.is_overdue(0));
    assert!(!session.is_overdue(1));

    capture.client(result("q", json!({"action": "decline"})));
    assert!(!capture.wait(PATIENCE - 1).session().is_overdue(0));
    assert!(capture.wait(1).session().is_overdue(0));
}

#[test]
fn a_servers_question_joins_a_call_only_if_no_other_is_at_work() {
    let question = |id| request(id, "roots/list", json!({}));
    let mut capture = TestCapture::new();
    capture.client(request(1, "subscriptions/listen", json!({})));
    capture.client(tool_call(2, "a")).server(question("x"));
    capture.server(request("y", "ping", json!({})));
    capture.client(tool_call(3, "b")).server(question("z"));
    assert_eq!(operations(&capture.session()), [0, 1, 1, 3, 4, 5]);
}

#[test]
fn a_retry_joins_the_round_whose_state_it_repeats() {
    let retry = |id, tool, state| {
        request(
            id,
            "tools/call",
            json!({"name": tool, "requestState": state}),
        )
    };
    let mut capture = TestCapture::new();
    for (id, state) in [(1, "first"), (2, "second")] {
        let round = json!({"resultType": "input_required", "requestState": state});
        capture.client(tool_call(id, "a")).server(result(id, round));
    }
    capture.client(retry(3, "other tool", "first"));
    capture.client(tool_call(4, "a"));
    capture.client(retry(5, "a", "first"));
    // A changed state goes to a round that still waits, and after that to none.
    capture
        .client(retry(6, "a", "changed"))
        .client(retry(7, "a", "changed"));
    let session = capture.session();
    assert_eq!(operations(&session), [0, 1, 2, 3, 0, 1, 6]);
    assert!(session.call(0).is_interim);
}

#[test]
fn polls_and_notifications_join_the_call_that_created_their_task() {
    let mut capture = TestCapture::new();
    capture.client(request(1, "tools/call", json!({"name": "a", "task": {}})));
    capture.server(result(1, json!({"task": {"taskId": "old"}})));
    capture.client(tool_call(2, "b"));
    capture.server(result(2, json!({"resultType": "task", "taskId": "new"})));
    capture.client(tool_call(3, "c"));
    capture.server(result(3, json!({"task": {"taskId": "unasked"}})));
    for (id, task) in [(4, "new"), (5, "old"), (6, "unasked")] {
        capture.client(request(id, "tasks/get", json!({"taskId": task})));
    }
    assert_eq!(operations(&capture.session()), [0, 1, 2, 1, 0, 5]);

    let related = json!({"_meta": {mcp::META_TASK: {"taskId": "new"}}});
    capture.server(notification("message", related));
    assert_eq!(last_owner(&capture), Some(1));
}

#[test]
fn a_notification_joins_its_subscription_or_else_the_call_at_work() {
    let mut capture = TestCapture::new();
    capture.client(request(1, "subscriptions/listen", json!({})));
    capture.client(tool_call(2, "a"));
    let subscribed = json!({"_meta": {mcp::META_SUBSCRIPTION: 1}});
    capture.server(notification("tools/list_changed", subscribed));
    assert_eq!(last_owner(&capture), Some(0));

    capture.server(notification("message", json!({})));
    assert_eq!(last_owner(&capture), Some(1));

    capture
        .server(tool_result(2, ""))
        .server(notification("message", json!({})));
    assert_eq!(last_owner(&capture), None);
}
