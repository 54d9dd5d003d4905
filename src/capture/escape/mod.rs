//! Writes the inside of a JSON string. This is most of the shim's own work, since its text is itself
//! JSON, in which every few bytes need an escape.

#[cfg(target_arch = "x86_64")]
mod avx2;

use std::io::Write;

use crate::protocol::json::{CHUNK, first_special};

/// Appends the first line of `text`, which must be UTF-8, with its escapes. Returns the length that
/// the line has in `text`, with any newline.
#[inline]
pub fn escape_line(out: &mut Vec<u8>, text: &[u8]) -> usize {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt") {
        let is_done = |taken: usize| taken == text.len() || text[..taken].ends_with(b"\n");
        let mut taken = 0;
        while !is_done(taken) {
            // SAFETY: the processor has just been seen to have the features.
            taken += unsafe { avx2::escape_blocks(out, &text[taken..]) };
            if !is_done(taken) {
                let block_end = text.len().min(taken + avx2::BLOCK);
                taken += escape_line_portably(out, &text[taken..block_end]);
            }
        }
        return taken;
    }
    escape_line_portably(out, text)
}

/// Each chunk is copied whole, which is quicker than to copy a part, and is then cut back to its
/// first special byte.
fn escape_line_portably(out: &mut Vec<u8>, text: &[u8]) -> usize {
    let mut taken = 0;
    while taken < text.len() {
        if let Some(chunk) = text[taken..].first_chunk::<CHUNK>() {
            out.extend_from_slice(chunk);
            let Some(index) = first_special(chunk) else {
                taken += CHUNK;
                continue;
            };
            out.truncate(out.len() - CHUNK + index);
            taken += index;
        }
        let byte = text[taken];
        escape_byte(out, byte);
        taken += 1;
        if byte == b'\n' {
            break;
        }
    }
    taken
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
        let mut rare_newline = b"abc \"\\\r\t\x8a".repeat(8);
        rare_newline.push(b'\n');
        let alphabets = [(0..=255).collect(), rare_newline, b"\"".into()];
        for (alphabet, length) in alphabets
            .iter()
            .flat_map(|it| (0..400).map(move |length| (it, length)))
        {
            let text: Vec<u8> = (0..length)
                .map(|_| *random.choice(alphabet).unwrap())
                .collect();
            let line = text.split_inclusive(|&byte| byte == b'\n').next();
            let line = line.unwrap_or_default();
            let mut expected = b"before".to_vec();
            line.iter()
                .for_each(|&byte| escape_byte(&mut expected, byte));
            for escape in [escape_line, escape_line_portably] {
                let mut out = b"before".to_vec();
                assert_eq!(escape(&mut out, &text), line.len());
                assert_eq!(out, expected);
            }
        }
    }
}
