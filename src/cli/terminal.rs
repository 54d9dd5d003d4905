//! What all commands need of the terminal: output, remarks, questions and progress.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use anyhow::Result;
use indicatif::ProgressBar;

use super::Outcome;
use crate::analysis::Loaded;
use crate::base::text;

/// Standard output, with colour only where it is wanted.
pub type Out = BufWriter<AutoStream<StdoutLock<'static>>>;

/// Prints a command's result. A reader that leaves early, as `head` does, changes nothing about the outcome.
pub fn print(outcome: Outcome, write: impl FnOnce(&mut Out) -> Result<()>) -> Result<Outcome> {
    finish(outcome, AutoStream::auto(io::stdout().lock()), write)
}

/// Like [`print`], for output that has no colour and must pass byte for byte.
pub fn print_plain(
    outcome: Outcome,
    write: impl FnOnce(&mut Out) -> Result<()>,
) -> Result<Outcome> {
    finish(
        outcome,
        AutoStream::new(io::stdout().lock(), ColorChoice::AlwaysAnsi),
        write,
    )
}

pub fn print_json(outcome: Outcome, value: &impl serde::Serialize) -> Result<Outcome> {
    let json = serde_json::to_string_pretty(value)?;
    print_plain(outcome, |out| {
        Ok(writeln!(out, "{}", text::json_for_terminal(&json))?)
    })
}

fn finish(
    outcome: Outcome,
    stream: AutoStream<StdoutLock<'static>>,
    write: impl FnOnce(&mut Out) -> Result<()>,
) -> Result<Outcome> {
    let mut out = BufWriter::with_capacity(64 << 10, stream);
    match write(&mut out).and_then(|()| Ok(out.flush()?)) {
        Err(error) if !super::is_closed_pipe(&error) => Err(error),
        _ => Ok(outcome),
    }
}

/// A remark on stderr. It may quote traffic.
pub fn say(remark: impl AsRef<str>) {
    let lines: Vec<String> = remark.as_ref().lines().map(text::printable).collect();
    _ = writeln!(io::stderr(), "tapline: {}", lines.join("\n"));
}

/// A comparison with a capture that is not whole can find a difference, but cannot show that there is none.
pub fn doubt_if_partial(outcome: Outcome, captures: &[&Loaded]) -> Result<Outcome> {
    for capture in captures {
        if let Some(loss) = capture.report.data_loss() {
            let remark = format!(
                "only part of {} was compared: {}",
                capture.source.path.display(),
                loss.headline
            );
            anyhow::ensure!(outcome == Outcome::Found, remark);
            say(remark);
        }
    }
    Ok(outcome)
}

/// Asks the person at the terminal. `None` if there is none.
pub fn ask(question: &str) -> Option<String> {
    (io::stdin().is_terminal() && io::stderr().is_terminal()).then(|| {
        _ = write!(io::stderr(), "{question} ");
        io::stdin()
            .lines()
            .next()
            .and_then(Result::ok)
            .unwrap_or_default()
            .trim()
            .to_lowercase()
    })
}

/// Shown on stderr, if that is a terminal, until it is dropped.
pub fn spinner() -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}
