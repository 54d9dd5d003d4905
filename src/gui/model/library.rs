//! The store as the window knows it. One thread watches the folder, and another judges the
//! captures that are in sight.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::Repaint;
use super::captures::{Capture, Captures};
use super::store_watcher::StoreWatcher;
use crate::analysis::Loaded;
use crate::analysis::query::catalog::Offers;
use crate::analysis::query::summary::Summary;
use crate::capture::store::Entry;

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
            version: 0,
            judged: HashMap::new(),
            watcher,
            requests,
            verdicts,
        }
    }

    /// Takes in what the threads have found since the last frame.
    pub fn catch_up(&mut self) {
        if let Some(entries) = self.watcher.new_listing() {
            self.entries = Some(entries);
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

    /// The newest capture of each server that was started by the same host process as `entry`,
    /// including `entry`'s own server. Empty if that process is not known.
    pub fn siblings(&self, entry: &Entry) -> Vec<Arc<Entry>> {
        if entry.header.parent.is_none() {
            return Vec::new();
        }
        // Entries come newest first, so the first with each name is kept.
        let mut names = BTreeSet::new();
        let mut siblings = Vec::new();
        for other in self.entries() {
            if other.header.parent == entry.header.parent && names.insert(&other.header.name) {
                siblings.push(other.clone());
            }
        }
        siblings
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
        let mut live = self.entries().iter().filter(|entry| entry.live);
        if live.clone().any(|entry| is_open(entry)) {
            return None;
        }
        let newest = live.next().or(self.entries().first())?;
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
        let mut entries = self.entries().iter();
        let siblings = match entries.find(|entry| entry.file.path == current.path) {
            Some(entry) => self.siblings(entry),
            None => Vec::new(),
        };

        let mut offers = Offers::default();
        for sibling in siblings {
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

/// Judges each capture that is asked for, until the library is dropped.
fn keep_judging(requested: Receiver<PathBuf>, verdicts: &Sender<Verdict>, window: &impl Repaint) {
    for path in requested {
        let loaded = Loaded::open(&path).ok();
        let summary = loaded.map(|loaded| Summary::of(&loaded.session, &loaded.report));
        _ = verdicts.send(Verdict { path, summary });
        window.repaint();
    }
}
