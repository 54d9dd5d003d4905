//! What must hold for any input. The fuzz targets and the seeded property tests both call these.
//!
//! This may use every layer, and no layer may use it.

#[cfg(test)]
mod sessions;
#[cfg(test)]
mod tests;

use std::io::{self, Write};

use crate::analysis::Loaded;
use crate::analysis::filter::Filter;
use crate::base::text::SECOND;
use crate::capture::{Channel, Payloads, Source, Stream, encode_data};
use crate::live::relay::repair::Sorted;
use crate::output::{events, terminal};
use crate::protocol::Side;
use crate::protocol::framing::{Frame, Framer};
use crate::protocol::json::Json;
use crate::redact::Redactor;

/// The time between two lines of traffic, so that a few lines are enough to make a call overdue.
const LINE_GAP: u64 = 9 * SECOND;
/// Limits on a message's size: one that even a short input can exceed, and one that it cannot.
const SIZE_LIMITS: [usize; 2] = [150, 1 << 20];
/// The sizes of the reads whose frames are compared with those of one whole read.
const READ_SIZES: [usize; 2] = [1, 13];
/// What may lie between two frames: white space, and the bytes of a byte-order mark.
const SEPARATORS: &[u8] = b" \t\r\n\xef\xbb\xbf";

/// Any file is refused or reported on, and the report is safe for a terminal.
pub fn capture(bytes: &[u8]) {
    if let Ok(loaded) = load(bytes) {
        assert_printable(&loaded);
    }
}

fn load(capture: &[u8]) -> anyhow::Result<Loaded> {
    let mut file = tempfile::tempfile().expect("a temporary file");
    file.write_all(capture).expect("room for the input");
    Loaded::read(Source::of_file("input".as_ref(), file))
}

/// The report and every event can be written out. The report and the events' JSON have no control
/// character but the newline. The events' rows of text are only checked not to fail.
fn assert_printable(loaded: &Loaded) {
    let Loaded {
        source,
        session,
        report,
    } = loaded;
    let mut out = terminal::plain(session, report).into_bytes();
    let mut payloads = Payloads::new(source);
    for event in 0..session.events.len() as u32 {
        events::write_json(&mut out, session, report, event, &mut payloads)
            .expect("every event's bytes are there");
        events::write_text(&mut io::sink(), session, report, event, &mut payloads).expect("a row");
    }
    assert!(!out.iter().any(|&byte| byte < b' ' && byte != b'\n'));
}

/// Like [`capture`], with the input as traffic: each line's first byte says whose it is.
pub fn traffic(bytes: &[u8]) {
    let streams = [Stream::Client, Stream::Server, Stream::Stderr];
    let mut file = b"{\"tapline\":1,\"started\":\"2026-12-01T09:30:00Z\"}\n".to_vec();
    for (number, line) in (0..).zip(lines(bytes)) {
        let channel = Channel::from(streams[usize::from(line[0]) % streams.len()]);
        encode_data(&mut file, number * LINE_GAP, channel, &line[1..]);
    }
    capture(&file);
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n')
}

/// Frames and repaired output are the same however the input is cut into reads, the frames leave no
/// byte out, and repair gives out nothing but whole messages.
pub fn framing(bytes: &[u8]) {
    for limit in SIZE_LIMITS {
        let whole = Framing::of(bytes, limit, bytes.len().max(1));
        for read_size in READ_SIZES {
            assert_eq!(Framing::of(bytes, limit, read_size), whole);
        }
        whole.assert_no_gap_in(bytes);
        // A message that is over the limit passes unread, so it may be anything.
        if bytes.len() < limit {
            whole.assert_repaired_lines_are_json();
        }
    }
}

/// What the framer and `--repair` make of an input.
#[derive(Debug, Default, PartialEq)]
struct Framing {
    spans: Vec<Span>,
    repaired: Sorted,
}

/// Where a message or a piece of stray text lies in the input.
#[derive(Debug, PartialEq)]
struct Span {
    at: u64,
    len: u64,
    /// The message's damage, or the kind of stray text.
    description: String,
}

impl Framing {
    fn of(bytes: &[u8], limit: usize, read_size: usize) -> Self {
        let mut framing = Self::default();
        let mut framer = Framer::with_limit(Side::Server, limit);
        let mut sink = |frame: Frame| framing.take(frame);
        for read in bytes.chunks(read_size) {
            framer.push(read, &mut sink);
        }
        framer.finish(&mut sink);
        framing
    }

    fn take(&mut self, frame: Frame) {
        if let Some(span) = Span::of(&frame) {
            self.spans.push(span);
        }
        self.repaired.take(frame);
    }

    /// Nothing but separators lies before the first span, or between two of them.
    fn assert_no_gap_in(&self, bytes: &[u8]) {
        let mut covered = 0;
        for span in &self.spans {
            let gap = &bytes[covered..span.at as usize];
            let is_blank = gap.iter().all(|byte| SEPARATORS.contains(byte));
            assert!(is_blank, "bytes were lost before {}", span.at);
            covered = (span.at + span.len) as usize;
        }
    }

    fn assert_repaired_lines_are_json(&self) {
        for line in lines(&self.repaired.messages) {
            let is_json = Json::parse(String::from_utf8_lossy(line)).is_some();
            assert!(is_json && line.ends_with(b"\n"), "{}", line.escape_ascii());
        }
    }
}

impl Span {
    fn of(frame: &Frame) -> Option<Self> {
        let (piece, description) = match frame {
            Frame::Message(framed) => (&framed.piece, format!("{:?}", framed.damage)),
            Frame::Stray(piece, kind) => (piece, format!("{kind:?}")),
            Frame::LineEnd(..) | Frame::Overflow(..) => return None,
        };
        Some(Self {
            at: piece.at,
            len: piece.len,
            description,
        })
    }
}

/// Any text is a filter, or an error that points into that text.
pub fn filter(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let Err(error) = text.parse::<Filter>() else {
        return;
    };
    let term = text.get(error.span).expect("a span inside the text");
    assert!(!term.is_empty());
    assert!(!error.message.is_empty());
}

/// Masking leaves JSON as JSON, and text as text.
pub fn redaction(bytes: &[u8]) {
    let mut masked = bytes.to_vec();
    Redactor::default().mask(&mut masked);
    let shown = masked.escape_ascii();
    if is_structured_json(bytes) {
        assert!(is_structured_json(&masked), "{shown}");
    }
    if std::str::from_utf8(bytes).is_ok() {
        assert!(std::str::from_utf8(&masked).is_ok(), "{shown}");
    }
}

/// Whether the bytes are JSON made of more than two keys and values.
fn is_structured_json(bytes: &[u8]) -> bool {
    Json::parse(String::from_utf8_lossy(bytes)).is_some_and(|json| json.root().extent() > 2)
}
