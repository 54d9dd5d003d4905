//! Which events the Timeline and Calls show, and in what order.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::MutexGuard;

use super::scene::{Open, Scene, Spot};
use super::search::Hits;
use crate::analysis::filter::Filter;
use crate::analysis::session::{CallId, EventId, Kind, Session, Status};

/// Fewer lines of stderr in a row are not worth folding.
const LEAST_RUN: usize = 4;

#[derive(Clone, Copy, Default)]
pub struct Row {
    pub spot: Spot,
    /// How many rows fold under it.
    pub children: u32,
    pub is_nested: bool,
}

/// The filter and the range of time together.
pub struct Sieve<'a> {
    pub filter: &'a Filter,
    pub range: Option<RangeInclusive<u64>>,
    /// One for each capture while there is a search.
    pub hits: Vec<MutexGuard<'a, Hits>>,
}

impl Sieve<'_> {
    pub fn passes(&self, open: &Open, event: EventId) -> bool {
        let found = |pattern: &_| self.hits.get(open.index as usize)?.found(pattern, event);
        self.range.as_ref().is_none_or(|range| {
            range.contains(&open.offset.saturating_add(open.session.event(event).t))
        }) && (self.filter.is_empty()
            || self.filter.matches(open.session, open.report, event, found) == Some(true))
    }

    /// Changes whenever more has been searched.
    pub fn progress(&self) -> u64 {
        self.hits.iter().map(|hits| hits.searched() as u64).sum()
    }
}

pub fn timeline(scene: &Scene, sieve: &Sieve, unfolded: &BTreeSet<Spot>, rows: &mut Vec<Row>) {
    rows.clear();
    for open in &scene.open {
        let passing =
            (0..open.session.events.len() as EventId).filter(|&event| sieve.passes(open, event));
        rows.extend(passing.map(|event| Row {
            spot: open.spot(event),
            ..Row::default()
        }));
    }
    if scene.is_merged() {
        rows.sort_by_key(|row| scene.time(row.spot));
    }
    if sieve.filter.is_empty() {
        fold_stderr(scene, unfolded, rows);
    }
}

fn fold_stderr(scene: &Scene, unfolded: &BTreeSet<Spot>, rows: &mut Vec<Row>) {
    // A line that is evidence stays in sight.
    let folds = |row: &Row| {
        scene.event(row.spot).kind == Kind::Stderr
            && scene
                .of(row.spot)
                .report
                .at(row.spot.event)
                .next()
                .is_none()
    };
    let (mut read, mut written) = (0, 0);
    while let Some(&first) = rows.get(read) {
        let run = rows[read..]
            .iter()
            .take_while(|row| row.spot.capture == first.spot.capture && folds(row))
            .count()
            .max(1);
        let kept = if run < LEAST_RUN || unfolded.contains(&first.spot) {
            run
        } else {
            1
        };
        for step in 0..kept {
            rows[written + step] = Row {
                is_nested: run >= LEAST_RUN && step > 0,
                ..rows[read + step]
            };
        }
        rows[written].children = if run >= LEAST_RUN { run as u32 - 1 } else { 0 };
        (read, written) = (read + run, written + kept);
    }
    rows.truncate(written);
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Column {
    #[default]
    Time,
    Call,
    Status,
    Sent,
    Received,
    Latency,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Order {
    pub column: Column,
    pub is_descending: bool,
}

#[derive(Default)]
pub struct Calls {
    pub rows: Vec<Row>,
    /// For each capture and operation, its last call of the same side: the one that has its outcome.
    pub last_calls: Vec<Vec<CallId>>,
}

/// What a row of Calls shows of a call, or of the operation that it begins.
pub struct Figures {
    pub status: Status,
    pub sent: u32,
    pub received: Option<u32>,
    pub latency: Option<u64>,
}

pub fn figures(session: &Session, first: CallId, last: CallId) -> Figures {
    let response = session
        .call(last)
        .response
        .map(|response| session.event(response));
    let request = session.request(first);
    Figures {
        status: session.status(last),
        sent: request.place.len,
        received: response.map(|response| response.place.len),
        latency: response.map(|response| response.t.saturating_sub(request.t)),
    }
}

impl Calls {
    pub fn last_call(&self, capture: u16, call: CallId) -> CallId {
        self.last_calls
            .get(capture as usize)
            .and_then(|lasts| lasts.get(call as usize))
            .copied()
            .unwrap_or(call)
    }

    pub fn rebuild(
        &mut self,
        scene: &Scene,
        sieve: &Sieve,
        order: Order,
        unfolded: &BTreeSet<Spot>,
    ) {
        self.rows.clear();
        self.last_calls.clear();
        let mut nested: Vec<(Spot, Spot)> = Vec::new();
        for open in &scene.open {
            let (session, count) = (open.session, open.session.calls.len());
            let (mut passes, mut children, mut lasts) = (
                vec![false; count],
                vec![0; count],
                Vec::from_iter(0..count as CallId),
            );
            for (number, event) in (0..).zip(&session.events) {
                let Some((id, call)) = event.call.map(|id| (id, session.call(id))) else {
                    continue;
                };
                let (operation, head) = (call.operation as usize, session.call(call.operation));
                passes[operation] = passes[operation] || sieve.passes(open, number);
                if event.kind != Kind::Response && number != head.request {
                    children[operation] += 1;
                    nested.extend(
                        unfolded
                            .contains(&open.spot(head.request))
                            .then_some((open.spot(head.request), open.spot(number))),
                    );
                    lasts[operation] = if event.kind == Kind::Request && call.side == head.side {
                        id
                    } else {
                        lasts[operation]
                    };
                }
            }
            let heads = (0..count).filter(|&call| passes[call]);
            self.rows.extend(heads.map(|call| Row {
                spot: open.spot(session.calls[call].request),
                children: children[call],
                is_nested: false,
            }));
            self.last_calls.push(lasts);
        }
        let mut rows = std::mem::take(&mut self.rows);
        if order.column != Column::Time || scene.is_merged() {
            rows.sort_by_cached_key(|row| self.sort_key(scene, row.spot, order.column));
        }
        if order.is_descending {
            rows.reverse();
        }
        nested.sort();
        for row in rows {
            let own = nested[nested.partition_point(|(head, _)| *head < row.spot)..]
                .iter()
                .take_while(|(head, _)| *head == row.spot);
            self.rows
                .extend([row].into_iter().chain(own.map(|&(_, spot)| Row {
                    spot,
                    children: 0,
                    is_nested: true,
                })));
        }
    }

    fn sort_key<'a>(
        &self,
        scene: &Scene<'a>,
        spot: Spot,
        column: Column,
    ) -> (u64, &'a str, &'a str) {
        let (session, call) = (scene.of(spot).session, scene.event(spot).call.unwrap_or(0));
        let figures = figures(session, call, self.last_call(spot.capture, call));
        let number = match column {
            Column::Call => {
                return (
                    0,
                    session.method(call),
                    &session.names[session.call(call).subject],
                );
            }
            Column::Time => scene.time(spot),
            Column::Status => figures.status as u64,
            Column::Sent => figures.sent.into(),
            Column::Received => figures.received.unwrap_or(0).into(),
            Column::Latency => figures.latency.unwrap_or(u64::MAX),
        };
        (number, "", "")
    }
}
