//! Deletes captures: one by one, by age, or down to a size. The size that the store keeps to by
//! itself is in store.json in Tapline's home.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Content, Stored, labels};
use crate::base::{files, text};

/// Which captures are to go. Live ones stay, and so do named ones and files of other programs.
#[derive(Default)]
pub struct Pruning {
    /// Those that were last written longer ago than this.
    pub older_than: Option<Duration>,
    /// The oldest, until the rest fit into this many bytes.
    pub max_size: Option<u64>,
    /// The name of one more capture that stays.
    pub spared: Option<String>,
    /// Only to find out which they are.
    pub is_dry_run: bool,
}

/// The captures that were deleted, or would have been.
pub struct Pruned {
    /// The oldest first.
    pub captures: Vec<Stored>,
    /// The size of those that stay, in bytes.
    pub size_left: u64,
    /// How many stay only because they have a name.
    pub named: usize,
}

impl Pruning {
    /// Goes from the oldest capture in this home to the newest.
    pub fn run(&self, home: &Path) -> Result<Pruned> {
        let labels = labels::read(home)?;
        let mut files = super::files(home)?;
        let mut pruned = Pruned {
            captures: Vec::new(),
            size_left: files.iter().map(|file| file.size).sum(),
            named: 0,
        };
        files.sort_by_key(|file| file.modified);
        // Telling what a file is takes a read, which a recording's start should not wait for.
        if self.older_than.is_some() || self.is_too_much(pruned.size_left) {
            files.retain(|file| file.content() != Content::Other);
            pruned.size_left = files.iter().map(|file| file.size).sum();
        }
        for file in files {
            let is_due = self.is_too_old(&file) || self.is_too_much(pruned.size_left);
            if !is_due || self.spared == Some(file.name()) {
                continue;
            }
            if labels.contains_key(&file.name()) {
                pruned.named += 1;
                continue;
            }
            // No recorder can take the file while this is held.
            let Some(_idle) = file.idle() else { continue };
            if !self.is_dry_run {
                remove_file(&file.path)?;
            }
            pruned.size_left -= file.size;
            pruned.captures.push(file);
        }
        Ok(pruned)
    }

    fn is_too_old(&self, file: &Stored) -> bool {
        let Some(limit) = self.older_than else {
            return false;
        };
        file.modified.elapsed().is_ok_and(|age| age > limit)
    }

    fn is_too_much(&self, size: u64) -> bool {
        match self.max_size {
            None => false,
            // That asks for every capture to go, even an empty one.
            Some(0) => true,
            Some(limit) => size > limit,
        }
    }
}

/// Deletes one capture of the store with its label, unless it is being recorded.
pub fn delete(home: &Path, file: &Stored) -> Result<()> {
    let name = file.name();
    let _idle = file.idle().with_context(|| {
        let name = text::quote(&name);
        format!("{name} is still being recorded: stop its server first")
    })?;
    remove_file(&file.path)?;
    labels::set(home, &name, "")
}

/// Deletes a file. One that is gone already is no error.
pub fn remove_file(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot delete {}", path.display())),
    }
}

/// The contents of store.json.
#[derive(Default, Serialize, Deserialize)]
struct Settings {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    max_bytes: Option<u64>,
    /// Fields that only a later version of Tapline knows. They are written back as they were.
    #[serde(flatten)]
    unknown: serde_json::Map<String, serde_json::Value>,
}

/// The file that holds the store's limit. It may not exist.
pub fn limit_file(home: &Path) -> PathBuf {
    home.join("store.json")
}

/// The size in bytes that the user has bounded the store by, if any.
pub fn limit(home: &Path) -> Result<Option<u64>> {
    let file = limit_file(home);
    if !file.exists() {
        return Ok(None);
    }
    Ok(files::read_json::<Settings>(&file)?.max_bytes)
}

/// Sets that size, or takes it away. This deletes nothing yet.
pub fn set_limit(home: &Path, max_bytes: Option<u64>) -> Result<()> {
    files::update_json(&limit_file(home), "", |settings: &mut Settings| {
        settings.max_bytes = max_bytes;
        Ok(())
    })
}

/// Reads a limit as a person writes it, such as `500MB` or `2 GiB`.
pub fn parse_limit(text: &str) -> Result<u64> {
    /// A smaller one is a slip, such as a number without its unit, and would empty the store.
    const SMALLEST: u64 = 1_000_000;
    let size = parse_size::parse_size(text.trim()).ok();
    size.filter(|&size| size >= SMALLEST)
        .context("write a size of 1 MB or more with its unit, such as 500MB or 2GiB")
}

/// A limit as it was written, if that was in whole megabytes.
pub fn describe_limit(bytes: u64) -> String {
    const MB: u64 = 1_000_000;
    match (bytes % (1000 * MB), bytes % MB) {
        (0, _) => format!("{} GB", bytes / (1000 * MB)),
        (_, 0) => format!("{} MB", bytes / MB),
        _ => text::size(bytes),
    }
}

/// Brings the store within its limit, if it has one. `spared` names a capture that is in use.
pub(super) fn make_room(home: &Path, spared: Option<String>) -> Result<()> {
    let Some(limit) = limit(home)? else {
        return Ok(());
    };
    let pruning = Pruning {
        max_size: Some(limit),
        spared,
        ..Pruning::default()
    };
    pruning.run(home).map(drop)
}
