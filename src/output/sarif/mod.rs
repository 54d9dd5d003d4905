//! `check --format sarif`: SARIF 2.1.0, for code scanning.
//!
//! Code scanning knows an alert again by its rule, its file and its fingerprint, so none of them
//! may change from one recording of a fault to the next.

mod fingerprint;
mod locations;

use std::path::Path;

use serde_json::{Value, json};

use self::fingerprint::Fingerprints;
use self::locations::{Locations, Locator};
use super::Gate;
use crate::analysis::rules::{Finding, Rule, Severity};
use crate::analysis::session::Session;
use crate::analysis::verdict::Report;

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

    let rules: Vec<Value> = Rule::all().map(rule_json).collect();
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
