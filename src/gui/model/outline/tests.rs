//! Outlines of messages, as text and as rows.

use std::sync::Arc;

use serde_json::{Value, json};

use super::*;

fn payload(message: Value) -> Payload {
    Payload::of_message(Json::parse(message.to_string()).unwrap())
}

fn of_text(text: &str) -> Outline {
    let content = json!([{"type": "text", "text": text}]);
    Outline::rendered(&payload(json!({"id": 1, "result": {"content": content}})))
}

/// The rows, where every character is 10 wide.
fn rows(outline: &Outline, width: f32, toggled: Toggled) -> Vec<&str> {
    let room = Room {
        width,
        row_height: 20.0,
        picture_rows: 5,
        toggled,
        metrics: Arc::new(Metrics::measure(|_, _| 10.0)),
    };
    let layout = Layout::new(outline, room);
    let text_of = |row| &outline.text[layout.span(outline, row)];
    (0..layout.rows.len()).map(text_of).collect()
}

#[test]
fn markdown_loses_its_marks_and_shows_every_address() {
    let outline = of_text(
        "## Fees\nSee [the list](https://a.example/x) ![logo](https://a.example/l.png)\n\n\
         1. **one**\n   - `two`\n\n| kg | fee |\n|---|---|\n| 1000 | 5 |\n\n<b>raw</b>",
    );
    let expected = "Fees\n\n\
        See the list <https://a.example/x> image: logo <https://a.example/l.png>\n\n\
        1. one\n   • two\n\nkg   │ fee\n1000 │ 5\n\n<b>raw</b>\n";
    assert_eq!(outline.text.split_once('\n').unwrap().1, expected);
}

#[test]
fn code_and_logs_are_not_taken_for_markdown() {
    let code = "import os\n# add them\ndef add(*args, **kwargs):\n    return a ** b ** c\n";
    assert_eq!(of_text(code).text, format!("Text  70 B\n{code}"));
}

#[test]
fn json_in_text_is_a_tree_with_its_escapes_decoded_and_a_path_into_it() {
    let outline = of_text(r#"{"rows": [{"city": "Z\u00fcrich"}]}"#);
    let line = outline.line_at(outline.text.find("Zürich").unwrap());
    assert_eq!(&outline.text[outline.span(line)], "city: \"Zürich\"");
    assert_eq!(
        outline.path(line).unwrap(),
        "$.result.content[0].text.rows[0].city"
    );
    assert_eq!(outline.part(line).unwrap().as_text(), Some("Zürich"));
}

#[test]
fn the_items_of_a_long_list_start_closed_and_open_for_a_hit() {
    let items: Vec<Value> = (0..100).map(|id| json!({"id": id, "kg": id * 7})).collect();
    let outline = Outline::tree(&payload(json!({"rows": items})).json.unwrap());
    let mut toggled = Toggled::new();
    assert_eq!(rows(&outline, 900.0, toggled.clone()).len(), 101);
    assert_eq!(outline.glimpse(1), "id: 0, kg: 0");

    outline.reveal(
        outline.line_at(outline.text.find("693").unwrap()),
        &mut toggled,
    );
    assert_eq!(
        rows(&outline, 900.0, toggled)[100..],
        ["99: ", "id: 99", "kg: 693"]
    );
}

#[test]
fn rows_break_after_a_space_and_lose_nothing() {
    let line = "pack my box with 五十二 dozen_liquor_jugs_and_more";
    let outline = Outline::rendered(&Payload::of_bytes(line.into()));
    let rows = rows(&outline, 120.0, Toggled::new());
    assert_eq!(rows[..2], ["pack my box ", "with 五十二 "]);
    assert_eq!(rows.concat(), line);
}

#[test]
fn hidden_characters_are_spelled_out_and_deep_json_is_no_danger() {
    assert!(
        of_text("a\u{202e}b\x1b[2J")
            .text
            .ends_with("a\\u{202e}b\\x1b[2J\n")
    );
    let deep = format!("{}7{}", "[".repeat(100_000), "]".repeat(100_000));
    assert!(of_text(&deep).text.contains("[7]"));
    assert!(
        of_text(&format!("## a\n{}b", "> ".repeat(50_000)))
            .text
            .ends_with("b\n")
    );
}

#[test]
fn a_server_cannot_choose_the_kind_of_a_saved_file() {
    assert_eq!(
        Part::binary(b"MZ".into(), "application/x-exe").name,
        "data.bin"
    );
    assert_eq!(Part::binary(b"RIFF".into(), "audio/x-wav").name, "data.wav");
}
