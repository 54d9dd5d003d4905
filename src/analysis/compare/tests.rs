//! Tests of what counts as a difference, between values and between captures.

use serde_json::{Value, json};
use serde_json_path::JsonPath;

use super::FreshTokens;
use super::{Comparer, Delta, compare, request_key};
use crate::analysis::session::test_capture::{
    TestCapture, notification, request, result, tool_call, tool_result,
};
use crate::base::text::SECOND;
use crate::protocol::json::Json;
use crate::protocol::jsonrpc::Envelope;

/// How two results, given as JSON text, differ.
fn delta(comparer: &Comparer, old: &str, new: &str) -> Option<Delta> {
    let content = |result| {
        let message = Json::parse(format!(r#"{{"id":1,"result":{result}}}"#)).unwrap();
        comparer.content(message.root())
    };
    Delta::between(&content(old), &content(new))
}

/// The paths at which two results differ.
fn changed_paths(old: &str, new: &str) -> Vec<String> {
    let delta = delta(&Comparer::default(), old, new).unwrap_or_default();
    delta
        .changes
        .into_iter()
        .map(|change| change.path)
        .collect()
}

fn ignoring(path: &str) -> Comparer {
    Comparer {
        ignored: vec![JsonPath::parse(path).unwrap()],
    }
}

/// How two captures differ, each difference as `area name change: summary`.
fn differences(old: &TestCapture, new: &TestCapture) -> Vec<String> {
    let mut lines = Vec::new();
    for found in compare(&old.load(), &new.load(), &Comparer::default()) {
        let line = format!(
            "{} {} {}: {}",
            found.area, found.name, found.change, found.summary
        );
        lines.push(line.trim_end_matches([':', ' ']).to_owned());
    }
    lines
}

/// A capture that has got as far as the end of a handshake.
fn opened() -> TestCapture {
    let hello = |role: &str| {
        json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            role: {"name": "test", "version": "1"},
        })
    };
    let mut capture = TestCapture::new();
    capture.client(request(0, "initialize", hello("clientInfo")));
    capture.server(result(0, hello("serverInfo")));
    capture.client(notification("initialized", json!({})));
    capture
}

/// A capture in which each of these tools is called, and answers with the text beside it.
fn answering(calls: &[(&str, &str)]) -> TestCapture {
    let mut capture = opened();
    for (id, (tool, text)) in (1..).zip(calls) {
        capture
            .client(tool_call(id, tool))
            .server(tool_result(id, text));
    }
    capture
}

/// Adds a page of `tools/list`, with the cursors that lead to it and from it.
fn add_page(capture: &mut TestCapture, cursor: Option<&str>, tool: &str, next: Option<&str>) {
    let mut params = json!({});
    let mut page = json!({"tools": [{"name": tool, "inputSchema": {"type": "object"}}]});
    if let Some(cursor) = cursor {
        params["cursor"] = json!(cursor);
    }
    if let Some(next) = next {
        page["nextCursor"] = json!(next);
    }
    capture
        .client(request(tool, "tools/list", params))
        .server(result(tool, page));
}

#[test]
fn spelling_and_fresh_tokens_are_no_difference() {
    let old = r#"{"a":1.0,"nextCursor":"x","content":[{"text":"{\"p\":1,\"q\":\"\\u00e9\"}"}]}"#;
    let new = r#"{"content":[{"text":"{ \"q\": \"é\", \"p\": 1 }"}],"nextCursor":"y","a":1}"#;
    assert!(changed_paths(old, new).is_empty());
}

#[test]
fn the_ids_of_tasks_traces_and_questions_are_no_difference() {
    let run = |id: &str, question: &str| {
        let result = json!({
            "task": {"taskId": id},
            "tasks": [{"createdAt": id}],
            "_meta": {"traceparent": id},
            "inputRequests": {id: {"params": {"elicitationId": id, "message": question}}},
        });
        result.to_string()
    };
    assert_eq!(
        changed_paths(&run("a", "Who?"), &run("b", "Why?")),
        ["$.result.inputRequests[0].params.message"]
    );
}

#[test]
fn huge_integers_and_a_tools_own_tokens_are_compared() {
    let old = r#"{"n":123456789012345678901234,"structuredContent":{"taskId":"a"}}"#;
    let new = r#"{"n":123456789012345678901235,"structuredContent":{"taskId":"b"}}"#;
    assert_eq!(
        changed_paths(old, new),
        ["$.result.n", "$.result.structuredContent.taskId"]
    );
}

