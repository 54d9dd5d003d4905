//! Searches a capture's payloads on another thread, and keeps up as the capture grows.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::{Duration, Instant};

use regex::bytes::Regex;

use super::Repaint;
use super::document::Document;
use crate::analysis::session::EventId;
use crate::capture::{Payloads, Place, Source};

/// How many events are searched for each time that the document is locked.
const BATCH_EVENTS: usize = 4096;
/// How often progress is shown, and how often a finished search looks for new events.
const PAUSE: Duration = Duration::from_millis(100);

/// A search of one capture, which goes on until it is dropped.
pub struct Search {
    hits: Arc<Mutex<Hits>>,
}

/// What a search has found so far.
pub struct Hits {
    by_pattern: Vec<PatternHits>,
}

struct PatternHits {
    pattern: Regex,
    /// Indexed by event.
    is_hit: Vec<bool>,
}

impl Hits {
    fn none(patterns: &[Regex]) -> Self {
        let by_pattern = patterns.iter().map(|pattern| PatternHits {
            pattern: pattern.clone(),
            is_hit: Vec::new(),
        });
        Self {
            by_pattern: by_pattern.collect(),
        }
    }

    /// How many events have been searched.
    pub fn searched(&self) -> usize {
        self.by_pattern.first().map_or(0, |hits| hits.is_hit.len())
    }

    /// Whether the pattern is in the event's payload, or `None` if that is not known yet.
    pub fn is_hit(&self, pattern: &Regex, event: EventId) -> Option<bool> {
        let mut all = self.by_pattern.iter();
        let hits = all.find(|hits| hits.pattern.as_str() == pattern.as_str())?;
        hits.is_hit.get(event as usize).copied()
    }

    /// Takes in what [`Batch::search`] found.
    fn extend(&mut self, found: Vec<Vec<bool>>) {
        for (hits, more) in self.by_pattern.iter_mut().zip(found) {
            hits.is_hit.extend(more);
        }
    }
}

impl Search {
    /// Starts to search the document from its first event.
    pub fn start(window: &impl Repaint, document: &Arc<Document>, patterns: Vec<Regex>) -> Self {
        let hits = Arc::new(Mutex::new(Hits::none(&patterns)));
        let weak_hits = Arc::downgrade(&hits);
        let document = Arc::downgrade(document);
        let window = window.clone();
        thread::spawn(move || keep_searching(&window, &document, &weak_hits, &patterns));
        Self { hits }
    }

    /// What has been found. The search cannot add to it while this is held.
    pub fn hits(&self) -> MutexGuard<'_, Hits> {
        self.hits.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Searches until the search or the document is dropped.
fn keep_searching(
    window: &impl Repaint,
    document: &Weak<Document>,
    hits: &Weak<Mutex<Hits>>,
    patterns: &[Regex],
) {
    let mut searched = 0;
    let mut last_repaint = Instant::now();
    // The `Search` owns the hits, so this ends when that is dropped.
    while hits.strong_count() > 0 {
        let Some(batch) = Batch::starting_at(searched, document) else {
            return;
        };
        let found = batch.search(patterns);
        if let Some(hits) = hits.upgrade()
            && let Ok(mut hits) = hits.lock()
        {
            hits.extend(found);
        }
        searched += batch.places.len();

        let has_caught_up = batch.places.len() < BATCH_EVENTS;
        let has_news = !batch.places.is_empty();
        if has_news && (has_caught_up || last_repaint.elapsed() > PAUSE) {
            window.repaint();
            last_repaint = Instant::now();
        }
        if has_caught_up {
            thread::sleep(PAUSE);
        }
    }
}

/// Where some events' payloads are, so that they can be read without the document's lock.
struct Batch {
    source: Source,
    places: Vec<Place>,
}

impl Batch {
    /// `None` if the document has been closed, or its file cannot be read.
    fn starting_at(first: usize, document: &Weak<Document>) -> Option<Self> {
        let document = document.upgrade()?;
        let state = document.lock_in_background();
        let events = state.analysis.session.events.iter().skip(first);
        Some(Self {
            source: state.source.clone()?,
            places: events.take(BATCH_EVENTS).map(|event| event.place).collect(),
        })
    }

    /// For each pattern, whether it is in each payload.
    fn search(&self, patterns: &[Regex]) -> Vec<Vec<bool>> {
        let mut payloads = Payloads::new(&self.source);
        let mut found = vec![Vec::new(); patterns.len()];
        for &place in &self.places {
            // Each payload is searched whole. One that cannot be read counts as empty.
            let payload = payloads.read(place, usize::MAX).unwrap_or_default();
            for (is_hit, pattern) in found.iter_mut().zip(patterns) {
                is_hit.push(pattern.is_match(&payload));
            }
        }
        found
    }
}
