//! Data records as JSON lines. This is most of the shim's work, and twice as quick as `serde_json` on text that is
//! itself JSON, where every few bytes need an escape.

use std::io::Write;

use base64::prelude::*;

use super::Channel;

const WORD: usize = 8;

/// Records whose time can still be changed, so that they can be made before the file's lock is taken.
#[derive(Default)]
pub struct Lines {
    pub bytes: Vec<u8>,
    starts: Vec<usize>,
    digits: usize,
}

impl Lines {
    /// One record for each line of `data`.
    pub fn encode(&mut self, t: u64, channel: Channel, data: &[u8]) {
        self.bytes.clear();
        self.starts.clear();
        self.digits = digits(t);
        let (is_text, mut start, mut prefix) = (std::str::from_utf8(data).is_ok(), 0, 0);
        for end in memchr::memchr_iter(b'\n', data)
            .map(|newline| newline + 1)
            .chain([data.len()])
        {
            if start < end {
                self.starts.push(self.bytes.len());
                if prefix == 0 {
                    encode_prefix(&mut self.bytes, t, channel);
                    prefix = self.bytes.len();
                } else {
                    self.bytes.extend_from_within(..prefix);
                }
                encode_bytes(&mut self.bytes, &data[start..end], is_text);
            }
            start = end;
        }
    }

    /// Returns whether the new time fits where the old one stood.
    pub fn restamp(&mut self, t: u64) -> bool {
        let text = t.to_string();
        if text.len() == self.digits {
            for start in self.starts.iter().map(|start| start + "{\"t\":".len()) {
                self.bytes[start..start + text.len()].copy_from_slice(text.as_bytes());
            }
        }
        text.len() == self.digits
    }
}

fn digits(number: u64) -> usize {
    number.checked_ilog10().unwrap_or(0) as usize + 1
}

/// Appends one data record.
pub fn encode_data(out: &mut Vec<u8>, t: u64, channel: Channel, bytes: &[u8]) {
    encode_prefix(out, t, channel);
    encode_bytes(out, bytes, false);
}

fn encode_prefix(out: &mut Vec<u8>, t: u64, channel: Channel) {
    _ = write!(
        out,
        "{{\"t\":{t},\"from\":\"{}\"",
        channel.from.map_or("", |from| from.name())
    );
    for (key, number) in [("conn", channel.conn), ("session", channel.session)] {
        if let Some(number) = number {
            _ = write!(out, ",\"{key}\":{number}");
        }
    }
}

fn encode_bytes(out: &mut Vec<u8>, bytes: &[u8], is_text: bool) {
    if is_text || std::str::from_utf8(bytes).is_ok() {
        out.extend_from_slice(b",\"text\":\"");
        escape(out, bytes);
    } else {
        _ = write!(out, ",\"base64\":\"{}", BASE64_STANDARD.encode(bytes));
    }
    out.extend_from_slice(b"\"}\n");
}

/// Takes eight bytes at a time. Each is copied whole, and what follows its first special byte is taken back.
fn escape(out: &mut Vec<u8>, mut text: &[u8]) {
    const ONES: u64 = u64::MAX / 255;
    while let Some(chunk) = text.first_chunk::<WORD>() {
        let word = u64::from_le_bytes(*chunk);
        let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word;
        let special =
            (below(word, 0x20) | below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1))
                & (ONES << 7);
        out.extend_from_slice(chunk);
        if special == 0 {
            text = &text[WORD..];
        } else {
            let plain = special.trailing_zeros() as usize / 8;
            out.truncate(out.len() - WORD + plain);
            escape_byte(out, chunk[plain]);
            text = &text[plain + 1..];
        }
    }
    text.iter().for_each(|&byte| escape_byte(out, byte));
}

#[inline(always)]
fn escape_byte(out: &mut Vec<u8>, byte: u8) {
    match byte {
        b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
        b'\n' => out.extend_from_slice(b"\\n"),
        b'\r' => out.extend_from_slice(b"\\r"),
        b'\t' => out.extend_from_slice(b"\\t"),
        ..0x20 => _ = write!(out, "\\u{byte:04x}"),
        _ => out.push(byte),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_reads_back_with_its_new_time() {
        let (mut random, mut lines) = (fastrand::Rng::with_seed(5), Lines::default());
        for length in 0..300 {
            let text: String = (0..length)
                .map(|_| {
                    random
                        .choice([
                            'a', 'a', ' ', '!', '"', '#', '\\', ']', '\n', '\0', '\x1f', 'é',
                        ])
                        .unwrap()
                })
                .collect();
            lines.encode(10, crate::capture::Stream::Server.into(), text.as_bytes());
            assert!(!lines.restamp(100) && lines.restamp(99));
            let records: Vec<serde_json::Value> =
                serde_json::Deserializer::from_slice(&lines.bytes)
                    .into_iter()
                    .map(Result::unwrap)
                    .collect();
            assert!(records.iter().all(|record| record["t"] == 99));
            assert_eq!(
                records
                    .iter()
                    .map(|record| record["text"].as_str().unwrap())
                    .collect::<String>(),
                text
            );
        }
    }
}
