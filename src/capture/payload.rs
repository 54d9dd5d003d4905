//! Reads an event's bytes back from the capture.

use anyhow::{Result, bail};

use super::{Body, Channel, Observation, Reader, Source};

/// Where a run of one stream's bytes is in the file. It may go on through later records of that
/// stream.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Place {
    /// The file offset of the record in which it begins.
    pub offset: u64,
    /// How many of that record's bytes come before it.
    pub skip: u32,
    /// How many bytes it has.
    pub len: u32,
}

/// Fetches bytes by their place, so that the index need not keep them.
pub struct Payloads {
    reader: Reader,
    /// The last record that a payload began in: one record may hold many.
    first: Option<FirstRecord>,
}

/// The decoded record in which a payload begins.
struct FirstRecord {
    offset: u64,
    /// The offset of the record after it.
    next: u64,
    channel: Channel,
    data: Vec<u8>,
}

const GONE: &str = "these bytes are no longer in the file: it was cut short or rewritten";

impl Payloads {
    /// Reads from this capture, at a position of its own.
    pub fn new(source: &Source) -> Self {
        Self {
            reader: Reader::at(source, 0),
            first: None,
        }
    }

    /// The bytes at `place`, up to `limit` of them.
    pub fn read(&mut self, place: Place, limit: usize) -> Result<Vec<u8>> {
        let wanted = limit.min(place.len as usize);
        if wanted == 0 {
            return Ok(Vec::new());
        }
        let first = match self.first.take() {
            Some(first) if first.offset == place.offset => first,
            _ => self.first_record(place.offset)?,
        };
        let first = self.first.insert(first);
        let start = first.data.get(place.skip as usize..).unwrap_or_default();
        let mut bytes = start[..wanted.min(start.len())].to_vec();
        // The rest is in later records of the same stream, with those of others in between.
        self.reader.seek(first.next);
        while bytes.len() < wanted {
            let Some(located) = self.reader.next()? else {
                bail!(GONE)
            };
            if let Body::Data(data) = located.record.body
                && located.record.channel.stream_key() == first.channel.stream_key()
            {
                let missing = wanted - bytes.len();
                bytes.extend_from_slice(&data[..data.len().min(missing)]);
            }
        }
        Ok(bytes)
    }

    fn first_record(&mut self, offset: u64) -> Result<FirstRecord> {
        self.reader.seek(offset);
        let Some(located) = self.reader.next()? else {
            bail!(GONE)
        };
        let Body::Data(data) = located.record.body else {
            bail!(GONE)
        };
        Ok(FirstRecord {
            offset,
            channel: located.record.channel,
            data: data.to_vec(),
            next: self.reader.position(),
        })
    }

    /// The event record at `place`.
    pub fn observation(&mut self, place: Place) -> Option<Observation> {
        self.reader.seek(place.offset);
        let Ok(Some(located)) = self.reader.next() else {
            return None;
        };
        match located.record.body {
            Body::Event(observation) => Some(*observation),
            Body::Data(_) => None,
        }
    }
}
