//! Whose a record is.

use serde::{Deserialize, Serialize};

use crate::protocol::Side;

/// One of the runs of bytes that a session has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stream {
    /// What the client sends: the server's stdin, or the bodies of requests.
    Client,
    /// What the server sends: its stdout, or the bodies of responses.
    Server,
    /// The server's log.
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
    /// The stream that a record's `from` names.
    #[inline]
    pub(super) fn named(name: &[u8]) -> Option<Self> {
        [Self::Client, Self::Server, Self::Stderr]
            .into_iter()
            .find(|stream| stream.name().as_bytes() == name)
    }

    /// The side whose messages it carries. Stderr carries none.
    pub fn side(self) -> Option<Side> {
        match self {
            Self::Client => Some(Side::Client),
            Self::Server => Some(Side::Server),
            Self::Stderr => None,
        }
    }

    /// What a record's `from` calls it.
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
    /// The stream, unless the record is about the process or the recording as a whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Stream>,
    /// The number of the HTTP exchange, within which bytes are framed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conn: Option<u32>,
    /// The number of the HTTP session, within which requests are paired. It defaults to `conn`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<u32>,
}

impl Channel {
    /// The channel of what belongs to no stream, such as an exit or a tick.
    pub const PROCESS: Self = Self {
        from: None,
        conn: None,
        session: None,
    };

    /// The stream and the exchange, which is 0 on stdio. Data records with equal keys join into one
    /// run of bytes.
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
