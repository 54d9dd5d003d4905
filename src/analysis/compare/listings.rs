//! What a server offers at the end of a capture, read from the pages of its listings.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::Comparer;
use crate::analysis::Loaded;
use crate::analysis::session::{Caller, EventId, Kind, Session};
use crate::protocol::json::{Json, Node};
use crate::protocol::jsonrpc::Envelope;
use crate::protocol::{Side, mcp};

/// The tools, resources and prompts that are left once the removed ones are taken out.
pub struct Offers {
    /// For each of `mcp::LISTINGS`, the newest definition of each name.
    listings: [BTreeMap<String, Json>; mcp::LISTINGS.len()],
}

impl Offers {
    /// Reads every page that the server sent.
    pub fn read(loaded: &Loaded) -> Self {
        let session = &loaded.session;
        let mut messages = loaded.messages();
        let heads = messages.heads();
        let listings = mcp::LISTINGS.map(|(method, capability, key)| {
            let mut history = History::default();
            for (id, call) in (0..).zip(&session.calls) {
                if call.side != Side::Client || session.method(id) != method {
                    continue;
                }
                let Some(request) = messages.json(call.request) else {
                    continue;
                };
                let Some(response) = call.response.and_then(|response| messages.json(response))
                else {
                    continue;
                };
                let Some(result) = response.root().get("result") else {
                    continue;
                };
                let Some(items) = result.get(key) else {
                    continue;
                };
                let head = heads.get(&session.request(id).conn).map(|(head, _)| head);
                let cursor = Envelope::of(request.root())
                    .param("cursor")
                    .and_then(Node::as_str);
                history.add(Page {
                    caller: Caller::of_request(session, call.scope, head),
                    request: call.request,
                    cursor: cursor.map(String::from),
                    next: result.text_at("nextCursor").map(String::from),
                    items,
                });
            }
            history.remaining(&announcements(session, capability))
        });
        Self { listings }
    }

    /// The definitions that belong to a capability, such as `resources`, by name.
    pub fn definitions(&self, capability: &str, comparer: &Comparer) -> BTreeMap<String, Value> {
        let listings = mcp::LISTINGS.iter().zip(&self.listings);
        let items = listings
            .filter(|((_, owner, _), _)| *owner == capability)
            .flat_map(|(_, items)| items);
        items
            .map(|(name, definition)| (name.clone(), comparer.value(definition.root())))
            .collect()
    }
}

/// The notifications which say that a capability's list has changed.
fn announcements(session: &Session, capability: &str) -> Vec<EventId> {
    let method = format!("notifications/{capability}/list_changed");
    let notifications = (0..)
        .zip(&session.events)
        .filter(|(_, event)| event.kind == Kind::Notification);
    notifications
        .filter(|(_, event)| session.names[event.method] == *method)
        .map(|(id, _)| id)
        .collect()
}

struct Page<'a> {
    caller: Caller,
    request: EventId,
    cursor: Option<String>,
    next: Option<String>,
    items: Node<'a>,
}

/// The pages of one listing method, in the order of their requests.
#[derive(Default)]
struct History {
    definitions: BTreeMap<String, Json>,
    /// Each client may be offered other items, so one's listing removes nothing from another's.
    views: HashMap<Caller, View>,
    /// The listings that began at the first page and have more to come, by their next cursor.
    unfinished: HashMap<(Caller, String), View>,
    /// Where the newest complete listing began.
    last_complete: Option<EventId>,
}

#[derive(Default)]
struct View {
    names: BTreeSet<String>,
    /// For a client, its newest request. For a listing, its first.
    request: EventId,
}

impl History {
    fn add(&mut self, page: Page) {
        let mut names = Vec::new();
        for item in page.items.items() {
            let Some(name) = mcp::listed_name(item) else {
                continue;
            };
            self.definitions
                .extend(Json::parse(item.raw()).map(|definition| (name.to_string(), definition)));
            names.push(name.into_owned());
        }
        let view = self.views.entry(page.caller).or_default();
        view.names.extend(names.iter().cloned());
        view.request = page.request;

        let listing = match page.cursor {
            None => Some(View {
                names: BTreeSet::new(),
                request: page.request,
            }),
            Some(cursor) => self.unfinished.remove(&(page.caller, cursor)),
        };
        // Only a listing that was read from its first page to its last shows what is gone.
        let Some(mut listing) = listing else { return };
        listing.names.extend(names);
        if let Some(next) = page.next {
            self.unfinished.insert((page.caller, next), listing);
        } else {
            view.names = listing.names;
            self.last_complete = self.last_complete.max(Some(listing.request));
        }
    }

    /// What a client was told before an announced change is out of date once any client has listed everything again.
    fn remaining(mut self, announcements: &[EventId]) -> BTreeMap<String, Json> {
        let outdated_before = announcements
            .iter()
            .copied()
            .rfind(|&event| Some(event) < self.last_complete);
        let current = self
            .views
            .values()
            .filter(|view| Some(view.request) > outdated_before);
        let names: BTreeSet<&String> = current.flat_map(|view| &view.names).collect();
        self.definitions.retain(|name, _| names.contains(name));
        self.definitions
    }
}
