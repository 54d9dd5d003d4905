//! A capture that is not whole never passes as healthy.

use serde_json::Value;

use crate::labels::findings;
use crate::support::Home;

const ANSWERED: &str = "open\ncall 5\ns {~\"id\":5,\"result\":{\"content\":[]}}";

fn report_of(sketch: &str) -> Value {
    let home = Home::new();
    home.sketch("c.jsonl", sketch);
    home.check("c.jsonl")
}

fn severity_of<'a>(report: &'a Value, rule: &str) -> Option<&'a str> {
    findings(report).find(|finding| finding["rule"] == rule)?["severity"].as_str()
}

#[test]
fn damaged_lines_fail_a_check_wherever_they_stand() {
    let home = Home::new();
    let whole = crate::sketch::capture(&format!("{ANSWERED}\nend"));
    let count = whole.lines().count();
    for damaged in [1..count, 4..count, count - 1..count, 5..6] {
        let spoil = |(number, line)| {
            if damaged.contains(&number) {
                format!("> {line}\n")
            } else {
                format!("{line}\n")
            }
        };
        home.write(
            "c.jsonl",
            whole.lines().enumerate().map(spoil).collect::<String>(),
        );
        home.run(&["check", "c.jsonl"])
            .exits(1)
            .says("damaged-capture")
            .says(&format!("line {}", damaged.start + 1));
        home.run(&["diff", "c.jsonl", "c.jsonl"])
            .exits(2)
            .says("only part");
    }
    home.write("c.jsonl", whole + "```\n");
    home.run(&["check", "c.jsonl"])
        .exits(0)
        .says("info[damaged-capture]");
}

#[test]
fn a_fault_in_the_readable_part_stays_the_cause() {
    let home = Home::new();
    home.sketch("c.jsonl", "open\nraw nonsense\ns hello\nend");
    assert_eq!(home.check("c.jsonl")["verdict"]["cause"], "stray-text");
    home.run(&["check", "c.jsonl", "--allow", "stray-text"])
        .exits(1);
    home.run(&["check", "c.jsonl", "--allow", "stray-text,damaged-capture"])
        .exits(0);
}

#[test]
fn a_capture_with_no_exit_keeps_its_verdict_and_gets_a_note() {
    let report = report_of(ANSWERED);
    assert_eq!(report["verdict"]["status"], "ok");
    assert_eq!(severity_of(&report, "unfinished-capture"), Some("info"));
}

#[test]
fn an_unclosed_reply_is_a_fault_once_its_line_has_ended() {
    assert_eq!(
        report_of("open\ncall 5\ns {~\"id\":5,\"result\":")["verdict"]["status"],
        "error"
    );
    assert_eq!(
        report_of("open\ncall 5\nS {~\"id\":5,\"result\":")["verdict"]["status"],
        "ok"
    );
}

#[test]
fn a_crash_after_the_input_closed_counts_if_it_lost_a_call() {
    let ending = |words: &str, exit: &str| {
        format!(
            "! {{\"from\":\"client\",\"event\":\"close\"}}\ne {words}\n! {{\"event\":\"exit\",{exit}}}"
        )
    };
    let crash = ending("KeyError: 'shelf'", "\"code\":1");
    let first = "c {~\"id\":0,\"method\":\"initialize\",\"params\":{\"protocolVersion\":\"2025-11-25\",$CLIENT}}";
    assert_eq!(
        report_of(&format!("{first}\n{crash}"))["verdict"]["cause"],
        "startup-crash"
    );
    let lost = report_of(&format!("open\ncall 5\n{crash}"));
    assert_eq!(lost["verdict"]["cause"], "server-crash");
    assert!(
        lost["findings"][0]["message"]
            .as_str()
            .unwrap()
            .contains("shelf")
    );
    assert_eq!(
        severity_of(&report_of(&format!("{ANSWERED}\n{crash}")), "server-crash"),
        Some("info")
    );
    for by_the_host in [
        ending("bye", "\"signal\":9"),
        ending("BrokenPipeError: [Errno 32]", "\"code\":1"),
    ] {
        assert_eq!(
            report_of(&format!("open\ncall 5\n{by_the_host}"))["verdict"]["status"],
            "ok"
        );
    }
    assert_eq!(
        report_of(&format!("open\ncall 5\n+60\n{crash}"))["verdict"]["cause"],
        "unanswered-request"
    );
}

