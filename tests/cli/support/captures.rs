//! Reads and rewrites captures, with none of Tapline's own code.

use base64::prelude::*;
use fastrand::Rng;
use serde_json::Value;

/// Records that are closer than this, in microseconds, could have been one read.
const ONE_READ: u64 = 5000;

/// Every line that is JSON, the header included.
pub fn records(capture: &[u8]) -> Vec<Value> {
    capture
        .split(|&byte| byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}

/// A data record's bytes.
fn data(record: &Value) -> Option<Vec<u8>> {
    if let Some(text) = record["text"].as_str() {
        return Some(text.into());
    }
    BASE64_STANDARD.decode(record["base64"].as_str()?).ok()
}

/// One stream's bytes, joined.
pub fn stream(capture: &[u8], from: &str) -> Vec<u8> {
    records(capture)
        .iter()
        .filter(|record| record["from"] == from)
        .filter_map(data)
        .flatten()
        .collect()
}

/// The three streams, one after the other, as text.
pub fn all_streams(capture: &str) -> String {
    let streams = ["client", "server", "stderr"].map(|from| stream(capture.as_bytes(), from));
    String::from_utf8_lossy(&streams.concat()).into_owned()
}

/// The same capture with one field of its header set.
pub fn with_header_field(capture: &str, key: &str, value: Value) -> String {
    let (header, rest) = capture.split_once('\n').unwrap();
    let mut header: Value = serde_json::from_str(header).unwrap();
    header[key] = value;
    format!("{header}\n{rest}")
}

/// Text as some editors save it, with a byte-order mark.
pub fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    marked.encode_utf16().flat_map(bytes_of).collect()
}

/// The same capture with its bytes cut at other places.
pub fn recut(capture: &[u8], random: &mut Rng) -> String {
    let mut records = records(capture).into_iter().peekable();
    let mut out = String::new();
    while let Some(record) = records.next() {
        let Some(mut bytes) = data(&record) else {
            out += &format!("{record}\n");
            continue;
        };
        while let Some(next) = records.next_if(|next| can_join(&record, next) && random.bool()) {
            bytes.extend(data(&next).unwrap());
        }
        out += &in_pieces(record, bytes, random);
    }
    out
}

fn can_join(record: &Value, next: &Value) -> bool {
    let is_same_channel = next["from"] == record["from"] && next["conn"] == record["conn"];
    let is_soon_after = next["t"].as_u64() < record["t"].as_u64().map(|t| t + ONE_READ);
    is_same_channel && is_soon_after && data(next).is_some()
}

/// Lines like `record` that hold `bytes` between them.
fn in_pieces(mut record: Value, mut bytes: Vec<u8>, random: &mut Rng) -> String {
    record.as_object_mut().unwrap().remove("text");
    // The second term keeps a long message from becoming more than about a thousand records.
    let longest = [1, 7, 300][random.usize(..3)].max(bytes.len() / 500);
    let mut lines = String::new();
    while !bytes.is_empty() {
        let size = random.usize(1..=longest).min(bytes.len());
        record["base64"] = BASE64_STANDARD.encode(bytes.drain(..size)).into();
        lines += &format!("{record}\n");
    }
    lines
}
