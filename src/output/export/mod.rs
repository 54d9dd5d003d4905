//! Copies of a capture to share. Every format is made from the redacted capture, so none can leak what it masks.

mod har;
mod html;
mod markdown;
mod otlp;
mod overwrite;
mod redacted;

use std::collections::BTreeSet;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::analysis::Loaded;
use crate::analysis::session::Session;
use crate::base::text;
use crate::capture::Source;
use crate::redact::Redactor;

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

/// What an export did about secrets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Masking {
    Off,
    /// It masked this many.
    Done(usize),
    /// It masked this many, and a finding rested on one of them.
    ChangedFindings(usize),
}

/// Writes the export.
pub fn write(
    source: Source,
    format: Format,
    redactor: Option<Redactor>,
    out: &mut dyn Write,
) -> Result<Masking> {
    // A live capture grows, and no more of it may be copied than has been judged.
    let live_size = source.is_live().then(|| source.size());
    let original = Loaded::read(source)?;
    let (loaded, masking) = match redactor {
        Some(redactor) => redact(original, live_size, redactor)?,
        None => (original, Masking::Off),
    };
    match format {
        Format::Capture => copy(&loaded.source, out),
        Format::Markdown => markdown::write(&loaded, masking, out),
        Format::Html => html::write(&loaded, masking, out),
        Format::Har => har::write(&loaded, out),
        Format::Otlp => otlp::write(&loaded, out),
    }?;
    Ok(masking)
}

/// Like [`write`], to a file that is replaced only if all goes well, and never if it is a recording.
pub fn save(
    source: Source,
    format: Format,
    redactor: Option<Redactor>,
    file: &Path,
) -> Result<Masking> {
    let is_the_source = file
        .canonicalize()
        .is_ok_and(|file| source.path.canonicalize().is_ok_and(|own| own == file));
    ensure!(
        !is_the_source,
        "{} is the capture that is being exported, and is never overwritten",
        file.display()
    );
    overwrite::ensure_no_recording(file)?;
    let mut masking = Masking::Off;
    crate::base::files::replace(file, |out| {
        masking = write(source, format, redactor, out)?;
        // A recording may have begun there in the meantime.
        overwrite::ensure_no_recording(file)
    })?;
    Ok(masking)
}

fn redact(
    original: Loaded,
    live_size: Option<u64>,
    redactor: Redactor,
) -> Result<(Loaded, Masking)> {
    let mut file = BufWriter::new(tempfile::tempfile()?);
    let count = redacted::write(&original, live_size, redactor, &mut file)?;
    let source = Source::of_file(&original.source.path, file.into_inner()?);
    let rules = rules_broken(&original);
    drop(original);
    let copy = Loaded::read(source)?;
    // The copy of a live capture is judged as one that has ended.
    let has_changed = live_size.is_none() && rules_broken(&copy) != rules;
    Ok((
        copy,
        if has_changed {
            Masking::ChangedFindings(count)
        } else {
            Masking::Done(count)
        },
    ))
}

fn rules_broken(loaded: &Loaded) -> BTreeSet<&'static str> {
    loaded
        .report
        .faults()
        .map(|finding| finding.rule.id)
        .collect()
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
pub fn describe_masking(masking: Masking) -> String {
    match masking {
        Masking::Off => "Not redacted: it holds whatever secrets the traffic did.".to_owned(),
        Masking::Done(count) => format!("Redacted: {} masked.", text::plural(count, "secret")),
        Masking::ChangedFindings(count) => format!(
            "Redacted: {} masked. The findings differ from those of the original, because a rule needs a masked value.",
            text::plural(count, "secret")
        ),
    }
}

/// Who spoke to whom and how, as labels and values that are safe to print.
pub fn facts(session: &Session) -> Vec<(&'static str, String)> {
    let (header, opening) = (&session.header, &session.opening);
    let facts = [
        ("Server", opening.server.describe()),
        ("Client", opening.client.describe()),
        (
            "Host process",
            header
                .parent
                .as_ref()
                .and_then(|parent| parent.name.clone()),
        ),
        (
            "Version asked for",
            opening.attempts.last().map(|attempt| attempt.asked.clone()),
        ),
        ("Version agreed", opening.agreed().map(String::from)),
        ("Command", Some(text::command_line(&header.command))),
        ("URL", header.url.clone()),
        ("Options", Some(header.options.join(", "))),
        ("System", header.os.clone()),
        (
            "Started",
            Some(header.started.format("%Y-%m-%d %H:%M:%S UTC").to_string()),
        ),
        (
            "Recorded by",
            header
                .writer
                .as_ref()
                .map(|version| format!("Tapline {version}")),
        ),
    ];
    facts
        .into_iter()
        .filter_map(|(label, value)| {
            Some((
                label,
                text::clip(value.filter(|value| !value.is_empty())?, 1000),
            ))
        })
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
        write!(
            out,
            "{}{}",
            if index > 0 { "," } else { "" },
            text::json_for_terminal(&item?.to_string())
        )?;
    }
    Ok(writeln!(out, "]{after}")?)
}
