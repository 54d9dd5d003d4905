//! Private files, and the lock that says a capture is live.

use std::fs::{DirBuilder, File, Metadata, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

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
    matches!(file.try_lock_shared().map(|()| file.unlock()), Err(TryLockError::WouldBlock))
}
