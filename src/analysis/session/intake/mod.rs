//! Turns records into events: frames each stream, and hands what it finds to the session and its observer.

mod lane;
mod message;

use rustc_hash::{FxHashMap, FxHashSet};

use self::lane::Lane;
use super::origin::Writes;
use super::{Event, Observer, Session, Unfinished};
use crate::base::text::SECOND;
use crate::capture::{Body, Channel, Located, Observation, Place, Stream};
use crate::protocol::Side;

/// A line that has been unfinished for this long was not merely interrupted.
const SETTLED: u64 = 2 * SECOND;

#[derive(Default)]
pub struct Intake {
    lanes: FxHashMap<(Stream, u32), Lane>,
    writes: Writes,
    /// The exchanges that ended while their request was still being sent. The rest of it is no message.
    cut_uploads: FxHashSet<u32>,
}

impl Intake {
    pub fn record(
        &mut self,
        located: Located,
        session: &mut Session,
        observer: &mut impl Observer,
    ) {
        let Located {
            record,
            offset,
            line,
        } = located;
        let Channel { from, conn, .. } = record.channel;
        session.now = session.now.max(record.t);
        let place = Place {
            offset,
            ..Place::default()
        };
        let event = Event {
            t: record.t,
            place,
            line,
            from,
            conn: conn.unwrap_or(0),
            ..Event::default()
        };
        match (record.body, from) {
            (Body::Data([]), _) | (Body::Data(_), None) => {}
            (Body::Data(_), Some(Stream::Client))
                if conn.is_some_and(|conn| self.cut_uploads.contains(&conn)) => {}
            (Body::Data(bytes), Some(from)) => {
                session.process.wrote_stdout |= from == Stream::Server;
                let lane = self
                    .lanes
                    .entry((from, event.conn))
                    .or_insert_with(|| Lane::new(from, record.channel, session));
                lane.push(event, bytes, &mut self.writes, session, observer);
            }
            (Body::Event(observation), _) => {
                self.observe(event, record.channel, *observation, session, observer)
            }
        }
    }

    fn observe(
        &mut self,
        event: Event,
        channel: Channel,
        observation: Observation,
        session: &mut Session,
        observer: &mut impl Observer,
    ) {
        match observation {
            Observation::Tick { wall } => session.ticks.push((event.t, wall)),
            Observation::Write { written, origin } => self.writes.add(&written, &origin),
            Observation::GaveUp => session.give_up(event),
            Observation::HttpRequest(request) => {
                session.begin_exchange(event, channel.session, request)
            }
            Observation::HttpResponse(_) => session.observe_http(event, observation),
            Observation::HttpFailure(_) => {
                self.cut_upload(event.conn, session, observer);
                if let Some(lane) = self.lanes.get_mut(&(Stream::Server, event.conn)) {
                    lane.cut();
                }
                self.end_lanes(|_, conn| conn == event.conn, true, session, observer);
                session.observe_http(event, observation);
                Self::end_exchange(event.conn, session, observer);
            }
            Observation::Close | Observation::Exit(_) => {
                let is_exit = observation != Observation::Close;
                let is_http = channel.conn.is_some();
                if is_http && event.from == Some(Stream::Server) {
                    self.cut_upload(event.conn, session, observer);
                }
                let is_killed = session.process.signalled.is_some();
                self.end_lanes(
                    |from, conn| is_exit || (Some(from), conn) == (event.from, event.conn),
                    is_killed,
                    session,
                    observer,
                );
                match (is_http, event.from) {
                    (false, _) => session.observe_process(event, observation),
                    (true, Some(Stream::Server)) => {
                        Self::end_exchange(event.conn, session, observer)
                    }
                    (true, _) => {}
                }
            }
            _ => session.observe_process(event, observation),
        }
    }

    /// An exchange is ending, so a request that is still being sent, as after an early 413, stops here.
    fn cut_upload(&mut self, conn: u32, session: &mut Session, observer: &mut impl Observer) {
        if let Some(mut lane) = self.lanes.remove(&(Stream::Client, conn)) {
            self.cut_uploads.insert(conn);
            lane.cut();
            lane.finish(true, &mut self.writes, session, observer);
        }
    }

    fn end_exchange(conn: u32, session: &mut Session, observer: &mut impl Observer) {
        if let Some(exchange) = session.close_exchange(conn) {
            observer.exchange(session, &exchange);
        }
    }

    /// `interrupted` says that the end was not the writer's doing.
    fn end_lanes(
        &mut self,
        which: impl Fn(Stream, u32) -> bool,
        interrupted: bool,
        session: &mut Session,
        observer: &mut impl Observer,
    ) {
        let mut ended: Vec<_> = self
            .lanes
            .extract_if(|&(from, conn), _| which(from, conn))
            .collect();
        ended.sort_by_key(|(key, lane)| (lane.last_byte_at(), *key));
        for (_, lane) in ended {
            let is_excused =
                interrupted && session.now.saturating_sub(lane.last_byte_at()) < SETTLED;
            lane.finish(is_excused, &mut self.writes, session, observer);
        }
    }

    /// The capture has no more records.
    pub fn finish(&mut self, session: &mut Session, observer: &mut impl Observer) {
        self.lanes.values_mut().for_each(Lane::cut);
        self.end_lanes(|_, _| true, true, session, observer);
        session.ended = true;
    }

    /// The lines that have long been waiting for their newline.
    pub fn unfinished(&self, now: u64) -> Vec<Unfinished> {
        let lanes = [Side::Client, Side::Server]
            .into_iter()
            .filter_map(|side| self.lanes.get(&(Stream::from(side), 0))?.unfinished());
        lanes
            .filter(|line| now.saturating_sub(line.since) >= SETTLED)
            .collect()
    }
}
