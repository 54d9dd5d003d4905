//! Decodes records and parses their messages on a second thread, while the first is busy with the
//! ones before them.

use std::ops::Range;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use anyhow::Result;

use crate::analysis::Analysis;
use crate::capture::{Body, Channel, Located, Observation, Reader, Record, Stream};
use crate::protocol::framing::{CleanLines, LinePlace};

/// How much of the file one batch covers: so little that it is still in the cache when it is taken.
const BATCH_BYTES: u64 = 128 << 10;
/// How many batches may wait to be taken.
const BATCHES_AHEAD: usize = 2;

/// Gives the analysis every record up to what is for now the end.
pub fn read_ahead(reader: &mut Reader, analysis: &mut Analysis) -> Result<()> {
    thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel(BATCHES_AHEAD);
        // To free and allocate each batch would leave holes in the heap.
        let (give_back, used) = mpsc::channel();
        thread::Builder::new().spawn_scoped(scope, move || send_batches(reader, &used, &sender))?;
        for batch in batches {
            let mut batch = batch?;
            batch.empty_into(analysis);
            _ = give_back.send(batch);
        }
        Ok(())
    })
}

/// Sends batches until the file ends, reading fails, or nobody takes them any more.
fn send_batches(reader: &mut Reader, used: &Receiver<Batch>, sender: &SyncSender<Result<Batch>>) {
    loop {
        let mut batch = used.try_recv().unwrap_or_default();
        if let Err(error) = batch.fill(reader) {
            _ = sender.send(Err(error));
            return;
        }
        if batch.records.is_empty() || sender.send(Ok(batch)).is_err() {
            return;
        }
    }
}

/// Records on their way from one thread to the other.
#[derive(Default)]
struct Batch {
    lines: CleanLines,
    /// The bytes of its other data records, one after the other.
    data: Vec<u8>,
    records: Vec<BatchedRecord>,
}

/// A [`Located`] that borrows nothing.
struct BatchedRecord {
    t: u64,
    channel: Channel,
    offset: u64,
    line: u32,
    content: Content,
}

/// A record's body, or where that is in the batch.
enum Content {
    Line(LinePlace),
    Data(Range<usize>),
    Event(Box<Observation>),
}

impl Batch {
    /// Adds the next records, which are none at what is for now the end of the file.
    fn fill(&mut self, reader: &mut Reader) -> Result<()> {
        let stop = reader.position() + BATCH_BYTES;
        while reader.position() < stop
            && let Some(located) = reader.next()?
        {
            self.push(located);
        }
        Ok(())
    }

    #[inline]
    fn push(&mut self, located: Located) {
        let Record { t, channel, body } = located.record;
        let content = match body {
            Body::Data(bytes) => self.keep(channel, bytes),
            Body::Event(observation) => Content::Event(observation),
        };
        self.records.push(BatchedRecord {
            t,
            channel,
            offset: located.offset,
            line: located.line,
            content,
        });
    }

    fn keep(&mut self, channel: Channel, bytes: &[u8]) -> Content {
        let is_read_by_line = channel.conn.is_none() && channel.from != Some(Stream::Stderr);
        if is_read_by_line && let Some(place) = self.lines.add(bytes) {
            return Content::Line(place);
        }
        let start = self.data.len();
        self.data.extend_from_slice(bytes);
        Content::Data(start..self.data.len())
    }

    fn empty_into(&mut self, analysis: &mut Analysis) {
        for batched in self.records.drain(..) {
            let (body, parsed) = match batched.content {
                Content::Line(place) => {
                    let line = self.lines.get(place);
                    (Body::Data(line.bytes), Some(line))
                }
                Content::Data(range) => (Body::Data(&self.data[range]), None),
                Content::Event(observation) => (Body::Event(observation), None),
            };
            let record = Record {
                t: batched.t,
                channel: batched.channel,
                body,
            };
            let located = Located {
                record,
                offset: batched.offset,
                line: batched.line,
            };
            analysis.record_parsed(located, parsed);
        }
        self.lines.clear();
        self.data.clear();
    }
}
