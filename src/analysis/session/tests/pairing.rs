//! Which response belongs to which request.

use serde_json::{Value, json};

use super::{misfits, responses, statuses};
use crate::analysis::session::test_capture::{
    TestCapture, error, notification, request, result, tool_call, tool_result,
};
use crate::analysis::session::{Abandoned, IdChange, Misfit, Status};
use crate::protocol::Side;

/// What the session makes of a tool's result with the id `answered` to a call with the id `asked`.
fn misfits_of_ids(asked: Value, answered: Value) -> Vec<Misfit> {
    let mut capture = TestCapture::new();
    capture.client(tool_call(asked, "a"));
    capture.server(tool_result(answered, "done"));
    misfits(&capture.session())
}

#[test]
fn responses_find_their_requests_in_any_order() {
    let mut capture = TestCapture::new();
    for id in [9, 10, 19] {
        capture.client(tool_call(id, "a")).wait(100);
    }
    capture.server(tool_result(19, "")).server(error(9, -32603));
    let session = capture.session();
    assert_eq!(responses(&session), [Some(4), None, Some(3)]);
    assert_eq!(
        statuses(&session),
        [Status::Error, Status::Pending, Status::Ok]
    );
    assert_eq!(session.latency(0), Some(300));
    assert_eq!(session.pair(session.event(3)), Some(2));
    assert!(session.open_calls(Side::Client).eq([1]));
}

#[test]
fn each_side_has_its_own_ids() {
    let mut capture = TestCapture::new();
    capture.client(tool_call(1, "a"));
    capture.server(request(1, "roots/list", json!({})));
    capture.client(result(1, json!({"roots": []})));
    let session = capture.session();
    assert_eq!(responses(&session), [None, Some(2)]);
    assert!(session.reused_ids().is_empty());
}

#[test]
fn a_string_and_a_number_are_two_ids() {
    let mut capture = TestCapture::new();
    capture
        .client(tool_call(1, "a"))
        .client(tool_call("1", "b"));
    capture.server(tool_result("1", ""));
    let session = capture.session();
    assert_eq!(responses(&session), [None, Some(2)]);
    assert!(session.reused_ids().is_empty());
}

#[test]
fn another_spelling_of_a_number_is_the_same_id() {
    assert_eq!(misfits_of_ids(json!(7), json!(7.0)), []);
}

#[test]
fn a_changed_id_is_traced_to_its_request() {
    let cases = [
        (json!(7), json!("7"), IdChange::Retyped),
        (json!("7"), json!(7), IdChange::Retyped),
        (json!(7), json!("7.0"), IdChange::Retyped),
        (
            json!((1_u64 << 53) + 1),
            json!(1_u64 << 53),
            IdChange::Rounded,
        ),
        (json!(7), json!(8), IdChange::Replaced),
        (json!(7), json!(null), IdChange::Replaced),
    ];
    for (asked, answered, change) in cases {
        assert_eq!(
            misfits_of_ids(asked, answered),
            [Misfit::WrongId(0, change)]
        );
    }
}

#[test]
fn a_result_that_suits_no_open_request_is_an_orphan() {
    let mut capture = TestCapture::new();
    capture.client(tool_call(1, "a"));
    capture.server(result(2, json!({"tools": []})));
    let session = capture.session();
    assert_eq!(misfits(&session), [Misfit::Orphan]);
    assert_eq!(responses(&session), [None]);
}

#[test]
fn a_guess_is_taken_back_when_the_true_answer_comes() {
    let mut capture = TestCapture::new();
    capture.client(tool_call(1, "a")).server(tool_result(2, ""));
    assert_eq!(statuses(&capture.session()), [Status::Lost]);

    let session = capture.server(tool_result(1, "")).session();
    assert_eq!(statuses(&session), [Status::Ok]);
    assert_eq!(misfits(&session), [Misfit::Orphan]);
}

#[test]
fn a_second_answer_is_a_duplicate_unless_it_suits_another_call_better() {
    let second_answer = |text| {
        let mut capture = TestCapture::new();
        capture
            .client(tool_call(1, "a"))
            .server(tool_result(1, "one"));
        capture
            .client(tool_call(2, "b"))
            .server(tool_result(1, text));
        capture.session()
    };
    let repeated = second_answer("one");
    assert_eq!(misfits(&repeated), [Misfit::Duplicate(0)]);
    assert_eq!(responses(&repeated), [Some(1), None]);
    let different = second_answer("another");
    assert_eq!(
        misfits(&different),
        [Misfit::WrongId(1, IdChange::Replaced)]
    );
}

