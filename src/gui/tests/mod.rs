//! Drives the window by its accessible names, with no display. These tests know nothing of how a
//! panel works inside.

#[cfg(unix)]
mod calling;
mod finding;
mod managing;
mod reading;
#[cfg(unix)]
mod replaying;
mod sharing;
mod signing_in;
mod story;
mod window;

use std::fs::{self, File};
use std::io::Write;

use egui::Key;
use serde_json::{Value, json};

use self::window::{Window, example};
use crate::capture::{
    Channel, Destination, Header, Mode, Observation, Reason, Recorder, ReloadNote, Stream,
};

fn record_message(recorder: &Recorder, from: Stream, message: Value) {
    recorder.data(from, format!("{message}\n").as_bytes());
}

/// Records a request with no parameters, and its result.
fn record_call(recorder: &Recorder, id: u32, method: &str, result: Value) {
    let request = json!({"jsonrpc": "2.0", "id": id, "method": method});
    let response = json!({"jsonrpc": "2.0", "id": id, "result": result});
    record_message(recorder, Stream::Client, request);
    record_message(recorder, Stream::Server, response);
}

/// Records a request to a tool.
fn record_request(recorder: &Recorder, id: u32, tool: &str, arguments: Value) {
    let params = json!({"name": tool, "arguments": arguments});
    let request = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
    record_message(recorder, Stream::Client, request);
}

/// Records a tool's result of one text.
fn record_result(recorder: &Recorder, id: u32, text: &str, is_error: bool) {
    let result = json!({"content": [{"type": "text", "text": text}], "isError": is_error});
    record_message(
        recorder,
        Stream::Server,
        json!({"jsonrpc": "2.0", "id": id, "result": result}),
    );
}

/// Records a call of a tool that goes well.
fn record_tool(recorder: &Recorder, id: u32, tool: &str, arguments: Value, text: &str) {
    record_request(recorder, id, tool, arguments);
    record_result(recorder, id, text, false);
}

/// Records the handshake, so that the rules have nothing to say of the calls that follow.
fn opened(recorder: Recorder) -> Recorder {
    let own = json!({"name": "desk", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": own});
    let result =
        json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": own});
    let messages = [
        (
            Stream::Client,
            json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}),
        ),
        (
            Stream::Server,
            json!({"jsonrpc": "2.0", "id": 0, "result": result}),
        ),
        (
            Stream::Client,
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        ),
    ];
    for (from, message) in messages {
        record_message(&recorder, from, message);
    }
    recorder
}

/// Records a session in which the client only asks what the server speaks, and is refused.
fn record_probe(recorder: Recorder) {
    let capture = fs::read_to_string(example("glued-reply.jsonl")).unwrap();
    let first_record: Value = serde_json::from_str(capture.lines().nth(1).unwrap()).unwrap();
    let discover = first_record["text"].as_str().unwrap();
    recorder.data(Stream::Client, discover.as_bytes());
    let refusal = json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32601, "message": "no"}});
    record_message(&recorder, Stream::Server, refusal);
}

#[test]
fn selecting_shows_both_halves_and_jumps_between_them() {
    let mut window = Window::on_example();
    window.click("Event 4: initialize request");
    window.see("response · event 5");
    window.see("name: \"order-desk\"");

    window.click("Go to the response");
    window.see_selected("Event 5: initialize response ok");
    window.press(Key::ArrowDown);
    window.see_selected("Event 6: notifications/initialized");

    window.press(Key::ArrowUp);
    window.click("Tree");
    window.click("result:");
    window.see("result: protocolVersion: ");
}

#[test]
fn a_new_capture_appears_and_is_followed_until_a_row_is_chosen() {
    let mut window = Window::empty();
    window.see("No captures yet");
    let recorder = window.record("scale");
    window.see("● live");
    for id in 0..200 {
        record_call(&recorder, id, "weigh", json!(id));
    }
    window.click("Event 399: weigh");

    recorder.data(Stream::Server, b"oops\n");
    window.see("wrote \"oops\"");
    window.see("Capture scale: error, live");
    window.see_no("Event 401");

    window.click("Follow");
    window.see("Event 401: stray oops");
}

