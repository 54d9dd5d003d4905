//! Keeps a copy of a config before it is changed.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use chrono::Utc;

use crate::base::platform;

/// Saves the `bytes` of the file at `config` under Tapline's `home`, and returns where.
///
/// The copy is not put beside the config: it holds secrets, and a project's folder gets committed.
pub fn make(home: &Path, config: &Path, bytes: &[u8]) -> Result<PathBuf> {
    let name = config.file_name().unwrap_or_default().to_string_lossy();
    let visible_name = name.trim_start_matches('.');
    let prefix = format!("{visible_name}.{}-", Utc::now().format("%Y%m%d-%H%M%S"));
    write_new_file(&home.join("backups"), &prefix, bytes)
        .context("cannot make a backup, so nothing was changed")
}

/// Writes a private file whose name starts with `prefix`, and waits until it is on the disk.
fn write_new_file(folder: &Path, prefix: &str, bytes: &[u8]) -> Result<PathBuf> {
    platform::create_private_folder(folder)?;
    let mut file = tempfile::Builder::new()
        .prefix(prefix)
        .suffix(".bak")
        .tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    let (_, path) = file.keep()?;
    Ok(path)
}
