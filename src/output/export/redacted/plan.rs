//! Works out which bytes of each stream change, before any record is written.
//!
//! Masking keeps every length, so a stream can be masked whole and cut again at the same places.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use anyhow::Result;

use super::parts::{self, Part, RecordLine};
use crate::capture::{Body, Channel, Observation, RunKey, Source, Stream};
use crate::redact::{Lines, Redactor, StreamRedactor, Writes};

/// Lines are masked this many bytes at a time, so that a secret which a later line gives away is
/// masked in an earlier one too.
const BATCH: usize = 256 << 10;
/// How much of a damaged part of the file is searched for secrets that may stand elsewhere too.
const DAMAGE_SEARCHED: u64 = 4 << 20;

const STDOUT: RunKey = (Some(Stream::Server), 0, false);

/// What changes in the streams, and in the `write` records that the blame hooks made.
#[derive(Default)]
pub struct Plan {
    patches: HashMap<RunKey, Patches>,
    /// The masked text of each `write` record, by its offset.
    written: HashMap<u64, String>,
    /// The offsets of the `write` records whose text has not yet been seen on stdout.
    waiting: Writes<u64>,
}

impl Plan {
    /// Reads the capture up to the offset `end`. The redactor learns its secrets on the way.
    pub fn make(source: &Source, end: u64, redactor: &mut Redactor) -> Result<Self> {
        let mut planner = Planner {
            plan: Self::default(),
            streams: HashMap::new(),
            redactor,
        };
        parts::for_each(source, end, |part| {
            match part {
                Part::Record(record) => planner.read_record(&record),
                Part::Unreadable(span) => planner.learn_from_damage(source, span)?,
            }
            Ok(())
        })?;
        Ok(planner.finish())
    }

    /// The next bytes of a stream, masked. They must come in the capture's order.
    pub fn patched(&mut self, channel: Channel, bytes: &[u8]) -> Vec<u8> {
        let patches = self.patches.entry(channel.stream_key()).or_default();
        patches.apply(bytes)
    }

    /// The masked text of the `write` record at this offset. Empty if it never reached stdout.
    pub fn take_written(&mut self, offset: u64) -> String {
        self.written.remove(&offset).unwrap_or_default()
    }

    /// Notes what masking changed in the next lines of a stream.
    fn add(&mut self, stream: RunKey, lines: &Lines) {
        self.patches.entry(stream).or_default().add(lines);
        if stream == STDOUT {
            for (offset, piece) in self.waiting.claim(lines) {
                self.written.entry(offset).or_default().push_str(&piece);
            }
        }
    }
}

/// The bytes of one stream that change.
#[derive(Default)]
struct Patches {
    /// Positions in the stream, in order, each with the byte to put there.
    changes: VecDeque<(u64, u8)>,
    /// How many bytes of the stream have been through `add`.
    compared: u64,
    /// How many have been through `apply`.
    applied: u64,
}

impl Patches {
    /// Notes each byte that masking changed in the stream's next lines.
    fn add(&mut self, lines: &Lines) {
        let pairs = lines.original.iter().zip(&lines.masked);
        for (index, (original, masked)) in pairs.enumerate() {
            if original != masked {
                let position = self.compared + index as u64;
                self.changes.push_back((position, *masked));
            }
        }
        self.compared += lines.original.len() as u64;
    }

    /// The stream's next bytes with their changes, which are then used up.
    fn apply(&mut self, bytes: &[u8]) -> Vec<u8> {
        let start = self.applied;
        let end = start + bytes.len() as u64;
        let mut patched = bytes.to_vec();
        while let Some((position, byte)) = self.changes.pop_front_if(|(at, _)| *at < end) {
            patched[(position - start) as usize] = byte;
        }
        self.applied = end;
        patched
    }
}

/// A plan in the making.
struct Planner<'a> {
    plan: Plan,
    /// The bytes of each open stream that have not been masked yet.
    streams: HashMap<RunKey, StreamRedactor>,
    redactor: &'a mut Redactor,
}

impl Planner<'_> {
    fn read_record(&mut self, record: &RecordLine) {
        let stream = record.channel.stream_key();
        let event = match &record.body {
            Body::Data(bytes) => return self.read_data(stream, bytes),
            Body::Event(event) => event.as_ref(),
        };
        match event {
            Observation::Write { written, .. } => self.plan.waiting.add(record.offset, written),
            Observation::Close | Observation::HttpFailure(_) => self.end_stream(stream),
            // Compressed bytes cannot be searched, and a tick holds only a time.
            Observation::Encoded { .. } | Observation::Tick { .. } => {}
            _ => {
                // The writer masks this event. Its secrets are learned now, for the streams.
                let mut fields = record.fields().unwrap_or_default();
                self.learn(|redactor| redactor.mask_record(&mut fields));
            }
        }
    }

    fn read_data(&mut self, stream: RunKey, bytes: &[u8]) {
        let unmasked = self.streams.entry(stream).or_default();
        let is_batch_full = unmasked.push(bytes) >= BATCH;
        // Only so many `write` records can wait for their text, so they get it without delay.
        if is_batch_full || !self.plan.waiting.is_empty() {
            self.plan.add(stream, &unmasked.take_lines(self.redactor));
        }
    }

    fn end_stream(&mut self, stream: RunKey) {
        if let Some(unmasked) = self.streams.remove(&stream) {
            self.plan.add(stream, &unmasked.finish(self.redactor));
        }
    }

    fn learn_from_damage(&mut self, source: &Source, span: Range<u64>) -> Result<()> {
        let length = DAMAGE_SEARCHED.min(span.end - span.start);
        let mut damaged = vec![0; length as usize];
        source.read_at(span.start, &mut damaged)?;
        self.learn(|redactor| redactor.mask(&mut damaged));
        Ok(())
    }

    /// Masks something that is not kept, so that the redactor knows its secrets and counts none.
    fn learn(&mut self, mask: impl FnOnce(&mut Redactor)) {
        let count = self.redactor.count;
        let ledger = self.redactor.ledger.take();
        mask(self.redactor);
        self.redactor.ledger = ledger;
        self.redactor.count = count;
    }

    /// Masks the rest of each stream that is still open.
    fn finish(mut self) -> Plan {
        for (stream, unmasked) in self.streams {
            self.plan.add(stream, &unmasked.finish(self.redactor));
        }
        self.plan
    }
}
