//! Reports a name that comes twice in one listing of tools or prompts.

use rustc_hash::FxHashMap;

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "duplicate-name",
    severity: Severity::Warning,
    role: Role::specific(Concern::Sequence),
    summary: "Two tools, or two prompts, in one listing have the same name.",
    explanation: "A request names its tool or prompt, so only one of the two can be reached. Hosts \
        drop one of them, or pass both to a model API that refuses the request.",
    fix: "Give each one a name of its own, and list it only once.",
    spec: "2026-07-28/server/tools#tool-names",
};

/// The definition of each name on a listing's pages so far.
type Definitions = FxHashMap<String, String>;

/// Follows each listing from page to page.
#[derive(Default)]
pub struct Detector {
    paging: Paging<Definitions>,
    /// The last notification that a list changed.
    last_change: Option<EventId>,
}

/// What a listing holds.
#[derive(Clone, Copy, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum ItemKind {
    Tool,
    Prompt,
}

impl ItemKind {
    /// The items of this kind on a page.
    fn items(self, page: Node<'_>) -> impl Iterator<Item = Node<'_>> {
        let key = match self {
            Self::Tool => "tools",
            Self::Prompt => "prompts",
        };
        page.get(key).into_iter().flat_map(Node::items)
    }
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        let kind = match message.method {
            mcp::LIST_TOOLS => ItemKind::Tool,
            "prompts/list" => ItemKind::Prompt,
            mcp::TOOLS_CHANGED | mcp::PROMPTS_CHANGED => {
                self.last_change = Some(message.event);
                return;
            }
            _ => return,
        };
        self.paging.follow(session, message, |listing, page| {
            // If the list has changed since the first page was asked for, an item may have moved to
            // a later page. Its name would come twice, so the earlier pages are forgotten.
            let has_changed = self.last_change > Some(session.call(listing.first).request);
            if has_changed || is_repeated_page(&listing.state, kind, page) {
                listing.state.clear();
            }
            for item in kind.items(page) {
                if let Some(name) = add_item(session, &mut listing.state, item) {
                    report(message, kind, name, out);
                }
            }
        });
    }
}

/// Whether a page comes again whole. That is a loop, which has a rule of its own.
fn is_repeated_page(definitions: &Definitions, kind: ItemKind, page: Node) -> bool {
    kind.items(page).all(|item| is_known(definitions, item))
}

fn is_known(definitions: &Definitions, item: Node) -> bool {
    let Some(name) = item.text_at("name") else {
        return false;
    };
    definitions
        .get(&*name)
        .is_some_and(|definition| definition == item.raw())
}

/// Adds an item to the definitions, and returns its name if an earlier item had that too.
fn add_item<'a>(
    session: &Session,
    definitions: &mut Definitions,
    item: Node<'a>,
) -> Option<Node<'a>> {
    let node = item.get("name")?;
    let name = node.as_str()?;
    let earlier = definitions.insert(name.to_string(), item.raw().to_owned());
    // Names that differed may look the same once they are masked.
    if earlier.is_none() || session.strings().is_masked(&name) {
        return None;
    }
    Some(node)
}

fn report(message: &Message, kind: ItemKind, name_node: Node, out: &mut Findings) {
    let name = name_node.as_str().unwrap_or_default();
    out.add(&RULE, (kind, &name), message.event, |finding| {
        let label = "already in this listing";
        finding
            .says(format!(
                "the server lists more than one {kind} with the name {}",
                quote(&*name)
            ))
            .shows(Excerpt::node(message.event, name_node, label))
    });
}
