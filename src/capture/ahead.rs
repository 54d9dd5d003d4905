//! Reads and decodes records on a second thread, while the first is busy with the ones before them.

use std::ops::Range;
use std::sync::mpsc;

use anyhow::Result;

use super::{Body, Channel, Located, Observation, Reader, Record};

/// Of the file. Small enough that a batch is still in the cache when it is taken.
const BATCH_BYTES: u64 = 128 << 10;
const BATCHES_AHEAD: usize = 4;

#[derive(Default)]
struct Batch {
    data: Vec<u8>,
    records: Vec<Kept>,
}

struct Kept {
    t: u64,
    channel: Channel,
    offset: u64,
    line: u32,
    /// Where its bytes are in the batch, unless it is an event.
    data: Range<usize>,
    event: Option<Box<Observation>>,
}

impl Reader {
    /// Gives `take` every record up to what is for now the end.
    pub fn read_ahead(&mut self, mut take: impl FnMut(Located)) -> Result<()> {
        std::thread::scope(|scope| {
            let (sender, batches) = mpsc::sync_channel(BATCHES_AHEAD);
            std::thread::Builder::new().spawn_scoped(scope, move || {
                while let Some(batch) = self.next_batch().transpose() {
                    let failed = batch.is_err();
                    if sender.send(batch).is_err() || failed {
                        break;
                    }
                }
            })?;
            for batch in batches {
                let Batch {
                    data: bytes,
                    records,
                } = batch?;
                for Kept {
                    t,
                    channel,
                    offset,
                    line,
                    data,
                    event,
                } in records
                {
                    let body = event.map_or(Body::Data(&bytes[data]), Body::Event);
                    take(Located {
                        record: Record { t, channel, body },
                        offset,
                        line,
                    });
                }
            }
            Ok(())
        })
    }

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let (mut batch, stop) = (Batch::default(), self.position() + BATCH_BYTES);
        while self.position() < stop
            && let Some(Located {
                record: Record { t, channel, body },
                offset,
                line,
            }) = self.next()?
        {
            let (start, mut event) = (batch.data.len(), None);
            match body {
                Body::Data(bytes) => batch.data.extend_from_slice(bytes),
                Body::Event(observation) => event = Some(observation),
            }
            batch.records.push(Kept {
                t,
                channel,
                offset,
                line,
                data: start..batch.data.len(),
                event,
            });
        }
        Ok((!batch.records.is_empty()).then_some(batch))
    }
}
