//! Anything can be found: by an argument, by its server, by its text, or by sorting.

use egui::Key;
use serde_json::json;

use super::window::Window;
use super::{opened, record_tool};
use crate::capture::Recorder;

/// Two live servers on one clock, with 1,203 calls.
fn busy_window() -> (Window, [Recorder; 2]) {
    let mut window = Window::empty();
    let [people, docs] = ["people", "docs"].map(|name| opened(window.record(name)));
    record_tool(
        &docs,
        1,
        "read",
        json!({"about": "C-777"}),
        &"word ".repeat(8000),
    );
    for id in 1..=1200 {
        let city = if id == 5 { r"Z\u00fcrich" } else { "Bern" };
        let arguments = json!({"customer": format!("C-{id}")});
        record_tool(
            &people,
            id,
            "lookup",
            arguments,
            &format!(r#"{{"city": "{city}"}}"#),
        );
    }
    window.click("View the servers of desk");
    window.press(Key::Num2);
    window.see("1,203 calls");
    (window, [people, docs])
}

#[test]
fn one_call_is_found_by_what_its_row_shows() {
    let (mut window, _live) = busy_window();
    for (filter, row) in [
        ("arg.customer:C-777", "(customer: C-777) → city: Bern"),
        ("Zürich", "(customer: C-5) → city: Zürich"),
        ("\"customer: C-1200\"", "(customer: C-1200)"),
        ("server:docs tool:read", "(about: C-777)"),
    ] {
        window.type_into("Filter", filter);
        window.see(row);
        window.see("1 of 1,203 calls");
    }

    window.type_into("Filter", "arg.customer:777");
    window.see("It was taken to mean: the whole argument \"customer\" is \"777\"");
}

#[test]
fn sorting_a_live_capture_shows_the_top_and_stats_follow_the_filter() {
    let (mut window, _live) = busy_window();
    window.see("(customer: C-1200)");
    window.click("Sort by Received");
    window.see("(about: C-777)");

    window.click("Stats");
    window.see("All calls: 1203 calls");
    window.type_into("Filter", "tool:read");
    window.see("All calls: 1 call, 0 errors");
    window.see("39.1 KiB, about 10,023 tokens");
}

#[test]
fn the_filter_and_the_selection_are_there_again_after_a_look_at_another_capture() {
    let (mut window, _live) = busy_window();
    window.click("Capture people");
    window.type_into("Filter", "arg.customer:C-777");
    window.click("(customer: C-777)");

    window.click("Capture docs");
    window.see("(about: C-777)");
    window.click("Capture people");
    window.see_selected("(customer: C-777)");
    window.see("1 of 1,201 calls");
}
