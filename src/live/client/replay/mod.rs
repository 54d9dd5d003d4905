//! Plays a capture's client side to a live server, and compares the answers with the recorded ones.

mod ids;
mod outcome;
mod player;
mod questions;
mod script;
mod target;
mod tokens;

pub use outcome::{Outcome, Replayed};
pub use script::{Script, Selection, describe_calls};
pub use target::{NoTarget, missing_variables, recorded_target, with_own_home};

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Result, bail};

use self::player::Player;
use super::Connection;
use crate::analysis::Loaded;
use crate::analysis::compare::Comparer;
use crate::analysis::rules::Finding;
use crate::capture::Destination;
use crate::hosts::Target;
use crate::live::sign_in::Access;
use crate::live::transport::Setup;

/// How long each answer is waited for, unless the user says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// Where and how a recording is played.
pub struct Replay {
    /// The live server.
    pub target: Target,
    /// Where the new capture goes.
    pub destination: Destination,
    /// How long each answer is waited for. Progress restarts it.
    pub timeout: Duration,
    /// How a token is had, if the server wants one.
    pub access: Access,
    /// Whether no message is sent sooner after the start than in the recording.
    pub keeps_pace: bool,
    /// What counts as a difference.
    pub comparer: Comparer,
}

/// What is known only once a replay is over.
pub struct Summary {
    /// The capture of the live session.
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
        let inherited = self.target.inherited();
        let name = recorded.source.path.file_stem().unwrap_or_default();
        let setup = Setup {
            replay_of: Some(name.to_string_lossy().into_owned()),
            destination: Some(self.destination.clone()),
            environment: inherited.unwrap_or_else(|| std::env::vars_os().collect()),
            timeout: self.timeout,
            access: Some(self.access.clone()),
            ..Setup::default()
        };
        let mut connection = Connection::open(&self.target, setup)?;
        if connection.transport.has_started() {
            Player::new(self, recorded, script, &mut connection, stop, report).play()?;
        }
        let capture = connection.finish()?;
        let live = Loaded::open(&capture)?;
        if let Some((_, error)) = &live.session.process.spawn_failure {
            bail!("cannot start {}: {error}", self.target.describe());
        }
        let new_findings = live
            .report
            .faults()
            .filter(|finding| is_new(finding, recorded));
        Ok(Summary {
            capture,
            new_findings: new_findings.cloned().collect(),
        })
    }
}

/// Whether the recording has no finding of this rule that is at least as grave.
fn is_new(finding: &Finding, recorded: &Loaded) -> bool {
    // A recording that was cut short says nothing of how the server used to shut down.
    let process = &recorded.session.process;
    let saw_shutdown = process.exit.is_some() && process.signalled.is_none();
    if finding.rule.id == "ignores-eof" && !saw_shutdown {
        return false;
    }
    let is_as_grave =
        |old: &Finding| old.rule.id == finding.rule.id && old.severity >= finding.severity;
    !recorded.report.findings.iter().any(is_as_grave)
}
