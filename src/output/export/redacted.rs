//! A capture with its secrets masked, record for record.
//!
//! It is read three times: to learn the secrets, since one may turn up bare before it turns up under its key; to find
//! where they stand in each stream, since one may be cut across records; and to write.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::io::Write;
use std::ops::Range;

use anyhow::Result;
use base64::prelude::*;
use serde_json::{Map, Value};

use crate::analysis::Loaded;
use crate::analysis::session::misfits;
use crate::capture::{
    Body, Channel, EventLine, Header, MessageName, Observation, Reader, Record, Source, Stream,
    encode_data,
};
use crate::redact::{Lines, Redactor, StreamRedactor, Writes};

/// Lines are masked this many bytes at a time, so that a later line can still tell on an earlier one.
const BATCH: usize = 256 << 10;
/// How much of a damaged part of the file is searched for secrets that may stand elsewhere too.
const DAMAGE_SEARCHED: u64 = 4 << 20;
/// The rules that hold values against a tool's schema.
const SCHEMA_RULES: [&str; 2] = ["argument-mismatch", "output-mismatch"];

type Lane = (Option<Stream>, u32);
const STDOUT: Lane = (Some(Stream::Server), 0);

/// Returns how many secrets were masked. `live_size` says how much to copy of a capture that is still growing.
pub fn write(
    original: &Loaded,
    live_size: Option<u64>,
    mut redactor: Redactor,
    out: &mut impl Write,
) -> Result<usize> {
    let source = &original.source;
    let end = live_size.unwrap_or_else(|| source.size());
    let header = header_of_export(original);
    crate::capture::mask_header(&mut redactor, &header)?;
    Plan::make(source, end, &mut redactor)?;
    redactor.count = 0;
    let mut plan = Plan::make(source, end, &mut redactor)?;

    writeln!(
        out,
        "{}",
        serde_json::to_string(&crate::capture::mask_header(&mut redactor, &header)?)?
    )?;
    read(source, end, |part| match part {
        Part::Record(record, offset, line) => {
            write_record(record, offset, line, &mut plan, &mut redactor, out)
        }
        // Its writer is in the middle of a line.
        Part::Unreadable(span) if Some(span.end) == live_size => Ok(()),
        Part::Unreadable(span) => write_damage(source, span, out),
    })?;
    Ok(redactor.count)
}

enum Part<'a> {
    /// A record, its offset, and its line as the file has it.
    Record(Record<'a>, u64, &'a [u8]),
    /// Lines that are damaged, cut or blank.
    Unreadable(Range<u64>),
}

/// Goes through all that lies between the header and `end`.
fn read(source: &Source, end: u64, mut visit: impl FnMut(Part) -> Result<()>) -> Result<()> {
    let (mut reader, _) = Reader::open(source)?;
    let mut done = reader.position();
    while let Some((located, line)) = reader.next_with_line()?
        && located.offset < end
    {
        if done < located.offset {
            visit(Part::Unreadable(done..located.offset))?;
        }
        done = located.offset + line.len() as u64;
        visit(Part::Record(located.record, located.offset, line))?;
    }
    if done < end {
        visit(Part::Unreadable(done..end))
    } else {
        Ok(())
    }
}

/// What changes in the streams and in the hooks' notes.
#[derive(Default)]
struct Plan {
    patches: HashMap<Lane, Patches>,
    /// The masked text of each `write` record, by its offset.
    written: HashMap<u64, String>,
    waiting: Writes<u64>,
}

/// Each byte of a stream that changes, by its position.
#[derive(Default)]
struct Patches {
    bytes: VecDeque<(u64, u8)>,
    compared: u64,
    applied: u64,
}

impl Plan {
    fn make(source: &Source, end: u64, redactor: &mut Redactor) -> Result<Self> {
        let mut plan = Self::default();
        let mut streams: HashMap<Lane, StreamRedactor> = HashMap::new();
        read(source, end, |part| {
            match part {
                Part::Record(
                    Record {
                        channel,
                        body: Body::Data(bytes),
                        ..
                    },
                    ..,
                ) => {
                    let stream = streams.entry(channel.stream_key()).or_default();
                    if stream.push(bytes) >= BATCH || !plan.waiting.is_empty() {
                        plan.add(channel.stream_key(), &stream.take_lines(redactor));
                    }
                }
                Part::Record(
                    Record {
                        channel,
                        body: Body::Event(event),
                        ..
                    },
                    offset,
                    line,
                ) => match *event {
                    Observation::Write { written, .. } => plan.waiting.add(offset, &written),
                    Observation::Close | Observation::HttpFailure(_) => {
                        if let Some(stream) = streams.remove(&channel.stream_key()) {
                            plan.add(channel.stream_key(), &stream.finish(redactor));
                        }
                    }
                    Observation::Encoded { .. } | Observation::Tick { .. } => {}
                    _ => learn(redactor, |redactor| {
                        redactor.mask_record(&mut fields(line).unwrap_or_default())
                    }),
                },
                Part::Unreadable(span) => {
                    let mut damaged = vec![0; DAMAGE_SEARCHED.min(span.end - span.start) as usize];
                    source.read_at(span.start, &mut damaged)?;
                    learn(redactor, |redactor| redactor.mask(&mut damaged));
                }
            }
            Ok(())
        })?;
        for (lane, stream) in streams {
            plan.add(lane, &stream.finish(redactor));
        }
        Ok(plan)
    }

