//! Every case's reports, word for word, so that a changed sentence shows in review.
//!
//! After a deliberate change, run `INSTA_UPDATE=always cargo test snapshots` and read the diff.

use std::fmt::Write;
use std::path::PathBuf;

use crate::rules::cases_in;
use crate::support::{Home, project};

/// The text report, the JSON report and the start of the timeline.
fn reports(home: &Home, capture: &str) -> String {
    let text = home.run(&["check", capture]);
    let json = home.run(&["check", capture, "--format", "json"]).json();
    let timeline = home
        .command(&["show", capture])
        .env("TZ", "UTC")
        .output()
        .unwrap()
        .stdout;
    let timeline = String::from_utf8(timeline).unwrap();
    let timeline: Vec<&str> = timeline.lines().take(30).collect();
    format!(
        "exit {}\n{}\n{json}\n\n{}\n",
        text.status,
        text.out,
        timeline.join("\n")
    )
}

fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(project(folder)).unwrap();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|found| found == extension));
    files.sort();
    files
}

fn snapshot_captures(name: &str, folder: &str) {
    let home = Home::new();
    let mut all = String::new();
    for file in files_in(folder, "jsonl") {
        let title = file.file_stem().unwrap().display();
        writeln!(
            all,
            "==== {title}\n{}",
            reports(&home, file.to_str().unwrap())
        )
        .unwrap();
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
            writeln!(
                all,
                "==== {kind} {}\n{}",
                case.rule,
                reports(&home, "case.jsonl")
            )
            .unwrap();
        }
        insta::assert_snapshot!(
            format!("rules-{}", file.file_stem().unwrap().display()),
            all
        );
    }
}
