//! Turns records into events: frames each stream, and hands what it finds to the parts of the
//! session and to its observer. Knows nothing of what the observer does with it.
//!
//! Bytes go through `stream` to `frames`, and a message goes on to `message`. What the recorder
//! observed goes to `exchange` if it is about HTTP, and else to the session's process.

mod exchange;
mod frames;
mod message;
mod positions;
mod reload;
mod stream;
mod writes;

use rustc_hash::{FxHashMap, FxHashSet};

use self::stream::ByteStream;
use self::writes::Writes;
use super::{Abandoned, Event, Moment, Observer, Session, Stage, Unfinished};
use crate::base::text::SECOND;
use crate::capture::{Body, Channel, Located, Observation, Place, Stream};
use crate::protocol::Side;
use crate::protocol::framing::CleanLine;

/// A line that has been unfinished for this long was not merely interrupted.
const LONG_UNFINISHED: u64 = 2 * SECOND;

/// Reads a capture's records into a session, one at a time.
#[derive(Default)]
pub struct Intake {
    streams: OpenStreams,
    writes: Writes,
}

/// Where what is found in a record goes.
struct Target<'a, O> {
    session: &'a mut Session,
    observer: &'a mut O,
    writes: &'a mut Writes,
}

impl Intake {
    /// Takes in the capture's next record. `parsed` is its bytes, if they have been parsed already.
    pub fn record(
        &mut self,
        located: Located,
        parsed: Option<CleanLine>,
        session: &mut Session,
        observer: &mut impl Observer,
    ) {
        let event = blank_event(&located);
        let channel = located.record.channel;
        session.now = session.now.max(event.t);
        let target = &mut Target {
            session,
            observer,
            writes: &mut self.writes,
        };
        match located.record.body {
            Body::Data(bytes) => self.streams.push(event, channel, bytes, parsed, target),
            Body::Event(observation) => {
                observe(&mut self.streams, event, channel, *observation, target);
            }
        }
    }

    /// Says that the capture has no more records.
    pub fn finish(&mut self, session: &mut Session, observer: &mut impl Observer) {
        let target = &mut Target {
            session,
            observer,
            writes: &mut self.writes,
        };
        self.streams.cut_all(target);
        session.ended = true;
    }

    /// The lines on stdio that have long been waiting for their newline.
    pub fn unfinished(&self, now: u64) -> Vec<Unfinished> {
        [Side::Client, Side::Server]
            .into_iter()
            .filter_map(|side| self.streams.on_stdio(side)?.unfinished())
            .filter(|line| now.saturating_sub(line.since) >= LONG_UNFINISHED)
            .collect()
    }
}

/// An event that says only when and where a record is. The record's events are made from it.
fn blank_event(located: &Located) -> Event {
    let channel = located.record.channel;
    Event {
        t: located.record.t,
        place: Place {
            offset: located.offset,
            ..Place::default()
        },
        line: located.line,
        from: channel.from,
        conn: channel.conn.unwrap_or(0),
        is_own: channel.is_own(),
        ..Event::default()
    }
}

/// Takes in a record that holds no bytes, but something that the recorder observed.
fn observe(
    streams: &mut OpenStreams,
    event: Event,
    channel: Channel,
    observation: Observation,
    target: &mut Target<impl Observer>,
) {
    match observation {
        Observation::Tick { wall } => target.session.ticks.add(event.t, wall),
        Observation::Write { written, origin } => target.writes.add(&written, &origin),
        Observation::Launch(facts) => target.session.process.launch = Some(facts),
        Observation::GaveUp => give_up(target.session, event),
        Observation::HttpRequest(head) => {
            exchange::begin(target.session, event, channel.session, head);
        }
        Observation::HttpResponse(head) => exchange::note_response(target.session, event, head),
        Observation::SignIn(note) => exchange::note_sign_in(target.session, event, note),
        Observation::Reload(note) => reload::note(target.session, event, note),
        Observation::HttpFailure(failure) => {
            streams.cut_exchange(event.conn, target);
            exchange::note_failure(target.session, event, failure);
            exchange::end(target.session, event.conn, target.observer);
        }
        Observation::Close | Observation::Exit(_) => {
            observe_end(streams, event, channel, observation, target);
        }
        _ => observe_process(target.session, event, observation),
    }
}

/// Takes in the close of one stream, or the server's exit, which ends them all.
fn observe_end(
    streams: &mut OpenStreams,
    event: Event,
    channel: Channel,
    observation: Observation,
    target: &mut Target<impl Observer>,
) {
    // Over HTTP, the end of the response is the end of the exchange.
    let is_http = channel.conn.is_some();
    let ends_exchange = is_http && event.from == Some(Stream::Server);
    if ends_exchange {
        streams.cut_upload(event.conn, target);
    }
    let cause = match target.session.process.signalled {
        Some(_) => EndedBy::Interruption,
        None => EndedBy::Writer,
    };
    if observation == Observation::Close {
        let is_closed = |key: StreamKey| Some(key.from) == event.from && key.conn == event.conn;
        streams.end(is_closed, cause, target);
    } else {
        streams.end(|_| true, cause, target);
    }
    if ends_exchange {
        exchange::end(target.session, event.conn, target.observer);
    } else if !is_http {
        observe_process(target.session, event, observation);
    }
}

