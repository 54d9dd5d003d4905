//! A path that other processes write to and this one reads. It is a named pipe, so nothing reaches
//! the disk.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use tempfile::TempPath;

use crate::base::platform::unix::pipes::poll_once;

/// How the name of every inbox starts.
const PREFIX: &str = "inbox-";
/// In bytes. What comes while this much waits to be taken is dropped.
const MOST_WAITING: usize = 64 << 20;

/// Receives bytes from any process that knows its path, for as long as this process lives.
pub struct Inbox {
    path: TempPath,
    /// Kept open so that the pipe does not end each time that a writer leaves.
    own_writer: File,
    reader: Arc<File>,
    /// What the thread has read, and nobody has taken. `None` only while the inbox is dropped.
    waiting: Option<Arc<Mutex<Vec<u8>>>>,
}

impl Inbox {
    /// Makes an inbox with a new name in `folder`.
    pub fn create_in(folder: &Path) -> io::Result<Self> {
        let unready = tempfile::Builder::new()
            .prefix("new-")
            .make_in(folder, make_pipe)?
            .into_temp_path();
        let reader = Arc::new(open_for_reading(&unready)?);
        let own_writer = open_for_writing(&unready)?;
        // It gets its real name only now that it has a reader, or it could be taken for an
        // abandoned one.
        let named = tempfile::Builder::new()
            .prefix(PREFIX)
            .tempfile_in(folder)?
            .into_temp_path();
        fs::rename(&unready, &named)?;

        let waiting = Arc::default();
        let thread_reader = reader.clone();
        let thread_waiting = Arc::downgrade(&waiting);
        std::thread::Builder::new().spawn(move || keep_empty(&thread_reader, &thread_waiting))?;
        Ok(Self {
            path: named,
            own_writer,
            reader,
            waiting: Some(waiting),
        })
    }

    /// The path that writers open.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// All that was written since the last call. It never waits for more.
    pub fn take(&mut self) -> Vec<u8> {
        let Some(waiting) = &self.waiting else {
            return Vec::new();
        };
        std::mem::take(&mut collect(&self.reader, waiting))
    }

    /// Removes the inboxes in `folder` whose reader was killed.
    pub fn remove_abandoned(folder: &Path) {
        let Ok(entries) = fs::read_dir(folder) else {
            return;
        };
        for entry in entries.flatten() {
            let is_pipe = entry.file_type().is_ok_and(|kind| kind.is_fifo());
            let is_inbox = is_pipe && entry.file_name().to_string_lossy().starts_with(PREFIX);
            if is_inbox && has_no_reader(&entry.path()) {
                _ = fs::remove_file(entry.path());
            }
        }
    }
}

impl Drop for Inbox {
    /// Wakes the thread, which ends when it finds nowhere to put the bytes.
    fn drop(&mut self) {
        self.waiting = None;
        _ = self.own_writer.write(b"\n");
    }
}

fn make_pipe(path: &Path) -> io::Result<()> {
    let path = super::c_path(path)?;
    // SAFETY: the path is a C string that outlives the call.
    if unsafe { libc::mkfifo(path.as_ptr(), super::PRIVATE_FILE as libc::mode_t) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

fn has_no_reader(pipe: &Path) -> bool {
    open_for_writing(pipe).is_err_and(|error| error.raw_os_error() == Some(libc::ENXIO))
}

/// Does not wait for a writer, and nor do reads of the file.
fn open_for_reading(path: &Path) -> io::Result<File> {
    File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)
}

/// Fails with `ENXIO` if the pipe has no reader.
fn open_for_writing(path: &Path) -> io::Result<File> {
    File::options()
        .write(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)
}

/// Moves bytes to `waiting` as they come, until that is gone. A pipe holds little, and its writers
/// must not have to wait for the next [`Inbox::take`].
fn keep_empty(reader: &File, waiting: &Weak<Mutex<Vec<u8>>>) {
    loop {
        poll_once(reader, libc::POLLIN, None);
        let Some(waiting) = waiting.upgrade() else {
            return;
        };
        // The bytes stay in `waiting`. Only the lock is dropped.
        drop(collect(reader, &waiting));
    }
}

/// Adds what the pipe holds to `waiting`. It reads under the lock, so that every byte is in one of
/// the two, in its order.
fn collect<'a>(mut reader: &File, waiting: &'a Mutex<Vec<u8>>) -> MutexGuard<'a, Vec<u8>> {
    let mut waiting = waiting.lock().unwrap_or_else(PoisonError::into_inner);
    // The read ends with `WouldBlock`, and keeps what came before.
    _ = Read::take(&mut reader, MOST_WAITING as u64).read_to_end(&mut waiting);
    waiting.truncate(MOST_WAITING);
    waiting
}
