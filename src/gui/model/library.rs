//! The store as the window knows it. One thread watches the folder, and another judges the
//! captures that are in sight.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::captures::{Capture, Captures};
use super::latest::Latest;
use super::store_watcher::StoreWatcher;
use super::{Repaint, runs};
use crate::analysis::Loaded;
use crate::analysis::query::catalog::Offers;
use crate::analysis::query::failures;
use crate::analysis::query::summary::Summary;
use crate::capture::store::{Entry, Stored};

/// A larger capture gets its verdict when it is opened.
const MOST_JUDGED_BYTES: u64 = 32 << 20;
/// The least time between two verdicts on a live capture.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
/// The pause is a millisecond longer for each this many bytes.
const BYTES_PER_MILLISECOND_OF_PAUSE: u64 = 2000;
/// Silence can change a live capture's verdict too, but it is looked into this much less often.
const SILENT_PAUSE_FACTOR: u32 = 10;

/// The stored captures, and the verdicts on those that have been asked about.
pub struct Library {
    /// Newest first. `None` until the folder has been read.
    entries: Option<Vec<Arc<Entry>>>,
    /// The size that the store is bounded by.
    limit: Option<u64>,
    /// The files from elsewhere that have been opened, by their paths.
    outside: Latest<Vec<PathBuf>, Vec<Arc<Entry>>>,
    /// Whether those are of the paths that were last asked for.
    has_outside: bool,
    version: u64,
    judged: HashMap<PathBuf, Judged>,
    watcher: StoreWatcher,
    requests: Sender<PathBuf>,
    verdicts: Receiver<Verdict>,
}

/// What is known of one capture, and when it was last asked about.
#[derive(Default)]
struct Judged {
    summary: Option<Summary>,
    last_request: Option<Request>,
}

/// How a capture stood when its verdict was asked for.
struct Request {
    size: u64,
    was_live: bool,
    at: Instant,
}

/// The judging thread's answer. There is no summary if the capture cannot be read.
struct Verdict {
    path: PathBuf,
    summary: Option<Summary>,
}

/// When a capture is to be judged again.
enum Due {
    Now,
    After(Duration),
    Never,
}

impl Library {
    /// Starts to watch the store in `home`.
    pub fn watch(window: &impl Repaint, home: &Path) -> Self {
        let watcher = StoreWatcher::start(window, home);
        let (requests, requested) = mpsc::channel();
        let (verdict_sender, verdicts) = mpsc::channel();
        let window = window.clone();
        thread::spawn(move || keep_judging(requested, &verdict_sender, &window));
        Self {
            entries: None,
            limit: None,
            outside: Latest::default(),
            has_outside: false,
            version: 0,
            judged: HashMap::new(),
            watcher,
            requests,
            verdicts,
        }
    }

    /// Takes in what the threads have found since the last frame.
    pub fn catch_up(&mut self) {
        if let Some(listing) = self.watcher.new_listing() {
            self.entries = Some(listing.entries);
            self.limit = listing.limit;
            self.version += 1;
        }
        while let Ok(verdict) = self.verdicts.try_recv() {
            self.set_summary(&verdict.path, verdict.summary);
        }
    }

    /// Whether the folder has been read, so that no entries means an empty store.
    pub fn is_listed(&self) -> bool {
        self.entries.is_some()
    }

    /// The stored captures, newest first.
    pub fn entries(&self) -> &[Arc<Entry>] {
        self.entries.as_deref().unwrap_or_default()
    }

    /// The size in bytes that the user has bounded the store by, if any.
    pub fn limit(&self) -> Option<u64> {
        self.limit
    }

    /// Reads the headers of these files from outside the store, unless it has already.
    pub fn set_outside(&mut self, window: &impl Repaint, mut paths: Vec<PathBuf>) {
        // So that a row stays where it is when it is opened.
        paths.sort();
        let mut is_asked = false;
        let has_outside = self.outside.update(window, &paths, || {
            is_asked = true;
            let paths = paths.clone();
            move || paths.into_iter().filter_map(read_outside).collect()
        });
        if has_outside && (is_asked || !self.has_outside) {
            self.version += 1;
        }
        self.has_outside = has_outside;
    }

    /// Those of them that are captures.
    pub fn outside(&self) -> &[Arc<Entry>] {
        self.outside.value().map_or(&[], Vec::as_slice)
    }

    /// The capture with this path, in the store or outside.
    pub fn entry(&self, path: &Path) -> Option<&Arc<Entry>> {
        let mut all = self.entries().iter().chain(self.outside());
        all.find(|entry| entry.file.path == path)
    }

    /// Leaves out a capture that has been deleted, before the folder is read again.
    pub fn forget(&mut self, path: &Path) {
        if let Some(entries) = &mut self.entries
            && !path.exists()
        {
            entries.retain(|entry| entry.file.path != path);
            self.version += 1;
        }
    }

    /// Goes up when the entries or their summaries change.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// What is known of a capture, if it has been judged.
    pub fn summary(&self, entry: &Entry) -> Option<&Summary> {
        self.judged.get(&entry.file.path)?.summary.as_ref()
    }

