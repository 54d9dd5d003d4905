//! A message on its way into the session.

use super::EventId;
use crate::protocol::Side;
use crate::protocol::jsonrpc::Envelope;

/// What the parts of a session are told about a message that has just become an event.
#[derive(Clone, Copy)]
pub(super) struct Incoming<'a> {
    /// Its number in the timeline.
    pub event: EventId,
    /// When its last byte came.
    pub t: u64,
    /// The HTTP exchange, or 0.
    pub conn: u32,
    /// Where its id is looked up: the HTTP session or what stands in for one, or 0 on stdio.
    pub scope: u32,
    /// Who sent it.
    pub side: Side,
    /// Empty for a response, until that has been paired.
    pub method: &'a str,
    /// Its JSON-RPC members.
    pub envelope: &'a Envelope<'a>,
}
