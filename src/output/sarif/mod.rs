//! `--format sarif`: SARIF 2.1.0, for code scanning.
//!
//! Code scanning knows an alert again by its rule, its file and its fingerprint, so none of them
//! may change from one recording of a fault to the next.

mod fingerprint;
mod locations;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use self::fingerprint::Fingerprints;
use self::locations::{Locations, Locator};
use super::Gate;
use crate::analysis::Loaded;
use crate::analysis::rules::{Finding, Rule, Severity};
use crate::analysis::session::{CallId, Session};
use crate::analysis::verdict::Report;
use crate::base::text;
use crate::live::client::replay::{Outcome, Replayed, Summary};

/// What a replay's differences have in place of a rule's id.
const DIFFERENCE: &str = "replay-difference";

/// The report as a SARIF log. `capture` is the path that the session was read from.
pub fn output(capture: &Path, session: &Session, report: &Report, gate: &Gate) -> Value {
    let locator = Locator::new(capture, session);
    let mut fingerprints = Fingerprints::new(session.header.title());
    let mut results = Vec::new();
    for finding in &report.findings {
        // GitHub opens alerts for suppressed results too, so allowed findings are left out.
        if gate.allows(report, finding) {
            continue;
        }
        let fingerprint = fingerprints.make(finding);
        results.push(result_json(finding, locator.locate(finding), &fingerprint));
    }

    log(Rule::all().map(rule_json).collect(), results)
}

/// A replay as a SARIF log: an alert for each kind of difference, at the first recorded call that
/// shows it, and one for each new finding. `recording` is the path of the `recorded` session.
pub fn of_replay(
    recording: &Path,
    recorded: &Session,
    calls: &[Replayed],
    summary: &Summary,
) -> Result<Value> {
    let mut calls_by_words: BTreeMap<String, Vec<CallId>> = BTreeMap::new();
    for replayed in calls {
        let title = text::printable(recorded.title(replayed.call));
        let differences = match &replayed.outcome {
            Outcome::Changed(delta) => delta
                .paths()
                .keys()
                .map(|path| format!("at {}", text::printable(path)))
                .collect(),
            Outcome::Unlike(reason) => vec![format!("in that {reason}")],
            Outcome::Same | Outcome::NotCompared(_) => Vec::new(),
        };
        for difference in differences {
            let words = format!("{title} differs from the recording {difference}.");
            calls_by_words.entry(words).or_default().push(replayed.call);
        }
    }

    let mut fingerprints = Fingerprints::new(recorded.header.title());
    let mut results = Vec::new();
    let in_recording = Locator::new(recording, recorded);
    for (words, calls) in calls_by_words {
        results.push(json!({
            "ruleId": DIFFERENCE,
            "level": "error",
            "message": {"text": words},
            "locations": [in_recording.locate_line(recorded.request(calls[0]).line, None).main],
            "partialFingerprints": {"primaryLocationLineHash": fingerprints.of_words(&words)},
            "occurrenceCount": calls.len(),
        }));
    }
    let live = Loaded::open(&summary.capture)?;
    let in_replay = Locator::new(&summary.capture, &live.session);
    for finding in &summary.new_findings {
        results.push(result_json(
            finding,
            in_replay.locate(finding),
            &fingerprints.make(finding),
        ));
    }

    let about = json!({"text": "A replayed call came out differently than in the recording."});
    let mut rules: Vec<Value> = Rule::all().map(rule_json).collect();
    rules.push(json!({"id": DIFFERENCE, "shortDescription": about}));
    Ok(log(rules, results))
}

fn log(rules: Vec<Value>, results: Vec<Value>) -> Value {
    let driver = json!({"name": "tapline", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    })
}

fn rule_json(rule: &Rule) -> Value {
    let mut described = json!({
        "id": rule.id,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.explanation},
        "help": {"text": rule.fix},
        "defaultConfiguration": {"level": level(rule.severity)},
    });
    if let Some(url) = rule.spec_url() {
        described["helpUri"] = url.into();
    }
    described
}

fn result_json(finding: &Finding, locations: Locations, fingerprint: &str) -> Value {
    json!({
        "ruleId": finding.rule.id,
        "level": level(finding.severity),
        "message": {"text": format!("{} Fix: {}", finding.message(), finding.fix)},
        "locations": [locations.main],
        "relatedLocations": locations.related,
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
        "occurrenceCount": finding.count,
    })
}

/// SARIF's word for a severity.
fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Info => "note",
        Severity::Warning => "warning",
        Severity::Error => "error",
    }
}
