//! The revisions of MCP and the names that they give to things.

use std::borrow::Cow;

use super::json::Node;
use super::{Side, shape};

pub const META_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const META_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const META_CLIENT: &str = "io.modelcontextprotocol/clientInfo";
pub const META_SERVER: &str = "io.modelcontextprotocol/serverInfo";
pub const META_SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
pub const META_TASK: &str = "io.modelcontextprotocol/related-task";
/// The lowest level of log message that a request asks for.
pub const META_LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";

/// The extension that has tasks from 2026-07-28 on.
pub const TASKS: &str = "io.modelcontextprotocol/tasks";
/// The extension for interfaces that a host shows.
pub const APPS: &str = "io.modelcontextprotocol/ui";
/// Where a server of 2025-11-25 declares that tools may be called as tasks.
pub const TOOL_TASKS: &[&str] = &["tasks", "requests", "tools", "call"];

pub const SESSION_HEADER: &str = "mcp-session-id";

pub const INITIALIZE: &str = "initialize";
pub const INITIALIZED: &str = "notifications/initialized";
pub const DISCOVER: &str = "server/discover";
pub const CALL_TOOL: &str = "tools/call";
pub const LIST_TOOLS: &str = "tools/list";
pub const LISTEN: &str = "subscriptions/listen";
pub const CANCELLED: &str = "notifications/cancelled";
pub const PROGRESS: &str = "notifications/progress";
/// The first message of a subscription.
pub const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
/// Says that the list of tools has changed.
pub const TOOLS_CHANGED: &str = "notifications/tools/list_changed";
/// Says that the list of prompts has changed.
pub const PROMPTS_CHANGED: &str = "notifications/prompts/list_changed";
/// Says that the list of resources or of their templates has changed.
pub const RESOURCES_CHANGED: &str = "notifications/resources/list_changed";

/// Each listing method with the capability that declares it and the key of its items.
pub const LISTINGS: [(&str, &str, &str); 4] = [
    (LIST_TOOLS, "tools", "tools"),
    ("resources/list", "resources", "resources"),
    ("resources/templates/list", "resources", "resourceTemplates"),
    ("prompts/list", "prompts", "prompts"),
];

/// What a request calls an item of a listing: its name, or a resource's URI.
pub fn listed_name(item: Node<'_>) -> Option<Cow<'_, str>> {
    ["uri", "uriTemplate", "name"]
        .into_iter()
        .find_map(|key| item.text_at(key))
}

/// A published revision, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Revision {
    Nov2024,
    Mar2025,
    Jun2025,
    Nov2025,
    Jul2026,
}

impl Revision {
    pub const ALL: [Self; 5] = [
        Self::Nov2024,
        Self::Mar2025,
        Self::Jun2025,
        Self::Nov2025,
        Self::Jul2026,
    ];
    pub const NEWEST: Self = Self::Jul2026;
    pub const NEWEST_WITH_HANDSHAKE: Self = Self::Nov2025;

    pub fn parse(version: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|revision| revision.name() == version)
    }

    pub fn name(self) -> &'static str {
        [
            "2024-11-05",
            "2025-03-26",
            "2025-06-18",
            "2025-11-25",
            "2026-07-28",
        ][self as usize]
    }
}

/// Whether a version, known or not, is of the era that has no handshake.
pub fn is_modern(version: &str) -> bool {
    version >= Revision::Jul2026.name()
        && (Revision::parse(version).is_some() || version.parse::<chrono::NaiveDate>().is_ok())
}

/// Whether any revision has this method.
pub fn is_method(method: &str) -> bool {
    Revision::ALL
        .into_iter()
        .rev()
        .any(|revision| shape::method(revision, method).is_some())
}

/// Whether MCP gives this method to the other side alone.
pub fn is_foreign(method: &str, side: Side) -> bool {
    let mut known = Revision::ALL
        .into_iter()
        .filter_map(|revision| shape::method(revision, method))
        .peekable();
    known.peek().is_some() && known.all(|method| method.sender == Some(side.other()))
}

/// Requests that a person answers, and that may therefore take any time.
pub fn waits_on_person(method: &str) -> bool {
    matches!(method, "elicitation/create" | "sampling/createMessage")
}

/// Requests that stay open by design.
pub fn is_long_lived(method: &str) -> bool {
    matches!(method, LISTEN | "tasks/result")
}

/// The parameter that names what a request is about, which `Mcp-Name` repeats over HTTP.
pub fn subject_key(method: &str) -> Option<&'static str> {
    match method {
        CALL_TOOL | "prompts/get" => Some("name"),
        "resources/read" => Some("uri"),
        _ => None,
    }
}

/// Whether this response to `method` says that a task is still at work.
pub fn is_unfinished_poll(method: &str, response: Node) -> bool {
    method == "tasks/get"
        && response
            .at(&["result", "status"])
            .is_some_and(|status| status.is("working"))
}
