//! Matches what the blame hooks saw being written to the stray bytes that reached the wire.
//! One `print` is several writes, buffers reorder them, and some never arrive.

use std::collections::VecDeque;
use std::ops::Range;

use crate::capture::SourceFrame;

const WRITES_KEPT: usize = 8192;
/// Hooks report only the start of a long write.
const ENOUGH: usize = 1000;

#[derive(Default)]
pub struct Writes {
    /// Each write cut after its newlines.
    pending: VecDeque<(Vec<u8>, Vec<SourceFrame>)>,
    /// Where the last match stood: the next is most likely there too.
    cursor: usize,
}

impl Writes {
    pub fn add(&mut self, written: &str, origin: &[SourceFrame]) {
        for fragment in written.split_inclusive('\n') {
            if self.pending.len() == WRITES_KEPT {
                self.pending.pop_front();
            }
            self.pending
                .push_back((fragment.as_bytes().to_vec(), origin.to_vec()));
        }
    }

    /// The parts of `stray` whose writer is known.
    pub fn claim(&mut self, stray: &[u8]) -> Vec<(Range<usize>, Vec<SourceFrame>)> {
        let mut parts: Vec<(Range<usize>, Vec<SourceFrame>)> = Vec::new();
        let mut at = 0;
        while at < stray.len() {
            let cursor = self.cursor.min(self.pending.len());
            let mut order = (cursor..self.pending.len()).chain(0..cursor);
            let Some((index, len)) = order
                .find_map(|index| Some((index, matched(&self.pending[index].0, &stray[at..])?)))
            else {
                break;
            };
            let Some((fragment, origin)) = self.pending.remove(index) else {
                break;
            };
            self.cursor = index;
            match parts.last_mut() {
                Some((part, last))
                    if is_same_stack(last, &origin) || fragment.trim_ascii().is_empty() =>
                {
                    part.end = at + len
                }
                _ => parts.push((at..at + len, origin)),
            }
            at += len;
        }
        parts
    }
}

/// The text of the lines is not compared: it is missing once a file has been edited.
fn is_same_stack(first: &[SourceFrame], second: &[SourceFrame]) -> bool {
    let is_same_place = |(a, b): (&SourceFrame, &SourceFrame)| a.file == b.file && a.line == b.line;
    first.len() == second.len() && first.iter().zip(second).all(is_same_place)
}

/// How much of the start of `wire` is `fragment`. Text streams add CR on Windows and may use another encoding, so
/// those bytes are not compared.
fn matched(fragment: &[u8], wire: &[u8]) -> Option<usize> {
    if wire.starts_with(fragment) && fragment.len() < ENOUGH {
        return Some(fragment.len());
    }
    let is_compared = |byte: &u8| byte.is_ascii() && *byte != b'\r';
    let mut rest = wire
        .iter()
        .enumerate()
        .filter(|(_, byte)| is_compared(byte));
    let mut end = 0;
    for byte in fragment.iter().filter(|byte| is_compared(byte)) {
        match rest.next() {
            Some((index, found)) if found == byte => end = index + 1,
            // The write went on with a message, which is not part of the stray text.
            None if *byte == b'{' => break,
            _ => return None,
        }
    }
    let is_cut = fragment.len() >= ENOUGH && !fragment.ends_with(b"\n");
    (end > 0).then_some(if is_cut { wire.len() } else { end })
}
