//! `tapline ls`.

use std::collections::HashSet;
use std::io::Write;

use anyhow::Result;
use chrono::{DateTime, Local, Utc};
use serde::Serialize;

use super::options::Format;
use super::{Outcome, terminal};
use crate::analysis::Loaded;
use crate::analysis::rules::Report;
use crate::base::text;
use crate::capture::store::{self, Content, Entry, Stored};
use crate::output::json::{self, Verdict};
use crate::output::style::{self, FAINT};

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// List only the newest COUNT
    #[arg(short = 'n', long, value_name = "COUNT")]
    limit: Option<usize>,
}

#[derive(Serialize)]
struct Line<'a> {
    name: String,
    server: Option<&'a str>,
    path: String,
    started: DateTime<Utc>,
    live: bool,
    size: u64,
    verdict: Option<Verdict<'a>>,
}

pub fn run(args: Args) -> Result<Outcome> {
    let home = store::home()?;
    let entries = store::list(&home)?;
    let files = store::files(&home)?;
    let total: u64 = files.iter().map(|file| file.size).sum();
    let remarks = describe_unlisted(&files, &entries);
    let listed = entries.iter().take(args.limit.unwrap_or(usize::MAX));
    let judged = listed.clone().map(|entry| {
        (
            entry,
            Loaded::open(&entry.file.path)
                .ok()
                .map(|loaded| loaded.report),
        )
    });
    let outcome = if args.format == Format::Json {
        remarks.iter().for_each(terminal::say);
        let judged: Vec<_> = judged.collect();
        terminal::print_json(
            Outcome::Fine,
            &judged
                .iter()
                .map(|(entry, report)| line(entry, report.as_ref()))
                .collect::<Vec<_>>(),
        )
    } else {
        let width = listed
            .map(|entry| entry.file.name().chars().count())
            .max()
            .unwrap_or(0);
        terminal::print(Outcome::Fine, |out| {
            for (entry, report) in judged {
                write_row(out, entry, report.as_ref(), width)?;
                out.flush()?;
            }
            let (count, folder) = (text::plural(entries.len(), "capture"), store::folder(&home));
            writeln!(
                out,
                "{FAINT}{count}, {} in {}{FAINT:#}",
                text::size(total),
                folder.display()
            )?;
            for remark in &remarks {
                writeln!(out, "{remark}")?;
            }
            if entries.is_empty() {
                writeln!(
                    out,
                    "Put `tapline --` before a server's command to record it, or try `tapline demo`."
                )?;
            }
            Ok(())
        })
    };
    if total > store::LARGE {
        terminal::say(format!(
            "warning: the captures take {}; `tapline prune` deletes old ones",
            text::size(total)
        ));
    }
    outcome
}

/// A sentence for each kind of file that is in the store and not in the list.
fn describe_unlisted(files: &[Stored], entries: &[Entry]) -> Vec<String> {
    let listed: HashSet<_> = entries.iter().map(|entry| &entry.file.path).collect();
    let unlisted = files.iter().filter(|file| !listed.contains(&file.path));
    let unlisted: Vec<(Content, u64)> = unlisted.map(|file| (file.content(), file.size)).collect();
    let kinds = [
        (
            Content::NoHeader,
            "with no header",
            "`tapline prune` deletes such files like captures.",
        ),
        (
            Content::LaterFormat,
            "in a later capture format",
            "Upgrade Tapline to read such files.",
        ),
        (
            Content::Other,
            "of unknown content",
            "`tapline prune` leaves such files alone.",
        ),
    ];
    let mut remarks = Vec::new();
    for (kind, what, advice) in kinds {
        let sizes: Vec<u64> = unlisted
            .iter()
            .filter(|(content, _)| *content == kind)
            .map(|&(_, size)| size)
            .collect();
        if !sizes.is_empty() {
            let count = text::plural(sizes.len(), "file");
            remarks.push(format!(
                "Not listed: {count} {what} ({}). {advice}",
                text::size(sizes.iter().sum())
            ));
        }
    }
    remarks
}

fn line<'a>(entry: &'a Entry, report: Option<&'a Report>) -> Line<'a> {
    Line {
        name: entry.file.name(),
        server: entry.header.name.as_deref(),
        path: entry.file.path.display().to_string(),
        started: entry.header.started,
        live: entry.live,
        size: entry.file.size,
        verdict: report.map(json::verdict),
    }
}

fn write_row(
    out: &mut impl Write,
    entry: &Entry,
    report: Option<&Report>,
    width: usize,
) -> std::io::Result<()> {
    let (name, size) = (
        text::printable(entry.file.name()),
        text::size(entry.file.size),
    );
    let started = entry
        .header
        .started
        .with_timezone(&Local)
        .format("%Y-%m-%d %H:%M");
    let (status, style) = report.map_or(("unread", FAINT), |report| {
        (report.status(), style::of(report.severity()))
    });
    let cause = report
        .and_then(Report::cause)
        .map_or("", |cause| cause.rule.id);
    let live = if entry.live { "live" } else { "" };
    writeln!(
        out,
        "{name:width$}  {started}  {size:>10}  {live:4}  {style}{status:7}{style:#}  {cause}"
    )
}
