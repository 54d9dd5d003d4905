//! Small files that people edit: read as they were saved, and replaced in one step.

mod update;

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytes;
use serde::de::DeserializeOwned;
pub use update::{read_whole, update};

/// Reads a JSON file, with or without a byte-order mark.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || parse_json(&read_whole(path)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Parses the bytes of a JSON file, with or without a byte-order mark.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let mut text = String::new();
    DecodeReaderBytes::new(bytes).read_to_string(&mut text)?;
    Ok(serde_json::from_str(&text)?)
}

/// Makes a private file with this content, unless the file exists.
pub fn create_if_missing(path: &Path, content: &[u8]) -> Result<()> {
    if path.exists() {
        return Ok(());
    }
    let create = || {
        let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        new.write_all(content)?;
        match new.persist_noclobber(path) {
            Err(failure) if failure.error.kind() != std::io::ErrorKind::AlreadyExists => {
                Err(failure.error)
            }
            _ => Ok(()),
        }
    };
    create().with_context(|| format!("cannot write {}", path.display()))
}

/// Writes a file so that a reader sees all of the old or all of the new. A link stays a link, and an existing file
/// keeps its permissions; a new one is private.
pub fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let replace = || -> Result<()> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|found| !found.is_file()) {
            return write(&mut File::options().write(true).open(path)?);
        }
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let mut new = std::io::BufWriter::new(tempfile::NamedTempFile::new_in(
            target.parent().unwrap_or(&target),
        )?);
        write(&mut new)?;
        let new = new
            .into_inner()
            .map_err(std::io::IntoInnerError::into_error)?;
        if let Some(existing) = existing {
            // Only root may give a file away.
            _ = crate::base::platform::copy_owner(&existing, new.as_file());
            new.as_file().set_permissions(existing.permissions())?;
        }
        new.as_file().sync_all()?;
        new.persist(target)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// Whether a path from a capture is safe to look at: on Windows, a UNC path would reach out to another machine.
pub fn is_local(path: &Path) -> bool {
    !path.to_string_lossy().replace('\\', "/").starts_with("//")
}
