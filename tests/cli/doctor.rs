//! The doctor, on servers that need no SDK. tests/sdk has the real ones.

use serde_json::{Value, json};

use crate::sketch::expand;
use crate::support::{Home, Ran, TAPLINE, eventually, finish, is_gone};

/// The demo's server without its stray greeting. `$0` is Tapline.
const SERVER: &str = r#""$0" demo-server | { read greeting; cat; }"#;

/// Examines a shell script, from an environment that has a variable which hosts do not pass on.
fn doctor(home: &Home, options: &[&str], script: &str) -> Ran {
    let mut command = home.command(&["doctor"]);
    command.args(options);
    command.args(["--", "sh", "-c", script, TAPLINE]);
    finish(command.env("SHOP_REGION", "eu")).into()
}

fn first_finding(home: &Home, options: &[&str], script: &str) -> Value {
    let options = [options, &["--format", "json"]].concat();
    doctor(home, &options, script).json()["findings"][0].take()
}

#[test]
fn it_calls_a_tool_only_when_asked() {
    let home = Home::new();
    assert_eq!(first_finding(&home, &[], SERVER)["severity"], "info");
    let call = ["--call", "refund_order", "--args", r#"{"order":"A-1"}"#];
    assert_eq!(first_finding(&home, &call, SERVER)["rule"], "glued-text");
}

#[test]
fn it_names_the_variable_that_hosts_do_not_pass_on() {
    let home = Home::new();
    let script = format!(r#"[ -n "$SHOP_REGION" ] || exit 3; {SERVER}"#);
    let without = first_finding(&home, &[], &script);
    assert_eq!(without["rule"], "startup-crash");
    let words = format!("{}{}", without["message"], without["fix"]);
    assert!(words.contains("SHOP_REGION"), "{without}");

    let with = first_finding(&home, &["--env", "SHOP_REGION"], &script);
    assert_eq!(with["severity"], "info");
}

#[test]
fn it_leaves_no_process_behind() {
    let home = Home::new();
    let script = "trap '' TERM; sleep 600 & echo $! $$ >> pids; wait";
    let finding = first_finding(&home, &["--timeout", "0.5"], script);
    assert_eq!(finding["rule"], "server-silent");

    let pids = home.read_text("pids");
    assert!(pids.lines().count() > 1);
    for pid in pids.split_whitespace() {
        eventually(|| is_gone(pid));
    }
}

#[test]
fn it_runs_a_server_as_its_config_says() {
    let home = Home::new();
    let config = json!({"mcpServers": {"shop": {
        "command": "sh",
        "args": ["-c", "echo \"$WHO\" > who", "x"],
        "env": {"WHO": "${env:TAPLINE_HOME}!"},
    }}});
    home.write(".cursor/mcp.json", config.to_string());
    home.tapline("doctor --host cursor --server shop")
        .exits(1)
        .says("silent-exit");

    let folder = home.path("").display().to_string();
    let folder = folder.trim_end_matches('/');
    assert_eq!(home.read_text("who"), format!("{folder}!\n"));
}

#[test]
fn a_slow_exit_is_not_taken_for_none() {
    let finding = first_finding(&Home::new(), &[], &format!("{SERVER}; sleep 2.6"));
    assert_eq!(finding["severity"], "info");
}

#[test]
fn a_revision_that_got_no_answer_in_time_is_not_called_unspoken() {
    let home = Home::new();
    let script = format!("[ -e started ] && exec sleep 600; touch started; {SERVER}");
    doctor(&home, &["--timeout", "2", "-o", "c.jsonl"], &script)
        .exits(0)
        .says("cannot tell whether it speaks 2024-11-05");
    assert!(!home.tapline("show c.jsonl").out.contains("2024-11-05"));
}

#[test]
fn its_own_needless_initialize_is_not_a_failed_call() {
    let home = Home::new();
    let replies = concat!(
        r#"{~"id":1,"result":{"supportedVersions":["2026-07-28"],"#,
        r#""capabilities":{"tools":{}},$DONE}}⏎"#,
        r#"{~"id":2,"error":{"code":-32601,"message":"no handshake here"}}⏎"#,
    );
    home.write("replies", expand(replies));
    home.write(
        "listing",
        expand(r#"{~"id":3,"result":{"tools":[],$DONE}}⏎"#),
    );
    let script = "[ -e started ] && exit; touch started
        read probe; read initialize; cat replies
        read list; cat listing
        cat >/dev/null";
    let ran = doctor(&home, &["--timeout", "2"], script).exits(0);
    assert!(!ran.out.contains("call-failed"), "{}", ran.out);
}

#[test]
fn a_server_behind_a_launcher_that_exits_is_examined() {
    let script = format!("exec 3<&0; (sleep 0.5; {SERVER}) <&3 &");
    let ran = Home::new().run(&["doctor", "--", "sh", "-c", &script, TAPLINE]);
    ran.exits(0).says("No faults");
}

#[test]
fn a_server_that_takes_only_one_session_is_not_said_to_lack_revisions() {
    let script = format!("[ -e started ] && exit 1; touch started; {SERVER}");
    let ran = Home::new().run(&["doctor", "--", "sh", "-c", &script, TAPLINE]);
    ran.exits(0)
        .says("cannot tell whether it speaks 2024-11-05");
}