#[test]
fn a_pause_is_no_fault_and_a_stall_that_cost_a_call_is() {
    let stalled = "open\ncall 5\n+3\n! {\"from\":\"server\",\"event\":\"stall\"}";
    let resumed = "! {\"from\":\"server\",\"event\":\"resumed\"}";
    let reply = "s {~\"id\":5,\"result\":{\"content\":[]}}\nend";
    for ending in [format!("+2\n{resumed}\n{reply}"), format!("+2\n{reply}")] {
        assert_eq!(
            severity_of(&report_of(&format!("{stalled}\n{ending}")), "pipe-stalled"),
            Some("info")
        );
    }
    assert_eq!(
        report_of(&format!("{stalled}\n+60\n{resumed}\n{reply}"))["verdict"]["cause"],
        "pipe-stalled"
    );
}

#[cfg(unix)]
mod full_disk {
    use std::io::{BufRead, BufReader, Write};

    use crate::support::{Home, Ran, Running, TAPLINE};

    /// Runs Tapline where no file can grow past `blocks` of 512 bytes.
    fn limited(home: &Home, blocks: u32, arguments: &str, input: &str) -> Ran {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {arguments}");
        home.feed(
            &[
                "wrap",
                "-o",
                "/dev/null",
                "--",
                "sh",
                "-c",
                &script,
                TAPLINE,
            ],
            input,
        )
        .into()
    }

    #[test]
    fn a_recording_that_did_not_fit_says_so() {
        let input = crate::sketch::expand("{~\"method\":\"notifications/roots/list_changed\"}\n")
            .repeat(2000);
        for blocks in [16, 17, 40] {
            let home = Home::new();
            limited(
                &home,
                blocks,
                "wrap -o c.jsonl -- sh -c 'cat >/dev/null'",
                &input,
            )
            .exits(0)
            .says("not recording");
            home.run(&["check", "c.jsonl"])
                .exits(1)
                .says("the rest of the session is missing");
        }
    }

    #[test]
    fn part_of_standard_input_gets_no_verdict() {
        let calls: String = (5..99)
            .map(|id| format!("call {id}\ns {{~\"id\":{id},\"result\":{{\"content\":[]}}}}\n"))
            .collect();
        let capture = crate::sketch::capture(&format!("open\n{calls}end"));
        limited(&Home::new(), 4000, "check -", &capture).exits(0);
        assert_eq!(
            limited(&Home::new(), 4, "check -", &capture)
                .exits(2)
                .says("only part")
                .out,
            ""
        );
    }

    #[test]
    fn a_doctor_that_cannot_write_gives_no_verdict() {
        let home = Home::new();
        let arguments =
            "doctor -- sh -c 'yes noise | head -n 9000 >&2; exec \"$0\" demo-server' \"$0\"";
        assert_eq!(
            limited(&home, 64, arguments, "")
                .exits(2)
                .says("no verdict")
                .out,
            ""
        );
    }

    #[test]
    fn a_deleted_capture_is_reported_and_traffic_flows() {
        let home = Home::new();
        let mut shim = Running(
            home.command(&["wrap", "-o", "c.jsonl", "--", "cat"])
                .spawn()
                .unwrap(),
        );
        let mut echoes = BufReader::new(shim.0.stdout.take().unwrap()).lines();
        let mut input = shim.0.stdin.take().unwrap();
        writeln!(input, "one").unwrap();
        assert_eq!(echoes.next().unwrap().unwrap(), "one");
        std::fs::remove_file(home.path("c.jsonl")).unwrap();
        let warning = BufReader::new(shim.0.stderr.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        assert!(warning.contains("deleted"), "{warning}");
        writeln!(input, "two").unwrap();
        assert_eq!(echoes.next().unwrap().unwrap(), "two");
    }
}
