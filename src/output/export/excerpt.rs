//! A capture that holds only some events of another, and what those need to make sense.

use std::collections::{BTreeSet, HashMap};
use std::io::{BufWriter, Write};

use anyhow::Result;

use super::redacted::parts::{self, Part, RecordLine};
use crate::analysis::Loaded;
use crate::analysis::session::{CallId, EventId, Kind, Meanwhile, Session, Stage, Status};
use crate::capture::{Body, Header, Observation, Place, RunKey, Source, encode_data};
use crate::protocol::Side;

/// Writes the `wanted` events with their [`context`] to a temporary file.
pub fn make(original: &Loaded, wanted: &[EventId]) -> Result<Source> {
    let header = Header {
        excerpt: true,
        ..original.session.header.clone()
    };
    let mut file = BufWriter::new(tempfile::tempfile()?);
    writeln!(file, "{}", serde_json::to_string(&header)?)?;
    let mut cutter = Cutter::new(original, &context(&original.session, wanted))?;
    let source = &original.source;
    parts::for_each(source, source.size(), |part| match part {
        Part::Record(record) => Ok(file.write_all(&cutter.cut(&record))?),
        Part::Unreadable(_) => Ok(()),
    })?;
    Ok(Source::of_file(&source.path, file.into_inner()?))
}

/// The wanted events, the rest of their operations, the handshake, and what the server wrote or did
/// during each of those calls that did not go well.
fn context(session: &Session, wanted: &[EventId]) -> BTreeSet<EventId> {
    let operation_of = |event: EventId| Some(session.call(session.event(event).call?).operation);
    let exists = |event: &EventId| (*event as usize) < session.events.len();
    let mut kept: BTreeSet<EventId> = wanted.iter().copied().filter(exists).collect();
    let operations: BTreeSet<CallId> = kept.iter().copied().filter_map(operation_of).collect();

    for (id, event) in (0..).zip(&session.events) {
        let is_handshake = event.is_message() && event.stage == Stage::Handshake;
        if is_handshake || operation_of(id).is_some_and(|it| operations.contains(&it)) {
            kept.insert(id);
        }
    }
    for (id, call) in (0..).zip(&session.calls) {
        let went_wrong = call.side == Side::Client && session.status(id) != Status::Ok;
        if went_wrong && operations.contains(&call.operation) {
            let is_of_process = |&it: &EventId| {
                let event = session.event(it);
                !event.is_message() && event.conn == 0
            };
            kept.extend(Meanwhile::of(session, id).events.filter(is_of_process));
        }
    }
    // An HTTP exchange needs its heads and its end, and an error page is its answer.
    let exchanges: BTreeSet<u32> = kept.iter().map(|&it| session.event(it).conn).collect();
    for (id, event) in (0..).zip(&session.events) {
        if event.conn != 0 && !event.is_message() && exchanges.contains(&event.conn) {
            kept.insert(id);
        }
    }
    kept
}

/// Is given a capture's records in order, and keeps the parts that belong to some events.
#[derive(Default)]
struct Cutter {
    /// The places of those events' bytes, by the offset of the record in which they begin.
    places: HashMap<u64, Vec<Place>>,
    /// The offsets of the observations among those events.
    observations: BTreeSet<u64>,
    exchanges: BTreeSet<u32>,
    /// The stray text among them, which says which notes of `--blame` to keep.
    strays: String,
    streams: HashMap<RunKey, Stream>,
}

/// Where the cutting of one stream stands between two records.
#[derive(Default)]
struct Stream {
    /// How many bytes of an event are still to come.
    owed: usize,
    /// Whether the last byte that was kept is not a line's end.
    is_in_line: bool,
}

impl Cutter {
    fn new(original: &Loaded, kept: &BTreeSet<EventId>) -> Result<Self> {
        let mut cutter = Self::default();
        let mut messages = original.messages();
        for &id in kept {
            let event = original.session.event(id);
            cutter.exchanges.insert(event.conn);
            if event.kind == Kind::Process {
                cutter.observations.insert(event.place.offset);
                continue;
            }
            if event.kind == Kind::Stray {
                cutter.strays += &messages.text(id)?;
            }
            let places = cutter.places.entry(event.place.offset).or_default();
            places.push(event.place);
        }
        Ok(cutter)
    }

    /// What is kept of a record, as a line of a capture. It may be nothing.
    fn cut(&mut self, record: &RecordLine) -> Vec<u8> {
        let mut line = Vec::new();
        match &record.body {
            Body::Data(bytes) => {
                let kept = self.cut_data(record, bytes);
                if !kept.is_empty() {
                    encode_data(&mut line, record.t, record.channel, &kept);
                }
            }
            Body::Event(observation) if self.keeps(record, observation) => {
                line = [record.line.trim_ascii_end(), b"\n"].concat();
            }
            Body::Event(_) => {}
        }
        line
    }

    fn keeps(&self, record: &RecordLine, observation: &Observation) -> bool {
        match observation {
            // It is all of a body, with the messages that were left out.
            Observation::Encoded { .. } => false,
            Observation::Tick { .. } | Observation::Reload(_) => true,
            Observation::Write { written, .. } => {
                !written.trim().is_empty() && self.strays.contains(written.trim())
            }
            _ => {
                let in_exchange = record
                    .channel
                    .conn
                    .is_some_and(|it| self.exchanges.contains(&it));
                in_exchange || self.observations.contains(&record.offset)
            }
        }
    }

    fn cut_data(&mut self, record: &RecordLine, bytes: &[u8]) -> Vec<u8> {
        let stream = self.streams.entry(record.channel.stream_key()).or_default();
        let mut spans = vec![(0, stream.owed)];
        for place in self.places.remove(&record.offset).unwrap_or_default() {
            spans.push((
                place.skip as usize,
                place.skip as usize + place.len as usize,
            ));
        }
        spans.sort_unstable();
        // An empty span at the end, so that the gap before it is seen too.
        spans.push((bytes.len(), bytes.len()));
        let furthest = spans.iter().map(|&(_, end)| end).max().unwrap_or(0);
        stream.owed = furthest.saturating_sub(bytes.len());

        let mut kept = Vec::new();
        let mut done = 0;
        for (start, end) in spans {
            let start = start.clamp(done, bytes.len());
            let gap = &bytes[done..start];
            // What is left out must not glue two lines together.
            if !gap.is_empty() && std::mem::take(&mut stream.is_in_line) {
                let ending: &[u8] = if gap.starts_with(b"\r") {
                    b"\r\n"
                } else {
                    b"\n"
                };
                kept.extend_from_slice(ending);
            }
            done = end.clamp(start, bytes.len());
            if let Some(&last) = bytes[start..done].last() {
                kept.extend_from_slice(&bytes[start..done]);
                stream.is_in_line = last != b'\n';
            }
        }
        kept
    }
}
