//! The invariants, on seeded noise and on what the fuzzer has found.

use std::path::Path;

use fastrand::Rng;
use serde_json::json;

const CHECKS: [fn(&[u8]); 5] = [
    super::capture,
    super::traffic,
    super::framing,
    super::filter,
    super::redaction,
];

/// Texts that mean something to the framer, the filter or the redactor.
const PIECES: &[&[u8]] = &[
    br#"{"jsonrpc":"2.0","id":1,"result":{}}"#,
    br#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}"#,
    br#"{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1}}"#,
    br#"{"jsonrpc":"2.0","id":"#,
    br#"{"password":"a\"b\u00e9","t":"{\"token\":12345}"}"#,
    b"Content-Length: 36\r\n\r\n",
    b"api_key=",
    b"password: ",
    b"'credentials': ",
    b"Authorization",
    b"\x1b[0m",
    b"-----BEGIN PRIVATE KEY-----",
    b"1234",
    b"latency>",
    b"://u:p@",
    b"\xef\xbb\xbf",
    b"\xff\xfe",
    "é".as_bytes(),
    b"text",
];

/// Single bytes that do.
const PUNCTUATION: &[u8] = b"\n\n\n{}[]\",:\\ \r\0|-7'()=";

fn noise(random: &mut Rng) -> Vec<u8> {
    let mut bytes = Vec::new();
    for _ in 0..14 {
        if random.bool() {
            bytes.extend_from_slice(random.choice(PIECES).unwrap());
        } else {
            bytes.push(*random.choice(PUNCTUATION).unwrap());
        }
    }
    bytes
}

fn check_all(input: &[u8]) {
    for check in CHECKS {
        check(input);
    }
}

#[test]
fn the_invariants_hold_for_mixtures_of_messages_and_noise() {
    let mut random = Rng::with_seed(11);
    for _ in 0..1500 {
        let input = noise(&mut random);
        let outcome = std::panic::catch_unwind(|| check_all(&input));
        assert!(outcome.is_ok(), "{}", input.escape_ascii());
    }
}

#[test]
fn a_capture_with_bytes_changed_is_still_read() {
    let frozen = include_bytes!("../../tests/data/format-1.jsonl");
    let mut random = Rng::with_seed(12);
    for _ in 0..150 {
        let mut input = frozen.to_vec();
        for _ in 0..4 {
            input[random.usize(..frozen.len())] = *random.choice(b"09\"\\{}\n\xff").unwrap();
        }
        super::capture(&input);
    }
}

#[test]
fn what_the_fuzzer_has_found_stays_fixed() {
    let finds = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/finds");
    for find in finds.read_dir().unwrap() {
        check_all(&std::fs::read(find.unwrap().path()).unwrap());
    }
}

#[test]
fn masking_keeps_any_json_valid() {
    let mut random = Rng::with_seed(13);
    let mut text = || String::from_utf8_lossy(&noise(&mut random)).into_owned();
    for _ in 0..1500 {
        let inner = json!({text(): [text(), 12345, {"secret": {text(): -1.5e300, "n": 1234}}]});
        let value = json!([{"token": text(), "text": inner.to_string(), "data": inner}, text()]);
        super::redaction(value.to_string().as_bytes());
        super::redaction(format!("{value:#}").as_bytes());
    }
}
