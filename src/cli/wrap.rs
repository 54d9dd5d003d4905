//! `tapline wrap`.

use std::ffi::OsString;

use anyhow::Result;

use super::Outcome;
use super::options::{Recording, Secrets};
use crate::base::platform;
use crate::live::process::Launch;
use crate::live::relay::shim;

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

#[derive(Default, clap::Args)]
pub struct Modes {
    /// Send stray stdout to stderr, and give the client every message as one clean line
    #[arg(long)]
    pub repair: bool,
    /// Find the source line that writes stray stdout (Python and Node)
    #[arg(long)]
    pub blame: bool,
    /// Mask secrets in the capture; the forwarded bytes never change
    #[arg(long)]
    pub redact: bool,
}

impl Args {
    pub fn plain(command: Vec<OsString>) -> Self {
        Self {
            command,
            ..Self::default()
        }
    }
}

pub fn run(args: Args) -> Result<Outcome> {
    let Modes {
        repair,
        blame,
        redact,
    } = args.modes;
    let redactor = args
        .secrets
        .checked()?
        .redactor(redact, args.recording.home.as_deref());
    let destination = args.recording.destination();
    platform::exit_as(shim::run(shim::Options {
        launch: Launch {
            command: args.command,
            name: args.name,
            blame,
            home: destination.home.clone(),
            ..Launch::default()
        },
        destination,
        repair,
        redactor,
    })?)
}
