//! `check --format sarif`: SARIF 2.1.0, for code scanning.

use std::path::Path;

use serde_json::{Value, json};

use super::Gate;
use crate::rules::{Finding, Report, Rule, Severity, own_frame};
use crate::session::Session;

fn level(severity: Severity) -> &'static str {
    if severity == Severity::Info { "note" } else { severity.name() }
}

fn location(file: &Path, line: u32) -> Value {
    let relative = std::env::current_dir().ok().and_then(|here| file.strip_prefix(here).ok()).unwrap_or(file);
    let path = relative.to_string_lossy().replace('\\', "/");
    let encoded = percent_encoding::utf8_percent_encode(&path, NOT_IN_PATHS);
    let uri = if relative.is_absolute() {
        format!("file:///{}", encoded.to_string().trim_start_matches('/'))
    } else {
        encoded.to_string()
    };
    json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line.max(1)}}})
}

const NOT_IN_PATHS: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b':');

pub fn output(capture: &Path, session: &Session, report: &Report, gate: &Gate) -> Value {
    let rule = |rule: &Rule| {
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
    };
    let result = |finding: &Finding| {
        let in_capture = location(capture, finding.events.first().map_or(1, |&event| session.event(event).line));
        let mut result = json!({
            "ruleId": finding.rule.id,
            "level": level(finding.severity),
            "message": {"text": format!("{} Fix: {}", finding.message(), finding.fix)},
            "locations": [own_frame(&finding.origin).map_or(in_capture, |frame| location(frame.file.as_ref(), frame.line))],
            "occurrenceCount": finding.count,
        });
        if finding.severity >= gate.fail_on && !gate.fails(report, finding) {
            result["suppressions"] = json!([{"kind": "external", "justification": "--allow"}]);
        }
        result
    };
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "tapline", "version": env!("CARGO_PKG_VERSION"), "rules": Rule::all().map(rule).collect::<Vec<_>>()}},
            "results": report.findings.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}
