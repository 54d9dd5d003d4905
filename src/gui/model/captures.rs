//! The open captures as they stand during one frame, on one clock.

use std::path::Path;

use chrono::{DateTime, Utc};

use super::document::State;
use crate::analysis::session::{CallId, Event, EventId, Session};
use crate::analysis::verdict::Report;
use crate::capture::Source;
use crate::protocol::{Side, mcp};

/// Names an event of one of the open captures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EventRef {
    /// The capture's [`Capture::index`].
    pub capture: u16,
    /// The event within that capture.
    pub event: EventId,
}

/// One open capture, borrowed for a frame.
pub struct Capture<'a> {
    /// Its place among the open captures.
    pub index: u16,
    /// Where it was opened from.
    pub path: &'a Path,
    /// The file that payloads are read back from.
    pub source: &'a Source,
    /// What has happened in it so far.
    pub session: &'a Session,
    /// What the rules make of that.
    pub report: &'a Report,
    /// How its reading is going.
    pub state: &'a State,
    /// How many microseconds after the earliest open capture it started.
    pub offset: u64,
}

impl Capture<'_> {
    /// Names one of its events.
    pub fn event_ref(&self, event: EventId) -> EventRef {
        EventRef {
            capture: self.index,
            event,
        }
    }

    /// When one of its events happened, on the clock that all open captures share.
    pub fn time_of(&self, event: &Event) -> u64 {
        self.offset.saturating_add(event.t)
    }

    /// Whether a call is among those that are counted as failed.
    pub fn has_failed(&self, call: CallId) -> bool {
        let request = self.session.call(call).request;
        self.state.failed.binary_search(&request).is_ok()
    }

    /// The line of stderr at `first` with the `folded` lines under it, or none if it has no such.
    pub fn folded_run(&self, first: EventId, folded: u32) -> Vec<Event> {
        if folded == 0 {
            return Vec::new();
        }
        let rest = self.session.events[first as usize..].iter();
        rest.take(folded as usize + 1).copied().collect()
    }

    /// The server's name, fit for showing.
    pub fn title(&self) -> String {
        self.session.header.title()
    }
}

/// All open captures, of which there is at least one.
pub struct Captures<'a> {
    all: Vec<Capture<'a>>,
    /// Goes up with every change to any of them.
    pub version: u64,
    /// Goes up when one of them is read anew, after which an [`EventRef`] may be out of range.
    pub generation: u64,
}

impl<'a> Captures<'a> {
    /// Puts these captures on one clock. `None` until every one of them has been opened.
    pub fn new(states: &[(&'a Path, &'a State)]) -> Option<Self> {
        let started = |state: &State| state.analysis.session.header.started;
        let earliest = states.iter().map(|(_, state)| started(state)).min()?;
        let mut captures = Self {
            all: Vec::with_capacity(states.len()),
            version: 0,
            generation: 0,
        };
        for (index, &(path, state)) in (0..).zip(states) {
            let offset = started(state) - earliest;
            captures.all.push(Capture {
                index,
                path,
                // One capture that is not open yet makes the whole result `None`.
                source: state.source.as_ref()?,
                session: &state.analysis.session,
                report: &state.report,
                state,
                offset: offset.num_microseconds().unwrap_or(0) as u64,
            });
            captures.version += state.version;
            captures.generation += state.generation;
        }
        Some(captures)
    }

    /// Each capture, in the order of their indices.
    pub fn iter(&self) -> std::slice::Iter<'_, Capture<'a>> {
        self.all.iter()
    }

    /// The capture with this index.
    pub fn at(&self, index: u16) -> &Capture<'a> {
        &self.all[usize::from(index)]
    }

    /// The capture that an event is in.
    pub fn of(&self, event: EventRef) -> &Capture<'a> {
        self.at(event.capture)
    }

    /// The capture that is worst off, which the verdict is of. Of several, the first.
    pub fn worst(&self) -> &Capture<'a> {
        let mut worst = self.at(0);
        for capture in self.iter() {
            if capture.report.severity() > worst.report.severity() {
                worst = capture;
            }
        }
        worst
    }

    /// Whether more than one capture is open, so that rows must say whose they are.
    pub fn is_merged(&self) -> bool {
        self.all.len() > 1
    }

    /// Whether any of them is still being recorded.
    pub fn is_live(&self) -> bool {
        self.iter().any(|capture| capture.state.is_live)
    }

    /// The fraction that has been read of the first capture that has more to read.
    pub fn loading(&self) -> Option<f32> {
        self.iter().find_map(|capture| capture.state.loading)
    }

    /// How many events they have together.
    pub fn event_count(&self) -> usize {
        self.iter()
            .map(|capture| capture.session.events.len())
            .sum()
    }

    /// Whether this event exists. It may not, once a capture has been rewound or rewritten.
    pub fn has(&self, event: EventRef) -> bool {
        match self.all.get(usize::from(event.capture)) {
            Some(capture) => (event.event as usize) < capture.session.events.len(),
            None => false,
        }
    }

    /// Looks up an event, which must exist.
    pub fn event(&self, event: EventRef) -> &'a Event {
        self.of(event).session.event(event.event)
    }

    /// The other half of a request or response.
    pub fn pair(&self, event: EventRef) -> Option<EventRef> {
        let capture = self.of(event);
        let pair = capture.session.pair(self.event(event))?;
        Some(capture.event_ref(pair))
    }

    /// When an event happened, in microseconds since the earliest capture started.
    pub fn time(&self, event: EventRef) -> u64 {
        self.of(event).time_of(self.event(event))
    }

    /// When an event happened, by the clock on the wall.
    pub fn wall_time(&self, event: EventRef) -> DateTime<Utc> {
        self.of(event).session.wall(self.event(event).t)
    }

    /// How many calls have failed in all of them.
    pub fn failed_calls(&self) -> usize {
        self.iter().map(|capture| capture.state.failed.len()).sum()
    }

    /// The [`time`](Self::time) of the last event, or the present while a call is running.
    pub fn end(&self) -> u64 {
        let end_of = |capture: &Capture| {
            let session = capture.session;
            let is_work = |call| !mcp::is_long_lived(session.method(call));
            if capture.state.is_live && session.open_calls(Side::Client).any(is_work) {
                return Some(capture.offset.saturating_add(session.now));
            }
            Some(capture.time_of(session.events.last()?))
        };
        self.iter().filter_map(end_of).max().unwrap_or(0)
    }
}
