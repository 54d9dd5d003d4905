//! The folder of captures: where it is, what it holds, and which capture a name means. Of a capture
//! it knows only the header.

mod create;
mod former;
pub mod labels;
pub mod pruning;
mod stored;

use std::cmp::Reverse;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
pub use create::{create, has_generated_name};
pub use stored::*;

use crate::base::{platform, text};

/// Past this size, `ls` and the window suggest pruning.
pub const LARGE: u64 = 1 << 30;

/// `$TAPLINE_HOME`, if it is set.
pub fn chosen_home() -> Option<PathBuf> {
    std::env::var_os("TAPLINE_HOME")
        .filter(|home| !home.is_empty())
        .map(PathBuf::from)
}

/// The folder of all that Tapline keeps: the user's choice, or else the system's usual place.
pub fn home() -> Result<PathBuf> {
    if let Some(chosen) = chosen_home() {
        return Ok(chosen);
    }
    let home = platform::default_home().context("there is no home folder: set TAPLINE_HOME")?;
    if let Some(former) = platform::former_home() {
        former::carry_over(&former, &home)?;
    }
    Ok(home)
}

/// The home that `--home` names, or else the usual one.
pub fn home_or(chosen: Option<&Path>) -> Result<PathBuf> {
    chosen.map_or_else(home, |home| Ok(home.to_owned()))
}

/// Where the captures are in a home. The folder may not exist yet.
pub fn folder(home: &Path) -> PathBuf {
    home.join("captures")
}

/// The folders of all the store's captures. New ones go into the first.
pub fn folders(home: &Path) -> Vec<PathBuf> {
    let former = former::homes_behind(home);
    std::iter::once(home)
        .chain(former.iter().map(PathBuf::as_path))
        .map(folder)
        .collect()
}

/// Whether this path is in the store.
pub fn holds(home: &Path, path: &Path) -> bool {
    path.starts_with(folder(home)) || folders(home).iter().any(|folder| path.starts_with(folder))
}

/// Whether the store has a capture with this name from `ls`.
fn has_capture(home: &Path, name: &str) -> bool {
    let mut folders = folders(home).into_iter();
    folders.any(|folder| folder.join(format!("{name}.jsonl")).exists())
}

/// Every `.jsonl` file in the store, whatever it holds.
pub fn files(home: &Path) -> Result<Vec<Stored>> {
    let mut files = Vec::new();
    for folder in folders(home) {
        let entries = match fs::read_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            entries => entries.with_context(|| format!("cannot list {}", folder.display()))?,
        };
        files.extend(
            entries
                .flatten()
                .filter_map(|entry| Stored::at(entry.path())),
        );
    }
    Ok(files)
}

/// The store's captures, newest first.
pub fn list(home: &Path) -> Result<Vec<Entry>> {
    let mut entries: Vec<Entry> = files(home)?
        .into_iter()
        .filter_map(|file| file.read_header().ok())
        .collect();
    // A list without the labels is better than none. Whatever changes them says what is wrong.
    let mut labels = labels::read(home).unwrap_or_default();
    for entry in &mut entries {
        entry.label = labels.remove(&entry.file.name());
    }
    entries.sort_by_key(|entry| Reverse((entry.header.started, entry.file.modified)));
    Ok(entries)
}

/// The file that a `CAPTURE` argument means: a path, `-`, a name from `ls`, a server's name, or
/// else the newest.
pub fn resolve(argument: Option<&Path>) -> Result<PathBuf> {
    resolve_in(None, argument)
}

/// The same, among the captures of this home in place of the usual one.
pub fn resolve_in(chosen: Option<&Path>, argument: Option<&Path>) -> Result<PathBuf> {
    let home = || home_or(chosen);
    let Some(argument) = argument else {
        return newest(&home()?);
    };
    let is_file = argument.exists() && !argument.is_dir();
    if is_file || argument == Path::new("-") {
        return Ok(argument.to_owned());
    }
    let home = home()?;
    let name = argument.to_string_lossy();
    if let Some(entry) = find_named(&list(&home)?, &name) {
        return Ok(entry.file.path.clone());
    }
    // A folder, or a file in the store with no usable header, is no capture. It is returned all the
    // same, since opening it will say what is wrong with it.
    if argument.is_dir() {
        return Ok(argument.to_owned());
    }
    if let Some(file) = files(&home)?.into_iter().find(|file| file.is_called(&name)) {
        return Ok(file.path);
    }
    let name = text::quote(&*name);
    bail!("there is no file or capture named {name}: `tapline ls` lists the captures")
}

/// The file in the store that has this name, label or path. Unlike [`resolve`], it never guesses.
pub fn find_exactly(home: &Path, argument: &Path) -> Result<Stored> {
    let name = argument.to_string_lossy();
    let labels = labels::read(home)?;
    let real_path = argument.canonicalize().ok();
    let is_meant = |file: &Stored| {
        let has_path = real_path.is_some() && file.path.canonicalize().ok() == real_path;
        let has_label = labels.get(&file.name()).is_some_and(|it| *it == name);
        (has_path || has_label || file.is_called(&name)) && file.content() != Content::Other
    };
    files(home)?.into_iter().find(is_meant).with_context(|| {
        let name = text::quote(&*name);
        format!("the store has no capture named {name}: give a whole name from `tapline ls`")
    })
}

fn newest(home: &Path) -> Result<PathBuf> {
    let Some(entry) = list(home)?.into_iter().next() else {
        bail!(
            "there are no captures yet: put `tapline --` before a server's command, \
             or try `tapline demo`"
        );
    };
    Ok(entry.file.path)
}

/// The capture that has this name or label, or else the first whose server has it. In the order of
/// [`list`], that is the newest.
fn find_named<'a>(entries: &'a [Entry], name: &str) -> Option<&'a Entry> {
    let is_named = |it: &&Entry| it.file.is_called(name) || it.label.as_deref() == Some(name);
    if let Some(entry) = entries.iter().find(is_named) {
        return Some(entry);
    }
    entries
        .iter()
        .find(|entry| entry.header.name.as_deref() == Some(name))
}
