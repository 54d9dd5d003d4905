//! Options that several commands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use regex::bytes::Regex;
use serde_json_path::JsonPath;

use crate::analysis::Loaded;
use crate::analysis::compare::Comparer;
use crate::base::text;
use crate::capture::{Destination, Mode, store};
use crate::hosts::{AskedHosts, Profile};
use crate::redact::{Custom, Redactor};

/// The longest timeout that may be asked for, in seconds.
const MOST_SECONDS: f64 = 1e6;
const ALL_HOSTS: &str = "all";

/// Whether a command prints for people or for programs.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    // A doc comment on a value would show in `--help`.
    Text,
    Json,
}

/// Which capture a command reads.
#[derive(clap::Args)]
pub struct Capture {
    /// A path, `-` for standard input, or a name from `ls` [default: the newest]
    capture: Option<PathBuf>,
}

impl Capture {
    /// The file that the argument means.
    pub fn path(&self) -> Result<PathBuf> {
        store::resolve(self.capture.as_deref())
    }

    /// Reads and judges the capture, as far as it goes.
    pub fn load(&self) -> Result<Loaded> {
        Loaded::open(&self.path()?)
    }
}

/// Reads and judges the capture that a required argument names.
pub fn load_capture(argument: &Path) -> Result<Loaded> {
    Loaded::open(&store::resolve(Some(argument))?)
}

/// Where a command records its session.
#[derive(Default, clap::Args)]
pub struct Recording {
    /// Record to this file; if it exists, to a numbered one beside it
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Keep captures and settings here, in place of $TAPLINE_HOME
    #[arg(long, value_name = "DIR")]
    pub home: Option<PathBuf>,
}

impl Recording {
    /// The same choice, as a recorder takes it.
    pub fn destination(self) -> Destination {
        Destination {
            file: self.output,
            home: self.home,
        }
    }
}

/// What the shim does beyond recording.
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

impl Modes {
    /// The modes that are asked for.
    pub fn switched_on(&self) -> Vec<Mode> {
        let all = [
            (Mode::Repair, self.repair),
            (Mode::Blame, self.blame),
            (Mode::Redact, self.redact),
        ];
        let switched_on = all.into_iter().filter(|&(_, is_on)| is_on);
        switched_on.map(|(mode, _)| mode).collect()
    }
}

/// When the shim restarts the server.
#[derive(Default, clap::Args)]
pub struct Reloading {
    /// Restart the server when this file or folder changes, and keep the host's session
    #[arg(long, value_name = "PATH")]
    pub watch: Vec<PathBuf>,
    /// Run this in a shell after a change; if it fails, the old server stays
    #[arg(long, value_name = "CMD", requires = "watch")]
    pub build: Option<String>,
}

/// What the user holds secret, beyond what Tapline recognises.
#[derive(Default, clap::Args)]
pub struct Secrets {
    /// Also mask the values of this key
    #[arg(long, value_name = "KEY")]
    redact_key: Vec<String>,
    /// Also mask what this regular expression matches
    #[arg(long, value_name = "REGEX")]
    redact_pattern: Vec<String>,
}

impl Secrets {
    /// Refuses a bad pattern now. A later failure of [`Self::redactor`] is then the fault of the
    /// settings file, and `wrap` runs the server in spite of that.
    pub fn check(&self) -> Result<()> {
        for pattern in &self.redact_pattern {
            Regex::new(pattern)
                .with_context(|| format!("the pattern {pattern} is not a regular expression"))?;
        }
        Ok(())
    }

    /// A redactor with the settings under `home`, if one is wanted. Naming a key or a pattern asks
    /// for one as well.
    pub fn redactor(self, is_wanted: bool, home: Option<&Path>) -> Result<Option<Redactor>> {
        let names_secrets = !self.redact_key.is_empty() || !self.redact_pattern.is_empty();
        if !is_wanted && !names_secrets {
            return Ok(None);
        }
        let home = store::home_or(home).ok();
        let custom = Custom {
            keys: self.redact_key,
            patterns: self.redact_pattern,
        };
        Ok(Some(Redactor::load(home.as_deref(), custom)?))
    }
}

/// Which parts of results may differ without counting as a difference.
#[derive(clap::Args)]
pub struct Ignoring {
    /// Do not compare this part of results, such as $..timestamp
    #[arg(long, value_name = "JSONPATH", value_parser = JsonPath::parse)]
    ignore: Vec<JsonPath>,
}

impl Ignoring {
    /// A comparer that skips those parts.
    pub fn comparer(self) -> Comparer {
        Comparer {
            ignored: self.ignore,
        }
    }
}

/// The values that `--host` takes where it judges a server.
pub fn judged_ids() -> PossibleValuesParser {
    let ids = Profile::with_limits().map(|profile| profile.id);
    ids.chain([ALL_HOSTS]).into()
}

/// The hosts that those values stand for.
pub fn asked_hosts(ids: &[String]) -> AskedHosts {
    AskedHosts {
        named: ids.iter().filter_map(|id| Profile::named(id)).collect(),
        wants_all: ids.iter().any(|id| id == ALL_HOSTS),
    }
}

/// Parses a timeout such as `15`, `0.5` or `15s`.
pub fn seconds(argument: &str) -> Result<Duration, String> {
    if let Ok(seconds) = argument.trim_end_matches('s').parse::<f64>()
        && seconds > 0.0
        && seconds <= MOST_SECONDS
    {
        return Ok(Duration::from_secs_f64(seconds));
    }
    let argument = text::quote(argument);
    Err(format!(
        "{argument} is not a number of seconds up to a million"
    ))
}
