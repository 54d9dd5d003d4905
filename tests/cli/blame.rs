//! What reports make of the blame hooks' notes. The hooks themselves are tested in `tests/sdk`.

use serde_json::{Value, json};

use crate::support::Home;

/// The step for a note that line 2 of `file` wrote `text`.
fn note(text: &str, file: &str, source: Value) -> String {
    let frame = json!({"file": file, "line": 2, "function": "main", "own": true, "source": source});
    format!(
        "! {}",
        json!({"from": "server", "event": "write", "written": text, "origin": [frame]})
    )
}

#[test]
fn a_line_comes_from_the_capture_and_never_from_a_local_file() {
    let home = Home::new();
    home.write("private.txt", "first\nfor nobody's eyes\n");
    let file = home.path("private.txt").display().to_string();
    for source in [json!(null), json!("print(greeting)")] {
        home.sketch(
            "c.jsonl",
            &format!(
                "open\n{}\ns hello\nend",
                note("hello\n", &file, source.clone())
            ),
        );
        let report = home
            .run(&["check", "c.jsonl"])
            .exits(1)
            .says("private.txt:2")
            .out;
        assert!(!report.contains("nobody"), "{report}");
        assert_eq!(
            report.contains("line 2: print(greeting)"),
            source.is_string(),
            "{report}"
        );
    }
}

#[test]
fn a_recorded_line_cannot_drive_the_terminal() {
    let home = Home::new();
    home.sketch(
        "c.jsonl",
        &format!(
            "open\n{}\ns hello\nend",
            note("hello\n", "a.py", json!("\u{1b}]0;title\u{7}"))
        ),
    );
    home.run(&["check", "c.jsonl"])
        .says(r"line 2: \x1b]0;title\x07");
}

#[test]
fn one_place_is_one_finding_whatever_its_text() {
    let home = Home::new();
    let mut steps = "open\n".to_owned();
    for (id, source) in [
        (1, json!("print(a)")),
        (2, json!("print(b)")),
        (3, json!(null)),
    ] {
        steps += &format!("{}\ns hello\n", note("hello\n", "a.py", source.clone()));
        steps += &format!("call {id}\n{}\n", note("dot", "a.py", source));
        steps += &format!("s dot{{~\"id\":{id},\"result\":{{\"content\":[]}}}}\n");
    }
    home.sketch("c.jsonl", &(steps + "end"));
    let report = home.check("c.jsonl");
    for rule in ["stray-text", "glued-text"] {
        let findings = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["rule"] == rule);
        assert_eq!(
            findings
                .map(|finding| &finding["count"])
                .collect::<Vec<_>>(),
            [3],
            "{report}"
        );
    }
}
