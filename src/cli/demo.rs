//! `tapline demo`.

use std::time::Duration;

use anyhow::Result;

use super::check::Reporting;
use super::{Outcome, open, terminal};
use crate::analysis::Loaded;
use crate::live::client::demo::Demo;

#[derive(clap::Args)]
pub struct Args {
    /// Print the report, even where a window could open
    #[arg(long)]
    no_window: bool,
}

pub fn run(args: Args) -> Result<Outcome> {
    let demo = Demo::start()?;
    let capture = demo.capture.clone();
    if args.no_window || !open::has_display() {
        demo.play(Duration::ZERO);
    } else {
        let host = std::thread::spawn(move || demo.play(Duration::from_millis(400)));
        match open::window(vec![capture.clone()]) {
            Ok(()) => return Ok(Outcome::Fine),
            Err(error) => terminal::say(format!("{error:#}")),
        }
        _ = host.join();
    }
    Reporting::default().print(&Loaded::open(&capture)?)?;
    terminal::say(
        "that was the demo's server, which misbehaves on purpose; `tapline show` prints its timeline",
    );
    Ok(Outcome::Fine)
}
