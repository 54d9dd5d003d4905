//! The `Content-Length` headers that LSP puts before a message, and that MCP does not have.

use lazy_regex::bytes_regex;

/// Text of this length or more is not taken for headers.
const TOO_LONG: usize = 256;

/// A block of headers that says how long the next message is.
#[derive(Clone, Copy)]
pub struct LengthHeader {
    /// The message's length in bytes, as the header states it.
    pub length: usize,
    /// The blank line that ends the headers is there.
    pub is_complete: bool,
}

impl LengthHeader {
    /// Reads bytes that are such a block and nothing else.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        if !is_header_block(bytes) {
            return None;
        }
        let found = bytes_regex!(r"(?i-u)length:[ \t]*(\d+)").captures(bytes)?;
        let digits = std::str::from_utf8(&found[1]).ok()?;
        Some(Self {
            length: digits.parse().ok()?,
            is_complete: bytes_regex!(r"\n\r*\n$").is_match(bytes),
        })
    }
}

/// Whether these lines are LSP-style headers so far.
pub fn is_header_block(bytes: &[u8]) -> bool {
    let headers = bytes_regex!(
        r"(?ix-u)
        ^(?:
            content-(?: length:[\x20\t]*\d+ | type:[^\r\n]* ) [\x20\r]*\n  # a header's line
        ){1,2}
        (?:\r*\n)?$  # the blank line, if it has come
        "
    );
    // The first two tests spare most streams the compiling of the pattern.
    bytes.len() < TOO_LONG && matches!(bytes.first(), Some(b'C' | b'c')) && headers.is_match(bytes)
}
