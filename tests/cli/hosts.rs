//! `hosts`, `attach` and `detach`.

use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Map, Value, json};

use crate::support::{Home, PATIENCE, Ran, Running, TAPLINE, eventually, finish};

pub const DESKTOP: &str = match std::env::consts::OS.as_bytes() {
    b"macos" => "Library/Application Support/Claude/claude_desktop_config.json",
    b"windows" => "Claude/claude_desktop_config.json",
    _ => ".config/Claude/claude_desktop_config.json",
};

const ZED: &str = match std::env::consts::OS.as_bytes() {
    b"windows" => "Zed/settings.json",
    _ => ".config/zed/settings.json",
};

/// A host's config with one server, `shop`.
struct Config {
    host: &'static str,
    file: &'static str,
    text: &'static str,
}

const CLAUDE_CODE: Config = Config {
    host: "claude-code",
    file: ".claude.json",
    text: r#"{"n":1e400,"projects":{"/p":{"mcpServers":{"shop":{"args":[],"command":"node"}}}}}"#,
};

/// It also has `far`, which is a URL.
const CURSOR: Config = Config {
    host: "cursor",
    file: ".cursor/mcp.json",
    text: "{\"mcpServers\": {\"shop\": {\n  \"command\": \"node\"\n}, \
        \"far\": {\"url\": \"http://localhost:9\"}}}\n",
};

const fn codex(text: &'static str) -> Config {
    Config {
        host: "codex",
        file: ".codex/config.toml",
        text,
    }
}

/// Each is spelled in some odd way that an edit must keep.
const CONFIGS: [Config; 19] = [
    Config {
        host: "opencode",
        file: ".config/opencode/opencode.jsonc",
        text: "{\n  \"mcp\": {\n    \"shop\": {\n      \"type\": \"local\",\n      \"command\": [\n\
            \t\"node\", // the runtime\n\t\"a.js\"\n      ]\n    }\n  }\n}",
    },
    Config {
        host: "opencode",
        file: "opencode.json",
        text: r#"{"mcp":{"shop":{"type":"local","command":["node"]},"off":{"enabled":false}}}"#,
    },
    Config {
        host: "opencode",
        file: ".opencode/opencode.json",
        text: r#"{"mcp": {"shop": {"type": "local", "command": [ /* a */ "node", "--",]}}}"#,
    },
    Config {
        host: "qwen",
        file: ".qwen/settings.json",
        text: r#"{"mcp": {"excluded": []}, "mcpServers": {"shop": {"command": "node"}}}"#,
    },
    Config {
        host: "copilot",
        file: ".copilot/mcp-config.json",
        text: r#"{"mcpServers": {"shop": {"tools": ["*"], "type": "local", "command": "node"}}}"#,
    },
    Config {
        host: "copilot",
        file: ".github/mcp.json",
        text: r#"{"mcpServers": {"shop": {"command": "node", "args": ["a.js"]}}}"#,
    },
    Config {
        host: "claude-code",
        file: ".mcp.json",
        text: r#"{"shop": {"command": "node"}}"#,
    },
    CLAUDE_CODE,
    CURSOR,
    Config {
        host: "claude-desktop",
        file: DESKTOP,
        text: "{\n\t\"mcpServers\": {\n\t\t\"shop\": {\n\t\t\t\"command\": \"n\\u006fde\",\n\
            \t\t\t\"args\": [\n\t\t\t\t\"a.js\"\n\t\t\t]\n\t\t}\n\t}\n}",
    },
    Config {
        host: "vscode",
        file: ".vscode/mcp.json",
        text: "// mine\n{\"servers\": {\"shop\": {\"command\": \"node\", /* é */ \
            \"args\": [ // first\n \"a.js\",],},},}\n",
    },
    Config {
        host: "gemini",
        file: ".gemini/settings.json",
        text: r#"{"mcpServers": {"shop": {"command": "node", "args": [ ]}}} // end"#,
    },
    Config {
        host: "windsurf",
        file: ".codeium/windsurf/mcp_config.json",
        text: r#"{"mcpServers":{"shop":{"command":"node","args":["--","x"]}}}"#,
    },
    Config {
        host: "zed",
        file: ZED,
        text: "{\"context_servers\": {\"shop\": \
            {\"command\": {\"path\": \"node\", \"args\": [\"a.js\"],},}}}\n",
    },
    Config {
        host: "cline",
        file: ".cline/data/settings/cline_mcp_settings.json",
        text: r#"{"mcpServers":{"shop":{"transport":{"type":"stdio","command":"node"}}}}"#,
    },
    codex(
        "model = 'm'\n\n[mcp_servers.shop]  # mine\n  command = 'node' # the runtime\n\
        [mcp_servers.shop.env]\nA = \"1\"\n",
    ),
    codex("[mcp_servers]\nshop = { command = \"node\" }\n"),
    codex("[mcp_servers]\nshop.command = \"node\""),
    codex("[mcp_servers.shop]\nargs = [\n  'a',\n]\ncommand = \"node\"\n"),
];

