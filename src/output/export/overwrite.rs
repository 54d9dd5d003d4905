//! Tells a recording, which an export must never replace, from any other file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use lazy_regex::bytes_regex;

use crate::base::platform;
use crate::capture::{FORMAT, Header};

/// How much of a file is looked at.
const MOST_BYTES: u64 = 4 << 20;
/// A capture whose header is damaged still shows by the records among this many lines.
const FIRST_LINES: usize = 5;

/// Fails if `path` leads to the same file as `source`, the capture that is being exported.
pub fn ensure_not_source(path: &Path, source: &Path) -> Result<()> {
    if let Ok(real_path) = path.canonicalize()
        && let Ok(real_source) = source.canonicalize()
        && real_path == real_source
    {
        let path = path.display();
        bail!("{path} is the capture that is being exported, and is never overwritten");
    }
    Ok(())
}

/// Fails if `path` is a capture of any format, unless its header says that an export made it.
pub fn ensure_no_recording(path: &Path) -> Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    let name = path.display();
    let is_recording = is_recording(path).with_context(|| {
        format!("cannot read {name}, so it may be a capture, and is not overwritten")
    })?;
    if is_recording {
        bail!("{name} is a capture, and is never overwritten: choose another name");
    }
    Ok(())
}

fn is_recording(path: &Path) -> io::Result<bool> {
    let file = File::open(path)?;
    // A recorder holds the lock, even before it has written anything.
    if platform::is_locked(&file) {
        return Ok(true);
    }
    let lines = first_lines(file)?;
    if let Some(first) = lines.first()
        && let Ok(header) = serde_json::from_slice::<Header>(first)
    {
        let is_our_export = header.exported && header.tapline == FORMAT;
        return Ok(!is_our_export);
    }
    Ok(lines.iter().any(|line| looks_like_capture(line)))
}

/// The first few lines that are not blank, in UTF-8 even if the file was saved as UTF-16.
fn first_lines(file: File) -> io::Result<Vec<Vec<u8>>> {
    let text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file.take(MOST_BYTES));
    let mut lines = Vec::new();
    for line in BufReader::new(text).split(b'\n') {
        let line = line?;
        if !line.trim_ascii().is_empty() {
            lines.push(line);
        }
        if lines.len() == FIRST_LINES {
            break;
        }
    }
    Ok(lines)
}

fn looks_like_capture(line: &[u8]) -> bool {
    let header_or_record = bytes_regex!(
        r#"(?x-u)
        ^\s* \{ (?: .*, )? \s* "tapline" \s* : \s* ["\d]                      # a header
      | ^\s* \{ \s* "t" \s* : \s* \d+ \s* , \s* "(?: from | event )" \s* :    # a record
    "#
    );
    header_or_record.is_match(line)
}
