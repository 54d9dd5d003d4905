//! `hosts`, `attach` and `detach`.

use serde_json::{Value, json};

use crate::support::{Home, TAPLINE};

const DESKTOP: &str = match std::env::consts::OS.as_bytes() {
    b"macos" => "Library/Application Support/Claude/claude_desktop_config.json",
    b"windows" => "Claude/claude_desktop_config.json",
    _ => ".config/Claude/claude_desktop_config.json",
};

const CONFIGS: [(&str, &str, &str); 9] = [
    (
        "claude-desktop",
        DESKTOP,
        "{\n\t\"mcpServers\": {\n\t\t\"shop\": {\n\t\t\t\"command\": \"n\\u006fde\",\n\t\t\t\"args\": [\n\t\t\t\t\"a.js\"\n\t\t\t]\n\t\t}\n\t}\n}",
    ),
    (
        "claude-code",
        ".claude.json",
        r#"{"n":1e400,"projects":{"/p":{"mcpServers":{"shop":{"args":[],"command":"node"}}}}}"#,
    ),
    (
        "cursor",
        ".cursor/mcp.json",
        "{\"mcpServers\": {\"shop\": {\n  \"command\": \"node\"\n}, \"far\": {\"url\": \"http://localhost:9\"}}}\n",
    ),
    (
        "vscode",
        ".vscode/mcp.json",
        "// mine\n{\"servers\": {\"shop\": {\"command\": \"node\", /* é */ \"args\": [ // first\n \"a.js\",],},},}\n",
    ),
    (
        "codex",
        ".codex/config.toml",
        "model = 'm'\n\n[mcp_servers.shop]  # mine\n  command = 'node' # the runtime\n[mcp_servers.shop.env]\nA = \"1\"\n",
    ),
    ("gemini", ".gemini/settings.json", "{\"mcpServers\": {\"shop\": {\"command\": \"node\", \"args\": [ ]}}} // end"),
    (
        "windsurf",
        ".codeium/windsurf/mcp_config.json",
        r#"{"mcpServers":{"shop":{"command":"node","args":["--","x"]}}}"#,
    ),
    (
        "zed",
        ".config/zed/settings.json",
        "{\"context_servers\": {\"shop\": {\"command\": {\"path\": \"node\", \"args\": [\"a.js\"],},}}}\n",
    ),
    (
        "cline",
        ".cline/data/settings/cline_mcp_settings.json",
        r#"{"mcpServers":{"shop":{"transport":{"type":"stdio","command":"node"}}}}"#,
    ),
];

fn shop(home: &Home, host: &str) -> Value {
    let all = home.run(&["hosts", "--format", "json"]).json();
    all.as_array().unwrap().iter().find(|config| config["host"] == host).unwrap()["servers"][0].clone()
}

#[test]
fn every_hosts_config_makes_the_round_trip() {
    let more_toml = [
        "[mcp_servers]\nshop = { command = \"node\" }\n",
        "[mcp_servers]\nshop.command = \"node\"",
        "[mcp_servers.shop]\nargs = [\n  'a',\n]\ncommand = \"node\"\n",
    ];
    for (host, file, text) in CONFIGS.into_iter().chain(more_toml.map(|text| ("codex", ".codex/config.toml", text))) {
        for saved in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            let home = Home::new();
            home.write(file, &saved);
            let before = shop(&home, host);
            home.run(&["attach", "shop", "--dry-run"]).exits(0).says("\"wrap\"");
            assert_eq!(home.read(file), saved.as_bytes());
            home.run(&["attach", "shop", "--host", host]).exits(0).says("Restart");
            let (attached, after) = (home.read(file), shop(&home, host));
            assert_eq!((&after["wrapped"], &after["target"]), (&json!(true), &before["target"]), "{host}");
            home.run(&["attach", "--all"]).exits(0).says("Nothing to change");
            assert_eq!(home.read(file), attached);
            home.run(&["attach", "shop", "--repair"]).exits(0).says("--repair");
            home.run(&["attach", "shop", "--blame"]).exits(0);
            assert!(String::from_utf8_lossy(&home.read(file)).contains("--repair"));
            home.run(&["detach", "shop"]).exits(0);
            assert_eq!(String::from_utf8(home.read(file)).unwrap(), saved, "{host}");
        }
    }
}

#[test]
fn an_attached_server_starts_and_records_and_later_edits_survive() {
    let home = Home::new();
    home.write("any.json", json!({"mcpServers": {"desk": {"command": TAPLINE, "args": ["demo-server"]}}}).to_string());
    home.run(&["attach", "desk", "--config", "any.json"]).exits(0);
    let mut config: Value = serde_json::from_slice(&home.read("any.json")).unwrap();
    let entry = &mut config["mcpServers"]["desk"];
    let arguments = entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    assert!(
        std::process::Command::new(entry["command"].as_str().unwrap())
            .args(arguments)
            .env_clear()
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(home.run(&["ls", "--format", "json"]).json()[0]["server"], "desk");

    entry["args"].as_array_mut().unwrap().push("--later".into());
    home.write("any.json", format!("{config:#}"));
    home.run(&["detach", "desk", "--config", "any.json"]).exits(0);
    let config: Value = serde_json::from_slice(&home.read("any.json")).unwrap();
    assert_eq!(config["mcpServers"]["desk"], json!({"command": TAPLINE, "args": ["demo-server", "--later"]}));
}

#[test]
fn what_is_unclear_or_broken_is_left_alone() {
    let home = Home::new();
    CONFIGS[1..3].iter().for_each(|(_, file, text)| home.write(file, text));
    home.run(&["attach", "shop"]).exits(2).says("claude-code").says("cursor");
    home.run(&["attach", "shp"]).exits(2).says("did you mean shop");
    home.run(&["attach", "far"]).exits(2).says("tapline proxy");
    home.write("broken.json", "{\"mcpServers\": {\n  \"shop\": {\"command\": \"a\" \"args\": []}}}");
    home.run(&["attach", "shop", "--config", "broken.json"]).exits(2).says("line 2, column");
    assert!(!home.path("backups").exists());
}

#[test]
fn secrets_and_missing_commands_show_as_such() {
    let home = Home::new();
    home.write(".cursor/mcp.json", r#"{"mcpServers":{"shop":{"command":"no-such-thing","args":["--token","hunter-22"],"env":{"API_KEY":"hunter-33"}}}}"#);
    let shown = home.run(&["hosts"]).says("command not found").out + &home.run(&["attach", "shop"]).out;
    assert!(!shown.contains("hunter"), "{shown}");
}

#[test]
#[cfg(unix)]
fn a_link_and_permissions_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let home = Home::new();
    home.write("real.json", CONFIGS[2].2);
    std::fs::set_permissions(home.path("real.json"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real.json", home.path("link.json")).unwrap();
    home.run(&["attach", "shop", "--config", "link.json"]).exits(0);
    assert!(home.path("link.json").is_symlink());
    assert_eq!(home.path("real.json").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    let backup = std::fs::read_dir(home.path("backups")).unwrap().next().unwrap().unwrap().path();
    assert_eq!(std::fs::read_to_string(backup).unwrap(), CONFIGS[2].2);
}
