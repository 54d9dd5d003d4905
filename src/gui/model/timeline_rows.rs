//! Which events the Timeline shows, and which lines of stderr it folds.

use super::captures::{Captures, EventRef};
use super::filter::Matcher;
use super::rows::{Fold, Folds, Row};
use crate::analysis::rules::Severity;
use crate::analysis::session::{EventId, Kind};

/// Fewer lines of stderr in a row are not worth folding.
const SHORTEST_FOLDED_RUN: usize = 4;

/// Replaces `rows` with the events that pass, in order of time, and returns how many those are.
pub fn rebuild(
    rows: &mut Vec<Row>,
    captures: &Captures,
    matcher: &Matcher,
    folds: &Folds,
) -> usize {
    rows.clear();
    let mut count = 0;
    for capture in captures.iter() {
        let first = rows.len();
        let all = 0..capture.session.events.len() as EventId;
        let passing = all.filter(|&event| matcher.passes(capture, event));
        rows.extend(passing.map(|event| Row::plain(capture.event_ref(event))));
        count += rows.len() - first;
        // A line that a filter has picked out is never folded away. And another server's event must
        // not cut a traceback in two, so this comes before the captures are merged.
        if !matcher.has_terms() {
            fold_stderr(rows, first, captures);
        }
    }
    if captures.is_merged() {
        rows.sort_by_key(|row| captures.time(row.event));
    }
    if rows.iter().any(|&row| folds.of(row) == Fold::Open) {
        *rows = rows
            .iter()
            .flat_map(|&row| with_open_lines(row, folds))
            .collect();
    }
    count
}

fn with_open_lines(row: Row, folds: &Folds) -> impl Iterator<Item = Row> {
    let shown = if folds.of(row) == Fold::Open {
        row.children
    } else {
        0
    };
    let first = row.event;
    let line = move |distance| {
        Row::nested(EventRef {
            event: first.event + distance,
            ..first
        })
    };
    std::iter::once(row).chain((1..=shown).map(line))
}

/// The row that this event is folded under, if it has no row of its own.
pub fn row_that_hides(rows: &[Row], event: EventRef) -> Option<EventRef> {
    // A folded event lies under the last row of its capture that does not come after it.
    let nearest = rows
        .iter()
        .rfind(|row| row.event.capture == event.capture && row.event.event <= event.event)?;
    if nearest.event == event || nearest.children == 0 {
        return None;
    }
    Some(nearest.event)
}

/// Leaves only the first line of each long run of stderr, in the rows from `start` on. It works in
/// place, since there may be millions of rows: those that are kept move towards the front.
fn fold_stderr(rows: &mut Vec<Row>, start: usize, captures: &Captures) {
    let mut read = start;
    let mut written = start;
    while let Some(mut row) = rows.get(read).copied() {
        let foldable = rows[read..]
            .iter()
            .take_while(|it| is_foldable(it.event, captures));
        let run = foldable.count();
        if run >= SHORTEST_FOLDED_RUN {
            row.children = run as u32 - 1;
        }
        rows[written] = row;
        written += 1;
        read += 1 + row.children as usize;
    }
    rows.truncate(written);
}

/// Only stderr folds, and a line that is evidence of a fault stays in sight.
fn is_foldable(event: EventRef, captures: &Captures) -> bool {
    if captures.event(event).kind != Kind::Stderr {
        return false;
    }
    let mut findings = captures.of(event).report.at(event.event);
    findings.all(|finding| finding.severity == Severity::Info)
}
