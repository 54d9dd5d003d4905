//! Every rule against labelled captures.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::labels::{assert_labels_hold, findings, is_uncaused_error, says};
use crate::support::{Home, project, recut};

/// A session in which a rule fires, or a near miss in which it stays quiet.
pub struct Case {
    pub fires: bool,
    pub rule: String,
    quote: String,
    pub sketch: String,
}

/// The cases of one file in `tests/data/rules`.
pub fn cases_in(file: &Path) -> Vec<Case> {
    let case = |text: &str| {
        let (title, sketch) = text.split_once('\n').unwrap();
        let (kind, subject) = title.split_once(' ').unwrap();
        let (rule, quote) = subject.split_once(": ").unwrap_or((subject, ""));
        Case {
            fires: kind == "fires",
            rule: rule.to_owned(),
            quote: quote.to_owned(),
            sketch: sketch.to_owned(),
        }
    };
    std::fs::read_to_string(file)
        .unwrap()
        .split("\n== ")
        .skip(1)
        .map(case)
        .collect()
}

fn own_cases() -> Vec<Case> {
    let entries = std::fs::read_dir(project("tests/data/rules")).unwrap();
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files.iter().flat_map(|file| cases_in(file)).collect()
}

#[test]
fn the_labelled_cases_get_their_verdicts() {
    assert_labels_hold(&project("tests/data/cases"));
}

#[test]
#[ignore = "needs captures of real SDKs, in $TAPLINE_REFERENCE/recorded"]
fn recorded_sessions_get_their_verdicts() {
    assert_labels_hold(
        &Path::new(&std::env::var_os("TAPLINE_REFERENCE").unwrap()).join("recorded"),
    );
}

#[test]
fn each_rule_fires_on_its_case_and_not_on_its_near_miss() {
    let (home, mut wrong) = (Home::new(), String::new());
    for case in own_cases() {
        home.sketch("case.jsonl", &case.sketch);
        let report = home.check("case.jsonl");
        let found = findings(&report).find(|finding| finding["rule"] == case.rule);
        let cause = if found.is_some_and(|finding| finding["severity"] != "info") {
            json!(case.rule)
        } else {
            Value::Null
        };
        let has_rival =
            findings(&report).any(|finding| is_uncaused_error(finding) && finding["rule"] != cause);
        if found.is_some_and(|finding| says(finding, &case.quote)) != case.fires
            || report["verdict"]["cause"] != cause
            || has_rival
        {
            wrong += &format!(
                "\n{} (fires: {}): {}\n",
                case.rule, case.fires, report["findings"]
            );
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn every_rule_has_both_cases_and_is_in_the_manual() {
    let manual = Home::new().run(&["explain", "--markdown"]).exits(0).out;
    let rules: BTreeSet<_> = manual
        .lines()
        .filter_map(|line| line.strip_prefix("### "))
        .map(String::from)
        .collect();
    for fires in [true, false] {
        assert_eq!(
            own_cases()
                .into_iter()
                .filter(|case| case.fires == fires)
                .map(|case| case.rule)
                .collect::<BTreeSet<_>>(),
            rules
        );
    }
    let saved = std::fs::read_to_string(project("docs/rules.md")).unwrap();
    assert!(
        saved == manual,
        "run: cargo run -- explain --markdown > docs/rules.md"
    );
}

#[test]
fn where_the_bytes_are_cut_never_changes_the_verdict() {
    let (home, mut random) = (Home::new(), fastrand::Rng::with_seed(7));
    let files = std::fs::read_dir(project("tests/data/cases"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut captures: Vec<Vec<u8>> = files
        .filter(|path| !path.ends_with("expected.json"))
        .map(|path| std::fs::read(path).unwrap())
        .collect();
    captures.sort();
    let own = own_cases().into_iter().filter(|case| {
        case.fires && !case.sketch.contains("$MIB") && !case.sketch.contains("\nraw ")
    });
    captures.extend(own.map(|case| crate::sketch::capture(&case.sketch).into_bytes()));
    let essence = |capture: &[u8]| {
        home.write("cut.jsonl", capture);
        let report = home.check("cut.jsonl");
        let found: Vec<_> = findings(&report)
            .map(|finding| {
                json!([
                    finding["rule"],
                    finding["severity"],
                    finding["count"],
                    finding["caused_by"]
                ])
            })
            .collect();
        json!([
            report["verdict"]["cause"],
            report["verdict"]["stage"],
            found
        ])
    };
    for capture in captures {
        let whole = essence(&capture);
        for _ in 0..2 {
            assert_eq!(
                essence(recut(&capture, &mut random).as_bytes()),
                whole,
                "{}",
                String::from_utf8_lossy(&capture)
            );
        }
    }
}
