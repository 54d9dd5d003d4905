use rustc_hash::FxHashMap;

use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "duplicate-name",
    severity: Severity::Warning,
    summary: "Two tools, or two prompts, in one listing have the same name.",
    explanation: "A request names its tool or prompt, so only one of the two can be reached. Hosts drop one of them, \
        or pass both to a model API that refuses the request.",
    fix: "Give each one a name of its own, and list it only once.",
    spec: "2026-07-28/server/tools#tool-names",
};

/// The definition of each name on a listing's pages so far.
type Definitions = FxHashMap<String, String>;

#[derive(Default)]
pub struct Detector {
    paging: Paging<Definitions>,
    /// The last notification that a list changed.
    last_change: Option<EventId>,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        let (key, noun) = match message.method {
            mcp::LIST_TOOLS => ("tools", "tool"),
            "prompts/list" => ("prompts", "prompt"),
            mcp::TOOLS_CHANGED | mcp::PROMPTS_CHANGED => {
                self.last_change = Some(message.event);
                return;
            }
            _ => return,
        };
        self.paging.follow(session, message, |listing, result| {
            let items = || result.get(key).into_iter().flat_map(Node::items);
            // A change can move an item to the next page. A page that comes again whole is a loop, with its own rule.
            let has_changed = self.last_change > Some(session.call(listing.first).request);
            if has_changed || items().all(|item| is_known(&listing.state, item)) {
                listing.state.clear();
            }
            for item in items() {
                let Some(node) = item.get("name") else {
                    continue;
                };
                let Some(name) = node.as_str() else { continue };
                let is_new = listing
                    .state
                    .insert(name.to_string(), item.raw().to_owned())
                    .is_none();
                if is_new || session.strings().is_masked(&name) {
                    continue;
                }
                out.add(&RULE, (noun, &name), message.event, |finding| {
                    finding
                        .says(format!(
                            "the server lists more than one {noun} with the name {}",
                            quote(&*name)
                        ))
                        .shows(Excerpt::node(
                            message.event,
                            node,
                            "already in this listing",
                        ))
                });
            }
        });
    }
}

fn is_known(definitions: &Definitions, item: Node) -> bool {
    let known = item
        .text_at("name")
        .and_then(|name| definitions.get(&*name));
    known.is_some_and(|definition| definition == item.raw())
}
