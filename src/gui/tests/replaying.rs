//! A replay is steered: its environment, its calls, and what counts as a difference.

use std::fs;

use egui::{Key, Modifiers};
use serde_json::json;

use super::window::Window;
use super::{opened, record_tool};

/// It needs `SCALE_KEY`. Its `trace` differs in every run, and call 7 now weighs more.
const SERVER: &str = r#"
[ "$SCALE_KEY" = made-up ] || { echo "KeyError: 'SCALE_KEY'" >&2; exit 1; }
while read -r line; do
  id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $id in
    "") continue ;;
    0) result='{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"desk","version":"1"}}' ;;
    *) result='{"content":[{"type":"text","text":"{\"kg\":'$((1 + (id == 7)))',\"trace\":'$$'}"}],"isError":false}' ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done"#;

/// A window on twelve calls of that server, which ran in the window's home.
fn recorded() -> Window {
    let mut window = Window::empty();
    fs::write(window.home().join("scale.sh"), SERVER).unwrap();
    let folder = window.home().display().to_string();
    let recorder = opened(window.record_with("scale", |header| {
        header.command = vec!["sh".to_owned(), "scale.sh".to_owned()];
        header.cwd = Some(folder);
        header.env = vec!["SCALE_KEY".to_owned()];
    }));
    for id in 1..=12 {
        record_tool(
            &recorder,
            id,
            "weigh",
            json!({"parcel": id}),
            r#"{"kg":1,"trace":0}"#,
        );
    }
    window.see("27 events");
    window
}

#[test]
fn the_hosts_entry_gives_the_key_and_one_click_ignores_the_noise() {
    let mut window = recorded();
    let entry = json!({"command": "sh", "args": ["scale.sh"], "env": {"SCALE_KEY": "made-up"}});
    let config = json!({"mcpServers": {"scale": entry}});
    fs::write(window.home().join(".mcp.json"), config.to_string()).unwrap();

    window.click("Replay");
    window.see("its entry in Claude Code");
    window.click("Run the replay");
    window.see("12 of 13 calls came out differently");
    window.click("Ignore tools/call weigh: .trace");
    window.see("1 of 13 calls came out differently");
    window.see("Replayed 16: tools/call weigh (parcel: 7) differs");
    window.see("kg: 2");
    assert_eq!(window.count("Replayed "), 1);

    window.see("Capture replay");
    assert!(window.rect_of("Capture replay").top() > window.rect_of("Capture scale").top());
    window.click("Open the new capture");
    window.click("Capture scale");
    window.click("Replay");
    window.see("1 of 13 calls came out differently");
    window.click("Stop ignoring");
    window.see("12 of 13 calls came out differently");
}

#[test]
fn a_missing_key_is_named_and_typed_and_the_filter_chooses_the_calls() {
    let mut window = recorded();
    window.click("Replay");
    window.type_into("Filter", "arg.parcel:7|8");
    window.see("tools/call weigh (2 times)");
    window.click("Run the replay");
    window.see("New finding");
    window.see("SCALE_KEY");

    window.click("Set up another");
    window.click("SCALE_KEY");
    window.type_secret_into("Value of SCALE_KEY", "made-up");
    window.click("Run the replay");
    window.see("2 of 3 calls came out differently");
}

#[test]
fn one_call_is_replayed_or_copied_as_a_command() {
    let mut window = recorded();
    window.right_click("Event 26:");
    window.click("Copy as tapline call");
    window.wait_for("the copy", |it| {
        it.clipboard
            .starts_with(r#"tapline call weigh --args '{"parcel":12}'"#)
    });

    window.press_with(Modifiers::SHIFT, Key::R);
    window.see("Replay the selected call");
    window.type_into(
        "Another command or URL",
        "SCALE_KEY=made-up sh no-such-file",
    );
    window.click("Run the replay");
    window.see("2 of 2 calls came out differently");
}
