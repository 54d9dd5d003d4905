//! `demo`, `ls`, `show`, `check`, `explain` and the housekeeping.

use std::fs::File;
use std::time::UNIX_EPOCH;

use serde_json::{Value, json};

use crate::support::{Home, Ran, column, finish, project};

const SESSION: &str = r#"open
    call 5
    e warming up
    +2
    s {~"id":5,"result":{"content":[{"type":"text","text":"Zwölf Gramm"}]}}
    call "6"
    s {~"id":"6","error":{"code":-32603,"message":"jammed"}}
    s \x1b]0;title\x07 <b>
    end"#;

fn home_with_session() -> Home {
    let home = Home::new();
    home.sketch("captures/one.jsonl", SESSION);
    home
}

#[test]
fn the_demo_reports_its_fault() {
    Home::new()
        .tapline("demo --no-window")
        .exits(0)
        .says("error[glued-text]")
        .says("^^^^^^^^^^^^");
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_display_the_window_points_to_show() {
    Home::new().run(&[]).exits(2).says("tapline show");
}

#[test]
fn show_pairs_and_times_calls() {
    let shown = home_with_session().tapline("show --format json");
    let events = shown.exits(0).json_lines();
    let response = json!({
        "n": 6,
        "line": 8,
        "kind": "response",
        "method": "tools/call",
        "id": 5,
        "pair": 4,
        "latency_us": 2_003_000,
    });
    assert_includes(&events[5], &response);
    assert_eq!(events[8]["rules"], json!(["stray-text"]));
}

#[test]
fn filters_select_events() {
    let home = home_with_session();
    for (filter, expected) in [
        ("tool:weigh status:error", &[7, 8][..]),
        ("latency>1s kind:response", &[6]),
        ("ZWÖLF", &[6]),
        ("\"warming up\"|jammed", &[5, 8]),
        ("from:server -kind:response|process", &[9]),
        ("rule:stray-text", &[9]),
        ("method:init* size>140b", &[1]),
        ("id:6", &[7, 8]),
    ] {
        let shown = home.run(&["show", "--format", "json", "--filter", filter]);
        assert_eq!(column(&shown.json_lines(), "n"), expected, "{filter}");
    }
    home.tapline("show --filter metod:ping")
        .exits(2)
        .says("did you mean method");
}

#[test]
fn traffic_stays_text_and_colour_stays_out_of_pipes() {
    let home = home_with_session();
    for line in [
        "show",
        "check",
        "ls",
        "check --format junit",
        "show --format json",
    ] {
        assert!(!home.tapline(line).out.contains(['\x1b', '\x07']), "{line}");
    }
    let forced = finish(home.command(&["show"]).env("CLICOLOR_FORCE", "1"));
    let coloured = Ran::from(forced).says("\x1b[").out;
    assert!(!coloured.contains("\x1b]"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let home = Home::new();
    home.sketch("captures/long.jsonl", &"e a line\n".repeat(20_000));
    let mut show = home.start(&["show"]);
    show.close_output();
    assert_eq!(Ran::from(show.finish(b"")).exits(0).err, "");
}

#[test]
fn the_gate_follows_its_flags() {
    let home = home_with_session();
    home.tapline("check").exits(1);
    home.tapline("check --allow stray-text").exits(0);
    home.tapline("check --allow stray-txt")
        .exits(2)
        .says("did you mean stray-text");
    home.tapline("check --format junit")
        .exits(1)
        .says(r#"<failure type="stray-text""#)
        .says("&lt;b&gt;");
    let sarif = home.tapline("check --format sarif").json();
    assert_eq!(sarif["runs"][0]["results"][0]["ruleId"], "stray-text");
    home.sketch("odd.jsonl", "open 2025-01-15\ncall 1\nend");
    home.tapline("check odd.jsonl").exits(0);
    home.tapline("check odd.jsonl --fail-on warning").exits(1);
}

#[test]
fn a_capture_is_named_by_path_name_server_or_pipe() {
    let home = home_with_session();
    let expected = home.check("captures/one.jsonl");
    assert_eq!(home.check("one"), expected);
    assert_eq!(home.check("scale"), expected);
    let capture = home.read("captures/one.jsonl");
    let piped = home.feed(&["check", "-", "--format", "json"], capture);
    assert_eq!(Ran::from(piped).json(), expected);
    home.tapline("check two").exits(2).says("tapline ls");
}

#[test]
fn prune_deletes_only_what_it_is_asked_to() {
    let home = home_with_session();
    home.sketch("captures/old.jsonl", "end");
    home.write("captures/notes.jsonl", "mine");
    let old = File::options()
        .write(true)
        .open(home.path("captures/old.jsonl"));
    old.unwrap().set_modified(UNIX_EPOCH).unwrap();
    home.tapline("prune").exits(2);
    home.tapline("prune --max-size 0 --dry-run")
        .says("Would delete 2");
    home.tapline("prune --older-than 30d")
        .exits(0)
        .says("old\nDeleted 1");
    home.tapline("prune --max-size 1kb").says("Deleted 1");
    assert_eq!(home.captures(), [home.path("captures").join("notes.jsonl")]);
}

#[test]
fn files_with_no_header_are_reported_and_pruned() {
    let home = Home::new();
    home.write("captures/empty.jsonl", "");
    home.write("captures/cut.jsonl", r#"{"tapline":1,"star"#);
    home.write("captures/zeros.jsonl", [0; 40]);
    home.write("captures/shop-20261201-093000.jsonl", "anything");
    home.tapline("ls").exits(0).says("4 files with no header");
    let listed = home.tapline("ls --format json");
    assert_eq!(listed.says("4 files with no header").json(), json!([]));
    home.tapline("prune --max-size 0")
        .exits(0)
        .says("Deleted 4");
    assert!(home.captures().is_empty());
}

#[test]
#[cfg(unix)]
fn a_live_file_is_not_pruned_even_with_no_header() {
    let home = Home::new();
    home.write("captures/starting.jsonl", "");
    let recorder = File::open(home.path("captures/starting.jsonl")).unwrap();
    recorder.lock().unwrap();
    home.tapline("prune --max-size 0")
        .exits(0)
        .says("Deleted 0");
    assert_eq!(home.captures().len(), 1);
}

#[test]
fn a_capture_of_a_later_format_is_pruned_by_age_and_size() {
    let home = Home::new();
    home.write("captures/later.jsonl", "{\"tapline\":2}\n");
    home.tapline("ls").says("1 file in a later capture format");
    home.tapline("check later").exits(2).says("upgrade Tapline");
    home.tapline("prune --older-than 1d --max-size 1MB")
        .says("Deleted 0");
    home.tapline("prune --max-size 1").says("later\nDeleted 1");
}

#[test]
fn prune_removes_the_notes_that_blame_once_left() {
    let home = Home::new();
    home.write("hooks/notes-a1B2c3", "password=swordfish");
    home.write("hooks/0123/blame.cjs", "");
    home.tapline("prune --older-than 30d --dry-run")
        .says("Would delete 1 file");
    assert!(home.path("hooks/notes-a1B2c3").exists());
    home.tapline("prune --older-than 30d")
        .says("Deleted 1 file");
    assert!(!home.path("hooks/notes-a1B2c3").exists());
    assert!(home.path("hooks/0123/blame.cjs").exists());
}

#[test]
fn help_comes_in_every_form() {
    let home = Home::new();
    home.tapline("explain glued-text").exits(0).says("Fix:");
    home.tapline("completions zsh").exits(0).says("--fail-on");
    home.tapline("man").exits(0).says(".SH DOCTOR");
}

/// Every later release must read this capture, and say of it at least what is frozen here.
#[test]
fn the_frozen_format_1_capture_keeps_its_report() {
    let home = Home::new();
    let capture = project("tests/data/format-1.jsonl");
    let frozen = std::fs::read(capture.with_extension("expected.json")).unwrap();
    let frozen: Value = serde_json::from_slice(&frozen).unwrap();
    let shown = home.run(&["show", capture.to_str().unwrap(), "--format", "json"]);
    let now = json!({"check": home.check(&capture), "show": shown.json_lines()});
    assert_includes(&now, &frozen);
}

/// All of `expected` is in `actual`, which may have further members and items at any depth.
fn assert_includes(actual: &Value, expected: &Value) {
    match expected {
        Value::Object(members) => {
            for (key, member) in members {
                assert_includes(&actual[key], member);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                assert_includes(&actual[index], item);
            }
        }
        _ => assert_eq!(actual, expected),
    }
}
