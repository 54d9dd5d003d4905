//! Private files, locks, and what a file keeps when it is replaced.

mod inbox;

use std::ffi::CString;
use std::fs::{DirBuilder, File, Metadata, OpenOptions, TryLockError};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

pub use inbox::Inbox;

/// `XDG_STATE_HOME` is ignored: hosts strip it, so the shim and the window would disagree.
pub fn default_home() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".local/state/tapline"))
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn private_file() -> OpenOptions {
    File::options().write(true).mode(0o600).clone()
}

pub fn is_device(metadata: &Metadata) -> bool {
    metadata.file_type().is_char_device()
}

/// A file system with no locks still records; its captures only never look live.
pub fn lock(file: &File) {
    _ = file.lock();
}

pub fn is_locked(file: &File) -> bool {
    matches!(
        file.try_lock_shared().map(|()| file.unlock()),
        Err(TryLockError::WouldBlock)
    )
}

/// Like [`lock`], but returns false at once if another holds the lock.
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

/// How many names the file has.
pub fn link_count(file: &File) -> io::Result<u64> {
    Ok(file.metadata()?.nlink())
}

/// Gives `file` the owner and group of `model`.
pub fn copy_owner(model: &Metadata, file: &File) -> io::Result<()> {
    let own = file.metadata()?;
    if own.uid() == model.uid() && own.gid() == model.gid() {
        return Ok(());
    }
    std::os::unix::fs::fchown(file, Some(model.uid()), Some(model.gid()))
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

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}
