//! The rules about HTTP, beyond their one case and near miss.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::labels::{assert_labels_hold, findings, says};
use crate::sketch::capture;
use crate::support::{Home, project, recut, with_header_field};

/// Names for the longer parts of these sketches.
const PARTS: [(&str, &str); 11] = [
    (
        "$POST",
        "POST /mcp accept=$BOTH mcp-protocol-version=2025-11-25",
    ),
    (
        "$GET",
        "GET /mcp accept=$SSE mcp-protocol-version=2025-11-25",
    ),
    ("$STREAM", "200 content-type=$SSE"),
    ("$JSON", "200 content-type=application/json"),
    (
        "$INITIALIZE",
        r#"{~"id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25",$CLIENT}}"#,
    ),
    (
        "$WELCOME",
        r#"{~"id":0,"result":{"protocolVersion":"2025-11-25",$SERVER}}"#,
    ),
    ("$READY", r#"{~"method":"notifications/initialized"}"#),
    (
        "$CALL",
        r#"{~"id":1,"method":"tools/call",\
            "params":{"name":"weigh","_meta":{"progressToken":"p"}}}"#,
    ),
    ("$RESULT", r#"{~"id":1,"result":{"content":[]}}"#),
    (
        "$HALF",
        r#"{~"method":"notifications/progress","params":{"progressToken":"p","progress":1}}"#,
    ),
    (
        "$FULL",
        r#"{~"method":"notifications/progress","params":{"progressToken":"p","progress":2}}"#,
    ),
];

/// A handshake that gives a session id, in exchanges 1 and 2.
const SESSION: &str = "hello 1 2025-11-25 mcp-session-id=s
    > 2@1 $POST mcp-session-id=s | $READY
    < 2@1 202 |";

/// A call in that session, and its result.
const SERVED: &str = "> 8@1 $POST mcp-session-id=s | $CALL
    < 8@1 $JSON | $RESULT";

/// The proxy cannot reach its target in this exchange.
fn unreachable(conn: u32) -> String {
    let failure = r#""event":"http-failure","during":"connect","error":"refused""#;
    format!(r#"! {{"conn":{conn},"from":"server",{failure}}}"#)
}

fn sketch(steps: &[&str]) -> String {
    let mut steps = steps.join("\n");
    for (name, text) in PARTS {
        steps = steps.replace(name, text);
    }
    capture(&steps)
}

/// Asserts that the findings are exactly these, each as "severity rule", wherever the bytes are
/// cut. Returns the report.
#[track_caller]
fn assert_finds(steps: &[&str], expected: &[&str]) -> Value {
    let home = Home::new();
    let whole = sketch(steps);
    home.write("whole.jsonl", &whole);
    home.write("cut.jsonl", recut(whole.as_bytes(), &mut Rng::with_seed(3)));
    let report = home.check("whole.jsonl");
    assert_eq!(named_findings(&report), expected, "{report}");
    let on_cut = home.check("cut.jsonl");
    assert_eq!(named_findings(&on_cut), expected, "recut: {on_cut}");
    report
}

fn named_findings(report: &Value) -> Vec<String> {
    findings(report)
        .map(|finding| format!("{} {}", finding["severity"], finding["rule"]).replace('"', ""))
        .collect()
}

#[test]
fn the_labelled_http_captures_get_their_verdicts() {
    assert_labels_hold(&project("tests/data/http"));
}

#[test]
fn a_followed_redirect_is_no_fault_and_hides_no_other() {
    for (location, path) in [
        ("/mcp/", "/mcp/"),
        ("http://localhost:9/v2", "/v2"),
        ("http://b:1/m", "http://b:1/m"),
    ] {
        let redirected = format!(
            "> 1 POST /mcp accept=$BOTH | $INITIALIZE
            << 1 307 location={location} | moved
            > 2 POST {path} accept=$BOTH | $INITIALIZE
            hangup 1"
        );
        assert_finds(&[&redirected, "< 2 $JSON | $WELCOME"], &[]);
        assert_finds(&[&redirected, "< 2 401 |"], &["error unauthorized"]);
    }
}

#[test]
fn a_redirect_in_a_session_frees_the_id_and_may_move_the_stream() {
    let steps = "> 3@1 $POST mcp-session-id=s | $CALL
        << 3@1 308 location=/v2 |
        > 4@1 POST /v2 accept=$BOTH mcp-protocol-version=2025-11-25 mcp-session-id=s | $CALL
        close 3@1
        < 4@1 $JSON | $RESULT
        > 5@1 $GET mcp-session-id=s
        < 5@1 307 location=/v2 |
        > 6@1 GET /v2 accept=$SSE mcp-session-id=s
        < 6@1 405 |";
    assert_finds(&[SESSION, steps], &[]);
}

#[test]
fn a_redirect_that_is_not_followed_is_named_with_its_location() {
    for request in [
        "> 1 POST /mcp accept=$BOTH | $INITIALIZE",
        "> 1 GET /mcp accept=$SSE",
    ] {
        let report = assert_finds(
            &[request, "< 1 307 location=/v2/mcp |"],
            &["error wrong-path"],
        );
        assert!(
            says(&report["findings"][0], "to /v2/mcp with 307"),
            "{report}"
        );
    }
    let circle = [
        "post 1",
        "< 1 307 location=/mcp |",
        "post 2",
        "< 2 307 location=/mcp |",
    ];
    assert_finds(&circle, &["error wrong-path"]);
}

#[test]
fn a_fallback_to_the_old_transport_is_only_noted() {
    for (status, announced, path) in [
        (400, "/m/7", "/m/7"),
        (404, "m?s=7", "/m?s=7"),
        (405, "http://localhost:9/mcp", "/mcp"),
        (404, "/m?k=7", "/m?k=****"),
        (404, "in/./old/../7", "/in/7"),
        (404, "/in box/é?s=a|b", "/in%20box/%C3%A9?s=a%7Cb"),
        (404, "http://localhost:9/a/../m?k=7", "/m?k=****"),
    ] {
        let refused = format!(
            "> 1 POST /mcp accept=$BOTH | $INITIALIZE
            < 1 {status} |
            > 2 GET /mcp accept=$SSE
            << 2 $STREAM | event: endpoint⏎data: {announced}⏎⏎"
        );
        let posted = format!("> 3 POST {path} | $INITIALIZE\n< 3 202 | Accepted");
        let served = format!(
            "more 2 data: $WELCOME⏎⏎
            > 4 POST {path} | $READY
            < 4 $JSON | {{}}
            > 5 POST {path} | $CALL
            < 5 200 |
            more 2 data: $HALF⏎⏎data: $RESULT⏎⏎"
        );
        assert_finds(&[&refused, &posted, &served], &["info legacy-sse"]);

        assert_finds(
            &[&refused, &posted, "close 2"],
            &["error stream-cut", "info legacy-sse"],
        );

        let failed = r#"more 2 data: {~"id":0,"error":{"code":-32603,"message":"locked"}}⏎⏎"#;
        assert_finds(
            &[&refused, &posted, failed],
            &[
                "error handshake-refused",
                "info legacy-sse",
                "info call-failed",
            ],
        );
    }
}

#[test]
fn a_resumed_stream_may_repeat_any_message_with_or_without_a_session() {
    let events = r#"id: b⏎data: $HALF⏎⏎id: c⏎data: $FULL⏎⏎\
        id: d⏎data: {~"id":9,"method":"ping"}⏎⏎"#;
    for (opening, session, id) in [
        (SESSION, "@1", "mcp-session-id=s"),
        ("hello 1 2025-11-25", "", ""),
    ] {
        for end in ["close", "hangup"] {
            let steps = format!(
                r#"> 3{session} $POST {id} | $CALL
                << 3{session} $STREAM | id: a⏎data:⏎⏎{events}
                {end} 3{session}
                > 4{session} $GET {id} last-event-id=a
                << 4{session} $STREAM | {events}
                > 5{session} $POST {id} | {{~"id":9,"result":{{}}}}
                < 5{session} 202 |
                more 4{session} id: e⏎data: $RESULT⏎⏎
                {end} 4{session}
                > 6{session} $GET {id} last-event-id=c
                < 6{session} $STREAM | id: e⏎data: $RESULT⏎⏎"#
            );
            assert_finds(&[opening, &steps], &[]);
        }
    }
}

#[test]
fn resuming_excuses_neither_a_second_reply_nor_a_missing_one() {
    let resumed = "hello 1 2025-11-25
        > 2 $POST | $CALL
        << 2 $STREAM | id: a⏎data:⏎⏎
        hangup 2
        > 3 $GET last-event-id=a
        << 3 $STREAM |";
    assert_finds(
        &[resumed, "more 3 id: b⏎data: $RESULT⏎⏎id: c⏎data: $RESULT⏎⏎"],
        &["error duplicate-response"],
    );
    assert_finds(&[resumed, "close 3"], &["error stream-cut"]);
    assert_finds(&[resumed, "+40"], &["error unanswered-request"]);
    assert_finds(&[resumed, "hangup 3", "+40"], &[]);
}

#[test]
fn progress_may_come_on_the_get_stream_without_a_session() {
    let steps = "hello 1 2025-11-25
        > 2 $GET
        << 2 $STREAM |
        > 3 $POST | $CALL
        more 2 data: $HALF⏎⏎
        < 3 $JSON | $RESULT
        more 2 data: $FULL⏎⏎";
    assert_finds(&[steps], &[]);
    let unknown = r#"more 2 data: {~"method":"notifications/progress",\
        "params":{"progressToken":"q","progress":1}}⏎⏎"#;
    assert_finds(&[steps, unknown], &["warning bad-progress"]);
}

#[test]
fn clients_with_no_session_keep_their_own_ids_and_revisions() {
    let steps = r#"hello 1 2025-03-26
        hello 2 2025-11-25
        > 3 POST /mcp accept=$BOTH | [$CALL]
        > 4 $POST | $CALL
        < 4 $JSON | $RESULT
        < 3 $JSON | [$RESULT]"#;
    assert_finds(&[steps], &[]);
    assert_finds(&[steps, "> 5 $POST | [$CALL]"], &["error invalid-envelope"]);
}

#[test]
fn a_stray_or_closing_exchange_does_not_change_the_verdict() {
    let refusal = r#"{~"id":null,"error":{"code":-32000,"message":"no"}}"#;
    let answers = [
        "< 9 401 |",
        "< 9 403 |",
        "< 9 404 |",
        "< 9 406 |",
        "< 9 307 location=/docs |",
        &format!("< 9 500 content-type=application/json | {refusal}"),
        r#"< 9 $JSON | {"status":"up"}"#,
        &unreachable(9),
    ];
    let home = Home::new();
    for request in [
        "> 9@1 DELETE /mcp mcp-session-id=s",
        "> 9 GET /mcp accept=text/html,*/*",
        "> 9 POST /mcp",
    ] {
        for answer in answers {
            home.write("stray.jsonl", sketch(&[SESSION, SERVED, request, answer]));
            let report = home.check("stray.jsonl");
            assert_eq!(
                report["verdict"]["status"], "ok",
                "{request} {answer}: {report}"
            );
        }
    }
    let closed = "> 9@1 DELETE /mcp mcp-session-id=s\n< 9@1 $JSON | {~\"result\":{}}";
    assert_finds(&[SESSION, SERVED, closed], &[]);
}

#[test]
fn a_refused_get_is_a_warning_unless_its_session_may_have_ended() {
    let get = "> 3@1 $GET mcp-session-id=s";
    assert_finds(&[SESSION, get, "< 3@1 404 |"], &[]);
    assert_finds(
        &[SESSION, get, "< 3@1 400 |", SERVED],
        &["warning bad-http-response"],
    );
    assert_finds(
        &[SESSION, get, "< 3@1 200 content-type=text/html | <p>"],
        &["warning bad-http-response"],
    );
    assert_finds(&[SESSION, get, "< 3@1 403 |"], &["warning forbidden"]);
    assert_finds(
        &[SESSION, "> 3@1 GET /mcp mcp-session-id=s", "< 3@1 406 |"],
        &["warning missing-accept"],
    );
}

#[test]
fn a_notification_must_get_202_and_no_body() {
    for answer in ["< 2 204 |", "< 2 202 | Accepted", "< 2 $JSON | null"] {
        assert_finds(
            &["hello 1 2025-11-25", "> 2 $POST | $READY", answer],
            &["warning bad-http-response"],
        );
    }
}

#[test]
fn an_early_413_is_named_and_the_cut_request_is_not_blamed() {
    let start = r#">> 1 $POST | {~"id":1,"method":"ping","params":{"x":"yyy"#;
    let rest = r#"! {"conn":1,"from":"client","text":"yyy\"}}"}"#;
    let report = assert_finds(&[start, "< 1 413 | big", rest], &["error http-error"]);
    assert!(
        says(&report["findings"][0], "413: the request is too large"),
        "{report}"
    );

    assert_finds(&[start, "< 1 401 |"], &["error unauthorized"]);
    assert_finds(&[start, "hangup 1"], &[]);
    assert_finds(&[&start[1..], "< 1 400 |"], &["error invalid-json"]);
}

#[test]
fn a_json_reply_that_is_cut_off_is_not_invalid_json() {
    let start = "post 1\n<< 1 $JSON | {~\"id\":1,\"result\":{\"tools\":[";
    let broke = r#"! {"conn":1,"from":"server","event":"http-failure",\
        "during":"transfer","error":"reset"}"#;
    assert_finds(&[start, broke], &["error stream-cut"]);
    assert_finds(&[start, "hangup 1"], &[]);
}

