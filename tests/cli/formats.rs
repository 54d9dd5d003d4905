//! What HAR, OTLP and SARIF readers get.

use serde_json::{Value, json};

use crate::sketch::capture;
use crate::support::{Home, column, with_header_field};

fn export(steps: &str, format: &str) -> Value {
    let home = Home::new();
    home.sketch("c.jsonl", steps);
    home.run(&["export", "c.jsonl", "--format", format, "--no-redact"])
        .json()
}

fn har_entries(steps: &str) -> Value {
    export(steps, "har")["log"]["entries"].take()
}

fn spans(steps: &str) -> Value {
    export(steps, "otlp")["resourceSpans"][0]["scopeSpans"][0]["spans"].take()
}

fn attribute<'a>(span: &'a Value, key: &str) -> Option<&'a str> {
    let attributes = span["attributes"].as_array().unwrap();
    let found = attributes
        .iter()
        .find(|attribute| attribute["key"] == key)?;
    found["value"]["stringValue"].as_str()
}

fn sarif_results(home: &Home, arguments: &str) -> Value {
    let mut log = home
        .tapline(&format!("check --format sarif {arguments}"))
        .json();
    log["runs"][0]["results"].take()
}

fn uri(location: &Value) -> &str {
    location["physicalLocation"]["artifactLocation"]["uri"]
        .as_str()
        .unwrap()
}

#[test]
fn har_shows_a_redirect_and_an_error_page() {
    let entries = har_entries(
        r#"> 1 POST /mcp?team=a%20b&beta | {~"id":1,"method":"ping"}
        < 1 307 location=https://other.example/mcp/ |
        > 2 POST https://other.example/mcp/ | {~"id":1,"method":"ping"}
        < 2 502 content-type=text/html | <h1>Down</h1>
        > 3 POST /mcp | {~"id":2,"method":"ping"}
        < 3 500 content-type=text/plain | \xff"#,
    );
    assert_eq!(
        entries[0]["request"]["url"],
        "http://localhost:9/mcp?team=a%20b&beta"
    );
    assert_eq!(
        entries[0]["request"]["queryString"],
        json!([{"name": "team", "value": "a b"}, {"name": "beta", "value": ""}])
    );
    assert_eq!(entries[0]["response"]["statusText"], "Temporary Redirect");
    assert_eq!(
        entries[0]["response"]["redirectURL"],
        "https://other.example/mcp/"
    );
    assert_eq!(entries[1]["request"]["url"], "https://other.example/mcp/");
    assert_eq!(
        entries[1]["response"]["content"],
        json!({"size": 13, "mimeType": "text/html", "text": "<h1>Down</h1>"})
    );
    assert_eq!(entries[2]["response"]["content"]["encoding"], "base64");
    assert_eq!(entries[2]["response"]["content"]["text"], "/w==");
}

#[test]
fn har_shows_an_event_stream_as_it_came() {
    let entries = har_entries(
        r#"> 1 POST /mcp | {~"id":1,"method":"ping"}
        < 1 200 content-type=text/event-stream | data: {~"id":"s","method":"roots/list"}⏎⏎\
            data: {~"id":1,"result":{}}⏎⏎"#,
    );
    let content = &entries[0]["response"]["content"];
    assert_eq!(content["mimeType"], "text/event-stream");
    assert_eq!(
        content["text"].as_str().unwrap().matches("data: ").count(),
        2
    );
    assert_eq!(
        entries[1]["request"]["url"],
        "http://stream.invalid/scale/roots/list"
    );
}

#[test]
fn har_gives_an_old_sse_post_its_own_address_and_keeps_its_reply() {
    let entries = har_entries(
        r#">> 1 GET /mcp
        << 1 200 content-type=$SSE | event: endpoint⏎data: /messages?id=7⏎⏎
        > 2@1 POST /messages?id=7 | {~"id":1,"method":"ping"}
        more 1 data: {~"id":1,"result":{}}⏎⏎
        < 2 202 content-type=text/plain | Accepted"#,
    );
    assert_eq!(
        entries[0]["request"]["url"],
        "http://localhost:9/messages?id=7"
    );
    assert_eq!(entries[0]["response"]["content"]["text"], "Accepted");
    assert_eq!(
        entries[0]["response"]["_reply"],
        r#"{"jsonrpc":"2.0","id":1,"result":{}}"#
    );
}

