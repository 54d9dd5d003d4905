//! Matches what the blame hooks saw being written to the stray bytes that reached the wire.
//! One `print` is several writes, buffers reorder them, and some never arrive.

use std::collections::VecDeque;
use std::ops::Range;

use crate::capture::SourceFrame;

/// How many fragments wait for their bytes before the oldest is dropped.
const FRAGMENTS_KEPT: usize = 8192;
/// In bytes. Hooks report only the start of a long write, so a fragment this long may be cut.
const MAY_BE_CUT: usize = 1000;

/// The writes that have not been seen on the wire yet.
#[derive(Default)]
pub struct Writes {
    /// Oldest first.
    pending: VecDeque<Fragment>,
    /// Where the last match stood: the next is most likely there too.
    cursor: usize,
}

/// A write, or the part of one up to and with a newline.
struct Fragment {
    bytes: Vec<u8>,
    /// The stack of the code that wrote it.
    origin: Vec<SourceFrame>,
}

impl Writes {
    /// Notes a write that a hook saw.
    pub fn add(&mut self, written: &str, origin: &[SourceFrame]) {
        for fragment in written.split_inclusive('\n') {
            if self.pending.len() == FRAGMENTS_KEPT {
                self.pending.pop_front();
            }
            self.pending.push_back(Fragment {
                bytes: fragment.as_bytes().to_vec(),
                origin: origin.to_vec(),
            });
        }
    }

    /// The parts of `stray` whose writer is known, each with that writer's stack. A write is used
    /// only once.
    pub fn claim(&mut self, stray: &[u8]) -> Vec<(Range<usize>, Vec<SourceFrame>)> {
        let mut parts: Vec<(Range<usize>, Vec<SourceFrame>)> = Vec::new();
        let mut start = 0;
        while start < stray.len() {
            let Some((fragment, len)) = self.take_match(&stray[start..]) else {
                break;
            };
            let end = start + len;
            match parts.last_mut() {
                Some((part, origin)) if fragment.continues(origin) => part.end = end,
                _ => parts.push((start..end, fragment.origin)),
            }
            start = end;
        }
        parts
    }

    /// Takes out a fragment that `wire` starts with. Also returns how much of `wire` it covers.
    fn take_match(&mut self, wire: &[u8]) -> Option<(Fragment, usize)> {
        let cursor = self.cursor.min(self.pending.len());
        for index in (cursor..self.pending.len()).chain(0..cursor) {
            if let Some(len) = self.pending[index].length_on(wire) {
                self.cursor = index;
                return Some((self.pending.remove(index)?, len));
            }
        }
        None
    }
}

impl Fragment {
    /// Whether it belongs to the part before it, which has this origin. White space always does.
    fn continues(&self, origin: &[SourceFrame]) -> bool {
        is_same_stack(origin, &self.origin) || self.bytes.trim_ascii().is_empty()
    }

    /// How much of the start of `wire` is this fragment, if any is.
    fn length_on(&self, wire: &[u8]) -> Option<usize> {
        let is_long = self.bytes.len() >= MAY_BE_CUT;
        if !is_long && wire.starts_with(&self.bytes) {
            return Some(self.bytes.len());
        }
        // Otherwise compare only the bytes that nothing changes on their way to the wire.
        let mut on_wire = comparable_bytes(wire);
        let mut end = 0;
        for (_, byte) in comparable_bytes(&self.bytes) {
            match on_wire.next() {
                Some((index, found)) if found == byte => end = index + 1,
                // The write went on with a message, which is not part of the stray text.
                None if byte == b'{' => break,
                _ => return None,
            }
        }
        if end == 0 {
            return None;
        }
        // The hook did not report the rest of a cut write, so all that follows is taken to be it.
        let is_cut = is_long && !self.bytes.ends_with(b"\n");
        Some(if is_cut { wire.len() } else { end })
    }
}

/// The bytes that reach the wire as they were written, each with its index. Text streams add CR on
/// Windows, and may use another encoding for what is not ASCII.
fn comparable_bytes(bytes: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let indexed = bytes.iter().copied().enumerate();
    indexed.filter(|&(_, byte)| byte.is_ascii() && byte != b'\r')
}

/// The text of the lines is not compared: it is missing once a file has been edited.
fn is_same_stack(first: &[SourceFrame], second: &[SourceFrame]) -> bool {
    let is_same_place = |(a, b): (&SourceFrame, &SourceFrame)| a.file == b.file && a.line == b.line;
    first.len() == second.len() && first.iter().zip(second).all(is_same_place)
}
