//! Small files that people edit: read as they were saved, and replaced in one step. It knows
//! nothing of what they mean.

mod update;

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, IntoInnerError, Write};
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;
pub use update::{read_whole, update};

use super::platform;

/// Reads a JSON file, with or without a byte-order mark.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || parse_json(&read_whole(path)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Changes a private JSON file as it is now, which starts as an empty object. One that cannot be read
/// is left alone, with an error that begins with `preface`.
pub fn update_json<T: Serialize + DeserializeOwned>(
    path: &Path,
    preface: &str,
    change: impl Fn(&mut T) -> Result<()>,
) -> Result<()> {
    if let Some(folder) = path.parent() {
        platform::create_private_folder(folder)?;
    }
    create_if_missing(path, b"{}")?;
    update(path, |bytes| {
        let unreadable = || format!("{preface}cannot read {}", path.display());
        let mut contents = parse_json(bytes).with_context(unreadable)?;
        change(&mut contents)?;
        Ok(Some(serde_json::to_vec_pretty(&contents)?))
    })
}

/// Parses the bytes of a JSON file, with or without a byte-order mark.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    Ok(serde_json::from_str(&decode(bytes)?)?)
}

/// The text of a file's bytes, with or without a byte-order mark.
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    io::read_to_string(DecodeReaderBytes::new(bytes))
}

/// Makes a private file with this content, unless the file exists.
pub fn create_if_missing(path: &Path, content: &[u8]) -> Result<()> {
    if path.exists() {
        return Ok(());
    }
    create_whole(path, content).with_context(|| format!("cannot write {}", path.display()))
}

/// Makes a file appear with all of its content at once. If another process makes it first, theirs
/// stays.
fn create_whole(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut new = temporary_beside(path)?;
    new.write_all(content)?;
    match new.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}

/// A private file in the same folder, from where a rename can put it at `path` in one step.
fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    let file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    // Some file systems have no rights to set.
    _ = platform::keep_private(file.as_file());
    Ok(file)
}

/// Writes a file so that a reader sees all of the old or all of the new. A link stays a link, and
/// an existing file keeps its permissions; a new one is private.
pub fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    write_and_rename(path, write).with_context(|| format!("cannot write {}", path.display()))
}

fn write_and_rename(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let existing = fs::metadata(path).ok();
    // A device or a pipe must be written to, and not replaced.
    if existing.as_ref().is_some_and(|found| !found.is_file()) {
        return write(&mut File::options().write(true).open(path)?);
    }
    // The rename must replace what a link leads to. A file that is new has no real path yet.
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let mut buffered = BufWriter::new(temporary_beside(&target)?);
    write(&mut buffered)?;
    let new = buffered.into_inner().map_err(IntoInnerError::into_error)?;
    if let Some(existing) = existing {
        // This may fail, since only root may give a file away. The new file is then ours.
        _ = File::open(&target).and_then(|old| platform::copy_owner(&old, new.as_file()));
        new.as_file().set_permissions(existing.permissions())?;
    }
    new.as_file().sync_all()?;
    update::rename_over(new.into_temp_path(), &target)?;
    Ok(())
}

/// Whether a path from a capture is safe to look at: on Windows, a UNC path would reach out to
/// another machine.
pub fn is_local(path: &Path) -> bool {
    !path.to_string_lossy().replace('\\', "/").starts_with("//")
}
