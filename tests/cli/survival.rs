//! Input that is huge, hostile or saved by another tool gets a short, true report.

use serde_json::{Value, json};

use crate::support::{Home, project, utf16};

/// In bytes.
const LONGEST_REPORT: usize = 60_000;

fn verdict(sketch: &str) -> Value {
    let home = Home::new();
    home.sketch("c.jsonl", sketch);
    let ran = home.tapline("check c.jsonl --format json");
    let size = ran.out.len();
    assert!(size < LONGEST_REPORT, "a report of {size} bytes");
    ran.json()["verdict"].take()
}

#[test]
fn deep_nesting_is_not_the_servers_fault() {
    let deep = format!("{}{}", "[".repeat(500_000), "]".repeat(500_000));
    let answer =
        format!(r#"s {{~"id":5,"result":{{"content":[],"structuredContent":{{"a":{deep}}}}}}}"#);
    let tool = json!({
        "name": "weigh",
        "inputSchema": {"type": "object"},
        "outputSchema": {"type": "object"},
    });
    let session = format!("open\ntools {tool}\ncall 5\n{answer}\nend");
    assert_eq!(verdict(&session)["status"], "ok");
}

#[test]
fn what_is_not_json_stays_an_error_however_long() {
    let open_objects = "\"key\": {⏎".repeat(100_000);
    let distinct_lines: String = (0..300_000).map(|line| format!("line {line}⏎")).collect();
    for noise in [
        format!("s {}", "{".repeat(2_000_000)),
        format!("s {}", "{~\"id\":".repeat(100_000)),
        format!("s {{⏎\"jsonrpc\": \"2.0\",⏎{open_objects}"),
        format!("S {distinct_lines}"),
    ] {
        let verdict = verdict(&format!("open\n{noise}\nend"));
        assert_eq!(verdict["status"], "error", "{noise:.20}");
    }
}

#[test]
fn many_unanswered_requests_are_one_finding() {
    let pings: String = (1..100_000)
        .map(|id| format!(r#"{{~"id":{id},"method":"ping"}}⏎"#))
        .collect();
    assert_eq!(
        verdict(&format!("open\nC {pings}\n+70"))["cause"],
        "unanswered-request"
    );
}

#[test]
fn a_schema_built_to_explode_is_skipped() {
    // Each level refers twice to the next, so a validator would visit the last 2^60 times.
    let mut schema = json!({"type": "object", "$ref": "#/$defs/d0"});
    for level in 0..60 {
        let next = json!({"$ref": format!("#/$defs/d{}", level + 1)});
        schema["$defs"][format!("d{level}")] = json!({"allOf": [next, next]});
    }
    schema["$defs"]["d60"] = json!({});
    let tool = json!({"name": "weigh", "inputSchema": schema});
    let answer = r#"s {~"id":5,"result":{"content":[]}}"#;
    let session = format!("open\ntools {tool}\ncall 5\n{answer}\nend");
    assert_eq!(verdict(&session)["status"], "ok");
}

#[test]
fn a_capture_that_passed_through_an_editor_keeps_its_verdict() {
    let home = Home::new();
    let original = project("tests/data/format-1.jsonl");
    let expected = home.check(&original);
    let clean = std::fs::read_to_string(original).unwrap();
    let crlf = clean.replace('\n', "\r\n");
    for saved in [
        utf16(&crlf, u16::to_le_bytes),
        utf16(&crlf, u16::to_be_bytes),
        format!("\u{feff}{crlf}").into(),
        clean.replace('\n', "\n\n").into(),
        clean.trim_end().into(),
        format!(r#"{clean}{{"t":99999999,"from":"ser"#).into(),
    ] {
        home.write("saved.jsonl", saved);
        assert_eq!(home.check("saved.jsonl"), expected);
    }
}

#[test]
fn what_is_no_capture_gets_one_clear_line() {
    let home = Home::new();
    let files: [(&[u8], _); 4] = [
        (b"", "empty"),
        (b"\x89PNG\r\n\x1a\n", "not a Tapline capture"),
        (b"{\"a\":1}\n", "not a Tapline capture"),
        (b"{\"tapline\":2}\n", "upgrade"),
    ];
    for (content, words) in files {
        home.write("file", content);
        for command in ["check", "show", "export", "mock", "replay", "open"] {
            let ran = home.run(&[command, "file"]).exits(2).says(words);
            assert_eq!(ran.err.lines().count(), 1, "{command}");
        }
    }
}
