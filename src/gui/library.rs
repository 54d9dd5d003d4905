//! The store as the window knows it. One thread watches the folder, and another judges the captures that are in sight.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use egui::Context;

use crate::analysis::Loaded;
use crate::analysis::rules::{Report, Severity};
use crate::analysis::session::Session;
use crate::capture::Source;
use crate::capture::store::{self, Entry};
use crate::protocol::mcp;

const POLL: Duration = Duration::from_millis(300);
/// A larger capture gets its verdict when it is opened.
const JUDGED_BYTES: u64 = 32 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub severity: Option<Severity>,
    pub faults: usize,
    pub words: String,
    /// The client only asked what the server speaks, and left.
    pub is_probe: bool,
    pub tools: Vec<String>,
}

impl Summary {
    pub fn of(session: &Session, report: &Report) -> Self {
        Self {
            severity: report.severity(),
            faults: report.faults().count(),
            words: report.summary.clone(),
            is_probe: session.ended
                && session.calls.len() == 1
                && session.method(0) == mcp::DISCOVER
                && report.severity().is_none(),
            tools: session
                .catalog
                .tools()
                .map(|tool| tool.name.clone())
                .collect(),
        }
    }
}

enum News {
    Listing(Vec<Arc<Entry>>),
    Judged(PathBuf, Option<Summary>),
}

#[derive(Default)]
struct Judged {
    summary: Option<Summary>,
    /// The size and liveness that were last asked about, and when.
    asked: Option<((u64, bool), Instant)>,
}

pub struct Library {
    /// Newest first. `None` until the folder has been read.
    pub entries: Option<Vec<Arc<Entry>>>,
    /// Goes up when the entries or what is known of them changes.
    pub version: u64,
    judged: HashMap<PathBuf, Judged>,
    news: Receiver<News>,
    wanted: Sender<PathBuf>,
    _alive: Arc<()>,
}

impl Library {
    pub fn watch(ctx: &Context, home: &Path) -> Self {
        let ((tell, news), (wanted, requests), alive) =
            (mpsc::channel(), mpsc::channel::<PathBuf>(), Arc::new(()));
        let (window, home, watcher, is_alive) = (
            ctx.clone(),
            home.to_owned(),
            tell.clone(),
            Arc::downgrade(&alive),
        );
        std::thread::spawn(move || keep_listing(&window, &home, &watcher, &is_alive));
        let window = ctx.clone();
        std::thread::spawn(move || {
            for path in requests {
                let summary = Loaded::open(&path)
                    .ok()
                    .map(|loaded| Summary::of(&loaded.session, &loaded.report));
                _ = tell.send(News::Judged(path, summary));
                window.request_repaint();
            }
        });
        Self {
            entries: None,
            version: 0,
            judged: HashMap::new(),
            news,
            wanted,
            _alive: alive,
        }
    }

    pub fn entries(&self) -> &[Arc<Entry>] {
        self.entries.as_deref().unwrap_or_default()
    }

    pub fn catch_up(&mut self) {
        for news in self.news.try_iter().collect::<Vec<_>>() {
            match news {
                News::Listing(entries) => {
                    (self.entries, self.version) = (Some(entries), self.version + 1)
                }
                News::Judged(path, summary) => self.note(&path, summary),
            }
        }
    }

    pub fn note(&mut self, path: &Path, summary: Option<Summary>) {
        let known = &mut self.judged.entry(path.to_owned()).or_default().summary;
        self.version += u64::from(*known != summary);
        *known = summary;
    }

    pub fn summary(&self, entry: &Entry) -> Option<&Summary> {
        self.judged.get(&entry.file.path)?.summary.as_ref()
    }

    /// Asks for a verdict, unless the one that is known will do.
    pub fn want(&mut self, ctx: &Context, entry: &Entry) {
        let (state, asked) = (
            (entry.file.size, entry.live),
            &mut self
                .judged
                .entry(entry.file.path.clone())
                .or_default()
                .asked,
        );
        // A live capture is judged again less often the larger it is. Silence can change its verdict too.
        let pause = Duration::from_millis(1000 + entry.file.size / 2000);
        let due = asked.and_then(|(known, at)| match (known == state, entry.live) {
            (true, false) => Some(Duration::MAX),
            (true, true) => (pause * 10).checked_sub(at.elapsed()),
            (false, is_live) => pause.checked_sub(at.elapsed()).filter(|_| is_live),
        });
        match due {
            _ if entry.file.size > JUDGED_BYTES => {}
            Some(Duration::MAX) => {}
            Some(wait) => ctx.request_repaint_after(wait),
            None => {
                *asked = Some((state, Instant::now()));
                _ = self.wanted.send(entry.file.path.clone());
            }
        }
    }
}

fn keep_listing(ctx: &Context, home: &Path, tell: &Sender<News>, alive: &Weak<()>) {
    let (mut known, mut folder_seen, mut last_scan) =
        (HashMap::<PathBuf, Arc<Entry>>::new(), None, None::<Instant>);
    while alive.strong_count() > 0 {
        // The folder's time says when files come and go, so that thousands need not be looked at each time.
        let folder = store::folder(home)
            .metadata()
            .and_then(|folder| folder.modified())
            .ok();
        let is_recent = folder
            .and_then(|time| time.elapsed().ok())
            .is_some_and(|age| age < Duration::from_secs(3));
        let scans = std::mem::replace(&mut folder_seen, folder) != folder
            || is_recent
            || last_scan.is_none_or(|at| at.elapsed().as_secs() > 20);
        let mut has_changed = last_scan.is_none();
        if scans {
            let files = store::files(home).unwrap_or_default();
            let before = std::mem::take(&mut known);
            for file in files {
                let same = before
                    .get(&file.path)
                    .filter(|entry| entry.file == file)
                    .cloned();
                let entry = same.or_else(|| {
                    file.read_header()
                        .ok()
                        .map(Arc::new)
                        .inspect(|_| has_changed = true)
                });
                known.extend(entry.map(|entry| (entry.file.path.clone(), entry)));
            }
            (has_changed, last_scan) = (
                has_changed || known.len() != before.len(),
                Some(Instant::now()),
            );
        }
        for entry in known.values_mut().filter(|entry| entry.live) {
            let Ok((live, size)) =
                Source::open(&entry.file.path).map(|source| (source.is_live(), source.size()))
            else {
                continue;
            };
            if (live, size) != (entry.live, entry.file.size) {
                let entry = Arc::make_mut(entry);
                (entry.live, entry.file.size, has_changed) = (live, size, true);
            }
        }
        if has_changed {
            let mut entries: Vec<_> = known.values().cloned().collect();
            entries.sort_by(|a, b| {
                (b.header.started, &b.file.path).cmp(&(a.header.started, &a.file.path))
            });
            _ = tell.send(News::Listing(entries));
            ctx.request_repaint();
        }
        std::thread::sleep(POLL);
    }
}
