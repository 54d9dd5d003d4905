//! Searches a capture's payloads on another thread, and keeps up as the capture grows.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use egui::Context;
use regex::bytes::Regex;

use super::document::Document;
use crate::analysis::session::EventId;
use crate::capture::{Payloads, Place};

const BATCH: usize = 4096;
const PAUSE: Duration = Duration::from_millis(100);

pub struct Search(Arc<Mutex<Hits>>);

/// For each pattern, whether it hits each event so far.
pub struct Hits(Vec<(Regex, Vec<bool>)>);

impl Hits {
    pub fn searched(&self) -> usize {
        self.0.first().map_or(0, |(_, hits)| hits.len())
    }

    pub fn found(&self, pattern: &Regex, event: EventId) -> Option<bool> {
        self.0
            .iter()
            .find(|(own, _)| own.as_str() == pattern.as_str())?
            .1
            .get(event as usize)
            .copied()
    }
}

impl Search {
    pub fn start(ctx: &Context, document: &Arc<Document>, patterns: Vec<Regex>) -> Self {
        let hits = Arc::new(Mutex::new(Hits(
            patterns
                .iter()
                .map(|pattern| (pattern.clone(), Vec::new()))
                .collect(),
        )));
        let (ctx, document, shared) =
            (ctx.clone(), Arc::downgrade(document), Arc::downgrade(&hits));
        std::thread::spawn(move || keep_searching(&ctx, &document, &shared, &patterns));
        Self(hits)
    }

    pub fn hits(&self) -> MutexGuard<'_, Hits> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn keep_searching(
    ctx: &Context,
    document: &Weak<Document>,
    hits: &Weak<Mutex<Hits>>,
    patterns: &[Regex],
) -> Option<()> {
    let (mut done, mut told) = (0, Instant::now());
    while hits.strong_count() > 0 {
        let (places, source): (Vec<Place>, _) = {
            let document = document.upgrade()?;
            let state = document.lock_in_turn();
            (
                state
                    .analysis
                    .session
                    .events
                    .iter()
                    .skip(done)
                    .take(BATCH)
                    .map(|event| event.place)
                    .collect(),
                state.source.clone()?,
            )
        };
        let (mut payloads, mut found) = (Payloads::new(&source), vec![Vec::new(); patterns.len()]);
        for &place in &places {
            let payload = payloads.read(place, usize::MAX).unwrap_or_default();
            found
                .iter_mut()
                .zip(patterns)
                .for_each(|(found, pattern)| found.push(pattern.is_match(&payload)));
        }
        for ((_, all), found) in hits.upgrade()?.lock().ok()?.0.iter_mut().zip(found) {
            all.extend(found);
        }
        done += places.len();
        if !places.is_empty() && (places.len() < BATCH || told.elapsed() > PAUSE) {
            ctx.request_repaint();
            told = Instant::now();
        }
        if places.len() < BATCH {
            std::thread::sleep(PAUSE);
        }
    }
    None
}
