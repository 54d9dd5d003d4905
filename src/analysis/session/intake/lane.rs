//! One stream of bytes: its framer, and the way back from a position in it to a place in the capture.

use std::collections::VecDeque;

use crate::analysis::session::origin::Writes;
use crate::analysis::session::{
    Event, EventId, Exchange, Kind, LineEnd, Observer, Session, Stray, Unfinished, Upload,
};
use crate::capture::{Channel, Place, Stream};
use crate::protocol::framing::{Damage, Ending, Frame, Framed, Framer, Piece, StrayKind};
use crate::protocol::json::SyntaxError;
use crate::protocol::sse::{BodyFramer, Found};
use crate::protocol::{Side, jsonrpc};

/// How much of a stderr line the rules are shown.
const STDERR_HEAD: usize = 1 << 20;

enum Cutter {
    Lines(Box<Framer>),
    Body(BodyFramer),
    Stderr { head: Vec<u8>, start: u64 },
}

pub struct Lane {
    cutter: Cutter,
    track: Track,
}

struct Track {
    side: Side,
    scope: u32,
    is_sse: bool,
    /// The `id` of the server-sent event that is being read.
    event_id: Option<String>,
    /// The stream has stopped without its writer closing it.
    is_cut: bool,
    /// The records that hold bytes not yet framed, each with the stream position of its first byte.
    records: VecDeque<(u64, Event)>,
    length: u64,
    last_byte_at: u64,
    /// The first event of each message on the current line.
    line: Vec<EventId>,
}

impl Lane {
    pub fn new(from: Stream, channel: Channel, session: &Session) -> Self {
        let exchange = channel.conn.and_then(|conn| session.exchange(conn));
        let is_sse =
            from == Stream::Server && exchange.is_some_and(|exchange| exchange.is_event_stream());
        let cutter = match from.side() {
            None => Cutter::Stderr {
                head: Vec::new(),
                start: 0,
            },
            Some(_) if exchange.is_some() => Cutter::Body(BodyFramer::new(is_sse)),
            Some(side) => Cutter::Lines(Box::new(Framer::new(side))),
        };
        let side = from.side().unwrap_or(Side::Server);
        let scope = channel
            .session
            .or(exchange.map(|exchange| exchange.scope))
            .or(channel.conn)
            .unwrap_or(0);
        Self {
            cutter,
            track: Track {
                side,
                scope,
                is_sse,
                event_id: None,
                is_cut: false,
                records: VecDeque::new(),
                length: 0,
                last_byte_at: 0,
                line: Vec::new(),
            },
        }
    }

    pub fn last_byte_at(&self) -> u64 {
        self.track.last_byte_at
    }

    pub fn push(
        &mut self,
        record: Event,
        bytes: &[u8],
        writes: &mut Writes,
        session: &mut Session,
        observer: &mut impl Observer,
    ) {
        let track = &mut self.track;
        let mut position = track.length;
        track.records.push_back((position, record));
        (track.length, track.last_byte_at) = (position + bytes.len() as u64, record.t);
        let framed_up_to = match &mut self.cutter {
            Cutter::Lines(framer) => {
                framer.push(bytes, &mut |frame: Frame| {
                    track.frame(frame, false, writes, session, observer)
                });
                framer.held().at
            }
            Cutter::Body(framer) => {
                framer.push_events(bytes, &mut |found| match found {
                    Found::Event(id) => track.begin_event(record.conn, id, session),
                    Found::Frame(frame) => track.frame(frame, false, writes, session, observer),
                });
                if let Some(address) = framer.endpoint.take()
                    && let Some(exchange) = session.exchanges.get_mut(&record.conn)
                {
                    session.routes.add_endpoint(&address, exchange.scope);
                    exchange.endpoint = Some(address);
                }
                framer.position()
            }
            Cutter::Stderr { head, start } => {
                for part in bytes.split_inclusive(|&byte| byte == b'\n') {
                    head.extend_from_slice(&part[..part.len().min(STDERR_HEAD - head.len())]);
                    position += part.len() as u64;
                    if part.ends_with(b"\n") {
                        track.stderr(
                            Piece {
                                at: *start,
                                len: position - *start,
                                bytes: head,
                            },
                            session,
                            observer,
                        );
                        head.clear();
                        *start = position;
                    }
                }
                *start
            }
        };
        while track.records.get(1).map_or(track.length, |(next, _)| *next) <= framed_up_to
            && track.records.pop_front().is_some()
        {}
    }

