//! The doctor, on servers that need no SDK. tests/sdk has the real ones.

use crate::shim::is_gone;
use crate::support::{Home, Ran, TAPLINE, eventually};

fn cause(home: &Home, options: &[&str], script: &str) -> serde_json::Value {
    let mut command = home.command(
        &[
            &["doctor", "--format", "json"],
            options,
            &["--", "sh", "-c", script, TAPLINE],
        ]
        .concat(),
    );
    Ran::from(command.env("SHOP_REGION", "eu").output().unwrap()).json()["findings"][0].take()
}

const SERVER: &str = r#""$0" demo-server | { read greeting; cat; }"#;

#[test]
fn it_calls_a_tool_only_when_asked() {
    let home = Home::new();
    assert_eq!(cause(&home, &[], SERVER)["severity"], "info");
    assert_eq!(
        cause(
            &home,
            &["--call", "refund_order", "--args", r#"{"order":"A-1"}"#],
            SERVER
        )["rule"],
        "glued-text"
    );
}

#[test]
fn it_names_the_variable_that_hosts_do_not_pass_on() {
    let (home, script) = (
        Home::new(),
        format!("[ -n \"$SHOP_REGION\" ] || exit 3; {SERVER}"),
    );
    let found = cause(&home, &[], &script);
    assert_eq!(found["rule"], "startup-crash");
    assert!(
        format!("{}{}", found["message"], found["fix"]).contains("SHOP_REGION"),
        "{found}"
    );
    assert_eq!(
        cause(&home, &["--env", "SHOP_REGION"], &script)["severity"],
        "info"
    );
}

#[test]
fn it_leaves_no_process_behind() {
    let home = Home::new();
    assert_eq!(
        cause(
            &home,
            &["--timeout", "0.5"],
            "trap '' TERM; sleep 600 & echo $! $$ >> pids; wait"
        )["rule"],
        "server-silent"
    );
    let pids = String::from_utf8(home.read("pids")).unwrap();
    assert!(pids.lines().count() > 1);
    pids.split_whitespace()
        .for_each(|pid| eventually(|| is_gone(pid)));
}

#[test]
fn it_runs_a_server_as_its_config_says() {
    let home = Home::new();
    let entry = serde_json::json!({"command": "sh", "args": ["-c", "echo \"$WHO\" > who", "x"], "env": {"WHO": "${env:TAPLINE_HOME}!"}});
    home.write(
        ".cursor/mcp.json",
        serde_json::json!({"mcpServers": {"shop": entry}}).to_string(),
    );
    home.run(&["doctor", "--host", "cursor", "--server", "shop"])
        .exits(1)
        .says("silent-exit");
    assert_eq!(
        home.read("who"),
        format!(
            "{}!\n",
            home.path("").to_str().unwrap().trim_end_matches('/')
        )
        .as_bytes()
    );
}

#[test]
fn a_slow_exit_is_not_taken_for_none() {
    assert_eq!(
        cause(&Home::new(), &[], &format!("{SERVER}; sleep 2.6"))["severity"],
        "info"
    );
}

#[test]
fn a_revision_that_got_no_answer_in_time_is_not_called_unspoken() {
    let script = format!("[ -e started ] && exec sleep 600; touch started; {SERVER}");
    let home = Home::new();
    let ran = home.run(&[
        "doctor",
        "--timeout",
        "2",
        "-o",
        "c.jsonl",
        "--",
        "sh",
        "-c",
        &script,
        TAPLINE,
    ]);
    ran.exits(0)
        .says("cannot tell whether it speaks 2024-11-05");
    assert!(!home.run(&["show", "c.jsonl"]).out.contains("2024-11-05"));
}

#[test]
fn its_own_needless_initialize_is_not_a_failed_call() {
    let home = Home::new();
    let replies = r#"{~"id":1,"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},$DONE}}
{~"id":2,"error":{"code":-32601,"message":"no handshake here"}}
"#;
    home.write("replies", crate::sketch::expand(replies));
    home.write(
        "listing",
        crate::sketch::expand("{~\"id\":3,\"result\":{\"tools\":[],$DONE}}\n"),
    );
    let script = "[ -e started ] && exit; touch started; read a; read b; cat replies; read c; cat listing; cat >/dev/null";
    let ran = home
        .run(&["doctor", "--timeout", "2", "--", "sh", "-c", script])
        .exits(0);
    assert!(!ran.out.contains("call-failed"), "{}", ran.out);
}
