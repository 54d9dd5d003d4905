//! Cuts a stream into messages and everything else, in linear time, wherever the pipe cut it.
//!
//! A message is given out at its closing brace, before its newline: a peer may answer one that never gets a newline,
//! and `--repair` must not wait for it. How its line ended follows as a frame of its own.

mod classify;
mod encoding;
mod scanner;

use std::ops::Range;

pub use classify::{meant_as_message, salvage};
pub use encoding::{BYTE_ORDER_MARK, decode};

use self::scanner::{Scanner, Stop};
use super::json::{Node, SyntaxError, Tape};
use super::{Side, jsonrpc};
use crate::base::limits;

/// What was wrong with the way a message was written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Damage(u16);

impl Damage {
    pub const NONE: Self = Self(0);
    pub const GLUED: Self = Self(1);
    pub const SPLIT: Self = Self(1 << 1);
    pub const LENGTH_PREFIXED: Self = Self(1 << 2);
    pub const BYTE_ORDER_MARK: Self = Self(1 << 3);
    pub const UTF16: Self = Self(1 << 4);
    pub const NOT_UTF8: Self = Self(1 << 5);
    pub const NO_NEWLINE: Self = Self(1 << 6);
    /// Past the size limit: the JSON is a stand-in with the message's id and method.
    pub const UNREAD: Self = Self(1 << 7);

    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    /// Whether a reader that takes one line at a time fails to see the message.
    pub fn hides_message(self) -> bool {
        self.0 & !(Self::NOT_UTF8.0 | Self::UNREAD.0) != 0
    }
}

