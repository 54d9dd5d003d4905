//! The folder of captures: new names, listing, and finding one by name.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};

use super::{Destination, Header, Reader, Source};
use crate::{platform, text};

/// Past this size, `ls` and the window suggest pruning.
pub const LARGE: u64 = 1 << 30;

/// `$TAPLINE_HOME`, if it is set.
pub fn chosen_home() -> Option<PathBuf> {
    std::env::var_os("TAPLINE_HOME").filter(|home| !home.is_empty()).map(PathBuf::from)
}

pub fn home() -> Result<PathBuf> {
    chosen_home().or_else(platform::default_home).context("there is no home folder: set TAPLINE_HOME")
}

pub fn folder(home: &Path) -> PathBuf {
    home.join("captures")
}

/// Makes and locks a new capture file. An existing file is never touched.
pub fn create(destination: &Destination, header: &Header) -> Result<(PathBuf, File)> {
    let wanted = match &destination.file {
        Some(file) => file.clone(),
        None => {
            let home = destination.home.clone().map_or_else(home, Ok)?;
            let keep = |c: char| if c.is_alphanumeric() || c == '_' { c } else { '-' };
            let name: String = header.title().chars().map(keep).take(40).collect();
            folder(&home).join(format!("{}-{}.jsonl", name.trim_matches('-'), header.started.format("%Y%m%d-%H%M%S")))
        }
    };
    if let Some(parent) = wanted.parent() {
        platform::create_private_folder(parent).with_context(|| format!("cannot create {}", parent.display()))?;
    }
    // A device such as /dev/null holds nothing to overwrite, and has no room for a numbered name beside it.
    if fs::metadata(&wanted).is_ok_and(|found| platform::is_device(&found)) {
        return Ok((wanted.clone(), File::options().append(true).open(&wanted)?));
    }
    let (mut path, mut number) = (wanted.clone(), 1);
    loop {
        match platform::private_file().create_new(true).open(&path) {
            Ok(file) => {
                platform::lock(&file);
                return Ok((path, file));
            }
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                number += 1;
                let mut name = wanted.file_stem().unwrap_or_default().to_owned();
                name.push(format!("-{number}"));
                name.extend(wanted.extension().into_iter().flat_map(|extension| [".".as_ref(), extension]));
                path.set_file_name(name);
            }
            Err(error) => return Err(error).with_context(|| format!("cannot create {}", path.display())),
        }
    }
}

/// A file in the store, as its folder describes it.
#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    pub path: PathBuf,
    pub size: u64,
    pub modified: SystemTime,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub file: Stored,
    pub header: Header,
    pub live: bool,
}

impl Stored {
    /// What `ls` calls it.
    pub fn name(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn read_header(self) -> Result<Entry> {
        let source = Source::open(&self.path)?;
        Ok(Entry { header: Reader::open(&source)?.1, live: source.is_live(), file: self })
    }
}

pub fn files(home: &Path) -> Result<Vec<Stored>> {
    let entries = match fs::read_dir(folder(home)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.with_context(|| format!("cannot list {}", folder(home).display()))?,
    };
    let stored = |path: PathBuf| {
        let metadata = fs::metadata(&path).ok().filter(|found| found.is_file())?;
        (path.extension()? == "jsonl").then_some(Stored {
            size: metadata.len(),
            modified: metadata.modified().ok()?,
            path,
        })
    };
    Ok(entries.flatten().filter_map(|entry| stored(entry.path())).collect())
}

/// The store's captures, newest first.
pub fn list(home: &Path) -> Result<Vec<Entry>> {
    let mut entries: Vec<Entry> = files(home)?.into_iter().filter_map(|file| file.read_header().ok()).collect();
    entries.sort_by_key(|entry| std::cmp::Reverse((entry.header.started, entry.file.modified)));
    Ok(entries)
}

/// The file that a `CAPTURE` argument means: a path, `-`, a name from `ls`, a server's name, or else the newest.
pub fn resolve(argument: Option<&Path>) -> Result<PathBuf> {
    if let Some(path) = argument.filter(|path| *path == Path::new("-") || (path.exists() && !path.is_dir())) {
        return Ok(path.to_owned());
    }
    let entries = list(&home()?)?;
    let Some(argument) = argument else {
        let newest = entries.into_iter().next().map(|entry| entry.file.path);
        return newest
            .context("there are no captures yet: put `tapline --` before a server's command, or try `tapline demo`");
    };
    let wanted = argument.to_string_lossy();
    let by_file = entries.iter().find(|entry| entry.file.name() == wanted.trim_end_matches(".jsonl"));
    match by_file.or_else(|| entries.iter().find(|entry| entry.header.name.as_deref() == Some(&wanted))) {
        Some(entry) => Ok(entry.file.path.clone()),
        None if argument.is_dir() => Ok(argument.to_owned()),
        None => bail!("there is no file or capture named {}: `tapline ls` lists the captures", text::quote(&*wanted)),
    }
}
