//! `--repair`: gives the client every message as one clean line, and sends all else to stderr.

use std::fs::File;

use super::copies::Copies;
use crate::base::platform;
use crate::protocol::Side;
use crate::protocol::framing::{BYTE_ORDER_MARK, Damage, Ending, Frame, Framer, StrayKind};

/// A server's stdout, sorted.
#[derive(Debug, Default, PartialEq)]
pub struct Sorted {
    pub messages: Vec<u8>,
    pub rest: Vec<u8>,
    /// The last message has not had its newline yet.
    open: bool,
}

impl Sorted {
    pub fn take(&mut self, frame: Frame) {
        match frame {
            Frame::Message(framed) if framed.damage.has(Damage::UNREAD) => {}
            Frame::Message(framed) => {
                self.end_line();
                let bytes = if framed.damage.has(Damage::UTF16) {
                    framed.json.raw().as_bytes()
                } else {
                    framed.piece.bytes
                };
                if framed.damage.hides_message() {
                    // In valid JSON, a raw line break can only be white space.
                    let lines = bytes
                        .strip_prefix(BYTE_ORDER_MARK)
                        .unwrap_or(bytes)
                        .split(|byte| b"\r\n".contains(byte));
                    self.messages.extend(lines.flat_map(<[u8]>::trim_ascii));
                } else {
                    self.messages.extend_from_slice(bytes);
                }
                self.open = true;
            }
            Frame::LineEnd(Ending::Lf | Ending::CrLf, space)
                if self.open && space.ends_with(b"\n") =>
            {
                self.messages.extend_from_slice(space);
                self.open = false;
            }
            Frame::LineEnd(..) => self.end_line(),
            Frame::Stray(piece, _) if piece.len > piece.bytes.len() as u64 => {}
            Frame::Stray(piece, _) => {
                self.end_line();
                self.rest.extend_from_slice(piece.bytes);
                self.rest
                    .extend((!piece.bytes.ends_with(b"\n")).then_some(b'\n'));
            }
            Frame::Overflow(bytes, is_message) => {
                self.end_line();
                if is_message {
                    &mut self.messages
                } else {
                    &mut self.rest
                }
                .extend_from_slice(bytes);
            }
        }
    }

    fn end_line(&mut self) {
        self.messages
            .extend(std::mem::take(&mut self.open).then_some(b'\n'));
    }
}

/// Each method returns the bytes that are now due to the client.
pub struct Repair {
    framer: Framer,
    client: Framer,
    sorted: Sorted,
    copies: Copies,
    stderr: File,
}

impl Repair {
    pub fn new(stderr: File) -> Self {
        Self {
            framer: Framer::new(Side::Server),
            client: Framer::new(Side::Client),
            sorted: Sorted::default(),
            copies: Copies::default(),
            stderr,
        }
    }

    /// Takes note of the client's bytes, which pass unchanged.
    pub fn hear_client(&mut self, bytes: &[u8]) {
        self.client.push(bytes, &mut |frame: Frame| {
            if let Frame::Message(framed) = frame {
                self.copies.hear_client(framed.json);
            }
        });
    }

    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.framer.push(bytes, &mut |frame: Frame| {
            sort(frame, &mut self.sorted, &mut self.copies)
        });
        // Whatever follows a message on its line, the message need not wait for it.
        if !self.framer.held().bytes.trim_ascii_start().is_empty() {
            self.sorted.end_line();
        }
        self.drain()
    }

    pub fn owes_newline(&self) -> bool {
        self.sorted.open
    }

    pub fn end_line(&mut self) -> Vec<u8> {
        self.sorted.end_line();
        self.drain()
    }

    pub fn finish(&mut self) -> Vec<u8> {
        self.framer
            .finish(&mut |frame: Frame| sort(frame, &mut self.sorted, &mut self.copies));
        self.drain()
    }

    fn drain(&mut self) -> Vec<u8> {
        _ = platform::write_all(&self.stderr, &std::mem::take(&mut self.sorted.rest));
        std::mem::take(&mut self.sorted.messages)
    }
}

/// A logged copy of a message is stray text like any other.
fn sort(frame: Frame, sorted: &mut Sorted, copies: &mut Copies) {
    if let Frame::Message(framed) = &frame
        && !framed.damage.has(Damage::UNREAD)
        && copies.is_copy(framed.json, !framed.damage.hides_message())
    {
        return sorted.take(Frame::Stray(framed.piece, StrayKind::Json));
    }
    sorted.take(frame);
}
