//! What an observer is shown as a capture is read. All of it borrows bytes that are about to be dropped.

use std::ops::Range;

use super::{CallId, EventId, Exchange, Kind, Round, Session};
use crate::capture::SourceFrame;
use crate::protocol::Side;
use crate::protocol::framing::{Ending, Framed, StrayKind};
use crate::protocol::json::Node;
use crate::protocol::jsonrpc::Envelope;
use crate::protocol::mcp::Revision;

pub trait Observer {
    fn message(&mut self, session: &Session, message: &Message);
    fn stray(&mut self, session: &Session, stray: &Stray);
    fn line_end(&mut self, session: &Session, line: &LineEnd);
    fn stderr(&mut self, session: &Session, event: EventId, line: &[u8]);
    /// An HTTP exchange is over.
    fn exchange(&mut self, session: &Session, exchange: &Exchange);
}

pub struct Message<'a> {
    pub event: EventId,
    pub side: Side,
    pub kind: Kind,
    /// For a response, that of its request.
    pub method: &'a str,
    pub json: Node<'a>,
    pub envelope: Envelope<'a>,
    /// The line that it came in, which is more than the message only for a batch.
    pub frame: &'a Framed<'a>,
    pub call: Option<CallId>,
    pub scope: u32,
    pub revision: Option<Revision>,
    /// The `input_required` result that this request answers.
    pub retry_of: Option<&'a Round>,
    /// It is the client's own message, come back on the server's stdout.
    pub is_echo: bool,
    /// It fits no open request, or is past the size limit, so its content cannot be judged.
    pub is_opaque: bool,
}

impl<'a> Message<'a> {
    pub fn is_notification(&self, method: &str) -> bool {
        self.kind == Kind::Notification && self.method == method && !self.is_opaque
    }

    /// The result, if this is a successful response to `method`.
    pub fn result_of(&self, method: &str) -> Option<Node<'a>> {
        self.envelope
            .result
            .filter(|_| self.method == method && !self.is_opaque)
    }
}

pub struct Stray<'a> {
    pub event: EventId,
    pub side: Side,
    pub kind: StrayKind,
    pub bytes: &'a [u8],
    /// Which source line wrote which part, under `--blame`.
    pub origins: &'a [(Range<usize>, Vec<SourceFrame>)],
}

pub struct LineEnd<'a> {
    pub side: Side,
    pub ending: Ending,
    /// The messages on the line; of a batch, the first.
    pub messages: &'a [EventId],
}

/// A line that has begun and not ended.
pub struct Unfinished {
    pub side: Side,
    /// When its last byte came.
    pub since: u64,
    pub messages: Vec<EventId>,
    /// The start of what has not become an event yet.
    pub bytes: Vec<u8>,
}
