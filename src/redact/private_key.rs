//! The body of a PEM or PGP private key, however a log has cut, quoted or prefixed its lines.

use std::ops::Range;

use memchr::memmem;

use super::words::{is_base64, run, run_back};

/// What the lines that begin and end a key both hold.
const MARK: &[u8] = b"PRIVATE KEY";
/// A key that was clipped has no end. It is over after this many bytes of other text.
const PATIENCE: usize = 1000;
/// A run of base64 that is this long is not a word of a log's prefix.
const LONG: usize = 16;
/// A long run is part of a key if at least one byte in this many is a capital.
const BYTES_PER_CAPITAL: usize = 8;
/// Base64 comes in groups of this many bytes, so no line of a key is shorter.
const SHORTEST: usize = 4;

/// Follows a key from one piece of text to the next.
#[derive(Clone, Default)]
pub struct PrivateKey {
    /// How much other text may still come before the next line of the key. Zero outside a key.
    patience: usize,
}

impl PrivateKey {
    /// Whether a key has begun and not ended.
    pub fn is_open(&self) -> bool {
        self.patience > 0
    }

    /// The parts of a line, or of a string, that belong to a key.
    pub fn find(&mut self, line: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        let mut at = 0;
        for mark in memmem::find_iter(line, MARK) {
            let Some(title) = title_around(line, mark) else {
                continue;
            };
            // A second mark in the title that was just read.
            if title.start < at {
                continue;
            }
            // What stands before the title may be the end of a key that is open.
            self.find_base64(&line[..title.start], at, &mut found);
            let begins_key = line[title.start..].trim_ascii_start().starts_with(b"BEGIN");
            self.patience = if begins_key { PATIENCE } else { 0 };
            at = title.end;
        }
        self.find_base64(line, at, &mut found);
        found
    }

    /// Adds the lines of the open key that stand from `at` on.
    fn find_base64(&mut self, line: &[u8], mut at: usize, found: &mut Vec<Range<usize>>) {
        while self.patience > 0 && at < line.len() {
            let mut start = run(line, at, |byte| !is_base64(byte));
            // The `n` of an escaped newline is no part of the key.
            let is_in_escape = line[..start].ends_with(b"\\")
                && matches!(line.get(start), Some(b'n' | b'r' | b't'));
            if is_in_escape {
                start += 1;
            }
            let end = run(line, start, is_base64);
            if is_key_line(&line[start..end], &line[end..]) {
                found.push(start..end);
                self.patience = PATIENCE;
            } else {
                self.patience = self.patience.saturating_sub(end - at);
            }
            at = end;
        }
    }
}

/// The words around the [`MARK`] at `mark`, such as `BEGIN SSH2 PRIVATE KEY`, if they stand between
/// dashes.
fn title_around(line: &[u8], mark: usize) -> Option<Range<usize>> {
    let is_in_title = |byte: &u8| byte.is_ascii_uppercase() || *byte == b' ';
    // The digit is that of `SSH2`.
    let start = run_back(line, mark, |byte| is_in_title(byte) || *byte == b'2');
    let end = run(line, mark, is_in_title);
    if !line[..start].ends_with(b"-") || !line[end..].starts_with(b"-") {
        return None;
    }
    Some(start..end)
}

/// Whether a run of base64 is a line of a key. Only the last line, or one that was clipped, is
/// short.
fn is_key_line(word: &[u8], rest: &[u8]) -> bool {
    let capitals = word.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    if word.len() >= LONG {
        return capitals * BYTES_PER_CAPITAL >= word.len();
    }
    // A short run must end its line. Past any closing quote there is then nothing, an escaped
    // newline, or the dashes before `END`.
    let after = &rest[run(rest, 0, |byte| b" \"',+.".contains(byte))..];
    let ends_line = after.is_empty() || after.starts_with(b"\\") || after.starts_with(b"--");
    let is_padded = word.ends_with(b"=") || word.starts_with(b"=");
    // A word such as `Error`, or a number.
    let is_ordinary = word.iter().skip(1).all(u8::is_ascii_lowercase)
        || !word.iter().any(u8::is_ascii_alphabetic);
    word.len() >= SHORTEST && ends_line && (is_padded || !is_ordinary)
}
