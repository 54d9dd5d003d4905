//! Masks a stream. A secret may be cut anywhere, so an unfinished line is held back.

use serde::de::IgnoredAny;

use super::{Context, Redactor};
use crate::base::limits;

/// Some whole lines of a stream, before and after masking.
#[derive(Default)]
pub struct Lines {
    /// The bytes as they came.
    pub original: Vec<u8>,
    /// As many bytes, with the secrets masked.
    pub masked: Vec<u8>,
}

/// The bytes of one stream that are not masked yet, and what the earlier ones say of them.
#[derive(Default)]
pub struct StreamRedactor {
    held: Vec<u8>,
    /// How many of the held bytes are whole lines.
    whole: usize,
    context: Context,
}

impl StreamRedactor {
    /// Adds the stream's next bytes, and returns how many bytes of whole lines now wait.
    pub fn push(&mut self, bytes: &[u8]) -> usize {
        if let Some(end) = last_line_end(bytes) {
            self.whole = self.held.len() + end;
        }
        self.held.extend_from_slice(bytes);
        let unfinished = &self.held[self.whole..];
        // Neither waits for its newline: one is too long to hold, and the other is complete.
        if unfinished.len() > limits::MESSAGE_BYTES || is_whole_object(unfinished) {
            self.whole = self.held.len();
        }
        self.whole
    }

    /// Masks the whole lines that wait.
    pub fn take_lines(&mut self, redactor: &mut Redactor) -> Lines {
        if self.whole == 0 {
            return Lines::default();
        }
        let rest = self.held.split_off(std::mem::take(&mut self.whole));
        let original = std::mem::replace(&mut self.held, rest);
        let mut masked = original.clone();
        redactor.mask_lines(&mut masked, &mut self.context);
        Lines { original, masked }
    }

    /// Masks all that is held, since the stream has ended.
    pub fn finish(mut self, redactor: &mut Redactor) -> Lines {
        self.whole = self.held.len();
        self.take_lines(redactor)
    }
}

/// The position after the last whole line in `bytes`.
fn last_line_end(bytes: &[u8]) -> Option<usize> {
    if let Some(newline) = memchr::memrchr(b'\n', bytes) {
        return Some(newline + 1);
    }
    // An event stream may end its lines with CR alone.
    let blank_line = b"\r\r";
    Some(memchr::memmem::rfind(bytes, blank_line)? + blank_line.len())
}

/// Whether a line lacks nothing but its newline, which a faulty peer may never send.
fn is_whole_object(line: &[u8]) -> bool {
    line.starts_with(b"{")
        && line.ends_with(b"}")
        && serde_json::from_slice::<IgnoredAny>(line).is_ok()
}
