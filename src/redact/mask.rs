//! What stands in a secret's place.

use crate::base::text::same_length_text;
use crate::protocol::json::Tape;
use crate::protocol::mask::{LABEL, TAGGED_LABEL};

/// A byte that UTF-8 never has.
const NOT_UTF8: u8 = 0xff;
const LONE_SURROGATE: &[u8] = br"\ud800";

/// A byte that a mask must have, to keep its line as broken as the secret made it.
struct Flaw {
    at: usize,
    byte: u8,
}

/// Overwrites text. Equal secrets must get equal tags, which rules that compare values rely on. A
/// secret with a flaw gets no label, since the flaw may stand where the label would.
pub fn cover_text(secret: &mut [u8], tag: u16) {
    let flaws = flaws(secret);
    secret.fill(b'*');
    if flaws.is_empty() {
        write_label(secret, tag);
    }
    for flaw in flaws {
        secret[flaw.at] = flaw.byte;
    }
}

/// Starts a mask with the longest label that fits, if any does.
fn write_label(mask: &mut [u8], tag: u16) {
    let tagged = format!("{TAGGED_LABEL}{tag:04x}]");
    for label in [tagged.as_str(), LABEL] {
        if let Some(start) = mask.get_mut(..label.len()) {
            start.copy_from_slice(label.as_bytes());
            return;
        }
    }
}

/// A secret's control characters, its first byte that is not UTF-8, and its first wrong escape.
fn flaws(secret: &[u8]) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    for (at, &byte) in secret.iter().enumerate() {
        if byte < b' ' {
            flaws.push(Flaw { at, byte });
        }
    }
    if let Err(error) = std::str::from_utf8(secret) {
        flaws.push(Flaw {
            at: error.valid_up_to(),
            byte: NOT_UTF8,
        });
    }
    if secret.contains(&b'\\') {
        add_wrong_escape(secret, &mut flaws);
    }
    flaws
}

/// Reads the secret as the inside of a JSON string, to find a lone surrogate or an escape that JSON
/// does not have.
fn add_wrong_escape(secret: &[u8], flaws: &mut Vec<Flaw>) {
    let mut tape = Tape::default();
    // The opening quote moves every position in the string by one.
    let string = format!("\"{}\"", same_length_text(secret));
    if let Err(error) = tape.read(&string) {
        let at = error.at.saturating_sub(1);
        if error.at < secret.len() && secret[at] == b'\\' {
            flaws.push(Flaw { at, byte: b'\\' });
        }
    } else if let Some(position) = tape.lone_surrogate {
        for (index, &byte) in LONE_SURROGATE.iter().enumerate() {
            flaws.push(Flaw {
                at: position - 1 + index,
                byte,
            });
        }
    }
}