/// Tells the process what the recorder observed, and adds a row for it to the timeline.
fn observe_process(session: &mut Session, event: Event, observation: Observation) {
    let Some(words) = session.describe_observation(&event, &observation) else {
        return;
    };
    let moment = Moment {
        event: session.push_note(event, &words),
        t: event.t,
    };
    let is_exit = matches!(observation, Observation::Exit(_));
    session.process.observe(moment, event.from, observation);
    if is_exit && session.host().signals_descendants {
        session.process.credit_termination_to_client();
    }
    // The client's first close or signal begins the shutdown.
    if session.process.client_left() == Some(moment) {
        session.events[moment.event as usize].stage = Stage::Shutdown;
    }
}

/// Tapline's own client has stopped waiting, which times out all its open calls.
fn give_up(session: &mut Session, event: Event) {
    let gave_up_at = session.next_event();
    observe_process(session, event, Observation::GaveUp);
    let open: Vec<_> = session.open_calls(Side::Client).collect();
    for call in open {
        session.abandon(call, Abandoned::TimedOut, gave_up_at);
    }
}

/// Names a stream of bytes: a pipe, or one direction of an HTTP exchange.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct StreamKey {
    from: Stream,
    /// The HTTP exchange, or 0.
    conn: u32,
    /// Tapline's own lines are framed apart, since they may come in the middle of the server's.
    is_own: bool,
}

impl StreamKey {
    fn of_peer(from: Stream, conn: u32) -> Self {
        let is_own = false;
        Self { from, conn, is_own }
    }
}

/// Whose doing the end of a stream is.
#[derive(Clone, Copy, PartialEq)]
enum EndedBy {
    Writer,
    /// A signal, a failed connection, or the end of the capture.
    Interruption,
}

/// The streams that have had bytes and have not ended.
#[derive(Default)]
struct OpenStreams {
    by_key: FxHashMap<StreamKey, ByteStream>,
    /// The exchanges that ended while their request was still being sent. The rest of it is no
    /// message.
    cut_uploads: FxHashSet<u32>,
}

impl OpenStreams {
    fn on_stdio(&self, side: Side) -> Option<&ByteStream> {
        let from = Stream::from(side);
        self.by_key.get(&StreamKey::of_peer(from, 0))
    }

    /// Gives a record's bytes to their stream, which begins here if it is new.
    fn push(
        &mut self,
        record: Event,
        channel: Channel,
        bytes: &[u8],
        parsed: Option<CleanLine>,
        target: &mut Target<impl Observer>,
    ) {
        let Some(from) = channel.from else {
            return;
        };
        if bytes.is_empty() || self.is_cut_upload(channel) {
            return;
        }
        if from == Stream::Server {
            target.session.process.wrote_stdout = true;
        }
        let conn = record.conn;
        let is_own = record.is_own;
        let stream = self
            .by_key
            .entry(StreamKey { from, conn, is_own })
            .or_insert_with(|| ByteStream::new(from, channel, target.session));
        stream.push(record, bytes, parsed, target);
    }

    fn is_cut_upload(&self, channel: Channel) -> bool {
        match (channel.from, channel.conn) {
            (Some(Stream::Client), Some(conn)) => self.cut_uploads.contains(&conn),
            _ => false,
        }
    }

    /// Stops a request that is still being sent as its exchange ends, as after an early 413.
    fn cut_upload(&mut self, conn: u32, target: &mut Target<impl Observer>) {
        let from = Stream::Client;
        if let Some(mut upload) = self.by_key.remove(&StreamKey::of_peer(from, conn)) {
            self.cut_uploads.insert(conn);
            // It is neither whole, nor the client's fault that it is not.
            upload.cut();
            upload.excuse();
            upload.finish(target);
        }
    }

    /// Stops both directions of an exchange that has failed.
    fn cut_exchange(&mut self, conn: u32, target: &mut Target<impl Observer>) {
        self.cut_upload(conn, target);
        let from = Stream::Server;
        if let Some(download) = self.by_key.get_mut(&StreamKey::of_peer(from, conn)) {
            download.cut();
        }
        self.end(|key| key.conn == conn, EndedBy::Interruption, target);
    }

    /// Stops every stream, since the capture ends.
    fn cut_all(&mut self, target: &mut Target<impl Observer>) {
        self.by_key.values_mut().for_each(ByteStream::cut);
        self.end(|_| true, EndedBy::Interruption, target);
    }

    /// Ends the chosen streams in the order of their last bytes, and takes in what they still hold.
    fn end(
        &mut self,
        is_chosen: impl Fn(StreamKey) -> bool,
        cause: EndedBy,
        target: &mut Target<impl Observer>,
    ) {
        let mut ended: Vec<_> = self.by_key.extract_if(|key, _| is_chosen(*key)).collect();
        ended.sort_by_key(|(key, stream)| (stream.last_byte_at(), *key));
        for (_, mut stream) in ended {
            let silent_for = target.session.now.saturating_sub(stream.last_byte_at());
            // A writer that was stopped in mid-line is not at fault. One that had gone silent is.
            if cause == EndedBy::Interruption && silent_for < LONG_UNFINISHED {
                stream.excuse();
            }
            stream.finish(target);
        }
    }
}
