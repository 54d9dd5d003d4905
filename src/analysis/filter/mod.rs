//! The filter language, for every view: `method:tools/call -status:ok "not found"`.
//!
//! This file holds a filter against events. The folder knows nothing of files or views, so the
//! caller searches the payloads.

mod completion;
mod field;
mod meaning;
mod parse;
mod quoting;
mod search;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use self::completion::completions;
pub use self::parse::FilterError;
pub use self::quoting::quoted;
pub use self::search::{Search, pattern_for};
use crate::analysis::session::{EventId, Kind, Session, Status};
use crate::analysis::verdict::Report;
use crate::capture::Stream;

/// Chooses events: those for which all its terms hold. It is parsed from text.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    terms: Vec<Term>,
}

/// One word of a filter. One of its alternatives must hold or, if it is negated, none.
#[derive(Clone, Debug)]
struct Term {
    is_negated: bool,
    alternatives: Vec<Condition>,
}

/// One thing that may be true of an event.
#[derive(Clone, Debug)]
enum Condition {
    /// Its method fits this pattern. See [`name_fits`].
    Method(String),
    /// Its call's tool, prompt or resource fits this pattern.
    Tool(String),
    /// Its server's name fits this pattern.
    Server(String),
    /// It has this id, as a number or as a string.
    Id(String),
    From(Stream),
    Kind(Kind),
    /// Its call has this status.
    Status(Status),
    /// It is evidence for a finding of the rule with this id.
    Rule(&'static str),
    /// Its call's latency, in microseconds.
    Latency(Range<u64>),
    /// Its size, in bytes.
    Size(Range<u64>),
    /// A search finds it.
    Payload(Search),
}

impl Filter {
    /// Whether it has no terms, and so lets everything pass.
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// What payloads are searched for.
    pub fn searches(&self) -> impl Iterator<Item = &Search> {
        self.terms.iter().flat_map(Term::searches)
    }

    /// Whether an event passes. `found` says whether a search hits an event's payload, or gives
    /// `None` if it does not know yet. The answer is `None` if it depends on such a search.
    pub fn matches(
        &self,
        session: &Session,
        report: &Report,
        id: EventId,
        mut found: impl FnMut(&Search, EventId) -> Option<bool>,
    ) -> Option<bool> {
        let mut answer = Some(true);
        for term in &self.terms {
            match term.has_true_alternative(session, report, id, &mut found) {
                // The term fails: it is plain and nothing holds, or negated and something does.
                Some(holds) if holds == term.is_negated => return Some(false),
                Some(_) => {}
                // Not known yet, but a later term may still rule the event out.
                None => answer = None,
            }
        }
        answer
    }
}

impl Term {
    fn searches(&self) -> impl Iterator<Item = &Search> {
        self.alternatives
            .iter()
            .filter_map(|condition| match condition {
                Condition::Payload(search) => Some(search),
                _ => None,
            })
    }

    /// Whether one of its alternatives holds, or `None` if a search has no answer yet. The searches
    /// come last, since they read the payload.
    fn has_true_alternative(
        &self,
        session: &Session,
        report: &Report,
        id: EventId,
        found: &mut impl FnMut(&Search, EventId) -> Option<bool>,
    ) -> Option<bool> {
        let mut alternatives = self.alternatives.iter();
        if alternatives.any(|condition| condition.holds_in_index(session, report, id)) {
            return Some(true);
        }
        for search in self.searches() {
            let Some(decisive) = search.decisive_event(session, id) else {
                continue;
            };
            let event = session.event(decisive);
            let is_found = match search.pattern() {
                // A process event has no payload, so its words are searched.
                Some(pattern) if event.kind == Kind::Process => {
                    pattern.is_match(session.names[event.method].as_bytes())
                }
                _ => found(search, decisive)?,
            };
            if is_found {
                return Some(true);
            }
        }
        Some(false)
    }
}

impl Condition {
    /// Whether it holds, going by the session and the report alone. A search needs the payload, so
    /// it is always `false` here.
    fn holds_in_index(&self, session: &Session, report: &Report, id: EventId) -> bool {
        let event = session.event(id);
        let call = session.own_call(event);
        match self {
            Self::Method(pattern) => {
                event.is_message() && name_fits(pattern, &session.names[event.method])
            }
            Self::Tool(pattern) => call
                .is_some_and(|call| name_fits(pattern, &session.names[session.call(call).subject])),
            Self::Server(pattern) => {
                let name = session
                    .header
                    .name
                    .as_ref()
                    .or(session.opening.server.name.as_ref());
                name.is_some_and(|name| name_fits(pattern, name))
            }
            Self::Id(wanted) => session
                .id(event)
                .is_some_and(|id| id.trim_matches('"') == wanted),
            Self::From(stream) => event.from == Some(*stream),
            // By name, since `process` stands for two kinds.
            Self::Kind(kind) => event.kind.name() == kind.name(),
            Self::Status(wanted) => {
                call.is_some_and(|call| counts_as(session.status(call), *wanted))
            }
            Self::Rule(rule) => is_evidence(report, rule, id),
            Self::Latency(range) => call
                .and_then(|call| session.latency(call))
                .is_some_and(|latency| range.contains(&latency)),
            Self::Size(range) => {
                event.kind != Kind::Process && range.contains(&event.place.len.into())
            }
            Self::Payload(_) => false,
        }
    }
}

/// A lost reply counts as an error too.
fn counts_as(status: Status, wanted: Status) -> bool {
    status == wanted || (status == Status::Lost && wanted == Status::Error)
}

/// Whether a finding of this rule points at the event.
fn is_evidence(report: &Report, rule: &str, event: EventId) -> bool {
    let mut findings = report.findings.iter();
    findings.any(|finding| finding.rule.id == rule && finding.events.binary_search(&event).is_ok())
}

/// Whether `pattern` is the whole name, its leading segments (`tools` for `tools/call`), or the
/// name with `*` in place of some parts.
fn name_fits(pattern: &str, name: &str) -> bool {
    match name.strip_prefix(pattern) {
        Some(rest) => rest.is_empty() || rest.starts_with('/') || pattern.ends_with('/'),
        None => fits_wildcards(pattern, name),
    }
}

/// `*` is the only wildcard: a `?` stands for itself, as it does in a resource's URI.
fn fits_wildcards(pattern: &str, name: &str) -> bool {
    let Some((start, after_start)) = pattern.split_once('*') else {
        return false;
    };
    let (middle, end) = after_start.rsplit_once('*').unwrap_or(("", after_start));
    let inside = name.strip_prefix(start);
    let Some(mut inside) = inside.and_then(|rest| rest.strip_suffix(end)) else {
        return false;
    };
    for part in middle.split('*') {
        match inside.split_once(part) {
            Some((_, rest)) => inside = rest,
            None => return false,
        }
    }
    true
}
