use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "tool-changed",
    severity: Severity::Warning,
    summary: "A tool's definition changed with no notice.",
    explanation: "Hosts keep the definitions that they listed, and users approve tools by them. A change must be \
        announced with `notifications/tools/list_changed`. From 2026-07-28 on, only a client that has subscribed \
        to that is told.",
    fix: "Send notifications/tools/list_changed when a tool changes, or keep definitions the same for the \
        whole session.",
    spec: "2026-07-28/server/tools#list-changed-notification",
};

#[derive(Default)]
pub struct Detector {
    /// Each tool's definition in each session, and the call that listed it.
    known: FxHashMap<(u32, String), (String, CallId)>,
    /// The names on each listing's pages so far.
    paging: Paging<FxHashSet<String>>,
    /// Where the server agreed to tell each subscription that its tools change.
    subscriptions: FxHashMap<CallId, EventId>,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        let Some(call) = message.call else { return };
        if message.is_notification(mcp::ACKNOWLEDGED) {
            let topic = message
                .envelope
                .param("notifications")
                .and_then(|topics| topics.get("toolsListChanged"));
            if topic.is_some_and(Node::is_true) {
                self.subscriptions.insert(call, message.event);
            }
        }
        if message.method != mcp::LIST_TOOLS {
            return;
        }
        // A name that comes twice in one listing is no change, and has a rule of its own.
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
        for (name, tool) in tools {
            let earlier = self.known.insert(
                (message.scope, name.to_string()),
                (tool.raw().to_owned(), call),
            );
            let Some((before, listed_by)) = earlier else {
                continue;
            };
            let was_announced =
                session.catalog.tools_changed > Some(session.call(listed_by).request);
            if before == tool.raw() || was_announced || self.could_not_tell(session, listed_by) {
                continue;
            }
            let changed = changed_keys(&before, tool);
            if changed.is_empty() {
                continue;
            }
            out.add(&RULE, &name, message.event, |finding| {
                finding.says(format!(
                    "the tool {} changed its {} between two listings, with no notifications/tools/list_changed",
                    quote(&*name),
                    changed.join(" and ")
                ))
            });
        }
    }
}

impl Detector {
    /// Whether, at some time since the listing `earlier`, no subscription allowed the server to announce a change.
    fn could_not_tell(&self, session: &Session, earlier: CallId) -> bool {
        let earlier = session.call(earlier);
        let never_tells = session.opening.server.declares(&["tools", "listChanged"]) == Some(false);
        if earlier.revision != Some(Revision::NEWEST) || never_tells {
            return false;
        }
        let mut open = session
            .open_calls(Side::Client)
            .filter_map(|call| self.subscriptions.get(&call));
        !open.any(|&since| Some(since) < earlier.response)
    }
}

fn changed_keys(before: &str, tool: Node) -> Vec<String> {
    let Ok(Value::Object(old)) = serde_json::from_str(before) else {
        return Vec::new();
    };
    let Some(Value::Object(new)) = tool.to_value() else {
        return Vec::new();
    };
    let keys = old
        .keys()
        .chain(new.keys().filter(|key| !old.contains_key(*key)));
    keys.filter(|key| *key != "_meta" && old.get(*key) != new.get(*key))
        .cloned()
        .collect()
}
