//! The shim starts and ends as its server does.

use super::start;
use crate::sketch::expand;
use crate::support::{Home, TAPLINE, column, eventually, records, signal, stream};

#[test]
fn the_server_may_answer_after_its_input_ends_and_its_code_is_kept() {
    let ran = Home::new().tapline("-- sh -c 'cat; echo late; exit 7'");
    assert_eq!(ran.exits(7).out, "late\n");
}

#[test]
fn a_closed_stdout_is_seen_while_the_server_runs() {
    let home = Home::new();
    let mut shim = start(&home, "exec >&-; read line");
    assert_eq!(shim.read_rest(), "");
    assert!(!shim.has_ended());
}

#[test]
fn a_grandchild_that_keeps_the_pipes_is_not_waited_for() {
    let home = Home::new();
    let mut shim = start(&home, "sleep 600 & echo $!");
    let grandchild = shim.read_line();
    assert!(shim.wait().success());
    assert!(signal(grandchild, "KILL"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_shim_has_recorded_all_and_takes_the_server_with_it() {
    use crate::support::is_gone;

    let home = Home::new();
    let mut shim = start(&home, "echo $$; exec sleep 600");
    let server = shim.read_line();
    drop(shim);
    let recorded = stream(&home.read("c.jsonl"), "server");
    assert_eq!(recorded, format!("{server}\n").as_bytes());
    eventually(|| is_gone(&server));
}

#[test]
fn a_command_that_cannot_start_says_why() {
    let home = Home::new();
    home.write("plain", "");
    for (command, status) in [("no-such-command", 127), ("./plain", 126)] {
        let ran = home.run(&["--", command]).exits(status).says(command);
        assert_eq!(ran.out, "");
        let checked = home.tapline("check").exits(1);
        checked.says("spawn-failed").says(command);
        home.run(&["wrap", "--watch", "plain", "--", command])
            .exits(status);
    }
}

#[test]
fn a_server_outlives_its_launcher_and_the_host_sees_both() {
    let home = Home::new();
    // A shell gives a background job no input unless it is told to.
    let mut shim = start(&home, &format!("exec 3<&0; '{TAPLINE}' demo-server <&3 &"));
    assert!(shim.wait().success());

    shim.send(&expand(
        r#"{~"id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",$CLIENT}}⏎"#,
    ));
    shim.close_input();
    let output = shim.read_rest();
    assert!(output.contains("serverInfo"), "{output}");

    eventually(|| records(&home.read("c.jsonl")).pop().unwrap()["event"] == "exit");
    assert_eq!(stream(&home.read("c.jsonl"), "server"), output.as_bytes());
    // The demo's greeting is its only fault.
    let rules = column(&home.check("c.jsonl")["findings"], "rule");
    assert_eq!(rules, ["stray-text"]);
}

#[test]
fn a_helper_that_outlasts_the_server_loses_no_output() {
    let home = Home::new();
    let ran = home.run(&[
        "wrap",
        "-o",
        "c.jsonl",
        "--",
        "sh",
        "-c",
        "echo one; (sleep 0.3; echo two) & exit 3",
    ]);
    assert_eq!(ran.exits(3).out, "one\ntwo\n");
    assert!(!home.read_text("c.jsonl").contains("outlived"));
}

#[test]
fn a_long_line_that_spans_the_servers_exit_arrives_whole_and_in_order() {
    let home = Home::new();
    let numbers: String = (0..1_000_000).map(|number| format!("{number},")).collect();
    home.write("numbers", &numbers);
    // The helper is writing as the server exits, and writes again once the shim has forked.
    let script = "cat numbers; (cat numbers; sleep 0.3; cat numbers) & sleep 0.01; exit 3";
    let ran = home.run(&["wrap", "-o", "c.jsonl", "--", "sh", "-c", script]);
    let expected = numbers.repeat(3);
    assert!(ran.exits(3).out == expected);
    assert!(stream(&home.read("c.jsonl"), "server") == expected.as_bytes());
}

#[test]
fn input_that_is_backed_up_reaches_a_launchers_server() {
    let script = "exec 3<&0; (sleep 1.5; wc -c) <&3 &";
    let output = Home::new().feed(&["--", "sh", "-c", script], vec![b'x'; 400_000]);
    assert_eq!(output.stdout.trim_ascii(), b"400000");
}
