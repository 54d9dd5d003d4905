//! The rows of the Stats tab, with the points of each one's plot.

use std::cmp::Reverse;

use strum::{Display, VariantArray};

use super::captures::{Captures, EventRef};
use super::filter::Matcher;
use crate::analysis::query::catalog::Cost;
use crate::analysis::query::stats::{Group, Latencies, Sample, Stats, Tally};
use crate::base::text;

/// With more calls than this, neighbouring calls are grouped and only the slowest of each group is
/// plotted.
const MOST_POINTS: usize = 1500;

/// A column of figures.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Display, VariantArray)]
pub enum Figure {
    /// How many calls were made.
    Calls,
    /// How many failed.
    Errors,
    /// Half of the calls took no longer.
    Median,
    /// 95% of the calls took no longer.
    #[strum(to_string = "p95")]
    P95,
    /// The longest latency.
    Slowest,
    /// The size of all responses.
    Received,
    /// The size of the largest.
    Largest,
    /// An estimate of what all responses cost a model.
    #[strum(to_string = "~Tokens")]
    Tokens,
}

/// The figures of all calls, of one method, or of one tool.
pub struct StatRow {
    /// Says which calls these are. It also keeps the row chosen while others are added.
    pub title: String,
    /// How many were made.
    pub calls: usize,
    /// How many failed.
    pub errors: usize,
    received: u64,
    largest: u32,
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
            received: tally.received,
            largest: tally.largest,
            latencies: tally.latencies(),
            points: tally.thinned_samples(MOST_POINTS),
        }
    }

    fn figure(&self, figure: Figure) -> Option<u64> {
        Some(match figure {
            Figure::Calls => self.calls as u64,
            Figure::Errors => self.errors as u64,
            Figure::Median => self.latencies?.median,
            Figure::P95 => self.latencies?.p95,
            Figure::Slowest => self.latencies?.maximum,
            Figure::Received => self.received,
            Figure::Largest => self.largest.into(),
            Figure::Tokens => Cost {
                bytes: self.received as usize,
            }
            .tokens() as u64,
        })
    }

    /// One of its figures with its unit, or nothing if it has none such.
    pub fn describe(&self, figure: Figure) -> String {
        let in_units = match figure {
            Figure::Calls | Figure::Errors | Figure::Tokens => text::grouped,
            Figure::Median | Figure::P95 | Figure::Slowest => text::duration,
            Figure::Received | Figure::Largest => text::size,
        };
        self.figure(figure).map(in_units).unwrap_or_default()
    }
}

/// The calls that pass: all of them first, and then each method followed by its tools, or else the
/// greatest by `order` first.
pub fn build(captures: &Captures, matcher: &Matcher, order: Option<Figure>) -> Vec<StatRow> {
    let sessions = captures.iter().map(|capture| capture.session);
    let stats = Stats::of_some(sessions, |index, event| {
        matcher.passes(captures.at(index), event)
    });
    let mut rows = vec![StatRow::new("All calls".to_owned(), &stats.all)];
    for group in &stats.groups {
        rows.push(StatRow::new(title(captures, group), &group.tally));
    }
    rows[1..].sort_by(|a, b| a.title.cmp(&b.title));
    if let Some(figure) = order {
        rows[1..].sort_by_key(|row| Reverse(row.figure(figure)));
    }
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
