//! Decides where each frame of a stream ends.
//!
//! Every position here counts from the first held byte. A function named `take_…` gives bytes to
//! the sink and stops holding them, so the positions after them shift.

use std::borrow::Cow;
use std::ops::Range;

use super::held::Held;
use super::length_header::{self, LengthHeader};
use super::long_line::LongLine;
use super::scanner::{self, Scanner, Stop};
use super::{
    BYTE_ORDER_MARK, CleanLine, Damage, Ending, Frame, Framed, Piece, Sink, StrayKind, classify,
    decode, encoding,
};
use crate::base::limits;
use crate::protocol::json::{SyntaxError, Tape};
use crate::protocol::{Side, jsonrpc};

/// Cuts what one side writes to a pipe into frames.
pub struct Framer {
    side: Side,
    /// The most bytes that are held for one frame.
    limit: usize,
    held: Held,
    scanner: Scanner,
    line: Line,
    /// The error of a broken message whose rest may follow.
    last_broken: Option<SyntaxError>,
    /// The current line, if it is past the limit.
    long_line: Option<LongLine>,
    tape: Tape,
}

/// What has been given out of the current line.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Line {
    Fresh,
    AfterMessage,
    /// After a length-prefixed message, where a newline is optional.
    AfterBody,
}

/// What stands between the start of a line and a message on it.
enum Prefix {
    /// This many bytes of white space, which count as part of the message.
    Blank(usize),
    /// Text, which has been given out.
    Text,
}

impl Framer {
    /// A framer at the start of what `side` writes.
    pub fn new(side: Side) -> Self {
        Self {
            side,
            limit: limits::MESSAGE_BYTES,
            held: Held::default(),
            scanner: Scanner::default(),
            line: Line::Fresh,
            last_broken: None,
            long_line: None,
            tape: Tape::default(),
        }
    }

    /// A framer with a size limit that small inputs can reach.
    #[cfg(any(test, feature = "internals"))]
    pub fn with_limit(side: Side, limit: usize) -> Self {
        Self {
            limit,
            ..Self::new(side)
        }
    }

