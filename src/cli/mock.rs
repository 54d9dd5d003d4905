//! `tapline mock`.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::Outcome;
use super::options::Recording;
use crate::analysis::Loaded;
use crate::base::platform;
use crate::capture::{Channel, Header, Observation, Recorder, store};
use crate::live::server::mock::{self, Fidelity};

#[derive(clap::Args)]
pub struct Args {
    /// A path, or a name from `ls`
    capture: std::path::PathBuf,
    /// Also reproduce the recorded stray bytes, stderr, delays, hangs and crash
    #[arg(long)]
    faults: bool,
    #[command(flatten)]
    recording: Recording,
}

pub fn run(args: Args) -> Result<Outcome> {
    ensure!(
        args.capture.as_os_str() != "-",
        "the mock talks to its client on standard input, so give the capture as a file"
    );
    let recorded = Loaded::open(&store::resolve(Some(&args.capture))?)?;
    let header = Header {
        parent: platform::parent(),
        ..Header::new(format!("{}-mock", recorded.session.header.title()), "stdio")
    };
    let recorder = Arc::new(Recorder::create_or_warn(
        &args.recording.destination(),
        &header,
        None,
    ));
    let fidelity = if args.faults {
        Fidelity::WithFaults
    } else {
        Fidelity::Messages
    };
    let exit = mock::serve(&recorded, fidelity, &recorder)?;
    recorder.event(Channel::PROCESS, &Observation::Exit(exit));
    recorder.close();
    platform::exit_as(exit)
}
