//! Every case's reports, word for word, so that a changed sentence shows in review.
//!
//! After a deliberate change, run `INSTA_UPDATE=always cargo test snapshots` and read the diff.

use crate::rules::cases_in;
use crate::support::{Home, Ran, files_in, finish};

const TIMELINE_ROWS: usize = 30;

/// The text report, the JSON report and the start of the timeline.
fn reports(home: &Home, capture: &str) -> String {
    let Ran { status, out, .. } = home.run(&["check", capture]);
    let json = home.check(capture);
    let shown = finish(home.command(&["show", capture]).env("TZ", "UTC"));
    let timeline = String::from_utf8(shown.stdout).unwrap();
    let rows: Vec<&str> = timeline.lines().take(TIMELINE_ROWS).collect();
    format!("exit {status}\n{out}\n{json}\n\n{}\n", rows.join("\n"))
}

fn snapshot_captures(name: &str, folder: &str) {
    let home = Home::new();
    let mut all = String::new();
    for file in files_in(folder, "jsonl") {
        let title = file.file_stem().unwrap().display();
        let reports = reports(&home, file.to_str().unwrap());
        all += &format!("==== {title}\n{reports}\n");
    }
    insta::assert_snapshot!(name, all);
}

#[test]
fn the_labelled_cases() {
    snapshot_captures("cases", "tests/data/cases");
}

#[test]
fn the_other_captures() {
    snapshot_captures("content", "tests/data/content");
    snapshot_captures("http", "tests/data/http");
    snapshot_captures("examples", "captures");
}

#[test]
fn each_rules_own_cases() {
    let home = Home::new();
    for file in files_in("tests/data/rules", "txt") {
        let mut all = String::new();
        for case in cases_in(&file) {
            home.sketch("case.jsonl", &case.sketch);
            let kind = if case.fires { "fires" } else { "quiet" };
            let reports = reports(&home, "case.jsonl");
            all += &format!("==== {kind} {}\n{reports}\n", case.rule);
        }
        let name = format!("rules-{}", file.file_stem().unwrap().display());
        insta::assert_snapshot!(name, all);
    }
}