    /// Says that the stream stops here although its writer has not closed it.
    pub fn cut(&mut self) {
        self.track.is_cut = true;
    }

    /// `is_excused` says that an unfinished line is not its writer's fault.
    pub fn finish(
        mut self,
        is_excused: bool,
        writes: &mut Writes,
        session: &mut Session,
        observer: &mut impl Observer,
    ) {
        let track = &mut self.track;
        let mut sink = |frame: Frame| track.frame(frame, is_excused, writes, session, observer);
        match &mut self.cutter {
            Cutter::Lines(framer) => framer.finish(&mut sink),
            Cutter::Body(framer) => framer.finish(&mut sink),
            Cutter::Stderr { head, .. } if head.is_empty() => {}
            Cutter::Stderr { head, start } => track.stderr(
                Piece {
                    at: *start,
                    len: track.length - *start,
                    bytes: head,
                },
                session,
                observer,
            ),
        }
    }

    pub fn unfinished(&self) -> Option<Unfinished> {
        let (Cutter::Lines(framer), track) = (&self.cutter, &self.track) else {
            return None;
        };
        let held = framer.held().bytes;
        let bytes = held[..held.len().min(4096)].to_vec();
        Some(Unfinished {
            side: track.side,
            since: track.last_byte_at,
            messages: track.line.clone(),
            bytes,
        })
    }
}

impl Track {
    /// An event for `len` bytes from stream position `at`, at the time of the first.
    fn locate(&self, at: u64, len: u64, kind: Kind) -> Event {
        let index = self
            .records
            .partition_point(|(start, _)| *start <= at)
            .saturating_sub(1);
        let (start, record) = self.records.get(index).copied().unwrap_or_default();
        let place = Place {
            skip: (at - start) as u32,
            len: len.min(u32::MAX.into()) as u32,
            ..record.place
        };
        Event {
            place,
            kind,
            is_sse: self.is_sse,
            ..record
        }
    }

    fn begin_event(&mut self, conn: u32, id: Option<&str>, session: &mut Session) {
        self.event_id = id.map(String::from);
        if let Some(id) = id {
            session.note_event_id(conn, id);
        }
    }

    fn stderr(&self, piece: Piece, session: &mut Session, observer: &mut impl Observer) {
        let event = session.push(self.locate(piece.at, piece.len, Kind::Stderr));
        session.process.hear(event, piece.bytes);
        observer.stderr(session, event, piece.bytes);
    }

    fn frame(
        &mut self,
        frame: Frame,
        is_excused: bool,
        writes: &mut Writes,
        session: &mut Session,
        observer: &mut impl Observer,
    ) {
        match frame {
            Frame::Message(framed) => self.messages(&framed, session, observer),
            Frame::Stray(piece, StrayKind::Truncated) if is_excused => {
                let newline = memchr::memrchr(b'\n', piece.bytes);
                match newline {
                    // A line has ended, so its reader has failed to parse it whatever was to follow.
                    Some(at) if !session.header.is_http() && !self.is_sse => {
                        let kind = StrayKind::Broken(SyntaxError {
                            at,
                            unfinished: true,
                        });
                        self.stray(
                            Piece {
                                bytes: &piece.bytes[..=at],
                                ..piece
                            },
                            kind,
                            writes,
                            session,
                            observer,
                        );
                    }
                    _ => _ = session.push(self.locate(piece.at, piece.len, Kind::Stray)),
                }
            }
            Frame::Stray(piece, kind) => self.stray(piece, kind, writes, session, observer),
            Frame::LineEnd(ending, _) => {
                match ending {
                    Ending::Missing if is_excused => return,
                    Ending::Missing => self.damage_line(Damage::NO_NEWLINE, session),
                    _ if self.line.len() > 1 => self.damage_line(Damage::GLUED, session),
                    _ => {}
                }
                observer.line_end(
                    session,
                    &LineEnd {
                        side: self.side,
                        ending,
                        messages: &self.line,
                    },
                );
                self.line.clear();
            }
            Frame::Overflow(..) => {}
        }
    }

