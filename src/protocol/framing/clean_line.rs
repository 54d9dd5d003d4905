//! The usual line, which is one message and its newline. It can be parsed with no knowledge of the
//! stream, and so ahead of its turn.

use std::ops::Range;

use crate::base::limits;
use crate::protocol::json::{Node, Tape};
use crate::protocol::jsonrpc;
use crate::protocol::syntax::Token;

/// A line that is one message and nothing else, if it begins where a line of its stream does.
#[derive(Clone, Copy)]
pub struct CleanLine<'a> {
    /// All of it, with the newline.
    pub bytes: &'a [u8],
    pub(super) json: Node<'a>,
    pub(super) lone_surrogate: Option<usize>,
}

impl<'a> CleanLine<'a> {
    /// `line` must have no newline but at its end.
    #[inline]
    pub(super) fn parse(line: &'a [u8], tape: &'a mut Tape) -> Option<Self> {
        if !matches!(line, [b'{', .., b'}', b'\n']) {
            return None;
        }
        let text = std::str::from_utf8(&line[..line.len() - 1]).ok()?;
        tape.read(text).ok()?;
        let json = tape.root(text);
        jsonrpc::is_message(json).then_some(Self {
            bytes: line,
            json,
            lone_surrogate: tape.lone_surrogate,
        })
    }
}

/// Many such lines with their parses, which can be sent to another thread.
#[derive(Default)]
pub struct CleanLines {
    text: String,
    tokens: Vec<Token>,
    parser: Tape,
}

/// Where a line is in [`CleanLines`].
pub struct LinePlace {
    /// Without the newline.
    text: Range<usize>,
    tokens: Range<usize>,
    lone_surrogate: Option<usize>,
}

impl CleanLines {
    /// Keeps these bytes if they are one clean line within the size limit.
    pub fn add(&mut self, bytes: &[u8]) -> Option<LinePlace> {
        if bytes.len() > limits::MESSAGE_BYTES || memchr::memchr(b'\n', bytes)? + 1 < bytes.len() {
            return None;
        }
        let line = CleanLine::parse(bytes, &mut self.parser)?;
        let text = line.json.document();
        let place = LinePlace {
            text: self.text.len()..self.text.len() + text.len(),
            tokens: self.tokens.len()..self.tokens.len() + line.json.extent(),
            lone_surrogate: line.lone_surrogate,
        };
        self.text.push_str(text);
        self.text.push('\n');
        self.tokens.extend_from_slice(self.parser.tokens());
        Some(place)
    }

    /// Forgets the lines, and keeps their room.
    pub fn clear(&mut self) {
        self.text.clear();
        self.tokens.clear();
    }

    /// The line that [`Self::add`] gave this place.
    #[inline]
    pub fn get(&self, place: LinePlace) -> CleanLine<'_> {
        CleanLine {
            bytes: &self.text.as_bytes()[place.text.start..=place.text.end],
            json: Node::new(&self.text[place.text], &self.tokens[place.tokens]),
            lone_surrogate: place.lone_surrogate,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Side;
    use crate::protocol::framing::{Frame, Framer};

    #[test]
    fn a_line_that_was_parsed_ahead_gives_the_same_frames_in_any_company() {
        let parts = [
            "{\"jsonrpc\":\"2.0\",\"id\":1}\n",
            "{\"jsonrpc\":\"2.0\",\"id\":\"\\ud800\"}\n",
            "{\"jsonrpc\":\"2.0\",\"id\":\"one that is past the limit of the framers\"}\n",
            "{\"jsonrpc\":\n\"2.0\"}\n",
            "{\"jsonrpc\":\"2.0\"}",
            "{\"log\":1}\n",
            "Content-Length: 24\r\n\r\n",
            "text that has no newline, and is soon past the limit ",
            "[\n",
            "\n",
        ];
        let mut random = fastrand::Rng::with_seed(4);
        let mut lines = CleanLines::default();
        for _ in 0..500 {
            let [mut plain, mut ahead] = [(); 2].map(|()| Framer::with_limit(Side::Server, 60));
            let [mut expected, mut found] = [String::new(), String::new()];
            for _ in 0..6 {
                let bytes = random.choice(parts).unwrap().as_bytes();
                plain.push(bytes, &mut |frame: Frame| expected += &format!("{frame:?}"));
                let sink = &mut |frame: Frame| found += &format!("{frame:?}");
                match lines.add(bytes) {
                    Some(place) => ahead.push_parsed(lines.get(place), sink),
                    None => ahead.push(bytes, sink),
                }
            }
            assert_eq!(found, expected);
        }
        assert!(!lines.text.is_empty());
    }
}
