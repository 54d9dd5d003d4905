//! The lines of a capture. Their JSON form is a contract: see docs/capture-format.md.

use std::collections::BTreeSet;

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize, Serializer};

use crate::base::platform::{Exit, Parent};
use crate::protocol::Side;

pub const FORMAT: u64 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Header {
    pub tapline: u64,
    #[serde(serialize_with = "microseconds")]
    pub started: DateTime<Utc>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transport: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub masked: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub os: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    /// A redacting export made this file, so it is no recording.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exported: bool,
    /// In an export, the messages that broke a tool's schema before their values were masked.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub misfits: BTreeSet<MessageName>,
    /// Another writer's fields, which an export keeps.
    #[serde(flatten)]
    pub unknown: serde_json::Map<String, serde_json::Value>,
}

/// Names a message in a way that masking does not change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MessageName {
    pub t: u64,
    pub from: Option<Stream>,
    /// As JSON text.
    pub id: Option<String>,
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

    pub fn title(&self) -> String {
        crate::base::text::clip(self.name.as_deref().unwrap_or("server"), 80)
    }

    pub fn is_http(&self) -> bool {
        self.transport.as_deref() == Some("http")
    }

    /// Whether the client was Tapline itself, as for the doctor and replay.
    pub fn is_of_own_client(&self) -> bool {
        self.parent
            .as_ref()
            .is_some_and(|parent| parent.name.as_deref() == Some("tapline"))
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
}

fn microseconds<S: Serializer>(time: &DateTime<Utc>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&time.to_rfc3339_opts(SecondsFormat::Micros, true))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stream {
    Client,
    Server,
    Stderr,
}

impl From<Side> for Stream {
    fn from(side: Side) -> Self {
        match side {
            Side::Client => Self::Client,
            Side::Server => Self::Server,
        }
    }
}

impl Stream {
    /// The side whose messages it carries. Stderr carries none.
    pub fn side(self) -> Option<Side> {
        match self {
            Self::Client => Some(Side::Client),
            Self::Server => Some(Side::Server),
            Self::Stderr => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Client => "client",
            Self::Server => "server",
            Self::Stderr => "stderr",
        }
    }
}

/// Whose record it is: which stream, and over HTTP which exchange and session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Channel {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Stream>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conn: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<u32>,
}

impl Channel {
    pub const PROCESS: Self = Self {
        from: None,
        conn: None,
        session: None,
    };

    /// The records of one lane join into one run of bytes.
    pub fn stream_key(self) -> (Option<Stream>, u32) {
        (self.from, self.conn.unwrap_or(0))
    }
}

impl From<Stream> for Channel {
    fn from(stream: Stream) -> Self {
        Self {
            from: Some(stream),
            ..Self::PROCESS
        }
    }
}

#[derive(Debug)]
pub struct Record<'a> {
    pub t: u64,
    pub channel: Channel,
    pub body: Body<'a>,
}

/// An event as its line has it.
#[derive(Serialize)]
pub struct EventLine<'a> {
    pub t: u64,
    #[serde(flatten)]
    pub channel: Channel,
    #[serde(flatten)]
    pub observation: &'a Observation,
}

impl EventLine<'_> {
    /// Its fields, for a redactor to go through.
    pub fn fields(&self) -> serde_json::Map<String, serde_json::Value> {
        serde_json::to_value(self)
            .and_then(serde_json::from_value)
            .unwrap_or_default()
    }
}

#[derive(Debug)]
pub enum Body<'a> {
    Data(&'a [u8]),
    Event(Box<Observation>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Observation {
    Close,
    Signal {
        signal: i32,
    },
    Exit(Exit),
    SpawnFailed {
        #[serde(default)]
        error: String,
    },
    Tick {
        #[serde(serialize_with = "microseconds")]
        wall: DateTime<Utc>,
    },
    Stall,
    /// The stream that had stalled moves again.
    Resumed,
    /// The process whose `exit` came before was a launcher, and a process that it left behind writes to stdout.
    Outlived,
    /// The capture could not be written any further. The session went on without it.
    RecordingFailed {
        #[serde(default)]
        error: String,
    },
    /// A hook inside the server saw this text on its way to stdout.
    Write {
        written: String,
        origin: Vec<SourceFrame>,
    },
    /// Tapline, as the client, stopped waiting for its open requests.
    GaveUp,
    Experiment(Experiment),
    HttpRequest(RequestHead),
    HttpResponse(ResponseHead),
    HttpFailure(Failure),
    /// A compressed body as it crossed the wire. The data records beside it hold what it decodes to.
    Encoded {
        wire: String,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceFrame {
    pub file: String,
    pub line: u32,
    #[serde(default)]
    pub function: String,
    /// It is in the server's own code, even if that is an installed package.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub own: bool,
    /// The text of that line, as it was when the write happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

/// What the doctor saw when it started the server again with one thing changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Experiment {
    pub change: Change,
    pub answered: bool,
    /// The revision that was asked for, or the variables that the server needed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub with: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    NoProbe,
    LengthPrefix,
    ClosedInput,
    FullEnvironment,
    Revision,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Headers(pub Vec<(String, String)>);

impl Headers {
    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0
            .iter()
            .filter(move |(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// `Content-Type` in lower case, without its parameters.
    pub fn media_type(&self) -> String {
        self.get("content-type")
            .and_then(|value| value.split(';').next())
            .unwrap_or("")
            .trim()
            .to_ascii_lowercase()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RequestHead {
    pub method: String,
    pub path: String,
    pub headers: Headers,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ResponseHead {
    pub status: u16,
    pub headers: Headers,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub during: Phase,
    #[serde(default)]
    pub error: String,
}

/// How far an HTTP exchange had come when it failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// The proxy refused the request.
    Admission,
    Connect,
    Tls,
    #[serde(other)]
    Transfer,
}
