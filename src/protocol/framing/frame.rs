//! What a stream is cut into.

use super::Damage;
use crate::protocol::json::{Json, Node, SyntaxError};
use crate::protocol::jsonrpc;

/// One part of a stream. It borrows from the framer, so it lives only while the sink has it.
#[derive(Debug)]
pub enum Frame<'a> {
    /// A JSON-RPC message, or a batch of them.
    Message(Framed<'a>),
    /// Bytes that are no message, and what they seem to be.
    Stray(Piece<'a>, StrayKind),
    /// The end of a line that held a message, with the white space after that message.
    LineEnd(Ending, &'a [u8]),
    /// Part of a line past the size limit, and whether that line looks like a message.
    Overflow(&'a [u8], bool),
}

impl Frame<'_> {
    /// Copies of the messages in this frame.
    pub fn messages(&self) -> impl Iterator<Item = Json> {
        let json = match self {
            Self::Message(framed) => Some(framed.json),
            _ => None,
        };
        json.into_iter()
            .flat_map(jsonrpc::members)
            .filter_map(|member| Json::parse(member.raw()))
    }
}

/// A function that is given each frame as it is found.
pub trait Sink: FnMut(Frame<'_>) {}

impl<F: FnMut(Frame<'_>)> Sink for F {}

/// A run of the stream's bytes, and its place.
#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    /// How many bytes of the stream come before it.
    pub at: u64,
    /// How many bytes of the stream it covers.
    pub len: u64,
    /// Its content. Past the size limit, this is only the start.
    pub bytes: &'a [u8],
}

impl<'a> Piece<'a> {
    /// A piece of which every byte was kept.
    pub fn new(at: u64, bytes: &'a [u8]) -> Self {
        Self {
            at,
            len: bytes.len() as u64,
            bytes,
        }
    }
}

/// A message as it was found in the stream.
#[derive(Debug)]
pub struct Framed<'a> {
    /// The bytes that it was written as.
    pub piece: Piece<'a>,
    /// One message or a batch.
    pub json: Node<'a>,
    /// The faults that are known by its closing brace.
    pub damage: Damage,
    /// Where its text first escapes one half of a surrogate pair without the other.
    pub lone_surrogate: Option<usize>,
}

/// What bytes that are no message seem to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StrayKind {
    /// A line of anything else, such as a log.
    Text,
    /// Valid JSON that is not JSON-RPC.
    Json,
    /// Text on a message's line, in front of it.
    GluedBefore,
    /// Text on a message's line, behind it.
    GluedAfter,
    /// `Content-Length` and the blank line after it.
    Headers,
    /// Meant as a message, but not JSON.
    Broken(SyntaxError),
    /// The rest of a message that something else cut in two.
    Remainder,
    /// The start of a message, where the stream ends.
    Truncated,
}

/// How a message's line ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// With `\n`, as it should.
    Lf,
    /// With `\r\n`.
    CrLf,
    /// The stream ended first.
    Missing,
    /// No newline is due, as after a length-prefixed body.
    NotDue,
}
