//! Masks what the blame hook saw being written.
//!
//! One `print` is several writes, so no write alone shows that it is a secret. Each waits for its
//! bytes to reach the stream, and then takes their masked form. So it holds nothing that the stream
//! does not, and still matches it. A write whose bytes never come explains nothing, and its text is
//! left out.

use std::collections::VecDeque;

use serde::de::IgnoredAny;
use serde_json::Deserializer;

use super::Lines;

/// With this many pieces waiting, each new one pushes out the oldest.
const MOST_WAITING: usize = 8192;
/// The hooks note only this many characters of a line.
const LONGEST_LINE: usize = 1000;

/// Writes that wait for their bytes, each with a label of the caller's.
pub struct Writes<Label> {
    /// Each write, cut after its newlines.
    waiting: VecDeque<(Label, String)>,
    /// Where the last match stood: the next is most likely there too.
    cursor: usize,
}

/// A piece of a write whose bytes have come.
struct Match<Label> {
    label: Label,
    /// How many bytes of the stream it is.
    len: usize,
    /// The hooks may have noted only the start of its line.
    may_be_clipped: bool,
}

impl<Label> Default for Writes<Label> {
    fn default() -> Self {
        Self {
            waiting: VecDeque::new(),
            cursor: 0,
        }
    }
}

impl<Label: Clone> Writes<Label> {
    /// Whether no write waits.
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Lets a write wait.
    pub fn add(&mut self, label: Label, written: &str) {
        for piece in written.split_inclusive('\n') {
            if self.waiting.len() == MOST_WAITING {
                self.waiting.pop_front();
            }
            self.waiting.push_back((label.clone(), piece.to_owned()));
        }
    }

    /// The writes that these lines of the server's stdout came from, in the order of the lines, and
    /// masked.
    pub fn claim(&mut self, lines: &Lines) -> Vec<(Label, String)> {
        let mut claimed = Vec::new();
        let mut at = 0;
        for line in lines.original.split_inclusive(|&byte| byte == b'\n') {
            let end = at + line.len();
            while at < end && !self.waiting.is_empty() {
                let rest = &lines.original[at..end];
                let Some(found) = self.take_match(rest) else {
                    // The hooks do not note messages, and text may follow one.
                    at += message_length(rest).unwrap_or(rest.len());
                    continue;
                };
                let masked = String::from_utf8_lossy(&lines.masked[at..at + found.len]);
                claimed.push((found.label, masked.into_owned()));
                // The rest of a clipped line is the same write, so skip to its newline.
                if found.may_be_clipped {
                    at += found.len.max(rest.trim_ascii_end().len());
                } else {
                    at += found.len;
                }
            }
            at = end;
        }
        claimed
    }

    /// Takes a waiting piece that `wire` starts with.
    fn take_match(&mut self, wire: &[u8]) -> Option<Match<Label>> {
        let cursor = self.cursor.min(self.waiting.len());
        for index in (cursor..self.waiting.len()).chain(0..cursor) {
            let (_, piece) = &self.waiting[index];
            let Some(len) = matched(piece, wire) else {
                continue;
            };
            let may_be_clipped = piece.len() >= LONGEST_LINE;
            let (label, _) = self.waiting.remove(index)?;
            self.cursor = index;
            return Some(Match {
                label,
                len,
                may_be_clipped,
            });
        }
        None
    }
}

/// How much of the start of `wire` is `piece`. A text stream may add CR, and may not write UTF-8,
/// so if the bytes differ they are compared again without CR and all that is not ASCII.
fn matched(piece: &str, wire: &[u8]) -> Option<usize> {
    if wire.starts_with(piece.as_bytes()) {
        return Some(piece.len());
    }
    let is_compared = |byte: &u8| byte.is_ascii() && *byte != b'\r';
    let mut compared = wire
        .iter()
        .enumerate()
        .filter(|(_, byte)| is_compared(byte));
    let mut length = None;
    for expected in piece.bytes().filter(is_compared) {
        let (index, &found) = compared.next()?;
        if found != expected {
            return None;
        }
        length = Some(index + 1);
    }
    length
}

/// The length of the JSON object that `bytes` starts with, if it starts with one.
fn message_length(bytes: &[u8]) -> Option<usize> {
    if !bytes.starts_with(b"{") {
        return None;
    }
    let mut values = Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Ok(_)) => Some(values.byte_offset()),
        _ => None,
    }
}
