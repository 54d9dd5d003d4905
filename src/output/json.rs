//! `check --format json`.

use serde::Serialize;

use crate::analysis::rules::{Party, Report, Severity};
use crate::analysis::session::{Session, Stage};
use crate::base::limits;
use crate::capture::SourceFrame;

#[derive(Serialize)]
pub struct Output<'a> {
    verdict: Verdict<'a>,
    findings: Vec<Finding<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    revisions: Vec<String>,
}

#[derive(Serialize)]
pub struct Verdict<'a> {
    status: &'static str,
    cause: Option<&'static str>,
    finding: Option<usize>,
    stage: Option<Stage>,
    summary: &'a str,
}

#[derive(Serialize)]
struct Finding<'a> {
    id: usize,
    rule: &'static str,
    severity: Severity,
    side: Party,
    events: Vec<u32>,
    count: usize,
    message: String,
    fix: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    caused_by: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    origin: Vec<Frame<'a>>,
}

#[derive(Serialize)]
struct Frame<'a> {
    file: &'a str,
    line: u32,
    function: &'a str,
}

pub fn verdict(report: &Report) -> Verdict<'_> {
    let cause = report.cause().map(|cause| cause.rule.id);
    Verdict {
        status: report.status(),
        cause,
        finding: cause.map(|_| 1),
        stage: report.stage,
        summary: &report.summary,
    }
}

pub fn output<'a>(session: &Session, report: &'a Report) -> Output<'a> {
    let frame = |frame: &'a SourceFrame| Frame {
        file: &frame.file,
        line: frame.line,
        function: &frame.function,
    };
    let findings = report
        .findings
        .iter()
        .enumerate()
        .map(|(index, finding)| Finding {
            id: index + 1,
            rule: finding.rule.id,
            severity: finding.severity,
            side: finding.side,
            events: finding
                .events
                .iter()
                .take(limits::EVENTS_PER_FINDING)
                .map(|event| event + 1)
                .collect(),
            count: finding.count,
            message: finding.message(),
            fix: &finding.fix,
            caused_by: finding.caused_by.map(|cause| cause + 1),
            origin: finding.origin.iter().map(frame).collect(),
        });
    Output {
        verdict: verdict(report),
        findings: findings.collect(),
        revisions: super::terminal::revisions_spoken(session),
    }
}
