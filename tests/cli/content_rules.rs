//! The rules about content and capabilities, beyond their one case and near miss.

use serde_json::{Value, json};

use crate::labels::{assert_labels_hold, findings};
use crate::sketch::capture;
use crate::support::{Home, project};

fn check(sketch: &str) -> Value {
    let home = Home::new();
    home.sketch("case.jsonl", sketch);
    home.check("case.jsonl")
}

/// The rule that the verdict names, or `ok`.
fn cause(sketch: &str) -> String {
    check(sketch)["verdict"]["cause"]
        .as_str()
        .unwrap_or("ok")
        .to_owned()
}

/// A request and its result, as steps of a sketch.
fn call(method: &str, params: Value, result: Value) -> String {
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let response = json!({"jsonrpc": "2.0", "id": 1, "result": result});
    format!("c {request}\ns {response}\n")
}

/// The `_meta` of a 2026-07-28 request.
fn meta(capabilities: Value) -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    })
}

fn with_property(property: &Value) -> String {
    let definitions = json!({"a/b c": {}, "Unused": {"$ref": "#/gone"}});
    let schema = json!({"type": "object", "properties": {"p": property}, "$defs": definitions});
    format!(
        "open\ntools {}\nend",
        json!({"name": "weigh", "inputSchema": {"type": "object"}, "outputSchema": schema})
    )
}

fn with_block(block: Value) -> String {
    format!(
        "open\n{}end",
        call(
            "tools/call",
            json!({"name": "weigh"}),
            json!({"content": [block]})
        )
    )
}

fn with_image(data: &str) -> String {
    with_block(json!({"type": "image", "mimeType": "image/png", "data": data}))
}

fn with_link(uri: &str) -> String {
    with_block(json!({"type": "resource_link", "name": "n", "uri": uri}))
}

/// A request for one page of `tools`, `prompts` or `resources`, and its answer.
fn page(key: &str, cursor: Option<&str>, names: &[&str], next: Option<&str>) -> String {
    let item = |name: &&str| match key {
        "resources" => json!({"name": name, "uri": format!("note:{name}")}),
        _ => json!({"name": name, "inputSchema": {"type": "object"}}),
    };
    let params = cursor.map_or(json!({}), |cursor| json!({"cursor": cursor}));
    let mut result = json!({key: names.iter().map(item).collect::<Vec<_>>()});
    if let Some(next) = next {
        result["nextCursor"] = next.into();
    }
    call(&format!("{key}/list"), params, result)
}

#[test]
fn the_labelled_captures_get_their_verdicts() {
    assert_labels_hold(&project("tests/data/content"));
}

#[test]
fn legal_schemas_pass_even_if_they_cannot_be_compiled() {
    let legal = [
        json!({"type": "string", "pattern": "^(?!-)(?<a>\\w)\\k<a>$", "format": "order-number"}),
        json!({"$ref": "https://schemas.invalid/order.json#/$defs/Order"}),
        json!({"$ref": "#/$defs/a~1b%20c"}),
        json!({"$ref": "#/properties/p/anyOf/0", "anyOf": [true]}),
        json!({"$id": "urn:inner", "$ref": "#/$defs/Inner", "$defs": {"Inner": {}}}),
        json!({"type": "array", "items": [{"type": "number"}], "additionalItems": false}),
        json!({"minimum": 0, "exclusiveMinimum": true, "nullable": true, "x-order": {"type": 3}}),
        json!({"properties": {"required": {"type": "boolean"}, "$ref": {}}, "const": {"$ref": "#/gone"}}),
        json!({"$schema": "https://schemas.invalid/dialect", "type": "decimal"}),
    ];
    for property in legal {
        assert_eq!(cause(&with_property(&property)), "ok", "{property}");
    }
}

#[test]
fn invalid_schemas_are_errors_before_any_call() {
    let invalid = [
        json!({"type": ["string", "None"]}),
        json!({"type": "string", "required": true}),
        json!({"items": {"anyOf": [{"$ref": "#/definitions/Order"}]}}),
        json!({"properties": {"inner": "string"}}),
        json!({"$defs": {"Inner": {"maxLength": "5"}}}),
        json!({"enum": "a,b"}),
    ];
    for property in invalid {
        assert_eq!(
            cause(&with_property(&property)),
            "invalid-schema",
            "{property}"
        );
    }
}