    /// Replaces what is known of a capture.
    pub fn set_summary(&mut self, path: &Path, summary: Option<Summary>) {
        let judged = self.judged.entry(path.to_owned()).or_default();
        if judged.summary != summary {
            judged.summary = summary;
            self.version += 1;
        }
    }

    /// Asks for a capture's summary, unless the one that is known will do.
    pub fn request_summary(&mut self, window: &impl Repaint, entry: &Entry) {
        if entry.file.size > MOST_JUDGED_BYTES {
            return;
        }
        let judged = self.judged.entry(entry.file.path.clone()).or_default();
        let due = match &judged.last_request {
            Some(request) => request.next_due(entry),
            None => Due::Now,
        };
        match due {
            Due::Never => {}
            Due::After(delay) => window.repaint_after(delay),
            Due::Now => {
                judged.last_request = Some(Request {
                    size: entry.file.size,
                    was_live: entry.live,
                    at: Instant::now(),
                });
                _ = self.requests.send(entry.file.path.clone());
            }
        }
    }

    /// The newest capture of each server that the same run of a host started as this one. Empty if
    /// there is no other.
    fn siblings(&self, capture: &Path) -> Vec<Arc<Entry>> {
        let mut runs = runs::with_several_servers(self.entries()).into_iter();
        let own = runs.find(|run| run.iter().any(|entry| entry.file.path == capture));
        let siblings = runs::latest_of_each_server(&own.unwrap_or_default());
        siblings.into_iter().cloned().collect()
    }

    /// The other captures of the same server, newest first.
    pub fn others_of_server(&self, capture: &Capture) -> impl Iterator<Item = &Path> {
        let name = &capture.session.header.name;
        self.entries()
            .iter()
            .filter(move |entry| entry.header.name == *name && entry.file.path != capture.path)
            .map(|entry| entry.file.path.as_path())
    }

    /// The capture that a window should go to if nobody has chosen one: the newest live one, or
    /// else the newest. `None` if that is open already, or if one that is open is still live.
    pub fn newer_than(&self, open: &[PathBuf]) -> Option<&Path> {
        let is_open = |entry: &Entry| open.contains(&entry.file.path);
        // A replay is shown in its original's Replay tab, which the window must not leave.
        let mut originals = self
            .entries()
            .iter()
            .filter(|it| it.header.replay_of.is_none());
        let mut live = originals.clone().filter(|entry| entry.live);
        if live.clone().any(|entry| is_open(entry)) {
            return None;
        }
        let newest = live
            .next()
            .or(originals.next())
            .or(self.entries().first())?;
        if is_open(newest) {
            return None;
        }
        Some(&newest.file.path)
    }

    /// The tools of the open captures, and of the servers that ran beside `current` as far as they
    /// have been judged. Asks for the summaries that are missing.
    pub fn offers(
        &mut self,
        window: &impl Repaint,
        captures: &Captures,
        current: &Capture,
    ) -> Offers {
        let mut offers = Offers::default();
        for sibling in self.siblings(current.path) {
            if captures.iter().any(|open| open.path == sibling.file.path) {
                // Its tools are added below, from the session itself.
                continue;
            }
            self.request_summary(window, &sibling);
            let Some(summary) = self.summary(&sibling) else {
                continue;
            };
            for tool in &summary.tools {
                offers.add(tool, sibling.header.title());
            }
        }
        for capture in captures.iter() {
            for tool in capture.session.catalog.tools() {
                offers.add(&tool.name, capture.title());
            }
        }
        offers
    }
}

impl Request {
    /// When to ask again, given how the capture stands now.
    fn next_due(&self, entry: &Entry) -> Due {
        let has_changed = self.size != entry.file.size || self.was_live != entry.live;
        if !entry.live {
            return if has_changed { Due::Now } else { Due::Never };
        }
        // A live capture is judged again less often the larger it is.
        let for_size = Duration::from_millis(entry.file.size / BYTES_PER_MILLISECOND_OF_PAUSE);
        let mut pause = LEAST_PAUSE + for_size;
        if !has_changed {
            pause *= SILENT_PAUSE_FACTOR;
        }
        match pause.checked_sub(self.at.elapsed()) {
            Some(delay) => Due::After(delay),
            None => Due::Now,
        }
    }
}

/// Only a regular file is looked into: reading a pipe would take its bytes from the window.
fn read_outside(path: PathBuf) -> Option<Arc<Entry>> {
    let file = Stored::of_any_name(path)?;
    file.read_header().ok().map(Arc::new)
}

/// Judges each capture that is asked for, until the library is dropped.
fn keep_judging(requested: Receiver<PathBuf>, verdicts: &Sender<Verdict>, window: &impl Repaint) {
    for path in requested {
        let loaded = Loaded::open(&path).ok();
        let summary = loaded.map(
            |Loaded {
                 session, report, ..
             }| Summary::of(&session, &report, failures::requests(&session).len()),
        );
        _ = verdicts.send(Verdict { path, summary });
        window.repaint();
    }
}
