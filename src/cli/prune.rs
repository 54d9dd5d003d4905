//! `tapline prune`: deletes old captures, and the files that `--blame` has left behind.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::{Outcome, terminal};
use crate::base::text;
use crate::capture::store;
use crate::capture::store::pruning::{self, Pruned, Pruning};
use crate::live::process::blame;

/// The flags of `tapline prune`.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("bound").required(true).multiple(true))]
pub struct Args {
    /// Delete captures last written longer ago than this, such as 30d or 12h
    #[arg(long, value_name = "AGE", group = "bound", value_parser = humantime::parse_duration)]
    older_than: Option<Duration>,
    /// Delete the oldest captures until the rest fit in this, such as 500MB or 1GiB
    #[arg(long, value_name = "SIZE", group = "bound", value_parser = size_in_bytes)]
    max_size: Option<u64>,
    /// Do the same now and whenever a recording starts; `none` takes the limit away
    #[arg(long = "limit", value_name = "SIZE", group = "bound", value_parser = limit)]
    #[arg(conflicts_with = "max_size")]
    lasting_limit: Option<Limit>,
    /// Say what would be deleted, and delete nothing
    #[arg(long)]
    dry_run: bool,
}

fn size_in_bytes(argument: &str) -> Result<u64, parse_size::Error> {
    parse_size::parse_size(argument)
}

/// The size in bytes that the store is to keep to, if any.
#[derive(Clone, Copy)]
struct Limit(Option<u64>);

fn limit(argument: &str) -> Result<Limit> {
    match argument {
        "none" => Ok(Limit(None)),
        size => Ok(Limit(Some(pruning::parse_limit(size)?))),
    }
}

/// Deletes what the limits leave no room for, and prints what that was.
pub fn run(args: Args) -> Result<Outcome> {
    let home = store::home()?;
    let mut pruning = Pruning {
        older_than: args.older_than,
        max_size: args.max_size,
        spared: None,
        is_dry_run: args.dry_run,
    };
    if let Some(Limit(limit)) = args.lasting_limit {
        pruning.max_size = limit;
        if !args.dry_run {
            pruning::set_limit(&home, limit)?;
        }
    }
    let pruned = pruning.run(&home)?;
    let blame_files = args.delete_blame_files(&home)?;
    terminal::print(|out| args.write_result(out, &pruned, blame_files))?;
    Ok(Outcome::Fine)
}

impl Args {
    /// Deletes what `--blame` left behind when Tapline was killed: the files of notes that 0.1.0
    /// wrote, and inboxes. Returns how many files of notes there were.
    fn delete_blame_files(&self, home: &Path) -> Result<usize> {
        let notes = blame::notes_on_disk(home);
        if !self.dry_run {
            for path in &notes {
                pruning::remove_file(path)?;
            }
            blame::remove_abandoned_inboxes(home);
        }
        Ok(notes.len())
    }

    fn write_result(
        &self,
        out: &mut impl Write,
        pruned: &Pruned,
        blame_files: usize,
    ) -> io::Result<()> {
        for capture in &pruned.captures {
            writeln!(out, "{}", text::printable(capture.name()))?;
        }
        let verb = if self.dry_run {
            "Would delete"
        } else {
            "Deleted"
        };
        let captures = text::plural(pruned.captures.len(), "capture");
        let freed = text::size(pruned.captures.iter().map(|file| file.size).sum());
        let left = text::size(pruned.size_left);
        writeln!(out, "{verb} {captures} ({freed}), leaving {left}.")?;
        if pruned.named > 0 {
            let named = text::plural(pruned.named, "named capture");
            writeln!(out, "Kept {named}, which only `tapline rm` deletes.")?;
        }
        if let (Some(Limit(limit)), false) = (self.lasting_limit, self.dry_run) {
            let limit = limit.map_or("none".to_owned(), pruning::describe_limit);
            writeln!(out, "The store's limit is now {limit}.")?;
        }
        if blame_files > 0 {
            let files = text::plural(blame_files, "file");
            writeln!(out, "{verb} {files} that --blame had left behind.")?;
        }
        Ok(())
    }
}
