//! Which events the Timeline shows, and which lines of stderr it folds.

use super::captures::{Captures, EventRef};
use super::filter::Matcher;
use super::rows::{Folds, Row};
use crate::analysis::session::{EventId, Kind};

/// Fewer lines of stderr in a row are not worth folding.
const SHORTEST_FOLDED_RUN: usize = 4;

/// Replaces `rows` with the events that pass, in order of time.
pub fn rebuild(rows: &mut Vec<Row>, captures: &Captures, matcher: &Matcher, folds: &Folds) {
    rows.clear();
    for capture in captures.iter() {
        let all = 0..capture.session.events.len() as EventId;
        let passing = all.filter(|&event| matcher.passes(capture, event));
        rows.extend(passing.map(|event| Row::plain(capture.event_ref(event))));
    }
    if captures.is_merged() {
        rows.sort_by_key(|row| captures.time(row.event));
    }
    // A line that a filter has picked out is never folded away.
    if !matcher.has_terms() {
        fold_stderr(rows, captures, folds);
    }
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

/// Puts each long run of stderr under its first line. It works in place, since there may be
/// millions of rows: those that are kept move towards the front.
fn fold_stderr(rows: &mut Vec<Row>, captures: &Captures, folds: &Folds) {
    let mut read = 0;
    let mut written = 0;
    while let Some(&first) = rows.get(read) {
        let run = foldable_run(&rows[read..], captures);
        rows[written] = first;
        written += 1;
        if run < SHORTEST_FOLDED_RUN {
            read += 1;
            continue;
        }

        rows[written - 1].children = run as u32 - 1;
        if folds.is_open(first.event) {
            for child in read + 1..read + run {
                rows[written] = Row::nested(rows[child].event);
                written += 1;
            }
        }
        read += run;
    }
    rows.truncate(written);
}

/// How many of the first rows are foldable lines of one capture.
fn foldable_run(rows: &[Row], captures: &Captures) -> usize {
    let capture = rows[0].event.capture;
    rows.iter()
        .take_while(|row| row.event.capture == capture && is_foldable(row.event, captures))
        .count()
}

/// Only stderr folds, and a line that is evidence for a finding stays in sight.
fn is_foldable(event: EventRef, captures: &Captures) -> bool {
    if captures.event(event).kind != Kind::Stderr {
        return false;
    }
    captures.of(event).report.at(event.event).next().is_none()
}
