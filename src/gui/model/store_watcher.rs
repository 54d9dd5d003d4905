//! The thread that notices captures come, grow and go in the store.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use super::Repaint;
use crate::capture::Source;
use crate::capture::store::labels::{self, Labels};
use crate::capture::store::{self, Entry, pruning};

const POLL: Duration = Duration::from_millis(300);
/// For this long after the folder has changed, it is scanned at every poll.
const RECENT: Duration = Duration::from_secs(3);
/// After this long it is scanned even if it seems unchanged.
const RESCAN: Duration = Duration::from_secs(21);

/// The store at one moment.
pub struct Listing {
    /// Newest first, with their labels.
    pub entries: Vec<Arc<Entry>>,
    /// The size in bytes that it is bounded by.
    pub limit: Option<u64>,
}

/// Lists the store again whenever it changes, until it is dropped.
pub struct StoreWatcher {
    listings: Receiver<Listing>,
    /// The thread ends once this is gone.
    _alive: Arc<()>,
}

impl StoreWatcher {
    /// Starts to watch the store in `home`. The first listing comes even if it is empty.
    pub fn start(window: &impl Repaint, home: &Path) -> Self {
        let (sender, listings) = mpsc::channel();
        let alive = Arc::new(());
        let weak_alive = Arc::downgrade(&alive);
        let window = window.clone();
        let mut folder = Folder::new(home);
        thread::spawn(move || {
            while weak_alive.strong_count() > 0 {
                if folder.poll() {
                    _ = sender.send(Listing {
                        entries: folder.newest_first(),
                        limit: folder.limit,
                    });
                    window.repaint();
                }
                thread::sleep(POLL);
            }
        });
        Self {
            listings,
            _alive: alive,
        }
    }

    /// The store, if it has changed since this was last asked.
    pub fn new_listing(&self) -> Option<Listing> {
        self.listings.try_iter().last()
    }
}

/// The store's folder as it was last seen.
struct Folder {
    home: PathBuf,
    entries: HashMap<PathBuf, Arc<Entry>>,
    labels: Labels,
    limit: Option<u64>,
    modified: Option<SystemTime>,
    last_scan: Option<Instant>,
}

impl Folder {
    fn new(home: &Path) -> Self {
        Self {
            home: home.to_owned(),
            entries: HashMap::new(),
            labels: Labels::new(),
            limit: None,
            modified: None,
            last_scan: None,
        }
    }

    /// Brings the entries up to date, and returns whether they have changed. The first poll always
    /// counts as a change, so that an empty store is reported too.
    fn poll(&mut self) -> bool {
        let mut has_changed = self.last_scan.is_none();
        let metadata = store::folder(&self.home).metadata();
        let modified = metadata.and_then(|folder| folder.modified()).ok();
        if self.needs_scan(modified) {
            has_changed |= self.scan();
            self.last_scan = Some(Instant::now());
        }
        self.modified = modified;
        has_changed |= self.update_live_entries();
        has_changed | self.read_choices()
    }

    /// Reads the labels and the limit, and returns whether they have changed. Whatever edits them
    /// says why a file cannot be read.
    fn read_choices(&mut self) -> bool {
        let labels = labels::read(&self.home).unwrap_or_default();
        let limit = pruning::limit(&self.home).unwrap_or_default();
        let has_changed = labels != self.labels || limit != self.limit;
        self.labels = labels;
        self.limit = limit;
        has_changed
    }

    /// Whether to list the folder again. Its modification time changes when files come and go,
    /// which saves looking at thousands of them at every poll.
    fn needs_scan(&self, modified: Option<SystemTime>) -> bool {
        let age = modified.and_then(|time| time.elapsed().ok());
        let is_recent = age.is_some_and(|age| age < RECENT);
        let is_overdue = self.last_scan.is_none_or(|at| at.elapsed() >= RESCAN);
        modified != self.modified || is_recent || is_overdue
    }

    /// Lists the folder, reads the headers of new or changed files, and returns whether any came,
    /// changed or went.
    fn scan(&mut self) -> bool {
        let before = std::mem::take(&mut self.entries);
        let mut has_read_header = false;
        for file in store::files(&self.home).unwrap_or_default() {
            if let Some(known) = before.get(&file.path)
                && known.file == file
            {
                self.entries.insert(file.path, known.clone());
            } else if let Ok(entry) = file.read_header() {
                self.entries
                    .insert(entry.file.path.clone(), Arc::new(entry));
                has_read_header = true;
            }
        }
        // With no header read, no file is new, so a different count means that some went.
        has_read_header || self.entries.len() != before.len()
    }

    /// Measures the live captures again, since a file that grows does not change its folder's time.
    /// Returns whether one has grown or ended.
    fn update_live_entries(&mut self) -> bool {
        let mut has_changed = false;
        for entry in self.entries.values_mut().filter(|entry| entry.live) {
            let Ok(source) = Source::open(&entry.file.path) else {
                continue;
            };
            let is_live = source.is_live();
            let size = source.size();
            if is_live != entry.live || size != entry.file.size {
                let entry = Arc::make_mut(entry);
                entry.live = is_live;
                entry.file.size = size;
                has_changed = true;
            }
        }
        has_changed
    }

    fn newest_first(&self) -> Vec<Arc<Entry>> {
        let mut entries: Vec<_> = self.entries.values().cloned().collect();
        for entry in &mut entries {
            if let Some(label) = self.labels.get(&entry.file.name()) {
                Arc::make_mut(entry).label = Some(label.clone());
            }
        }
        entries.sort_by(|a, b| {
            let by_start = b.header.started.cmp(&a.header.started);
            by_start.then_with(|| b.file.path.cmp(&a.file.path))
        });
        entries
    }
}
