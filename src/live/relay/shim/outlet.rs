//! The pipes that the shim writes to.

use std::fs::File;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::base::platform;
use crate::capture::Stream;
use crate::live::relay::interceptor::Actions;

/// Where one stream's bytes go, and what a thread that watches it may know.
pub struct Outlet {
    /// `None` once it is closed.
    file: Mutex<Option<File>>,
    /// Goes up before and after each write, so it is odd during one.
    steps: AtomicU64,
    has_ended: AtomicBool,
}

impl Outlet {
    /// Blocks until all is written. Returns false if the reader is gone.
    pub fn write(&self, bytes: &[u8]) -> bool {
        if bytes.is_empty() {
            return true;
        }
        let file = self.file();
        let Some(file) = file.as_ref() else {
            return false;
        };
        self.steps.fetch_add(1, Relaxed);
        let is_written = platform::write_all(file, bytes).is_ok();
        self.steps.fetch_add(1, Relaxed);
        is_written
    }

    /// A number that changes whenever bytes move.
    pub fn steps(&self) -> u64 {
        self.steps.load(Relaxed)
    }

    /// Whether a write is waiting for the reader.
    pub fn is_writing(&self) -> bool {
        self.steps() % 2 == 1
    }

    /// Whether its stream is over, because the writer or the reader has gone.
    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Relaxed)
    }

    /// Whether it is open, and some process still holds its other end.
    pub fn has_reader(&self) -> bool {
        // A write that holds the lock will find out by itself.
        let Ok(file) = self.file.try_lock() else {
            return true;
        };
        file.as_ref().is_some_and(platform::has_reader)
    }

    fn file(&self) -> MutexGuard<'_, Option<File>> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The server's input, and the host's ends of the server's stdout and stderr.
pub struct Outlets([Outlet; 3]);

impl Outlets {
    /// `files` are in the order of [`Stream`].
    pub fn new(files: [File; 3]) -> Self {
        Self(files.map(|file| Outlet {
            file: Mutex::new(Some(file)),
            steps: 0.into(),
            has_ended: false.into(),
        }))
    }

    /// Where the bytes of this stream go.
    pub fn of(&self, stream: Stream) -> &Outlet {
        &self.0[stream as usize]
    }

    /// Passes the end of a stream on to its reader.
    pub fn end(&self, stream: Stream) {
        let outlet = self.of(stream);
        outlet.has_ended.store(true, Relaxed);
        // An interceptor may still have something for stderr.
        if stream != Stream::Stderr {
            *outlet.file() = None;
        }
    }

    /// Writes what an interceptor made of bytes from `stream`. Returns false if that stream's
    /// reader is gone.
    pub fn perform(&self, actions: &Actions, stream: Stream) -> bool {
        self.of(Stream::Stderr).write(&actions.to_stderr);
        // Outlets are named by who wrote the stream, so the client's leads to the server.
        let has_server = self.of(Stream::Client).write(&actions.to_server);
        let has_client = self.of(Stream::Server).write(&actions.to_client);
        if stream == Stream::Client {
            has_server
        } else {
            has_client
        }
    }
}
