//! `tapline prune`.

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Outcome, terminal};
use crate::base::text;
use crate::capture::store::{self, Content};
use crate::live::process::blame;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("limit").required(true).multiple(true))]
pub struct Args {
    /// Delete captures last written longer ago than this, such as 30d or 12h
    #[arg(long, value_name = "AGE", group = "limit", value_parser = humantime::parse_duration)]
    older_than: Option<Duration>,
    /// Delete the oldest captures until the rest fit in this, such as 500MB or 1GiB
    #[arg(long, value_name = "SIZE", group = "limit", value_parser = |size: &str| parse_size::parse_size(size))]
    max_size: Option<u64>,
    /// Say what would be deleted, and delete nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args) -> Result<Outcome> {
    let home = store::home()?;
    let mut files = store::files(&home)?;
    files.retain(|file| file.content() != Content::Other);
    files.sort_by_key(|file| file.modified);
    let total: u64 = files.iter().map(|file| file.size).sum();

    let mut left = total;
    let mut deleted = Vec::new();
    for file in &files {
        let is_old = args
            .older_than
            .is_some_and(|limit| file.modified.elapsed().is_ok_and(|age| age > limit));
        let is_too_much = args
            .max_size
            .is_some_and(|limit| left > limit || limit == 0);
        if !is_old && !is_too_much {
            continue;
        }
        let Some(_idle) = file.idle() else { continue };
        args.delete(&file.path)?;
        left -= file.size;
        deleted.push(text::printable(file.name()));
    }

    let notes = blame::notes_on_disk(&home);
    for path in &notes {
        args.delete(path)?;
    }
    if !args.dry_run {
        blame::remove_abandoned_inboxes(&home);
    }

    terminal::print(Outcome::Fine, |out| {
        let verb = if args.dry_run {
            "Would delete"
        } else {
            "Deleted"
        };
        for name in &deleted {
            writeln!(out, "{name}")?;
        }
        let count = text::plural(deleted.len(), "capture");
        writeln!(
            out,
            "{verb} {count} ({}), leaving {}.",
            text::size(total - left),
            text::size(left)
        )?;
        if !notes.is_empty() {
            writeln!(
                out,
                "{verb} {} that --blame had left behind.",
                text::plural(notes.len(), "file")
            )?;
        }
        Ok(())
    })
}

impl Args {
    fn delete(&self, path: &Path) -> Result<()> {
        if self.dry_run {
            return Ok(());
        }
        match std::fs::remove_file(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot delete {}", path.display())),
        }
    }
}
