//! Options that several commands share.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::attach;
use crate::analysis::Loaded;
use crate::base::text;
use crate::capture::{Destination, store};
use crate::hosts;
use crate::hosts::Target;
use crate::redact::{Custom, Redactor};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct Capture {
    /// A path, `-` for standard input, or a name from `ls` [default: the newest]
    pub capture: Option<PathBuf>,
}

impl Capture {
    pub fn path(&self) -> Result<PathBuf> {
        store::resolve(self.capture.as_deref())
    }

    pub fn load(&self) -> Result<Loaded> {
        Loaded::open(&self.path()?)
    }
}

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
    pub fn destination(&self) -> Destination {
        Destination {
            file: self.output.clone(),
            home: self.home.clone(),
        }
    }
}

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
    /// Refuses a bad pattern now, so that any later failure is the settings file's.
    pub fn checked(self) -> Result<Self> {
        for pattern in &self.redact_pattern {
            regex::bytes::Regex::new(pattern)
                .with_context(|| format!("the pattern {pattern} is not a regular expression"))?;
        }
        Ok(self)
    }

    /// Naming a key or a pattern asks for redaction as well.
    pub fn redactor(self, is_wanted: bool, home: Option<&Path>) -> Result<Option<Redactor>> {
        let is_wanted = is_wanted || !self.redact_key.is_empty() || !self.redact_pattern.is_empty();
        let home = home.map(Path::to_owned).or_else(|| store::home().ok());
        is_wanted
            .then(|| {
                Redactor::load(
                    home.as_deref(),
                    Custom {
                        keys: self.redact_key,
                        patterns: self.redact_pattern,
                    },
                )
            })
            .transpose()
    }
}

/// Which server Tapline's own client talks to.
#[derive(clap::Args)]
pub struct Server {
    /// Take the server from a host's config, with its command, folder and environment
    #[arg(long, value_name = "NAME", conflicts_with_all = ["command", "url"])]
    server: Option<String>,
    /// The host whose config has that server
    #[arg(long, requires = "server", value_parser = hosts::host_ids())]
    host: Option<String>,
    /// The config file that has that server
    #[arg(
        long,
        value_name = "FILE",
        requires = "server",
        conflicts_with = "host"
    )]
    config: Option<PathBuf>,
    /// Talk to this Streamable HTTP endpoint; a URL may also stand in place of the command
    #[arg(long, conflicts_with = "command")]
    url: Option<String>,
    /// Give the server this variable; a name alone passes on its present value
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// Send this header to a URL
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// The server's command
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl Server {
    /// The target that the options name or, failing that, the `fallback`.
    pub fn target(
        self,
        url: Option<String>,
        fallback: impl FnOnce() -> Result<Target>,
    ) -> Result<Target> {
        let mut target = match (self.server, url.or(self.url)) {
            (Some(name), _) => {
                let (configs, _) = hosts::chosen(self.host.as_deref(), self.config.as_deref())?;
                let (config, index) =
                    attach::pick(&configs, &attach::places_named(&configs, Some(&name))?)?;
                let given: Vec<&str> = self
                    .env
                    .iter()
                    .filter_map(|variable| variable.split('=').next())
                    .collect();
                hosts::target(&configs[config], &configs[config].servers[index], &given)?
            }
            (None, Some(url)) => Target::url(&url)?,
            (None, None) if self.command.is_empty() => fallback()?,
            (None, None) => Target::from_words(self.command)?,
        };
        match &mut target {
            Target::Command { variables, .. } if self.header.is_empty() => {
                for variable in &self.env {
                    let (name, value) = match variable.split_once('=') {
                        Some((name, value)) => (name, value.into()),
                        None => (
                            &**variable,
                            std::env::var_os(variable)
                                .with_context(|| format!("{variable} is not set"))?,
                        ),
                    };
                    variables.insert(name.into(), value);
                }
            }
            Target::Url { headers, .. } if self.env.is_empty() => {
                for header in &self.header {
                    let (name, value) = header
                        .split_once(':')
                        .context("write a header as \"Name: value\"")?;
                    crate::protocol::url::add_header(headers, name.trim(), value.trim())?;
                }
            }
            _ => bail!("--env is for a command, and --header for a URL"),
        }
        Ok(target)
    }
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text
        .trim_end_matches('s')
        .parse::<f64>()
        .ok()
        .filter(|seconds| *seconds > 0.0 && *seconds <= 1e6);
    seconds.map(Duration::from_secs_f64).ok_or_else(|| {
        format!(
            "{} is not a number of seconds up to a million",
            text::quote(text)
        )
    })
}
