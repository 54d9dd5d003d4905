//! Reads an event's bytes back from the capture.

use anyhow::{Result, bail};

use super::{Body, Observation, Reader, Source, Stream};

/// A run of one stream's bytes: `len` of them, from `skip` bytes into the record at `offset`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Place {
    pub offset: u64,
    pub skip: u32,
    pub len: u32,
}

pub struct Payloads {
    reader: Reader,
    /// The last record that a payload began in: one record may hold many.
    first: Option<FirstRecord>,
}

struct FirstRecord {
    offset: u64,
    next: u64,
    lane: (Option<Stream>, u32),
    data: Vec<u8>,
}

const GONE: &str = "these bytes are no longer in the file: it was cut short or rewritten";

impl Payloads {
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
        self.reader.seek(first.next);
        while bytes.len() < wanted {
            let Some(located) = self.reader.next()? else {
                bail!(GONE)
            };
            if let Body::Data(data) = located.record.body
                && located.record.channel.stream_key() == first.lane
            {
                bytes.extend_from_slice(&data[..data.len().min(wanted - bytes.len())]);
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
        let (lane, data) = (located.record.channel.stream_key(), data.to_vec());
        Ok(FirstRecord {
            offset,
            next: self.reader.position(),
            lane,
            data,
        })
    }

    /// The event record at `place`.
    pub fn observation(&mut self, place: Place) -> Option<Observation> {
        self.reader.seek(place.offset);
        match self.reader.next().ok()??.record.body {
            Body::Event(observation) => Some(*observation),
            Body::Data(_) => None,
        }
    }
}
