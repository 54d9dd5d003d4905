//! `hosts`, `attach` and `detach`.

use serde_json::{Value, json};

use crate::support::{Home, Ran, TAPLINE};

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
    (
        "gemini",
        ".gemini/settings.json",
        "{\"mcpServers\": {\"shop\": {\"command\": \"node\", \"args\": [ ]}}} // end",
    ),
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
    all.as_array()
        .unwrap()
        .iter()
        .find(|config| config["host"] == host)
        .unwrap()["servers"][0]
        .clone()
}

#[test]
fn every_hosts_config_makes_the_round_trip() {
    let more_toml = [
        "[mcp_servers]\nshop = { command = \"node\" }\n",
        "[mcp_servers]\nshop.command = \"node\"",
        "[mcp_servers.shop]\nargs = [\n  'a',\n]\ncommand = \"node\"\n",
    ];
    for (host, file, text) in CONFIGS
        .into_iter()
        .chain(more_toml.map(|text| ("codex", ".codex/config.toml", text)))
    {
        for saved in [
            text.to_owned(),
            format!("\u{feff}{}", text.replace('\n', "\r\n")),
        ] {
            let home = Home::new();
            home.write(file, &saved);
            let before = shop(&home, host);
            home.run(&["attach", "shop", "--dry-run"])
                .exits(0)
                .says("\"wrap\"");
            assert_eq!(home.read(file), saved.as_bytes());
            home.run(&["attach", "shop", "--host", host])
                .exits(0)
                .says("Restart");
            let (attached, after) = (home.read(file), shop(&home, host));
            assert_eq!(
                (&after["wrapped"], &after["target"]),
                (&json!(true), &before["target"]),
                "{host}"
            );
            home.run(&["attach", "--all"])
                .exits(0)
                .says("Nothing to change");
            assert_eq!(home.read(file), attached);
            home.run(&["attach", "shop", "--repair"])
                .exits(0)
                .says("--repair");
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
    home.write(
        "any.json",
        json!({"mcpServers": {"desk": {"command": TAPLINE, "args": ["demo-server"]}}}).to_string(),
    );
    home.run(&["attach", "desk", "--config", "any.json"])
        .exits(0);
    let mut config: Value = serde_json::from_slice(&home.read("any.json")).unwrap();
    let entry = &mut config["mcpServers"]["desk"];
    let arguments = entry["args"]
        .as_array()
        .unwrap()
        .iter()
        .map(|word| word.as_str().unwrap());
    assert!(
        std::process::Command::new(entry["command"].as_str().unwrap())
            .args(arguments)
            .env_clear()
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(
        home.run(&["ls", "--format", "json"]).json()[0]["server"],
        "desk"
    );

    entry["args"].as_array_mut().unwrap().push("--later".into());
    home.write("any.json", format!("{config:#}"));
    home.run(&["detach", "desk", "--config", "any.json"])
        .exits(0);
    let config: Value = serde_json::from_slice(&home.read("any.json")).unwrap();
    assert_eq!(
        config["mcpServers"]["desk"],
        json!({"command": TAPLINE, "args": ["demo-server", "--later"]})
    );
}

#[test]
fn what_is_unclear_or_broken_is_left_alone() {
    let home = Home::new();
    CONFIGS[1..3]
        .iter()
        .for_each(|(_, file, text)| home.write(file, text));
    home.run(&["attach", "shop"])
        .exits(2)
        .says("claude-code")
        .says("cursor");
    home.run(&["attach", "shp"])
        .exits(2)
        .says("did you mean shop");
    home.run(&["attach", "far"]).exits(2).says("tapline proxy");
    home.write(
        "broken.json",
        "{\"mcpServers\": {\n  \"shop\": {\"command\": \"a\" \"args\": []}}}",
    );
    home.run(&["attach", "shop", "--config", "broken.json"])
        .exits(2)
        .says("line 2, column");
    assert!(!home.path("backups").exists());
}

#[test]
fn secrets_and_missing_commands_show_as_such() {
    let home = Home::new();
    home.write(".cursor/mcp.json", r#"{"mcpServers":{"shop":{"command":"no-such-thing","args":["--token","hunter-22"],"env":{"API_KEY":"hunter-33"}}}}"#);
    let shown =
        home.run(&["hosts"]).says("command not found").out + &home.run(&["attach", "shop"]).out;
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
    home.run(&["attach", "shop", "--config", "link.json"])
        .exits(0);
    assert!(home.path("link.json").is_symlink());
    assert_eq!(
        home.path("real.json")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o640
    );
    let backup = std::fs::read_dir(home.path("backups"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    assert_eq!(std::fs::read_to_string(backup).unwrap(), CONFIGS[2].2);
}

fn config_of(names: &[String]) -> Value {
    let servers: serde_json::Map<_, _> = names
        .iter()
        .map(|name| (name.clone(), json!({"command": "node"})))
        .collect();
    json!({"mcpServers": servers})
}

fn read_config(home: &Home, file: &str) -> Value {
    serde_json::from_slice(&home.read(file)).unwrap()
}

/// Runs one command for each server, all at once, each with a home of its own and one of `files` as its config.
fn run_at_once(home: &Home, verb: &str, names: &[String], files: &[&str]) {
    let mut runs = Vec::new();
    for (name, file) in names.iter().zip(files.iter().cycle()) {
        let mut command = home.command(&[verb, name, "--config", file]);
        runs.push(
            command
                .env("TAPLINE_HOME", home.path(name))
                .spawn()
                .unwrap(),
        );
    }
    for run in runs {
        Ran::from(run.wait_with_output().unwrap())
            .exits(0)
            .says("Saved");
    }
}

#[test]
fn changes_made_at_once_all_arrive() {
    let names: Vec<String> = (0..8).map(|number| format!("shop{number}")).collect();
    for files in [
        &["project/mcp.json"][..],
        &["project/mcp.json", "linked.json"],
    ] {
        let home = Home::new();
        home.write(files[0], config_of(&names).to_string());
        for link in &files[1..] {
            std::fs::hard_link(home.path(files[0]), home.path(link)).unwrap();
        }
        run_at_once(&home, "attach", &names, files);
        for file in files {
            let config = read_config(&home, file);
            assert!(
                names
                    .iter()
                    .all(|name| config["mcpServers"][name]["args"][0] == "wrap"),
                "{config}"
            );
        }
        run_at_once(&home, "detach", &names, files);
        for file in files {
            assert_eq!(read_config(&home, file), config_of(&names));
        }
        assert_eq!(std::fs::read_dir(home.path("project")).unwrap().count(), 1);
    }
}

#[test]
fn what_a_host_saves_during_the_backup_is_kept() {
    let home = Home::new();
    let mut config = config_of(&["shop".to_owned()]);
    config["history"] = "x".repeat(200_000).into();
    home.write("mcp.json", config.to_string());
    config["login"] = "new".into();
    home.write("next.json", config.to_string());
    let mut run = home
        .command(&["attach", "shop", "--config", "mcp.json"])
        .spawn()
        .unwrap();
    while !home.path("backups").exists() && run.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    std::fs::rename(home.path("next.json"), home.path("mcp.json")).unwrap();
    Ran::from(run.wait_with_output().unwrap()).exits(0);
    assert_eq!(read_config(&home, "mcp.json")["login"], "new");
    assert_eq!(std::fs::read_dir(home.path("backups")).unwrap().count(), 1);
}

#[test]
#[cfg(unix)]
fn the_owner_and_group_survive() {
    use std::os::unix::fs::{MetadataExt, chown};
    let home = Home::new();
    home.write("mcp.json", CONFIGS[2].2);
    // Only root can give the file away. For other users it keeps the owner that it has.
    _ = chown(home.path("mcp.json"), Some(4321), Some(4322));
    let owner = || {
        home.path("mcp.json")
            .metadata()
            .map(|file| (file.uid(), file.gid(), file.mode()))
            .unwrap()
    };
    let before = owner();
    for verb in ["attach", "detach"] {
        home.run(&[verb, "shop", "--config", "mcp.json"])
            .exits(0)
            .says("Saved");
        assert_eq!(owner(), before);
    }
    assert_eq!(std::fs::read_dir(home.path("backups")).unwrap().count(), 2);
}

#[test]
fn a_command_that_is_none_is_named_as_the_problem() {
    let home = Home::new();
    for (command, problem) in [
        (json!(null), "\"command\" is null"),
        (json!(""), "\"command\" is empty"),
        (json!(" "), "\"command\" is empty"),
        (json!(["node", "a.js"]), "\"command\" is a list"),
        (json!(7), "\"command\" is not a string"),
    ] {
        home.write(
            ".cursor/mcp.json",
            json!({"mcpServers": {"shop": {"command": command}}}).to_string(),
        );
        for arguments in [&["attach", "shop"][..], &["doctor", "--server", "shop"]] {
            let said = home.run(arguments).exits(2).says(problem).err;
            assert!(!said.contains("URL"), "{said}");
        }
        home.run(&["attach", "--all"]).exits(0).says(problem);
        home.run(&["hosts"]).says(problem);
        assert_eq!(shop(&home, "cursor")["command_found"], false);
    }
}
