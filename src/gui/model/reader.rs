//! The thread that reads an open capture, follows it as it grows, and starts over when it must.

use std::sync::Weak;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Repaint;
use super::document::{Document, State};
use crate::analysis::query::failures;
use crate::analysis::session::Session;
use crate::analysis::verdict::Report;
use crate::analysis::{Analysis, Feed, Progress};
use crate::base::text::{self, SECOND};
use crate::capture::Source;
use crate::protocol::Side;

/// Small enough that the window never waits long for the lock.
const BATCH_BYTES: u64 = 128 << 10;
/// How often a capture that may grow is looked at.
const LIVE_POLL: Duration = Duration::from_millis(50);
/// How often a capture that has ended is looked at, in case it is rewritten.
const SAVED_POLL: Duration = Duration::from_millis(500);
/// The least time between two reports while there is more to read at once.
const REPORT_PAUSE_WHEN_BEHIND: Duration = Duration::from_millis(100);
/// The least time between two reports otherwise.
const REPORT_PAUSE: Duration = Duration::from_millis(15);
/// Reports are also this many times as far apart as they take to make.
const REPORT_PAUSE_FACTOR: u32 = 10;

/// Reads until the document is dropped.
pub fn keep_reading(document: &Weak<Document>, window: &impl Repaint) {
    let mut reader = Reader::default();
    while let Some(document) = document.upgrade() {
        let pause = match reader.step(&document, window) {
            Ok(pause) => pause,
            Err(error) => {
                show_problem(&document, &error, window);
                // An open file is then left alone until it changes size or is rewound.
                reader.progress = Some(Progress::Ended);
                SAVED_POLL
            }
        };
        // Not held during the pause, so that a closed capture is freed at once.
        drop(document);
        if !pause.is_zero() {
            thread::park_timeout(pause);
        }
    }
}

fn show_problem(document: &Document, error: &anyhow::Error, window: &impl Repaint) {
    let problem = Some(text::printable(format!("{error:#}")));
    let mut state = document.lock_in_background();
    if state.problem != problem {
        state.problem = problem;
        state.loading = None;
        state.is_live = false;
        window.repaint();
    }
}

#[derive(Default)]
struct Reader {
    /// `None` until the file has been opened, and after a failure to open it again.
    feed: Option<Feed>,
    /// How the last batch ended.
    progress: Option<Progress>,
    /// The file's size when it was last looked at.
    size: u64,
    last_report: Option<LastReport>,
}

/// All that a report depends on. While it stays the same, so does the report.
#[derive(Clone, Copy, PartialEq)]
struct ReportKey {
    position: u64,
    /// The time limit during playback, or else [`seconds_that_matter`].
    clock: u64,
    progress: Progress,
}

struct LastReport {
    key: ReportKey,
    next_allowed: Instant,
}

impl LastReport {
    /// Whether another is needed, and may be made now. The final one never waits.
    fn is_outdated(&self, key: ReportKey, now: Instant) -> bool {
        let may_report = now >= self.next_allowed || key.progress == Progress::Ended;
        self.key != key && may_report
    }
}

impl Reader {
    /// Reads a little, and returns how long to pause.
    fn step(&mut self, document: &Document, window: &impl Repaint) -> Result<Duration> {
        let time_limit = document.time_limit();
        let size = self.feed.as_ref().map_or(0, |feed| feed.source.size());
        let has_ended = self.progress == Some(Progress::Ended);
        // A recording only grows, and one that has ended does not change at all.
        let is_rewritten = size < self.size || (has_ended && size != self.size);
        // Playback has gone back. An analysis cannot, so it is made again from the start.
        let is_rewound = match time_limit {
            Some(limit) => limit < document.lock_in_background().analysis.session.now,
            None => false,
        };
        self.size = size;

        if self.feed.is_none() || is_rewritten {
            // With no feed, `start_over` opens the path anew. A rewind keeps the open file.
            self.feed = None;
            self.start_over(document)?;
        } else if is_rewound {
            self.start_over(document)?;
        } else if has_ended {
            return Ok(SAVED_POLL);
        }
        self.read_batch(document, time_limit, window)
    }

