//! Finding and starting a server: `.cmd` launchers, spaces and quotes, folders and variables.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::{peer, shim, shim_of_peer};
use crate::support::{Home, Ran, Running, TAPLINE, finish, stream};

/// Writes a launcher as npm does, beside the script for another system's shell that npm leaves too.
fn write_launcher(home: &Home, folder: &str, name: &str, program: &str) {
    fs::create_dir_all(home.path(folder)).unwrap();
    home.write(&format!(r"{folder}\{name}"), "#!/bin/sh\n");
    home.write(
        &format!(r"{folder}\{name}.cmd"),
        format!("@echo off\r\n\"{program}\" %*\r\n"),
    );
}

fn run(command: &mut Command) -> Ran {
    finish(command).into()
}

#[test]
fn every_byte_and_the_status_pass_and_are_recorded() {
    let home = Home::new();
    let bytes: Vec<u8> = (0..=255).cycle().take(300_000).collect();
    let output = Running::start(&mut shim_of_peer(&home, &["cat", "7"])).finish(&bytes);

    assert_eq!(output.status.code(), Some(7));
    assert!(output.stdout == bytes);
    assert!(stream(&home.read("c.jsonl"), "client") == bytes);
    assert!(stream(&home.read("c.jsonl"), "server") == bytes);
}

#[test]
fn a_program_gets_its_arguments_as_they_were_given() {
    let arguments = [
        "two words",
        r#"{"a": "b c"}"#,
        r"C:\a b\",
        "",
        "%PATH%",
        "a&b",
        "Zürich",
    ];
    let home = Home::new();
    let mut command = shim_of_peer(&home, &["arguments"]);
    command.args(arguments);
    assert_eq!(run(&mut command).exits(0).json(), json!(arguments));
}

#[test]
fn a_launcher_in_a_folder_with_spaces_is_found_with_no_pathext() {
    let home = Home::new();
    write_launcher(
        &home,
        r"Program Files\nodejs",
        "npx",
        peer().to_str().unwrap(),
    );
    let arguments = ["-y", "@scope/server@1.2", r"C:\My Files", "a&b", "key=a,b"];
    let mut command = shim(&home, &[&["npx", "arguments"], &arguments[..]].concat());
    command
        .env("PATH", home.path(r"Program Files\nodejs"))
        .env_remove("PATHEXT");
    assert_eq!(run(&mut command).exits(0).json(), json!(arguments));
}

#[test]
fn a_command_that_is_not_there_is_the_verdict() {
    let home = Home::new();
    run(&mut shim(&home, &["no-such-launcher"])).exits(127);
    assert_eq!(home.check("c.jsonl")["verdict"]["cause"], "spawn-failed");
}

#[test]
fn the_doctor_finds_a_command_from_the_entrys_folder_and_from_its_path_in_any_case() {
    let home = Home::new();
    write_launcher(&home, r"my shop\.venv\Scripts", "python", TAPLINE);
    home.sketch(r"my shop\good.jsonl", "open\ntools $WEIGH\nend");
    let folder = home.path("my shop");
    let arguments = json!(["mock", "good.jsonl"]);
    let relative = json!({"command": r".venv\Scripts\python", "args": arguments, "cwd": folder});
    let path = json!({"Path": folder.join(r".venv\Scripts")});
    let searched = json!({"command": "python", "args": arguments, "cwd": folder, "env": path});
    home.write(
        "any.json",
        json!({"mcpServers": {"relative": relative, "searched": searched}}).to_string(),
    );

    for server in ["relative", "searched"] {
        let arguments = ["doctor", "--config", "any.json", "--server", server];
        home.run(&arguments).exits(0).says("lists 1 tool");
    }
}

#[test]
fn an_attached_launcher_starts_in_a_hosts_bare_environment() {
    let home = Home::new();
    write_launcher(&home, "node js", "npx", TAPLINE);
    let config = json!({"mcpServers": {"desk": {"command": "npx", "args": ["demo-server"]}}});
    let original = format!("{config:#}\n").replace('\n', "\r\n");
    home.write("any.json", &original);
    home.tapline("attach desk --blame --config any.json")
        .exits(0);

    let config: Value = home.read_text("any.json").parse().unwrap();
    let entry = &config["mcpServers"]["desk"];
    let arguments = entry["args"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it.as_str().unwrap());
    let program = fs::canonicalize(entry["command"].as_str().unwrap());
    assert_eq!(program.unwrap(), fs::canonicalize(TAPLINE).unwrap());
    let mut as_a_host = home.command(&arguments.collect::<Vec<_>>());
    as_a_host.env_clear().env("PATH", home.path("node js"));
    as_a_host.env("SYSTEMROOT", std::env::var_os("SYSTEMROOT").unwrap());
    run(&mut as_a_host).exits(0).says("Order desk");
    home.tapline("check desk").exits(1).says("stray-text");

    home.tapline("detach desk --config any.json").exits(0);
    assert_eq!(home.read_text("any.json"), original);
}
