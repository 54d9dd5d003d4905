//! `tapline wrap` and `tapline --`: run a stdio server behind the shim.

use std::ffi::OsString;

use anyhow::Result;

use super::Outcome;
use super::options::{Modes, Recording, Secrets};
use crate::base::platform;
use crate::live::process::Launch;
use crate::live::relay::shim;

/// The flags of `tapline wrap`.
#[derive(Default, clap::Args)]
pub struct Args {
    #[command(flatten)]
    recording: Recording,
    /// What to call the server [default: its script or package]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    modes: Modes,
    #[command(flatten)]
    secrets: Secrets,
    /// The server's command
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl Args {
    /// What `tapline -- COMMAND` means: the server's command, and no flags.
    pub fn plain(command: Vec<OsString>) -> Self {
        Self {
            command,
            ..Self::default()
        }
    }
}

/// Runs the server, and then ends this process as the server ended. It returns only with an error.
pub fn run(args: Args) -> Result<Outcome> {
    args.secrets.check()?;
    let destination = args.recording.destination();
    let home = destination.home.clone();
    // No `?` here: the shim takes the error, and runs the server with nothing recorded.
    let redactor = args.secrets.redactor(args.modes.redact, home.as_deref());
    let launch = Launch {
        command: args.command,
        name: args.name,
        blame: args.modes.blame,
        home,
        ..Launch::default()
    };
    let exit = shim::run(shim::Options {
        launch,
        destination,
        repair: args.modes.repair,
        redactor,
    })?;
    platform::exit_as(exit)
}
