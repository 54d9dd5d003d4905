//! Plays a capture's client side to a live server, and compares the answers with the recorded ones.

mod player;
mod script;
mod tokens;

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
pub use script::{Script, Selection, describe_calls};

use crate::analysis::Loaded;
use crate::analysis::compare::{Comparer, Delta};
use crate::analysis::rules::Finding;
use crate::analysis::session::CallId;
use crate::base::text;
use crate::capture::{Destination, Header};
use crate::hosts::Target;
use crate::live::client::{Client, Setup};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Replay {
    pub target: Target,
    pub destination: Destination,
    pub timeout: Duration,
    pub keeps_pace: bool,
    pub comparer: Comparer,
}

/// How one recorded call went this time.
#[derive(Clone, Debug)]
pub struct Replayed {
    pub call: CallId,
    pub outcome: Outcome,
    pub latency: Option<Duration>,
    /// The live message.
    pub answer: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Same,
    Changed(Delta),
    /// It differs, for a reason that no diff shows.
    Unlike(String),
    NotCompared(&'static str),
}

impl Outcome {
    pub fn differs(&self) -> bool {
        matches!(self, Self::Changed(_) | Self::Unlike(_))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Changed(_) | Self::Unlike(_) => "differs",
            Self::NotCompared(_) => "not compared",
        }
    }

    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Unlike(reason) => Some(reason),
            Self::NotCompared(reason) => Some(reason),
            Self::Same | Self::Changed(_) => None,
        }
    }
}

pub struct Summary {
    pub capture: PathBuf,
    /// Errors and warnings of rules that the recording does not have.
    pub new_findings: Vec<Finding>,
}

impl Replay {
    /// `report` hears of each call as it is decided. Setting `stop` ends the replay early.
    pub fn run(
        &self,
        recorded: &Loaded,
        script: &Script,
        stop: &AtomicBool,
        report: &mut dyn FnMut(Replayed),
    ) -> Result<Summary> {
        let setup = Setup {
            destination: Some(self.destination.clone()),
            environment: std::env::vars_os().collect(),
            ..Setup::default()
        };
        let mut client = Client::connect(&self.target, setup)?;
        if client.has_started() {
            player::Player::new(self, recorded, script, &mut client, stop, report).play()?;
        }
        let capture = client.finish()?;
        let live = Loaded::open(&capture)?;
        if let Some((_, error)) = &live.session.process.spawn_failure {
            bail!("cannot start {}: {error}", self.target.describe());
        }
        // A recording that was cut short says nothing of how the server used to shut down.
        let process = &recorded.session.process;
        let saw_shutdown = process.exit.is_some() && process.signalled.is_none();
        let is_new = |finding: &&Finding| {
            let is_known = recorded
                .report
                .findings
                .iter()
                .any(|old| old.rule.id == finding.rule.id && old.severity >= finding.severity);
            !is_known && (saw_shutdown || finding.rule.id != "ignores-eof")
        };
        Ok(Summary {
            capture,
            new_findings: live.report.faults().filter(is_new).cloned().collect(),
        })
    }
}

/// The server that a capture was made of.
pub fn recorded_target(header: &Header) -> Result<Target> {
    let advice = if header.is_http() {
        "give it with --url"
    } else {
        "give the command after `--`, as in `-- CMD`"
    };
    ensure!(
        !header.masked,
        "a secret in the recorded command or URL was masked, so it cannot be used as written: {advice}"
    );
    if let Some(url) = header.url.as_deref().filter(|_| header.is_http()) {
        return Target::url(url);
    }
    let cwd = header.cwd.as_ref().map(PathBuf::from);
    if let Some(cwd) = &cwd {
        ensure!(
            crate::base::files::is_local(cwd) && cwd.is_dir(),
            "the recorded folder {} is gone: {advice}",
            text::quote(&*cwd.to_string_lossy())
        );
    }
    header
        .command
        .first()
        .with_context(|| format!("the capture names no command: {advice}"))?;
    let command = header.command.iter().map(Into::into).collect();
    Ok(Target::Command {
        command,
        name: header.name.clone(),
        cwd,
        variables: Default::default(),
    })
}

/// The recorded variables that the server will not get.
pub fn missing_variables(header: &Header, target: &Target) -> Vec<String> {
    let Target::Command { variables, .. } = target else {
        return Vec::new();
    };
    let is_the_shells = |name: &str| ["_", "OLDPWD", "PWD", "SHLVL"].contains(&name);
    let is_set = |name: &str| {
        variables.contains_key(std::ffi::OsStr::new(name)) || std::env::var_os(name).is_some()
    };
    header
        .env
        .iter()
        .filter(|name| !is_the_shells(name) && !is_set(name))
        .map(text::printable)
        .collect()
}