#[test]
fn a_finding_leads_to_its_bytes_in_one_click() {
    let mut window = Window::on_example();
    window.click("Show the cause");
    window.see("stray · event 21");
    window.see_selected("Raw");
    window.click("Hex");
    window.see("72 65 66 75 6e 64");

    window.press(Key::Num3);
    window.click("Filter by this rule");
    window.see_no("Event 20:");

    window.press(Key::N);
    window.press(Key::N);
    window.see_selected("Event 2: stray");
}

#[test]
fn the_filter_completes_searches_and_shows_its_error() {
    let mut window = Window::on_example();
    window.type_into("Filter", "tool:exp");
    window.press(Key::Tab);
    window.see("Event 16: tools/call export_orders");
    window.see_no("Event 9:");

    window.type_into("Filter", "SHIPPED");
    window.see("Event 11:");
    window.see_no("Event 16:");

    window.type_into("Filter", "staus:ok");
    window.see("did you mean status");
}

#[test]
fn a_drag_on_the_strip_narrows_the_view() {
    let mut window = Window::on_example();
    window.drag_over_right_half("Traffic over time");
    window.see("Event 22:");
    window.see_no("Event 1:");

    window.press(Key::Escape);
    window.see("Event 1:");
}

#[test]
fn calls_nest_and_sort_and_stats_lead_to_the_call() {
    let mut window = Window::on_example();
    window.click("Calls");
    window.click("Call 12: tools/call export_orders");
    window.press(Key::ArrowRight);
    window.see("Call 13: notifications/progress");

    window.click("Sort by Latency");
    assert!(window.rect_of("Call 12:").top() < window.rect_of("Call 20:").top());

    window.click("Stats");
    window.click("tools/call get_order: 2 calls, 1 error");
    window.click("Go to the slowest");
    window.see("name: \"get_order\"");
}

#[test]
fn servers_share_a_clock_a_clash_is_named_and_a_probe_folds() {
    let mut window = Window::empty();
    record_probe(window.record("left"));
    let tools = json!({"tools": [{"name": "search", "inputSchema": {"type": "object"}}]});
    for server in ["left", "right"] {
        record_call(&window.record(server), 1, "tools/list", tools.clone());
    }
    window.see("3 captures");
    window.wait_for("the fold", |window| window.count("Capture left") == 1);

    window.click("View the servers of desk together");
    window.see("left + right · 4 events");

    window.click("Server");
    window.see("search is also offered by right");
    window.see("0 uses");
}

#[test]
fn the_server_tab_says_what_each_host_does_with_the_tools() {
    let mut window = Window::empty();
    let schema = json!({"type": "object", "properties": {"unit": true}});
    let tools = json!({"tools": [{"name": "weigh", "inputSchema": schema}]});
    record_call(&window.record("scale"), 1, "tools/list", tools);
    window.see("2 events");

    window.click("Server");
    window.see("Hosts and model APIs: 3 of 16 lose something");
    window.see("Gemini CLI");
    assert_eq!(window.count("all lost"), 2);
}

#[test]
fn playback_shows_the_verdict_of_the_moment() {
    let mut window = Window::on_example();
    for _ in 0..4 {
        window.press(Key::Period);
    }
    window.see("Event 3:");
    window.see_no("Event 9:");
    window.see("wrote \"Order desk");

    for _ in 0..4 {
        window.press(Key::Comma);
    }
    window.see("No faults so far");

    window.click("Stop");
    window.see("is glued to its front");
}

#[test]
fn bookmarks_and_recent_files_outlive_the_window() {
    let mut window = Window::on_example();
    window.click("Event 9:");
    window.press(Key::M);

    window.reopen();
    window.click("File");
    window.click("glued-reply.jsonl");
    window.see("25 events");
    window.press(Key::B);
    window.see_selected("Event 9:");

    window.press(Key::F1);
    window.see("Next finding");
}

