//! `tapline prune`.

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Outcome, terminal};
use crate::capture::store;
use crate::text;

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
    let mut entries = store::list(&store::home()?)?;
    entries.sort_by_key(|entry| entry.file.modified);
    let total: u64 = entries.iter().map(|entry| entry.file.size).sum();
    let (mut left, mut deleted) = (total, Vec::new());
    for entry in entries.iter().filter(|entry| !entry.live) {
        let is_old = args.older_than.is_some_and(|limit| entry.file.modified.elapsed().is_ok_and(|age| age > limit));
        if is_old || args.max_size.is_some_and(|limit| left > limit) {
            if !args.dry_run {
                let path = &entry.file.path;
                std::fs::remove_file(path).with_context(|| format!("cannot delete {}", path.display()))?;
            }
            left -= entry.file.size;
            deleted.push(text::printable(entry.file.name()));
        }
    }
    terminal::print(Outcome::Fine, |out| {
        deleted.iter().try_for_each(|name| writeln!(out, "{name}"))?;
        let (verb, count) =
            (if args.dry_run { "Would delete" } else { "Deleted" }, text::plural(deleted.len(), "capture"));
        Ok(writeln!(out, "{verb} {count} ({}), leaving {}.", text::size(total - left), text::size(left))?)
    })
}
