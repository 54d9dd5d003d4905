//! A call tells its whole story: its arguments, its failure, its exception and its waiting.

use std::fs;

use egui::{Key, Modifiers};
use serde_json::json;

use super::window::Window;
use super::{opened, record_message, record_request, record_result, record_tool};
use crate::capture::{Recorder, Stream};

const TRACEBACK: &str = "Processing a request\nTraceback (most recent call last):\n  \
    File \"/srv/scale.py\", line 17, in weigh\n    return UNITS[unit]\nKeyError: 'stone'\n";

/// Two calls, of which the first fails with a traceback. That is events 4 to 12.
fn record_failure(recorder: &Recorder) {
    record_request(recorder, 1, "weigh", json!({"unit": "stone"}));
    recorder.data(Stream::Stderr, TRACEBACK.as_bytes());
    record_result(recorder, 1, "Error executing tool weigh", true);
    record_tool(recorder, 2, "weigh", json!({"unit": "kg"}), "7 kg");
}

#[test]
fn failed_calls_of_all_servers_are_counted_and_lead_to_their_line() {
    let mut window = Window::empty();
    let recorders = ["scale", "spare", "sound"].map(|name| opened(window.record(name)));
    record_failure(&recorders[0]);
    record_failure(&recorders[1]);
    window.see("Capture scale: ok, 1 failed call");

    window.click("View the servers of desk");
    window.see("2 calls failed");
    window.see("scale: 1 failed");
    window.see("Traffic over time, with 2 failed calls");
    window.click("Show 2 failed calls");
    window.see("2 of 7 calls");
    window.click("error (unit: stone) → KeyError: 'stone', at scale.py:17");
    window.see("✖ KeyError: 'stone', at /srv/scale.py:17");
    window.see("written while it ran · 5 lines");
    window.see("return UNITS[unit]");

    window.type_into("Filter", "scale.py:17");
    window.see("2 of 7 calls");
}

#[test]
fn the_only_failed_call_opens_at_once_and_says_that_it_has_no_traceback() {
    let mut window = Window::empty();
    let recorder = opened(window.record("scale"));
    record_request(&recorder, 1, "weigh", json!({"unit": "stone"}));
    record_result(&recorder, 1, "Error executing tool weigh: 613", true);
    record_tool(&recorder, 2, "weigh", json!({"unit": "kg"}), "7 kg");

    window.click("Show 1 failed call");
    window.see("No traceback goes with this failure");
    window.click("Clear");
    window.click("(unit: kg)");
    window.see_no("No traceback");
}

#[test]
fn a_folded_traceback_is_titled_shown_and_copied_whole() {
    let mut window = Window::empty();
    let recorder = opened(window.record("scale"));
    record_failure(&recorder);

    window.click("stderr, 5 lines KeyError: 'stone', at scale.py:17");
    window.see("return UNITS[unit]");
    window.press(Key::C);
    assert_eq!(window.clipboard, TRACEBACK);
    window.press(Key::ArrowRight);
    window.see("Event 6: stderr Traceback");
}

#[test]
fn a_call_shows_its_logs_and_is_copied_with_its_response() {
    let mut window = Window::empty();
    let recorder = opened(window.record("scale"));
    record_request(&recorder, 1, "weigh", json!({"unit": "kg"}));
    let params = json!({"level": "info", "data": "taring"});
    let log = json!({"jsonrpc": "2.0", "method": "notifications/message", "params": params});
    record_message(&recorder, Stream::Server, log);
    window.click("tools/call weigh request pending unit: kg");
    window.see("Running for");
    window.see("log, info: taring");

    record_result(&recorder, 1, "7 kg", false);
    window.see("response ok 7 kg");
    window.see_no("Running for");
    window.press_with(Modifiers::SHIFT, Key::C);
    let lines: Vec<&str> = window.clipboard.lines().collect();
    assert!(lines[0].contains("tools/call") && lines[1].contains("7 kg"));
}

#[test]
fn a_call_that_waited_behind_another_says_so() {
    let request = |id, name| json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": name}});
    let response = |id| json!({"jsonrpc": "2.0", "id": id, "result": {"content": []}});
    let mut capture = json!({"tapline": 1, "started": "2026-01-01T00:00:00Z"}).to_string();
    for (millis, from, message) in [
        (0, "client", request(1, "export")),
        (200, "client", request(2, "get")),
        (6000, "server", response(1)),
        (6050, "server", response(2)),
    ] {
        let record = json!({"t": millis * 1000, "from": from, "text": format!("{message}\n")});
        capture += &format!("\n{record}");
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, capture + "\n").unwrap();

    let mut window = Window::on(vec![file.path().to_owned()]);
    window.click("Calls");
    window.click("waited 5.8 s behind tools/call export (id 1)");
    window.click("Go to that call");
    window.see_selected("Event 1:");
}
