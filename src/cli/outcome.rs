//! How a command ended that could do its job, and when it may not claim that all is well.

use anyhow::{Result, bail};

use super::terminal;
use crate::analysis::Loaded;

/// Decides between exit status 0 and 1. A command that cannot do its job returns an error instead.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    /// All is well.
    Fine,
    /// There is a fault or a difference.
    Found,
}

impl Outcome {
    /// `Fine` if the condition holds, and else `Found`.
    pub fn fine_if(condition: bool) -> Self {
        if condition { Self::Fine } else { Self::Found }
    }

    /// For a job that was partly left undone. `Found` still stands, so the reason is only printed.
    /// `Fine` cannot be trusted, so the reason is returned as an error.
    pub fn doubt(self, reason: &str) -> Result<()> {
        if self == Self::Fine {
            bail!("{reason}");
        }
        terminal::say(reason);
        Ok(())
    }

    /// Doubts a comparison with this capture, if part of the capture is lost.
    pub fn doubt_if_partial(self, capture: &Loaded) -> Result<()> {
        let Some(loss) = capture.report.data_loss() else {
            return Ok(());
        };
        let path = capture.source.path.display();
        let reason = format!("only part of {path} was compared: {}", loss.headline);
        self.doubt(&reason)
    }
}
