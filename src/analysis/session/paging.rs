//! Follows a listing from each page to the next.

use rustc_hash::FxHashMap;

use super::{CallId, Caller, Kind, Message, Name, Session};
use crate::protocol::json::Node;

/// Carries a `State` along the cursors of each listing. A request with no known cursor begins a new
/// listing.
#[derive(Default)]
pub struct Paging<State> {
    /// The listings whose next page has been asked for.
    asked: FxHashMap<CallId, Listing<State>>,
    /// The listings whose next page has been offered.
    offered: FxHashMap<NextPage, Listing<State>>,
}

/// What has been gathered from the pages of one listing.
pub struct Listing<State> {
    /// The request for the first page.
    pub first: CallId,
    /// What the reader of the pages has kept of them.
    pub state: State,
}

/// Names a page that follows another. A cursor means something only to one client and method.
#[derive(PartialEq, Eq, Hash)]
struct NextPage {
    caller: Caller,
    method: Name,
    cursor: String,
}

impl<State: Default> Paging<State> {
    /// If this message is a page, gives `read` its listing and its result. Call it for every
    /// message, since a request's cursor is what ties a page to the one before.
    pub fn follow(
        &mut self,
        session: &Session,
        message: &Message,
        read: impl FnOnce(&mut Listing<State>, Node),
    ) {
        if !message.method.ends_with("/list") || message.is_opaque {
            return;
        }
        let Some(call) = message.call else {
            return;
        };
        let page_at = |cursor: &str| NextPage {
            caller: Caller::of(session, message),
            method: session.request(call).method,
            cursor: cursor.to_owned(),
        };
        if message.kind == Kind::Request {
            if let Some(cursor) = message.envelope.param("cursor").and_then(Node::as_str)
                && let Some(listing) = self.offered.remove(&page_at(&cursor))
            {
                self.asked.insert(call, listing);
            }
            return;
        }
        // Taken out before the result is looked at, so that an error ends the listing.
        let mut listing = self.take_listing(call);
        let Some(result) = message.envelope.result else {
            return;
        };
        read(&mut listing, result);
        if let Some(cursor) = result.text_at("nextCursor") {
            self.offered.insert(page_at(&cursor), listing);
        }
    }

    /// The listing that this call continues, or else a new one.
    fn take_listing(&mut self, call: CallId) -> Listing<State> {
        self.asked.remove(&call).unwrap_or_else(|| Listing {
            first: call,
            state: State::default(),
        })
    }
}
