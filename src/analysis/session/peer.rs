//! One side of a session, as it described itself.

use super::EventId;
use crate::base::text;
use crate::protocol::json::{Json, Node};

/// In bytes: how much of a name and version is shown.
const LONGEST_DESCRIPTION: usize = 80;

/// The name, version and capabilities that a client or a server gave last.
#[derive(Clone, Debug, Default)]
pub struct Peer {
    /// The program's name.
    pub name: Option<String>,
    /// The program's own version, not the protocol's.
    pub version: Option<String>,
    /// The whole `capabilities` object.
    pub capabilities: Option<Json>,
    /// Where it declared them.
    pub event: Option<EventId>,
}

impl Peer {
    /// Whether it declares the capability at this path. `None` while it has not said.
    pub fn declares(&self, path: &[&str]) -> Option<bool> {
        let value = self.capabilities.as_ref()?.root().at(path);
        Some(value.is_some_and(|value| !matches!(value.raw(), "false" | "null")))
    }

    /// Its name and version, safe to print.
    pub fn describe(&self) -> Option<String> {
        let name = self.name.as_ref()?;
        let version = self.version.as_deref().unwrap_or("");
        let words = format!("{name} {version}");
        Some(text::clip(words.trim_end(), LONGEST_DESCRIPTION))
    }

    /// Takes in what it says in `event`. What it leaves out there stays as it was.
    pub(super) fn update(
        &mut self,
        event: EventId,
        info: Option<Node>,
        capabilities: Option<Node>,
    ) {
        if let Some(info) = info {
            self.name = info.text_at("name").map(String::from);
            self.version = info.text_at("version").map(String::from);
        }
        if let Some(capabilities) = capabilities {
            self.capabilities = Json::parse(capabilities.raw());
            self.event = Some(event);
        }
    }
}
