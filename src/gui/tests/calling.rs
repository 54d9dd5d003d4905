//! The page that calls a server by hand, on the shop that the shell's tests use too.

use std::fs;
use std::path::Path;

use egui::Key;
use serde_json::{Value, json};

use super::window::Window;

/// A window that is connected to the shop, which runs in the window's home.
fn connected() -> Window {
    let mut window = Window::empty();
    connect(&mut window);
    window
}

fn connect(window: &mut Window) {
    let shop = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/calling/shop.sh");
    let command = shlex::try_join(["sh", shop.to_str().unwrap()]).unwrap();
    let folder = window.home().display().to_string();
    window.press_with_ctrl(Key::K);
    window.type_into("Command or URL", &command);
    window.type_into("Folder to start in", &folder);
    window.click("Connect");
    window.see("Tools (8)");
}

/// The messages with these words that the shop has got.
fn received(window: &Window, words: &str) -> Vec<String> {
    let all = fs::read_to_string(window.home().join("received")).unwrap_or_default();
    let matching = all.lines().filter(|line| line.contains(words));
    matching.map(String::from).collect()
}

fn last_received(window: &Window, words: &str) -> Value {
    received(window, words).last().unwrap().parse().unwrap()
}

fn order(window: &mut Window, item: &str) {
    window.click("order");
    window.type_into_editor("item", item);
    window.click("Send");
    window.see("ordered");
}

#[test]
fn a_nested_form_is_filled_and_sent() {
    let mut window = connected();
    window.click("order");
    window.see("What to buy");
    window.type_into_editor("item", "007");
    window.type_into_editor("count", "12345678901234567890123");
    window.click("gift: true");
    window.click("Choose speed");
    window.click("fast");
    window.click("Fill in tags");
    window.type_into_editor("tags.0", "a");
    window.click("Add an item to tags");
    window.type_into_editor("tags.1", "b");
    window.click("Remove tags.0");
    window.click("Fill in to");
    window.see("The schema is not met in 1 field");
    window.type_into_editor("to.zip", "01067");
    window.type_into_editor("to.floor", "2");
    window.see_no("The schema is not met");

    window.press(Key::Enter);
    window.see("ordered");
    let expected = r#""arguments":{"item":"007","count":12345678901234567890123,"gift":true,"speed":"fast","tags":["b"],"to":{"zip":"01067","floor":2}}"#;
    assert_eq!(received(&window, expected).len(), 1);
}

