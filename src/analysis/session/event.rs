//! One row of the timeline. Kept small, since there may be millions: the bytes stay in the capture.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::CallId;
use crate::capture::{Place, Stream};
use crate::protocol::framing::{Damage, decode};
use crate::protocol::{Side, mcp, sse};

/// An index into `Session::events`. People see it plus one.
pub type EventId = u32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    Request,
    Response,
    Notification,
    Stray,
    Stderr,
    /// Part of an HTTP body that is no new message, such as an error page, or a message that a resumed stream repeats.
    Body,
    #[default]
    Process,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Request => "request",
            Self::Response => "response",
            Self::Notification => "notification",
            Self::Stray => "stray",
            Self::Stderr => "stderr",
            Self::Body | Self::Process => "process",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    #[default]
    Start,
    Handshake,
    Listing,
    Call,
    Shutdown,
}

impl Stage {
    pub const ALL: [Self; 5] = [
        Self::Start,
        Self::Handshake,
        Self::Listing,
        Self::Call,
        Self::Shutdown,
    ];

    pub fn name(self) -> &'static str {
        ["start", "handshake", "listing", "call", "shutdown"][self as usize]
    }

    /// The stage that a client's message marks, if it marks one.
    pub fn of(method: &str) -> Option<Self> {
        match method {
            mcp::CALL_TOOL => Some(Self::Call),
            mcp::INITIALIZE | mcp::INITIALIZED | mcp::DISCOVER => Some(Self::Handshake),
            _ if mcp::LISTINGS.iter().any(|(listing, ..)| *listing == method) => {
                Some(Self::Listing)
            }
            "ping" | "logging/setLevel" | mcp::LISTEN => None,
            _ if method.starts_with("notifications/") => None,
            _ => Some(Self::Call),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Event {
    pub t: u64,
    pub place: Place,
    /// The line of the capture in which it starts.
    pub line: u32,
    /// The HTTP exchange, or 0.
    pub conn: u32,
    /// The call that it is a half of or, for a notification, belongs to.
    pub call: Option<CallId>,
    /// A message's method (a response has its request's), or the words for a process event.
    pub method: Name,
    pub(super) id_start: u32,
    pub(super) id_len: u16,
    pub damage: Damage,
    pub from: Option<Stream>,
    pub kind: Kind,
    pub stage: Stage,
    /// An error response, or a result with `isError`.
    pub failed: bool,
    /// Its bytes are a server-sent event.
    pub is_sse: bool,
}

impl Event {
    pub fn side(&self) -> Option<Side> {
        Stream::side(self.from?)
    }

    pub fn is_message(&self) -> bool {
        matches!(
            self.kind,
            Kind::Request | Kind::Response | Kind::Notification
        )
    }

    /// What the sender meant by this event's bytes.
    pub fn text(&self, bytes: &[u8]) -> String {
        if self.is_sse {
            decode(&sse::data(bytes)).into_owned()
        } else {
            decode(bytes).into_owned()
        }
    }
}

/// A string that is stored once. The default is the empty string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name(pub u32);

pub struct Names {
    texts: Vec<Box<str>>,
    known: FxHashMap<Box<str>, Name>,
}

impl Default for Names {
    fn default() -> Self {
        Self {
            texts: vec!["".into()],
            known: FxHashMap::default(),
        }
    }
}

impl Names {
    pub fn intern(&mut self, text: &str) -> Name {
        // Every response comes here with no method, and memcmp is slow on an empty string's dangling pointer.
        if text.is_empty() {
            return Name::default();
        }
        let text = &text[..text.floor_char_boundary(400)];
        if let Some(&name) = self.known.get(text) {
            return name;
        }
        let name = Name(self.texts.len() as u32);
        self.texts.push(text.into());
        self.known.insert(text.into(), name);
        name
    }
}

impl std::ops::Index<Name> for Names {
    type Output = str;

    fn index(&self, name: Name) -> &str {
        &self.texts[name.0 as usize]
    }
}
