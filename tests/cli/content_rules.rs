//! The rules about content and capabilities, beyond their one case and near miss.

use serde_json::{Value, json};

use crate::labels::{assert_labels_hold, findings, says};
use crate::sketch::capture;
use crate::support::{Home, column, project, report_of, with_header_field};

/// The rule that the verdict names, or `ok`.
fn cause(sketch: &str) -> String {
    let cause = &report_of(sketch)["verdict"]["cause"];
    cause.as_str().unwrap_or("ok").to_owned()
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

/// A session that lists a tool whose output schema has this property.
fn with_property(property: &Value) -> String {
    let definitions = json!({"a/b c": {}, "Unused": {"$ref": "#/gone"}});
    let schema = json!({"type": "object", "properties": {"p": property}, "$defs": definitions});
    let tool = json!({"name": "weigh", "inputSchema": {"type": "object"}, "outputSchema": schema});
    format!("open\ntools {tool}\nend")
}

/// A session in which a tool returns this block of content.
fn with_block(block: Value) -> String {
    let result = json!({"content": [block]});
    let steps = call("tools/call", json!({"name": "weigh"}), result);
    format!("open\n{steps}end")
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
        json!({
            "properties": {"required": {"type": "boolean"}, "$ref": {}},
            "const": {"$ref": "#/gone"},
        }),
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
}

#[test]
fn a_root_must_be_a_file() {
    for (uri, expected) in [
        ("file:///work", "ok"),
        ("https://example.com/work", "invalid-shape"),
    ] {
        let question = r#"{~"id":1,"method":"roots/list"}"#;
        let answer = json!({"jsonrpc": "2.0", "id": 1, "result": {"roots": [{"uri": uri}]}});
        let session = format!("open\ns {question}\nc {answer}\nend");
        assert_eq!(cause(&session), expected);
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
        let redacted = with_header_field(&capture(&sketch), "options", json!(["redact"]));
        home.write("masked.jsonl", redacted);
        assert_eq!(
            home.check("masked.jsonl")["verdict"]["status"],
            "ok",
            "{sketch}"
        );
    }
}

#[test]
fn fresh_cursors_are_a_loop_only_if_nothing_new_comes() {
    let same = report_of(&long_listing(|_| "weigh".to_owned()));
    assert_eq!(same["verdict"]["cause"], "pagination-loop");

    let new = report_of(&long_listing(|number| format!("weigh{number}")));
    assert_eq!(new["verdict"]["status"], "ok");
    let is_noted = findings(&new).any(|finding| finding["rule"] == "pagination-loop");
    assert!(is_noted, "{new}");
}

/// A session with 200 pages of one tool each, whose name is `name_on` of the page's number.
fn long_listing(name_on: fn(usize) -> String) -> String {
    let mut sketch = "open\n".to_owned();
    let mut cursor = None;
    for number in 0..200 {
        let next = (number + 1).to_string();
        sketch += &page("tools", cursor.as_deref(), &[&name_on(number)], Some(&next));
        cursor = Some(next);
    }
    sketch + "end"
}

#[test]
fn two_tools_of_one_name_are_not_called_a_change() {
    let tools = r#"tools {"name":"a","inputSchema":{"type":"object"}},\
        {"name":"a","title":"A","inputSchema":{"type":"object"}}"#;
    let report = report_of(&format!("open\n{tools}\n{tools}\nend"));
    assert_eq!(column(&report["findings"], "rule"), ["duplicate-name"]);
}

#[test]
fn only_an_error_about_the_handshake_shows_an_older_server() {
    let request = r#"c {~"id":1,"method":"tools/call","params":{"name":"a",$META}}"#;
    let refused = |words: &str| {
        let error = json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32000, "message": words}});
        cause(&format!("{request}\ns {error}\nend"))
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
    let sketch = r#"> 1 POST /mcp accept=$BOTH \
            mcp-protocol-version=2026-07-28 mcp-method=tools/call mcp-name=a | \
            {~"id":1,"method":"tools/call","params":{"name":"a",$META}}
        < 1 400 content-type=application/json | \
            {~"id":1,"error":{"code":-32600,"message":"Bad Request: Missing session ID"}}"#;
    assert_eq!(cause(sketch), "era-mismatch");
}

