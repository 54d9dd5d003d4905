//! Reports a tool whose definition differs between two listings, with no notification in between.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "tool-changed",
    severity: Severity::Warning,
    role: Role::specific(Concern::Sequence),
    summary: "A tool's definition changed with no notice.",
    explanation: "Hosts keep the definitions that they listed, and users approve tools by them. A \
        change must be announced with `notifications/tools/list_changed`. From 2026-07-28 on, only \
        a client that has subscribed to that is told.",
    fix: "Send notifications/tools/list_changed when a tool changes, or keep definitions the same \
        for the whole session.",
    spec: "2026-07-28/server/tools#list-changed-notification",
};

/// Compares each listed tool with what was last listed under its name.
#[derive(Default)]
pub struct Detector {
    /// Each tool's last definition, by HTTP session and name.
    known: FxHashMap<(u32, String), Definition>,
    /// The names on each listing's pages so far.
    paging: Paging<FxHashSet<String>>,
    /// Where the server agreed to tell each subscription that its tools change.
    subscriptions: FxHashMap<CallId, EventId>,
}

/// A tool as it was listed.
struct Definition {
    json: String,
    listed_by: CallId,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        let Some(call) = message.call else { return };
        if acknowledges_tool_changes(message) {
            self.subscriptions.insert(call, message.event);
        }
        if message.method != mcp::LIST_TOOLS {
            return;
        }
        for (name, tool) in self.new_in_listing(session, message) {
            let definition = Definition {
                json: tool.raw().to_owned(),
                listed_by: call,
            };
            let key = (message.scope, name.to_string());
            // The new definition is stored in any case. Texts that differ may still mean the same,
            // which `changed_keys` finds out.
            if let Some(earlier) = self.known.insert(key, definition)
                && earlier.json != tool.raw()
                && self.failed_to_announce(session, earlier.listed_by)
            {
                report_changes(message, &name, &changed_keys(&earlier.json, tool), out);
            }
        }
    }
}

impl Detector {
    /// The tools on a page, by name, without those whose name the listing has had already. A name
    /// that comes twice in one listing is no change, and has a rule of its own.
    fn new_in_listing<'a>(
        &mut self,
        session: &Session,
        message: &Message<'a>,
    ) -> Vec<(Cow<'a, str>, Node<'a>)> {
        let mut tools = Vec::new();
        self.paging.follow(session, message, |listing, _| {
            for tool in listed_tools(message) {
                if let Some(name) = tool.text_at("name")
                    && listing.state.insert(name.to_string())
                {
                    tools.push((name, tool));
                }
            }
        });
        tools
    }

    /// Whether the server could have announced a change since the listing `earlier`, and did not.
    fn failed_to_announce(&self, session: &Session, earlier: CallId) -> bool {
        let earlier = session.call(earlier);
        let was_announced = session.catalog.tools_changed > Some(earlier.request);
        if was_announced {
            return false;
        }
        // In the newest revision a server can tell only a client that has subscribed. One that
        // declares no `listChanged` has no such excuse, since it would never tell.
        let needs_subscription = earlier.revision == Some(Revision::NEWEST);
        let never_tells = session.opening.server.declares(&["tools", "listChanged"]) == Some(false);
        !needs_subscription || never_tells || self.is_subscribed_since(session, earlier)
    }

    /// Whether a subscription to changes of tools has been open ever since `listing` was answered.
    fn is_subscribed_since(&self, session: &Session, listing: &Call) -> bool {
        session
            .open_calls(Side::Client)
            .filter_map(|call| self.subscriptions.get(&call))
            .any(|&acknowledged| Some(acknowledged) < listing.response)
    }
}

fn acknowledges_tool_changes(message: &Message) -> bool {
    if !message.is_notification(mcp::ACKNOWLEDGED) {
        return false;
    }
    let Some(topics) = message.envelope.param("notifications") else {
        return false;
    };
    topics.get("toolsListChanged").is_some_and(Node::is_true)
}

/// The keys, apart from `_meta`, whose values differ between two definitions.
fn changed_keys(before: &str, tool: Node) -> Vec<String> {
    let Ok(Value::Object(old)) = serde_json::from_str(before) else {
        return Vec::new();
    };
    let Some(Value::Object(new)) = tool.to_value() else {
        return Vec::new();
    };
    let added = new.keys().filter(|key| !old.contains_key(*key));
    old.keys()
        .chain(added)
        .filter(|key| *key != "_meta" && old.get(*key) != new.get(*key))
        .cloned()
        .collect()
}

/// Reports the `keys` of the tool `name` that changed, if there are any.
fn report_changes(message: &Message, name: &str, keys: &[String], out: &mut Findings) {
    if keys.is_empty() {
        return;
    }
    out.add(&RULE, name, message.event, |finding| {
        finding.says(format!(
            "the tool {} changed its {} between two listings, with no \
             notifications/tools/list_changed",
            quote(name),
            keys.join(" and ")
        ))
    });
}
