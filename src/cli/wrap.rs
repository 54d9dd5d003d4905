//! `tapline wrap` and `tapline --`: run a stdio server behind the shim.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use super::Outcome;
use super::options::{Modes, Recording, Reloading, Secrets};
use crate::base::platform;
use crate::live::process::Launch;
use crate::live::relay::reload::{self, BuildCommand, Watching};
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
    reloading: Reloading,
    /// Run the build in this folder [default: the server's]
    #[arg(long, value_name = "DIR", requires = "build")]
    build_in: Option<PathBuf>,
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

    /// Reads the words after `wrap` if they only name the server and the capture's place. A host
    /// waits for the shim, and loading clap would be a fifth of its start. Any other flag, and any
    /// mistake, is left to clap.
    pub fn read_if_simple(words: &[OsString]) -> Option<Self> {
        let dashes = words.iter().position(|word| word == "--")?;
        let (flags, []) = words[..dashes].as_chunks() else {
            return None;
        };
        let mut args = Self::plain(words[dashes + 1..].to_vec());
        for [flag, value] in flags {
            let is_value = |value: &&str| !value.is_empty() && !value.starts_with('-');
            let value = value.to_str().filter(is_value)?;
            let is_repeated = match flag.to_str()? {
                "--name" => args.name.replace(value.into()).is_some(),
                "--home" => args.recording.home.replace(value.into()).is_some(),
                "-o" | "--output" => args.recording.output.replace(value.into()).is_some(),
                _ => return None,
            };
            if is_repeated {
                return None;
            }
        }
        (!args.command.is_empty()).then_some(args)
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
    let options = shim::Options {
        launch,
        destination,
        repair: args.modes.repair,
        redactor,
    };
    let Reloading { watch, build } = args.reloading;
    if watch.is_empty() {
        platform::exit_as(shim::run(options)?)
    }
    let folder = args.build_in;
    let watching = Watching {
        paths: watch,
        build: build.map(|line| BuildCommand { line, folder }),
    };
    platform::exit_as(reload::run(options, watching)?)
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Whole {
        #[command(flatten)]
        args: Args,
    }

    #[test]
    fn simple_words_mean_what_clap_makes_of_them() {
        let vocabulary = "--name --home -o --output --blame -- -- a b - -x ".split(' ');
        let vocabulary: Vec<OsString> = vocabulary.map(Into::into).collect();
        let values = |args: Args| {
            let Recording { output, home } = args.recording;
            (args.name, output, home, args.modes.blame, args.command)
        };
        let mut random = fastrand::Rng::with_seed(3);
        let mut with_flags = 0;
        for _ in 0..20_000 {
            let words: Vec<OsString> = (0..random.usize(..9))
                .map(|_| random.choice(&vocabulary).unwrap().clone())
                .collect();
            let Some(simple) = Args::read_if_simple(&words) else {
                continue;
            };
            with_flags += usize::from(words[0] != "--");
            let whole = Whole::try_parse_from(["wrap".into()].iter().chain(&words));
            assert_eq!(values(simple), values(whole.unwrap().args), "{words:?}");
        }
        assert!(with_flags > 50, "{with_flags}");
    }
}
