//! The open captures as they stand during one frame, on one clock.

use std::path::Path;

use chrono::Local;

use super::document::State;
use crate::analysis::rules::Report;
use crate::analysis::session::{Event, EventId, Session};
use crate::capture::Source;

/// An event of one of the open captures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Spot {
    pub capture: u16,
    pub event: EventId,
}

pub struct Open<'a> {
    pub index: u16,
    pub path: &'a Path,
    pub source: &'a Source,
    pub session: &'a Session,
    pub report: &'a Report,
    pub state: &'a State,
    /// How long after the earliest capture it started.
    pub offset: u64,
}

impl Open<'_> {
    pub fn spot(&self, event: EventId) -> Spot {
        Spot {
            capture: self.index,
            event,
        }
    }
}

pub struct Scene<'a> {
    /// Never empty.
    pub open: Vec<Open<'a>>,
    pub version: u64,
    pub generation: u64,
    pub shows_clock: bool,
}

impl<'a> Scene<'a> {
    /// `None` until every capture has been opened.
    pub fn new(captures: &[(&'a Path, &'a State)], shows_clock: bool) -> Option<Self> {
        let start = captures
            .iter()
            .map(|(_, state)| state.analysis.session.header.started)
            .min()?;
        let open = (0..).zip(captures).map(|(index, &(path, state))| {
            let session = &state.analysis.session;
            let offset = (session.header.started - start)
                .num_microseconds()
                .unwrap_or(0) as u64;
            Some(Open {
                index,
                path,
                source: state.source.as_ref()?,
                session,
                report: &state.report,
                state,
                offset,
            })
        });
        let (version, generation) = captures.iter().fold((0, 0), |sums, (_, state)| {
            (sums.0 + state.version, sums.1 + state.generation)
        });
        Some(Self {
            open: open.collect::<Option<_>>()?,
            version,
            generation,
            shows_clock,
        })
    }

    pub fn is_merged(&self) -> bool {
        self.open.len() > 1
    }

    pub fn of(&self, spot: Spot) -> &Open<'a> {
        &self.open[spot.capture as usize]
    }

    pub fn has(&self, spot: Spot) -> bool {
        self.open
            .get(spot.capture as usize)
            .is_some_and(|open| (spot.event as usize) < open.session.events.len())
    }

    pub fn event(&self, spot: Spot) -> &'a Event {
        self.of(spot).session.event(spot.event)
    }

    pub fn time(&self, spot: Spot) -> u64 {
        self.of(spot).offset.saturating_add(self.event(spot).t)
    }

    /// The time of the last event.
    pub fn end(&self) -> u64 {
        let last = |open: &Open| {
            open.session
                .events
                .last()
                .map(|event| open.offset.saturating_add(event.t))
        };
        self.open.iter().filter_map(last).max().unwrap_or(0)
    }

    pub fn time_label(&self, spot: Spot) -> String {
        match self.shows_clock {
            true => self
                .of(spot)
                .session
                .wall(self.event(spot).t)
                .with_timezone(&Local)
                .format("%H:%M:%S%.3f")
                .to_string(),
            false => format!("{:.3}", self.time(spot) as f64 / 1e6),
        }
    }

    /// The capture that the verdict is of: the one that is worst off.
    pub fn worst(&self) -> &Open<'a> {
        self.open
            .iter()
            .rev()
            .max_by_key(|open| open.report.severity())
            .unwrap_or(&self.open[0])
    }
}