/// What `hosts` says of this host's first server.
fn shop(home: &Home, host: &str) -> Value {
    let listing = home.tapline("hosts --format json").json();
    let configs = listing.as_array().unwrap();
    let config = configs.iter().find(|config| config["host"] == host);
    config.unwrap()["servers"][0].clone()
}

fn assert_round_trip(host: &str, file: &str, saved: &str) {
    let home = Home::new();
    home.write(file, saved);
    let before = shop(&home, host);
    home.tapline("attach shop --dry-run")
        .exits(0)
        .says("\"wrap\"");
    assert_eq!(home.read_text(file), saved);

    home.run(&["attach", "shop", "--host", host])
        .exits(0)
        .says("Restart");
    let after = shop(&home, host);
    assert_eq!(after["wrapped"], true, "{host}");
    assert_eq!(after["target"], before["target"], "{host}");

    let attached = home.read_text(file);
    home.tapline("attach --all")
        .exits(0)
        .says("Nothing to change");
    assert_eq!(home.read_text(file), attached);

    home.tapline("attach shop --repair")
        .exits(0)
        .says("--repair");
    home.tapline("attach shop --blame").exits(0);
    assert!(home.read_text(file).contains("--repair"));

    home.tapline("detach shop").exits(0);
    assert_eq!(home.read_text(file), saved, "{host}");
}

#[test]
fn every_hosts_config_makes_the_round_trip() {
    for Config { host, file, text } in CONFIGS {
        assert_round_trip(host, file, text);
        let saved_on_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_round_trip(host, file, &saved_on_windows);
    }
}

#[test]
fn a_file_that_several_hosts_read_is_listed_once_and_found_for_each() {
    let home = Home::new();
    home.write(
        ".mcp.json",
        r#"{"mcpServers": {"shop": {"command": "node"}}}"#,
    );
    let listing = home.tapline("hosts --format json").json();
    assert_eq!(listing.as_array().unwrap().len(), 1);
    home.tapline("attach shop --host copilot")
        .exits(0)
        .says("Restart Copilot CLI");
    home.tapline("detach shop").exits(0).says("Saved");
}

#[test]
fn a_command_list_gets_the_shim_at_its_start() {
    let home = Home::new();
    let config = |command: Value| json!({"mcp": {"shop": {"type": "local", "command": command}}});
    home.write("any.json", config(json!(["node", "a.js"])).to_string());
    home.tapline("attach shop --config any.json").exits(0);
    let attached = read_config(&home, "any.json");
    let words = attached["mcp"]["shop"]["command"].as_array().unwrap();
    assert_eq!(words[1], "wrap");
    assert!(words.ends_with(&["--".into(), "node".into(), "a.js".into()]));

    for (command, problem) in [
        (json!("node"), "is not a list"),
        (json!([]), "names no program"),
        (json!(["node a.js"]), "make each an item"),
    ] {
        home.write("opencode.json", config(command).to_string());
        home.tapline("attach shop").exits(2).says(problem);
    }
}

#[test]
fn an_attached_server_starts_and_records_and_later_edits_survive() {
    let home = Home::new();
    let config = json!({"mcpServers": {"desk": {"command": TAPLINE, "args": ["demo-server"]}}});
    home.write("any.json", config.to_string());
    home.tapline("attach desk --config any.json").exits(0);

    let mut config = read_config(&home, "any.json");
    let entry = &mut config["mcpServers"]["desk"];
    let mut as_a_host = Command::new(entry["command"].as_str().unwrap());
    for argument in entry["args"].as_array().unwrap() {
        as_a_host.arg(argument.as_str().unwrap());
    }
    as_a_host.env_clear().stdin(Stdio::null());
    as_a_host.stdout(Stdio::piped()).stderr(Stdio::piped());
    Ran::from(finish(&mut as_a_host)).exits(0);
    assert_eq!(home.tapline("ls --format json").json()[0]["server"], "desk");

    entry["args"].as_array_mut().unwrap().push("--later".into());
    home.write("any.json", format!("{config:#}"));
    home.tapline("detach desk --config any.json").exits(0);
    assert_eq!(
        read_config(&home, "any.json")["mcpServers"]["desk"],
        json!({"command": TAPLINE, "args": ["demo-server", "--later"]})
    );
}

