//! Input that is huge, hostile or saved by another tool gets a short, true report.

use crate::support::{Home, project};

fn verdict(sketch: &str) -> serde_json::Value {
    let home = Home::new();
    home.sketch("c.jsonl", sketch);
    let ran = home.run(&["check", "c.jsonl", "--format", "json"]);
    assert!(
        ran.out.len() < 60_000,
        "a report of {} bytes",
        ran.out.len()
    );
    ran.json()["verdict"].take()
}

#[test]
fn deep_nesting_is_not_the_servers_fault() {
    let deep = format!("{}{}", "[".repeat(500_000), "]".repeat(500_000));
    let answer =
        format!(r#"s {{~"id":5,"result":{{"content":[],"structuredContent":{{"a":{deep}}}}}}}"#);
    let tool = r#"tools {"name":"weigh","inputSchema":{"type":"object"},"outputSchema":{"type":"object"}}"#;
    assert_eq!(
        verdict(&format!("open\n{tool}\ncall 5\n{answer}\nend"))["status"],
        "ok"
    );
}

#[test]
fn what_is_not_json_stays_an_error_however_long() {
    let endless = format!(
        "s {{⏎\"jsonrpc\": \"2.0\",⏎{}",
        "\"key\": {⏎".repeat(100_000)
    );
    let distinct = format!(
        "S {}",
        (0..300_000)
            .map(|line| format!("line {line}⏎"))
            .collect::<String>()
    );
    for noise in [
        format!("s {}", "{".repeat(2_000_000)),
        format!("s {}", "{~\"id\":".repeat(100_000)),
        endless,
        distinct,
    ] {
        assert_eq!(
            verdict(&format!("open\n{noise}\nend"))["status"],
            "error",
            "{}",
            &noise[..20]
        );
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
    let level = |n: usize| {
        format!(
            r##""d{n}":{{"allOf":[{{"$ref":"#/$defs/d{0}"}},{{"$ref":"#/$defs/d{0}"}}]}}"##,
            n + 1
        )
    };
    let levels = (0..60).map(level).collect::<Vec<_>>().join(",");
    let tool = format!(
        r##"{{"name":"weigh","inputSchema":{{"type":"object","$ref":"#/$defs/d0","$defs":{{{levels},"d60":{{}}}}}}}}"##
    );
    assert_eq!(
        verdict(&format!(
            "open\ntools {tool}\ncall 5\ns {{~\"id\":5,\"result\":{{\"content\":[]}}}}\nend"
        ))["status"],
        "ok"
    );
}

#[test]
fn a_capture_that_passed_through_an_editor_keeps_its_verdict() {
    let (home, clean) = (
        Home::new(),
        std::fs::read_to_string(project("tests/data/format-1.jsonl")).unwrap(),
    );
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    let (spaced, torn) = (
        clean.replace('\n', "\n\n"),
        format!("{clean}{{\"t\":99999999,\"from\":\"ser"),
    );
    let expected = home.check(project("tests/data/format-1.jsonl"));
    for saved in [
        windows.as_bytes(),
        &utf16(u16::to_le_bytes),
        &utf16(u16::to_be_bytes),
        spaced.as_bytes(),
        clean.trim_end().as_bytes(),
        torn.as_bytes(),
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
            assert_eq!(
                home.run(&[command, "file"])
                    .exits(2)
                    .says(words)
                    .err
                    .lines()
                    .count(),
                1,
                "{command}"
            );
        }
    }
}
