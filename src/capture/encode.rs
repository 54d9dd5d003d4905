//! Writes data records as JSON lines.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::decode::RECORD_START;
use super::escape::escape_line;
use super::{Channel, Stream};

const TEXT_START: &[u8] = b",\"text\":\"";
const TEXT_END: &[u8] = b"\"}\n";
/// A copy of a fixed size takes a few instructions, and one of any other a call. So the start of a
/// record is copied as this many bytes, and then cut back.
const HEAD: usize = 48;

/// Records whose time can still be changed, so that they can be made before the file's lock is
/// taken.
#[derive(Default)]
pub struct Lines {
    /// The records, ready to be written.
    pub bytes: Vec<u8>,
    /// Where each record starts in `bytes`.
    starts: Vec<usize>,
    /// The time that they have.
    t: u64,
}

impl Lines {
    /// Leaves no records.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.starts.clear();
    }

    /// Makes one record for each line of `data`, in place of the last ones.
    pub fn encode(&mut self, t: u64, channel: Channel, data: &[u8]) {
        self.clear();
        self.t = t;
        // One test of the whole is quicker than one of each line.
        if is_utf8(data) {
            return self.encode_texts(channel, data);
        }
        let mut rest = data;
        while !rest.is_empty() {
            let length = memchr::memchr(b'\n', rest).map_or(rest.len(), |newline| newline + 1);
            self.starts.push(self.bytes.len());
            encode_data(&mut self.bytes, t, channel, &rest[..length]);
            rest = &rest[length..];
        }
    }

    fn encode_texts(&mut self, channel: Channel, mut text: &[u8]) {
        // All the records start alike, so as a rule only the first is formatted.
        let mut head: Option<([u8; HEAD], usize)> = None;
        while !text.is_empty() {
            let start = self.bytes.len();
            self.starts.push(start);
            if let Some((bytes, length)) = &head {
                self.bytes.extend_from_slice(bytes);
                self.bytes.truncate(start + length);
            } else {
                encode_prefix(&mut self.bytes, self.t, channel);
                self.bytes.extend_from_slice(TEXT_START);
                head = padded(&self.bytes[start..]);
            }
            text = &text[escape_line(&mut self.bytes, text)..];
            self.bytes.extend_from_slice(TEXT_END);
        }
    }

    /// Gives every record the time `t`, if there are any and that fits where the old time stands.
    /// Returns whether it did.
    pub fn restamp(&mut self, t: u64) -> bool {
        if self.starts.is_empty() || count_digits(t) != count_digits(self.t) {
            return false;
        }
        let old = self.t.to_string().into_bytes();
        let new = t.to_string().into_bytes();
        // As a rule, only the last two or three digits differ.
        for index in (0..new.len()).filter(|&index| new[index] != old[index]) {
            for start in &self.starts {
                self.bytes[start + RECORD_START.len() + index] = new[index];
            }
        }
        self.t = t;
        true
    }
}

/// The bytes with zeros after them, and their length, if they fit.
fn padded(bytes: &[u8]) -> Option<([u8; HEAD], usize)> {
    let mut head = [0; HEAD];
    head.get_mut(..bytes.len())?.copy_from_slice(bytes);
    Some((head, bytes.len()))
}

fn count_digits(number: u64) -> usize {
    number.checked_ilog10().unwrap_or(0) as usize + 1
}

fn is_utf8(bytes: &[u8]) -> bool {
    std::str::from_utf8(bytes).is_ok()
}

/// Appends one data record, however many lines `bytes` has: as text if they are UTF-8, and else in
/// base64. [`Lines`] makes one for each line.
pub fn encode_data(out: &mut Vec<u8>, t: u64, channel: Channel, bytes: &[u8]) {
    encode_prefix(out, t, channel);
    if !is_utf8(bytes) {
        _ = writeln!(out, r#","base64":"{}"}}"#, BASE64_STANDARD.encode(bytes));
        return;
    }
    out.extend_from_slice(TEXT_START);
    let mut text = bytes;
    while !text.is_empty() {
        text = &text[escape_line(out, text)..];
    }
    out.extend_from_slice(TEXT_END);
}

/// Begins a record with its time and its channel.
fn encode_prefix(out: &mut Vec<u8>, t: u64, channel: Channel) {
    let from = channel.from.map_or("", Stream::name);
    _ = write!(out, r#"{{"t":{t},"from":"{from}""#);
    if let Some(conn) = channel.conn {
        _ = write!(out, r#","conn":{conn}"#);
    }
    if let Some(session) = channel.session {
        _ = write!(out, r#","session":{session}"#);
    }
    if let Some(relay) = channel.relay {
        _ = write!(out, r#","relay":"{}""#, relay.as_ref());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Deserializer, Value};

    use super::*;

    #[test]
    fn any_text_reads_back_with_its_new_time() {
        // The special bytes, and their neighbours.
        let alphabet: Vec<char> = "aa !\"#\\]\n\0\x1fé".chars().collect();
        let mut random = fastrand::Rng::with_seed(5);
        let mut lines = Lines::default();
        for length in 0..300 {
            let text: String = (0..length)
                .map(|_| random.choice(&alphabet).unwrap())
                .collect();
            // A large number makes the start of a record too long to be copied.
            let channel = Channel {
                conn: random.bool().then_some(u32::MAX),
                ..Stream::Server.into()
            };
            lines.encode(10, channel, text.as_bytes());
            assert!(!lines.restamp(100));
            assert_eq!(lines.restamp(99), length > 0);

            let mut read_back = String::new();
            for record in Deserializer::from_slice(&lines.bytes).into_iter::<Value>() {
                let record = record.unwrap();
                assert_eq!(record["t"], 99);
                read_back += record["text"].as_str().unwrap();
            }
            assert_eq!(read_back, text);
        }
    }
}
