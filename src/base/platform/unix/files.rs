//! Private files, locks, and what a file keeps when it is replaced.

mod inbox;

use std::ffi::CString;
use std::fs::{DirBuilder, File, Metadata, OpenOptions, TryLockError};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

pub use inbox::Inbox;

/// The modes that give the owner everything, and others nothing.
const PRIVATE_FILE: u32 = 0o600;
const PRIVATE_FOLDER: u32 = 0o700;

/// Where Tapline keeps its files unless it is told otherwise. `XDG_STATE_HOME` is ignored: hosts
/// strip it, so the shim and the window would disagree.
pub fn default_home() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".local/state/tapline"))
}

/// The home has always been the same here.
pub fn former_home() -> Option<PathBuf> {
    None
}

/// No host diverts what its children write here.
pub fn diverted_homes() -> Vec<PathBuf> {
    Vec::new()
}

/// Does nothing: a file is made private here as it is made.
pub fn keep_private(_file: &File) -> io::Result<()> {
    Ok(())
}

/// Makes a folder, and any that are missing above it, for this user alone.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(PRIVATE_FOLDER)
        .create(path)
}

/// Options for writing a file that, if it is new, only this user can read.
pub fn private_file() -> OpenOptions {
    File::options().write(true).mode(PRIVATE_FILE).clone()
}

/// Whether this is something like `/dev/null` or a terminal.
pub fn is_device(metadata: &Metadata) -> bool {
    metadata.file_type().is_char_device()
}

/// Waits for the only lock on a file, which lasts until it is closed. A file system with no locks
/// still records; its captures only never look live.
pub fn lock(file: &File) {
    _ = file.lock();
}

/// Whether another holds the lock that [`lock`] takes.
pub fn is_locked(file: &File) -> bool {
    match file.try_lock_shared() {
        Ok(()) => {
            _ = file.unlock();
            false
        }
        Err(TryLockError::WouldBlock) => true,
        Err(TryLockError::Error(_)) => false,
    }
}

/// Like [`lock`], but returns false at once if another holds the lock. On a file system with no
/// locks it returns true, so that the caller goes on without one.
pub fn try_lock(file: &File) -> bool {
    !matches!(file.try_lock(), Err(TryLockError::WouldBlock))
}

/// Keeps [`lock`] waiting until `file` is closed. Returns false if another holds the lock.
pub fn try_lock_shared(file: &File) -> bool {
    !matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
}

/// Whether `path` still leads to this open file.
pub fn is_at(file: &File, path: &Path) -> bool {
    let (Ok(open), Ok(named)) = (file.metadata(), path.metadata()) else {
        return false;
    };
    open.dev() == named.dev() && open.ino() == named.ino()
}

/// Whether an open file no longer has a name.
pub fn is_deleted(file: &File) -> bool {
    file.metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.nlink() == 0)
}

/// How many names the file has.
pub fn link_count(file: &File) -> io::Result<u64> {
    Ok(file.metadata()?.nlink())
}

/// Gives `file` the owner and group of `model`.
pub fn copy_owner(model: &File, file: &File) -> io::Result<()> {
    let model = model.metadata()?;
    let own = file.metadata()?;
    if own.uid() == model.uid() && own.gid() == model.gid() {
        return Ok(());
    }
    fchown(file, Some(model.uid()), Some(model.gid()))
}

/// Makes two files trade places in one step. Not every file system can.
pub fn swap(first: &Path, second: &Path) -> io::Result<()> {
    let first = c_path(first)?;
    let second = c_path(second)?;
    // SAFETY: both paths are C strings that outlive the call.
    #[cfg(target_os = "linux")]
    let is_done = unsafe {
        let here = libc::AT_FDCWD;
        libc::syscall(
            libc::SYS_renameat2,
            here,
            first.as_ptr(),
            here,
            second.as_ptr(),
            libc::RENAME_EXCHANGE,
        ) == 0
    };
    // SAFETY: as above.
    #[cfg(target_os = "macos")]
    let is_done =
        unsafe { libc::renamex_np(first.as_ptr(), second.as_ptr(), libc::RENAME_SWAP) == 0 };
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    let is_done = false;
    if is_done {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

/// A path as system calls take it.
fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

/// Opens a file to read, such that neither this nor a read waits for a writer.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)
}
