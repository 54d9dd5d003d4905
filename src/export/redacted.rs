//! A capture with its secrets masked, record for record.
//!
//! It is read three times: to learn the secrets, since one may turn up bare before it turns up under its key; to find
//! where they stand in each stream, since one may be cut across records; and to write.

use std::collections::{HashMap, VecDeque};
use std::io::Write;

use anyhow::Result;
use base64::prelude::*;
use serde_json::{Map, Value};

use crate::capture::{Body, Located, Observation, Reader, Source, Stream, encode_data};
use crate::redact::{LineRedactor, Redactor};

type Lanes = HashMap<(Option<Stream>, u32), Lane>;

#[derive(Default)]
struct Lane {
    redactor: LineRedactor,
    /// The bytes that the redactor holds back, which start at `position`.
    held: Vec<u8>,
    position: u64,
    /// Each byte that changes, by its position.
    patches: VecDeque<(u64, u8)>,
}

impl Lane {
    fn note(&mut self, masked: &[u8]) {
        let changed = (self.position..).zip(masked.iter().copied()).zip(self.held.drain(..masked.len()));
        self.patches.extend(changed.filter(|((_, new), old)| new != old).map(|(patch, _)| patch));
        self.position += masked.len() as u64;
    }

    fn patched(&mut self, bytes: &[u8]) -> Vec<u8> {
        let (mut bytes, start) = (bytes.to_vec(), self.position);
        self.position += bytes.len() as u64;
        while let Some((at, byte)) = self.patches.pop_front_if(|(at, _)| *at < self.position) {
            bytes[(at - start) as usize] = byte;
        }
        bytes
    }
}

/// Returns how many secrets were masked.
pub fn write(source: &Source, mut redactor: Redactor, out: &mut impl Write) -> Result<usize> {
    while source.is_filling() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    // A live capture grows between the readings.
    let end = source.size();
    let (mut reader, mut header) = Reader::open(source)?;
    redactor.mask_command(&mut header.command.clone());
    scan(source, end, &mut redactor, true)?;
    redactor.count = 0;
    let (mut lanes, damaged) = scan(source, end, &mut redactor, false)?;

    header.masked |= redactor.mask_command(&mut header.command);
    let before = redactor.count;
    _ = header.url.as_mut().map(|url| redactor.mask_text(url));
    header.masked |= redactor.count > before;
    header.options.extend((!header.has_option("redact")).then(|| "redact".to_owned()));
    write_masked(out, serde_json::to_vec(&header)?, &mut redactor)?;

    let (mut damaged, mut plain) = (VecDeque::from(damaged), Vec::new());
    while let Some((Located { record, line, .. }, raw)) =
        reader.next_with_line()?.filter(|(located, _)| located.offset < end)
    {
        while damaged.pop_front_if(|damaged| *damaged < line).is_some() {
            out.write_all(b"(a damaged line)\n")?;
        }
        match record.body {
            // Compressed bytes cannot be masked. What they decode to is in the records beside them.
            Body::Event(event) if matches!(*event, Observation::Encoded { .. }) => {}
            Body::Event(_) => write_masked(out, raw.to_vec(), &mut redactor)?,
            Body::Data(bytes) => {
                let masked = lanes.entry(record.channel.lane()).or_default().patched(bytes);
                plain.clear();
                encode_data(&mut plain, record.t, record.channel, bytes);
                if plain.trim_ascii_end() == raw.trim_ascii_end() {
                    plain.clear();
                    encode_data(&mut plain, record.t, record.channel, &masked);
                    out.write_all(&plain)?;
                } else {
                    writeln!(out, "{}", with_other_fields(raw, masked, &mut redactor)?)?;
                }
            }
        }
    }
    Ok(redactor.count)
}

/// Finds what changes in each stream, and the damaged lines.
fn scan(source: &Source, end: u64, redactor: &mut Redactor, with_events: bool) -> Result<(Lanes, Vec<u32>)> {
    let (mut reader, mut lanes) = (Reader::open(source)?.0, Lanes::new());
    while let Some((located, raw)) = reader.next_with_line()?.filter(|(located, _)| located.offset < end) {
        match located.record.body {
            Body::Data(bytes) => {
                let lane = lanes.entry(located.record.channel.lane()).or_default();
                lane.held.extend_from_slice(bytes);
                let masked = lane.redactor.push(redactor, bytes);
                lane.note(&masked);
            }
            Body::Event(_) if with_events => redactor.mask(&mut raw.to_vec()),
            Body::Event(_) => {}
        }
    }
    for lane in lanes.values_mut() {
        let masked = lane.redactor.finish(redactor);
        lane.note(&masked);
        lane.position = 0;
    }
    Ok((lanes, reader.take_damaged()))
}

fn write_masked(out: &mut impl Write, mut line: Vec<u8>, redactor: &mut Redactor) -> std::io::Result<()> {
    redactor.mask(&mut line);
    out.write_all(line.trim_ascii())?;
    out.write_all(b"\n")
}

/// A data record from another writer, whose own fields are kept.
fn with_other_fields(raw: &[u8], masked: Vec<u8>, redactor: &mut Redactor) -> Result<Value> {
    let mut fields: Map<String, Value> = serde_json::from_str(&String::from_utf8_lossy(raw))?;
    fields.retain(|key, _| key != "text" && key != "base64");
    let mut others = serde_json::to_vec(&fields)?;
    redactor.mask(&mut others);
    let mut record: Value = serde_json::from_slice(&others)?;
    match String::from_utf8(masked) {
        Ok(text) => record["text"] = text.into(),
        Err(error) => record["base64"] = BASE64_STANDARD.encode(error.as_bytes()).into(),
    }
    Ok(record)
}