#[derive(Debug)]
pub enum Frame<'a> {
    Message(Framed<'a>),
    Stray(Piece<'a>, StrayKind),
    /// The end of a line that held a message, with the white space after that message.
    LineEnd(Ending, &'a [u8]),
    /// Part of a line past the size limit, and whether that line looks like a message.
    Overflow(&'a [u8], bool),
}

impl Frame<'_> {
    /// Copies of the messages in this frame.
    pub fn messages(&self) -> impl Iterator<Item = super::json::Json> {
        let json = if let Self::Message(framed) = self {
            Some(framed.json)
        } else {
            None
        };
        json.into_iter()
            .flat_map(jsonrpc::members)
            .filter_map(|member| super::json::Json::parse(member.raw()))
    }
}

/// Bytes of the stream. `bytes` is shorter than `len` only past the size limit.
#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    pub at: u64,
    pub len: u64,
    pub bytes: &'a [u8],
}

impl<'a> Piece<'a> {
    pub fn new(at: u64, bytes: &'a [u8]) -> Self {
        Self {
            at,
            len: bytes.len() as u64,
            bytes,
        }
    }
}

#[derive(Debug)]
pub struct Framed<'a> {
    pub piece: Piece<'a>,
    /// One message or a batch.
    pub json: Node<'a>,
    pub damage: Damage,
    pub lone_surrogate: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StrayKind {
    Text,
    Json,
    /// Text on a message's line, in front of it.
    GluedBefore,
    GluedAfter,
    /// `Content-Length` and the blank line after it.
    Headers,
    /// Meant as a message, but not JSON.
    Broken(SyntaxError),
    /// The rest of a message that something else cut in two.
    Remainder,
    /// The start of a message, where the stream ends.
    Truncated,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Lf,
    CrLf,
    /// The stream ended first.
    Missing,
    /// None is due, as after a length-prefixed body.
    NotDue,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Line {
    Fresh,
    AfterMessage,
    /// After a length-prefixed message, where a newline is optional.
    AfterBody,
}

struct Overflow {
    head: Vec<u8>,
    tail: Vec<u8>,
    len: u64,
    is_json: bool,
}

pub struct Framer {
    side: Side,
    limit: usize,
    /// Bytes that no frame has covered yet start at `buffer[done]`, which is byte `position` of the stream.
    buffer: Vec<u8>,
    done: usize,
    position: u64,
    scanner: Scanner,
    line: Line,
    /// The error of a broken message whose rest may follow.
    torn: Option<SyntaxError>,
    overflow: Option<Overflow>,
    tape: Tape,
}

pub trait Sink: FnMut(Frame<'_>) {}
impl<F: FnMut(Frame<'_>)> Sink for F {}

impl Framer {
    /// With a limit that small inputs can reach.
    #[cfg(any(test, feature = "internals"))]
    pub fn with_limit(side: Side, limit: usize) -> Self {
        Self {
            limit,
            ..Self::new(side)
        }
    }

    pub fn new(side: Side) -> Self {
        Self {
            side,
            limit: limits::MESSAGE_BYTES,
            buffer: Vec::new(),
            done: 0,
            position: 0,
            scanner: Scanner::default(),
            line: Line::Fresh,
            torn: None,
            overflow: None,
            tape: Tape::default(),
        }
    }

    /// The bytes that no frame has covered yet.
    pub fn held(&self) -> Piece<'_> {
        Piece::new(self.position, &self.buffer[self.done..])
    }

    pub fn push(&mut self, mut bytes: &[u8], sink: &mut impl Sink) {
        while !bytes.is_empty() {
            let end = memchr::memchr(b'\n', bytes).map_or(bytes.len(), |newline| newline + 1);
            // Never past the limit in one step, so that where it strikes does not depend on the cutting.
            let room = if self.overflow.is_some() {
                end
            } else {
                self.limit + 1 - self.buffer.len()
            };
            let part;
            (part, bytes) = bytes.split_at(end.min(room));
            if self.overflow.is_some() {
                self.skip(part, sink);
            } else if !self.take_clean_line(part, sink) {
                self.buffer.extend_from_slice(part);
                self.scan(sink);
            }
        }
    }

    /// The stream has ended.
    pub fn finish(&mut self, sink: &mut impl Sink) {
        self.end_overflow(Ending::Missing, sink);
        let len = self.held().bytes.len();
        let is_cut = self
            .scanner
            .open_value()
            .filter(|&start| classify::is_cut_message(&self.held().bytes[start..]));
        if let Some(start) = is_cut {
            self.take_prefix(start, StrayKind::GluedBefore, sink);
            self.take_stray(len - start, StrayKind::Truncated, sink);
        } else if classify::length_header(self.held().bytes).is_some_and(|header| header.complete) {
            self.take_stray(len, StrayKind::Headers, sink);
        }
        self.end_line(self.held().bytes.len(), Ending::Missing, sink);
    }

    /// The usual case, with no copy: a whole line that is one message.
    fn take_clean_line(&mut self, line: &[u8], sink: &mut impl Sink) -> bool {
        let ([b'{', .., b'}', b'\n'], true, Line::Fresh) =
            (line, self.buffer.is_empty(), self.line)
        else {
            return false;
        };
        let (bytes, newline) = line.split_at(line.len() - 1);
        let Ok(text) = std::str::from_utf8(bytes) else {
            return false;
        };
        if !self.tape.parse(text).is_ok_and(jsonrpc::is_message) {
            return false;
        }
        let (piece, lone_surrogate) = (Piece::new(self.position, bytes), self.tape.lone_surrogate);
        sink(Frame::Message(Framed {
            piece,
            json: self.tape.root(text),
            damage: Damage::NONE,
            lone_surrogate,
        }));
        sink(Frame::LineEnd(Ending::Lf, newline));
        self.position += line.len() as u64;
        self.torn = None;
        true
    }

    fn scan(&mut self, sink: &mut impl Sink) {
        while let Some(stop) = self.scanner.advance(&self.buffer[self.done..]) {
            match stop {
                Stop::Value(value) if self.is_message(value.clone()) => {
                    self.take_message(value, sink)
                }
                Stop::Value(_) => {}
                Stop::Restart(at) => self.take_lines(at, sink),
                Stop::Newline(line) if self.continues(line.clone()) => {}
                Stop::Newline(line) => {
                    let crlf = self.held().bytes[..line.end].ends_with(b"\r\n");
                    self.end_line(line.end, if crlf { Ending::CrLf } else { Ending::Lf }, sink);
                }
            }
        }
        if self.held().bytes.len() > self.limit {
            self.begin_overflow(sink);
        }
        self.buffer.drain(..std::mem::take(&mut self.done));
    }

    /// Whether the value in `range` of the held bytes is a message of this side's.
    fn is_message(&mut self, range: Range<usize>) -> bool {
        let held = &self.buffer[self.done..];
        let text = String::from_utf8_lossy(&held[range.clone()]);
        let Ok(json) = self.tape.parse(&text) else {
            return false;
        };
        if classify::ends_at_line_start(&held[..range.start]) {
            jsonrpc::is_message(json)
        } else {
            classify::is_message_amid_text(json, self.side)
        }
    }

    /// Whether what has begun goes on past `line`: a pretty-printed value, or headers.
    fn continues(&mut self, line: Range<usize>) -> bool {
        let held = &self.buffer[self.done..][..line.end];
        let Some(start) = self.scanner.open_value() else {
            return self.line != Line::AfterMessage && classify::is_header_block(held);
        };
        let plausible = start < line.start
            || self
                .tape
                .read(&String::from_utf8_lossy(&held[start..]))
                .is_err_and(|error| error.unfinished);
        plausible && !self.scanner.in_string() && self.last_message(line).is_none()
    }

    /// The message that `range` ends with, for when text before it led the scanner astray.
    fn last_message(&mut self, range: Range<usize>) -> Option<Range<usize>> {
        let found = scanner::last_object(&self.held().bytes[range.clone()])?;
        let found = range.start + found.start..range.start + found.end;
        let text = String::from_utf8_lossy(&self.buffer[self.done..][found.clone()]);
        self.tape
            .parse(&text)
            .is_ok_and(|json| classify::is_message_amid_text(json, self.side))
            .then_some(found)
    }

    /// Gives out the first `end` held bytes, which end a line or the stream.
    fn end_line(&mut self, mut end: usize, ending: Ending, sink: &mut impl Sink) {
        if encoding::utf16(&self.held().bytes[..end]).is_some()
            && self.take_utf16_message(end, ending, sink)
        {
            return;
        }
        let line_start = memchr::memrchr(b'\n', &self.held().bytes[..end.saturating_sub(1)])
            .map_or(0, |at| at + 1);
        let mut messages: Vec<Range<usize>> = Vec::new();
        while let Some(found) =
            self.last_message(line_start..messages.last().map_or(end, |next| next.start))
        {
            messages.push(found);
        }
        let mut taken = 0;
        for message in messages.into_iter().rev() {
            self.take_message(message.start - taken..message.end - taken, sink);
            taken = message.end;
        }
        end -= taken;

        let rest = &self.buffer[self.done..][..end];
        match std::mem::replace(&mut self.line, Line::Fresh) {
            Line::AfterMessage
                if classify::is_blank(rest) && !rest.starts_with(BYTE_ORDER_MARK) =>
            {
                sink(Frame::LineEnd(ending, rest));
                self.consume(end);
            }
            Line::AfterMessage => {
                self.take_stray(end, StrayKind::GluedAfter, sink);
                sink(Frame::LineEnd(ending, b""));
            }
            Line::AfterBody if classify::is_blank(rest) => self.consume(end),
            Line::AfterBody | Line::Fresh => self.take_lines(end, sink),
        }
    }

    fn take_utf16_message(&mut self, end: usize, ending: Ending, sink: &mut impl Sink) -> bool {
        let bytes = &self.buffer[self.done..][..end];
        let text = decode(bytes);
        if !self.tape.parse(&text).is_ok_and(jsonrpc::is_message) {
            return false;
        }
        let (piece, json) = (Piece::new(self.position, bytes), self.tape.root(&text));
        sink(Frame::Message(Framed {
            piece,
            json,
            damage: Damage::UTF16,
            lone_surrogate: None,
        }));
        sink(Frame::LineEnd(ending, b""));
        self.line = Line::Fresh;
        self.consume(end);
        true
    }

    fn take_message(&mut self, value: Range<usize>, sink: &mut impl Sink) {
        let mut damage = Damage::NONE;
        let before = &self.held().bytes[..value.start];
        let header = classify::length_header(before)
            .filter(|header| header.complete || header.length == value.len());
        let lead = if header.is_some() {
            self.take_stray(value.start, StrayKind::Headers, sink);
            damage.add(Damage::LENGTH_PREFIXED);
            0
        } else {
            let (lead, glued) = self.take_prefix(value.start, StrayKind::GluedBefore, sink);
            if glued {
                damage.add(Damage::GLUED);
            }
            lead
        };

        let bytes = &self.buffer[self.done..][..lead + value.len()];
        let text = decode(bytes);
        if bytes.starts_with(BYTE_ORDER_MARK) {
            damage.add(Damage::BYTE_ORDER_MARK);
        }
        if matches!(text, std::borrow::Cow::Owned(_)) {
            damage.add(Damage::NOT_UTF8);
        }
        if header.is_none() && bytes.contains(&b'\n') {
            damage.add(Damage::SPLIT);
        }
        if self.tape.read(&text).is_ok() {
            let (piece, lone_surrogate) =
                (Piece::new(self.position, bytes), self.tape.lone_surrogate);
            sink(Frame::Message(Framed {
                piece,
                json: self.tape.root(&text),
                damage,
                lone_surrogate,
            }));
        }
        self.line = Line::AfterMessage;
        if header.is_some() {
            sink(Frame::LineEnd(Ending::NotDue, b""));
            self.line = Line::AfterBody;
        }
        self.torn = self.torn.filter(|_| damage.has(Damage::GLUED));
        self.consume(lead + value.len());
    }

    /// Gives out what stands before a message at `start`, except white space on its own line.
    /// Returns the length of that white space, and whether there was text on the line.
    fn take_prefix(
        &mut self,
        start: usize,
        glued: StrayKind,
        sink: &mut impl Sink,
    ) -> (usize, bool) {
        let lines =
            memchr::memrchr(b'\n', &self.held().bytes[..start]).map_or(0, |newline| newline + 1);
        if lines > 0 {
            self.take_lines(lines, sink);
        }
        let prefix = &self.buffer[self.done..][..start - lines];
        if classify::is_blank(prefix) {
            return (prefix.len(), false);
        }
        let broken = classify::broken_message(prefix, self.side, &mut self.tape);
        self.torn = broken.map(|error| SyntaxError {
            unfinished: false,
            ..error
        });
        self.take_stray(
            prefix.len(),
            self.torn.map_or(glued, StrayKind::Broken),
            sink,
        );
        (0, true)
    }

    /// Gives out the first `end` held bytes, which are whole lines with no message in them.
    fn take_lines(&mut self, mut end: usize, sink: &mut impl Sink) {
        if std::mem::replace(&mut self.line, Line::Fresh) == Line::AfterMessage {
            self.take_stray(end, StrayKind::GluedAfter, sink);
            return sink(Frame::LineEnd(Ending::Lf, b""));
        }
        let mut len = end;
        while end > 0 {
            let held = &self.buffer[self.done..][..end];
            let kind = classify::stray(&held[..len], self.side, &mut self.torn, &mut self.tape);
            let first_line = |bytes: &[u8]| match encoding::utf16(bytes) {
                Some(_) => bytes.len(),
                None => memchr::memchr(b'\n', bytes).map_or(bytes.len(), |newline| newline + 1),
            };
            // Several lines stay together only as one value.
            if kind == StrayKind::Text && first_line(held) < len {
                len = first_line(held);
                continue;
            }
            let next = first_line(&held[len..]);
            self.take_stray(len, kind, sink);
            (end, len) = (end - len, next);
        }
    }

    fn take_stray(&mut self, len: usize, kind: StrayKind, sink: &mut impl Sink) {
        sink(Frame::Stray(
            Piece::new(self.position, &self.held().bytes[..len]),
            kind,
        ));
        self.consume(len);
    }

    fn consume(&mut self, len: usize) {
        self.done += len;
        self.position += len as u64;
        self.scanner = Scanner::default();
    }

    fn begin_overflow(&mut self, sink: &mut impl Sink) {
        let held = self.held().bytes;
        if let Some(newline) = memchr::memrchr(b'\n', held) {
            self.take_lines(newline + 1, sink);
            return self.scan(sink);
        }
        let head = held[..held.len().min(1 << 20)].to_vec();
        let is_json = classify::is_cut_message(&head);
        self.overflow = Some(Overflow {
            head,
            tail: Vec::new(),
            len: 0,
            is_json,
        });
        let buffer = std::mem::take(&mut self.buffer);
        let done = std::mem::take(&mut self.done);
        self.skip(&buffer[done..], sink);
    }

    fn skip(&mut self, part: &[u8], sink: &mut impl Sink) {
        const TAIL: usize = 512;
        let Some(overflow) = &mut self.overflow else {
            return;
        };
        sink(Frame::Overflow(part, overflow.is_json));
        overflow.len += part.len() as u64;
        overflow
            .tail
            .extend_from_slice(&part[part.len().saturating_sub(TAIL)..]);
        overflow
            .tail
            .drain(..overflow.tail.len().saturating_sub(TAIL));
        if part.ends_with(b"\n") {
            self.end_overflow(Ending::NotDue, sink);
        }
    }

    fn end_overflow(&mut self, ending: Ending, sink: &mut impl Sink) {
        let Some(Overflow {
            head,
            tail,
            len,
            is_json,
        }) = self.overflow.take()
        else {
            return;
        };
        let piece = Piece {
            at: self.position,
            len,
            bytes: &head,
        };
        let stand_in = salvage(&head, &tail).stand_in();
        let closed = tail.trim_ascii_end().ends_with(b"}");
        match self.tape.parse(&stand_in) {
            Ok(json) if is_json && closed => {
                sink(Frame::Message(Framed {
                    piece,
                    json,
                    damage: Damage::UNREAD,
                    lone_surrogate: None,
                }));
                sink(Frame::LineEnd(ending, b""));
            }
            _ if is_json && ending == Ending::Missing => {
                sink(Frame::Stray(piece, StrayKind::Truncated))
            }
            _ => sink(Frame::Stray(piece, StrayKind::Text)),
        }
        self.position += len;
        (self.scanner, self.line) = (Scanner::default(), Line::Fresh);
    }
}
