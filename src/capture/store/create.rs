//! Names and makes the file of a new capture.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use lazy_regex::regex;

use crate::base::platform;
use crate::capture::{Destination, Header};

/// How many characters of a server's name go into the name of a file.
const NAME_CHARACTERS: usize = 40;

/// Makes and locks a new capture file. An existing file is never touched.
pub fn create(destination: &Destination, header: &Header) -> Result<(PathBuf, File)> {
    let wanted = prepare_path(destination, header)?;
    if let Some(parent) = wanted.parent() {
        platform::create_private_folder(parent)
            .with_context(|| format!("cannot create {}", parent.display()))?;
    }
    // A device such as /dev/null holds nothing to overwrite, and has no room for a numbered name
    // beside it.
    if fs::metadata(&wanted).is_ok_and(|found| platform::is_device(&found)) {
        let device = File::options().append(true).open(&wanted)?;
        return Ok((wanted, device));
    }
    create_at_free_name(&wanted)
}

/// Whether the file is named as [`create`] names one, after the time at which it started.
pub fn has_generated_name(path: &Path) -> bool {
    regex!(r"-\d{8}-\d{6}(-\d+)?\.jsonl$").is_match(&path.to_string_lossy())
}

/// Where the capture is to go. A store with a limit is brought within it first.
fn prepare_path(destination: &Destination, header: &Header) -> Result<PathBuf> {
    if let Some(file) = &destination.file {
        return Ok(file.clone());
    }
    let home = super::home_or(destination.home.as_deref())?;
    // A store that cannot be pruned must not stop a recording. `ls` and the window say why.
    _ = super::pruning::make_room(&home, header.replay_of.clone());
    Ok(super::folder(&home).join(made_up_name(header)))
}

/// A name such as `orders-20261201-093000.jsonl`.
fn made_up_name(header: &Header) -> String {
    let is_kept = |c: char| c.is_alphanumeric() || c == '_';
    let server: String = header
        .title()
        .chars()
        .map(|c| if is_kept(c) { c } else { '-' })
        .take(NAME_CHARACTERS)
        .collect();
    let started = header.started.format("%Y%m%d-%H%M%S");
    format!("{}-{started}.jsonl", server.trim_matches('-'))
}

/// Makes and locks `wanted`, or else the first numbered name beside it that is free.
fn create_at_free_name(wanted: &Path) -> Result<(PathBuf, File)> {
    let mut path = wanted.to_owned();
    let mut number = 1;
    loop {
        match platform::private_file().create_new(true).open(&path) {
            Ok(file) => {
                // Some file systems have no rights to set.
                _ = platform::keep_private(&file);
                platform::lock(&file);
                // `prune` may have taken the empty file in the moment before it was locked.
                if path.exists() {
                    return Ok((path, file));
                }
            }
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                number += 1;
                path.set_file_name(numbered_name(wanted, number));
            }
            Err(error) => {
                return Err(error).with_context(|| format!("cannot create {}", path.display()));
            }
        }
    }
}

/// The file's name with a number before its extension, as in `run-2.jsonl`.
fn numbered_name(path: &Path, number: u32) -> OsString {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number}"));
    if let Some(extension) = path.extension() {
        name.push(".");
        name.push(extension);
    }
    name
}
