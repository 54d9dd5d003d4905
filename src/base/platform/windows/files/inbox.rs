//! A path that other processes write to and this one reads. It is a file that Windows deletes when
//! this process ends, however it ends.

use std::fs::File;
use std::io::{self, Read};
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;

use tempfile::NamedTempFile;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_ATTRIBUTE_TEMPORARY, FILE_FLAG_DELETE_ON_CLOSE,
};

/// Receives bytes from any process that knows its path, for as long as this process lives.
pub struct Inbox(NamedTempFile);

impl Inbox {
    /// Makes an inbox with a new name in `folder`.
    pub fn create_in(folder: &Path) -> io::Result<Self> {
        let mut options = File::options();
        options.read(true).write(true).create_new(true);
        options
            .attributes(FILE_ATTRIBUTE_TEMPORARY)
            .custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
        tempfile::Builder::new()
            .prefix("inbox-")
            .make_in(folder, |path| options.open(path))
            .map(Self)
    }

    /// The path that writers open.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// All that was written since the last call. It never waits for more.
    pub fn take(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        _ = self.0.read_to_end(&mut bytes);
        bytes
    }

    /// No inbox outlives its reader here, so there is none to remove.
    pub fn remove_abandoned(_folder: &Path) {}
}
