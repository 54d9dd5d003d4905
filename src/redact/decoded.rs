//! Text with a layer of spelling taken off, and the way back to where each byte was written.

use std::ops::Range;

use super::words::run;
use crate::base::text::{MOST_CONTINUATION_BYTES, char_start, is_continuation};

/// The byte that starts a terminal's colour code.
pub const ESCAPE: u8 = 0x1b;
/// The length of an escape such as `\u00e9`.
const UNICODE_ESCAPE_LEN: usize = 6;
/// No entity of HTML that an encoder writes is longer.
const LONGEST_ENTITY: usize = 12;

/// What some bytes say.
pub struct Decoded {
    /// The bytes with their escapes decoded, or their colour codes left out.
    pub text: Vec<u8>,
    /// One for the start, and one after each replacement.
    anchors: Vec<Anchor>,
}

/// A place from which the decoded text and the original run alike again.
#[derive(Default)]
struct Anchor {
    decoded: usize,
    original: usize,
}

/// An escape or a colour code.
struct Sequence {
    meaning: Meaning,
    /// How many bytes it is written with.
    len: usize,
}

/// What a sequence stands for.
enum Meaning {
    Nothing,
    Byte(u8),
    Character(char),
}

impl Decoded {
    /// The inside of a string, as JSON or Python writes it. An escape that is wrong stays as it is.
    pub fn unescaped(raw: &[u8]) -> Self {
        Self::replacing(raw, |rest| memchr::memchr(b'\\', rest), escape)
    }

    /// A text without the escapes of URLs and of HTML, such as `%26` and `&amp;`.
    pub fn without_web_escapes(raw: &[u8]) -> Self {
        Self::replacing(raw, |rest| memchr::memchr2(b'%', b'&', rest), web_escape)
    }

    /// A text without its colour codes.
    pub fn uncoloured(raw: &[u8]) -> Self {
        let find = |rest: &[u8]| memchr::memchr(ESCAPE, rest);
        Self::replacing(raw, find, |rest| Some(colour_code(rest)))
    }

    /// Replaces sequences. `find` says where the next may start, and `read` gets the text from
    /// there on.
    fn replacing(
        raw: &[u8],
        find: impl Fn(&[u8]) -> Option<usize>,
        read: impl Fn(&[u8]) -> Option<Sequence>,
    ) -> Self {
        let mut text = Vec::with_capacity(raw.len());
        let mut anchors = vec![Anchor::default()];
        let mut at = 0;
        while let Some(distance) = find(&raw[at..]) {
            text.extend_from_slice(&raw[at..at + distance]);
            at += distance;
            let Some(sequence) = read(&raw[at..]) else {
                text.push(raw[at]);
                at += 1;
                continue;
            };
            match sequence.meaning {
                Meaning::Nothing => {}
                Meaning::Byte(byte) => text.push(byte),
                Meaning::Character(character) => {
                    text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                }
            }
            at += sequence.len;
            anchors.push(Anchor {
                decoded: text.len(),
                original: at,
            });
        }
        text.extend_from_slice(&raw[at..]);
        Self { text, anchors }
    }

    /// Whether anything was replaced.
    pub fn differs(&self) -> bool {
        self.anchors.len() > 1
    }

    /// Where a part of the text was written. No character and no escape is cut.
    pub fn place(&self, span: Range<usize>) -> Range<usize> {
        let span = whole_characters(&self.text, span);
        self.original(span.start)..self.original(span.end)
    }

    /// Like [`Self::place`], without the colour codes that follow the part.
    pub fn place_tightly(&self, span: Range<usize>) -> Range<usize> {
        self.original(span.start)..self.original(span.end - 1) + 1
    }

    /// Where the byte at this position of the text was written.
    fn original(&self, position: usize) -> usize {
        let passed = self
            .anchors
            .partition_point(|anchor| anchor.decoded <= position);
        let anchor = &self.anchors[passed - 1];
        anchor.original + (position - anchor.decoded)
    }
}

/// A span that is widened so as to cut no UTF-8 character.
pub fn whole_characters(text: &[u8], span: Range<usize>) -> Range<usize> {
    let end = run(text, span.end, is_continuation).min(span.end + MOST_CONTINUATION_BYTES);
    char_start(text, span.start)..end
}

/// The escape of a URL or the entity of HTML that `text` starts with, if it is a valid one.
fn web_escape(text: &[u8]) -> Option<Sequence> {
    if text.starts_with(b"%") {
        return hex_escape(text, "%".len());
    }
    let len = memchr::memchr(b';', &text[..text.len().min(LONGEST_ENTITY)])? + 1;
    let entity = std::str::from_utf8(&text[..len]).ok()?;
    // What is no entity stays as it is, and so is more than one character.
    let character = html_escape::decode_html_entities(entity).parse().ok()?;
    Some(Sequence {
        meaning: Meaning::Character(character),
        len,
    })
}

/// The escape of one byte that `text` starts with, whose two hex digits stand at `digits_at`.
fn hex_escape(text: &[u8], digits_at: usize) -> Option<Sequence> {
    let digit = |at: usize| char::from(*text.get(at)?).to_digit(16);
    let byte = digit(digits_at)? * 16 + digit(digits_at + 1)?;
    Some(Sequence {
        meaning: Meaning::Byte(byte as u8),
        len: digits_at + 2,
    })
}

/// The escape that `text` starts with, if it is a valid one.
fn escape(text: &[u8]) -> Option<Sequence> {
    let character = match text.get(1)? {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        // For a search it is enough that these part two words.
        b'b' | b'f' => ' ',
        same @ (b'"' | b'\'' | b'\\' | b'/') => char::from(*same),
        b'u' => return unicode_escape(text),
        b'x' => return hex_escape(text, r"\x".len()),
        _ => return None,
    };
    Some(Sequence {
        meaning: Meaning::Character(character),
        len: 2,
    })
}

/// The `\u` escape, or the surrogate pair of them, that `text` starts with.
fn unicode_escape(text: &[u8]) -> Option<Sequence> {
    let unit = |at: usize| {
        let digits = text
            .get(at..at + UNICODE_ESCAPE_LEN)?
            .strip_prefix(b"\\u")?;
        u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    // The second unit is used only if it completes a pair, which 0 never does.
    let units = [unit(0)?, unit(UNICODE_ESCAPE_LEN).unwrap_or(0)];
    let first = char::decode_utf16(units).next()?;
    let character = first.unwrap_or(char::REPLACEMENT_CHARACTER);
    Some(Sequence {
        meaning: Meaning::Character(character),
        len: UNICODE_ESCAPE_LEN * character.len_utf16(),
    })
}

/// The colour code that `text` starts with, such as `ESC[1;31m`, or else only its first byte.
fn colour_code(text: &[u8]) -> Sequence {
    let mut len = 1;
    if text.get(1) == Some(&b'[') {
        len = run(text, 2, |byte| byte.is_ascii_digit() || *byte == b';');
        if text.get(len).is_some_and(u8::is_ascii_alphabetic) {
            len += 1;
        }
    }
    Sequence {
        meaning: Meaning::Nothing,
        len,
    }
}
