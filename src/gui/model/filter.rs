//! What narrows the tables: the filter as it is typed, its searches, and a range of time.

use std::ops::RangeInclusive;
use std::sync::{Arc, MutexGuard};

use regex::bytes::Regex;

use super::Repaint;
use super::captures::{Capture, Captures};
use super::document::Document;
use super::search::{Hits, Searcher};
use crate::analysis::filter::{Filter, FilterError, Search};
use crate::analysis::session::EventId;
use crate::base::text;

/// The filter that the Timeline and Calls share.
#[derive(Default)]
pub struct TableFilter {
    /// What stands in the field. It takes effect in [`Self::apply`].
    pub text: String,
    /// The time that is shown, in microseconds on the open captures' clock.
    pub range: Option<RangeInclusive<u64>>,
    /// The last text that was a valid filter.
    applied_text: String,
    applied: Filter,
    error: Option<FilterError>,
    searches: Vec<Search>,
    /// What the searches for a text look for.
    patterns: Vec<Regex>,
    /// One for each capture, while there are searches.
    searchers: Vec<Searcher>,
    /// The generation of the captures that the searches are of.
    generation: u64,
}

/// Changes whenever events that passed may no longer pass.
#[derive(Clone, Default, PartialEq)]
pub struct FilterKey {
    text: String,
    range: Option<RangeInclusive<u64>>,
    generation: u64,
}

impl TableFilter {
    /// Adds a term to the text, unless it is there already.
    pub fn add(&mut self, term: &str) {
        if !self.text.split(' ').any(|known| known == term) {
            self.text = format!("{} {term}", self.text.trim()).trim().to_owned();
        }
    }

    /// Lets every event pass again.
    pub fn clear(&mut self) {
        self.text.clear();
        self.range = None;
    }

    /// Takes up the text as it now stands. While it is wrong, the last good filter stays.
    pub fn apply(&mut self, window: &impl Repaint, documents: &[Arc<Document>], generation: u64) {
        self.parse_text();
        let has_same_searches = self.applied.searches().eq(&self.searches);
        if generation != self.generation || !has_same_searches {
            self.generation = generation;
            self.restart_searches(window, documents);
        }
    }

    fn parse_text(&mut self) {
        self.error = None;
        if self.text == self.applied_text {
            return;
        }
        match self.text.parse() {
            Ok(filter) => {
                self.applied = filter;
                self.applied_text = self.text.clone();
            }
            Err(error) => self.error = Some(error),
        }
    }

    fn restart_searches(&mut self, window: &impl Repaint, documents: &[Arc<Document>]) {
        self.searches = self.applied.searches().cloned().collect();
        self.patterns = self
            .searches
            .iter()
            .filter_map(Search::pattern)
            .cloned()
            .collect();
        self.searchers.clear();
        if self.searches.is_empty() {
            return;
        }
        for document in documents {
            self.searchers
                .push(Searcher::start(window, document, self.searches.clone()));
        }
    }

    /// Whether it keeps any event out.
    pub fn narrows(&self) -> bool {
        !self.applied.is_empty() || self.range.is_some()
    }

    /// What it has been taken to mean, in words.
    pub fn meaning(&self) -> String {
        let mut parts = vec![self.applied.meaning()];
        parts.retain(|terms| !terms.is_empty());
        if let Some(range) = &self.range {
            let [from, to] = [range.start(), range.end()].map(|&time| text::duration(time));
            parts.push(format!("the time is from {from} to {to}"));
        }
        parts.join(", and ")
    }

    /// How many events have yet to be searched.
    pub fn unsearched(&self, captures: &Captures) -> usize {
        if self.searches.is_empty() {
            return 0;
        }
        captures
            .event_count()
            .saturating_sub(self.matcher().searched() as usize)
    }

    /// The last text that was a valid filter.
    pub fn applied_text(&self) -> &str {
        &self.applied_text
    }

    /// What is wrong with the text, if anything.
    pub fn error(&self) -> Option<&FilterError> {
        self.error.as_ref()
    }

    /// What payloads are being searched for.
    pub fn patterns(&self) -> &[Regex] {
        &self.patterns
    }

    /// The key for anything that is computed from the events that pass.
    pub fn key(&self, captures: &Captures) -> FilterKey {
        FilterKey {
            text: self.applied_text.clone(),
            range: self.range.clone(),
            generation: captures.generation,
        }
    }

    /// Makes ready to test events. The searches are held up until the matcher is dropped.
    pub fn matcher(&self) -> Matcher<'_> {
        Matcher {
            filter: &self.applied,
            range: self.range.clone(),
            hits: self.searchers.iter().map(Searcher::hits).collect(),
        }
    }
}

/// Tests events against the filter, the range of time and what the searches have found so far.
pub struct Matcher<'a> {
    filter: &'a Filter,
    range: Option<RangeInclusive<u64>>,
    /// One for each capture while there is a search.
    hits: Vec<MutexGuard<'a, Hits>>,
}

impl Matcher<'_> {
    /// Whether the event is shown. One that has yet to be searched is not.
    pub fn passes(&self, capture: &Capture, event: EventId) -> bool {
        if let Some(range) = &self.range
            && !range.contains(&capture.time_of(capture.session.event(event)))
        {
            return false;
        }
        if !self.has_terms() {
            return true;
        }
        // An answer that depends on a search which has not got this far is `None`.
        let hits = self.hits.get(usize::from(capture.index));
        let is_hit = |search: &Search, searched| hits?.is_hit(search, searched);
        self.filter
            .matches(capture.session, capture.report, event, is_hit)
            == Some(true)
    }

    /// Whether anything but the range of time narrows the view.
    pub fn has_terms(&self) -> bool {
        !self.filter.is_empty()
    }

    /// How many events have been searched, in all captures together.
    pub fn searched(&self) -> u64 {
        self.hits.iter().map(|hits| hits.searched() as u64).sum()
    }
}
