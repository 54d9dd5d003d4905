//! `tapline prune`: deletes old captures, and the files that `--blame` has left behind.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Outcome, terminal};
use crate::base::text;
use crate::capture::store::{self, Content, Stored};
use crate::live::process::blame;

/// The flags of `tapline prune`.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("limit").required(true).multiple(true))]
pub struct Args {
    /// Delete captures last written longer ago than this, such as 30d or 12h
    #[arg(long, value_name = "AGE", group = "limit", value_parser = humantime::parse_duration)]
    older_than: Option<Duration>,
    /// Delete the oldest captures until the rest fit in this, such as 500MB or 1GiB
    #[arg(long, value_name = "SIZE", group = "limit", value_parser = size_in_bytes)]
    max_size: Option<u64>,
    /// Say what would be deleted, and delete nothing
    #[arg(long)]
    dry_run: bool,
}

fn size_in_bytes(argument: &str) -> Result<u64, parse_size::Error> {
    parse_size::parse_size(argument)
}

/// The captures that were deleted, or would have been.
struct Pruned {
    captures: Vec<Stored>,
    /// The size of those that stay, in bytes.
    size_left: u64,
}

/// Deletes what the limits leave no room for, and prints what that was.
pub fn run(args: Args) -> Result<Outcome> {
    let home = store::home()?;
    let pruned = args.delete_captures(&home)?;
    let blame_files = args.delete_blame_files(&home)?;
    terminal::print(|out| args.write_result(out, &pruned, blame_files))?;
    Ok(Outcome::Fine)
}

impl Args {
    /// Goes from the oldest capture to the newest. Live ones stay, and so do others' files.
    fn delete_captures(&self, home: &Path) -> Result<Pruned> {
        let mut files = store::files(home)?;
        files.retain(|file| file.content() != Content::Other);
        files.sort_by_key(|file| file.modified);

        let mut pruned = Pruned {
            captures: Vec::new(),
            size_left: files.iter().map(|file| file.size).sum(),
        };
        for file in files {
            if !self.is_too_old(&file) && !self.is_too_much(pruned.size_left) {
                continue;
            }
            // No recorder can take the file while this is held.
            let Some(_idle) = file.idle() else { continue };
            self.delete(&file.path)?;
            pruned.size_left -= file.size;
            pruned.captures.push(file);
        }
        Ok(pruned)
    }

    fn is_too_old(&self, file: &Stored) -> bool {
        let Some(limit) = self.older_than else {
            return false;
        };
        file.modified.elapsed().is_ok_and(|age| age > limit)
    }

    fn is_too_much(&self, size: u64) -> bool {
        match self.max_size {
            None => false,
            // That asks for every capture to go, even an empty one.
            Some(0) => true,
            Some(limit) => size > limit,
        }
    }

    /// Deletes what `--blame` left behind when Tapline was killed: the files of notes that 0.1.0
    /// wrote, and inboxes. Returns how many files of notes there were.
    fn delete_blame_files(&self, home: &Path) -> Result<usize> {
        let notes = blame::notes_on_disk(home);
        for path in &notes {
            self.delete(path)?;
        }
        if !self.dry_run {
            blame::remove_abandoned_inboxes(home);
        }
        Ok(notes.len())
    }

    /// Deletes a file, unless this is a dry run. One that is gone already is no error.
    fn delete(&self, path: &Path) -> Result<()> {
        if self.dry_run {
            return Ok(());
        }
        match std::fs::remove_file(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot delete {}", path.display())),
        }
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
        if blame_files > 0 {
            let files = text::plural(blame_files, "file");
            writeln!(out, "{verb} {files} that --blame had left behind.")?;
        }
        Ok(())
    }
}
