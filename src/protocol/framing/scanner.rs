//! Follows brackets and strings through bytes that may not be JSON, to find where a value could end.

use std::ops::Range;

use super::encoding;

pub enum Stop {
    /// Balanced brackets.
    Value(Range<usize>),
    /// A line, with its newline.
    Newline(Range<usize>),
    /// A line starts here with a brace that cannot belong to the open value.
    Restart(usize),
}

#[derive(Default)]
pub struct Scanner {
    at: usize,
    line_start: usize,
    line_has_text: bool,
    value_start: usize,
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// The last byte outside a string that was not white space.
    previous: u8,
}

impl Scanner {
    /// Where the value whose brackets are still open began.
    pub fn open_value(&self) -> Option<usize> {
        (self.depth > 0).then_some(self.value_start)
    }

    pub fn in_string(&self) -> bool {
        self.in_string
    }

    /// Whether a brace that is not indented can be part of the open value. Directly in an outer array it is not taken
    /// to be: a stray `[` must not swallow the messages after it.
    fn may_nest(&self, bytes: &[u8], previous: u8) -> bool {
        b"[,:".contains(&previous) && (self.depth, bytes[self.value_start]) != (1, b'[')
    }

    /// Goes on from where the last call stopped. `bytes` must only have grown since.
    pub fn advance(&mut self, bytes: &[u8]) -> Option<Stop> {
        loop {
            if self.in_string && !self.escaped {
                self.at = crate::protocol::syntax::skip_plain(bytes, self.at);
            }
            let (index, byte) = (self.at, *bytes.get(self.at)?);
            if byte == b'\n' {
                let Some(end) = encoding::line_end(bytes, index)? else {
                    self.at += 1;
                    continue;
                };
                (self.at, self.line_has_text) = (end, false);
                return Some(Stop::Newline(
                    std::mem::replace(&mut self.line_start, end)..end,
                ));
            }
            self.at += 1;
            if self.in_string {
                self.in_string = self.escaped || byte != b'"';
                self.escaped = !self.escaped && byte == b'\\';
                continue;
            }
            if byte.is_ascii_whitespace() {
                continue;
            }
            let previous = std::mem::replace(&mut self.previous, byte);
            let starts_line = !std::mem::replace(&mut self.line_has_text, true);
            match (byte, self.depth) {
                (b'{', 0) => (self.value_start, self.depth) = (index, 1),
                (b'[', 0) if starts_line => (self.value_start, self.depth) = (index, 1),
                (_, 0) => {}
                (b'{', _) if index == self.line_start && !self.may_nest(bytes, previous) => {
                    return Some(Stop::Restart(index));
                }
                (b'{' | b'[', _) => self.depth += 1,
                (b'}' | b']', 1) => {
                    self.depth = 0;
                    return Some(Stop::Value(self.value_start..self.at));
                }
                (b'}' | b']', _) => self.depth -= 1,
                (b'"', _) => self.in_string = true,
                _ => {}
            }
        }
    }
}

/// The balanced braces that `bytes` ends with, found from the end so that nothing before them can interfere.
pub fn last_object(bytes: &[u8]) -> Option<Range<usize>> {
    let bytes = Some(bytes.trim_ascii_end()).filter(|bytes| bytes.ends_with(b"}"))?;
    let (mut depth, mut in_string) = (0usize, false);
    for (index, &byte) in bytes.iter().enumerate().rev() {
        match byte {
            b'"' => {
                in_string ^= bytes[..index]
                    .iter()
                    .rev()
                    .take_while(|&&byte| byte == b'\\')
                    .count()
                    % 2
                    == 0
            }
            _ if in_string => {}
            b'}' => depth += 1,
            b'{' if depth == 1 => return Some(index..bytes.len()),
            b'{' => depth -= 1,
            _ => {}
        }
    }
    None
}
