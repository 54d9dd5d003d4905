//! Writes data records as JSON lines.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::decode::RECORD_START;
use super::escape::escape;
use super::{Channel, Stream};

/// Records whose time can still be changed, so that they can be made before the file's lock is
/// taken.
#[derive(Default)]
pub struct Lines {
    /// The records, ready to be written.
    pub bytes: Vec<u8>,
    /// Where each record starts in `bytes`.
    starts: Vec<usize>,
    /// How many digits their time has.
    time_digits: usize,
}

impl Lines {
    /// Makes one record for each line of `data`, in place of the last ones.
    pub fn encode(&mut self, t: u64, channel: Channel, data: &[u8]) {
        self.bytes.clear();
        self.starts.clear();
        self.time_digits = count_digits(t);
        // One test of the whole is quicker than one of each line.
        let is_all_text = is_utf8(data);
        let line_ends = memchr::memchr_iter(b'\n', data).map(|newline| newline + 1);
        let mut start = 0;
        let mut prefix_len = 0;
        for end in line_ends.chain([data.len()]) {
            let line = &data[start..end];
            start = end;
            if line.is_empty() {
                continue;
            }
            self.starts.push(self.bytes.len());
            // All the records start alike, so only the first is formatted.
            if prefix_len == 0 {
                encode_prefix(&mut self.bytes, t, channel);
                prefix_len = self.bytes.len();
            } else {
                self.bytes.extend_from_within(..prefix_len);
            }
            if is_all_text {
                encode_text(&mut self.bytes, line);
            } else {
                encode_bytes(&mut self.bytes, line);
            }
        }
    }

    /// Gives every record the time `t`, if that fits where the old time stands. Returns whether it
    /// does.
    pub fn restamp(&mut self, t: u64) -> bool {
        let time = t.to_string();
        if time.len() != self.time_digits {
            return false;
        }
        for start in &self.starts {
            let at = start + RECORD_START.len();
            self.bytes[at..at + time.len()].copy_from_slice(time.as_bytes());
        }
        true
    }
}

fn count_digits(number: u64) -> usize {
    number.checked_ilog10().unwrap_or(0) as usize + 1
}

fn is_utf8(bytes: &[u8]) -> bool {
    std::str::from_utf8(bytes).is_ok()
}

/// Appends one data record, however many lines `bytes` has. [`Lines`] makes one for each line.
pub fn encode_data(out: &mut Vec<u8>, t: u64, channel: Channel, bytes: &[u8]) {
    encode_prefix(out, t, channel);
    encode_bytes(out, bytes);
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

/// Ends a record with these bytes: as text if they are UTF-8, and else in base64.
fn encode_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    if is_utf8(bytes) {
        encode_text(out, bytes);
    } else {
        _ = writeln!(out, r#","base64":"{}"}}"#, BASE64_STANDARD.encode(bytes));
    }
}

/// Ends a record with bytes that are known to be UTF-8.
fn encode_text(out: &mut Vec<u8>, text: &[u8]) {
    out.extend_from_slice(b",\"text\":\"");
    escape(out, text);
    out.extend_from_slice(b"\"}\n");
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
            lines.encode(10, Stream::Server.into(), text.as_bytes());
            assert!(!lines.restamp(100));
            assert!(lines.restamp(99));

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
