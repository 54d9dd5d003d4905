//! `tapline ls`: lists the captures in the store, with their verdicts.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;

use super::options::Format;
use super::{Outcome, terminal};
use crate::analysis::Loaded;
use crate::base::text;
use crate::capture::store::{self, Entry};
use crate::output::captures::{self, Row};

/// The flags of `tapline ls`.
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// List only the newest COUNT
    #[arg(short = 'n', long, value_name = "COUNT")]
    limit: Option<usize>,
}

/// Prints the newest captures first, and warns if the store has grown large.
pub fn run(args: Args) -> Result<Outcome> {
    let home = store::home()?;
    let entries = store::list(&home)?;
    let files = store::files(&home)?;
    let limit = args.limit.unwrap_or(usize::MAX);
    let newest = &entries[..limit.min(entries.len())];

    let printed = match args.format {
        Format::Text => terminal::print(|out| {
            write_rows(out, newest)?;
            captures::write_footer(out, &store::folder(&home), &files, &entries)
        }),
        Format::Json => {
            // Text has these in its footer. Here they go to stderr, so that stdout is only JSON.
            for remark in captures::describe_unlisted(&files, &entries) {
                terminal::say(remark);
            }
            print_json(newest)
        }
    };

    mention_size(&home, files.iter().map(|file| file.size).sum());
    if let Err(error) = store::labels::read(&home) {
        terminal::say(format!("warning: {error:#}"));
    }
    // Only now, so that the warning is given even if the list could not be printed.
    printed?;
    Ok(Outcome::Fine)
}

/// Warns of a store that has grown large with no limit, or whose limit cannot be read.
fn mention_size(home: &Path, size: u64) {
    match store::pruning::limit(home) {
        Err(error) => terminal::say(format!("warning: the store has no limit: {error:#}")),
        Ok(None) if size > store::LARGE => terminal::say(format!(
            "warning: the captures take {}; `tapline prune --limit SIZE` deletes old ones",
            text::size(size)
        )),
        Ok(_) => {}
    }
}

/// Reads the whole capture, to get its verdict.
fn judge(entry: &Entry) -> Row<'_> {
    let loaded = Loaded::open(&entry.file.path).ok();
    Row {
        entry,
        report: loaded.map(|loaded| loaded.report),
    }
}

fn write_rows(out: &mut impl Write, entries: &[Entry]) -> io::Result<()> {
    let name_width = captures::name_width(entries);
    for entry in entries {
        judge(entry).write(out, name_width)?;
        // The next capture may take a while to judge.
        out.flush()?;
    }
    Ok(())
}

fn print_json(entries: &[Entry]) -> Result<()> {
    let rows: Vec<Row> = entries.iter().map(judge).collect();
    let items: Vec<_> = rows.iter().map(Row::item).collect();
    terminal::print_json(&items)
}