    /// The bytes that no frame has covered yet.
    pub fn held(&self) -> Piece<'_> {
        Piece::new(self.held.position(), self.held.bytes())
    }

    /// Reads the stream's next bytes, and gives out the frames that they complete.
    pub fn push(&mut self, mut bytes: &[u8], sink: &mut impl Sink) {
        while !bytes.is_empty() {
            let mut len = first_line_len(bytes);
            if self.long_line.is_some() {
                self.push_to_long_line(&bytes[..len], sink);
            } else {
                // Go at most one byte past the limit, so that where it applies does not depend on
                // how the stream was cut.
                len = len.min(self.limit + 1 - self.held.buffered());
                if !self.take_clean_line(&bytes[..len], sink) {
                    self.held.extend(&bytes[..len]);
                    self.scan(sink);
                }
            }
            bytes = &bytes[len..];
        }
    }

    /// Does what [`Self::push`] does with the line's bytes, and seldom has to parse them again.
    pub fn push_parsed(&mut self, line: CleanLine, sink: &mut impl Sink) {
        if self.is_at_line_start() && line.bytes.len() <= self.limit {
            self.last_broken = None;
            give_clean_line(line, &mut self.held, sink);
        } else {
            self.push(line.bytes, sink);
        }
    }

    /// Gives out all that is held, since the stream has ended.
    pub fn finish(&mut self, sink: &mut impl Sink) {
        self.end_long_line(Ending::Missing, sink);
        let held = self.held.bytes();
        let len = held.len();
        if let Some(start) = self.scanner.open_value()
            && classify::is_cut_message(&held[start..])
        {
            self.take_prefix(start, sink);
            self.take_stray(len - start, StrayKind::Truncated, sink);
        } else if LengthHeader::parse(held).is_some_and(|header| header.is_complete) {
            self.take_stray(len, StrayKind::Headers, sink);
        }
        self.end_line(self.held.bytes().len(), Ending::Missing, sink);
    }

    /// The usual case, with no copy: a whole line that is one message. Returns whether it is.
    fn take_clean_line(&mut self, line: &[u8], sink: &mut impl Sink) -> bool {
        if !self.is_at_line_start() {
            return false;
        }
        let Some(line) = CleanLine::parse(line, &mut self.tape) else {
            return false;
        };
        self.last_broken = None;
        give_clean_line(line, &mut self.held, sink);
        true
    }

    fn is_at_line_start(&self) -> bool {
        self.held.buffered() == 0 && self.line == Line::Fresh && self.long_line.is_none()
    }

    /// Gives out every frame that the held bytes complete.
    fn scan(&mut self, sink: &mut impl Sink) {
        while let Some(stop) = self.scanner.advance(self.held.bytes()) {
            match stop {
                Stop::Value(value) => {
                    if self.is_message(value.clone()) {
                        self.take_message(value, sink);
                    }
                }
                Stop::Restart(at) => self.take_lines(at, sink),
                Stop::Newline(line) => {
                    if !self.continues_past(line.clone()) {
                        let ending = ending_of(self.held.first(line.end));
                        self.end_line(line.end, ending, sink);
                    }
                }
            }
        }
        if self.held.bytes().len() > self.limit {
            self.make_room(sink);
        }
        self.held.compact();
    }

    /// Whether this value is a message of this side's. One that follows text on its line may be a
    /// log's copy of a message, and so must pass a stricter test.
    fn is_message(&mut self, value: Range<usize>) -> bool {
        let held = self.held.bytes();
        let text = String::from_utf8_lossy(&held[value.clone()]);
        let Ok(json) = self.tape.parse(&text) else {
            return false;
        };
        if classify::ends_at_line_start(&held[..value.start]) {
            jsonrpc::is_message(json)
        } else {
            classify::is_message_amid_text(json, self.side)
        }
    }

    /// Whether what has begun goes on past `line`: a pretty-printed value, or headers.
    fn continues_past(&mut self, line: Range<usize>) -> bool {
        let held = self.held.first(line.end);
        let Some(start) = self.scanner.open_value() else {
            return self.line != Line::AfterMessage && length_header::is_header_block(held);
        };
        // Only a value's first line is parsed: to do so at each would take quadratic time.
        if start >= line.start {
            let text = String::from_utf8_lossy(&held[start..]);
            let is_valid_so_far = self.tape.read(&text).is_err_and(|error| error.unfinished);
            if !is_valid_so_far {
                return false;
            }
        }
        // No JSON string spans lines, and a message at the end of the line shows that the open
        // bracket was only text.
        !self.scanner.in_string() && self.last_message(line).is_none()
    }

    /// The message that `range` ends with. The scanner misses one that follows text with an open
    /// bracket or quote.
    fn last_message(&mut self, range: Range<usize>) -> Option<Range<usize>> {
        let bytes = &self.held.bytes()[range.clone()];
        let object = scanner::last_object(bytes)?;
        let text = String::from_utf8_lossy(&bytes[object.clone()]);
        let json = self.tape.parse(&text).ok()?;
        if !classify::is_message_amid_text(json, self.side) {
            return None;
        }
        Some(range.start + object.start..range.start + object.end)
    }

    /// Gives out the first `end` held bytes, which end a line or the stream.
    fn end_line(&mut self, end: usize, ending: Ending, sink: &mut impl Sink) {
        if self.take_utf16_message(end, ending, sink) {
            return;
        }
        let end = end - self.take_missed_messages(end, sink);
        let rest = self.held.first(end);
        match std::mem::replace(&mut self.line, Line::Fresh) {
            Line::AfterMessage => {
                // A byte-order mark passes for blank, but behind a message it is stray text.
                if classify::is_blank(rest) && !rest.starts_with(BYTE_ORDER_MARK) {
                    sink(Frame::LineEnd(ending, rest));
                    self.consume(end);
                } else {
                    self.take_stray(end, StrayKind::GluedAfter, sink);
                    sink(Frame::LineEnd(ending, b""));
                }
            }
            Line::AfterBody if classify::is_blank(rest) => self.consume(end),
            Line::AfterBody | Line::Fresh => self.take_lines(end, sink),
        }
    }

    /// Gives out the messages that stand last on the line up to `end`, and all before them. Returns
    /// how many bytes that was.
    fn take_missed_messages(&mut self, end: usize, sink: &mut impl Sink) -> usize {
        // Leave out the line's own newline, to find the one before it.
        let line_start = last_line_start(self.held.first(end.saturating_sub(1)));
        let mut last_first = Vec::new();
        let mut search_end = end;
        while let Some(message) = self.last_message(line_start..search_end) {
            search_end = message.start;
            last_first.push(message);
        }
        let mut taken = 0;
        for message in last_first.into_iter().rev() {
            self.take_message(message.start - taken..message.end - taken, sink);
            taken = message.end;
        }
        taken
    }

    /// Gives out the first `end` held bytes if they are one message in UTF-16. Returns whether they
    /// are.
    fn take_utf16_message(&mut self, end: usize, ending: Ending, sink: &mut impl Sink) -> bool {
        let piece = self.held.piece(end);
        if encoding::utf16(piece.bytes).is_none() {
            return false;
        }
        let text = decode(piece.bytes);
        if !self.tape.parse(&text).is_ok_and(jsonrpc::is_message) {
            return false;
        }
        sink(Frame::Message(Framed {
            piece,
            json: self.tape.root(&text),
            damage: Damage::UTF16,
            lone_surrogate: None,
        }));
        sink(Frame::LineEnd(ending, b""));
        self.line = Line::Fresh;
        self.consume(end);
        true
    }

    /// Gives out the message at `value`, after whatever stands before it.
    fn take_message(&mut self, value: Range<usize>, sink: &mut impl Sink) {
        // With no blank line after it, a header counts only if its length is right.
        let has_header = LengthHeader::parse(self.held.first(value.start))
            .is_some_and(|header| header.is_complete || header.length == value.len());
        if has_header {
            self.take_stray(value.start, StrayKind::Headers, sink);
            self.take_json(value.len(), Damage::LENGTH_PREFIXED, sink);
            sink(Frame::LineEnd(Ending::NotDue, b""));
            self.line = Line::AfterBody;
            self.last_broken = None;
            return;
        }
        match self.take_prefix(value.start, sink) {
            Prefix::Blank(blank) => {
                self.take_json(blank + value.len(), Damage::NONE, sink);
                self.last_broken = None;
            }
            // `last_broken` stays: the text may be the first half of a message that this one cut.
            Prefix::Text => self.take_json(value.len(), Damage::GLUED, sink),
        }
        self.line = Line::AfterMessage;
    }

    /// Gives out the first `len` held bytes as a message, with `damage` and what its own bytes
    /// show.
    fn take_json(&mut self, len: usize, mut damage: Damage, sink: &mut impl Sink) {
        let piece = self.held.piece(len);
        let text = decode(piece.bytes);
        if piece.bytes.starts_with(BYTE_ORDER_MARK) {
            damage.add(Damage::BYTE_ORDER_MARK);
        }
        // Decoding makes a copy only if it has to replace something.
        if matches!(text, Cow::Owned(_)) {
            damage.add(Damage::NOT_UTF8);
        }
        if !damage.has(Damage::LENGTH_PREFIXED) && piece.bytes.contains(&b'\n') {
            damage.add(Damage::SPLIT);
        }
        if self.tape.read(&text).is_ok() {
            sink(Frame::Message(Framed {
                piece,
                json: self.tape.root(&text),
                damage,
                lone_surrogate: self.tape.lone_surrogate,
            }));
        }
        self.consume(len);
    }

    /// Gives out what stands before a message at `start`, except white space on its own line.
    fn take_prefix(&mut self, start: usize, sink: &mut impl Sink) -> Prefix {
        let line_start = last_line_start(self.held.first(start));
        if line_start > 0 {
            self.take_lines(line_start, sink);
        }
        let prefix = self.held.first(start - line_start);
        if classify::is_blank(prefix) {
            return Prefix::Blank(prefix.len());
        }
        let error = classify::broken_message(prefix, self.side, &mut self.tape);
        // It did not run out: the message behind it broke it.
        self.last_broken = error.map(|error| SyntaxError {
            unfinished: false,
            ..error
        });
        let kind = self
            .last_broken
            .map_or(StrayKind::GluedBefore, StrayKind::Broken);
        self.take_stray(prefix.len(), kind, sink);
        Prefix::Text
    }

    /// Gives out the first `end` held bytes, which are whole lines with no message in them.
    fn take_lines(&mut self, mut end: usize, sink: &mut impl Sink) {
        // They begin on a message's line, so they all count as glued to it.
        if std::mem::replace(&mut self.line, Line::Fresh) == Line::AfterMessage {
            self.take_stray(end, StrayKind::GluedAfter, sink);
            sink(Frame::LineEnd(Ending::Lf, b""));
            return;
        }
        // The lines are first tried all together, and then one by one.
        let mut len = end;
        while end > 0 {
            let lines = self.held.first(end);
            let kind = classify::stray(
                &lines[..len],
                self.side,
                &mut self.last_broken,
                &mut self.tape,
            );
            // Several lines stay together only as one value.
            if kind == StrayKind::Text && first_stray_len(lines) < len {
                len = first_stray_len(lines);
                continue;
            }
            let next_len = first_stray_len(&lines[len..]);
            self.take_stray(len, kind, sink);
            end -= len;
            len = next_len;
        }
    }

    fn take_stray(&mut self, len: usize, kind: StrayKind, sink: &mut impl Sink) {
        sink(Frame::Stray(self.held.piece(len), kind));
        self.consume(len);
    }

    /// Stops holding the first `len` bytes, and scans afresh from there.
    fn consume(&mut self, len: usize) {
        self.held.consume(len);
        self.scanner = Scanner::default();
    }

    /// Too much is held. Gives out the whole lines, or else stops holding the one long line.
    fn make_room(&mut self, sink: &mut impl Sink) {
        let line_start = last_line_start(self.held.bytes());
        if line_start > 0 {
            self.take_lines(line_start, sink);
            self.scan(sink);
        } else {
            let start = self.held.take();
            self.long_line = Some(LongLine::new(&start));
            self.push_to_long_line(&start, sink);
        }
    }

    fn push_to_long_line(&mut self, part: &[u8], sink: &mut impl Sink) {
        if let Some(long_line) = &mut self.long_line {
            long_line.push(part, sink);
        }
        if part.ends_with(b"\n") {
            // The newline has gone out with the part, so no other is due.
            self.end_long_line(Ending::NotDue, sink);
        }
    }

    fn end_long_line(&mut self, ending: Ending, sink: &mut impl Sink) {
        let Some(long_line) = self.long_line.take() else {
            return;
        };
        long_line.finish(self.held.position(), ending, &mut self.tape, sink);
        self.held.pass(long_line.len());
        self.scanner = Scanner::default();
        self.line = Line::Fresh;
    }
}