    fn add(&mut self, lane: Lane, lines: &Lines) {
        let patches = self.patches.entry(lane).or_default();
        for (position, (old, new)) in
            (patches.compared..).zip(lines.original.iter().zip(&lines.masked))
        {
            if old != new {
                patches.bytes.push_back((position, *new));
            }
        }
        patches.compared += lines.original.len() as u64;
        if lane == STDOUT {
            for (offset, piece) in self.waiting.claim(lines) {
                self.written.entry(offset).or_default().push_str(&piece);
            }
        }
    }

    /// The next bytes of a stream, masked.
    fn patched(&mut self, lane: Lane, bytes: &[u8]) -> Vec<u8> {
        let patches = self.patches.entry(lane).or_default();
        let start = patches.applied;
        patches.applied += bytes.len() as u64;
        let mut bytes = bytes.to_vec();
        while let Some((position, byte)) = patches
            .bytes
            .pop_front_if(|(position, _)| *position < patches.applied)
        {
            bytes[(position - start) as usize] = byte;
        }
        bytes
    }
}

/// Masks something that is not kept, only so that the redactor knows its secrets.
fn learn(redactor: &mut Redactor, mask: impl FnOnce(&mut Redactor)) {
    let count = redactor.count;
    mask(redactor);
    redactor.count = count;
}

fn fields(line: &[u8]) -> Option<Map<String, Value>> {
    serde_json::from_str(&String::from_utf8_lossy(line)).ok()
}

fn header_of_export(original: &Loaded) -> Header {
    let mut header = Header {
        exported: true,
        misfits: misfits_in(original),
        ..original.session.header.clone()
    };
    if !header.has_mode(crate::capture::Mode::Redact) {
        header.add_mode(crate::capture::Mode::Redact);
    }
    header
}

/// The messages that broke a tool's schema. Once a value is masked, nobody else can tell.
fn misfits_in(
    Loaded {
        session, report, ..
    }: &Loaded,
) -> BTreeSet<MessageName> {
    let findings = report
        .findings
        .iter()
        .filter(|finding| SCHEMA_RULES.contains(&finding.rule.id));
    findings
        .flat_map(|finding| &finding.events)
        .map(|&event| misfits::name_of(session, event))
        .collect()
}

fn write_record(
    Record { t, channel, body }: Record,
    offset: u64,
    line: &[u8],
    plan: &mut Plan,
    redactor: &mut Redactor,
    out: &mut impl Write,
) -> Result<()> {
    let event = match body {
        Body::Data(bytes) => {
            return write_data(
                t,
                channel,
                bytes,
                &plan.patched(channel.stream_key(), bytes),
                line,
                redactor,
                out,
            );
        }
        Body::Event(event) => *event,
    };
    // Compressed bytes cannot be masked. What they decode to is in the records beside them.
    if matches!(event, Observation::Encoded { .. }) {
        return Ok(());
    }
    let mut record = fields(line).unwrap_or_else(|| {
        EventLine {
            t,
            channel,
            observation: &event,
        }
        .fields()
    });
    // An event that this Tapline does not know may hold bytes that it cannot search.
    record.shift_remove("base64");
    let is_write = matches!(event, Observation::Write { .. });
    if is_write {
        record.insert("written".to_owned(), "".into());
    }
    redactor.mask_record(&mut record);
    if is_write {
        record.insert(
            "written".to_owned(),
            plan.written.remove(&offset).unwrap_or_default().into(),
        );
    }
    Ok(writeln!(out, "{}", Value::from(record))?)
}

fn write_data(
    t: u64,
    channel: Channel,
    original: &[u8],
    masked: &[u8],
    line: &[u8],
    redactor: &mut Redactor,
    out: &mut impl Write,
) -> Result<()> {
    let mut encoded = Vec::new();
    encode_data(&mut encoded, t, channel, original);
    let is_as_we_write = encoded.trim_ascii_end() == line.trim_ascii_end();
    // Another writer's own fields are kept.
    if !is_as_we_write && let Some(mut record) = fields(line) {
        record.retain(|key, _| key != "text" && key != "base64");
        redactor.mask_record(&mut record);
        match std::str::from_utf8(masked) {
            Ok(text) => record.insert("text".to_owned(), text.into()),
            Err(_) => record.insert("base64".to_owned(), BASE64_STANDARD.encode(masked).into()),
        };
        return Ok(writeln!(out, "{}", Value::from(record))?);
    }
    encoded.clear();
    encode_data(&mut encoded, t, channel, masked);
    Ok(out.write_all(&encoded)?)
}

/// Writes a line as damaged, or as cut, for each that is. Nothing that such a line holds is kept.
fn write_damage(source: &Source, span: Range<u64>, out: &mut impl Write) -> Result<()> {
    let mut buffer = vec![0; 64 << 10];
    let mut offset = span.start;
    let mut is_blank = true;
    while offset < span.end {
        let wanted = (span.end - offset).min(buffer.len() as u64) as usize;
        let length = source.read_at(offset, &mut buffer[..wanted])?;
        if length == 0 {
            break;
        }
        for part in buffer[..length].split_inclusive(|&byte| byte == b'\n') {
            is_blank &= part.trim_ascii().is_empty();
            if part.ends_with(b"\n") {
                out.write_all(if is_blank {
                    b"\n"
                } else {
                    b"(a damaged line)\n"
                })?;
                is_blank = true;
            }
        }
        offset += length as u64;
    }
    if !is_blank {
        out.write_all(br#"{"t":"#)?;
    }
    Ok(())
}