#[test]
fn a_capture_is_exported_opened_by_path_and_compared() {
    let mut window = Window::on_example();
    let copy = window.home().join("copy.jsonl").display().to_string();
    window.press_with_ctrl(Key::E);
    window.type_into("File", &copy);
    window.see("0 secrets masked");
    window.click("Save");
    window.see("Saved ");

    window.press_with_ctrl(Key::O);
    window.type_into("Its path or name", &copy);
    window.press(Key::Enter);

    let earlier = example("healthy.jsonl").display().to_string();
    window.click("Compare");
    window.type_into("The earlier capture", &earlier);
    window.click("Compare them");
    window.see("tool get_order added");
}

#[test]
#[cfg(unix)]
fn the_doctor_runs_and_its_capture_opens() {
    let mut window = Window::empty();
    window.click("Run the doctor");
    window.type_into("Command or URL", "sh -c 'echo boom >&2; exit 3'");
    window.click("Examine the server");
    window.see("exited with code 3");
}

#[test]
fn a_capture_may_be_cut_short_or_deleted_under_the_window() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("c.jsonl");
    let whole = fs::read_to_string(example("glued-reply.jsonl")).unwrap();
    fs::write(&path, &whole).unwrap();
    let mut window = Window::on(vec![path.clone()]);
    window.click("Show the cause");

    let mut emptied = File::create(&path).unwrap();
    window.see("it is empty");

    let first_lines: String = whole.split_inclusive('\n').take(4).collect();
    emptied.write_all(first_lines.as_bytes()).unwrap();
    drop(emptied);
    window.see("3 events");

    fs::remove_file(&path).unwrap();
    window.click("Event 1:");
    window.click("Raw");
    window.see("{\"jsonrpc\":\"2.0\",\"id\":1");
}

#[test]
fn a_new_capture_does_not_take_the_window_from_a_replay() {
    let mut window = Window::empty();
    record_call(&window.record("first"), 1, "weigh", json!(1));
    window.see("first · 2 events");
    window.click("Replay");

    let _second = window.record("second");
    window.see("Capture second");
    window.see("Replay the whole capture");
}

#[test]
fn a_watched_server_has_a_restart_button_and_shows_its_earlier_faults() {
    let mut window = Window::empty();
    let mut header = Header::new("scale".into(), "stdio");
    header.add_mode(Mode::Watch);
    let destination = Destination {
        file: None,
        home: Some(window.home().into()),
    };
    let recorder = Recorder::create(&destination, &header, None).unwrap();
    recorder.data(Stream::Server, b"oops\n");
    window.see("wrote \"oops\"");
    let restarted = ReloadNote::Restarted {
        generation: 2,
        why: Reason::Change,
    };
    recorder.event(Channel::PROCESS, &Observation::Reload(restarted));
    window.see("stray-text: not tried again");
    record_call(&recorder, 1, "ping", json!({}));
    window.see("stray-text: fixed");
    window.click("Restart");
    window.see("its shim has ended");
}

#[test]
fn escape_closes_a_menu_or_leaves_a_field_and_nothing_else() {
    let mut window = Window::on_example();
    window.right_click("Event 4:");
    window.see("Copy the message");
    window.press(Key::Escape);
    window.see_no("Copy the message");

    window.click("View");
    window.press(Key::Escape);
    window.see_no("Dark theme");

    window.type_into("Filter", "meth");
    window.see("Tab completes");
    window.press(Key::Escape);
    window.see_no("Tab completes");
    window.press(Key::Escape);
    assert_eq!(window.count("response · event 5"), 1);

    window.press(Key::Escape);
    window.see_no("response · event 5");
}

#[test]
fn a_command_that_cannot_work_says_why() {
    let mut window = Window::empty();
    window.press_with_ctrl(Key::E);
    window.see("Open a capture first");

    let _live = opened(window.record("scale"));
    window.see("3 events");
    window.press(Key::Space);
    window.see("once its recording has ended");
    window.press(Key::R);
    window.see("Select a row");
    window.click("Event 1:");
    window.see_no("Select a row");
}