#[test]
fn an_ignored_path_starts_at_the_result_or_at_the_message() {
    for path in ["$.at", "$.result.at", "$..at"] {
        let comparer = ignoring(path);
        let old = r#"{"at":1,"b":2}"#;
        assert!(delta(&comparer, old, r#"{"b":2}"#).is_none(), "{path}");
        assert!(
            delta(&comparer, old, r#"{"at":2,"b":3}"#).is_some(),
            "{path}"
        );
    }
}

#[test]
fn an_ignored_item_keeps_its_place_and_an_ignored_key_may_hold_a_slash() {
    let first_item = ignoring("$.a[0]");
    assert!(delta(&first_item, r#"{"a":[1,2]}"#, r#"{"a":[9,2]}"#).is_none());
    assert!(delta(&first_item, r#"{"a":[1]}"#, r#"{"a":[]}"#).is_some());
    assert!(delta(&ignoring("$['a/~b']"), r#"{"a/~b":1}"#, "{}").is_none());
}

#[test]
fn a_delta_has_the_innermost_changes_with_both_values() {
    let old = json!({"gone": null, "list": [1, {"n": 2}], "same": 1});
    let new = json!({"list": [1, {"n": 3}, 4], "new": true, "same": 1});
    let changes = Delta::between(&old, &new).unwrap().changes;
    let expected = json!([
        {"path": "$.gone", "old": null},
        {"path": "$.list[1].n", "old": 2, "new": 3},
        {"path": "$.list[2]", "new": 4},
        {"path": "$.new", "new": true},
    ]);
    assert_eq!(json!(changes), expected);
}

#[test]
fn a_text_is_compared_line_by_line_with_little_context() {
    let old = json!("a\nb\nc\nd\ne\nf\ng\nh");
    let new = json!("A\nb\nc\nd\ne\nf\ng\nH");
    let expected = [
        r#"- "a\n"#,
        r#"+ "A\n"#,
        r"  b\n",
        r"  c\n",
        "  …",
        r"  f\n",
        r"  g\n",
        r#"- h""#,
        r#"+ H""#,
    ];
    assert_eq!(Delta::between(&old, &new).unwrap().lines, expected);
}

#[test]
fn a_change_far_into_a_long_line_is_shown() {
    let long = |word| json!(format!("{} {word}", "é".repeat(900)));
    let lines = Delta::between(&long("cat"), &long("dog")).unwrap().lines;
    assert!(
        lines[1].starts_with("+ …é") && lines[1].ends_with("dog\""),
        "{lines:?}"
    );
}

#[test]
fn a_large_delta_is_cut_short() {
    let old: Value = (0..500).collect();
    let new: Value = (1000..1500).collect();
    let delta = Delta::between(&old, &new).unwrap();
    assert_eq!(delta.changes.len(), 100);
    assert_eq!(delta.lines[200..], ["  … and more"]);
}

#[test]
fn a_requests_key_holds_only_what_it_asks() {
    let key = |method, params, tokens| {
        let json = Json::parse(request(1, method, params).to_string()).unwrap();
        request_key(&Envelope::of(json.root()), tokens)
    };
    let padded = json!({"name": "a", "arguments": {}, "task": null, "_meta": {"x": 1}});
    assert_eq!(
        key("tools/call", padded, FreshTokens::Compared),
        r#"tools/call {"name":"a"}"#
    );
    assert_eq!(
        key(
            "initialize",
            json!({"protocolVersion": "1"}),
            FreshTokens::Compared
        ),
        "initialize"
    );
    let page = |cursor, tokens| key("tools/list", json!({"cursor": cursor}), tokens);
    assert_eq!(
        page("a", FreshTokens::Ignored),
        page("b", FreshTokens::Ignored)
    );
    assert_ne!(
        page("a", FreshTokens::Compared),
        page("b", FreshTokens::Compared)
    );
}

#[test]
fn the_order_and_number_of_equal_calls_is_no_difference() {
    let old = answering(&[("a", "1"), ("a", "2"), ("b", "3")]);
    let new = answering(&[("b", "3"), ("a", "2"), ("a", "1"), ("a", "1")]);
    assert_eq!(differences(&old, &new), [""; 0]);
}

#[test]
fn calls_are_changed_removed_or_added() {
    let old = answering(&[("a", "1"), ("b", "2")]);
    let new = answering(&[("a", "9"), ("c", "2")]);
    let expected = [
        "call tools/call a changed: result.content[0].text",
        "call tools/call b removed: made only in the first",
        "call tools/call c added: made only in the second",
    ];
    assert_eq!(differences(&old, &new), expected);
}

#[test]
fn a_new_answer_differs_unless_a_cancelled_call_may_have_had_it() {
    let mut old = answering(&[("a", "1")]);
    let new = answering(&[("a", "1"), ("a", "2")]);
    let expected = ["call tools/call a changed: result.content[0].text"];
    assert_eq!(differences(&old, &new), expected);
    assert_eq!(differences(&new, &old), expected);

    old.client(tool_call(2, "a"));
    old.client(notification(
        "cancelled",
        json!({"requestId": 2, "reason": "user"}),
    ));
    assert_eq!(differences(&old, &new), [""; 0]);
}

#[test]
fn only_a_listing_that_is_read_to_its_end_removes_a_tool() {
    let with_two_tools = || {
        let mut capture = opened();
        add_page(&mut capture, None, "a", Some("more"));
        add_page(&mut capture, Some("more"), "b", None);
        capture
    };
    let old = with_two_tools();
    let mut new = with_two_tools();
    add_page(&mut new, None, "a", Some("again"));
    assert_eq!(differences(&old, &new), [""; 0]);

    add_page(&mut new, Some("again"), "c", None);
    assert_eq!(differences(&old, &new), ["tool b removed", "tool c added"]);
}

#[test]
fn a_latency_has_shifted_only_if_by_much_in_both_ratio_and_time() {
    let taking = |micros| {
        let mut capture = opened();
        capture
            .client(tool_call(1, "a"))
            .wait(micros)
            .server(tool_result(1, ""));
        capture
    };
    assert_eq!(
        differences(&taking(SECOND), &taking(3 * SECOND)),
        ["latency tools/call a changed: median 1.0 s → 3.0 s"]
    );
    assert_eq!(differences(&taking(SECOND), &taking(2 * SECOND)), [""; 0]);
    assert_eq!(differences(&taking(1_000), &taking(200_000)), [""; 0]);
}

#[test]
fn a_rule_that_fires_in_one_capture_is_one_difference() {
    let mut noisy = opened();
    noisy
        .data("server", "hello\n")
        .data("server", "Listening on stdio\n");
    let found = differences(&opened(), &noisy);
    assert_eq!(found.len(), 1, "{found:?}");
    assert!(
        found[0].starts_with("finding stray-text added: "),
        "{found:?}"
    );
}
