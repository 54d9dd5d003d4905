//! An open capture, which a thread of its own keeps reading.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use anyhow::Result;
use egui::Context;

use crate::analysis::rules::Report;
use crate::analysis::{Analysis, Feed, Progress};
use crate::capture::{Header, Source};
use crate::protocol::Side;

/// Small enough that the window never waits long for the lock.
const BATCH: u64 = 128 << 10;
const LIVE_POLL: Duration = Duration::from_millis(50);
const SAVED_POLL: Duration = Duration::from_millis(500);
const NO_LIMIT: u64 = u64::MAX;

pub struct State {
    pub analysis: Analysis,
    pub report: Report,
    pub source: Option<Source>,
    /// Why it cannot be read, or not to its end.
    pub problem: Option<String>,
    /// How much has been read, while there is more.
    pub loading: Option<f32>,
    pub is_live: bool,
    /// The latest time that has ever been read.
    pub duration: u64,
    /// Goes up with every change.
    pub version: u64,
    /// Goes up when the reading starts over, and events' numbers may be out of range.
    pub generation: u64,
}

pub struct Document {
    pub path: PathBuf,
    state: Mutex<State>,
    is_wanted: AtomicBool,
    until: AtomicU64,
    reader: Thread,
}

impl Document {
    pub fn open(ctx: &Context, path: &Path) -> Arc<Self> {
        let (ctx, (hand_over, handed)) = (ctx.clone(), std::sync::mpsc::channel());
        let reader =
            thread::spawn(move || handed.recv().map(|document| keep_reading(&document, &ctx)))
                .thread()
                .clone();
        let state = State {
            analysis: Analysis::new(Header::default()),
            report: Report::default(),
            source: None,
            problem: None,
            loading: Some(0.0),
            is_live: false,
            duration: 0,
            version: 0,
            generation: 0,
        };
        let document = Arc::new(Self {
            path: path.to_owned(),
            state: Mutex::new(state),
            is_wanted: false.into(),
            until: NO_LIMIT.into(),
            reader,
        });
        _ = hand_over.send(Arc::downgrade(&document));
        document
    }

    /// Goes before the reader, which would otherwise take the lock again and again.
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.is_wanted.store(true, Relaxed);
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.is_wanted.store(false, Relaxed);
        state
    }

    pub fn lock_in_turn(&self) -> MutexGuard<'_, State> {
        while self.is_wanted.load(Relaxed) {
            thread::yield_now();
        }
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Shows the capture as it was at this time, or whole.
    pub fn limit(&self, until: Option<u64>) {
        if self.until.swap(until.unwrap_or(NO_LIMIT), Relaxed) != until.unwrap_or(NO_LIMIT) {
            self.reader.unpark();
        }
    }
}

fn keep_reading(document: &Weak<Document>, ctx: &Context) {
    let mut reading = Reading::default();
    while let Some(document) = document.upgrade() {
        let pause = reading.step(&document, ctx).unwrap_or_else(|error| {
            let (mut state, problem) = (
                document.lock_in_turn(),
                Some(crate::base::text::printable(format!("{error:#}"))),
            );
            if state.problem != problem {
                (state.problem, state.loading, state.is_live) = (problem, None, false);
                ctx.request_repaint();
            }
            reading.progress = Some(Progress::Ended);
            SAVED_POLL
        });
        drop(document);
        if !pause.is_zero() {
            thread::park_timeout(pause);
        }
    }
}

#[derive(Default)]
struct Reading {
    feed: Option<Feed>,
    progress: Option<Progress>,
    /// The file's size when it was last looked at.
    size: u64,
    /// What the last report was of, and when the next may be made.
    reported: Option<((u64, u64, Progress), Instant)>,
}

impl Reading {
    /// Reads a little, and returns how long to pause.
    fn step(&mut self, document: &Document, ctx: &Context) -> Result<Duration> {
        let until = Some(document.until.load(Relaxed)).filter(|&until| until != NO_LIMIT);
        let size = self.feed.as_ref().map_or(0, |feed| feed.source.size());
        let has_ended = self.progress == Some(Progress::Ended);
        let is_rewritten = size < self.size || (has_ended && size != self.size);
        let is_rewound =
            until.is_some_and(|until| until < document.lock_in_turn().analysis.session.now);
        self.size = size;
        if self.feed.is_none() || is_rewritten || is_rewound {
            self.start_over(document, is_rewound && !is_rewritten)?;
        } else if has_ended {
            return Ok(SAVED_POLL);
        }
        let Some(feed) = &mut self.feed else {
            return Ok(SAVED_POLL);
        };
        let mut state = document.lock_in_turn();
        feed.until = until;
        let progress = *self.progress.insert(feed.step(&mut state.analysis, BATCH)?);
        self.size = self.size.max(feed.position());
        let session = &state.analysis.session;
        // The passing of time matters only while somebody waits.
        let is_waiting = session.open_calls(Side::Client).next().is_some()
            || session.process.client_left().is_some()
            || !session.unfinished.is_empty();
        let clock = until.unwrap_or(if is_waiting {
            session.now / 1_000_000
        } else {
            0
        });
        let (now, key) = (Instant::now(), (feed.position(), clock, progress));
        if self
            .reported
            .is_none_or(|(last, due)| last != key && (now >= due || progress == Progress::Ended))
        {
            state.report = state.analysis.report();
            state.duration = state.duration.max(state.analysis.session.now);
            state.loading = (progress == Progress::Behind)
                .then(|| feed.position() as f32 / feed.source.size().max(1) as f32);
            state.is_live = progress != Progress::Ended && feed.source.is_live();
            state.version += 1;
            self.reported = Some((
                key,
                now + (now.elapsed() * 10).max(Duration::from_millis(
                    if progress == Progress::Behind {
                        100
                    } else {
                        15
                    },
                )),
            ));
            ctx.request_repaint();
        }
        Ok(if progress == Progress::Behind {
            Duration::ZERO
        } else {
            LIVE_POLL
        })
    }

    fn start_over(&mut self, document: &Document, is_same_file: bool) -> Result<()> {
        let source = self
            .feed
            .take()
            .filter(|_| is_same_file)
            .map(|feed| feed.source);
        let opened = source
            .map_or_else(|| Source::open(&document.path), Ok)
            .and_then(Feed::open);
        let mut state = document.lock_in_turn();
        let (feed, analysis) = match opened {
            Ok(opened) => opened,
            Err(error) => {
                state.source = None;
                return Err(error);
            }
        };
        let old = std::mem::replace(&mut state.analysis, analysis);
        (state.report, state.source, state.problem) =
            (Report::default(), Some(feed.source.clone()), None);
        state.duration = if is_same_file { state.duration } else { 0 };
        state.generation += 1;
        drop((state, old));
        *self = Self {
            size: feed.source.size(),
            feed: Some(feed),
            ..Self::default()
        };
        Ok(())
    }
}
