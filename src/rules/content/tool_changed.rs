use crate::rules::prelude::*;
use rustc_hash::FxHashMap;
use serde_json::Value;

pub static RULE: Rule = Rule {
    id: "tool-changed",
    severity: Severity::Warning,
    summary: "A tool's definition changed with no notice.",
    explanation: "Hosts keep the definitions that they listed, and users approve tools by them. A change must be \
        announced with `notifications/tools/list_changed`.",
    fix: "Send notifications/tools/list_changed when a tool changes, or keep definitions the same for the \
        whole session.",
    spec: "2026-07-28/server/tools#list-changed-notification",
};

#[derive(Default)]
pub struct Detector {
    /// Each tool's definition in each session, and the request that listed it.
    known: FxHashMap<(u32, String), (String, EventId)>,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        for tool in listed_tools(message) {
            let (Some(name), Some(call)) = (tool.text_at("name"), message.call) else { continue };
            let listed = (tool.raw().to_owned(), session.call(call).request);
            let Some((before, asked_at)) = self.known.insert((message.scope, name.to_string()), listed) else {
                continue;
            };
            // In the newer era only a subscriber is told of changes.
            let could_not_tell = || {
                message.revision == Some(Revision::NEWEST)
                    && session.opening.server.declares(&["tools", "listChanged"]) == Some(true)
                    && !session.open_calls(Side::Client).any(|open| session.method(open) == mcp::LISTEN)
            };
            if before == tool.raw() || session.catalog.tools_changed > Some(asked_at) || could_not_tell() {
                continue;
            }
            let (Ok(Value::Object(old)), Some(Value::Object(new))) = (serde_json::from_str(&before), tool.to_value())
            else {
                continue;
            };
            let keys = old.keys().chain(new.keys().filter(|key| !old.contains_key(*key)));
            let changed: Vec<&str> =
                keys.filter(|key| *key != "_meta" && old.get(*key) != new.get(*key)).map(String::as_str).collect();
            if !changed.is_empty() {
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
}
