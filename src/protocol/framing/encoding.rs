//! Recognises a peer that does not write UTF-8.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Which UTF-16 a line is in, if any: it has that byte-order mark, or starts with ASCII and zero bytes in turn.
pub fn utf16(line: &[u8]) -> Option<&'static Encoding> {
    let alternates = |zero: usize| {
        line.len() >= 2
            && line
                .chunks_exact(2)
                .take(2)
                .all(|unit| unit[zero] == 0 && unit[1 - zero] != 0)
    };
    match Encoding::for_bom(line) {
        Some((encoding, _)) => (encoding != UTF_8).then_some(encoding),
        None if alternates(1) => Some(UTF_16LE),
        None => alternates(0).then_some(UTF_16BE),
    }
}

/// Where the line ends, given a byte 0x0A at `newline`. `Some(None)` if that byte is half of some other UTF-16
/// character, and `None` if the next byte must tell.
pub fn line_end(line: &[u8], newline: usize) -> Option<Option<usize>> {
    let Some(encoding) = utf16(&line[..newline]) else {
        return Some(Some(newline + 1));
    };
    // A UTF-8 message that follows UTF-16 text still ends its line.
    if line[..newline].ends_with(b"}") {
        return Some(Some(newline + 1));
    }
    Some(match newline % 2 {
        0 if encoding == UTF_16LE => (*line.get(newline + 1)? == 0).then_some(newline + 2),
        1 if encoding == UTF_16BE => (line[newline - 1] == 0).then_some(newline + 1),
        _ => None,
    })
}

/// The text that a peer meant by these bytes, as far as it can be told.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    utf16(bytes)
        .unwrap_or(UTF_8)
        .decode_with_bom_removal(bytes)
        .0
}
