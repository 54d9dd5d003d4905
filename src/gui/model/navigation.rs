//! Finds the next or previous finding or bookmark.

use super::action::Direction;
use super::captures::{Captures, EventRef};
use super::settings::Settings;
use crate::analysis::query::events;
use crate::analysis::rules::Severity;

/// The nearest event beyond `from` that is evidence of an error or a warning.
pub fn to_finding(
    captures: &Captures,
    from: Option<EventRef>,
    direction: Direction,
) -> Option<EventRef> {
    let evidence = captures.iter().flat_map(|capture| {
        let findings = capture.report.findings.iter();
        let faults = findings.filter(|finding| finding.severity > Severity::Info);
        let events = faults.flat_map(|finding| &finding.events);
        events.map(|&event| capture.event_ref(event))
    });
    nearest(captures, evidence, from, direction)
}

/// The nearest bookmarked event beyond `from`.
pub fn to_bookmark(
    captures: &Captures,
    settings: &Settings,
    from: Option<EventRef>,
    direction: Direction,
) -> Option<EventRef> {
    let mut bookmarked = Vec::new();
    for capture in captures.iter() {
        for line in settings.bookmarks_of(capture.path) {
            if let Some(event) = events::at_line(capture.session, line) {
                bookmarked.push(capture.event_ref(event));
            }
        }
    }
    nearest(captures, bookmarked.into_iter(), from, direction)
}

/// An event's place on the way in one direction: the smaller is met first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    time: i128,
    event: i128,
    capture: u16,
}

/// The first of the candidates that lies beyond `from`, going round at the end.
fn nearest(
    captures: &Captures,
    candidates: impl Iterator<Item = EventRef> + Clone,
    from: Option<EventRef>,
    direction: Direction,
) -> Option<EventRef> {
    // Going back, times and numbers are negated, so that the latest event ranks lowest.
    let sign = match direction {
        Direction::Previous => -1,
        Direction::Next => 1,
    };
    let rank = |event: &EventRef| Rank {
        time: sign * i128::from(captures.time(*event)),
        event: sign * i128::from(event.event),
        capture: event.capture,
    };

    if let Some(from) = from {
        let start = rank(&from);
        let beyond = candidates.clone().filter(|event| rank(event) > start);
        if let Some(next) = beyond.min_by_key(rank) {
            return Some(next);
        }
    }
    candidates.min_by_key(rank)
}
