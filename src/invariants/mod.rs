//! What must hold for any input. The fuzz targets and the seeded property tests both call these.

#[cfg(test)]
mod tests;

use std::io::Write;

use crate::analysis::Loaded;
use crate::analysis::filter::Filter;
use crate::capture::{Channel, Payloads, Source, Stream, encode_data};
use crate::live::relay::repair::Sorted;
use crate::output::{events, terminal};
use crate::protocol::Side;
use crate::protocol::framing::{Frame, Framer};
use crate::protocol::json::Json;
use crate::redact::Redactor;

/// Any file is refused or reported on, and the report is safe for a terminal.
pub fn capture(bytes: &[u8]) {
    let mut file = tempfile::tempfile().expect("a temporary file");
    file.write_all(bytes).expect("room for the input");
    let Ok(Loaded {
        source,
        session,
        report,
    }) = Loaded::read(Source::of_file("input".as_ref(), file))
    else {
        return;
    };
    let (mut out, mut payloads) = (
        terminal::plain(&session, &report).into_bytes(),
        Payloads::new(&source),
    );
    for event in 0..session.events.len() as u32 {
        events::write_json(&mut out, &session, &report, event, &mut payloads)
            .expect("every event's bytes are there");
        events::write_text(
            &mut std::io::sink(),
            &session,
            &report,
            event,
            &mut payloads,
        )
        .expect("a row");
    }
    assert!(!out.iter().any(|&byte| byte < b' ' && byte != b'\n'));
}

/// Like [`capture`], with the input as traffic: each line's first byte says whose it is.
pub fn traffic(bytes: &[u8]) {
    let mut file = b"{\"tapline\":1,\"started\":\"2026-12-01T09:30:00Z\"}\n".to_vec();
    for (second, line) in (0..).zip(bytes.split_inclusive(|&byte| byte == b'\n')) {
        let from = [Stream::Client, Stream::Server, Stream::Stderr][usize::from(line[0]) % 3];
        encode_data(
            &mut file,
            second * 9_000_000,
            Channel::from(from),
            &line[1..],
        );
    }
    capture(&file);
}

/// Frames and repaired output do not depend on the cutting, and repair gives out nothing but whole messages.
pub fn framing(bytes: &[u8]) {
    let framed = |limit: usize, step: usize| {
        let (mut framer, mut frames, mut sorted) = (
            Framer::with_limit(Side::Server, limit),
            Vec::new(),
            Sorted::default(),
        );
        let mut sink = |frame: Frame| {
            frames.extend(match &frame {
                Frame::Message(framed) => Some((
                    framed.piece.at,
                    framed.piece.len,
                    format!("{:?}", framed.damage),
                )),
                Frame::Stray(piece, kind) => Some((piece.at, piece.len, format!("{kind:?}"))),
                Frame::LineEnd(..) | Frame::Overflow(..) => None,
            });
            sorted.take(frame);
        };
        bytes
            .chunks(step)
            .for_each(|chunk| framer.push(chunk, &mut sink));
        framer.finish(&mut sink);
        (frames, sorted)
    };
    for limit in [150, 1 << 20] {
        let whole = framed(limit, bytes.len().max(1));
        assert_eq!(framed(limit, 1), whole);
        assert_eq!(framed(limit, 13), whole);
        let mut done = 0;
        for (at, len, _) in &whole.0 {
            assert!(
                bytes[done..*at as usize]
                    .iter()
                    .all(|byte| b" \t\r\n\xef\xbb\xbf".contains(byte)),
                "bytes were lost before {at}"
            );
            done = (at + len) as usize;
        }
        for line in whole
            .1
            .messages
            .split_inclusive(|&byte| byte == b'\n')
            .filter(|_| bytes.len() < limit)
        {
            assert!(
                line.ends_with(b"\n") && Json::parse(String::from_utf8_lossy(line)).is_some(),
                "{}",
                line.escape_ascii()
            );
        }
    }
}

/// Any text is a filter, or an error that points into that text.
pub fn filter(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if let Err(error) = text.parse::<Filter>() {
        assert!(
            text.get(error.span).is_some_and(|term| !term.is_empty()) && !error.message.is_empty()
        );
    }
}

/// Masking leaves JSON as JSON, and text as text.
pub fn redaction(bytes: &[u8]) {
    let mut masked = bytes.to_vec();
    Redactor::default().mask(&mut masked);
    let is_json = |bytes: &[u8]| {
        Json::parse(String::from_utf8_lossy(bytes)).is_some_and(|json| json.root().extent() > 2)
    };
    assert!(
        !is_json(bytes) || is_json(&masked),
        "{}",
        masked.escape_ascii()
    );
    assert!(
        std::str::from_utf8(bytes).is_err() || std::str::from_utf8(&masked).is_ok(),
        "{}",
        masked.escape_ascii()
    );
}
