//! The list of captures, as `tapline ls` prints it.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;

use chrono::{DateTime, Local, Utc};
use serde::Serialize;

use super::json::{self, Verdict};
use super::style::{self, FAINT};
use crate::analysis::verdict::Report;
use crate::base::text;
use crate::capture::store::{Content, Entry, Stored};

/// A capture in the store, with its verdict.
pub struct Row<'a> {
    /// The file and its header.
    pub entry: &'a Entry,
    /// `None` if the capture could not be read.
    pub report: Option<Report>,
}

/// One item of `ls --format json`.
#[derive(Serialize)]
pub struct Item<'a> {
    name: String,
    server: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replay_of: Option<&'a str>,
    path: String,
    started: DateTime<Utc>,
    live: bool,
    size: u64,
    verdict: Option<Verdict<'a>>,
}

impl Row<'_> {
    /// The row, ready to be serialised.
    pub fn item(&self) -> Item<'_> {
        let Entry {
            file, header, live, ..
        } = self.entry;
        Item {
            name: file.name(),
            server: header.name.as_deref(),
            label: self.entry.label.as_deref(),
            replay_of: header.replay_of.as_deref(),
            path: file.path.display().to_string(),
            started: header.started,
            live: *live,
            size: file.size,
            verdict: self.report.as_ref().map(json::verdict),
        }
    }

    /// Writes the row as one line, with the name padded to `name_width`.
    pub fn write(&self, out: &mut impl Write, name_width: usize) -> io::Result<()> {
        let Entry {
            file, header, live, ..
        } = self.entry;
        let name = text::printable(file.name());
        let started = header.started.with_timezone(&Local);
        let started = started.format("%Y-%m-%d %H:%M");
        let size = text::size(file.size);
        let live = if *live { "live" } else { "" };
        write!(out, "{name:name_width$}  {started}  {size:>10}  {live:4}  ")?;

        let Some(report) = &self.report else {
            return writeln!(out, "{FAINT}{:7}{FAINT:#}  ", "unread");
        };
        let style = style::of(report.severity());
        let cause = report.cause().map_or("", |cause| cause.rule.id);
        write!(out, "{style}{:7}{style:#}  {cause}", report.status())?;
        if let Some(label) = &self.entry.label {
            write!(out, "  {}", text::quote(label))?;
        }
        if let Some(original) = &header.replay_of {
            write!(
                out,
                "  {FAINT}replay of {}{FAINT:#}",
                text::printable(original)
            )?;
        }
        writeln!(out)
    }
}

/// The width of a column that holds the names of all these captures.
pub fn name_width(entries: &[Entry]) -> usize {
    let widths = entries
        .iter()
        .map(|entry| entry.file.name().chars().count());
    widths.max().unwrap_or(0)
}

/// Writes what stands under the rows. `entries` are the captures among the `files` in `folder`.
pub fn write_footer(
    out: &mut impl Write,
    folder: &Path,
    files: &[Stored],
    entries: &[Entry],
) -> io::Result<()> {
    let count = text::plural(entries.len(), "capture");
    let size = text::size(files.iter().map(|file| file.size).sum());
    let folder = folder.display();
    writeln!(out, "{FAINT}{count}, {size} in {folder}{FAINT:#}")?;
    for remark in describe_unlisted(files, entries) {
        writeln!(out, "{remark}")?;
    }
    if entries.is_empty() {
        writeln!(
            out,
            "Put `tapline --` before a server's command to record it, or try `tapline demo`."
        )?;
    }
    Ok(())
}

/// A kind of file that is in the store and cannot be listed, and what to say of it.
struct Unlisted {
    content: Content,
    description: &'static str,
    advice: &'static str,
}

const UNLISTED: [Unlisted; 3] = [
    Unlisted {
        content: Content::NoHeader,
        description: "with no header",
        advice: "`tapline prune` deletes such files like captures.",
    },
    Unlisted {
        content: Content::LaterFormat,
        description: "in a later capture format",
        advice: "Upgrade Tapline to read such files.",
    },
    Unlisted {
        content: Content::Other,
        description: "of unknown content",
        advice: "`tapline prune` leaves such files alone.",
    },
];

/// A sentence for each kind of file that is among the `files` and not among the `entries`.
pub fn describe_unlisted(files: &[Stored], entries: &[Entry]) -> Vec<String> {
    let listed: HashSet<_> = entries.iter().map(|entry| &entry.file.path).collect();
    let unlisted: Vec<(Content, u64)> = files
        .iter()
        .filter(|file| !listed.contains(&file.path))
        .map(|file| (file.content(), file.size))
        .collect();

    let mut remarks = Vec::new();
    for kind in &UNLISTED {
        let sizes: Vec<u64> = unlisted
            .iter()
            .filter(|(content, _)| *content == kind.content)
            .map(|&(_, size)| size)
            .collect();
        if !sizes.is_empty() {
            remarks.push(kind.describe(&sizes));
        }
    }
    remarks
}

impl Unlisted {
    fn describe(&self, sizes: &[u64]) -> String {
        let count = text::plural(sizes.len(), "file");
        let size = text::size(sizes.iter().sum());
        let description = self.description;
        format!(
            "Not listed: {count} {description} ({size}). {}",
            self.advice
        )
    }
}
