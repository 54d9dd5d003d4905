//! Recognises a peer that does not write UTF-8.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// U+FEFF in UTF-8, which some runtimes on Windows write ahead of their first output.
pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Which UTF-16 a line is in, if any: it has that byte-order mark, or starts with ASCII and zero
/// bytes in turn.
pub fn utf16(line: &[u8]) -> Option<&'static Encoding> {
    if let Some((encoding, _)) = Encoding::for_bom(line) {
        return if encoding == UTF_8 {
            None
        } else {
            Some(encoding)
        };
    }
    if line.len() < 2 {
        return None;
    }
    let first_units = || line.chunks_exact(2).take(2);
    if first_units().all(|unit| unit[0] != 0 && unit[1] == 0) {
        Some(UTF_16LE)
    } else if first_units().all(|unit| unit[0] == 0 && unit[1] != 0) {
        Some(UTF_16BE)
    } else {
        None
    }
}

/// What a byte 0x0A turns out to be.
pub enum LineFeed {
    /// It ends its line, and the next line starts at this position.
    EndsLine(usize),
    /// It is half of some other UTF-16 character.
    OtherCharacter,
    /// The next byte must tell, and has not come.
    Undecided,
}

/// Says what the byte 0x0A at position `at` of `line` is.
pub fn line_feed(line: &[u8], at: usize) -> LineFeed {
    let before = &line[..at];
    let Some(encoding) = utf16(before) else {
        return LineFeed::EndsLine(at + 1);
    };
    // A UTF-8 message that follows UTF-16 text still ends its line.
    if before.ends_with(b"}") {
        return LineFeed::EndsLine(at + 1);
    }
    // A newline is the unit `0A 00` in little-endian, and `00 0A` in big-endian.
    let starts_unit = at.is_multiple_of(2);
    if encoding == UTF_16LE && starts_unit {
        return match line.get(at + 1) {
            Some(0) => LineFeed::EndsLine(at + 2),
            Some(_) => LineFeed::OtherCharacter,
            None => LineFeed::Undecided,
        };
    }
    if encoding == UTF_16BE && !starts_unit && before.ends_with(&[0]) {
        return LineFeed::EndsLine(at + 1);
    }
    LineFeed::OtherCharacter
}

/// The text that a peer meant by these bytes, as far as it can be told.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let encoding = utf16(bytes).unwrap_or(UTF_8);
    let (text, _had_errors) = encoding.decode_with_bom_removal(bytes);
    text
}
