//! Text with a layer of spelling taken off, and the way back to where each byte was written.

use std::ops::Range;

use super::words::run;

/// What some bytes say.
pub struct Decoded {
    pub text: Vec<u8>,
    /// Places in `text` and in the original from which the two run alike again.
    anchors: Vec<(usize, usize)>,
}

impl Decoded {
    /// The inside of a string, as JSON or Python writes it. An escape that is wrong stays as it is.
    pub fn unescaped(raw: &[u8]) -> Self {
        Self::replacing(raw, b'\\', |escape| {
            let character = match escape.get(1)? {
                b'n' => '\n',
                b'r' => '\r',
                b't' => '\t',
                b'b' | b'f' => ' ',
                same @ (b'"' | b'\'' | b'\\' | b'/') => char::from(*same),
                b'u' => return unicode_escape(escape),
                _ => return None,
            };
            Some((Some(character), 2))
        })
    }

    /// A text without its colour codes.
    pub fn uncoloured(raw: &[u8]) -> Self {
        Self::replacing(raw, 0x1b, |code| {
            let length = match code.get(1) {
                Some(b'[') => run(code, 2, |byte| byte.is_ascii_digit() || *byte == b';'),
                _ => 1,
            };
            Some((
                None,
                length
                    + usize::from(
                        length > 1 && code.get(length).is_some_and(u8::is_ascii_alphabetic),
                    ),
            ))
        })
    }

    /// `read` gets the text from each `marker` on, and gives what stands there and how long it is.
    fn replacing(
        raw: &[u8],
        marker: u8,
        read: impl Fn(&[u8]) -> Option<(Option<char>, usize)>,
    ) -> Self {
        let mut decoded = Self {
            text: Vec::with_capacity(raw.len()),
            anchors: vec![(0, 0)],
        };
        let mut at = 0;
        while let Some(found) = memchr::memchr(marker, &raw[at..]) {
            decoded.text.extend_from_slice(&raw[at..at + found]);
            at += found;
            let (character, length) = read(&raw[at..]).unwrap_or((Some(char::from(marker)), 1));
            if let Some(character) = character {
                decoded
                    .text
                    .extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            }
            at += length;
            decoded.anchors.push((decoded.text.len(), at));
        }
        decoded.text.extend_from_slice(&raw[at..]);
        decoded
    }

    /// Where a part of the text was written. No character and no escape is cut.
    pub fn place(&self, span: Range<usize>) -> Range<usize> {
        let span = whole_characters(&self.text, span);
        self.original(span.start)..self.original(span.end)
    }

    fn original(&self, position: usize) -> usize {
        let (decoded, original) =
            self.anchors[self.anchors.partition_point(|(at, _)| *at <= position) - 1];
        original + (position - decoded)
    }

    /// Like [`Self::place`], without the colour codes that follow the part.
    pub fn place_tightly(&self, span: Range<usize>) -> Range<usize> {
        self.original(span.start)..self.original(span.end - 1) + 1
    }
}

/// A span that is widened so as to cut no UTF-8 character.
pub fn whole_characters(text: &[u8], span: Range<usize>) -> Range<usize> {
    let is_continuation = |byte: &u8| byte & 0xc0 == 0x80;
    crate::base::text::char_start(text, span.start)
        ..run(text, span.end, is_continuation).min(span.end + 3)
}

fn unicode_escape(escape: &[u8]) -> Option<(Option<char>, usize)> {
    let unit = |at: usize| {
        let digits = escape.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    let units = [unit(0)?, unit(6).unwrap_or(0)];
    let character = char::decode_utf16(units)
        .next()?
        .unwrap_or(char::REPLACEMENT_CHARACTER);
    Some((Some(character), 6 * character.len_utf16()))
}
