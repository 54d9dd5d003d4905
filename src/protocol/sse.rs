//! Finds messages in HTTP bodies: one JSON text, or a stream of server-sent events.
//! Unlike a general reader it keeps each event's position, so that its bytes can be read again.

use std::borrow::Cow;
use std::time::Duration;

use super::framing::{
    BYTE_ORDER_MARK, Damage, Frame, Framed, Piece, Sink, StrayKind, TAIL_BYTES, decode,
    meant_as_message, salvage, starts_as_message,
};
use super::json::Tape;
use super::jsonrpc;
use crate::base::limits;

/// What a [`BodyFramer`] finds, in order.
pub enum Found<'a> {
    /// A whole server-sent event, with its own `id` if it has one. Its frame comes next, unless it
    /// carries nothing.
    Event(Option<&'a str>),
    /// What an event, or a whole body, carries.
    Frame(Frame<'a>),
}

/// Cuts one HTTP body into frames, wherever the network cut it.
pub struct BodyFramer {
    is_event_stream: bool,
    /// The whole body, or the event that is being read.
    buffer: Vec<u8>,
    /// The last bytes of one that is past the size limit.
    tail: Vec<u8>,
    /// How long the body or event is so far, with the bytes that were not kept.
    len: u64,
    /// Where that body or event begins, counted from the start of the body.
    position: u64,
    /// Where the current line begins in `buffer`.
    line_start: usize,
    /// No byte of the current line has come yet.
    line_is_empty: bool,
    /// The last byte was a CR, so an LF now ends no line of its own.
    after_cr: bool,
    /// What a client would send as `Last-Event-ID` to resume the stream. An empty `id` clears it.
    pub last_event_id: Option<String>,
    /// How long the server asked a client to wait before it reconnects.
    pub retry: Option<Duration>,
    /// The address in the last `endpoint` event, which only the old HTTP+SSE transport sends.
    pub endpoint: Option<String>,
}

impl BodyFramer {
    /// A framer at the start of a body: a stream of events, or else one JSON text.
    pub fn new(is_event_stream: bool) -> Self {
        Self {
            is_event_stream,
            buffer: Vec::new(),
            tail: Vec::new(),
            len: 0,
            position: 0,
            line_start: 0,
            line_is_empty: true,
            after_cr: false,
            last_event_id: None,
            retry: None,
            endpoint: None,
        }
    }

    /// Where the bytes that no frame has covered yet begin.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Reads the next bytes of the body.
    pub fn push(&mut self, bytes: &[u8], sink: &mut impl Sink) {
        self.push_events(bytes, &mut only_frames(sink));
    }

    /// Like [`Self::push`], but also tells of the events that the frames come in.
    pub fn push_events(&mut self, bytes: &[u8], sink: &mut impl FnMut(Found)) {
        if !self.is_event_stream {
            self.keep(bytes);
            return;
        }
        for part in bytes.split_inclusive(|&byte| byte == b'\n' || byte == b'\r') {
            self.keep(part);
            let completes_crlf = self.after_cr && part == b"\n";
            self.after_cr = part.ends_with(b"\r");
            if completes_crlf {
                continue;
            }
            let ends_line = self.after_cr || part.ends_with(b"\n");
            let is_blank_line = self.line_is_empty && ends_line && part.len() == 1;
            self.line_is_empty = ends_line;
            if is_blank_line {
                self.dispatch(sink);
            } else if ends_line {
                self.end_line();
            }
        }
    }

    /// The body has ended. Like a client, this drops an event that never got its blank line.
    pub fn finish(&mut self, sink: &mut impl Sink) {
        if !self.is_event_stream {
            self.dispatch(&mut only_frames(sink));
            return;
        }
        self.drop_byte_order_mark();
        if fields(&self.buffer, "data").next().is_some() {
            let piece = Piece {
                at: self.position,
                len: self.len,
                bytes: &self.buffer,
            };
            sink(Frame::Stray(piece, StrayKind::Truncated));
        }
    }

    /// A `retry` field counts as soon as its line ends, even if its event never does.
    fn end_line(&mut self) {
        self.drop_byte_order_mark();
        if let Some(value) = fields(&self.buffer[self.line_start..], "retry").next()
            && value.iter().all(u8::is_ascii_digit)
            && let Ok(milliseconds) = String::from_utf8_lossy(value).parse()
        {
            self.retry = Some(Duration::from_millis(milliseconds));
        }
        self.line_start = self.buffer.len();
    }

    /// One mark may stand at the very start of an event stream, and is no part of its first event.
    fn drop_byte_order_mark(&mut self) {
        if self.position == 0 && self.line_start == 0 && self.buffer.starts_with(BYTE_ORDER_MARK) {
            self.buffer.drain(..BYTE_ORDER_MARK.len());
            self.position = BYTE_ORDER_MARK.len() as u64;
            self.len -= self.position;
        }
    }

    /// Adds bytes to the body or event that is being read. Past the size limit, only the last few
    /// are kept.
    fn keep(&mut self, bytes: &[u8]) {
        let room = limits::MESSAGE_BYTES - self.buffer.len();
        let (kept, over) = bytes.split_at(bytes.len().min(room));
        self.buffer.extend_from_slice(kept);
        self.tail.extend_from_slice(over);
        self.tail
            .drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        self.len += bytes.len() as u64;
    }

    /// Gives out the body or the event that has just ended, and begins the next.
    fn dispatch(&mut self, sink: &mut impl FnMut(Found)) {
        let bytes = std::mem::take(&mut self.buffer);
        let tail = std::mem::take(&mut self.tail);
        let piece = Piece {
            at: self.position,
            len: std::mem::take(&mut self.len),
            bytes: &bytes,
        };
        self.position += piece.len;
        self.line_start = 0;
        if self.is_event_stream {
            self.dispatch_event(piece, &tail, sink);
        } else if may_end_message(&tail) {
            read_payload(piece, &bytes, &tail, sink);
        } else {
            // It broke off, so it is judged by the part that was kept.
            read_payload(piece, &bytes, b"", sink);
        }
    }

    /// Tells of an event, and reads its data as its type says. Types that MCP lacks are ignored.
    fn dispatch_event(&mut self, event: Piece, tail: &[u8], sink: &mut impl FnMut(Found)) {
        sink(Found::Event(self.note_id(event.bytes)));
        let data = data(event.bytes);
        match fields(event.bytes, "event").last() {
            None | Some(b"message" | b"") => read_payload(event, &data, tail, sink),
            Some(b"endpoint") => self.endpoint = Some(decode(&data).into_owned()),
            Some(_) => {}
        }
    }

    /// Remembers an event's own id, and returns it. The standard ignores an id with a zero byte.
    fn note_id(&mut self, event: &[u8]) -> Option<&str> {
        let id = fields(event, "id").filter(|id| !id.contains(&0)).last()?;
        self.last_event_id = if id.is_empty() {
            None
        } else {
            Some(String::from_utf8_lossy(id).into_owned())
        };
        self.last_event_id.as_deref()
    }
}

/// Passes frames on to `sink`, and drops the news of events.
fn only_frames(sink: &mut impl Sink) -> impl FnMut(Found) {
    move |found| {
        if let Found::Frame(frame) = found {
            sink(frame);
        }
    }
}

/// Whether the last bytes of a body can be those of a message or a batch.
fn may_end_message(tail: &[u8]) -> bool {
    matches!(tail.trim_ascii_end(), [] | [.., b'}' | b']'])
}

/// Gives out the `data` that a body or an event carries. `tail` is empty unless that is past the
/// size limit.
fn read_payload(piece: Piece, data: &[u8], tail: &[u8], sink: &mut impl FnMut(Found)) {
    let (text, damage) = payload_text(data, tail);
    let mut tape = Tape::default();
    let parsed = tape.read(&text);
    if parsed.is_ok() && jsonrpc::is_message(tape.root(&text)) {
        sink(Found::Frame(Frame::Message(Framed {
            piece,
            json: tape.root(&text),
            damage,
            lone_surrogate: tape.lone_surrogate,
        })));
        return;
    }
    // An empty body, or an event with only an id or a comment, is no stray.
    if text.trim().is_empty() {
        return;
    }
    let kind = match parsed {
        Ok(()) => StrayKind::Json,
        Err(error) if meant_as_message(data) => StrayKind::Broken(error),
        Err(_) => StrayKind::Text,
    };
    let piece = Piece {
        bytes: data,
        ..piece
    };
    sink(Found::Frame(Frame::Stray(piece, kind)));
}

/// The text to parse for a payload, and what keeps it from being the payload's own bytes. Past the
/// size limit a message gets a stand-in, and anything else is judged by the part that was kept.
fn payload_text<'a>(data: &'a [u8], tail: &[u8]) -> (Cow<'a, str>, Damage) {
    if !tail.is_empty() && starts_as_message(data) {
        return (salvage(data, tail).stand_in().into(), Damage::UNREAD);
    }
    let damage = match std::str::from_utf8(data) {
        Ok(_) => Damage::NONE,
        Err(_) => Damage::NOT_UTF8,
    };
    (decode(data), damage)
}

