//! One stream of bytes, and the framer that suits it.

use super::Target;
use super::frames::FrameIntake;
use crate::analysis::session::{Event, Exchange, Observer, Session, Unfinished};
use crate::capture::{Channel, Stream};
use crate::protocol::Side;
use crate::protocol::framing::{CleanLine, Frame, Framer, Piece};
use crate::protocol::sse::{BodyFramer, Found};

/// In bytes: how much of a stderr line the observer is shown.
const LONGEST_STDERR_LINE: usize = 1 << 20;
/// In bytes: how much of an unfinished line is copied for a report.
const LONGEST_UNFINISHED: usize = 4096;

/// A pipe, or one direction of an HTTP exchange.
pub struct ByteStream {
    framing: Framing,
    frames: FrameIntake,
}

/// How a stream is cut into pieces.
enum Framing {
    /// One message a line, as on stdin and stdout.
    Lines(Box<Framer>),
    /// An HTTP body, which may be an event stream.
    Body(BodyFramer),
    /// Lines of free text.
    Stderr(StderrLine),
}

impl ByteStream {
    /// The stream that begins with a record on this channel.
    pub fn new(from: Stream, channel: Channel, session: &Session) -> Self {
        let exchange = channel.conn.and_then(|conn| session.exchange(conn));
        let is_sse = from == Stream::Server && exchange.is_some_and(Exchange::is_event_stream);
        let framing = match (from.side(), exchange) {
            (None, _) => Framing::Stderr(StderrLine::default()),
            (Some(_), Some(_)) => Framing::Body(BodyFramer::new(is_sse)),
            (Some(side), None) => Framing::Lines(Box::new(Framer::new(side))),
        };
        // A session that the recorder named comes first. All of stdio is scope 0.
        let scope = match (channel.session, exchange) {
            (Some(recorded), _) => recorded,
            (None, Some(exchange)) => exchange.scope,
            (None, None) => channel.conn.unwrap_or(0),
        };
        // Stderr is of neither side, but it is the server that writes it.
        let side = from.side().unwrap_or(Side::Server);
        Self {
            framing,
            frames: FrameIntake::new(side, scope, is_sse),
        }
    }

    /// The time of its newest record.
    pub fn last_byte_at(&self) -> u64 {
        self.frames.positions.last_byte_at()
    }

    /// Takes in the bytes of a record, and all that they complete.
    pub fn push(
        &mut self,
        record: Event,
        bytes: &[u8],
        parsed: Option<CleanLine>,
        target: &mut Target<impl Observer>,
    ) {
        let frames = &mut self.frames;
        frames.positions.add(record, bytes.len());
        let framed_up_to = match &mut self.framing {
            Framing::Lines(framer) => {
                let sink = &mut |frame: Frame| frames.take(frame, target);
                match parsed {
                    Some(line) => framer.push_parsed(line, sink),
                    None => framer.push(bytes, sink),
                }
                framer.held().at
            }
            Framing::Body(framer) => {
                framer.push_events(bytes, &mut |found| match found {
                    Found::Event(id) => frames.begin_sse_event(record.conn, id, target.session),
                    Found::Frame(frame) => frames.take(frame, target),
                });
                if let Some(address) = framer.endpoint.take() {
                    target.session.exchanges.note_endpoint(record.conn, address);
                }
                framer.position()
            }
            Framing::Stderr(line) => {
                line.push(bytes, |piece| frames.take_stderr(piece, target));
                line.start
            }
        };
        frames.positions.forget_before(framed_up_to);
    }

    /// Says that the stream stops here although its writer has not closed it.
    pub fn cut(&mut self) {
        self.frames.is_cut = true;
    }

    /// Says that the stream is about to end, and that an unfinished line is not its writer's fault.
    pub fn excuse(&mut self) {
        self.frames.is_excused = true;
    }

    /// Ends the stream, and takes in what it still holds.
    pub fn finish(mut self, target: &mut Target<impl Observer>) {
        let frames = &mut self.frames;
        match &mut self.framing {
            Framing::Lines(framer) => framer.finish(&mut |frame: Frame| frames.take(frame, target)),
            Framing::Body(framer) => framer.finish(&mut |frame: Frame| frames.take(frame, target)),
            Framing::Stderr(line) => {
                if line.len > 0 {
                    frames.take_stderr(line.piece(), target);
                }
            }
        }
    }

    /// The line that is being written, which may be empty. Only stdin and stdout have one.
    pub fn unfinished(&self) -> Option<Unfinished> {
        let Framing::Lines(framer) = &self.framing else {
            return None;
        };
        let held = framer.held().bytes;
        Some(Unfinished {
            side: self.frames.side,
            since: self.last_byte_at(),
            messages: self.frames.line.clone(),
            bytes: held[..held.len().min(LONGEST_UNFINISHED)].to_vec(),
        })
    }
}

/// The line of stderr that is being written.
#[derive(Default)]
struct StderrLine {
    /// The stream position of its first byte.
    start: u64,
    len: u64,
    /// Its first bytes, up to [`LONGEST_STDERR_LINE`].
    head: Vec<u8>,
}

impl StderrLine {
    /// Adds bytes, and gives `on_line` each line that they complete.
    fn push(&mut self, bytes: &[u8], mut on_line: impl FnMut(Piece)) {
        for part in bytes.split_inclusive(|&byte| byte == b'\n') {
            let room = LONGEST_STDERR_LINE - self.head.len();
            self.head.extend_from_slice(&part[..part.len().min(room)]);
            self.len += part.len() as u64;
            if part.ends_with(b"\n") {
                on_line(self.piece());
                self.start += self.len;
                self.len = 0;
                self.head.clear();
            }
        }
    }

    fn piece(&self) -> Piece<'_> {
        Piece {
            at: self.start,
            len: self.len,
            bytes: &self.head,
        }
    }
}