/// An HTTP exchange of 2026-07-28 whose request carries this token.
fn exchange(conn: u32, token: &str, method: &str, result: &Value) -> String {
    let params = json!({"name": "weigh", "_meta": meta(json!({}))});
    let request = json!({"jsonrpc": "2.0", "id": conn, "method": method, "params": params});
    let result = result.to_string().replacen('{', "{$DONE,", 1);
    format!(
        "> {conn} POST /mcp accept=$BOTH mcp-protocol-version=2026-07-28 \
            mcp-method={method} mcp-name=weigh authorization={token} | {request}
        < {conn} 200 content-type=application/json | {{~\"id\":{conn},\"result\":{result}}}\n"
    )
}

#[test]
fn without_sessions_tools_belong_to_the_credentials_that_listed_them() {
    let requiring = |key: &str| {
        json!({"tools": [{
            "name": "weigh",
            "inputSchema": {"type": "object"},
            "outputSchema": {"required": [key]},
        }]})
    };
    let first = exchange(1, "one", "tools/list", &requiring("grams"));
    let second = exchange(2, "two", "tools/list", &requiring("ounces"));
    let result = json!({"content": [], "structuredContent": {"grams": 1}});
    for (token, expected) in [("one", "ok"), ("two", "output-mismatch")] {
        let call = exchange(3, token, "tools/call", &result);
        assert_eq!(cause(&format!("{first}{second}{call}")), expected);
    }
}

/// The cause when a call that declares `capabilities` gets this result. An earlier call declares
/// roots, which must not count for this one.
fn cause_with(capabilities: Value, result: &Value) -> String {
    let params = |name: &str, capabilities| json!({"name": name, "_meta": meta(capabilities)});
    let done = json!({"resultType": "complete", "content": []});
    let earlier = call("tools/call", params("a", json!({"roots": {}})), done);
    let this = call("tools/call", params("b", capabilities), result.clone());
    cause(&format!("{earlier}{this}end"))
}

fn asking(method: &str, params: Value) -> Value {
    let question = json!({"method": method, "params": params});
    json!({"resultType": "input_required", "inputRequests": {"q": question}})
}

#[test]
fn a_result_type_needs_an_extension_that_its_own_request_declared() {
    let task = json!({"resultType": "task", "taskId": "t", "status": "working"});
    let part = json!({"resultType": "part"});
    for (extension, result, expected) in [
        ("io.modelcontextprotocol/tasks", &task, "ok"),
        ("io.modelcontextprotocol/ui", &task, "unknown-result-type"),
        ("com.example/parts", &part, "ok"),
    ] {
        let declared = json!({"extensions": {extension: {}}});
        assert_eq!(cause_with(declared, result), expected, "{extension}");
    }
}

#[test]
fn a_question_needs_a_capability_that_its_own_request_declared() {
    let roots = asking("roots/list", json!({}));
    let form = json!({"message": "?", "requestedSchema": {"type": "object", "properties": {}}});
    let form = asking("elicitation/create", form);
    let tools = json!([{"name": "a", "inputSchema": {"type": "object"}}]);
    let sampling = json!({"messages": [], "maxTokens": 1, "tools": tools});
    let sampling = asking("sampling/createMessage", sampling);
    let mismatch = "capability-mismatch";
    for (declared, result, expected) in [
        (json!({}), &roots, mismatch),
        (json!({"elicitation": {}}), &form, "ok"),
        (json!({"elicitation": {"url": {}}}), &form, mismatch),
        (json!({"sampling": {"tools": {}}}), &sampling, "ok"),
        (json!({"sampling": {}}), &sampling, mismatch),
    ] {
        assert_eq!(cause_with(declared, result), expected, "{result}");
    }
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
    for key in ["tools", "prompts", "resources"] {
        let first_page = page(key, None, &["a"], Some("2"));
        let last_page = page(key, Some("2"), &["b", "c"], None);
        let old = format!("open\n{first_page}{last_page}");
        let removed_after = |later: &str| removed_between(&old, &format!("{old}{later}"));

        assert_eq!(removed_after(&page(key, None, &[], None)), "abc");
        let without_b = page(key, Some("2"), &["c"], None);
        assert_eq!(removed_after(&format!("{first_page}{without_b}")), "b");
        // Neither page is a complete listing by itself.
        assert_eq!(removed_after(&first_page), "");
        assert_eq!(removed_after(&last_page), "");
    }
}

/// The names that `diff` reports as removed from one sketch to the other, joined.
fn removed_between(old: &str, new: &str) -> String {
    let home = Home::new();
    home.sketch("old.jsonl", old);
    home.sketch("new.jsonl", new);
    let report = home
        .tapline("diff old.jsonl new.jsonl --format json")
        .json();
    let differences = report["differences"].as_array().unwrap().iter();
    differences
        .filter(|difference| difference["change"] == "removed")
        .map(|difference| difference["name"].as_str().unwrap().replace("note:", ""))
        .collect()
}

/// The cause for a tool whose schema has these keywords, and a property that refers to `reference`.
fn cause_of_reference(mut schema: Value, reference: &str) -> String {
    schema["type"] = "object".into();
    schema["properties"] = json!({"p": {"$ref": reference}});
    let tool = json!({"name": "weigh", "inputSchema": schema});
    cause(&format!("open\ntools {tool}\nend"))
}

#[test]
fn a_reference_to_an_anchor_needs_that_anchor() {
    for named in [
        json!({"$anchor": "unit"}),
        json!({"$dynamicAnchor": "unit"}),
        json!({"$id": "#unit"}),
        json!({"id": "#unit"}),
    ] {
        let schema = json!({"$defs": {"Unit": named}});
        for legal in ["#unit", "#%75nit", "#", "other.json#mass"] {
            assert_eq!(
                cause_of_reference(schema.clone(), legal),
                "ok",
                "{named} {legal}"
            );
        }
        assert_eq!(
            cause_of_reference(schema, "#mass"),
            "invalid-schema",
            "{named}"
        );
    }
}

#[test]
fn a_reference_through_the_schemas_own_id_is_followed() {
    for (id, document) in [
        ("https://scale.invalid/a/in", "https://scale.invalid/a/in"),
        ("https://scale.invalid/a/in#", "../a/in"),
        ("urn:scale:in", "urn:scale:in"),
        ("in.json", "in.json"),
    ] {
        let schema = json!({"$id": id, "$defs": {"Unit": {"$anchor": "unit"}}});
        let cause_with = |end| cause_of_reference(schema.clone(), &format!("{document}{end}"));
        for legal in ["", "#/$defs/Unit", "#unit", "2#/$defs/Mass"] {
            assert_eq!(cause_with(legal), "ok", "{id} {legal}");
        }
        for dangling in ["#/$defs/Mass", "#mass"] {
            assert_eq!(cause_with(dangling), "invalid-schema", "{id} {dangling}");
        }
    }
}

/// A handshake in which both sides declare tasks.
const OPEN_WITH_TASKS: &str = r#"
    c {~"id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25",\
        "capabilities":{"sampling":{},"tasks":{"requests":{"sampling":{"createMessage":{}}}}},\
        "clientInfo":{"name":"desk","version":"1"}}}
    s {~"id":0,"result":{"protocolVersion":"2025-11-25",\
        "capabilities":{"tools":{},"tasks":{"requests":{"tools":{"call":{}}}}},\
        "serverInfo":{"name":"scale","version":"1"}}}
    c {~"method":"notifications/initialized"}"#;

/// A task that has just begun.
fn new_task() -> Value {
    let time = "2026-03-01T10:00:00Z";
    json!({"taskId": "job", "status": "working", "createdAt": time, "lastUpdatedAt": time, "ttl": 9000})
}

#[test]
fn the_result_of_a_task_has_the_shape_of_a_tools_result() {
    let params = json!({"name": "weigh", "task": {}});
    let begun = call("tools/call", params, json!({"task": new_task()}));
    let cause_with = |task: &str, result: Value| {
        let fetched = call("tasks/result", json!({"taskId": task}), result);
        let fetched = fetched.replace(r#""id":1"#, r#""id":2"#);
        cause(&format!("{OPEN_WITH_TASKS}\n{begun}{fetched}end"))
    };
    assert_eq!(cause_with("job", json!({"content": []})), "ok");
    assert_eq!(
        cause_with("job", json!({"content": "7 kg"})),
        "invalid-shape"
    );
    assert_eq!(cause_with("job", json!({})), "invalid-shape");
    // Nothing says what kind of request began this one.
    assert_eq!(cause_with("older", json!({})), "ok");
}

#[test]
fn a_task_of_the_servers_inside_a_tool_call_has_its_own_shape() {
    let task = new_task();
    let cause_with = |result: Value| {
        cause(&format!(
            r#"{OPEN_WITH_TASKS}
            tools {{"name":"weigh","inputSchema":{{"type":"object"}},"outputSchema":{{"type":"object"}}}}
            call 1
            s {{~"id":5,"method":"sampling/createMessage",\
                "params":{{"messages":[],"maxTokens":9,"task":{{}}}}}}
            c {{~"id":5,"result":{{"task":{task}}}}}
            s {{~"id":6,"method":"tasks/result","params":{{"taskId":"job"}}}}
            c {{~"id":6,"result":{result}}}
            s {{~"id":1,"result":{{"content":[],"structuredContent":{{}}}}}}
            end"#
        ))
    };
    let text = json!({"type": "text", "text": "7 kg"});
    let sampled = json!({"role": "assistant", "model": "m", "content": text});
    assert_eq!(cause_with(sampled), "ok");
    assert_eq!(cause_with(json!({"content": [text]})), "invalid-shape");
}

#[test]
fn a_completed_task_of_the_extension_holds_a_tools_result() {
    let meta = meta(json!({"extensions": {"io.modelcontextprotocol/tasks": {}}}));
    let mut task = new_task();
    task["resultType"] = "task".into();
    let begun = call(
        "tools/call",
        json!({"name": "weigh", "_meta": meta}),
        task.clone(),
    );
    task["resultType"] = "complete".into();
    task["status"] = "completed".into();
    for (content, expected) in [
        (json!([]), "ok"),
        (json!([{"type": "text"}]), "invalid-shape"),
    ] {
        task["result"] = json!({"content": content});
        let polled = call(
            "tasks/get",
            json!({"taskId": "job", "_meta": meta}),
            task.clone(),
        );
        let polled = polled.replace(r#""id":1"#, r#""id":2"#);
        assert_eq!(cause(&format!("{begun}{polled}end")), expected);
        let pushed = json!({"jsonrpc": "2.0", "method": "notifications/tasks", "params": task});
        assert_eq!(cause(&format!("{begun}s {pushed}\nend")), expected);
    }
}

#[test]
fn a_subscription_is_over_once_the_server_has_ended_it() {
    let listen = r#"c {~"id":4,"method":"subscriptions/listen",\
        "params":{"notifications":{"promptsListChanged":true},$META}}"#;
    let acknowledge = r#"s {~"method":"notifications/subscriptions/acknowledged",\
        "params":{"notifications":{"promptsListChanged":true},$ID}}"#;
    let change = r#"s {~"method":"notifications/prompts/list_changed","params":{$ID}}"#;
    let answer = r#"s {~"id":4,"result":{"resultType":"complete",$ID}}"#;
    let server_cancels = r#"s {~"method":"notifications/cancelled","params":{"requestId":4,$ID}}"#;
    let client_cancels = r#"c {~"method":"notifications/cancelled","params":{"requestId":4}}"#;
    let is_reported = |steps: &[&str]| {
        let id = r#""_meta":{"io.modelcontextprotocol/subscriptionId":4}"#;
        let steps = format!("{listen}\n{acknowledge}\n{}\nend", steps.join("\n"));
        let report = report_of(&steps.replace("$ID", id));
        findings(&report).any(|finding| says(finding, "had already ended"))
    };
    assert!(is_reported(&[answer, change]));
    assert!(is_reported(&[server_cancels, change]));
    assert!(is_reported(&[client_cancels, answer, change]));

    assert!(!is_reported(&[change, answer]));
    assert!(!is_reported(&[client_cancels, change, answer]));
    assert!(!is_reported(&[answer, listen, acknowledge, change]));
    assert!(!is_reported(&[
        client_cancels,
        listen,
        answer,
        acknowledge,
        change
    ]));
}

#[test]
fn hidden_text_in_an_item_with_no_name_is_placed_in_its_listing() {
    let hidden = "plain\u{202e}text";
    for (key, item, words) in [
        (
            "tools",
            json!({"description": hidden}),
            "an item of tools/list that has no name",
        ),
        (
            "resources",
            json!({"uri": "note:a", "title": hidden}),
            "note:a",
        ),
    ] {
        let steps = call(&format!("{key}/list"), json!({}), json!({key: [item]}));
        let report = report_of(&format!("open\n{steps}end"));
        let finding = findings(&report).find(|finding| finding["rule"] == "hidden-text");
        assert!(says(finding.unwrap(), words), "{report}");
    }
}
