//! An export takes what was chosen, and says what it masks before it writes.

use std::fs;

use egui::Key;
use serde_json::json;

use super::window::Window;
use super::{opened, record_tool};

fn save_as(window: &mut Window, name: &str) {
    window.type_into("File", &window.home().join(name).display().to_string());
    window.press(Key::Enter);
    window.see("Saved ");
}

#[test]
fn one_call_is_shared_with_no_secret_and_opens_as_a_redacted_file() {
    let mut window = Window::empty();
    let recorder = opened(window.record_with("desk", |header| {
        header.path = Some("/home/ada/bin:/usr/bin".to_owned());
        header.cwd = Some("/home/ada/shop".to_owned());
    }));
    record_tool(
        &recorder,
        1,
        "lookup",
        json!({"customer": "Miriam"}),
        "gold",
    );
    let arguments = json!({"nick": "countess", "password": "correct-horse"});
    record_tool(&recorder, 2, "login", arguments, "welcome");

    window.click("Event 6: tools/call login");
    window.press_with_ctrl(Key::E);
    window.see("after \"password\": 13 bytes");
    window.type_into("More keys to mask", "nick");
    window.see("after \"nick\": 8 bytes");
    save_as(&mut window, "bug report.jsonl");

    let copy = fs::read_to_string(window.home().join("bug report.jsonl")).unwrap();
    assert!(copy.contains("welcome"));
    for private in ["correct-horse", "countess", "Miriam", "ada", "/usr/bin"] {
        assert!(!copy.contains(private), "{private}");
    }

    window.press_with_ctrl(Key::E);
    window.see("after \"nick\": 8 bytes");
    window.type_into(
        "File",
        &window.home().join("bug report.jsonl").display().to_string(),
    );
    window.press(Key::Enter);
    window.see("That file exists");
    window.press(Key::Escape);

    window.press_with_ctrl(Key::O);
    window.type_on(&window.home().join("bug").display().to_string());
    window.see("bug report.jsonl");
    window.press(Key::Tab);
    window.press(Key::Enter);
    window.see("Capture bug report.jsonl: ok, redacted");
    assert_eq!(window.title, "bug report.jsonl (redacted) – Tapline");

    window.click("Capture desk");
    window.right_click("Capture bug report.jsonl");
    window.click("Take it off the list");
    window.see_no("Capture bug report.jsonl");
    assert!(window.home().join("bug report.jsonl").exists());
}

#[test]
fn what_the_filter_shows_of_several_servers_goes_into_a_file_each() {
    let mut window = Window::empty();
    for server in ["left", "right"] {
        let recorder = opened(window.record(server));
        record_tool(&recorder, 1, "weigh", json!({}), "wanted");
        record_tool(&recorder, 2, "ship", json!({}), "unwanted");
    }
    window.click("View the servers of desk");
    window.type_into("Filter", "tool:weigh ");
    window.see("4 of 14 events");
    window.press_with_ctrl(Key::E);
    window.see("one file for each of the 2 servers");
    save_as(&mut window, "both.jsonl");

    for name in ["both-1-left.jsonl", "both-2-right.jsonl"] {
        let copy = fs::read_to_string(window.home().join(name)).unwrap();
        assert!(copy.contains("weigh") && !copy.contains("ship"));
    }
}
