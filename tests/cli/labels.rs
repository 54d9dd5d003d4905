//! Holds reports against the labels in a folder's `expected.json`.
//!
//! A label gives the verdict's `status` and `cause`, and may give the finding's `side` and `quotes` from its text.
//! The cause `"*"` takes any rule. Where a status or a quote is a list, one of its members must hold.

use std::path::Path;

use serde_json::Value;

use crate::support::Home;

pub fn findings(report: &Value) -> impl Iterator<Item = &Value> {
    report["findings"].as_array().unwrap().iter()
}

pub fn says(finding: &Value, quote: &str) -> bool {
    let words =
        [&finding["message"], &finding["fix"]].map(|text| text.as_str().unwrap().to_lowercase());
    !words[1].is_empty() && words.join(" ").contains(&quote.to_lowercase())
}

pub fn is_uncaused_error(finding: &Value) -> bool {
    finding["severity"] == "error" && finding["caused_by"].is_null()
}

fn alternatives(label: &Value) -> &[Value] {
    label
        .as_array()
        .map_or(std::slice::from_ref(label), Vec::as_slice)
}

fn fits(finding: &Value, label: &Value) -> bool {
    let is_quoted = |quote: &Value| {
        alternatives(quote)
            .iter()
            .any(|words| says(finding, words.as_str().unwrap()))
    };
    let has_side = label
        .get("side")
        .is_none_or(|side| *side == finding["side"]);
    has_side
        && says(finding, "")
        && label["quotes"]
            .as_array()
            .into_iter()
            .flatten()
            .all(is_quoted)
}

/// What is wrong with a report, if anything.
fn objection(report: &Value, label: &Value) -> Option<&'static str> {
    let cause = &report["verdict"]["cause"];
    if !alternatives(&label["status"]).contains(&report["verdict"]["status"]) {
        return Some("the status differs");
    }
    if label["cause"] != "*" && label["cause"] != *cause {
        return Some("the cause differs");
    }
    if !cause.is_null()
        && !findings(report).any(|finding| finding["rule"] == *cause && fits(finding, label))
    {
        return Some("no finding of the cause has the side, the quotes and a fix");
    }
    if findings(report).any(|finding| is_uncaused_error(finding) && finding["rule"] != *cause) {
        return Some("another error stands beside the cause");
    }
    None
}

pub fn assert_labels_hold(folder: &Path) {
    let home = Home::new();
    let expected: Value =
        serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let labels = expected.as_object().unwrap();
    assert!(!labels.is_empty());
    let mut wrong = String::new();
    for (name, label) in labels {
        let report = home.check(folder.join(format!("{}.jsonl", name.trim_end_matches(".jsonl"))));
        if let Some(objection) = objection(&report, label) {
            wrong += &format!("\n{name}: {objection}: {report}\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn a_label_may_leave_the_cause_open_and_give_alternatives() {
    use serde_json::json;
    let report = json!({
        "verdict": {"status": "warning", "cause": "crlf"},
        "findings": [{"rule": "crlf", "severity": "warning", "message": "Lines end in CR LF.", "fix": "Use LF."}],
    });
    let holds = |label: Value| objection(&report, &label).is_none();
    assert!(holds(
        json!({"status": ["warning", "error"], "cause": "*", "quotes": [["nothing", "cr lf"], "use"]})
    ));
    assert!(!holds(json!({"status": ["ok", "error"], "cause": "*"})));
    assert!(!holds(json!({"status": "warning", "cause": "stray-text"})));
    assert!(!holds(
        json!({"status": "warning", "cause": "*", "quotes": [["nothing", "else"]]})
    ));
}