#[test]
fn media_must_be_base64_and_a_uri_must_have_a_scheme() {
    for data in ["", "AA==", "AA", "AAA=", "ab+/\ncd09\n"] {
        assert_eq!(cause(&with_image(data)), "ok", "{data}");
    }
    for data in ["A", "AA=", "AA==AA==", "ab-_", "b'AA=='", "/tmp/shot.png"] {
        assert_eq!(cause(&with_image(data)), "invalid-shape", "{data}");
    }
    for uri in ["urn:order:1", "git+ssh://host/a", "file:///my notes/été.md"] {
        assert_eq!(cause(&with_link(uri)), "ok", "{uri}");
    }
    for uri in ["", "/notes/a:b", "://host"] {
        assert_eq!(cause(&with_link(uri)), "invalid-shape", "{uri}");
    }
    let blob = json!({"type": "resource", "resource": {"uri": "note:1", "blob": "plain text!"}});
    assert_eq!(cause(&with_block(blob)), "invalid-shape");
    for (uri, expected) in [
        ("file:///work", "ok"),
        ("https://example.com/work", "invalid-shape"),
    ] {
        let answer = json!({"jsonrpc": "2.0", "id": 1, "result": {"roots": [{"uri": uri}]}});
        assert_eq!(
            cause(&format!(
                "open\ns {{~\"id\":1,\"method\":\"roots/list\"}}\nc {answer}\nend"
            )),
            expected
        );
    }
}

#[test]
fn a_mask_is_no_fault_in_a_redacted_capture_and_ordinary_text_in_any_other() {
    let home = Home::new();
    let sketches = [
        with_image("AAAA********"),
        with_link("[redacted:0a1b]*****"),
        with_property(&json!({"$ref": "#/$defs/******"})),
    ];
    for sketch in sketches {
        assert_ne!(cause(&sketch), "ok", "{sketch}");
        home.write(
            "masked.jsonl",
            capture(&sketch).replacen('{', r#"{"options":["redact"],"#, 1),
        );
        assert_eq!(
            home.check("masked.jsonl")["verdict"]["status"],
            "ok",
            "{sketch}"
        );
    }
}

#[test]
fn fresh_cursors_are_a_loop_only_if_nothing_new_comes() {
    let listing = |name_on: fn(usize) -> String| {
        let mut sketch = "open\n".to_owned();
        for number in 0..200 {
            let cursor = number.to_string();
            let cursor = (number > 0).then_some(cursor.as_str());
            sketch += &page(
                "tools",
                cursor,
                &[&name_on(number)],
                Some(&(number + 1).to_string()),
            );
        }
        check(&(sketch + "end"))
    };
    assert_eq!(
        listing(|_| "weigh".to_owned())["verdict"]["cause"],
        "pagination-loop"
    );
    let long = listing(|number| format!("weigh{number}"));
    assert_eq!(long["verdict"]["status"], "ok");
    assert!(
        findings(&long).any(|finding| finding["rule"] == "pagination-loop"),
        "{long}"
    );
}

#[test]
fn two_tools_of_one_name_are_not_called_a_change() {
    let tools = r#"tools {"name":"a","inputSchema":{"type":"object"}},{"name":"a","title":"A","inputSchema":{"type":"object"}}"#;
    let report = check(&format!("open\n{tools}\n{tools}\nend"));
    assert_eq!(
        findings(&report)
            .map(|finding| &finding["rule"])
            .collect::<Vec<_>>(),
        ["duplicate-name"]
    );
}

#[test]
fn only_an_error_about_the_handshake_shows_an_older_server() {
    let refused = |words: &str| {
        let error = json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32000, "message": words}});
        cause(&format!(
            "c {{~\"id\":1,\"method\":\"tools/call\",\"params\":{{\"name\":\"a\",$META}}}}\ns {error}\nend"
        ))
    };
    let about_the_handshake = [
        "Bad Request: Server not initialized",
        "Received request before initialization was complete",
        "method \"tools/call\" is invalid during session initialization",
        "Call initialize first",
        "Unsupported protocol version",
    ];
    for words in about_the_handshake {
        assert_eq!(refused(words), "era-mismatch", "{words}");
    }
    for words in [
        "Missing session id",
        "The database is not initialized",
        "TLS handshake failed",
    ] {
        assert_eq!(refused(words), "ok", "{words}");
    }
}

#[test]
fn a_missing_http_session_shows_an_older_server() {
    let sketch = r#"> 1 POST /mcp accept=application/json,text/event-stream mcp-protocol-version=2026-07-28 mcp-method=tools/call mcp-name=a | {~"id":1,"method":"tools/call","params":{"name":"a",$META}}
        < 1 400 content-type=application/json | {~"id":1,"error":{"code":-32600,"message":"Bad Request: Missing session ID"}}"#;
    assert_eq!(cause(sketch), "era-mismatch");
}

