//! Goes through all of a capture's file. [`Reader`] skips the lines that it cannot read, and this
//! yields them too: they may give away secrets that also stand elsewhere, and the copy has to be
//! damaged where the original is.

use std::ops::Range;

use anyhow::Result;
use serde_json::{Map, Value};

use crate::capture::{Body, Channel, Reader, Source};

/// A stretch of the file.
pub enum Part<'a> {
    /// One line that could be read.
    Record(RecordLine<'a>),
    /// The offsets of lines that are damaged, cut or blank.
    Unreadable(Range<u64>),
}

/// A record, together with the line that it was read from.
pub struct RecordLine<'a> {
    /// Microseconds since the capture started.
    pub t: u64,
    /// The stream that the record belongs to.
    pub channel: Channel,
    /// Its bytes, or its event.
    pub body: Body<'a>,
    /// Where the line starts in the file.
    pub offset: u64,
    /// The line as the file has it.
    pub line: &'a [u8],
}

impl RecordLine<'_> {
    /// All the fields of the line, even those that this Tapline does not know. `None` if
    /// `serde_json` rejects the line.
    pub fn fields(&self) -> Option<Map<String, Value>> {
        serde_json::from_str(&String::from_utf8_lossy(self.line)).ok()
    }
}

/// Visits all that lies between the header and the offset `end`, in order.
pub fn for_each(
    source: &Source,
    end: u64,
    mut visit: impl FnMut(Part) -> Result<()>,
) -> Result<()> {
    let (mut reader, _) = Reader::open(source)?;
    let mut visited_to = reader.position();
    while let Some((located, line)) = reader.next_with_line()?
        && located.offset < end
    {
        // A gap before the record is what the reader has skipped.
        if visited_to < located.offset {
            visit(Part::Unreadable(visited_to..located.offset))?;
        }
        visited_to = located.offset + line.len() as u64;
        visit(Part::Record(RecordLine {
            t: located.record.t,
            channel: located.record.channel,
            body: located.record.body,
            offset: located.offset,
            line,
        }))?;
    }
    if visited_to < end {
        visit(Part::Unreadable(visited_to..end))?;
    }
    Ok(())
}
