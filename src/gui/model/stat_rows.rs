//! The rows of the Stats tab, with the points of each one's plot.

use super::captures::{Captures, EventRef};
use crate::analysis::query::stats::{Group, Latencies, Sample, Stats, Tally};
use crate::base::text;

/// With more calls than this, neighbouring calls are grouped and only the slowest of each group is
/// plotted.
const MOST_POINTS: usize = 1500;

/// The figures of all calls, of one method, or of one tool.
pub struct StatRow {
    /// Says which calls these are. It also keeps the row chosen while others are added.
    pub title: String,
    /// How many were made.
    pub calls: usize,
    /// How many failed.
    pub errors: usize,
    /// `None` if none was answered.
    pub latencies: Option<Latencies>,
    /// The calls to plot.
    pub points: Vec<Sample>,
}

impl StatRow {
    fn new(title: String, tally: &Tally) -> Self {
        Self {
            title,
            calls: tally.calls,
            errors: tally.errors,
            latencies: tally.latencies(),
            points: tally.thinned_samples(MOST_POINTS),
        }
    }
}

/// All calls first, then each method followed by its tools.
pub fn build(captures: &Captures) -> Vec<StatRow> {
    let stats = Stats::of(captures.iter().map(|capture| capture.session));
    let mut rows = vec![StatRow::new("All calls".to_owned(), &stats.all)];
    for group in &stats.groups {
        rows.push(StatRow::new(title(captures, group), &group.tally));
    }
    rows[1..].sort_by(|a, b| a.title.cmp(&b.title));
    rows
}

/// The request of a plotted call.
pub fn request_of(point: &Sample) -> EventRef {
    EventRef {
        capture: point.session,
        event: point.request,
    }
}

fn title(captures: &Captures, group: &Group) -> String {
    let mut title = format!("{} {}", group.method, group.subject);
    if captures.is_merged() {
        title = format!("{}: {title}", captures.at(group.session).title());
    }
    text::printable(title.trim_end())
}
