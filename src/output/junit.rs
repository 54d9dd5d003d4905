//! `check --format junit`: a test case for each rule, failed where the run fails on it.

use std::io::{self, Write};

use super::Gate;
use crate::analysis::rules::{Finding, Rule};
use crate::analysis::session::Session;
use crate::analysis::verdict::Report;

/// One rule, and what it found.
struct TestCase<'a> {
    rule: &'static Rule,
    findings: Vec<&'a Finding>,
    /// The first of the findings that fails the run.
    failure: Option<&'a Finding>,
}

/// Writes the report as one test suite, named after the server.
pub fn write(
    out: &mut impl Write,
    session: &Session,
    report: &Report,
    gate: &Gate,
) -> io::Result<()> {
    let cases: Vec<TestCase> = Rule::all()
        .map(|rule| TestCase::new(rule, report, gate))
        .collect();
    let name = escaped(&session.header.title());
    let tests = cases.len();
    let failures = cases.iter().filter(|case| case.failure.is_some()).count();
    let counts = format!(r#"tests="{tests}" failures="{failures}" errors="0""#);

    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, r#"<testsuites name="tapline" {counts}>"#)?;
    writeln!(out, r#"  <testsuite name="{name}" {counts} skipped="0">"#)?;
    for case in &cases {
        let rule = case.rule.id;
        let body = case.body();
        writeln!(
            out,
            r#"    <testcase classname="{name}" name="{rule}">{body}</testcase>"#
        )?;
    }
    writeln!(out, "  </testsuite>\n</testsuites>")
}

impl<'a> TestCase<'a> {
    fn new(rule: &'static Rule, report: &'a Report, gate: &Gate) -> Self {
        let findings: Vec<&Finding> = report
            .findings
            .iter()
            .filter(|finding| finding.rule.id == rule.id)
            .collect();
        let failure = findings
            .iter()
            .copied()
            .find(|finding| gate.fails(report, finding));
        Self {
            rule,
            findings,
            failure,
        }
    }

    /// The XML inside the element. Findings that fail nothing become the test's output.
    fn body(&self) -> String {
        if self.findings.is_empty() {
            return String::new();
        }
        let details: String = self.findings.iter().copied().map(describe).collect();
        let details = escaped(&details);
        let Some(failure) = self.failure else {
            return format!("<system-out>{details}</system-out>");
        };
        let rule = self.rule.id;
        let message = escaped(&failure.sentence());
        format!(r#"<failure type="{rule}" message="{message}">{details}</failure>"#)
    }
}

fn describe(finding: &Finding) -> String {
    let severity = finding.severity.name();
    format!("{severity}: {}\nFix: {}\n", finding.message(), finding.fix)
}

/// Text that is safe in an element and in an attribute.
fn escaped(text: &str) -> String {
    // Findings hold no control characters. These two are all else that XML forbids.
    let allowed = text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    html_escape::encode_double_quoted_attribute(&allowed).into_owned()
}
