//! Finds messages in HTTP bodies: one JSON text, or a stream of server-sent events.
//! Unlike a general reader it keeps each event's position, so that its bytes can be read again.

use super::framing::{Damage, Frame, Framed, Piece, Sink, StrayKind, decode, meant_as_message, salvage};
use super::json::Tape;
use super::jsonrpc;
use crate::limits;

pub struct BodyFramer {
    is_event_stream: bool,
    /// The whole body, or the event that is being read.
    buffer: Vec<u8>,
    /// The last bytes of one that is past the size limit.
    tail: Vec<u8>,
    len: u64,
    position: u64,
    line_is_empty: bool,
    after_cr: bool,
    /// An event had an `id`, so the client may resume the stream.
    pub resumable: bool,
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
            line_is_empty: true,
            after_cr: false,
            resumable: false,
            endpoint: None,
        }
    }

    /// Where the bytes that no frame has covered yet begin.
    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn push(&mut self, bytes: &[u8], sink: &mut impl Sink) {
        if !self.is_event_stream {
            return self.keep(bytes);
        }
        for part in bytes.split_inclusive(|&byte| byte == b'\n' || byte == b'\r') {
            self.keep(part);
            let completes_crlf = std::mem::replace(&mut self.after_cr, part.ends_with(b"\r")) && part == b"\n";
            if !completes_crlf {
                let ends_line = self.after_cr || part.ends_with(b"\n");
                if std::mem::replace(&mut self.line_is_empty, ends_line) && ends_line && part.len() == 1 {
                    self.dispatch(sink);
                }
            }
        }
    }

    /// The body has ended. Like a client, this drops an event that never got its blank line.
    pub fn finish(&mut self, sink: &mut impl Sink) {
        if !self.is_event_stream {
            self.dispatch(sink);
        } else if fields(&self.buffer, "data").next().is_some() {
            sink(Frame::Stray(Piece { at: self.position, len: self.len, bytes: &self.buffer }, StrayKind::Truncated));
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        let (kept, over) = bytes.split_at(bytes.len().min(limits::MESSAGE_BYTES - self.buffer.len()));
        self.buffer.extend_from_slice(kept);
        self.tail.extend_from_slice(over);
        self.tail.drain(..self.tail.len().saturating_sub(512));
        self.len += bytes.len() as u64;
    }

    fn dispatch(&mut self, sink: &mut impl Sink) {
        let (bytes, tail) = (std::mem::take(&mut self.buffer), std::mem::take(&mut self.tail));
        let piece = Piece { at: self.position, len: std::mem::take(&mut self.len), bytes: &bytes };
        self.position += piece.len;
        let data = if self.is_event_stream { data(&bytes) } else { bytes.clone() };
        if self.is_event_stream {
            self.resumable |= fields(&bytes, "id").next().is_some();
            match fields(&bytes, "event").last() {
                None | Some(b"message" | b"") => {}
                Some(b"endpoint") => return self.endpoint = Some(decode(&data).into_owned()),
                Some(_) => return,
            }
        }
        let mut damage = if tail.is_empty() { Damage::NONE } else { Damage::UNREAD };
        let text = if tail.is_empty() { decode(&data) } else { salvage(&data, &tail).stand_in().into() };
        if tail.is_empty() && std::str::from_utf8(&data).is_err() {
            damage.add(Damage::NOT_UTF8);
        }
        let mut tape = Tape::default();
        match tape.read(&text) {
            Ok(()) if jsonrpc::is_message(tape.root(&text)) => {
                sink(Frame::Message(Framed {
                    piece,
                    json: tape.root(&text),
                    damage,
                    lone_surrogate: tape.lone_surrogate,
                }));
            }
            Ok(()) => sink(Frame::Stray(Piece { bytes: &data, ..piece }, StrayKind::Json)),
            Err(_) if text.trim().is_empty() => {}
            Err(error) if meant_as_message(&data) => {
                sink(Frame::Stray(Piece { bytes: &data, ..piece }, StrayKind::Broken(error)))
            }
            Err(_) => sink(Frame::Stray(Piece { bytes: &data, ..piece }, StrayKind::Text)),
        }
    }
}

fn fields<'a>(event: &'a [u8], name: &'a str) -> impl Iterator<Item = &'a [u8]> {
    event.split(|&byte| byte == b'\n' || byte == b'\r').filter_map(move |line| {
        let value = line.strip_prefix(name.as_bytes())?.strip_prefix(b":")?;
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
                    Frame::Message(framed) => seen.push(framed.json.text_at("method").unwrap().into_owned()),
                    other => seen.push(format!("{}", matches!(other, Frame::Stray(_, StrayKind::Truncated)))),
                };
                stream.as_bytes().chunks(step).for_each(|chunk| framer.push(chunk, &mut sink));
                framer.finish(&mut sink);
                assert_eq!(seen, ["a", "true"]);
                assert!(framer.resumable);
            }
        }
    }
}
