//! Orders the findings, and picks the one cause.

use std::cmp::Reverse;

use crate::analysis::rules::{Finding, Findings, Severity};
use crate::analysis::session::{EventId, Kind, Session, Stage};
use crate::base::text;

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The gravest first, each followed by its symptoms. Unless all is well, the first is the cause.
    pub findings: Vec<Finding>,
    pub summary: String,
    /// Where things went wrong.
    pub stage: Option<Stage>,
    pub stages: [Reached; Stage::ALL.len()],
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reached {
    #[default]
    No,
    Yes,
    Failed,
}

impl Report {
    pub(super) fn new(session: &Session, found: Findings) -> Self {
        let mut findings = found.list;
        for finding in &mut findings {
            finding.stage = finding.stage.or_else(|| {
                Some(
                    session
                        .event(finding.spoiled.or(finding.events.first().copied())?)
                        .stage,
                )
            });
            finding.events.sort_unstable();
            finding.events.dedup();
            if let Some(spoiled) = finding.spoiled {
                let cost = cost(session, spoiled);
                finding.note(cost);
            }
        }
        link_symptoms(&mut findings);
        let mut report = Self {
            findings: in_order(findings),
            ..Self::default()
        };
        report.stage = report.cause().map(|cause| cause.stage.unwrap_or_default());
        report.summary = report
            .cause()
            .map_or_else(|| all_is_well(session), Finding::sentence);
        report.stages = Stage::ALL.map(|stage| match stage {
            _ if report.stage == Some(stage) => Reached::Failed,
            Stage::Start if !session.events.is_empty() => Reached::Yes,
            Stage::Shutdown
                if session.process.exit.is_some()
                    && !session.process.server_left_first()
                    && session.process.last_reply.is_some() =>
            {
                Reached::Yes
            }
            _ if session.was_served_at(stage) => Reached::Yes,
            _ => Reached::No,
        });
        report
    }

    pub fn cause(&self) -> Option<&Finding> {
        self.findings
            .first()
            .filter(|finding| finding.severity > Severity::Info)
    }

    /// The highest severity, unless all is well.
    pub fn severity(&self) -> Option<Severity> {
        self.cause().map(|cause| cause.severity)
    }

    pub fn status(&self) -> &'static str {
        self.severity().map_or("ok", Severity::name)
    }

    /// The finding that says which part of the capture is lost, if any is.
    pub fn data_loss(&self) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.is_data_loss)
    }

    /// The findings that this event is evidence for.
    pub fn at(&self, event: EventId) -> impl Iterator<Item = &Finding> {
        self.findings
            .iter()
            .filter(move |finding| finding.events.binary_search(&event).is_ok())
    }

    /// The finding itself, or the one that explains it.
    pub fn root<'a>(&'a self, finding: &'a Finding) -> &'a Finding {
        finding
            .caused_by
            .map_or(finding, |cause| &self.findings[cause])
    }

    /// The errors and warnings that are no symptom of another.
    pub fn faults(&self) -> impl Iterator<Item = &Finding> {
        self.findings
            .iter()
            .filter(|finding| finding.caused_by.is_none() && finding.severity > Severity::Info)
    }
}

/// Points every symptom straight at a finding that nothing else explains.
fn link_symptoms(findings: &mut [Finding]) {
    for index in 0..findings.len() {
        if let Some(event) = findings[index].follows_event {
            let covers = |other: &Finding| {
                other.severity == Severity::Error
                    && other.follows_event.is_none()
                    && other.events.binary_search(&event).is_ok()
            };
            findings[index].caused_by = findings.iter().position(covers);
        }
    }
    for index in 0..findings.len() {
        let chain = std::iter::successors(findings[index].caused_by, |&cause| {
            findings[cause].caused_by
        });
        let root = chain
            .take(findings.len())
            .last()
            .filter(|&root| findings[root].caused_by.is_none());
        findings[index].caused_by =
            root.filter(|&root| findings[root].severity >= findings[index].severity);
    }
}

fn in_order(findings: Vec<Finding>) -> Vec<Finding> {
    let mut order: Vec<usize> = (0..findings.len()).collect();
    order.sort_by_key(|&index| {
        let root_index = findings[index].caused_by.unwrap_or(index);
        let root = &findings[root_index];
        (
            Reverse((root.severity, root.is_costly)),
            root.events.first(),
            root_index,
            root_index != index,
            findings[index].events.first(),
        )
    });
    let moved = |old: usize| order.iter().position(|&index| index == old);
    order
        .iter()
        .map(|&index| Finding {
            caused_by: findings[index].caused_by.and_then(moved),
            ..findings[index].clone()
        })
        .collect()
}

/// What it cost that this message was spoiled.
fn cost(session: &Session, id: EventId) -> String {
    let event = session.event(id);
    if event.damage.hides_message() && !session.is_lost(event) {
        return "It was repaired: --repair gave the client a clean line, so nothing was lost."
            .to_owned();
    }
    let Some(call) = session.own_call(event) else {
        return String::new();
    };
    let reader = if event.kind == Kind::Request {
        session.call(call).side.other()
    } else {
        session.call(call).side
    };
    match session.call(call).response {
        _ if session.is_overdue(call) => {
            format!("The message was lost. {}", session.describe_wait(call))
        }
        Some(response) if event.kind == Kind::Response && response != id => {
            "Another copy followed, so nothing was lost.".to_owned()
        }
        Some(response) if event.kind == Kind::Request && !session.event(response).failed => {
            format!("This {reader} answered it all the same; others would not.")
        }
        Some(_) if event.kind == Kind::Request => {
            format!("The {reader} answered it with an error.")
        }
        None => "It has had no answer.".to_owned(),
        Some(_) if session.is_lost(event) => {
            format!("A {reader} that reads one message per line loses it.")
        }
        Some(_) => String::new(),
    }
}

fn all_is_well(session: &Session) -> String {
    let version = session
        .opening
        .agreed()
        .map(|version| format!(" on MCP {}", text::clip(version, 40)))
        .unwrap_or_default();
    let so_far = if session.ended { "" } else { " so far" };
    match session.calls.len() {
        0 => format!("No faults{so_far}, and no requests."),
        calls => format!(
            "No faults{so_far} in {}{version}.",
            text::plural(calls, "call")
        ),
    }
}
