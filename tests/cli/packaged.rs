//! A Tapline that a package manager owns gives hosts a copy that lasts.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Home, Ran, Running, TAPLINE, finish};

/// Puts Tapline where `npx` would, and writes a config with one server.
fn install(home: &Home) -> PathBuf {
    let folder = home.path("_npx/node_modules/tapline-any/bin");
    fs::create_dir_all(&folder).unwrap();
    let program = folder.join(format!("tapline{EXE_SUFFIX}"));
    // On Unix, a copy may still be open for writing in another test's child, and then cannot be run. On
    // Windows, a link cannot be deleted while another test runs the same file.
    let is_linked = cfg!(unix) && fs::hard_link(TAPLINE, &program).is_ok();
    if !is_linked {
        fs::copy(TAPLINE, &program).unwrap();
    }
    let config = json!({"mcpServers": {"desk": {"command": TAPLINE, "args": ["demo-server"]}}});
    home.write("any.json", config.to_string());
    program
}

fn command(home: &Home, program: &Path, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command
        .args(arguments.split(' '))
        .current_dir(home.path(""));
    command.env("TAPLINE_HOME", home.path("own"));
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

fn run(home: &Home, program: &Path, arguments: &str) -> Ran {
    Ran::from(finish(&mut command(home, program, arguments))).exits(0)
}

fn attached_program(home: &Home) -> PathBuf {
    let config: Value = home.read_text("any.json").parse().unwrap();
    config["mcpServers"]["desk"]["command"]
        .as_str()
        .unwrap()
        .into()
}

#[test]
fn an_attached_server_starts_after_the_cache_is_cleared() {
    let home = Home::new();
    let program = install(&home);
    run(&home, &program, "attach desk --config any.json --dry-run");
    assert!(!home.path("own").exists());

    run(&home, &program, "attach desk --config any.json");
    fs::remove_dir_all(home.path("_npx")).unwrap();
    assert!(attached_program(&home).starts_with(home.path("own")));
    run(&home, &attached_program(&home), "--version").says("tapline");
}

#[test]
fn an_upgrade_replaces_a_running_copy_and_a_later_version_stays() {
    let home = Home::new();
    let program = install(&home);
    run(&home, &program, "attach desk --config any.json");
    let copy = attached_program(&home);
    let mut running = Running::start(&mut command(&home, &copy, "demo-server"));
    running.read_line();

    home.write("own/bin/version", "0.0.1");
    run(&home, &program, "ls");
    assert_eq!(home.read_text("own/bin/version"), env!("CARGO_PKG_VERSION"));
    assert!(!running.has_ended());
    run(&home, &copy, "--version");

    home.write("own/bin/version", "10.0.0");
    run(&home, &program, "attach desk --config any.json --repair");
    assert_eq!(home.read_text("own/bin/version"), "10.0.0");
}
