//! `tapline rm`: deletes the captures that are named.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use super::{Outcome, terminal};
use crate::base::text;
use crate::capture::store::{self, pruning};

/// The flags of `tapline rm`.
#[derive(clap::Args)]
pub struct Args {
    /// A name from `ls`, or the path of a file in the store
    #[arg(required = true, value_name = "CAPTURE")]
    captures: Vec<PathBuf>,
}

/// Deletes nothing unless every argument names a capture.
pub fn run(args: Args) -> Result<Outcome> {
    let home = store::home()?;
    let mut files = Vec::new();
    for argument in &args.captures {
        let file = store::find_exactly(&home, argument)?;
        if !files.contains(&file) {
            files.push(file);
        }
    }
    for file in files {
        pruning::delete(&home, &file)?;
        let name = text::printable(file.name());
        let size = text::size(file.size);
        // A reader that has left must not keep the others from being deleted.
        _ = terminal::print(|out| writeln!(out, "Deleted {name} ({size})."));
    }
    Ok(Outcome::Fine)
}
