//! Pairing over HTTP, where sessions and exchanges have a say.

use serde_json::{Value, json};

use super::{misfits, statuses};
use crate::analysis::session::test_capture::{TestCapture, error, tool_call, tool_result};
use crate::analysis::session::{Kind, Status};

const EVENT_STREAM: (&str, &str) = ("content-type", "text/event-stream");

fn sse(id: &str, message: &Value) -> String {
    format!("id: {id}\ndata: {message}\n\n")
}

#[test]
fn each_session_has_its_own_ids_and_so_has_each_exchange_without_one() {
    for (first, second) in [(Some(1), Some(2)), (None, None)] {
        let mut capture = TestCapture::http();
        capture.on(11, first).post(tool_call(1, "a"));
        capture.on(12, second).post(tool_call(1, "b"));
        capture.respond_json(200, tool_result(1, ""));
        let session = capture.session();
        assert_eq!(statuses(&session), [Status::Pending, Status::Ok]);
        assert!(session.reused_ids().is_empty());
    }
}

#[test]
fn the_exchanges_of_one_session_share_their_ids() {
    let mut capture = TestCapture::http();
    capture.on(11, Some(1)).post(tool_call(1, "a"));
    capture.on(12, Some(1)).post(tool_call(1, "b"));
    assert_eq!(capture.session().reused_ids(), [(1, 0)]);
}

#[test]
fn an_http_error_with_no_id_answers_the_request_of_its_exchange() {
    let mut capture = TestCapture::http();
    capture.on(11, Some(1)).post(tool_call(1, "a"));
    capture.on(12, Some(1)).post(tool_call(2, "b"));
    capture.respond_json(400, error(Value::Null, -32600));
    let session = capture.session();
    assert_eq!(statuses(&session), [Status::Pending, Status::Error]);
    assert!(session.call(1).is_refused);
    assert_eq!(misfits(&session), []);
}

#[test]
fn a_redirected_request_frees_its_id_and_may_be_sent_again() {
    let mut capture = TestCapture::http();
    capture.on(11, Some(1)).post(tool_call(1, "a"));
    capture.respond(307, ("location", "/v2/mcp"));
    let session = capture.session();
    assert!(!session.followed_redirect(0));
    assert!(!session.was_resent(0));

    capture.on(12, Some(1)).head("POST", "/v2/mcp", &[]);
    capture.client(tool_call(1, "a")).close("client");
    let session = capture.respond_json(200, tool_result(1, "")).session();
    assert_eq!(statuses(&session), [Status::Error, Status::Ok]);
    assert!(session.followed_redirect(0));
    assert!(session.was_resent(0));
    assert!(session.reused_ids().is_empty());
}

#[test]
fn a_stream_that_ends_with_no_event_id_fails_its_call() {
    let mut capture = TestCapture::http();
    capture.on(11, Some(1)).post(tool_call(1, "a"));
    capture.respond(200, EVENT_STREAM).close("server");
    assert_eq!(statuses(&capture.session()), [Status::Error]);
}

#[test]
fn a_resumed_stream_takes_up_its_call_and_may_repeat_events() {
    let log = json!({"jsonrpc": "2.0", "method": "notifications/message"});
    let mut capture = TestCapture::http();
    capture.on(11, Some(1)).post(tool_call(1, "a"));
    capture
        .respond(200, EVENT_STREAM)
        .data("server", &sse("e1", &log));
    capture.record(json!({"from": "client", "event": "http-failure", "during": "transfer"}));
    assert_eq!(statuses(&capture.session()), [Status::Cancelled]);

    capture
        .on(12, Some(1))
        .head("GET", "/mcp", &[("last-event-id", "e1")]);
    capture
        .respond(200, EVENT_STREAM)
        .data("server", &sse("e1", &log));
    let session = capture.session();
    assert_eq!(statuses(&session), [Status::Pending]);
    assert_eq!(session.events.last().unwrap().kind, Kind::Body);

    capture.data("server", &sse("e2", &tool_result(1, "")));
    assert_eq!(statuses(&capture.session()), [Status::Ok]);
}

#[test]
fn an_old_sse_post_is_answered_on_the_stream_that_announced_its_address() {
    let mut capture = TestCapture::http();
    for conn in [1, 2] {
        let endpoint = format!("event: endpoint\ndata: /messages?s={conn}\n\n");
        capture.on(conn, None).head("GET", "/mcp", &[]);
        capture.respond(200, EVENT_STREAM).data("server", &endpoint);
    }
    for (conn, address) in [(3, "/messages?s=1"), (4, "/messages?s=2")] {
        capture.on(conn, None).head("POST", address, &[]);
        capture.client(tool_call(1, "a")).close("client");
        capture
            .respond(202, ("content-length", "0"))
            .close("server");
    }
    capture
        .on(2, None)
        .data("server", &sse("e1", &tool_result(1, "")));
    assert_eq!(statuses(&capture.session()), [Status::Pending, Status::Ok]);

    capture.on(1, None).close("server");
    assert_eq!(statuses(&capture.session()), [Status::Error, Status::Ok]);
}
