//! Finds the brackets, keys and values on one line.

use std::ops::Range;

use memchr::memmem;

use super::bracket::{Bracket, Within};
use super::{Nesting, Role, Scalar, is_json_scalar};
use crate::redact::decoded::Decoded;
use crate::redact::keys::Keys;
use crate::redact::words::{is_blank, is_quote, is_word, run, run_back};

/// Brackets that nest deeper are only counted.
const DEEPEST: usize = 1000;

/// One pass over one line. Its positions count from the start of `line`.
pub struct LineScan<'a> {
    /// What earlier lines left open.
    pub nesting: &'a mut Nesting,
    /// The line, with no white space at its end.
    pub line: &'a [u8],
    /// Where the line starts in the text.
    pub offset: usize,
    /// The line holds `"jsonrpc"`, so its outermost objects are taken for envelopes.
    pub is_message: bool,
    /// The judge of keys.
    pub keys: &'a Keys,
    /// What has been found in the text so far.
    pub scalars: &'a mut Vec<Scalar>,
}

impl LineScan<'_> {
    /// Adds the line's scalars, and leaves the nesting as the next line will find it.
    pub fn run(mut self) {
        let line = self.line;
        let is_new_message = self.is_message && line.starts_with(b"{");
        let is_broken_off = self.nesting.must_close && !continues_data(line);
        // A log may clip its data, and brackets left open must not give meaning to later lines.
        if is_new_message || is_broken_off {
            *self.nesting = Nesting::default();
        }
        let mut at = 0;
        while at < line.len() {
            at = self.step(at);
        }
        // Node prints a string of several lines in parts, with a `+` at the end of all but the
        // last.
        let expects_more = matches!(line.last(), Some(b'{' | b'[' | b'(' | b',' | b':' | b'+'));
        self.nesting.must_close = !expects_more;
    }

    /// Reads what starts at `at`, and returns where it ends.
    fn step(&mut self, at: usize) -> usize {
        match self.line[at] {
            b'{' => self.open(at, b'}'),
            b'[' => self.open(at, b']'),
            b'(' => self.open(at, b')'),
            closer @ (b'}' | b']' | b')') => self.close(closer),
            b',' => self.nesting.key = None,
            b'"' | b'\'' => return self.string(at).unwrap_or(at + 1),
            byte if is_word(&byte) => return self.word(at),
            _ => {}
        }
        at + 1
    }

    /// Opens a bracket, and works out from its key or its place what it holds.
    fn open(&mut self, at: usize, closer: u8) {
        if self.nesting.brackets.len() == DEEPEST {
            self.nesting.too_deep += 1;
            return;
        }
        // The key of `password=Secret('…')` stands before the name of the type.
        let word_start = run_back(self.line, at, is_word);
        let json_key = self.nesting.key.take();
        let key = json_key
            .as_deref()
            .or_else(|| key_before(self.line, word_start));
        let around = self.nesting.brackets.last();
        let outer = around.map_or(Within::Plain, |around| around.within);
        // A message starts afresh. Behind `token: `, or in a secret's bracket that never closed,
        // all its values would otherwise be masked.
        let within = if self.line[at..].starts_with(b"{\"jsonrpc\"") {
            Within::Plain
        } else if let Some(key) = key {
            outer.under_key(key, self.keys)
        } else {
            outer.under_item()
        };
        let is_in_object =
            around.is_some_and(|around| around.closer == b'}' || around.is_in_object);
        let is_in_list = around.is_some_and(|around| around.closer == b']');
        self.nesting.brackets.push(Bracket {
            closer,
            within,
            follows_word: word_start < at,
            is_in_object,
            is_row: closer == b']' && is_in_list,
            is_message: self.is_message && !is_in_object,
            ..Bracket::default()
        });
    }

    /// Closes the innermost bracket, if this is the byte that closes it.
    fn close(&mut self, closer: u8) {
        self.nesting.key = None;
        if self.nesting.too_deep > 0 {
            self.nesting.too_deep -= 1;
        } else {
            self.nesting.brackets.pop_if(|open| open.closer == closer);
        }
    }

    /// Reads the word that starts at `start`, which may be a number, and returns where it ends.
    fn word(&mut self, start: usize) -> usize {
        let end = scalar_end(self.line, start);
        let is_value = !self.is_outside_brackets()
            && is_json_scalar(&self.line[start..end])
            && self.is_followed_as_json(end);
        if !is_value {
            return run(self.line, start, is_word);
        }
        self.value(start..end, start..end);
        end
    }

    /// Reads the string that starts at `start`, if one does, and returns where it ends.
    fn string(&mut self, start: usize) -> Option<usize> {
        let line = self.line;
        if !self.opens_string(start) {
            return None;
        }
        let content = start + 1..closing_quote(line, start);
        let end = line.len().min(content.end + 1);
        // A quote with a word right behind it opens a string, so the first one did not.
        if line.get(end).is_some_and(u8::is_ascii_alphanumeric) {
            return None;
        }
        if self.is_outside_brackets() {
            // Here a string matters only if it must be unescaped, as in a log's msg="{\"a\":1}".
            // Any other is scanned like the text around it.
            let has_escaped_quote = memmem::find(&line[content.clone()], b"\\\"").is_some();
            if !has_escaped_quote {
                return None;
            }
            let is_json = false;
            self.push(start..end, content, Role::Text, is_json);
        } else if let [b':', rest @ ..] = line[end..].trim_ascii_start() {
            // A key. One that is not JSON's is not kept, since `key_before` finds it again.
            let is_json = line[start] == b'"' && starts_json_value(rest.trim_ascii_start());
            if is_json {
                self.nesting.key = Some(Decoded::unescaped(&line[content.clone()]).text);
            }
            self.push(start..end, content, Role::Name, is_json);
        } else {
            self.value(start..end, content);
        }
        Some(end)
    }

    /// Whether the quote at `at` can open a string, and is neither escaped nor an apostrophe.
    fn opens_string(&self, at: usize) -> bool {
        let line = self.line;
        if line[..at].ends_with(b"\\") {
            return false;
        }
        if line[at] == b'"' {
            return true;
        }
        // Python may put one letter before a string.
        let prefix = &line[run_back(line, at, u8::is_ascii_alphanumeric)..at];
        !self.is_outside_brackets() && matches!(prefix, b"" | b"b" | b"u" | b"f" | b"r")
    }

    /// Adds a scalar that is no key, with the role that its key or its bracket gives it.
    fn value(&mut self, span: Range<usize>, content: Range<usize>) {
        let line = self.line;
        let json_key = self.nesting.key.take();
        // The key of `token=b'…'` stands before the string's prefix.
        let prefix_start = run_back(line, span.start, u8::is_ascii_alphabetic);
        let key = json_key
            .as_deref()
            .or_else(|| key_before(line, prefix_start));
        let text = &line[content.clone()];
        let role = match (self.nesting.brackets.last_mut(), key) {
            (Some(bracket), Some(key)) => bracket.member(key, text, self.keys, self.scalars),
            (Some(bracket), None) => bracket.item(text, self.keys),
            (None, _) => Role::Text,
        };
        let is_placed_as_json = match key {
            Some(_) => json_key.is_some(),
            None => self.is_json_item(span.start),
        };
        let is_json =
            is_placed_as_json && line[span.start] != b'\'' && self.is_followed_as_json(span.end);
        self.push(span, content, role, is_json);
    }

    fn is_outside_brackets(&self) -> bool {
        self.nesting.brackets.is_empty()
    }

    /// Whether a value that starts at `start` stands where an element of JSON can.
    fn is_json_item(&self, start: usize) -> bool {
        let Some(bracket) = self.nesting.brackets.last() else {
            return false;
        };
        let before = self.line[..start].trim_ascii_end().last();
        !bracket.follows_word && matches!(before, None | Some(b'{' | b'[' | b',' | b':'))
    }

    /// Whether what comes after `end` can follow a value of JSON.
    fn is_followed_as_json(&self, end: usize) -> bool {
        let next = self.line[end..].trim_ascii_start().first();
        matches!(next, None | Some(b',' | b'}' | b']'))
    }

    /// Adds a scalar. With `is_json` it is searched only by its role. Without, it is also searched
    /// as part of the text around it, so a mask may reach across its quotes.
    fn push(&mut self, span: Range<usize>, content: Range<usize>, role: Role, is_json: bool) {
        let shifted = |range: Range<usize>| range.start + self.offset..range.end + self.offset;
        self.scalars.push(Scalar {
            span: shifted(span),
            content: shifted(content),
            role,
            is_json,
        });
    }
}