#[test]
fn the_json_stays_in_step_and_invalid_input_can_be_sent() {
    let mut window = connected();
    window.click("order");
    window.type_into_editor("JSON", r#"{"item": "cup", "count": 0, "extra": [1"#);
    window.see("EOF while parsing");
    window.type_into_editor("JSON", r#"{"item": "cup", "count": 0, "extra": [1]}"#);
    window.see("0 is less than the minimum of 1");
    assert_eq!(window.text_of("item"), "cup");

    window.type_into_editor("item", "mug");
    let arguments = json!({"item": "mug", "count": 0, "extra": [1]});
    assert_eq!(window.text_of("JSON").parse::<Value>().unwrap(), arguments);
    window.click("Send anyway");
    window.see("argument-mismatch");
    assert_eq!(
        last_received(&window, "tools/call")["params"]["arguments"],
        arguments
    );
}

#[test]
fn the_server_stays_up_until_it_is_restarted_and_history_outlives_it() {
    let mut window = connected();
    order(&mut window, "cup");
    order(&mut window, "mug");
    window.see("History (2)");
    assert_eq!(received(&window, r#""initialize""#).len(), 1);

    fs::write(window.home().join("edition"), " anew").unwrap();
    window.click("Restart and send");
    window.see("ordered anew");
    assert_eq!(received(&window, r#""initialize""#).len(), 2);

    window.click(r#"✔ {"item":"cup"}"#);
    window.see_no("ordered anew");
    window.click("Use these arguments");
    assert_eq!(window.text_of("item"), "cup");
}

#[test]
fn a_running_call_shows_progress_and_logs_and_can_be_cancelled() {
    let mut window = connected();
    window.click("linger");
    window.click("Send");
    window.see("packing");
    window.see("info: still here");
    order(&mut window, "cup");

    window.click("linger");
    window.click("Cancel");
    window.see("Cancelled after");
    window.wait_for("the cancel", |it| !received(it, "cancelled").is_empty());
}

#[test]
fn a_failure_is_explained_and_leads_to_the_timeline() {
    let mut window = connected();
    window.click("refuse");
    window.click("Send");
    window.see("KeyError: stock, at /srv/shop.py:12");

    window.click("crash");
    window.click("Send");
    window.see("server-crash");
    window.see("fatal: the till is empty");
    window.see("Not connected");
    window.click("In the timeline");
    window.see_selected("tools/call crash request");
}

#[test]
fn a_question_of_the_servers_opens_a_form() {
    let mut window = connected();
    window.click("wrap");
    window.click("Send");
    window.see("Wrap it?");
    window.type_into_editor("bows", "2");
    window.click("Accept");
    window.see("wrapped");
    let result = json!({"action": "accept", "content": {"paper": "red", "bows": 2}});
    assert_eq!(last_received(&window, r#""id":"q""#)["result"], result);
}

#[test]
fn a_prompt_is_completed_and_a_template_is_expanded() {
    let mut window = connected();
    window.click("greet");
    window.type_into_editor("who", "A");
    window.click("Alan");
    window.click("Send");
    window.see("Say hello");
    assert_eq!(received(&window, r#""arguments":{"who":"Alan"}"#).len(), 1);

    window.click("aisle");
    window.type_into_editor("number", "4");
    window.click("Send");
    window.see("12 kettles");
    let read = last_received(&window, "resources/read");
    assert_eq!(read["params"]["uri"], "shop://aisle/4");
}

#[test]
fn a_saved_call_outlives_the_window_and_is_copied_with_args() {
    let mut window = connected();
    window.click("order");
    window.type_into_editor("item", "@list");
    window.type_into("Title of the saved call", "weekly");
    window.click("Save this call");

    window.reopen();
    connect(&mut window);
    window.click("order");
    window.click("★ weekly");
    window.click("Copy as tapline call");
    window.see(r#"tapline call order --args '{"item":"@list"}' '--cwd="#);
}

#[test]
fn a_recorded_call_starts_nothing_before_consent() {
    let mut window = connected();
    order(&mut window, "kettle");
    window.click("Disconnect");
    window.see("Not connected");

    window.reopen();
    window.click("tools/call order request");
    window.click("Send again…");
    window.see("A capture may come from anyone");
    window.press_with_ctrl(Key::Enter);
    assert_eq!(received(&window, r#""initialize""#).len(), 1);

    window.click("Connect to it");
    window.see("What to buy");
    assert_eq!(window.text_of("item"), "kettle");
    assert_eq!(received(&window, "tools/call").len(), 1);
    // It goes straight to the recorded revision, with no second probe for a newer one.
    assert_eq!(received(&window, "server/discover").len(), 1);
}

#[test]
fn a_recorded_call_is_changed_and_sent_again_by_keyboard_alone() {
    let mut window = connected();
    order(&mut window, "kettle");
    window.click("Disconnect");
    window.see("Not connected");
    window.reopen();

    window.see("tools/call order request");
    window.press(Key::Num2);
    window.press(Key::End);
    window.press(Key::R);
    window.see("Connect to it");
    window.press(Key::Enter);
    window.see("What to buy");
    window.type_on("mug");
    window.press(Key::Enter);
    window.see("ordered");
    assert_eq!(
        last_received(&window, "tools/call")["params"]["arguments"],
        json!({"item": "mug"})
    );
}
