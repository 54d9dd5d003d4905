//! `tapline demo`: records a built-in server that misbehaves, and shows the result.

use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::check::Reporting;
use super::{Outcome, open, terminal};
use crate::analysis::Loaded;
use crate::live::client::demo::Demo;
use crate::live::server;

/// The pause between calls in the window, so that a person can watch them arrive.
const PAUSE: Duration = Duration::from_millis(400);

/// The flags of `tapline demo`.
#[derive(clap::Args)]
pub struct Args {
    /// Print the report, even where a window could open
    #[arg(long)]
    no_window: bool,
}

/// Plays the demo in the window or, if none opens, prints its report.
pub fn run(args: Args) -> Result<Outcome> {
    let demo = Demo::start()?;
    let capture = demo.capture.clone();
    if args.no_window || !open::has_display() {
        demo.play(Duration::ZERO);
    } else {
        let client = thread::spawn(move || demo.play(PAUSE));
        match open::window(vec![capture.clone()]) {
            Ok(()) => return Ok(Outcome::Fine),
            Err(error) => terminal::say_error(&error),
        }
        // No window opened, so the session is played to its end for the report.
        _ = client.join();
    }
    // The faults are there on purpose, so they do not decide the exit status.
    Reporting::default().print(&Loaded::open(&capture)?)?;
    terminal::say(
        "that was the demo's server, which misbehaves on purpose; \
         `tapline show` prints its timeline",
    );
    Ok(Outcome::Fine)
}

/// Runs this process as the demo's server. The demo starts this program again with the hidden
/// command `demo-server`, which leads here.
pub fn serve() -> Result<Outcome> {
    server::demo::serve()?;
    Ok(Outcome::Fine)
}
