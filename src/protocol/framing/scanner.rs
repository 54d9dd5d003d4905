//! Follows brackets and strings through bytes that may not be JSON, to find where a value could
//! end.

use std::ops::Range;

use super::encoding::{self, LineFeed};
use crate::protocol::syntax::skip_plain;

/// A place at which a frame may end.
pub enum Stop {
    /// Balanced brackets.
    Value(Range<usize>),
    /// A line, with its newline.
    Newline(Range<usize>),
    /// A line starts here with a brace that cannot belong to the open value.
    Restart(usize),
}

/// How far some bytes have been followed. It keeps its place, so that each is looked at once.
#[derive(Default)]
pub struct Scanner {
    /// The next byte to look at.
    at: usize,
    line_start: usize,
    line_has_text: bool,
    /// Where the outermost open bracket stands.
    value_start: usize,
    /// How many brackets are open.
    depth: usize,
    in_string: bool,
    /// The last byte was a backslash that escapes the next.
    escaped: bool,
    /// The last byte outside a string that was not white space.
    previous: u8,
}

impl Scanner {
    /// Where the value whose brackets are still open began.
    pub fn open_value(&self) -> Option<usize> {
        if self.depth > 0 {
            Some(self.value_start)
        } else {
            None
        }
    }

    /// Whether a string of the open value has begun and not ended.
    pub fn in_string(&self) -> bool {
        self.in_string
    }

    /// Finds the next stop, going on from the last. `bytes` must only have grown since.
    pub fn advance(&mut self, bytes: &[u8]) -> Option<Stop> {
        loop {
            if self.in_string && !self.escaped {
                self.at = skip_plain(bytes, self.at);
            }
            let index = self.at;
            let byte = *bytes.get(index)?;
            if byte == b'\n' {
                match encoding::line_feed(bytes, index) {
                    LineFeed::EndsLine(end) => return Some(self.end_line(end)),
                    LineFeed::Undecided => return None,
                    LineFeed::OtherCharacter => self.at += 1,
                }
                continue;
            }
            self.at += 1;
            if self.in_string {
                self.in_string = self.escaped || byte != b'"';
                self.escaped = !self.escaped && byte == b'\\';
            } else if !byte.is_ascii_whitespace()
                && let Some(stop) = self.follow_brackets(bytes, index)
            {
                return Some(stop);
            }
        }
    }

    fn end_line(&mut self, end: usize) -> Stop {
        let line = self.line_start..end;
        self.at = end;
        self.line_start = end;
        self.line_has_text = false;
        Stop::Newline(line)
    }

    /// Takes in the byte at `index`, which is no white space and in no string.
    #[inline(always)]
    fn follow_brackets(&mut self, bytes: &[u8], index: usize) -> Option<Stop> {
        let byte = bytes[index];
        let previous = std::mem::replace(&mut self.previous, byte);
        let starts_line = !std::mem::replace(&mut self.line_has_text, true);
        if self.depth == 0 {
            // A message may follow text on its line, but a batch is looked for only at the start.
            if byte == b'{' || (byte == b'[' && starts_line) {
                self.value_start = index;
                self.depth = 1;
            }
            return None;
        }
        match byte {
            b'{' if index == self.line_start && !self.may_nest(bytes, previous) => {
                return Some(Stop::Restart(index));
            }
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => {
                self.depth -= 1;
                if self.depth == 0 {
                    return Some(Stop::Value(self.value_start..index + 1));
                }
            }
            b'"' => self.in_string = true,
            _ => {}
        }
        None
    }

    /// Whether a brace that is not indented can be part of the open value. Directly in an outer
    /// array it is not taken to be: a stray `[` must not swallow the messages after it.
    fn may_nest(&self, bytes: &[u8], previous: u8) -> bool {
        let is_value_due = b"[,:".contains(&previous);
        let is_in_outer_array = self.depth == 1 && bytes[self.value_start] == b'[';
        is_value_due && !is_in_outer_array
    }
}

/// The balanced braces that `bytes` ends with, found from the end so that nothing before them can
/// interfere.
pub fn last_object(bytes: &[u8]) -> Option<Range<usize>> {
    let bytes = bytes.trim_ascii_end();
    if !bytes.ends_with(b"}") {
        return None;
    }
    let mut depth = 0usize;
    let mut in_string = false;
    for (index, &byte) in bytes.iter().enumerate().rev() {
        if byte == b'"' && !is_escaped(bytes, index) {
            in_string = !in_string;
        }
        if in_string {
            continue;
        }
        match byte {
            b'}' => depth += 1,
            b'{' if depth == 1 => return Some(index..bytes.len()),
            b'{' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Whether an odd number of backslashes stands before `index`.
fn is_escaped(bytes: &[u8], index: usize) -> bool {
    let before = bytes[..index].iter().rev();
    before.take_while(|&&byte| byte == b'\\').count() % 2 == 1
}
