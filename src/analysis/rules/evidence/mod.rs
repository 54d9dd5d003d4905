//! What several rules need in order to find a fault and put it into words.
//!
//! Nothing here may know of a particular rule, or read anything but the session.

pub mod advice;
mod error_report;
mod exceptions;
pub mod excerpt;
mod failed_answer;
mod http;
pub mod last_words;
pub mod launch;
mod listening;
pub mod old_sse;
mod refusals;
pub mod refused_token;
mod rich_traceback;
pub mod sign_in;
mod silence;

pub use error_report::quote_error;
pub use exceptions::{Exception, Testimony, exception_in};
pub use failed_answer::FailedAnswer;
pub use http::*;
pub use listening::port_announcement;
pub use refusals::{Refusals, Words};
pub use silence::{Silence, hasty_timeout};

use crate::analysis::session::{CallId, Message, Session, Stray};
use crate::capture::Lack;
use crate::protocol::framing::{StrayKind, salvage};
use crate::protocol::json::{Json, Node};
use crate::protocol::{Side, mcp};

/// How many open calls are searched for the id of a broken reply.
const SEARCHED_CALLS: usize = 256;

/// Where a side's messages go, as its author would call it.
pub fn output_of(side: Side) -> &'static str {
    match side {
        Side::Server => "stdout",
        Side::Client => "the server's input",
    }
}

/// The open call that a message which cannot be parsed was meant to answer. If its id cannot be
/// read, that is the oldest call that expects a prompt reply.
pub fn intended_call(session: &Session, stray: &Stray) -> Option<CallId> {
    // The same bytes serve as the message's head and as its tail.
    let salvaged = salvage(stray.bytes, stray.bytes);
    let is_reply = salvaged.method.is_none();
    if !is_reply {
        return None;
    }
    let mut open_calls = session.open_calls(stray.side.other());
    let Some(id) = salvaged.id.and_then(Json::parse) else {
        return open_calls.find(|&call| !mcp::is_long_lived(session.method(call)));
    };
    let id = id.root().raw();
    open_calls
        .take(SEARCHED_CALLS)
        .find(|&call| session.id(session.request(call)) == Some(id))
}

/// The client's first request, if a server on stdio has never replied to anything.
pub fn unanswered_first_request(session: &Session) -> Option<CallId> {
    if session.process.last_reply.is_some() || session.header.is_http() {
        return None;
    }
    // A log that begins in mid-session does not show the first request, and one that leaves
    // replies out does not show that none came.
    if session.header.lacks(Lack::Start) || session.header.lacks(Lack::Replies) {
        return None;
    }
    let first = session
        .calls
        .iter()
        .position(|call| call.side == Side::Client)?;
    Some(first as CallId)
}

/// The tools in a page of `tools/list`. Any other message has none.
pub fn listed_tools<'a>(message: &Message<'a>) -> impl Iterator<Item = Node<'a>> {
    let result = message.result_of(mcp::LIST_TOOLS);
    let tools = result.and_then(|result| result.get("tools"));
    tools.into_iter().flat_map(Node::items)
}

/// The `jsonrpc` key of a message that was not recognised as one, because a serialiser changed its
/// letter case.
pub fn miscased_key(stray: &Stray) -> Option<String> {
    if stray.kind != StrayKind::Json {
        return None;
    }
    let json = Json::parse(String::from_utf8_lossy(stray.bytes))?;
    let mut keys = json.root().members().filter_map(|(key, _)| key.as_str());
    let key = keys.find(|key| key.eq_ignore_ascii_case("jsonrpc"))?;
    if key == "jsonrpc" {
        return None;
    }
    Some(key.into_owned())
}