#[test]
fn an_error_with_no_id_answers_what_was_no_request() {
    let mut capture = TestCapture::new();
    capture.client(tool_call(1, "a"));
    capture.client(notification("initialized", json!({})));
    capture.server(error(Value::Null, -32601));
    capture.data("client", "hello\n");
    capture.server(error(Value::Null, -32700));
    let session = capture.session();
    assert_eq!(
        misfits(&session),
        [Misfit::ToNotification(1), Misfit::ToUnreadableLine(3)]
    );
    assert_eq!(responses(&session), [None]);
}

#[test]
fn calls_that_share_an_open_id_are_answered_in_turn() {
    let mut capture = TestCapture::new();
    capture.client(tool_call(1, "a")).client(tool_call(1, "b"));
    capture
        .server(tool_result(1, ""))
        .server(tool_result(1, ""));
    let session = capture.session();
    assert_eq!(session.reused_ids(), [(1, 0)]);
    assert_eq!(responses(&session), [Some(2), Some(3)]);
}

#[test]
fn an_id_is_free_once_its_call_is_answered() {
    let mut capture = TestCapture::new();
    capture.client(tool_call(1, "a")).server(tool_result(1, ""));
    capture.client(tool_call(1, "b")).server(tool_result(1, ""));
    let session = capture.session();
    assert!(session.reused_ids().is_empty());
    assert_eq!(responses(&session), [Some(1), Some(3)]);
}

#[test]
fn a_reply_that_is_glued_to_text_is_lost_and_may_be_sent_again() {
    let mut capture = TestCapture::new();
    capture.client(tool_call(1, "a"));
    capture
        .data("server", "working...")
        .server(tool_result(1, ""));
    assert_eq!(statuses(&capture.session()), [Status::Lost]);

    let session = capture.server(tool_result(1, "")).session();
    assert_eq!(statuses(&session), [Status::Ok]);
    assert_eq!(misfits(&session), []);
}

#[test]
fn a_cancellations_reason_says_why_the_sender_left() {
    let cases = [
        (json!(null), Abandoned::Dropped),
        (json!("no longer needed"), Abandoned::Cancelled),
        (json!("Request timed out"), Abandoned::TimedOut),
        (json!("TIME_OUT"), Abandoned::TimedOut),
        (json!("MCP error -32001"), Abandoned::TimedOut),
        (json!("it took too long"), Abandoned::TimedOut),
        (json!("the user found it too long"), Abandoned::Cancelled),
    ];
    for (reason, why) in cases {
        let mut capture = TestCapture::new();
        capture.client(tool_call(1, "a"));
        capture.client(notification(
            "cancelled",
            json!({"requestId": 1, "reason": reason}),
        ));
        let session = capture.session();
        assert_eq!(session.call(0).abandoned, Some((why, 1)), "{reason}");
        assert_eq!(session.open_calls(Side::Client).count(), 0);
    }
}

#[test]
fn whichever_of_answer_and_cancellation_comes_first_decides() {
    let cancel = |id| notification("cancelled", json!({"requestId": id}));
    let mut capture = TestCapture::new();
    capture.client(tool_call(1, "a")).client(tool_call(2, "b"));
    capture.client(cancel(1)).server(tool_result(1, ""));
    capture.server(tool_result(2, "")).client(cancel(2));
    let session = capture.session();
    assert_eq!(statuses(&session), [Status::Cancelled, Status::Ok]);
    assert_eq!(responses(&session), [Some(3), Some(4)]);
}

#[test]
fn a_server_can_cancel_only_the_clients_subscriptions() {
    let mut capture = TestCapture::new();
    capture.client(tool_call(1, "a"));
    capture.client(request(2, "subscriptions/listen", json!({})));
    for id in [1, 2] {
        capture.server(notification("cancelled", json!({"requestId": id})));
    }
    assert_eq!(
        statuses(&capture.session()),
        [Status::Pending, Status::Cancelled]
    );
}

#[test]
fn an_echoed_request_is_no_call() {
    let mut capture = TestCapture::new();
    capture.client(tool_call(1, "a")).server(tool_call(1, "a"));
    let ping = request(2, "ping", json!({}));
    capture.client(ping.clone()).server(ping);
    let session = capture.session();
    let calls: Vec<_> = session.events.iter().map(|event| event.call).collect();
    assert_eq!(calls, [Some(0), None, Some(1), Some(2)]);
}
