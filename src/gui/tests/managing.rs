//! Captures are named, deleted, grouped and bounded, and the hosts' entries are edited.

use std::fs;

use chrono::TimeDelta;
use egui::Key;
use serde_json::json;

use super::window::Window;
use super::{opened, record_tool};
use crate::capture::store::{self, pruning};
use crate::gui::panels::pages::hosts::HostsPage;
use crate::hosts::{Config, Found, HOSTS};

fn stored_names(window: &Window) -> Vec<String> {
    let entries = store::list(window.home()).unwrap();
    entries.iter().map(|entry| entry.header.title()).collect()
}

#[test]
fn a_capture_is_named_and_then_deleted() {
    let mut window = Window::empty();
    drop(opened(window.record("kept")));
    drop(opened(window.record("scale")));
    window.see("scale · 3 events");
    window.see_no(", live");

    window.right_click("Capture scale");
    window.click("Name it…");
    window.type_on("the leak");
    window.press(Key::Enter);
    window.see("Capture the leak");
    assert_eq!(window.title, "the leak – Tapline");

    window.right_click("Capture the leak");
    window.click("Delete it…");
    assert_eq!(stored_names(&window), ["scale", "kept"]);
    window.click("Delete for good");
    window.see("kept · 3 events");
    assert_eq!(stored_names(&window), ["kept"]);
}

#[test]
fn a_hosts_servers_stay_a_group_apart_from_its_other_runs() {
    let mut window = Window::empty();
    for (server, pid, hours) in [
        ("before", 7, 0),
        ("left", 8, 0),
        ("right", 8, 0),
        ("after", 8, 5),
    ] {
        drop(opened(window.record_with(server, |header| {
            header.parent.as_mut().unwrap().pid = pid;
            header.started += TimeDelta::hours(hours);
        })));
    }
    window.see("4 captures");
    window.see_no(", live");
    window.click("View the servers of desk together");
    window.see("left + right · 6 events");
    assert_eq!(window.count("View the servers"), 1);
}

#[test]
fn a_limit_says_what_it_would_delete_before_it_does() {
    let mut window = Window::empty();
    for server in ["old", "new"] {
        record_tool(
            &opened(window.record(server)),
            1,
            "read",
            json!({}),
            &"a ".repeat(400_000),
        );
        window.see(&format!("Capture {server}"));
    }
    window.see_no(", live");

    window.click("Limit…");
    window.type_on("1");
    window.see("1 MB or more");
    window.type_on(" MB");
    window.see("This deletes 1 capture now");
    window.press(Key::Enter);
    assert_eq!(stored_names(&window), ["new", "old"]);
    window.click("Delete them, and set the limit");
    window.see("1 capture, ");
    assert_eq!(stored_names(&window), ["new"]);
    assert_eq!(pruning::limit(window.home()).unwrap(), Some(1_000_000));
}

#[test]
fn the_hosts_page_edits_each_servers_options_and_follows_the_file() {
    let original = r#"{"mcpServers": {"shop": {"command": "node"}}}"#;
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("mcp.json");
    fs::write(&path, original).unwrap();
    let config = path.clone();
    let found = move || Found {
        host: &HOSTS[0],
        config: Config::read(&config, Some(&HOSTS[0]), None),
        path: config.clone(),
    };
    let mut page = HostsPage::new(home.path().into(), move || vec![found()]);
    let mut window = Window::of_page(home, move |ui| page.show(ui));
    let has = |flag: &str| fs::read_to_string(&path).unwrap().contains(flag);

    window.click("shop");
    window.see("Restart Claude Desktop");
    window.click("shop: Repair stray output");
    window.click("shop: Find the line that prints");
    assert!(has("\"--repair\"") && has("\"--blame\""));
    window.click("shop: Repair stray output");
    assert!(!has("--repair") && has("--blame"));
    window.click("shop");
    assert_eq!(fs::read_to_string(&path).unwrap(), original);

    fs::write(&path, original.replace("shop", "till")).unwrap();
    window.see("till");
}