/// Gives out a line that comes while nothing is held.
#[inline]
fn give_clean_line(line: CleanLine, held: &mut Held, sink: &mut impl Sink) {
    let (message, newline) = line.bytes.split_at(line.bytes.len() - 1);
    sink(Frame::Message(Framed {
        piece: Piece::new(held.position(), message),
        json: line.json,
        damage: Damage::NONE,
        lone_surrogate: line.lone_surrogate,
    }));
    sink(Frame::LineEnd(Ending::Lf, newline));
    held.pass(line.bytes.len() as u64);
}

/// The length of the first line with its newline, or of all the bytes if there is none.
#[inline]
fn first_line_len(bytes: &[u8]) -> usize {
    memchr::memchr(b'\n', bytes).map_or(bytes.len(), |newline| newline + 1)
}

/// Like [`first_line_len`], but UTF-16 stays whole, since a byte 0x0A in it may be no newline.
fn first_stray_len(bytes: &[u8]) -> usize {
    match encoding::utf16(bytes) {
        Some(_) => bytes.len(),
        None => first_line_len(bytes),
    }
}

/// The position after the last newline, or 0 if there is none.
fn last_line_start(bytes: &[u8]) -> usize {
    memchr::memrchr(b'\n', bytes).map_or(0, |newline| newline + 1)
}

fn ending_of(line: &[u8]) -> Ending {
    if line.ends_with(b"\r\n") {
        Ending::CrLf
    } else {
        Ending::Lf
    }
}
