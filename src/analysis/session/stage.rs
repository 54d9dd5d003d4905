//! The stages of a session, and how far this one has come.

use serde::Serialize;
use strum::IntoStaticStr;

use crate::protocol::mcp;

/// A part of a session's life. A verdict says in which one things went wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Stage {
    /// Before the client's first message.
    #[default]
    Start,
    /// The two sides look for a version to speak.
    Handshake,
    /// The client asks what the server offers.
    Listing,
    /// The client uses what is offered.
    Call,
    /// The client leaves.
    Shutdown,
}

impl Stage {
    /// In the order in which a session goes through them.
    pub const ALL: [Self; 5] = [
        Self::Start,
        Self::Handshake,
        Self::Listing,
        Self::Call,
        Self::Shutdown,
    ];

    /// The word for it in reports.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The stage that a client's message marks, if it marks one.
    pub fn of(method: &str) -> Option<Self> {
        match method {
            // The commonest method is spared the search below.
            mcp::CALL_TOOL => return Some(Self::Call),
            mcp::INITIALIZE | mcp::INITIALIZED | mcp::DISCOVER => return Some(Self::Handshake),
            // These may come at any stage.
            "ping" | "logging/setLevel" | mcp::LISTEN => return None,
            _ => {}
        }
        if mcp::LISTINGS.iter().any(|listing| listing.method == method) {
            Some(Self::Listing)
        } else if method.starts_with("notifications/") {
            None
        } else {
            Some(Self::Call)
        }
    }
}

/// How far a session has come.
#[derive(Default)]
pub(super) struct Stages {
    furthest: Stage,
    served: [bool; Stage::ALL.len()],
}

impl Stages {
    /// The latest stage that a message has marked.
    pub fn furthest(&self) -> Stage {
        self.furthest
    }

    /// Notes an event of this stage.
    pub fn reach(&mut self, stage: Stage) {
        self.furthest = self.furthest.max(stage);
    }

    /// Whether a request of this stage has got a result.
    pub fn was_served(&self, stage: Stage) -> bool {
        self.served[stage as usize]
    }

    /// Notes a result for a request of this stage.
    pub fn note_served(&mut self, stage: Stage) {
        self.served[stage as usize] = true;
    }
}
