//! Tells a recording, which an export must never replace, from any other file.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use lazy_regex::bytes_regex;

use crate::base::platform;
use crate::capture::{FORMAT, Header};

/// How much of a file is looked at.
const START: u64 = 4 << 20;
/// A capture whose header is damaged still shows by the records among this many lines.
const FIRST_LINES: usize = 5;

/// Fails if `path` is a capture of any format, unless its header says that an export made it.
pub fn ensure_no_recording(path: &Path) -> Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    let is_recording = is_recording(path).with_context(|| {
        format!(
            "cannot read {}, so it may be a capture, and is not overwritten",
            path.display()
        )
    })?;
    ensure!(
        !is_recording,
        "{} is a capture, and is never overwritten: choose another name",
        path.display()
    );
    Ok(())
}

fn is_recording(path: &Path) -> Result<bool> {
    let file = File::open(path)?;
    if platform::is_locked(&file) {
        return Ok(true);
    }
    let text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file.take(START));
    let lines = BufReader::new(text).split(b'\n');
    let written =
        lines.filter(|line| !line.as_ref().is_ok_and(|line| line.trim_ascii().is_empty()));
    let lines: Vec<Vec<u8>> = written.take(FIRST_LINES).collect::<Result<_, _>>()?;
    let header = lines
        .first()
        .and_then(|line| serde_json::from_slice::<Header>(line).ok());
    if let Some(header) = header {
        return Ok(!header.exported || header.tapline != FORMAT);
    }
    let of_capture = bytes_regex!(
        r#"(?x-u)
        ^\s* \{ (?: .*, )? \s* "tapline" \s* : \s* ["\d]                      # a header
      | ^\s* \{ \s* "t" \s* : \s* \d+ \s* , \s* "(?: from | event )" \s* :    # a record
    "#
    );
    Ok(lines.iter().any(|line| of_capture.is_match(line)))
}