#[test]
fn only_a_capture_of_the_proxy_speaks_of_the_proxy() {
    let home = Home::new();
    for answer in [&unreachable(1), "< 1 307 location=/v2 |"] {
        let proxied = sketch(&["post 1", answer]);
        home.write("proxied.jsonl", &proxied);
        let parent = json!({"pid": 1, "name": "tapline"});
        home.write("own.jsonl", with_header_field(&proxied, "parent", parent));
        assert!(says(&home.check("proxied.jsonl")["findings"][0], "proxy"));
        assert!(!says(&home.check("own.jsonl")["findings"][0], "proxy"));
    }
}

/// A listing of one tool with these properties.
fn listing(conn: u32, properties: &str) -> String {
    let schema = format!(r#"{{"type":"object","properties":{properties}}}"#);
    let tool = format!(r#"{{"name":"weigh","description":"Weighs.","inputSchema":{schema}}}"#);
    format!("post {conn}\n< {conn} $JSON | {{~\"id\":1,\"result\":{{\"tools\":[{tool}],$DONE}}}}")
}

/// A 2026-07-28 call of that tool.
fn modern_call(headers: &str, arguments: &str) -> String {
    let usual = "accept=$BOTH mcp-protocol-version=2026-07-28 mcp-method=tools/call mcp-name=weigh";
    let params = format!(r#"{{"name":"weigh","arguments":{arguments},$META}}"#);
    format!(
        r#"> 2 POST /mcp {usual} {headers} | {{~"id":2,"method":"tools/call","params":{params}}}"#
    )
}

#[test]
fn an_annotated_argument_must_be_repeated_in_its_header() {
    let tools = listing(
        1,
        r#"{"n":{"type":"integer","x-mcp-header":"N"},"s":{"type":"string","x-mcp-header":"S"}}"#,
    );
    let served = r#"< 2 $JSON | {~"id":2,"result":{"resultType":"complete","content":[]}}"#;
    let right = [
        ("", "{}"),
        ("mcp-param-n=42", r#"{"n":42.0}"#),
        ("MCP-PARAM-S==?base64?w6k=?=", r#"{"s":"é"}"#),
        ("mcp-param-s=***", r#"{"s":"key"}"#),
        ("mcp-param-s=[redacted]", r#"{"s":"hidden-key"}"#),
    ];
    for (headers, arguments) in right {
        assert_finds(&[&tools, &modern_call(headers, arguments), served], &[]);
    }
    for (headers, arguments) in [
        ("", r#"{"n":1}"#),
        ("mcp-param-n=2", r#"{"n":1}"#),
        ("mcp-param-s=a", "{}"),
        ("mcp-param-s=a", r#"{"s":"****"}"#),
    ] {
        assert_finds(
            &[&tools, &modern_call(headers, arguments), served],
            &["warning header-mismatch"],
        );
    }
}

#[test]
fn listing_the_tools_again_is_no_recovery_from_a_refused_call() {
    let refused = r#"< 2 400 content-type=application/json | \
        {~"id":2,"error":{"code":-32020,"message":"no"}}"#;
    assert_finds(
        &[&modern_call("", "{}"), refused, &listing(3, "{}")],
        &["error header-mismatch", "info call-failed"],
    );
}

#[test]
fn each_kind_of_bad_annotation_is_named() {
    let cases = [
        (
            r#"{"a":{"type":"string","x-mcp-header":""}}"#,
            "header name",
        ),
        (
            r#"{"a":{"type":"string","x-mcp-header":true}}"#,
            "header name",
        ),
        (
            r#"{"a":{"type":"number","x-mcp-header":"A"}}"#,
            "not a string",
        ),
        (
            r#"{"a":{"type":"string","x-mcp-header":"A"},\
                "b":{"type":"string","x-mcp-header":"a"}}"#,
            "same header",
        ),
    ];
    for (properties, words) in cases {
        let report = assert_finds(
            &[&listing(1, properties)],
            &["warning bad-header-annotation"],
        );
        assert!(says(&report["findings"][0], words), "{report}");
    }
}

#[test]
fn a_probe_may_be_sent_again_with_a_version_that_the_server_lists() {
    let steps = r#"
        > 1 POST /mcp accept=$BOTH mcp-protocol-version=2027-01-01 mcp-method=server/discover | \
            {~"id":7,"method":"server/discover","params":{"_meta":{\
            "io.modelcontextprotocol/protocolVersion":"2027-01-01",\
            "io.modelcontextprotocol/clientCapabilities":{}}}}
        < 1 400 content-type=application/json | {~"id":7,"error":{"code":-32022,"message":"no",\
            "data":{"supported":["2026-07-28"],"requested":"2027-01-01"}}}
        > 2 POST /mcp accept=$BOTH mcp-protocol-version=2026-07-28 mcp-method=server/discover | \
            {~"id":8,"method":"server/discover","params":{$META}}
        < 2 $JSON | {~"id":8,\
            "result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},$DONE}}
        post 3
        served 3"#;
    assert_finds(&[steps], &["info version-downgrade"]);
}

#[test]
fn a_redirect_is_followed_to_where_its_location_resolves() {
    let steps = "> 1 POST /mcp accept=$BOTH | $INITIALIZE
        < 1 307 location=v1/../v2/é |
        > 2 POST /v2/%C3%A9 accept=$BOTH | $INITIALIZE
        < 2 $JSON | $WELCOME";
    assert_finds(&[steps], &[]);
}

#[test]
fn a_204_may_end_a_resumed_stream_but_excuses_no_missing_reply() {
    let call = "> 3@1 $POST mcp-session-id=s | $CALL";
    let answered = "< 3@1 $STREAM | id: a⏎data: $RESULT⏎⏎";
    let unanswered = "< 3@1 $STREAM | id: a⏎data:⏎⏎";
    let resume = "> 4@1 $GET mcp-session-id=s last-event-id=a";
    let stop = "< 4@1 204 |";
    assert_finds(&[SESSION, call, answered, resume, stop], &[]);
    assert_finds(
        &[SESSION, call, unanswered, resume, stop, "+40"],
        &["error stream-cut", "error unanswered-request"],
    );
    assert_finds(
        &[SESSION, "> 4@1 $GET mcp-session-id=s", stop],
        &["warning bad-http-response"],
    );
}
