//! Copies of a capture to share. Every format is made from the redacted capture, so none can leak what it masks.

mod har;
mod html;
mod markdown;
mod otlp;
mod redacted;

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::analysis::Loaded;
use crate::capture::{Reader, Source};
use crate::redact::Redactor;
use crate::session::Session;
use crate::text;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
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
    pub fn extension(self) -> &'static str {
        ["jsonl", "md", "html", "har", "json"][self as usize]
    }
}

/// Writes the export, and returns how many secrets were masked.
pub fn write(source: Source, format: Format, redactor: Option<Redactor>, out: &mut dyn Write) -> Result<Option<usize>> {
    let (source, masked) = match redactor {
        Some(redactor) => {
            let mut copy = BufWriter::new(tempfile::tempfile()?);
            let masked = redacted::write(&source, redactor, &mut copy)?;
            (Source::of_file(&source.path, copy.into_inner()?), Some(masked))
        }
        None => (source, None),
    };
    let loaded = Loaded::read(source)?;
    match format {
        Format::Capture => copy(&loaded.source, out),
        Format::Markdown => markdown::write(&loaded, masked, out),
        Format::Html => html::write(&loaded, masked, out),
        Format::Har => har::write(&loaded, out),
        Format::Otlp => otlp::write(&loaded, out),
    }?;
    Ok(masked)
}

/// Like [`write`], to a file that is replaced only if all goes well.
pub fn save(source: Source, format: Format, redactor: Option<Redactor>, file: &Path) -> Result<Option<usize>> {
    let existing = file.is_file().then(|| Source::open(file).ok()).flatten();
    let is_original = existing.is_some_and(|source| {
        source.is_live() || Reader::open(&source).is_ok_and(|(_, header)| !header.has_option("redact"))
    });
    let is_the_source = file.canonicalize().is_ok_and(|file| source.path.canonicalize().is_ok_and(|own| own == file));
    ensure!(!is_original && !is_the_source, "{} is a capture, and is never overwritten", file.display());
    let mut masked = None;
    crate::files::replace(file, |out| write(source, format, redactor, out).map(|count| masked = count))?;
    Ok(masked)
}

fn copy(source: &Source, out: &mut dyn Write) -> Result<()> {
    let (mut buffer, mut offset, size) = (vec![0; 64 << 10], 0, source.size());
    while offset < size
        && let read @ 1.. = source.read_at(offset, &mut buffer)?
    {
        out.write_all(&buffer[..read])?;
        offset += read as u64;
    }
    Ok(())
}

/// What a person has to know of the masking before sharing the result.
pub fn describe_masking(masked: Option<usize>) -> String {
    masked.map_or("Not redacted: it holds whatever secrets the traffic did.".to_owned(), |count| {
        format!("Redacted: {} masked.", text::plural(count, "secret"))
    })
}

/// Who spoke to whom and how, as labels and values that are safe to print.
pub fn facts(session: &Session) -> Vec<(&'static str, String)> {
    let (header, opening) = (&session.header, &session.opening);
    let facts = [
        ("Server", opening.server.describe()),
        ("Client", opening.client.describe()),
        ("Host process", header.parent.as_ref().and_then(|parent| parent.name.clone())),
        ("Version asked for", opening.attempts.last().map(|attempt| attempt.asked.clone())),
        ("Version agreed", opening.agreed().map(String::from)),
        ("Command", Some(text::command_line(&header.command))),
        ("URL", header.url.clone()),
        ("Options", Some(header.options.join(", "))),
        ("System", header.os.clone()),
        ("Started", Some(header.started.format("%Y-%m-%d %H:%M:%S UTC").to_string())),
        ("Recorded by", header.writer.as_ref().map(|version| format!("Tapline {version}"))),
    ];
    facts
        .into_iter()
        .filter_map(|(label, value)| Some((label, text::clip(value.filter(|value| !value.is_empty())?, 1000))))
        .collect()
}

/// Writes a JSON document around one long array, which is never held whole. `"…"` in `document` marks its place.
fn write_with_array(
    out: &mut dyn Write,
    document: &serde_json::Value,
    items: impl Iterator<Item = Result<serde_json::Value>>,
) -> Result<()> {
    let document = document.to_string();
    let (before, after) = document.rsplit_once("\"…\"").unwrap_or((&document, ""));
    write!(out, "{}[", text::json_for_terminal(before))?;
    for (index, item) in items.enumerate() {
        write!(out, "{}{}", if index > 0 { "," } else { "" }, text::json_for_terminal(&item?.to_string()))?;
    }
    Ok(writeln!(out, "]{after}")?)
}