    fn damage_line(&self, damage: Damage, session: &mut Session) {
        for &event in &self.line {
            session.events[event as usize].damage.add(damage);
            session.note_garbage(self.side, event);
        }
    }

    fn messages(&mut self, framed: &Framed, session: &mut Session, observer: &mut impl Observer) {
        let Piece { at, len, bytes } = framed.piece;
        if self.is_repeat(framed, session) {
            session.push(self.locate(at, len, Kind::Body));
            return;
        }
        self.line.push(session.events.len() as EventId);
        for json in jsonrpc::members(framed.json) {
            let is_member =
                json.extent() < framed.json.extent() && json.document().len() == bytes.len();
            let (at, len) = if is_member {
                (at + json.span().start as u64, json.span().len() as u64)
            } else {
                (at, len)
            };
            let event = Event {
                t: self.last_byte_at,
                damage: framed.damage,
                ..self.locate(at, len, Kind::Notification)
            };
            session.take_message(event, self.side, self.scope, json, framed, observer);
        }
        if self.is_sse {
            self.line.clear();
        }
    }

    /// Whether the server sent this frame already, before its stream was resumed.
    fn is_repeat(&self, framed: &Framed, session: &mut Session) -> bool {
        let Some(id) = &self.event_id else {
            return false;
        };
        let Some((_, record)) = self.records.back() else {
            return false;
        };
        session.note_delivery(record.conn, id, framed.json.raw())
    }

    /// Notes in its exchange a body that is no message. Returns whether its writer is at fault.
    fn note_body(&self, piece: Piece, kind: StrayKind, exchange: &mut Exchange) -> bool {
        let start = piece.bytes.trim_ascii_start().first();
        let is_unfinished = match kind {
            StrayKind::Truncated => true,
            StrayKind::Broken(error) => self.is_cut && error.unfinished,
            StrayKind::Text => self.is_cut && matches!(start, Some(b'{' | b'[')),
            _ => false,
        };
        let is_due = match self.side {
            Side::Client => {
                exchange.upload = if is_unfinished {
                    Upload::Cut
                } else {
                    Upload::NoMessage
                };
                exchange.is_mcp && exchange.is_post()
            }
            Side::Server => {
                if exchange.body.is_empty() {
                    exchange.body =
                        String::from_utf8_lossy(&piece.bytes[..piece.bytes.len().min(1000)])
                            .into_owned();
                }
                exchange.carries_messages()
            }
        };
        is_due && !is_unfinished && start != Some(&b'<')
    }

    fn stray(
        &mut self,
        piece: Piece,
        kind: StrayKind,
        writes: &mut Writes,
        session: &mut Session,
        observer: &mut impl Observer,
    ) {
        let (side, event) = (self.side, self.locate(piece.at, piece.len, Kind::Stray));
        if let Some(exchange) = session.exchanges.get_mut(&event.conn)
            && !self.note_body(piece, kind, exchange)
        {
            session.push(Event {
                kind: Kind::Body,
                ..event
            });
            return;
        }
        let event = session.push(event);
        session.note_garbage(side, event);
        if kind == StrayKind::GluedAfter {
            self.damage_line(Damage::GLUED, session);
        }
        let mut origins = Vec::new();
        if side == Side::Server {
            session.process.hear(event, piece.bytes);
            origins = writes.claim(piece.bytes);
        }
        observer.stray(
            session,
            &Stray {
                event,
                side,
                kind,
                bytes: piece.bytes,
                origins: &origins,
            },
        );
    }
}
