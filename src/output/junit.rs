//! `check --format junit`: a test case for each rule, failed where the run fails on it.

use std::io::{self, Write};

use super::Gate;
use crate::analysis::rules::{Finding, Report, Rule};
use crate::analysis::session::Session;

/// Findings hold no control characters. These two are all else that XML forbids.
fn escaped(text: &str) -> String {
    html_escape::encode_double_quoted_attribute(&text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
        .into_owned()
}

pub fn write(
    out: &mut impl Write,
    session: &Session,
    report: &Report,
    gate: &Gate,
) -> io::Result<()> {
    let of_rule = |rule: &'static Rule| {
        report
            .findings
            .iter()
            .filter(move |finding| finding.rule.id == rule.id)
    };
    let failure = |rule| of_rule(rule).find(|finding| gate.fails(report, finding));
    let (name, tests, failures) = (
        escaped(&session.header.title()),
        Rule::all().count(),
        Rule::all().filter_map(failure).count(),
    );
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(
        out,
        r#"<testsuites name="tapline" tests="{tests}" failures="{failures}" errors="0">"#
    )?;
    writeln!(
        out,
        r#"  <testsuite name="{name}" tests="{tests}" failures="{failures}" errors="0" skipped="0">"#
    )?;
    for rule in Rule::all() {
        let describe = |finding: &Finding| {
            escaped(&format!(
                "{}: {}\nFix: {}\n",
                finding.severity.name(),
                finding.message(),
                finding.fix
            ))
        };
        let details: String = of_rule(rule).map(describe).collect();
        let body = match failure(rule) {
            Some(finding) => {
                format!(
                    r#"<failure type="{}" message="{}">{details}</failure>"#,
                    rule.id,
                    escaped(&finding.sentence())
                )
            }
            None if details.is_empty() => String::new(),
            None => format!("<system-out>{details}</system-out>"),
        };
        writeln!(
            out,
            r#"    <testcase classname="{name}" name="{}">{body}</testcase>"#,
            rule.id
        )?;
    }
    writeln!(out, "  </testsuite>\n</testsuites>")
}