/// The values of an event's fields of one name. A name with no colon after it has an empty value.
fn fields<'a>(event: &'a [u8], name: &'a str) -> impl Iterator<Item = &'a [u8]> {
    event
        .split(|&byte| byte == b'\n' || byte == b'\r')
        .filter_map(move |line| field_value(line, name))
}

/// The value on this line, if it is a field of that name.
fn field_value<'a>(line: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let rest = line.strip_prefix(name.as_bytes())?;
    if rest.is_empty() {
        return Some(rest);
    }
    let value = rest.strip_prefix(b":")?;
    Some(value.strip_prefix(b" ").unwrap_or(value))
}

/// What one event carries: its `data` fields, joined by newlines.
pub fn data(event: &[u8]) -> Vec<u8> {
    fields(event, "data").collect::<Vec<_>>().join(&b'\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn method_or_kind(frame: Frame) -> String {
        match frame {
            Frame::Message(framed) => framed.json.text_at("method").unwrap().into_owned(),
            Frame::Stray(_, kind) => format!("{kind:?}"),
            other => panic!("a body has no {other:?}"),
        }
    }

    #[test]
    fn events_are_found_with_any_line_ending_and_any_cutting() {
        for newline in ["\n", "\r\n", "\r"] {
            let stream = concat!(
                ": hi\n\n",
                "id: 1\ndata:\n\n",
                "event: message\ndata: {\"jsonrpc\":\"2.0\",\ndata: \"method\":\"a\"}\n\n",
                "data: {\"js",
            );
            let stream = stream.replace('\n', newline);
            for step in [1, 2, 7, 500] {
                let mut framer = BodyFramer::new(true);
                let mut seen = Vec::new();
                let mut sink = |frame: Frame| seen.push(method_or_kind(frame));
                for chunk in stream.as_bytes().chunks(step) {
                    framer.push(chunk, &mut sink);
                }
                framer.finish(&mut sink);
                assert_eq!(seen, ["a", "Truncated"]);
                assert_eq!(framer.last_event_id.as_deref(), Some("1"));
            }
        }
    }

    /// What is found in a body or an event of which `kept` and `tail` are left.
    fn past_the_limit(is_event_stream: bool, kept: &str, tail: &str) -> Vec<String> {
        let mut framer = BodyFramer::new(is_event_stream);
        framer.keep(kept.as_bytes());
        framer.tail = tail.into();
        let mut seen = Vec::new();
        let mut sink = |frame: Frame| seen.push(method_or_kind(frame));
        framer.dispatch(&mut only_frames(&mut sink));
        seen
    }

    #[test]
    fn past_the_size_limit_only_a_message_gets_a_stand_in() {
        let start = r#"{"jsonrpc":"2.0","method":"a","params":{"text":"mm"#;
        assert_eq!(past_the_limit(false, start, "m\"}}\n"), ["a"]);
        assert!(past_the_limit(false, start, "mm")[0].starts_with("Broken"));
        assert_eq!(past_the_limit(false, "<html>", "{}"), ["Text"]);
        assert_eq!(past_the_limit(false, r#"{"rows":[1,"#, "2]}"), ["Text"]);

        let event = format!("data: {start}");
        assert_eq!(past_the_limit(true, &event, "m\"}}\nid: 4\n\n"), ["a"]);
        assert_eq!(past_the_limit(true, "data: mm", "m\n\n"), ["Text"]);
        assert!(past_the_limit(true, ": mm", "m\n\n").is_empty());
    }

    #[test]
    fn the_last_id_and_the_retry_time_follow_the_standard() {
        let cases = [
            ("id: a\nretry: 250\n\ndata:\n\n", Some("a"), Some(250)),
            ("\u{feff}id: a\n\n", Some("a"), None),
            ("\u{feff}\u{feff}id: a\n\n", None, None),
            ("id: a\n\nid\n\n", None, None),
            ("id: a\n\nid: b\0\n\n", Some("a"), None),
            (
                "id: a\r\n\r\nid: b\r\nretry: 7\r\nretry: 8",
                Some("a"),
                Some(7),
            ),
            ("retry: 5\nretry: +6\nretry: 1.5\nretry:\n\n", None, Some(5)),
        ];
        for (stream, id, retry) in cases {
            for step in [1, 2, 500] {
                let mut framer = BodyFramer::new(true);
                for chunk in stream.as_bytes().chunks(step) {
                    framer.push(chunk, &mut |_: Frame| {});
                }
                assert_eq!(framer.last_event_id.as_deref(), id, "{stream:?}");
                assert_eq!(framer.retry, retry.map(Duration::from_millis), "{stream:?}");
            }
        }
    }
}
