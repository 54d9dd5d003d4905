//! The bytes of a stream that have come, and that no frame has covered yet.

use super::Piece;

/// A queue of bytes that knows its place in the stream. Taking from its front moves nothing, so a
/// line of many frames costs linear time.
#[derive(Default)]
pub struct Held {
    buffer: Vec<u8>,
    /// How much of `buffer` frames have covered.
    covered: usize,
    /// Where in the stream the first held byte stands.
    position: u64,
}

impl Held {
    /// All that is held.
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.covered..]
    }

    /// The first `len` held bytes.
    pub fn first(&self, len: usize) -> &[u8] {
        &self.bytes()[..len]
    }

    /// The first `len` held bytes, with their place.
    pub fn piece(&self, len: usize) -> Piece<'_> {
        Piece::new(self.position, self.first(len))
    }

    /// Where in the stream the first held byte stands, or else the next byte to come.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// How many bytes are in memory, with the covered ones that [`Self::compact`] will drop.
    pub fn buffered(&self) -> usize {
        self.buffer.len()
    }

    /// Holds the stream's next bytes.
    pub fn extend(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// Notes that a frame has covered the first `len` held bytes.
    pub fn consume(&mut self, len: usize) {
        self.covered += len;
        self.position += len as u64;
    }

    /// Moves the position past `len` bytes that are not held here.
    pub fn pass(&mut self, len: u64) {
        self.position += len;
    }

    /// Frees the room of the covered bytes.
    pub fn compact(&mut self) {
        self.buffer.drain(..self.covered);
        self.covered = 0;
    }

    /// Hands over all that is held, and stays at the same position.
    pub fn take(&mut self) -> Vec<u8> {
        self.compact();
        std::mem::take(&mut self.buffer)
    }
}
