//! Writes the inside of a JSON string. This is most of the shim's own work, since its text is itself
//! JSON, in which every few bytes need an escape.

#[cfg(target_arch = "x86_64")]
mod ssse3;

use std::io::Write;

use crate::protocol::json::{CHUNK, first_special};

/// Appends `text`, which must be UTF-8, with its escapes.
pub fn escape(out: &mut Vec<u8>, text: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("ssse3") {
        // SAFETY: the processor has just been seen to have the feature.
        return unsafe { ssse3::escape(out, text) };
    }
    escape_portably(out, text);
}

/// Each chunk is copied whole, which is quicker than to copy a part, and is then cut back to its
/// first special byte.
fn escape_portably(out: &mut Vec<u8>, mut text: &[u8]) {
    while let Some(chunk) = text.first_chunk::<CHUNK>() {
        let special = first_special(chunk);
        out.extend_from_slice(chunk);
        match special {
            None => text = &text[CHUNK..],
            Some(index) => {
                out.truncate(out.len() - CHUNK + index);
                escape_byte(out, chunk[index]);
                text = &text[index + 1..];
            }
        }
    }
    for &byte in text {
        escape_byte(out, byte);
    }
}

#[inline(always)]
fn escape_byte(out: &mut Vec<u8>, byte: u8) {
    match byte {
        b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
        b'\n' => out.extend_from_slice(b"\\n"),
        b'\r' => out.extend_from_slice(b"\\r"),
        b'\t' => out.extend_from_slice(b"\\t"),
        ..b' ' => _ = write!(out, "\\u{byte:04x}"),
        _ => out.push(byte),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_writes_the_same_bytes() {
        let mut random = fastrand::Rng::with_seed(9);
        let alphabets: [Vec<u8>; 3] = [
            (0..=255).collect(),
            b"ab \"\\\n\r\t\x8a".into(),
            b"\"".into(),
        ];
        for (alphabet, length) in alphabets
            .iter()
            .flat_map(|it| (0..200).map(move |length| (it, length)))
        {
            let text: Vec<u8> = (0..length)
                .map(|_| *random.choice(alphabet).unwrap())
                .collect();
            let [mut quick, mut portable] = [b"before".to_vec(), b"before".to_vec()];
            escape(&mut quick, &text);
            escape_portably(&mut portable, &text);
            assert_eq!(quick, portable);
        }
    }
}
