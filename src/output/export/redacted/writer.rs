//! Writes each line of the redacted copy, after the plan.

use std::io::Write;
use std::ops::Range;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};

use super::parts::RecordLine;
use super::plan::Plan;
use crate::capture::{Body, EventLine, Observation, Source, encode_data};
use crate::output::export::CHUNK;
use crate::redact::Redactor;

/// Stands for a line that could not be read.
const DAMAGED_LINE: &[u8] = b"(a damaged line)\n";
/// Stands for a last line that has no end.
const CUT_LINE: &[u8] = br#"{"t":"#;

/// Is given the parts of a capture in order, and writes them masked.
pub struct Writer<'a, W> {
    plan: Plan,
    redactor: &'a mut Redactor,
    out: &'a mut W,
}

impl<'a, W: Write> Writer<'a, W> {
    /// The plan masks the streams, and the redactor every other field.
    pub fn new(plan: Plan, redactor: &'a mut Redactor, out: &'a mut W) -> Self {
        Self {
            plan,
            redactor,
            out,
        }
    }

    /// Writes a record with its secrets masked.
    pub fn write_record(&mut self, record: RecordLine) -> Result<()> {
        match &record.body {
            Body::Data(bytes) => self.write_data(&record, bytes),
            Body::Event(event) => self.write_event(&record, event),
        }
    }

    /// Writes a stand-in for each line in `span`: a blank line for a blank one, [`CUT_LINE`] for a
    /// last one with no newline, and else [`DAMAGED_LINE`]. Nothing that the lines hold is kept.
    pub fn write_damage(&mut self, source: &Source, span: Range<u64>) -> Result<()> {
        let mut buffer = vec![0; CHUNK];
        let mut offset = span.start;
        let mut is_blank = true;
        while offset < span.end {
            let wanted = (span.end - offset).min(CHUNK as u64) as usize;
            let length = source.read_at(offset, &mut buffer[..wanted])?;
            if length == 0 {
                break;
            }
            for piece in buffer[..length].split_inclusive(|&byte| byte == b'\n') {
                is_blank &= piece.trim_ascii().is_empty();
                if piece.ends_with(b"\n") {
                    let line = if is_blank { b"\n" } else { DAMAGED_LINE };
                    self.out.write_all(line)?;
                    is_blank = true;
                }
            }
            offset += length as u64;
        }
        if !is_blank {
            self.out.write_all(CUT_LINE)?;
        }
        Ok(())
    }

    fn write_data(&mut self, record: &RecordLine, bytes: &[u8]) -> Result<()> {
        let masked = self.plan.patched(record.channel, bytes);
        let mut encoded = Vec::new();
        // A line that differs from our own encoding of it may have another program's fields.
        encode_data(&mut encoded, record.t, record.channel, bytes);
        let is_as_we_write = encoded.trim_ascii_end() == record.line.trim_ascii_end();
        if !is_as_we_write && let Some(fields) = record.fields() {
            return self.write_foreign_data(fields, &masked);
        }
        encoded.clear();
        encode_data(&mut encoded, record.t, record.channel, &masked);
        Ok(self.out.write_all(&encoded)?)
    }

    /// Writes a data record that another program made, and keeps that program's own fields.
    fn write_foreign_data(&mut self, mut fields: Map<String, Value>, masked: &[u8]) -> Result<()> {
        fields.retain(|key, _| key != "text" && key != "base64");
        self.redactor.mask_record(&mut fields);
        match std::str::from_utf8(masked) {
            Ok(text) => fields.insert("text".to_owned(), text.into()),
            Err(_) => fields.insert("base64".to_owned(), BASE64_STANDARD.encode(masked).into()),
        };
        self.write_fields(fields)
    }

    fn write_event(&mut self, record: &RecordLine, event: &Observation) -> Result<()> {
        // Compressed bytes cannot be masked. What they decode to is in the records beside them.
        if matches!(event, Observation::Encoded { .. }) {
            return Ok(());
        }
        let mut fields = event_fields(record, event);
        // An event that this Tapline does not know may hold bytes that it cannot search.
        fields.shift_remove("base64");
        if matches!(event, Observation::Write { .. }) {
            // The text was masked and counted as a part of stdout, so the redactor does not see it.
            fields.insert("written".to_owned(), "".into());
            self.redactor.mask_record(&mut fields);
            let written = self.plan.take_written(record.offset);
            fields.insert("written".to_owned(), written.into());
        } else {
            self.redactor.mask_record(&mut fields);
        }
        self.write_fields(fields)
    }

    fn write_fields(&mut self, fields: Map<String, Value>) -> Result<()> {
        Ok(writeln!(self.out, "{}", Value::from(fields))?)
    }
}

/// The fields of the line or, if `serde_json` rejects it, those that the reader understood.
fn event_fields(record: &RecordLine, event: &Observation) -> Map<String, Value> {
    if let Some(fields) = record.fields() {
        return fields;
    }
    let understood = EventLine {
        t: record.t,
        channel: record.channel,
        observation: event,
    };
    understood.fields()
}