    /// Reads on from where the feed stands, reports if that is due, and returns how long to pause.
    fn read_batch(
        &mut self,
        document: &Document,
        time_limit: Option<u64>,
        window: &impl Repaint,
    ) -> Result<Duration> {
        let Some(feed) = &mut self.feed else {
            return Ok(SAVED_POLL);
        };
        let mut state = document.lock_in_background();
        feed.until = time_limit;
        let progress = feed.step(&mut state.analysis, BATCH_BYTES)?;
        self.progress = Some(progress);
        // The file may have grown since `step` measured it. That is not a rewrite.
        self.size = self.size.max(feed.position());

        let key = ReportKey {
            position: feed.position(),
            clock: time_limit.unwrap_or(seconds_that_matter(&state.analysis.session)),
            progress,
        };
        let now = Instant::now();
        let last_report = self.last_report.as_ref();
        if last_report.is_none_or(|last| last.is_outdated(key, now)) {
            publish_report(&mut state, feed, progress);
            self.last_report = Some(LastReport {
                key,
                next_allowed: now + pause_after_report(now.elapsed(), progress),
            });
            window.repaint();
        }

        match progress {
            Progress::Behind => Ok(Duration::ZERO),
            Progress::Waiting | Progress::Ended => Ok(LIVE_POLL),
        }
    }

    /// Goes back to the start of the feed's file or, with no feed, opens the document's path.
    fn start_over(&mut self, document: &Document) -> Result<()> {
        let source = match self.feed.take() {
            Some(feed) => Ok(feed.source),
            None => Source::open(&document.path),
        };
        let (feed, analysis) = match source.and_then(Feed::open) {
            Ok(opened) => opened,
            Err(error) => {
                document.lock_in_background().source = None;
                return Err(error);
            }
        };
        // Freeing a large analysis takes long, so it is done with the lock released.
        let old_analysis = replace_analysis(document, analysis, &feed.source);
        drop(old_analysis);
        *self = Self {
            size: feed.source.size(),
            feed: Some(feed),
            ..Self::default()
        };
        Ok(())
    }
}

/// Begins a new generation of the document, and returns the analysis of the last.
fn replace_analysis(document: &Document, analysis: Analysis, source: &Source) -> Analysis {
    let mut state = document.lock_in_background();
    state.report = Report::default();
    state.failed.clear();
    state.source = Some(source.clone());
    state.problem = None;
    state.generation += 1;
    std::mem::replace(&mut state.analysis, analysis)
}

/// The session's present in whole seconds while somebody waits, so that a report is made each
/// second. Otherwise always 0, since the passing of time cannot change the verdict.
fn seconds_that_matter(session: &Session) -> u64 {
    let is_somebody_waiting = session.open_calls(Side::Client).next().is_some()
        || session.process.client_left().is_some()
        || !session.unfinished.is_empty();
    if is_somebody_waiting {
        session.now / SECOND
    } else {
        0
    }
}

/// Gives the window a new verdict, and tells it how far the reading has got.
fn publish_report(state: &mut State, feed: &Feed, progress: Progress) {
    state.report = state.analysis.report();
    state.failed = failures::requests(&state.analysis.session);
    state.loading = match progress {
        Progress::Behind => Some(feed.position() as f32 / feed.source.size().max(1) as f32),
        Progress::Waiting | Progress::Ended => None,
    };
    state.is_live = progress != Progress::Ended && feed.source.is_live();
    state.version += 1;
}

fn pause_after_report(took: Duration, progress: Progress) -> Duration {
    let least = match progress {
        Progress::Behind => REPORT_PAUSE_WHEN_BEHIND,
        Progress::Waiting | Progress::Ended => REPORT_PAUSE,
    };
    least.max(took * REPORT_PAUSE_FACTOR)
}
