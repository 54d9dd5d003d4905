//! Tells the clients of one server apart, since each may be offered other tools.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{Message, Session};
use crate::capture::RequestHead;
use crate::protocol::mcp;

/// The headers by which a client with no session can be recognised.
const CREDENTIAL_HEADERS: [&str; 3] = ["authorization", "x-api-key", "api-key"];

/// One client, as far as a capture can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Caller {
    /// The client on stdio, or that of one HTTP session.
    Session(u32),
    /// Whoever sends HTTP requests with no session and with the credentials that have this hash.
    Credentials(u64),
}

impl Caller {
    /// The client that sent or received `message`.
    pub fn of(session: &Session, message: &Message) -> Self {
        let exchange = session.exchange(session.event(message.event).conn);
        let head = exchange.map(|exchange| &exchange.request);
        Self::of_request(session, message.scope, head)
    }

    /// The client behind a request in `scope`. Over HTTP, `head` is the request's.
    pub fn of_request(session: &Session, scope: u32, head: Option<&RequestHead>) -> Self {
        let Some(head) = head else {
            return Self::Session(scope);
        };
        let has_handshake = session.opening.agreement(scope).is_some();
        if has_handshake || head.headers.get(mcp::SESSION_HEADER).is_some() {
            return Self::Session(scope);
        }
        let credentials = CREDENTIAL_HEADERS.map(|name| head.headers.get(name));
        Self::Credentials(FxBuildHasher.hash_one(credentials))
    }
}
