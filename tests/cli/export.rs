//! Exports hold no secret, and keep the verdict.

use fastrand::Rng;
use serde_json::json;

use crate::sketch::capture;
use crate::support::{Home, all_streams, recut, utf16, with_header_field};

pub const FORMATS: [&str; 5] = ["capture", "markdown", "html", "har", "otlp"];

/// Every secret has "PLANTED" in it.
const SESSION: &str = r#"e connecting with PLANTED-first-0 to postgres://shop:PLANTED1@db/orders
    open
    tools {"name":"weigh","inputSchema":{"type":"object",\
        "properties":{"password":{"type":"string","description":"kept"}}}}
    c {~"id":5,"method":"tools/call","params":{"name":"weigh",\
        "arguments":{"password":"PLANTED-first-0","maxTokens":4096,"badge":"PLANTED2"},\
        "_meta":{"progressToken":"kept-token",\
        "traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"}}}
    S token is ghp_PLAN
    s TED30000000000000000000000000000000 ```
    s {~"id":5,"result":{"content":[{"type":"text",\
        "text":"{\"api_key\":\"PLANTED4\",\"note\":\"case PLANTED-55\"}"}]}}
    e Authorization: Bearer PLANTED6PLANTED6
    end"#;

#[test]
fn no_planted_secret_is_in_any_export() {
    let home = Home::new();
    let command = json!(["scale", "--api-key", "PLANTED7"]);
    let whole = with_header_field(&capture(SESSION), "command", command);
    home.write("c.jsonl", &whole);
    home.write("cut.jsonl", recut(whole.as_bytes(), &mut Rng::with_seed(3)));
    home.write("redact.json", r#"{"keys": ["badge"]}"#);
    for format in FORMATS {
        for source in ["c.jsonl", "cut.jsonl"] {
            let line = format!(r"export {source} --format {format} --redact-pattern 'PLANTED-\d+'");
            let exported = home.tapline(&line).exits(0).says("9 secrets masked").out;
            let all = all_streams(&exported) + &exported;
            for half in ["PLAN", "TED3"] {
                assert!(!all.contains(half), "{format}: {all}");
            }
            if format == "capture" {
                for harmless in ["\"kept\"", "kept-token", "4096"] {
                    assert!(all.contains(harmless), "{harmless} was masked");
                }
            }
        }
    }
    let unmasked = home.tapline("export c.jsonl --no-redact");
    assert_eq!(unmasked.says("Not redacted").out, whole);
}

#[test]
fn each_format_does_its_job() {
    let home = Home::new();
    home.sketch("c.jsonl", SESSION);
    let export = |format| home.run(&["export", "c.jsonl", "--format", format]);
    export("markdown")
        .says("(`stray-text`)")
        .says("````text")
        .says("2025-11-25");
    let span = export("otlp").json()["resourceSpans"][0]["scopeSpans"][0]["spans"][2].take();
    assert_eq!(span["traceId"], "0af7651916cd43dd8448eb211c80319c");
    assert_eq!(span["parentSpanId"], "b7ad6b7169203331");
    assert_eq!(
        export("har").json()["log"]["entries"][2]["request"]["url"],
        "http://stdio.invalid/scale/tools/call/weigh"
    );
    home.tapline("export c.jsonl -o c.jsonl")
        .exits(2)
        .says("never overwritten");
}

#[test]
fn a_recording_is_never_overwritten() {
    let home = Home::new();
    let plain = capture("open\nend");
    home.write("c.jsonl", &plain);
    let redacted = with_header_field(&plain, "options", json!(["redact"]));
    let later = plain.replacen(r#""tapline":1"#, r#""tapline":2,"exported":true"#, 1);
    let (torn_header, without_header) = plain.split_at(30);
    let recordings: [Vec<u8>; 12] = [
        plain.clone().into(),
        redacted.into(),
        later.clone().into(),
        r#"{"began": 5, "tapline": 3}"#.into(),
        format!("\u{feff}\r\n\r\n{plain}").into(),
        utf16(&plain, u16::to_le_bytes),
        utf16(&later, u16::to_be_bytes),
        plain.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        // How gzip starts.
        vec![0x1f, 0x8b, 8, 8],
        "{\n  \"a\": 1,\n  \"b\": [\n    2\n  ],\n  \"tapline\": 2\n}\n".into(),
        torn_header.into(),
        without_header.into(),
    ];
    for recording in recordings {
        home.write("kept.jsonl", &recording);
        for format in ["capture", "html"] {
            home.tapline(&format!("export c.jsonl --format {format} -o kept.jsonl"))
                .exits(2)
                .says("never overwritten");
        }
        assert_eq!(home.read("kept.jsonl"), recording);
    }
}

#[test]
fn an_earlier_export_is_replaced() {
    let home = Home::new();
    home.sketch("c.jsonl", SESSION);
    for format in ["capture", "markdown", "html", "har", "otlp", "capture"] {
        home.run(&["export", "c.jsonl", "--format", format, "-o", "shared"])
            .exits(0);
    }
    assert_eq!(home.check("shared")["verdict"]["cause"], "stray-text");
}
