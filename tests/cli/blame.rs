//! What reports make of the blame hooks' notes. The hooks themselves are tested in `tests/sdk`.

use serde_json::{Value, json};

use crate::labels::findings;
use crate::support::{Home, report_of};

/// The step for a note that line 2 of `file` wrote `text`.
fn note(text: &str, file: &str, source: &Value) -> String {
    let frame = json!({"file": file, "line": 2, "function": "main", "own": true, "source": source});
    let record = json!({"from": "server", "event": "write", "written": text, "origin": [frame]});
    format!("! {record}")
}

/// A session with one stray line, which a note blames on `file`.
fn blamed_session(file: &str, source: &Value) -> String {
    format!("open\n{}\ns hello\nend", note("hello\n", file, source))
}

#[test]
fn a_line_comes_from_the_capture_and_never_from_a_local_file() {
    let home = Home::new();
    home.write("private.txt", "first\nfor nobody's eyes\n");
    let file = home.path("private.txt").display().to_string();
    for source in [json!(null), json!("print(greeting)")] {
        home.sketch("c.jsonl", &blamed_session(&file, &source));
        let checked = home.tapline("check c.jsonl");
        let report = checked.exits(1).says("private.txt:2").out;
        assert!(!report.contains("nobody"), "{report}");
        let quotes_line = report.contains("line 2: print(greeting)");
        assert_eq!(quotes_line, source.is_string(), "{report}");
    }
}

#[test]
fn a_recorded_line_cannot_drive_the_terminal() {
    let home = Home::new();
    let source = json!("\u{1b}]0;title\u{7}");
    home.sketch("c.jsonl", &blamed_session("a.py", &source));
    home.tapline("check c.jsonl")
        .says(r"line 2: \x1b]0;title\x07");
}

#[test]
fn one_place_is_one_finding_whatever_its_text() {
    let mut steps = "open\n".to_owned();
    let sources = [json!("print(a)"), json!("print(b)"), json!(null)];
    for (id, source) in (1..).zip(&sources) {
        steps += &format!("{}\ns hello\n", note("hello\n", "a.py", source));
        steps += &format!("call {id}\n{}\n", note("dot", "a.py", source));
        steps += &format!("s dot{{~\"id\":{id},\"result\":{{\"content\":[]}}}}\n");
    }
    let report = report_of(&(steps + "end"));
    for rule in ["stray-text", "glued-text"] {
        let counts: Vec<_> = findings(&report)
            .filter(|finding| finding["rule"] == rule)
            .map(|finding| &finding["count"])
            .collect();
        assert_eq!(counts, [3], "{report}");
    }
}
