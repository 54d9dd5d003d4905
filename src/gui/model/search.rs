//! Searches a capture's payloads on another thread, and keeps up as the capture grows.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::{Duration, Instant};

use super::Repaint;
use super::document::Document;
use crate::analysis::Story;
use crate::analysis::filter::Search;
use crate::analysis::query::failures;
use crate::analysis::session::{Event, EventId, PIPE_RACE};
use crate::capture::{Payloads, Source};

/// How many events are searched for each time that the document is locked.
const BATCH_EVENTS: usize = 4096;
/// How often progress is shown, and how often a finished search looks for new events.
const PAUSE: Duration = Duration::from_millis(100);

/// A search of one capture, which goes on until it is dropped.
pub struct Searcher {
    hits: Arc<Mutex<Hits>>,
}

/// What a search has found so far.
pub struct Hits {
    by_search: Vec<SearchHits>,
}

struct SearchHits {
    search: Search,
    /// Indexed by event.
    is_hit: Vec<bool>,
}

impl Hits {
    fn none(searches: &[Search]) -> Self {
        let by_search = searches.iter().map(|search| SearchHits {
            search: search.clone(),
            is_hit: Vec::new(),
        });
        Self {
            by_search: by_search.collect(),
        }
    }

    /// How many events have been searched.
    pub fn searched(&self) -> usize {
        self.by_search.first().map_or(0, |hits| hits.is_hit.len())
    }

    /// Whether the search finds the event, or `None` if that is not known yet.
    pub fn is_hit(&self, search: &Search, event: EventId) -> Option<bool> {
        let mut all = self.by_search.iter();
        let hits = all.find(|hits| hits.search == *search)?;
        hits.is_hit.get(event as usize).copied()
    }

    /// Takes in what [`Batch::search`] found.
    fn extend(&mut self, found: Vec<Vec<bool>>) {
        for (hits, more) in self.by_search.iter_mut().zip(found) {
            hits.is_hit.extend(more);
        }
    }
}

impl Searcher {
    /// Starts to search the document from its first event.
    pub fn start(window: &impl Repaint, document: &Arc<Document>, searches: Vec<Search>) -> Self {
        let hits = Arc::new(Mutex::new(Hits::none(&searches)));
        let weak_hits = Arc::downgrade(&hits);
        let document = Arc::downgrade(document);
        let window = window.clone();
        thread::spawn(move || keep_searching(&window, &document, &weak_hits, &searches));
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
    searches: &[Search],
) {
    let mut searched = 0;
    let mut last_repaint = Instant::now();
    // The `Searcher` owns the hits, so this ends when that is dropped.
    while hits.strong_count() > 0 {
        let Some(batch) = Batch::starting_at(searched, document) else {
            return;
        };
        let found = batch.search(searches);
        if let Some(hits) = hits.upgrade()
            && let Ok(mut hits) = hits.lock()
        {
            hits.extend(found);
        }
        searched += batch.events.len();

        let has_caught_up = batch.events.len() < BATCH_EVENTS;
        let has_news = !batch.events.is_empty();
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
    events: Vec<Event>,
    /// By the index of a failed call's response among those. Its row shows the exception, so that is
    /// searched too.
    stories: HashMap<usize, Story>,
}

impl Batch {
    /// `None` if the document has been closed, or its file cannot be read.
    fn starting_at(first: usize, document: &Weak<Document>) -> Option<Self> {
        let document = document.upgrade()?;
        let state = document.lock_in_background();
        let session = &state.analysis.session;
        let mut batch = Self {
            source: state.source.clone()?,
            events: Vec::new(),
            stories: HashMap::new(),
        };
        for event in session.events.iter().skip(first).take(BATCH_EVENTS) {
            if let Some(call) = failures::answered_by(session, event) {
                // Its traceback may still be on its way.
                if state.is_live && session.now <= event.t.saturating_add(PIPE_RACE) {
                    break;
                }
                batch
                    .stories
                    .extend(Story::of(session, call).map(|story| (batch.events.len(), story)));
            }
            batch.events.push(*event);
        }
        Some(batch)
    }

    /// For each search, whether it finds each event.
    fn search(&self, searches: &[Search]) -> Vec<Vec<bool>> {
        let mut payloads = Payloads::new(&self.source);
        let mut found = vec![Vec::new(); searches.len()];
        for (index, event) in self.events.iter().enumerate() {
            let is_needed = searches.iter().any(|search| search.applies_to(event));
            let story = self.stories.get(&index).filter(|_| is_needed);
            let exception = story.and_then(|story| story.exception(&self.source));
            let exception =
                exception.map(|it| format!("{}\n{}", it.describe(), it.describe_briefly()));
            // Each payload is searched whole. One that cannot be read counts as empty.
            let payload = is_needed.then(|| payloads.read(event.place, usize::MAX).ok());
            let payload = payload.flatten().unwrap_or_default();
            for (is_hit, search) in found.iter_mut().zip(searches) {
                let hits = |bytes: &[u8]| search.applies_to(event) && search.hits(event, bytes);
                is_hit.push(hits(&payload) || exception.iter().any(|it| hits(it.as_bytes())));
            }
        }
        found
    }
}