/// Whether a line still belongs to the open data, though the line before it had no comma at its
/// end. It does if it closes brackets, as `12:00:01 INFO }),` does, or starts with the missing
/// separator, as `, "b": 2` does.
fn continues_data(line: &[u8]) -> bool {
    // Behind a log's prefix, the bracket is the last word of its line.
    let last_word = &line[run_back(line, line.len(), |byte| !is_blank(byte))..];
    let only_closes = last_word.iter().all(|byte| b"}]),".contains(byte));
    let first = line.trim_ascii_start().first();
    only_closes || matches!(first, Some(b',' | b':' | b'}' | b']'))
}

/// The key in `key: `, `'key' => ` or `key=`, if that ends at `end`.
fn key_before(line: &[u8], end: usize) -> Option<&[u8]> {
    let separator_end = run_back(line, end, is_blank);
    let separator_start = run_back(line, separator_end, |byte| b":=>".contains(byte));
    let separator = &line[separator_start..separator_end];
    if !matches!(separator, b":" | b"=" | b"=>" | b":=") {
        return None;
    }
    let name_end = run_back(line, separator_start, |byte| {
        is_blank(byte) || is_quote(byte)
    });
    let name = &line[run_back(line, name_end, is_word)..name_end];
    if name.is_empty() { None } else { Some(name) }
}

/// Where the string that starts at `start` closes, or else the end of the line.
fn closing_quote(line: &[u8], start: usize) -> usize {
    let quote = line[start];
    let mut at = start + 1;
    while let Some(rest) = line.get(at..)
        && let Some(distance) = memchr::memchr2(quote, b'\\', rest)
    {
        if rest[distance] == quote {
            return at + distance;
        }
        // Past the backslash and what it escapes.
        at += distance + 2;
    }
    line.len()
}

/// Where a word ends that may be a number with an exponent.
fn scalar_end(line: &[u8], start: usize) -> usize {
    let end = run(line, start, is_word);
    if line.get(end) == Some(&b'+') {
        run(line, end + 1, u8::is_ascii_digit)
    } else {
        end
    }
}

/// Whether a value of JSON starts here, or may start on the next line.
fn starts_json_value(text: &[u8]) -> bool {
    matches!(text.first(), None | Some(b'"' | b'{' | b'['))
        || is_json_scalar(&text[..scalar_end(text, 0)])
}
