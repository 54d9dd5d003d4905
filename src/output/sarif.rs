//! `check --format sarif`: SARIF 2.1.0, for code scanning.
//!
//! Code scanning knows an alert again by its rule, its file and its fingerprint, so none of them may change from one
//! recording of a fault to the next.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use lazy_regex::regex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::Gate;
use crate::analysis::rules::{Finding, Report, Rule, Severity, own_frame};
use crate::analysis::session::Session;
use crate::capture::{Header, store};

const NOT_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// The report as a SARIF log. Allowed findings are left out, since GitHub opens alerts for suppressed results too.
pub fn output(capture: &Path, session: &Session, report: &Report, gate: &Gate) -> Value {
    let mut any_severity = gate.clone();
    any_severity.fail_on = Severity::Info;
    let mut results = Results {
        capture,
        session,
        checkout: std::env::current_dir().ok(),
        seen: HashMap::new(),
    };
    let findings = report
        .findings
        .iter()
        .filter(|finding| any_severity.fails(report, finding));
    let results: Vec<Value> = findings.map(|finding| results.result(finding)).collect();
    let rules: Vec<Value> = Rule::all().map(rule_json).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "tapline", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "results": results,
        }],
    })
}

fn level(severity: Severity) -> &'static str {
    if severity == Severity::Info {
        "note"
    } else {
        severity.name()
    }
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

struct Results<'a> {
    capture: &'a Path,
    session: &'a Session,
    /// The current folder, which stands for the repository.
    checkout: Option<PathBuf>,
    /// How many results have had each hash.
    seen: HashMap<u64, usize>,
}

impl Results<'_> {
    fn result(&mut self, finding: &Finding) -> Value {
        let line = finding
            .events
            .first()
            .map_or(1, |&event| self.session.event(event).line);
        let stable_capture = self.stable_capture();
        let in_capture = location(stable_capture.as_deref().unwrap_or(self.capture), line);
        let frame = own_frame(&finding.origin);
        let source_file = frame.and_then(|frame| self.in_checkout(frame.file.as_ref()));
        let main = match (frame, source_file, stable_capture) {
            (Some(frame), Some(file), _) => location(&file, frame.line),
            (_, _, Some(_)) => in_capture.clone(),
            _ => location(&self.server_file(), 1),
        };

        let mut related = Vec::new();
        if let Some(frame) = frame
            && self.in_checkout(frame.file.as_ref()).is_none()
        {
            related.push(location(frame.file.as_ref(), frame.line));
        }
        if main != in_capture && self.capture != Path::new("-") {
            related.push(in_capture);
        }
        json!({
            "ruleId": finding.rule.id,
            "level": level(finding.severity),
            "message": {"text": format!("{} Fix: {}", finding.message(), finding.fix)},
            "locations": [main],
            "relatedLocations": related,
            "partialFingerprints": {"primaryLocationLineHash": self.fingerprint(finding)},
            "occurrenceCount": finding.count,
        })
    }

    /// The path from the checkout, if it lies inside. Only its text is looked at: it may come from a capture.
    fn in_checkout(&self, path: &Path) -> Option<PathBuf> {
        let relative = if path.has_root() {
            path.strip_prefix(self.checkout.as_ref()?).ok()?
        } else {
            path
        };
        let mut inside = PathBuf::new();
        for component in relative.components() {
            match component {
                Component::Normal(name) => inside.push(name),
                Component::CurDir => {}
                _ => return None,
            }
        }
        Some(inside)
    }

    /// The capture's path, if it is in the checkout and will be the same in the next run.
    fn stable_capture(&self) -> Option<PathBuf> {
        if self.capture == Path::new("-") || store::has_made_up_name(self.capture) {
            return None;
        }
        self.in_checkout(self.capture)
    }

    /// The server's script if its command names one in the checkout, and else the server's name.
    fn server_file(&self) -> PathBuf {
        let Header { command, cwd, .. } = &self.session.header;
        let folder = Path::new(cwd.as_deref().unwrap_or(""));
        let is_script =
            |word: &&String| regex!(r"^[^-\s][^=]*\.(py|[cm]?[jt]s|go|rb|php|sh)$").is_match(word);
        let script = command
            .iter()
            .filter(is_script)
            .find_map(|word| self.in_checkout(&folder.join(word)));
        script.unwrap_or_else(|| {
            regex!(r"[^\w-]+")
                .replace_all(&self.session.header.title(), "-")
                .as_ref()
                .into()
        })
    }

    fn fingerprint(&mut self, finding: &Finding) -> String {
        let fault = match own_frame(&finding.origin) {
            // What a line prints may differ each time, and so may its number.
            Some(frame) => format!(
                "{} {}",
                frame.function,
                frame.source.as_deref().unwrap_or("")
            ),
            None => without_numbers(&finding.headline),
        };
        let server = self.session.header.title();
        let hash = stable_hash(&format!(
            "{}\n{server}\n{}\n{fault}",
            finding.rule.id,
            finding.side.describe()
        ));
        let count = self.seen.entry(hash).or_default();
        *count += 1;
        format!("{hash:016x}:{count}")
    }
}

/// Takes out ids, times and sizes.
fn without_numbers(headline: &str) -> String {
    let number = regex!(
        r"(?x)
        [\w.-]* \d [\w.-]*                      # a word with a digit in it
        ( \x20 (µs|ms|s|min|B|KiB|MiB|GiB) \b )? # and its unit
        "
    );
    number.replace_all(headline, "#").into_owned()
}

/// FNV-1a. The hashers at hand may give other values in another release or on another system.
fn stable_hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

fn location(file: &Path, line: u32) -> Value {
    let path = file.to_string_lossy().replace('\\', "/");
    let mut uri = utf8_percent_encode(&path, NOT_IN_PATHS).to_string();
    if file.has_root() {
        // A drive keeps its colon. In a relative path, one would be read as the end of a scheme.
        uri = format!(
            "file:///{}",
            uri.trim_start_matches('/').replace("%3A", ":")
        );
    }
    json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line.max(1)}}})
}
