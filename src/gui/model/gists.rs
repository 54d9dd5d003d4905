//! The gists of the rows that have been in sight, so that the file is not read in every frame.

use std::collections::HashMap;

use regex::bytes::Regex;

use super::captures::{Capture, Captures, EventRef};
use super::filter::{FilterKey, TableFilter};
use super::task::Task;
use super::{Repaint, gist};
use crate::analysis::query::failures;
use crate::analysis::rules::Exception;
use crate::analysis::session::Event;
use crate::analysis::{Story, exception_among};
use crate::base::limits;
use crate::base::text::SECOND;
use crate::capture::{Payloads, Source};
use crate::protocol::mcp;

/// With more than this, all are forgotten.
const MOST_GISTS: usize = 4000;
/// A row that needs more bytes read, or more lines, is left to another thread.
const MOST_BYTES_IN_FRAME: u32 = 32 << 10;
const MOST_LINES_IN_FRAME: usize = 50;
const MOST_THREADS: usize = 2;

/// What a row says of its content.
#[derive(Clone, Default)]
pub struct Gist {
    /// One line, safe to show.
    pub text: String,
    /// Whether it names an exception.
    pub is_exception: bool,
}

/// An event, and how many lines of stderr are folded under it.
type Key = (EventRef, u32);

/// The cache.
#[derive(Default)]
pub struct Gists {
    /// A search changes which part of a payload is shown.
    filter: FilterKey,
    known: HashMap<Key, Known>,
    running: Vec<(Key, Task<Known>)>,
}

#[derive(Clone)]
struct Known {
    gist: Gist,
    /// The version of the capture that it is of, while its traceback may still be on its way.
    only_for: Option<u64>,
}

/// All that a gist is made from, which holds no part of the session.
struct Work {
    source: Source,
    event: Event,
    patterns: Vec<Regex>,
    /// The story of its call, if that failed.
    story: Option<Story>,
    /// Its run of stderr, if that is folded.
    lines: Vec<Event>,
    /// Whether it is the refusal of a probe, which looks like a fault and is none.
    refuses_probe: bool,
    only_for: Option<u64>,
}

impl Gists {
    /// Takes in what the threads have made, and forgets what is stale. Call it once in a frame.
    pub fn catch_up(&mut self, captures: &Captures, filter: &TableFilter) {
        let filter = filter.key(captures);
        if filter != self.filter || self.known.len() > MOST_GISTS {
            *self = Self {
                filter,
                ..Self::default()
            };
        }
        self.take_in();
    }

    /// The same, for rows that no search changes.
    pub fn take_in(&mut self) {
        self.running.retain_mut(|(key, task)| {
            let Some(known) = task.result() else {
                return true;
            };
            self.known.insert(*key, known.clone());
            false
        });
    }

    /// The gist of an event, with `folded` lines under it. It is empty while it is being made.
    pub fn of(
        &mut self,
        window: &impl Repaint,
        capture: &Capture,
        (at, folded): Key,
        patterns: &[Regex],
    ) -> Gist {
        let key = (at, folded);
        let holds = |known: &Known| known.only_for.is_none_or(|it| it == capture.state.version);
        let is_running = self.running.iter().any(|(running, _)| *running == key);
        if !is_running && !self.known.get(&key).is_some_and(holds) {
            let work = Work::new(capture, key, patterns);
            if work.is_quick() {
                self.known.insert(key, work.run());
            } else if self.running.len() < MOST_THREADS {
                self.running.push((key, Task::spawn(window, || work.run())));
            }
        }
        self.known
            .get(&key)
            .map(|it| it.gist.clone())
            .unwrap_or_default()
    }
}

impl Work {
    fn new(capture: &Capture, (at, folded): Key, patterns: &[Regex]) -> Self {
        let session = capture.session;
        let event = *session.event(at.event);
        let failed_call = failures::answered_by(session, &event);
        let is_fresh = failed_call.is_some() && session.now <= event.t.saturating_add(SECOND);
        Self {
            source: capture.source.clone(),
            event,
            patterns: patterns.to_vec(),
            refuses_probe: failed_call.is_some_and(|call| session.method(call) == mcp::DISCOVER),
            story: failed_call.and_then(|call| Story::of(session, call)),
            lines: capture.folded_run(at.event, folded),
            only_for: is_fresh.then_some(capture.state.version),
        }
    }

    fn is_quick(&self) -> bool {
        let lines = self
            .story
            .as_ref()
            .map_or(self.lines.len(), |it| it.written.len());
        self.event.place.len <= MOST_BYTES_IN_FRAME && lines <= MOST_LINES_IN_FRAME
    }

    fn run(self) -> Known {
        let exception = self.exception();
        let preface = if self.refuses_probe {
            "(only a probe for the newest revision) "
        } else {
            ""
        };
        let gist = Gist {
            is_exception: exception.is_some(),
            text: exception.map_or_else(
                || format!("{preface}{}", self.content()),
                |it| it.describe_briefly(),
            ),
        };
        Known {
            gist,
            only_for: self.only_for,
        }
    }

    fn exception(&self) -> Option<Exception> {
        match &self.story {
            _ if self.refuses_probe => None,
            Some(story) => story.exception(&self.source),
            None => exception_among(&self.source, &self.lines),
        }
    }

    fn content(&self) -> String {
        match Payloads::new(&self.source).read(self.event.place, limits::MESSAGE_BYTES) {
            Ok(bytes) => gist::of_event(&self.event, &bytes, &self.patterns),
            Err(_) => "(no longer in the file)".to_owned(),
        }
    }
}
