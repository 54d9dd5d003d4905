//! The first line of a capture, which says what was recorded and how.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::record::microseconds;
use super::{Imported, Lack, Stream};
use crate::base::platform::Parent;
use crate::base::text;

/// The capture format that this Tapline writes, and the latest that it reads.
pub const FORMAT: u64 = 1;

/// How many bytes of a server's name are shown.
const TITLE_BYTES: usize = 80;

/// What was recorded, where and how. Only `tapline` and `started` are required.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Header {
    /// The number of the capture format.
    pub tapline: u64,
    /// The time at which `t` is 0.
    #[serde(serialize_with = "microseconds")]
    pub started: DateTime<Utc>,
    /// What the user calls the server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// `stdio` or `http`. It is text so that another writer's word survives an export.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transport: Option<String>,
    /// The address of an HTTP server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The program and the arguments of a stdio server.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    /// A secret in `command`, `cwd` or `url` was masked, so they cannot be used as written.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub masked: bool,
    /// The folder that the server was started in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// The server's `PATH`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The names of the server's variables, without their values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<String>,
    /// The operating system, which gives the numbers of signals their meaning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub os: Option<String>,
    /// The version of Tapline that wrote the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writer: Option<String>,
    /// The process that started the recorder, which is usually the host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
    /// The id of the host that the doctor imitated, such as `claude-code`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_host: Option<String>,
    /// A person chose the requests, with `tapline call` and its kin or in the window.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_hand: bool,
    /// The names of the [`Mode`]s that were on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    /// A redacting export made this file, so it is no recording.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exported: bool,
    /// It holds only some events of another capture.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub excerpt: bool,
    /// The name of the capture that this one is a replay of, without its extension.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay_of: Option<String>,
    /// In an export, the messages that broke a tool's schema before their values were masked.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub misfits: BTreeSet<MessageName>,
    /// What `tapline import` made this file from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub imported: Option<Imported>,
    /// Another writer's fields, which an export keeps.
    #[serde(flatten)]
    pub unknown: serde_json::Map<String, serde_json::Value>,
}

impl Header {
    /// A header for a capture that starts now.
    pub fn new(name: String, transport: &str) -> Self {
        Self {
            tapline: FORMAT,
            started: Utc::now(),
            name: Some(name),
            transport: Some(transport.to_owned()),
            os: Some(std::env::consts::OS.to_owned()),
            writer: Some(env!("CARGO_PKG_VERSION").to_owned()),
            ..Self::default()
        }
    }

    /// The server's name, short and safe to show.
    pub fn title(&self) -> String {
        text::clip(self.name.as_deref().unwrap_or("server"), TITLE_BYTES)
    }

    /// Whether the traffic went over HTTP, and not through pipes.
    pub fn is_http(&self) -> bool {
        self.transport.as_deref() == Some("http")
    }

    /// Whether the client was Tapline itself, as for the doctor and replay.
    pub fn is_of_own_client(&self) -> bool {
        self.parent
            .as_ref()
            .is_some_and(|parent| parent.name.as_deref() == Some("tapline"))
    }

    /// Whether it may help to run the doctor, which it does not for a session of the doctor's own.
    pub fn is_unexamined(&self) -> bool {
        self.by_hand || !self.is_of_own_client()
    }

    /// Whether the capture was imported from a source that does not show this.
    pub fn lacks(&self, lack: Lack) -> bool {
        self.imported.iter().any(|it| it.lacks.contains(&lack))
    }

    /// Refuses a capture with messages that an import rebuilt, since they were never sent so.
    pub fn ensure_playable(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            !self.lacks(Lack::Messages) && !self.lacks(Lack::Payloads),
            "this capture was imported from a log that does not show whole messages, \
             so it cannot be played: record the session with `tapline attach`"
        );
        Ok(())
    }

    /// Whether its secrets were masked, while it was recorded or when it was exported.
    pub fn is_redacted(&self) -> bool {
        self.exported || self.has_mode(Mode::Redact)
    }

    /// Whether `options` names this mode.
    pub fn has_mode(&self, mode: Mode) -> bool {
        self.options.iter().any(|option| option == mode.as_ref())
    }

    /// Names this mode in `options`, once.
    pub fn add_mode(&mut self, mode: Mode) {
        if !self.has_mode(mode) {
            self.options.push(mode.as_ref().to_owned());
        }
    }
}

/// A way of recording that is off unless it is asked for. Its name is that of its flag.
#[derive(Clone, Copy, Debug, PartialEq, strum::AsRefStr)]
#[strum(serialize_all = "lowercase")]
pub enum Mode {
    /// The client got repaired output.
    Repair,
    /// Hooks noted where stray output came from.
    Blame,
    /// Secrets are masked.
    Redact,
    /// The server was restarted when its files changed.
    Watch,
}

/// Names a message in a way that masking does not change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MessageName {
    /// The time of the message.
    pub t: u64,
    /// The stream that carried it.
    pub from: Option<Stream>,
    /// Its id, as JSON text.
    pub id: Option<String>,
}
