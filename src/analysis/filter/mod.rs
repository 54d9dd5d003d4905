//! The filter language, for every view.

mod parse;

use std::ops::Range;

pub use parse::{FilterError, completions, quoted};
use regex::bytes::Regex;

use crate::analysis::rules::Report;
use crate::analysis::session::{Event, EventId, Kind, Session, Status};
use crate::capture::Stream;

/// All terms must hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    terms: Vec<Term>,
}

/// One of the tests must hold or, negated, none.
#[derive(Clone, Debug)]
struct Term {
    negated: bool,
    tests: Vec<Test>,
}

#[derive(Clone, Debug)]
enum Test {
    Method(String),
    Tool(String),
    Id(String),
    From(Stream),
    Kind(&'static str),
    Status(Status),
    Rule(&'static str),
    Latency(Range<u64>),
    Size(Range<u64>),
    Text(Regex),
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// The patterns that payloads are searched for.
    pub fn searches(&self) -> impl Iterator<Item = &Regex> {
        self.terms
            .iter()
            .flat_map(|term| &term.tests)
            .filter_map(|test| {
                if let Test::Text(pattern) = test {
                    Some(pattern)
                } else {
                    None
                }
            })
    }

    /// Whether an event passes. `found` says whether a search hits its payload; while that is `None`, so may be
    /// the answer.
    pub fn matches(
        &self,
        session: &Session,
        report: &Report,
        id: EventId,
        mut found: impl FnMut(&Regex) -> Option<bool>,
    ) -> Option<bool> {
        let event = session.event(id);
        let mut is_certain = true;
        for term in &self.terms {
            let mut holds = Some(
                term.tests
                    .iter()
                    .any(|test| test.holds(session, report, id, event)),
            );
            for test in &term.tests {
                if let (Test::Text(pattern), Some(false)) = (test, holds) {
                    holds = if event.kind == Kind::Process {
                        Some(pattern.is_match(session.names[event.method].as_bytes()))
                    } else {
                        found(pattern)
                    };
                }
            }
            match holds {
                Some(holds) if holds == term.negated => return Some(false),
                Some(_) => {}
                None => is_certain = false,
            }
        }
        is_certain.then_some(true)
    }
}

impl Test {
    fn holds(&self, session: &Session, report: &Report, id: EventId, event: &Event) -> bool {
        let call = session.own_call(event);
        match self {
            Self::Method(wanted) => {
                event.is_message() && fits(wanted, &session.names[event.method])
            }
            Self::Tool(wanted) => {
                call.is_some_and(|call| fits(wanted, &session.names[session.call(call).subject]))
            }
            Self::Id(wanted) => session
                .id(event)
                .is_some_and(|id| id.trim_matches('"') == wanted),
            Self::From(stream) => event.from == Some(*stream),
            Self::Kind(kind) => event.kind.name() == *kind,
            Self::Status(wanted) => call.map(|call| session.status(call)).is_some_and(|status| {
                status == *wanted || (status, *wanted) == (Status::Lost, Status::Error)
            }),
            Self::Rule(rule) => report.findings.iter().any(|finding| {
                finding.rule.id == *rule && finding.events.binary_search(&id).is_ok()
            }),
            Self::Latency(range) => call
                .and_then(|call| session.latency(call))
                .is_some_and(|latency| range.contains(&latency)),
            Self::Size(range) => {
                event.kind != Kind::Process && range.contains(&event.place.len.into())
            }
            Self::Text(_) => false,
        }
    }
}

/// The whole name, its leading segments (`tools` for `tools/call`), or a pattern with `*`.
fn fits(wanted: &str, name: &str) -> bool {
    if let Some(rest) = name.strip_prefix(wanted) {
        return rest.is_empty() || rest.starts_with('/') || wanted.ends_with('/');
    }
    let Some((start, pattern)) = wanted.split_once('*') else {
        return false;
    };
    let (middle, end) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let inside = name
        .strip_prefix(start)
        .and_then(|rest| rest.strip_suffix(end));
    inside
        .and_then(|inside| {
            middle.split('*').try_fold(inside, |rest, part| {
                Some(&rest[rest.find(part)? + part.len()..])
            })
        })
        .is_some()
}
