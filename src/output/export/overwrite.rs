//! Tells a recording, which an export must never replace, from any other file.

use std::fs::File;
use std::io::{self, Read};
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
/// How far into a file an indented header is looked for.
const INDENTED_HEADER_BYTES: usize = 4096;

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

/// Fails if `path` may be a capture of any format, unless its header says that an export made it.
pub fn ensure_no_recording(path: &Path) -> Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    let name = path.display();
    let may_be_recording = may_be_recording(path).with_context(|| {
        format!("cannot read {name}, so it may be a capture, and is not overwritten")
    })?;
    if may_be_recording {
        bail!("{name} may be a capture, and is never overwritten: choose another name");
    }
    Ok(())
}

fn may_be_recording(path: &Path) -> io::Result<bool> {
    let file = File::open(path)?;
    // A recorder holds the lock, even before it has written anything.
    if platform::is_locked(&file) {
        return Ok(true);
    }
    let start = read_start(file)?;
    let lines = first_lines(&start);
    if let Some(first) = lines.first()
        && let Ok(header) = serde_json::from_slice::<Header>(first)
    {
        let is_our_export = (header.exported || header.excerpt) && header.tapline == FORMAT;
        return Ok(!is_our_export);
    }
    // What is not text may be a capture that was compressed, or saved in another encoding.
    Ok(
        !is_text(&start)
            || has_indented_header(&start)
            || lines.into_iter().any(looks_like_capture),
    )
}

/// The start of a file, in UTF-8 if a byte order mark says that it is UTF-16.
fn read_start(file: File) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file.take(MOST_BYTES))
        .read_to_end(&mut start)?;
    Ok(start)
}

/// The first few lines that are not blank.
fn first_lines(text: &[u8]) -> Vec<&[u8]> {
    text.split(|&byte| byte == b'\n')
        .filter(|line| !line.trim_ascii().is_empty())
        .take(FIRST_LINES)
        .collect()
}

/// Whether the start of a file is UTF-8 with no zero byte. Its last character may be cut.
fn is_text(start: &[u8]) -> bool {
    let is_utf8 = match std::str::from_utf8(start) {
        Ok(_) => true,
        Err(error) => error.error_len().is_none(),
    };
    is_utf8 && !start.contains(&0)
}

/// Whether a file starts with a header that a formatter has spread over several lines.
fn has_indented_header(start: &[u8]) -> bool {
    let start = start[..start.len().min(INDENTED_HEADER_BYTES)].trim_ascii_start();
    let version = bytes_regex!(r#"(?m-u)^\s*"tapline"\s*:\s*["\d]"#);
    matches!(start.first(), Some(b'{' | b'[')) && version.is_match(start)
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
