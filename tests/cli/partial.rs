//! A capture that is not whole never passes as healthy.

use std::ops::Range;

use serde_json::Value;

use crate::labels::findings;
use crate::sketch::capture;
use crate::support::{Home, report_of};

const ANSWERED: &str = "open\ncall 5\ns {~\"id\":5,\"result\":{\"content\":[]}}";

/// The capture with these lines, counted from 0, made unreadable.
fn with_damaged_lines(capture: &str, damaged: &Range<usize>) -> String {
    let mut text = String::new();
    for (number, line) in capture.split_inclusive('\n').enumerate() {
        if damaged.contains(&number) {
            text += "> ";
        }
        text += line;
    }
    text
}

/// Steps in which the client closes, and the server writes to stderr and exits.
fn ending(last_words: &str, exit: &str) -> String {
    format!(
        r#"! {{"from":"client","event":"close"}}
        e {last_words}
        ! {{"event":"exit",{exit}}}"#
    )
}

fn severity_of<'a>(report: &'a Value, rule: &str) -> Option<&'a str> {
    findings(report).find(|finding| finding["rule"] == rule)?["severity"].as_str()
}

#[test]
fn damaged_lines_fail_a_check_wherever_they_stand() {
    let home = Home::new();
    let whole = capture(&format!("{ANSWERED}\nend"));
    let count = whole.lines().count();
    for damaged in [1..count, 4..count, count - 1..count, 5..6] {
        home.write("c.jsonl", with_damaged_lines(&whole, &damaged));
        home.tapline("check c.jsonl")
            .exits(1)
            .says("damaged-capture")
            .says(&format!("line {}", damaged.start + 1));
        home.tapline("diff c.jsonl c.jsonl")
            .exits(2)
            .says("only part");
    }
    home.write("c.jsonl", whole + "```\n");
    home.tapline("check c.jsonl")
        .exits(0)
        .says("info[damaged-capture]");
}

#[test]
fn a_fault_in_the_readable_part_stays_the_cause() {
    let home = Home::new();
    home.sketch("c.jsonl", "open\nraw nonsense\ns hello\nend");
    assert_eq!(home.check("c.jsonl")["verdict"]["cause"], "stray-text");
    home.tapline("check c.jsonl --allow stray-text").exits(1);
    home.tapline("check c.jsonl --allow stray-text,damaged-capture")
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
    let crash = ending("KeyError: 'shelf'", r#""code":1"#);
    let initialize =
        r#"c {~"id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25",$CLIENT}}"#;
    let at_start = report_of(&format!("{initialize}\n{crash}"));
    assert_eq!(at_start["verdict"]["cause"], "startup-crash");

    let lost = report_of(&format!("open\ncall 5\n{crash}"));
    assert_eq!(lost["verdict"]["cause"], "server-crash");
    let message = lost["findings"][0]["message"].as_str().unwrap();
    assert!(message.contains("shelf"));

    let answered = report_of(&format!("{ANSWERED}\n{crash}"));
    assert_eq!(severity_of(&answered, "server-crash"), Some("info"));

    let overdue = report_of(&format!("open\ncall 5\n+60\n{crash}"));
    assert_eq!(overdue["verdict"]["cause"], "unanswered-request");
}

#[test]
fn an_end_that_the_host_brought_about_is_no_crash() {
    for by_the_host in [
        ending("bye", r#""signal":9"#),
        ending("BrokenPipeError: [Errno 32]", r#""code":1"#),
    ] {
        let report = report_of(&format!("open\ncall 5\n{by_the_host}"));
        assert_eq!(report["verdict"]["status"], "ok");
    }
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
    use crate::sketch::{capture, expand};
    use crate::support::{Home, Ran, TAPLINE};

    /// Runs Tapline where no file can grow past `blocks` of 512 bytes.
    fn limited(home: &Home, blocks: u32, arguments: &str, input: &str) -> Ran {
        let script = format!(r#"trap '' XFSZ; ulimit -f {blocks}; exec "$0" {arguments}"#);
        let outer = [
            "wrap",
            "-o",
            "/dev/null",
            "--",
            "sh",
            "-c",
            &script,
            TAPLINE,
        ];
        home.feed(&outer, input).into()
    }

    #[test]
    fn a_recording_that_did_not_fit_says_so() {
        let input = expand(r#"{~"method":"notifications/roots/list_changed"}⏎"#).repeat(2000);
        let arguments = "wrap -o c.jsonl -- sh -c 'cat >/dev/null'";
        for blocks in [16, 17, 40] {
            let home = Home::new();
            limited(&home, blocks, arguments, &input)
                .exits(0)
                .says("not recording");
            home.tapline("check c.jsonl")
                .exits(1)
                .says("the rest of the session is missing");
        }
    }

    #[test]
    fn part_of_standard_input_gets_no_verdict() {
        let calls: String = (5..99)
            .map(|id| format!("call {id}\ns {{~\"id\":{id},\"result\":{{\"content\":[]}}}}\n"))
            .collect();
        let whole = capture(&format!("open\n{calls}end"));
        limited(&Home::new(), 4000, "check -", &whole).exits(0);
        let ran = limited(&Home::new(), 4, "check -", &whole);
        assert_eq!(ran.exits(2).says("only part").out, "");
    }

    #[test]
    fn a_doctor_that_cannot_write_gives_no_verdict() {
        let server = r#"sh -c 'yes noise | head -n 9000 >&2; exec "$0" demo-server' "$0""#;
        let ran = limited(&Home::new(), 64, &format!("doctor -- {server}"), "");
        assert_eq!(ran.exits(2).says("no verdict").out, "");
    }

    #[test]
    fn a_deleted_capture_is_reported_and_traffic_flows() {
        let home = Home::new();
        let mut shim = home.start(&["wrap", "-o", "c.jsonl", "--", "cat"]);
        shim.send("one\n");
        assert_eq!(shim.read_line(), "one");

        std::fs::remove_file(home.path("c.jsonl")).unwrap();
        let warning = shim.read_error_line();
        assert!(warning.contains("deleted"), "{warning}");
        shim.send("two\n");
        assert_eq!(shim.read_line(), "two");
    }
}

#[test]
fn records_that_have_lost_their_newlines_are_damage_and_no_torn_end() {
    let home = Home::new();
    let whole = crate::sketch::capture("open\ns stray text\nend");
    let (header, records) = whole.split_once('\n').unwrap();
    for separator in [" ", "\r"] {
        let joined = records.replace('\n', separator);
        home.write("c.jsonl", format!("{header}\n{joined}"));
        assert_eq!(home.check("c.jsonl")["verdict"]["cause"], "damaged-capture");
    }
}
