//! One file in the store, and what can be told of it without reading its records.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use encoding_rs_io::DecodeReaderBytes;
use lazy_regex::bytes_regex;

use super::has_generated_name;
use crate::base::platform;
use crate::capture::decode::{HEADER_START, RECORD_START};
use crate::capture::{FORMAT, Header, Reader, Source};

/// How much is read of a file with no usable header, to tell what it is.
const SAMPLE_BYTES: u64 = 64 << 10;

/// A file in the store, as its folder describes it.
#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    /// Where it is.
    pub path: PathBuf,
    /// Its length in bytes.
    pub size: u64,
    /// When it was last written to.
    pub modified: SystemTime,
}

/// A file in the store that is a capture.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Its place, size and age.
    pub file: Stored,
    /// What it is a capture of.
    pub header: Header,
    /// Whether a recorder was still writing it when the header was read.
    pub live: bool,
    /// The name that the user has given it. Only a listing of the store knows it.
    pub label: Option<String>,
}

/// What a file in the store turns out to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    /// A capture that this Tapline reads.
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
    /// The file at `path`, if it is a regular `.jsonl` file.
    pub(super) fn at(path: PathBuf) -> Option<Self> {
        if path.extension()? != "jsonl" {
            return None;
        }
        Self::of_any_name(path)
    }

    /// The file at `path`, if it is a regular file.
    pub fn of_any_name(path: PathBuf) -> Option<Self> {
        let metadata = fs::metadata(&path).ok().filter(|it| it.is_file())?;
        Some(Self {
            path,
            size: metadata.len(),
            modified: metadata.modified().ok()?,
        })
    }

    /// What `ls` calls it.
    pub fn name(&self) -> String {
        let stem = self.path.file_stem().unwrap_or_default();
        stem.to_string_lossy().into_owned()
    }

    /// Whether this is its name, with or without the extension.
    pub(super) fn is_called(&self, name: &str) -> bool {
        self.name() == name.trim_end_matches(".jsonl")
    }

    /// Opens it as a capture, or says why it is none.
    pub fn read_header(self) -> Result<Entry> {
        let source = Source::open(&self.path)?;
        let (_, header) = Reader::open(&source)?;
        Ok(Entry {
            file: self,
            header,
            live: source.is_live(),
            label: None,
        })
    }

    /// Says what the file is, from its start and its name.
    pub fn content(&self) -> Content {
        if self.clone().read_header().is_ok() {
            return Content::Capture;
        }
        let Ok(line) = self.first_line() else {
            return Content::Other;
        };
        if stated_format(&line).is_some_and(|format| format > FORMAT) {
            Content::LaterFormat
        } else if looks_recorded(&line) || has_generated_name(&self.path) {
            Content::NoHeader
        } else {
            Content::Other
        }
    }

    /// The start of the first line that is not blank.
    fn first_line(&self) -> io::Result<Vec<u8>> {
        let mut start = Vec::new();
        let text = DecodeReaderBytes::new(File::open(&self.path)?);
        text.take(SAMPLE_BYTES).read_to_end(&mut start)?;
        let mut lines = start.trim_ascii_start().split(|&byte| byte == b'\n');
        Ok(lines.next().unwrap_or_default().to_vec())
    }

    /// Keeps recorders away from the file, so that it can be deleted. `None` if it is live, or
    /// gone.
    pub fn idle(&self) -> Option<Idle> {
        let file = File::open(&self.path).ok()?;
        if !platform::try_lock_shared(&file) || !platform::is_at(&file, &self.path) {
            return None;
        }
        Some(Idle { _lock: file })
    }
}

/// The capture format that a line names, even if the rest of it cannot be parsed.
fn stated_format(line: &[u8]) -> Option<u64> {
    let found = bytes_regex!(r#"^\s*\{.*"tapline"\s*:\s*(\d+)"#).captures(line)?;
    String::from_utf8_lossy(&found[1]).parse().ok()
}

/// Whether a first line is what a recording that went wrong can start with.
fn looks_recorded(line: &[u8]) -> bool {
    // The header may be cut anywhere, even before its first byte.
    let starts_like_header = HEADER_START.starts_with(line) || line.starts_with(HEADER_START);
    // A crash can leave zeros in place of what was written last.
    let is_zeros = line.iter().all(|&byte| byte == 0);
    starts_like_header || line.starts_with(RECORD_START) || is_zeros
}
