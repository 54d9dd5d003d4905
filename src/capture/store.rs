//! The folder of captures: new names, listing, and finding one by name.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use lazy_regex::{bytes_regex, regex};

use super::{Destination, FORMAT, Header, Reader, Source};
use crate::base::{platform, text};

/// Past this size, `ls` and the window suggest pruning.
pub const LARGE: u64 = 1 << 30;

/// `$TAPLINE_HOME`, if it is set.
pub fn chosen_home() -> Option<PathBuf> {
    std::env::var_os("TAPLINE_HOME")
        .filter(|home| !home.is_empty())
        .map(PathBuf::from)
}

pub fn home() -> Result<PathBuf> {
    chosen_home()
        .or_else(platform::default_home)
        .context("there is no home folder: set TAPLINE_HOME")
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
            let keep = |c: char| {
                if c.is_alphanumeric() || c == '_' {
                    c
                } else {
                    '-'
                }
            };
            let name: String = header.title().chars().map(keep).take(40).collect();
            folder(&home).join(format!(
                "{}-{}.jsonl",
                name.trim_matches('-'),
                header.started.format("%Y%m%d-%H%M%S")
            ))
        }
    };
    if let Some(parent) = wanted.parent() {
        platform::create_private_folder(parent)
            .with_context(|| format!("cannot create {}", parent.display()))?;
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
                // `prune` may have taken the empty file in the moment before it was locked.
                if path.exists() {
                    return Ok((path, file));
                }
            }
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                number += 1;
                let mut name = wanted.file_stem().unwrap_or_default().to_owned();
                name.push(format!("-{number}"));
                name.extend(
                    wanted
                        .extension()
                        .into_iter()
                        .flat_map(|extension| [".".as_ref(), extension]),
                );
                path.set_file_name(name);
            }
            Err(error) => {
                return Err(error).with_context(|| format!("cannot create {}", path.display()));
            }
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

/// What a file in the store turns out to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    Capture,
    /// A capture that only a later Tapline reads.
    LaterFormat,
    /// A recording whose header is missing or damaged, as after a full disk.
    NoHeader,
    /// Nothing shows that Tapline wrote it, or it cannot be opened.
    Other,
}

/// A file that no recorder is writing, and that none can take while this value lives.
pub struct Idle {
    _lock: File,
}

impl Stored {
    /// Says what the file is, from its start and its name.
    pub fn content(&self) -> Content {
        if self.clone().read_header().is_ok() {
            return Content::Capture;
        }
        let Ok(line) = self.first_line() else {
            return Content::Other;
        };
        let format = bytes_regex!(r#"^\s*\{.*"tapline"\s*:\s*(\d+)"#).captures(&line);
        let format =
            format.and_then(|found| String::from_utf8_lossy(&found[1]).parse::<u64>().ok());
        if format.is_some_and(|format| format > FORMAT) {
            return Content::LaterFormat;
        }
        let header_start = br#"{"tapline""#;
        let starts_like_header = header_start.starts_with(&line) || line.starts_with(header_start);
        let starts_with_record = line.starts_with(br#"{"t":"#);
        // A crash can leave zeros in place of what was written last.
        let is_zeros = line.iter().all(|&byte| byte == 0);
        if starts_like_header || starts_with_record || is_zeros || has_made_up_name(&self.path) {
            return Content::NoHeader;
        }
        Content::Other
    }

    /// The start of the first line that is not blank.
    fn first_line(&self) -> io::Result<Vec<u8>> {
        let mut start = Vec::new();
        let text = encoding_rs_io::DecodeReaderBytes::new(File::open(&self.path)?);
        text.take(64 << 10).read_to_end(&mut start)?;
        let mut lines = start.trim_ascii_start().split(|&byte| byte == b'\n');
        Ok(lines.next().unwrap_or_default().to_vec())
    }

    /// `None` if the file is live, or gone.
    pub fn idle(&self) -> Option<Idle> {
        let file = File::open(&self.path).ok()?;
        if !platform::try_lock_shared(&file) || !platform::is_at(&file, &self.path) {
            return None;
        }
        Some(Idle { _lock: file })
    }

    /// What `ls` calls it.
    pub fn name(&self) -> String {
        self.path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    pub fn read_header(self) -> Result<Entry> {
        let source = Source::open(&self.path)?;
        Ok(Entry {
            header: Reader::open(&source)?.1,
            live: source.is_live(),
            file: self,
        })
    }
}

/// Whether the file is named as [`create`] names one, after the time at which it started.
pub fn has_made_up_name(path: &Path) -> bool {
    regex!(r"-\d{8}-\d{6}(-\d+)?\.jsonl$").is_match(&path.to_string_lossy())
}

/// Every `.jsonl` file in the store, whatever it holds.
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
    Ok(entries
        .flatten()
        .filter_map(|entry| stored(entry.path()))
        .collect())
}

/// The store's captures, newest first.
pub fn list(home: &Path) -> Result<Vec<Entry>> {
    let mut entries: Vec<Entry> = files(home)?
        .into_iter()
        .filter_map(|file| file.read_header().ok())
        .collect();
    entries.sort_by_key(|entry| std::cmp::Reverse((entry.header.started, entry.file.modified)));
    Ok(entries)
}

/// The file that a `CAPTURE` argument means: a path, `-`, a name from `ls`, a server's name, or else the newest.
pub fn resolve(argument: Option<&Path>) -> Result<PathBuf> {
    if let Some(path) =
        argument.filter(|path| *path == Path::new("-") || (path.exists() && !path.is_dir()))
    {
        return Ok(path.to_owned());
    }
    let entries = list(&home()?)?;
    let Some(argument) = argument else {
        let newest = entries.into_iter().next().map(|entry| entry.file.path);
        return newest
            .context("there are no captures yet: put `tapline --` before a server's command, or try `tapline demo`");
    };
    let wanted = argument.to_string_lossy();
    let by_file = entries
        .iter()
        .find(|entry| entry.file.name() == wanted.trim_end_matches(".jsonl"));
    match by_file.or_else(|| {
        entries
            .iter()
            .find(|entry| entry.header.name.as_deref() == Some(&wanted))
    }) {
        Some(entry) => Ok(entry.file.path.clone()),
        None if argument.is_dir() => Ok(argument.to_owned()),
        None => {
            // Opening a file that has no readable header says what is wrong with it.
            let unread = files(&home()?)?
                .into_iter()
                .find(|file| file.name() == wanted.trim_end_matches(".jsonl"));
            let Some(file) = unread else {
                bail!(
                    "there is no file or capture named {}: `tapline ls` lists the captures",
                    text::quote(&*wanted)
                )
            };
            Ok(file.path)
        }
    }
}
