//! What a server offers at the end of a capture, read from the pages of its listings.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::Comparer;
use crate::analysis::session::{CallId, Caller, EventId, Kind, Session};
use crate::analysis::{Heads, Loaded, Messages};
use crate::protocol::json::{Json, Node};
use crate::protocol::jsonrpc::Envelope;
use crate::protocol::{Side, mcp};

/// The newest definition of each name.
type Definitions = BTreeMap<String, Json>;

/// The tools, resources and prompts that are left once the removed ones are taken out.
pub struct Offers {
    /// One for each of [`mcp::LISTINGS`].
    listings: [Offered; mcp::LISTINGS.len()],
}

/// What one listing method offers.
struct Offered {
    /// The capability that declares the method.
    capability: &'static str,
    definitions: Definitions,
}

impl Offers {
    /// Reads every page that the server sent.
    pub fn read(loaded: &Loaded) -> Self {
        let mut messages = loaded.messages();
        let mut reader = PageReader {
            session: &loaded.session,
            heads: messages.heads(),
            messages,
        };
        let listings = mcp::LISTINGS.map(
            |mcp::Listing {
                 method,
                 capability,
                 key,
             }| {
                let announcements = announcements(&loaded.session, capability);
                Offered {
                    capability,
                    definitions: reader.history(method, key).remaining(&announcements),
                }
            },
        );
        Self { listings }
    }

    /// The definitions that belong to a capability, such as `resources`, by name.
    pub fn definitions(&self, capability: &str, comparer: &Comparer) -> BTreeMap<String, Value> {
        self.listings
            .iter()
            .filter(|offered| offered.capability == capability)
            .flat_map(|offered| &offered.definitions)
            .map(|(name, definition)| (name.clone(), comparer.value(definition.root())))
            .collect()
    }
}

/// The notifications which say that a capability's list has changed.
fn announcements(session: &Session, capability: &str) -> Vec<EventId> {
    let method = format!("notifications/{capability}/list_changed");
    let mut found = Vec::new();
    for (id, event) in (0..).zip(&session.events) {
        if event.kind == Kind::Notification && session.names[event.method] == *method {
            found.push(id);
        }
    }
    found
}

/// One result of a listing method, with what its request said.
struct Page {
    caller: Caller,
    request: EventId,
    /// The cursor that it was asked for with. A first page has none.
    cursor: Option<String>,
    /// The cursor of the next page. A last page has none.
    next: Option<String>,
    /// Each item's name and definition.
    items: Vec<(String, Json)>,
}

/// Reads pages back from a capture.
struct PageReader<'a> {
    session: &'a Session,
    messages: Messages<'a>,
    heads: Heads,
}

impl PageReader<'_> {
    /// Reads all pages of one method, whose results have their items under `key`.
    fn history(&mut self, method: &str, key: &str) -> History {
        let session = self.session;
        let mut history = History::default();
        for (id, call) in (0..).zip(&session.calls) {
            if call.side == Side::Client
                && session.method(id) == method
                && let Some(page) = self.page(id, key)
            {
                history.add(page);
            }
        }
        history
    }

    /// The page that a call got, if it got one.
    fn page(&mut self, id: CallId, key: &str) -> Option<Page> {
        let call = self.session.call(id);
        let request = self.messages.json(call.request)?;
        let response = self.messages.json(call.response?)?;
        let result = response.root().get("result")?;
        let items = result.get(key)?.items();
        let cursor = Envelope::of(request.root()).param("cursor");
        let conn = self.session.request(id).conn;
        let head = self.heads.get(&conn).map(|(head, _)| head);
        Some(Page {
            caller: Caller::of_request(self.session, call.scope, head),
            request: call.request,
            cursor: cursor.and_then(Node::as_str).map(String::from),
            next: result.text_at("nextCursor").map(String::from),
            items: items.filter_map(named_definition).collect(),
        })
    }
}

fn named_definition(item: Node) -> Option<(String, Json)> {
    let name = mcp::listed_name(item)?;
    Some((name.into_owned(), Json::parse(item.raw())?))
}

/// What the pages of one listing method add up to. They come in the order of their requests.
#[derive(Default)]
struct History {
    definitions: Definitions,
    /// Each client may be offered other items, so one's listing removes nothing from another's.
    views: HashMap<Caller, View>,
    /// The listings that began at the first page and have more to come, by their next cursor.
    unfinished: HashMap<(Caller, String), Listing>,
    /// Where the newest complete listing began.
    last_complete: Option<EventId>,
}

/// The names that one client believes to be on offer.
#[derive(Default)]
struct View {
    names: BTreeSet<String>,
    last_request: EventId,
}

/// The names on a run of pages that began at the first.
struct Listing {
    names: BTreeSet<String>,
    first_request: EventId,
}

impl History {
    fn add(&mut self, page: Page) {
        let names: Vec<String> = page.items.iter().map(|(name, _)| name.clone()).collect();
        self.definitions.extend(page.items);
        let view = self.views.entry(page.caller).or_default();
        view.names.extend(names.iter().cloned());
        view.last_request = page.request;

        // Only a listing that was read from its first page to its last shows what is gone.
        let listing = match page.cursor {
            Some(cursor) => self.unfinished.remove(&(page.caller, cursor)),
            None => Some(Listing {
                names: BTreeSet::new(),
                first_request: page.request,
            }),
        };
        let Some(mut listing) = listing else {
            return;
        };
        listing.names.extend(names);
        if let Some(next) = page.next {
            self.unfinished.insert((page.caller, next), listing);
        } else {
            // The listing is complete, so this client no longer sees what it lacks.
            view.names = listing.names;
            self.last_complete = self.last_complete.max(Some(listing.first_request));
        }
    }

    /// The definitions that some client still has in view. What a client was told before an
    /// announced change is out of date once any client has listed everything again.
    fn remaining(mut self, announcements: &[EventId]) -> Definitions {
        // The last announced change that a complete listing has followed.
        let outdated_before = announcements
            .iter()
            .copied()
            .rfind(|&event| Some(event) < self.last_complete);
        let names: BTreeSet<&String> = self
            .views
            .values()
            .filter(|view| Some(view.last_request) > outdated_before)
            .flat_map(|view| &view.names)
            .collect();
        self.definitions.retain(|name, _| names.contains(name));
        self.definitions
    }
}
