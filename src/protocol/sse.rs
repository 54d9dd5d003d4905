//! Finds messages in HTTP bodies: one JSON text, or a stream of server-sent events.
//! Unlike a general reader it keeps each event's position, so that its bytes can be read again.

use std::time::Duration;

use super::framing::{
    BYTE_ORDER_MARK, Damage, Frame, Framed, Piece, Sink, StrayKind, decode, meant_as_message,
    salvage,
};
use super::json::Tape;
use super::jsonrpc;
use crate::base::limits;

/// What a [`BodyFramer`] finds, in order.
pub enum Found<'a> {
    /// A whole server-sent event, with its own `id` if it has one. Its frame comes next, unless it carries nothing.
    Event(Option<&'a str>),
    Frame(Frame<'a>),
}

/// Cuts one HTTP body into frames, wherever the network cut it.
pub struct BodyFramer {
    is_event_stream: bool,
    /// The whole body, or the event that is being read.
    buffer: Vec<u8>,
    /// The last bytes of one that is past the size limit.
    tail: Vec<u8>,
    len: u64,
    position: u64,
    /// Where the current line begins in `buffer`.
    line_start: usize,
    line_is_empty: bool,
    after_cr: bool,
    /// What a client would send as `Last-Event-ID` to resume the stream. An empty `id` clears it.
    pub last_event_id: Option<String>,
    /// How long the server asked a client to wait before it reconnects.
    pub retry: Option<Duration>,
    /// An `endpoint` event came, as only the old HTTP+SSE transport sends it.
    pub endpoint: Option<String>,
}

impl BodyFramer {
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
            return self.keep(bytes);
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
            return self.dispatch(&mut only_frames(sink));
        }
        self.drop_byte_order_mark();
        if fields(&self.buffer, "data").next().is_some() {
            sink(Frame::Stray(
                Piece {
                    at: self.position,
                    len: self.len,
                    bytes: &self.buffer,
                },
                StrayKind::Truncated,
            ));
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

    fn keep(&mut self, bytes: &[u8]) {
        let (kept, over) =
            bytes.split_at(bytes.len().min(limits::MESSAGE_BYTES - self.buffer.len()));
        self.buffer.extend_from_slice(kept);
        self.tail.extend_from_slice(over);
        self.tail.drain(..self.tail.len().saturating_sub(512));
        self.len += bytes.len() as u64;
    }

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
        if !self.is_event_stream {
            return read_payload(piece, &bytes, &tail, &mut |frame: Frame| {
                sink(Found::Frame(frame))
            });
        }

        let mut own_id = None;
        if let Some(id) = fields(&bytes, "id").filter(|id| !id.contains(&0)).last() {
            self.last_event_id = if id.is_empty() {
                None
            } else {
                Some(String::from_utf8_lossy(id).into_owned())
            };
            own_id = self.last_event_id.as_deref();
        }
        sink(Found::Event(own_id));
        let data = data(&bytes);
        match fields(&bytes, "event").last() {
            None | Some(b"message" | b"") => {
                read_payload(piece, &data, &tail, &mut |frame: Frame| {
                    sink(Found::Frame(frame))
                })
            }
            Some(b"endpoint") => self.endpoint = Some(decode(&data).into_owned()),
            Some(_) => {}
        }
    }
}

fn only_frames(sink: &mut impl Sink) -> impl FnMut(Found) {
    move |found| {
        if let Found::Frame(frame) = found {
            sink(frame);
        }
    }
}

/// Gives out what a body or an event carries. `tail` is empty unless that is past the size limit.
fn read_payload(piece: Piece, data: &[u8], tail: &[u8], sink: &mut impl Sink) {
    let mut damage = if tail.is_empty() {
        Damage::NONE
    } else {
        Damage::UNREAD
    };
    let text = if tail.is_empty() {
        decode(data)
    } else {
        salvage(data, tail).stand_in().into()
    };
    if tail.is_empty() && std::str::from_utf8(data).is_err() {
        damage.add(Damage::NOT_UTF8);
    }
    let mut tape = Tape::default();
    let kind = match tape.read(&text) {
        Ok(()) if jsonrpc::is_message(tape.root(&text)) => {
            let json = tape.root(&text);
            return sink(Frame::Message(Framed {
                piece,
                json,
                damage,
                lone_surrogate: tape.lone_surrogate,
            }));
        }
        Ok(()) => StrayKind::Json,
        Err(_) if text.trim().is_empty() => return,
        Err(error) if meant_as_message(data) => StrayKind::Broken(error),
        Err(_) => StrayKind::Text,
    };
    sink(Frame::Stray(
        Piece {
            bytes: data,
            ..piece
        },
        kind,
    ));
}

/// The values of an event's fields of one name. A name with no colon after it has an empty value.
fn fields<'a>(event: &'a [u8], name: &'a str) -> impl Iterator<Item = &'a [u8]> {
    event
        .split(|&byte| byte == b'\n' || byte == b'\r')
        .filter_map(move |line| {
            let rest = line.strip_prefix(name.as_bytes())?;
            if rest.is_empty() {
                return Some(rest);
            }
            let value = rest.strip_prefix(b":")?;
            Some(value.strip_prefix(b" ").unwrap_or(value))
        })
}

/// What one event carries.
pub fn data(event: &[u8]) -> Vec<u8> {
    fields(event, "data").collect::<Vec<_>>().join(&b'\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_found_with_any_line_ending_and_any_cutting() {
        for newline in ["\n", "\r\n", "\r"] {
            let stream = ": hi\n\nid: 1\ndata:\n\nevent: message\ndata: {\"jsonrpc\":\"2.0\",\ndata: \"method\":\"a\"}\n\ndata: {\"js";
            let stream = stream.replace('\n', newline);
            for step in [1, 2, 7, 500] {
                let (mut framer, mut seen) = (BodyFramer::new(true), Vec::new());
                let mut sink = |frame: Frame| match frame {
                    Frame::Message(framed) => {
                        seen.push(framed.json.text_at("method").unwrap().into_owned())
                    }
                    other => seen.push(format!(
                        "{}",
                        matches!(other, Frame::Stray(_, StrayKind::Truncated))
                    )),
                };
                stream
                    .as_bytes()
                    .chunks(step)
                    .for_each(|chunk| framer.push(chunk, &mut sink));
                framer.finish(&mut sink);
                assert_eq!(seen, ["a", "true"]);
                assert_eq!(framer.last_event_id.as_deref(), Some("1"));
            }
        }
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
