//! A line past the size limit, of which only the two ends are kept.

use super::{Damage, Ending, Frame, Framed, Piece, Sink, StrayKind, classify, salvage};
use crate::protocol::json::Tape;

/// How much is kept of the start.
const HEAD_BYTES: usize = 1 << 20;
/// How much is kept of the end of a message past the size limit. Some SDKs write the id last.
pub const TAIL_BYTES: usize = 512;

/// Whether something past the size limit begins as a message does, and is correct at first.
pub fn starts_as_message(start: &[u8]) -> bool {
    classify::is_cut_message(head_of(start))
}

fn head_of(start: &[u8]) -> &[u8] {
    &start[..start.len().min(HEAD_BYTES)]
}

/// What is known so far of a line that is too long to hold.
pub struct LongLine {
    head: Vec<u8>,
    tail: Vec<u8>,
    len: u64,
    starts_as_message: bool,
}

impl LongLine {
    /// A line that begins with `start`. Those bytes must still be pushed.
    pub fn new(start: &[u8]) -> Self {
        Self {
            starts_as_message: starts_as_message(start),
            head: head_of(start).to_vec(),
            tail: Vec::new(),
            len: 0,
        }
    }

    /// How many bytes have been pushed.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Gives out the line's next bytes as they are, and remembers the last few.
    pub fn push(&mut self, part: &[u8], sink: &mut impl Sink) {
        sink(Frame::Overflow(part, self.starts_as_message));
        self.len += part.len() as u64;
        let end_of_part = &part[part.len().saturating_sub(TAIL_BYTES)..];
        self.tail.extend_from_slice(end_of_part);
        self.tail
            .drain(..self.tail.len().saturating_sub(TAIL_BYTES));
    }

    /// Gives out the whole line, which began at `at`. A message gets a stand-in, so that it can
    /// still be paired.
    pub fn finish(&self, at: u64, ending: Ending, tape: &mut Tape, sink: &mut impl Sink) {
        let piece = Piece {
            at,
            len: self.len,
            bytes: &self.head,
        };
        let stand_in = salvage(&self.head, &self.tail).stand_in();
        let is_closed = self.tail.trim_ascii_end().ends_with(b"}");
        if self.starts_as_message
            && is_closed
            && let Ok(json) = tape.parse(&stand_in)
        {
            sink(Frame::Message(Framed {
                piece,
                json,
                damage: Damage::UNREAD,
                lone_surrogate: None,
            }));
            sink(Frame::LineEnd(ending, b""));
        } else if self.starts_as_message && ending == Ending::Missing {
            sink(Frame::Stray(piece, StrayKind::Truncated));
        } else {
            sink(Frame::Stray(piece, StrayKind::Text));
        }
    }
}
