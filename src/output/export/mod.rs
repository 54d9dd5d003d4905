//! Copies of a capture to share.
//!
//! Every format is made from the redacted capture, so none can leak what it masks, and none needs
//! to know what a secret looks like.

mod copy;
mod excerpt;
mod facts;
mod har;
mod html;
mod long_json;
mod markdown;
mod otlp;
mod overwrite;
mod redacted;

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;

pub use self::copy::{Copy, Privacy, Scope, load_redacted};
pub use self::facts::facts;
pub use self::overwrite::ensure_no_recording;
use crate::base::{files, text};
use crate::capture::Source;

/// How many bytes of a capture are read at a time.
const CHUNK: usize = 64 << 10;

/// What an export can be written as.
#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub enum Format {
    /// A capture that any Tapline opens
    #[default]
    Capture,
    /// A report to paste into an issue
    Markdown,
    /// One page with the report and the timeline
    Html,
    /// An HTTP archive with an entry for each call
    Har,
    /// OpenTelemetry traces as OTLP JSON
    Otlp,
}

impl Format {
    /// What the name of such a file ends in, without the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Capture => "jsonl",
            Self::Markdown => "md",
            Self::Html => "html",
            Self::Har => "har",
            Self::Otlp => "json",
        }
    }

    /// The format that a file's extension stands for.
    pub fn of_file(file: &Path) -> Option<Self> {
        let extension = file.extension()?;
        let mut formats = Self::value_variants().iter().copied();
        formats.find(|format| extension == format.extension())
    }
}

/// What an export did about secrets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Masking {
    /// It left them in.
    Off,
    /// It masked this many.
    Done(usize),
    /// It masked this many, and a finding rested on one of them.
    ChangedFindings(usize),
}

/// What a person has to know of the masking before sharing the result.
pub fn describe_masking(masking: Masking) -> String {
    match masking {
        Masking::Off => "Not redacted: it holds whatever secrets the traffic did.".to_owned(),
        Masking::Done(count) => format!("Redacted: {} masked.", text::plural(count, "secret")),
        Masking::ChangedFindings(count) => format!(
            "Redacted: {} masked. The findings differ from those of the original, because a rule \
             needs a masked value.",
            text::plural(count, "secret")
        ),
    }
}

/// Writes a copy in this format.
pub fn write(copy: &Copy, format: Format, out: &mut dyn Write) -> Result<()> {
    let loaded = &copy.loaded;
    match format {
        Format::Capture => copy_bytes(&loaded.source, copy.size, out)?,
        Format::Markdown => markdown::write(loaded, copy.masking, out)?,
        Format::Html => html::write(loaded, copy.masking, out)?,
        Format::Har => har::write(loaded, out)?,
        Format::Otlp => otlp::write(loaded, out)?,
    }
    Ok(())
}

/// Like [`write`], to a file that is replaced only if all goes well, and never if it is a
/// recording.
pub fn save(copy: &Copy, format: Format, file: &Path) -> Result<()> {
    overwrite::ensure_not_source(file, &copy.loaded.source.path)?;
    overwrite::ensure_no_recording(file)?;
    files::replace(file, |out| {
        write(copy, format, out)?;
        // A recording may have begun there in the meantime.
        overwrite::ensure_no_recording(file)
    })
}

/// Copies the first `size` bytes of the file.
fn copy_bytes(source: &Source, size: u64, out: &mut dyn Write) -> Result<()> {
    let mut buffer = vec![0; CHUNK];
    let mut offset = 0;
    while offset < size {
        let wanted = (size - offset).min(CHUNK as u64) as usize;
        let length = source.read_at(offset, &mut buffer[..wanted])?;
        if length == 0 {
            break;
        }
        out.write_all(&buffer[..length])?;
        offset += length as u64;
    }
    Ok(())
}
