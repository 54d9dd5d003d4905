//! `tapline open`: opens the window, in a build that has one.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::Outcome;
#[cfg(feature = "gui")]
pub use crate::base::platform::has_display;
use crate::capture::{Reader, Source, store};
#[cfg(feature = "gui")]
pub use crate::gui::run as window;

/// The flags of `tapline open`.
#[derive(Default, clap::Args)]
pub struct Args {
    /// Paths, or names from `ls` [default: the newest]
    captures: Vec<PathBuf>,
}

/// Shows the captures in the window, until it is closed.
pub fn run(args: Args) -> Result<Outcome> {
    let mut paths = Vec::new();
    for capture in &args.captures {
        paths.push(store::resolve(Some(capture))?);
    }
    for path in &paths {
        ensure_readable(path)?;
    }
    if let Err(error) = window(paths) {
        bail!("{error:#}; `tapline show` and `tapline check` work in a terminal");
    }
    Ok(Outcome::Fine)
}

/// Fails in the terminal, before any window opens, if the path holds no capture.
fn ensure_readable(path: &Path) -> Result<()> {
    // A pipe can be read only once, so it is left to the window.
    if path.is_file() || path.is_dir() {
        Reader::open(&Source::open(path)?)?;
    }
    Ok(())
}

/// A build without the window has nothing to show on a display.
#[cfg(not(feature = "gui"))]
pub fn has_display() -> bool {
    false
}

/// Says that this build has no window.
#[cfg(not(feature = "gui"))]
pub fn window(_captures: Vec<PathBuf>) -> Result<()> {
    bail!("this Tapline was built without the window")
}
