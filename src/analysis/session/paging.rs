//! Follows a listing from each page to the next.

use rustc_hash::FxHashMap;

use super::{CallId, Caller, Kind, Message, Name, Session};
use crate::protocol::json::Node;

/// Carries a `State` along the cursors of each listing. A request with no known cursor begins a new one.
#[derive(Default)]
pub struct Paging<State> {
    /// The listings whose next page has been asked for.
    asked: FxHashMap<CallId, Listing<State>>,
    /// The listings whose next page has been offered, by client, method and cursor.
    offered: FxHashMap<(Caller, Name, String), Listing<State>>,
}

/// What has been gathered from the pages of one listing.
pub struct Listing<State> {
    /// The request for the first page.
    pub first: CallId,
    pub state: State,
}

impl<State: Default> Paging<State> {
    /// Must see every message. If this one is a page, `read` gets its listing and its result.
    pub fn follow(
        &mut self,
        session: &Session,
        message: &Message,
        read: impl FnOnce(&mut Listing<State>, Node),
    ) {
        if !message.method.ends_with("/list") || message.is_opaque {
            return;
        }
        let Some(call) = message.call else { return };
        let key = |cursor: &str| {
            (
                Caller::of(session, message),
                session.request(call).method,
                cursor.to_owned(),
            )
        };
        if message.kind == Kind::Request {
            if let Some(cursor) = message.envelope.param("cursor").and_then(Node::as_str)
                && let Some(listing) = self.offered.remove(&key(&cursor))
            {
                self.asked.insert(call, listing);
            }
            return;
        }
        let mut listing = self.asked.remove(&call).unwrap_or_else(|| Listing {
            first: call,
            state: State::default(),
        });
        let Some(result) = message.envelope.result else {
            return;
        };
        read(&mut listing, result);
        if let Some(next) = result.text_at("nextCursor") {
            self.offered.insert(key(&next), listing);
        }
    }
}
