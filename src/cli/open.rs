//! `tapline open`.

use std::path::PathBuf;

use anyhow::Result;

use super::Outcome;
use crate::capture::store;

#[derive(Default, clap::Args)]
pub struct Args {
    /// Paths, or names from `ls` [default: the newest]
    captures: Vec<PathBuf>,
}

pub fn run(args: Args) -> Result<Outcome> {
    let paths: Vec<PathBuf> = args
        .captures
        .iter()
        .map(|capture| store::resolve(Some(capture)))
        .collect::<Result<_>>()?;
    for path in paths.iter().filter(|path| path.is_file() || path.is_dir()) {
        crate::capture::Reader::open(&crate::capture::Source::open(path)?)?;
    }
    window(paths).map_err(|error| {
        anyhow::anyhow!("{error:#}; `tapline show` and `tapline check` work in a terminal")
    })?;
    Ok(Outcome::Fine)
}

#[cfg(feature = "gui")]
pub use crate::{base::platform::has_display, gui::run as window};

#[cfg(not(feature = "gui"))]
pub fn has_display() -> bool {
    false
}

#[cfg(not(feature = "gui"))]
pub fn window(_: Vec<PathBuf>) -> Result<()> {
    anyhow::bail!("this Tapline was built without the window")
}
