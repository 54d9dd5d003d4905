//! Where a search hits in the text of one view.

use std::ops::Range;

use regex::bytes::Regex;

/// Later hits are neither counted nor marked.
pub const MOST_HITS: usize = 100_000;

/// The hits, and the one that the person is on.
#[derive(Clone, Copy, Default)]
pub struct Hits<'a> {
    /// In order. None overlaps another.
    pub all: &'a [Range<usize>],
    /// An index into those.
    pub current: Option<usize>,
}

/// Finds the hits of all patterns, which may take long.
pub fn find(bytes: &[u8], patterns: &[Regex]) -> Vec<Range<usize>> {
    let found = patterns
        .iter()
        .flat_map(|it| it.find_iter(bytes).take(MOST_HITS));
    let mut hits: Vec<Range<usize>> = found.map(|hit| hit.range()).collect();
    hits.sort_by_key(|hit| hit.start);
    hits.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    hits.truncate(MOST_HITS);
    hits
}

impl Hits<'_> {
    /// The parts of `span` that are hit, each with whether it is of the current hit.
    pub fn within(&self, span: Range<usize>) -> impl Iterator<Item = (Range<usize>, bool)> {
        let first = self.all.partition_point(|hit| hit.end <= span.start);
        (first..self.all.len()).map_while(move |index| {
            let hit = &self.all[index];
            let part = hit.start.max(span.start)..hit.end.min(span.end);
            (hit.start < span.end).then_some((part, self.current == Some(index)))
        })
    }
}
