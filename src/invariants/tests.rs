use std::path::Path;

use fastrand::Rng;

const CHECKS: [fn(&[u8]); 5] = [
    super::capture,
    super::traffic,
    super::framing,
    super::filter,
    super::redaction,
];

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

fn soup(random: &mut Rng) -> Vec<u8> {
    let piece = |_| {
        if random.bool() {
            random.choice(PIECES).unwrap().to_vec()
        } else {
            vec![*random.choice(b"\n\n\n{}[]\",:\\ \r\0|-7'()=").unwrap()]
        }
    };
    (0..14).flat_map(piece).collect()
}

#[test]
fn the_invariants_hold_for_mixtures_of_messages_and_noise() {
    let mut random = Rng::with_seed(11);
    for _ in 0..1500 {
        let input = soup(&mut random);
        let outcome = std::panic::catch_unwind(|| CHECKS.iter().for_each(|check| check(&input)));
        assert!(outcome.is_ok(), "{}", input.escape_ascii());
    }
}

#[test]
fn a_capture_with_bytes_changed_is_still_read() {
    let (mut random, frozen) = (
        Rng::with_seed(12),
        include_bytes!("../../tests/data/format-1.jsonl"),
    );
    for _ in 0..150 {
        let mut input = frozen.to_vec();
        (0..4).for_each(|_| {
            input[random.usize(..frozen.len())] = *random.choice(b"09\"\\{}\n\xff").unwrap()
        });
        super::capture(&input);
    }
}

#[test]
fn what_the_fuzzer_has_found_stays_mended() {
    for find in Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/data/finds")
        .read_dir()
        .unwrap()
    {
        let input = std::fs::read(find.unwrap().path()).unwrap();
        CHECKS.iter().for_each(|check| check(&input));
    }
}

#[test]
fn masking_keeps_any_json_valid() {
    let mut random = Rng::with_seed(13);
    for _ in 0..1500 {
        let mut text = || String::from_utf8_lossy(&soup(&mut random)).into_owned();
        let inner =
            serde_json::json!({text(): [text(), 12345, {"secret": {text(): -1.5e300, "n": 1234}}]});
        let value = serde_json::json!([{"token": text(), "text": inner.to_string(), "data": inner}, text()]);
        super::redaction(value.to_string().as_bytes());
        super::redaction(format!("{value:#}").as_bytes());
    }
}