#[test]
fn without_sessions_tools_belong_to_the_credentials_that_listed_them() {
    let exchange = |conn: u32, token: &str, method: &str, result: Value| {
        let params = json!({"name": "weigh", "_meta": meta(json!({}))});
        let request = json!({"jsonrpc": "2.0", "id": conn, "method": method, "params": params});
        format!(
            "> {conn} POST /mcp accept=application/json,text/event-stream mcp-protocol-version=2026-07-28 \
             mcp-method={method} mcp-name=weigh authorization={token} | {request}
             < {conn} 200 content-type=application/json | {{~\"id\":{conn},\"result\":{}}}\n",
            result.to_string().replacen('{', "{$DONE,", 1)
        )
    };
    let tools = |key: &str| json!({"tools": [{"name": "weigh", "inputSchema": {"type": "object"}, "outputSchema": {"required": [key]}}]});
    let listings = exchange(1, "one", "tools/list", tools("grams"))
        + &exchange(2, "two", "tools/list", tools("ounces"));
    let result = json!({"content": [], "structuredContent": {"grams": 1}});
    for (token, expected) in [("one", "ok"), ("two", "output-mismatch")] {
        assert_eq!(
            cause(&(listings.clone() + &exchange(3, token, "tools/call", result.clone()))),
            expected
        );
    }
}

#[test]
fn a_result_is_held_against_what_its_own_request_declared() {
    let answered = |capabilities: Value, result: &Value| {
        let first = json!({"name": "a", "_meta": meta(json!({"roots": {}}))});
        let first = call(
            "tools/call",
            first,
            json!({"resultType": "complete", "content": []}),
        );
        cause(
            &(first
                + &call(
                    "tools/call",
                    json!({"name": "b", "_meta": meta(capabilities)}),
                    result.clone(),
                )
                + "end"),
        )
    };
    let asking = |method: &str, params: Value| json!({"resultType": "input_required", "inputRequests": {"q": {"method": method, "params": params}}});

    let task = json!({"resultType": "task", "taskId": "t", "status": "working"});
    assert_eq!(
        answered(
            json!({"extensions": {"io.modelcontextprotocol/tasks": {}}}),
            &task
        ),
        "ok"
    );
    assert_eq!(
        answered(
            json!({"extensions": {"io.modelcontextprotocol/ui": {}}}),
            &task
        ),
        "unknown-result-type"
    );
    assert_eq!(
        answered(
            json!({"extensions": {"com.example/parts": {}}}),
            &json!({"resultType": "part"})
        ),
        "ok"
    );

    assert_eq!(
        answered(json!({}), &asking("roots/list", json!({}))),
        "capability-mismatch"
    );
    let form = json!({"message": "?", "requestedSchema": {"type": "object", "properties": {}}});
    let form = asking("elicitation/create", form);
    assert_eq!(answered(json!({"elicitation": {}}), &form), "ok");
    assert_eq!(
        answered(json!({"elicitation": {"url": {}}}), &form),
        "capability-mismatch"
    );
    let tools = json!([{"name": "a", "inputSchema": {"type": "object"}}]);
    let sampling = asking(
        "sampling/createMessage",
        json!({"messages": [], "maxTokens": 1, "tools": tools}),
    );
    assert_eq!(
        answered(json!({"sampling": {"tools": {}}}), &sampling),
        "ok"
    );
    assert_eq!(
        answered(json!({"sampling": {}}), &sampling),
        "capability-mismatch"
    );
}

#[test]
fn a_log_message_needs_an_open_request_that_asked_for_its_level() {
    let mut params = json!({"name": "a", "_meta": meta(json!({}))});
    params["_meta"]["io.modelcontextprotocol/logLevel"] = "warning".into();
    let steps = call(
        "tools/call",
        params,
        json!({"resultType": "complete", "content": []}),
    );
    let (request, response) = steps.split_once('\n').unwrap();
    let log = |level: &str| {
        format!(
            r#"s {{~"method":"notifications/message","params":{{"level":"{level}","data":1}}}}"#
        )
    };
    assert_eq!(
        cause(&[request, &log("warning"), response].join("\n")),
        "ok"
    );
    assert_eq!(
        cause(&[request, &log("info"), response].join("\n")),
        "unrequested-log"
    );
    assert_eq!(
        cause(&[request, response, &log("error")].join("\n")),
        "unrequested-log"
    );
}

#[test]
fn diff_counts_as_removed_what_a_later_complete_listing_leaves_out() {
    let home = Home::new();
    for key in ["tools", "prompts", "resources"] {
        let first = format!(
            "open\n{}{}",
            page(key, None, &["a"], Some("2")),
            page(key, Some("2"), &["b", "c"], None)
        );
        home.sketch("old.jsonl", &first);
        let removed_after = |later: &[String]| {
            home.sketch("new.jsonl", &(first.clone() + &later.concat()));
            let report = home
                .run(&["diff", "old.jsonl", "new.jsonl", "--format", "json"])
                .json();
            let differences = report["differences"].as_array().unwrap().iter();
            let removed = differences.filter(|difference| difference["change"] == "removed");
            removed
                .map(|difference| difference["name"].as_str().unwrap().replace("note:", ""))
                .collect::<String>()
        };
        assert_eq!(removed_after(&[page(key, None, &[], None)]), "abc");
        assert_eq!(
            removed_after(&[
                page(key, None, &["a"], Some("2")),
                page(key, Some("2"), &["c"], None)
            ]),
            "b"
        );
        assert_eq!(
            removed_after(&[page(key, None, &["a"], Some("2"))]),
            "",
            "the listing is not complete"
        );
        assert_eq!(
            removed_after(&[page(key, Some("2"), &["b", "c"], None)]),
            "",
            "only the last page came again"
        );
    }
}
