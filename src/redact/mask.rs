//! What stands in a secret's place.

use crate::protocol::json::Tape;
pub use crate::protocol::mask::is_mask;
use crate::protocol::mask::{LABEL, TAGGED_LABEL};

/// Overwrites text. Equal secrets must get equal tags, which rules that compare values rely on.
pub fn cover_text(secret: &mut [u8], tag: u16) {
    let flaws = flaws(secret);
    secret.fill(b'*');
    if flaws.is_empty() {
        let tagged = format!("{TAGGED_LABEL}{tag:04x}]");
        let label = [tagged.as_str(), LABEL]
            .into_iter()
            .find(|label| label.len() <= secret.len())
            .unwrap_or("");
        secret[..label.len()].copy_from_slice(label.as_bytes());
    }
    for (at, byte) in flaws {
        secret[at] = byte;
    }
}

/// The bytes that keep a line as broken as it was: control characters, wrong escapes, and what is not UTF-8.
fn flaws(secret: &[u8]) -> Vec<(usize, u8)> {
    let mut flaws: Vec<(usize, u8)> = secret
        .iter()
        .copied()
        .enumerate()
        .filter(|(_, byte)| *byte < b' ')
        .collect();
    if let Err(error) = std::str::from_utf8(secret) {
        flaws.push((error.valid_up_to(), 0xff));
    }
    if !secret.contains(&b'\\') {
        return flaws;
    }
    let mut tape = Tape::default();
    match tape.read(&format!(
        "\"{}\"",
        crate::base::text::same_length_text(secret)
    )) {
        Ok(()) => flaws.extend(
            tape.lone_surrogate
                .into_iter()
                .flat_map(|at| (at - 1..).zip(*br"\ud800")),
        ),
        Err(error)
            if secret.get(error.at.saturating_sub(1)) == Some(&b'\\')
                && error.at < secret.len() =>
        {
            flaws.push((error.at - 1, b'\\'));
        }
        Err(_) => {}
    }
    flaws
}
