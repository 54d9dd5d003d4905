//! Which revision the two sides speak.

use serde_json::{Value, json};

use crate::analysis::session::Opener;
use crate::analysis::session::test_capture::{
    TestCapture, error, notification, request, result, tool_call, tool_result,
};
use crate::protocol::mcp::{self, Revision};

fn initialize(id: u32, version: &str) -> Value {
    request(id, "initialize", json!({"protocolVersion": version}))
}

#[test]
fn the_servers_choice_of_version_holds_for_later_calls() {
    let mut capture = TestCapture::new();
    capture.client(initialize(1, "2025-11-25"));
    capture.server(result(1, json!({"protocolVersion": "2025-03-26"})));
    let session = capture.client(tool_call(2, "a")).session();
    assert_eq!(session.opening.agreed(), Some("2025-03-26"));
    assert_eq!(session.call(0).revision, Some(Revision::Mar2025));
    assert_eq!(session.call(1).revision, Some(Revision::Mar2025));
    assert!(!session.opening.agreement(0).unwrap().confirmed);

    let session = capture
        .client(notification("initialized", json!({})))
        .session();
    assert!(session.opening.agreement(0).unwrap().confirmed);
}

#[test]
fn a_refused_handshake_agrees_on_nothing_until_another_is_accepted() {
    let mut capture = TestCapture::new();
    capture
        .client(initialize(1, "2025-11-25"))
        .server(error(1, -32602));
    let opening = capture.session().opening;
    assert!(opening.agreement(0).is_none());
    assert!(!opening.recovered_from(&opening.attempts[0]));

    capture.client(initialize(2, "2024-11-05"));
    capture.server(result(2, json!({"protocolVersion": "2024-11-05"})));
    let opening = capture.session().opening;
    assert!(opening.recovered_from(&opening.attempts[0]));
}

#[test]
fn with_no_handshake_requests_are_attempts_until_one_is_served() {
    let params = json!({"name": "a", "_meta": {mcp::META_VERSION: "2026-07-28"}});
    let mut capture = TestCapture::new();
    for id in [1, 2] {
        capture.client(request(id, "tools/call", params.clone()));
        capture.server(tool_result(id, ""));
    }
    let session = capture.session();
    let attempts = session.opening.attempts.iter();
    let openers: Vec<_> = attempts.map(|attempt| attempt.opener).collect();
    assert_eq!(openers, [Opener::Request]);
    assert_eq!(session.call(1).revision, Some(Revision::Jul2026));
}
