//! The way back from a position in a stream to a place in the capture.

use std::collections::VecDeque;

use crate::analysis::session::Event;
use crate::capture::Place;

/// The records of one stream that hold bytes which are not framed yet.
#[derive(Default)]
pub struct Positions {
    /// Oldest first.
    records: VecDeque<HeldRecord>,
    /// How many bytes the stream has had.
    length: u64,
    last_byte_at: u64,
}

#[derive(Clone, Copy, Default)]
struct HeldRecord {
    /// The stream position of its first byte.
    start: u64,
    /// When and where it is.
    event: Event,
}

impl Positions {
    /// The time of the stream's newest record.
    pub fn last_byte_at(&self) -> u64 {
        self.last_byte_at
    }

    /// The HTTP exchange of the newest record, unless all its bytes are framed.
    pub fn conn(&self) -> Option<u32> {
        Some(self.records.back()?.event.conn)
    }

    /// Notes the stream's next record, which holds `len` bytes.
    pub fn add(&mut self, record: Event, len: usize) {
        self.records.push_back(HeldRecord {
            start: self.length,
            event: record,
        });
        self.length += len as u64;
        self.last_byte_at = record.t;
    }

    /// Drops the records that have no byte at or after this position.
    pub fn forget_before(&mut self, position: u64) {
        while !self.records.is_empty() {
            let end_of_oldest = self.records.get(1).map_or(self.length, |next| next.start);
            if end_of_oldest > position {
                break;
            }
            self.records.pop_front();
        }
    }

    /// An event for `len` bytes from stream position `at`, at the time of the first.
    pub fn locate(&self, at: u64, len: u64) -> Event {
        let next = self.records.partition_point(|record| record.start <= at);
        let record = self.records.get(next.saturating_sub(1));
        let record = record.copied().unwrap_or_default();
        let place = Place {
            skip: (at - record.start) as u32,
            len: u32::try_from(len).unwrap_or(u32::MAX),
            ..record.event.place
        };
        Event {
            place,
            ..record.event
        }
    }
}
