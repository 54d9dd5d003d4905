//! Reads and decodes records on a second thread, while the first is busy with the ones before them.

use std::ops::Range;
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use anyhow::Result;

use super::{Body, Channel, Located, Observation, Reader, Record};

/// How much of the file one batch covers: so little that it is still in the cache when it is taken.
const BATCH_BYTES: u64 = 128 << 10;
/// How many batches may wait to be taken.
const BATCHES_AHEAD: usize = 4;

impl Reader {
    /// Gives `take` every record up to what is for now the end, as a loop over [`Self::next`]
    /// would, but decodes them on a second thread.
    pub fn read_ahead(&mut self, mut take: impl FnMut(Located)) -> Result<()> {
        thread::scope(|scope| {
            let (sender, batches) = mpsc::sync_channel(BATCHES_AHEAD);
            thread::Builder::new().spawn_scoped(scope, move || send_batches(self, &sender))?;
            for batch in batches {
                batch?.give_to(&mut take);
            }
            Ok(())
        })
    }
}

/// Sends batches until the file ends, reading fails, or nobody takes them any more.
fn send_batches(reader: &mut Reader, sender: &SyncSender<Result<Batch>>) {
    loop {
        match Batch::read(reader) {
            Ok(batch) => {
                if batch.records.is_empty() || sender.send(Ok(batch)).is_err() {
                    return;
                }
            }
            Err(error) => {
                _ = sender.send(Err(error));
                return;
            }
        }
    }
}

/// Records on their way from one thread to the other.
#[derive(Default)]
struct Batch {
    /// The bytes of all its data records, one after the other.
    data: Vec<u8>,
    records: Vec<BatchedRecord>,
}

/// A [`Located`] that borrows nothing.
struct BatchedRecord {
    t: u64,
    channel: Channel,
    offset: u64,
    line: u32,
    /// Where its bytes are in the batch, unless it is an event.
    data: Range<usize>,
    event: Option<Box<Observation>>,
}

impl Batch {
    /// The next records. It is empty at what is for now the end of the file.
    fn read(reader: &mut Reader) -> Result<Self> {
        let mut batch = Self::default();
        let stop = reader.position() + BATCH_BYTES;
        while reader.position() < stop
            && let Some(located) = reader.next()?
        {
            batch.push(located);
        }
        Ok(batch)
    }

    #[inline]
    fn push(&mut self, located: Located) {
        let start = self.data.len();
        let mut event = None;
        match located.record.body {
            Body::Data(bytes) => self.data.extend_from_slice(bytes),
            Body::Event(observation) => event = Some(observation),
        }
        self.records.push(BatchedRecord {
            t: located.record.t,
            channel: located.record.channel,
            offset: located.offset,
            line: located.line,
            data: start..self.data.len(),
            event,
        });
    }

    fn give_to(self, take: &mut impl FnMut(Located)) {
        for batched in self.records {
            let body = match batched.event {
                Some(observation) => Body::Event(observation),
                None => Body::Data(&self.data[batched.data]),
            };
            let record = Record {
                t: batched.t,
                channel: batched.channel,
                body,
            };
            take(Located {
                record,
                offset: batched.offset,
                line: batched.line,
            });
        }
    }
}
