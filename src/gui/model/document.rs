//! An open capture, shared between the window and the thread that keeps reading it.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError, mpsc};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::{Repaint, reader};
use crate::analysis::Analysis;
use crate::analysis::session::EventId;
use crate::analysis::verdict::Report;
use crate::capture::{Header, Source};

/// Stands for `None` in [`Document::time_limit`].
const NO_LIMIT: u64 = u64::MAX;
/// How long the window waits for the state, and how often it tries meanwhile.
const LONGEST_WAIT: Duration = Duration::from_millis(25);
const RETRY_PAUSE: Duration = Duration::from_micros(100);

/// What has been read of a capture so far.
pub struct State {
    /// The session, and the rules that watch it.
    pub analysis: Analysis,
    /// The last verdict, which may be a moment behind the session.
    pub report: Report,
    /// The requests of the calls that have failed, as of that verdict.
    pub failed: Vec<EventId>,
    /// The file, once it has been opened.
    pub source: Option<Source>,
    /// Why it cannot be read, or not to its end.
    pub problem: Option<String>,
    /// The fraction that has been read, while there is more.
    pub loading: Option<f32>,
    /// Whether it is still being recorded.
    pub is_live: bool,
    /// Goes up with every change.
    pub version: u64,
    /// Goes up when the reading starts over, and events' numbers may be out of range.
    pub generation: u64,
}

impl State {
    fn unread() -> Self {
        Self {
            analysis: Analysis::new(Header::default()),
            report: Report::default(),
            failed: Vec::new(),
            source: None,
            problem: None,
            loading: Some(0.0),
            is_live: false,
            version: 0,
            generation: 0,
        }
    }
}

/// A capture that is followed for as long as anyone holds it.
pub struct Document {
    /// Where it is read from.
    pub path: PathBuf,
    state: Mutex<State>,
    /// Set while the window waits for the lock, so that background threads stand back.
    is_window_waiting: AtomicBool,
    /// In microseconds. Later records are left unread.
    time_limit: AtomicU64,
    /// Woken from its pause when the time limit changes.
    reader: Thread,
}

impl Document {
    /// Starts to read a capture, and returns at once.
    pub fn open(window: &impl Repaint, path: &Path) -> Arc<Self> {
        // The document needs its thread's handle, so the thread starts first and is sent the rest.
        let (sender, receiver) = mpsc::channel();
        let window = window.clone();
        let reader = thread::spawn(move || {
            if let Ok(document) = receiver.recv() {
                reader::keep_reading(&document, &window);
            }
        });
        let document = Arc::new(Self {
            path: path.to_owned(),
            state: Mutex::new(State::unread()),
            is_window_waiting: AtomicBool::new(false),
            time_limit: AtomicU64::new(NO_LIMIT),
            reader: reader.thread().clone(),
        });
        _ = sender.send(Arc::downgrade(&document));
        document
    }

    /// Locks the state for the window, or gives up in time to draw a frame: one large message is
    /// analysed in one piece. Background threads give way while it waits, since the reader would
    /// otherwise take the lock again and again.
    pub fn lock(&self) -> Option<MutexGuard<'_, State>> {
        self.is_window_waiting.store(true, Relaxed);
        let began = Instant::now();
        let state = loop {
            match self.state.try_lock() {
                Ok(state) => break Some(state),
                Err(TryLockError::Poisoned(poisoned)) => break Some(poisoned.into_inner()),
                Err(TryLockError::WouldBlock) if began.elapsed() > LONGEST_WAIT => break None,
                Err(TryLockError::WouldBlock) => thread::sleep(RETRY_PAUSE),
            }
        };
        self.is_window_waiting.store(false, Relaxed);
        state
    }

    /// Locks the state for a background thread, once the window has had its turn.
    pub(super) fn lock_in_background(&self) -> MutexGuard<'_, State> {
        while self.is_window_waiting.load(Relaxed) {
            thread::yield_now();
        }
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Shows the capture as it was at this time or, with `None`, whole.
    pub fn set_time_limit(&self, limit: Option<u64>) {
        let limit = limit.unwrap_or(NO_LIMIT);
        if self.time_limit.swap(limit, Relaxed) != limit {
            self.reader.unpark();
        }
    }

    /// The time that playback holds the capture at, if any.
    pub(super) fn time_limit(&self) -> Option<u64> {
        match self.time_limit.load(Relaxed) {
            NO_LIMIT => None,
            limit => Some(limit),
        }
    }
}