#[test]
fn otlp_tells_kinds_of_failure_apart() {
    let spans = spans(
        r#"> 1 POST /mcp mcp-session-id=s1 | \
            {~"id":1,"method":"tools/call","params":{"name":"weigh"}}
        < 1 200 content-type=application/json | {~"id":1,"result":{"content":[],"isError":true}}
        > 2 POST /mcp | {~"id":2,"method":"tools/call","params":{"name":"weigh"}}
        < 2 200 content-type=application/json | \
            {~"id":2,"error":{"code":-32603,"message":"jammed"}}
        > 3 POST /mcp | {~"id":3,"method":"tools/call","params":{"name":"weigh"}}
        < 3 401 |
        > 4 POST /mcp | {~"id":4,"method":"ping"}
        ! {"from":"server","conn":4,"event":"http-failure","during":"connect","error":"refused"}"#,
    );
    let kinds: Vec<_> = spans
        .as_array()
        .unwrap()
        .iter()
        .map(|span| attribute(span, "error.type").unwrap())
        .collect();
    assert_eq!(kinds, ["tool_error", "-32603", "401", "transport_error"]);
    assert_eq!(spans[1]["status"], json!({"code": 2, "message": "jammed"}));
    assert_eq!(attribute(&spans[0], "mcp.session.id"), Some("s1"));
    assert_eq!(
        attribute(&spans[0], "gen_ai.operation.name"),
        Some("execute_tool")
    );
    assert_eq!(attribute(&spans[3], "gen_ai.operation.name"), None);
}

#[test]
fn otlp_names_the_resource_of_every_method_that_has_one() {
    for method in [
        "resources/read",
        "resources/subscribe",
        "resources/unsubscribe",
    ] {
        let spans = spans(&format!(
            r#"c {{~"id":1,"method":"{method}","params":{{"uri":"shop://stock"}}}}"#
        ));
        assert_eq!(spans[0]["name"], method);
        assert_eq!(
            attribute(&spans[0], "mcp.resource.uri"),
            Some("shop://stock")
        );
    }
}

#[test]
fn sarif_leaves_out_allowed_findings() {
    let home = Home::new();
    home.sketch("c.jsonl", "open 2025-01-15\ncall 1\ns hello\nend");
    let rules = |allowed: &str| {
        let results = sarif_results(&home, &format!("c.jsonl --allow {allowed}"));
        column(&results, "ruleId")
    };
    assert_eq!(rules("stray-text"), ["unknown-version"]);
    assert_eq!(rules("unknown-version"), ["stray-text"]);
}

#[test]
fn sarif_knows_a_fault_again_in_the_next_run() {
    let home = Home::new();
    let result_of = |name: &str, steps: &str| {
        let command = json!(["python", "./src/scale.py"]);
        let capture = with_header_field(&capture(steps), "command", command);
        home.write(&format!("captures/{name}.jsonl"), capture);
        sarif_results(&home, name)[0].take()
    };
    let first = result_of("scale-20261201-093000", "open\ns ready after 950 ms\nend");
    let again = result_of(
        "scale-20261202-100000",
        "e warming up\nopen\ns ready after 1.2 s\nend",
    );
    let other = result_of("scale-20261203-100000", "open\ns good morning\nend");
    assert_eq!(uri(&first["locations"][0]), "src/scale.py");
    assert_eq!(first["locations"], again["locations"]);
    assert_eq!(first["partialFingerprints"], again["partialFingerprints"]);
    assert_ne!(first["partialFingerprints"], other["partialFingerprints"]);
    assert!(uri(&first["relatedLocations"][0]).ends_with("/scale-20261201-093000.jsonl"));

    home.sketch("tests/kept.jsonl", "open\ns hello\nend");
    let kept = sarif_results(&home, "./tests/kept.jsonl");
    assert_eq!(uri(&kept[0]["locations"][0]), "tests/kept.jsonl");
}
