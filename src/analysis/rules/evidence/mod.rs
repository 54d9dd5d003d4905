//! What several rules need in order to put a fault into words.

pub mod advice;
pub mod excerpt;
mod http;
pub mod last_words;
pub mod stray_writer;

pub use http::*;

use crate::analysis::session::{CallId, Message, Session, Stray};
use crate::protocol::framing::salvage;
use crate::protocol::json::{Json, Node};
use crate::protocol::{Side, mcp};

/// Where a side's messages go, as its author would call it.
pub fn output_of(side: Side) -> &'static str {
    if side == Side::Server {
        "stdout"
    } else {
        "the server's input"
    }
}

/// The open call that a message which cannot be parsed was meant to answer.
pub fn intended_call(session: &Session, stray: &Stray) -> Option<CallId> {
    let (salvage, asker) = (salvage(stray.bytes, stray.bytes), stray.side.other());
    if salvage.method.is_some() {
        return None;
    }
    let id = salvage.id.and_then(Json::parse);
    let by_id = |id: Json| {
        session
            .open_calls(asker)
            .take(256)
            .find(|&call| session.id(session.request(call)) == Some(id.root().raw()))
    };
    id.map_or_else(
        || {
            session
                .open_calls(asker)
                .find(|&call| !mcp::is_long_lived(session.method(call)))
        },
        by_id,
    )
}

/// The client's first request, if the server has never replied to anything.
pub fn ignored_opening(session: &Session) -> Option<CallId> {
    let first = session
        .calls
        .iter()
        .position(|call| call.side == Side::Client)?;
    (session.process.last_reply.is_none() && !session.header.is_http()).then_some(first as CallId)
}

/// The tools in a page of `tools/list`.
pub fn listed_tools<'a>(message: &Message<'a>) -> impl Iterator<Item = Node<'a>> {
    message
        .result_of(mcp::LIST_TOOLS)
        .and_then(|result| result.get("tools"))
        .into_iter()
        .flat_map(Node::items)
}

/// The `jsonrpc` key of a message that was not recognised as one, because a serialiser changed its letter case.
pub fn miscased_key(stray: &Stray) -> Option<String> {
    let json = (stray.kind == crate::protocol::framing::StrayKind::Json)
        .then(|| Json::parse(String::from_utf8_lossy(stray.bytes)))??;
    let key = json
        .root()
        .members()
        .filter_map(|(key, _)| key.as_str())
        .find(|key| key.eq_ignore_ascii_case("jsonrpc"));
    key.filter(|key| key != "jsonrpc").map(String::from)
}