#[test]
fn what_is_unclear_or_broken_is_left_alone() {
    let home = Home::new();
    home.write(CLAUDE_CODE.file, CLAUDE_CODE.text);
    home.write(CURSOR.file, CURSOR.text);
    home.tapline("attach shop")
        .exits(2)
        .says("claude-code")
        .says("cursor");
    home.tapline("attach shp")
        .exits(2)
        .says("did you mean shop");
    home.tapline("attach far").exits(2).says("tapline proxy");
    home.write(
        "broken.json",
        "{\"mcpServers\": {\n  \"shop\": {\"command\": \"a\" \"args\": []}}}",
    );
    home.tapline("attach shop --config broken.json")
        .exits(2)
        .says("line 2, column");
    assert!(!home.path("backups").exists());
}

#[test]
fn secrets_and_missing_commands_show_as_such() {
    let home = Home::new();
    let config = json!({"mcpServers": {"shop": {
        "command": "no-such-thing",
        "args": ["--token", "hunter-22"],
        "env": {"API_KEY": "hunter-33"},
    }}});
    home.write(CURSOR.file, config.to_string());
    let listed = home.tapline("hosts").says("command not found").out;
    assert!(!listed.contains("hunter"), "{listed}");
    let attached = home.tapline("attach shop").out;
    assert!(!attached.contains("hunter"), "{attached}");
}

#[test]
#[cfg(unix)]
fn a_link_and_permissions_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let home = Home::new();
    let real = home.path("real.json");
    home.write("real.json", CURSOR.text);
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real.json", home.path("link.json")).unwrap();
    home.tapline("attach shop --config link.json").exits(0);

    assert!(home.path("link.json").is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    let backup = &home.list("backups")[0];
    assert_eq!(std::fs::read_to_string(backup).unwrap(), CURSOR.text);
}

fn config_of(names: &[String]) -> Value {
    let servers: Map<_, _> = names
        .iter()
        .map(|name| (name.clone(), json!({"command": "node"})))
        .collect();
    json!({"mcpServers": servers})
}

fn read_config(home: &Home, file: &str) -> Value {
    serde_json::from_slice(&home.read(file)).unwrap()
}

/// Runs one command for each server, all at once. Each has a home of its own, and one of `files`
/// as its config.
fn run_at_once(home: &Home, verb: &str, names: &[String], files: &[&str]) {
    let mut runs = Vec::new();
    for (name, file) in names.iter().zip(files.iter().cycle()) {
        let mut command = home.command(&[verb, name, "--config", file]);
        command.env("TAPLINE_HOME", home.path(name));
        runs.push(Running::start(&mut command));
    }
    for run in runs {
        Ran::from(run.finish(b"")).exits(0).says("Saved");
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
            for name in &names {
                assert_eq!(config["mcpServers"][name]["args"][0], "wrap", "{config}");
            }
        }
        run_at_once(&home, "detach", &names, files);
        for file in files {
            assert_eq!(read_config(&home, file), config_of(&names));
        }
        assert_eq!(home.list("project").len(), 1);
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
    let mut attach = home.start(&["attach", "shop", "--config", "mcp.json"]);
    // With no pause between looks, so as to catch the moment before the config is replaced.
    let began = Instant::now();
    while !home.path("backups").exists() && !attach.has_ended() {
        assert!(began.elapsed() < PATIENCE, "it made no backup");
        std::thread::yield_now();
    }
    // Windows may refuse that for as long as Tapline has the file open.
    eventually(|| std::fs::rename(home.path("next.json"), home.path("mcp.json")).is_ok());
    Ran::from(attach.finish(b"")).exits(0);
    assert_eq!(read_config(&home, "mcp.json")["login"], "new");
    assert_eq!(home.list("backups").len(), 1);
}

#[test]
#[cfg(unix)]
fn the_owner_and_group_survive() {
    use std::os::unix::fs::{MetadataExt, chown};
    let home = Home::new();
    home.write("mcp.json", CURSOR.text);
    // Only root can give the file away. For other users it keeps the owner that it has.
    _ = chown(home.path("mcp.json"), Some(4321), Some(4322));
    let owner = || {
        let file = home.path("mcp.json").metadata().unwrap();
        [file.uid(), file.gid(), file.mode()]
    };
    let before = owner();
    for verb in ["attach", "detach"] {
        home.run(&[verb, "shop", "--config", "mcp.json"])
            .exits(0)
            .says("Saved");
        assert_eq!(owner(), before);
    }
    assert_eq!(home.list("backups").len(), 2);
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
        home.tapline("attach --all").exits(0).says(problem);
        home.tapline("hosts").says(problem);
        assert_eq!(shop(&home, "cursor")["command_found"], false);
    }
}
