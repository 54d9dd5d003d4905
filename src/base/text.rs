//! Untrusted bytes and plain numbers as text that is safe and short enough to show.

use std::fmt::Write;

use lazy_regex::regex;

pub const SECOND: u64 = 1_000_000;

/// Characters that move a terminal's cursor, reorder text or cannot be seen.
pub fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// One line of text in which control characters and bytes that are not UTF-8 are spelled out.
pub fn printable(bytes: impl AsRef<[u8]>) -> String {
    let mut out = String::with_capacity(bytes.as_ref().len());
    for chunk in bytes.as_ref().utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '\n' | '\r' | '\t' => out.extend(c.escape_default()),
                _ if c.is_ascii_control() => _ = write!(out, "\\x{:02x}", c as u8),
                _ if is_hidden(c) => out.extend(c.escape_unicode()),
                _ => out.push(c),
            }
        }
        for byte in chunk.invalid() {
            _ = write!(out, "\\x{byte:02x}");
        }
    }
    out
}

/// JSON text with the same meaning, in which the controls that JSON lets stand are escaped too.
pub fn json_for_terminal(json: &str) -> std::borrow::Cow<'_, str> {
    regex!(r"[\x7f-\x9f\u2028-\u202e]").replace_all(json, |found: &regex::Captures| {
        found[0]
            .chars()
            .map(|c| format!("\\u{:04x}", c as u32))
            .collect::<String>()
    })
}

/// The nearest index at or before `index` that does not cut a UTF-8 sequence.
pub fn char_start(bytes: &[u8], index: usize) -> usize {
    let index = index.min(bytes.len());
    let starts = |&at: &usize| bytes.get(at).is_none_or(|byte| byte & 0xc0 != 0x80);
    (index.saturating_sub(3)..=index)
        .rev()
        .find(starts)
        .unwrap_or(index)
}

/// [`printable`], cut after about `limit` bytes.
pub fn clip(bytes: impl AsRef<[u8]>, limit: usize) -> String {
    let bytes = bytes.as_ref();
    let end = char_start(bytes, limit);
    printable(&bytes[..end]) + if end < bytes.len() { "…" } else { "" }
}

/// The bytes as text in which every position still holds: each byte that is not UTF-8 becomes a question mark.
pub fn same_length_text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    let mend =
        |chunk: std::str::Utf8Chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len());
    std::str::from_utf8(bytes).map_or_else(|_| bytes.utf8_chunks().map(mend).collect(), Into::into)
}

/// Text without the sequences that colour it.
pub fn uncoloured(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// Somebody's words, in quotes, for use inside a sentence.
pub fn quote(bytes: impl AsRef<[u8]>) -> String {
    format!("\"{}\"", clip(bytes.as_ref().trim_ascii(), 200))
}

pub fn duration(micros: u64) -> String {
    match micros {
        0..1_000 => format!("{micros} µs"),
        1_000..10_000 => format!("{:.1} ms", micros as f64 / 1e3),
        10_000..SECOND => format!("{} ms", micros / 1_000),
        SECOND..10_000_000 => format!("{:.1} s", micros as f64 / 1e6),
        10_000_000..180_000_000 => format!("{} s", micros / SECOND),
        _ => format!("{} min", micros / SECOND / 60),
    }
}

pub fn size(bytes: u64) -> String {
    match bytes {
        0..0x400 => format!("{bytes} B"),
        0x400..0x10_0000 => format!("{:.1} KiB", bytes as f64 / 1024.0),
        0x10_0000..0x4000_0000 => format!("{:.1} MiB", bytes as f64 / 1024.0 / 1024.0),
        _ => format!("{:.1} GiB", bytes as f64 / 1024.0 / 1024.0 / 1024.0),
    }
}

pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A command as one would type it.
pub fn command_line(words: &[impl AsRef<str>]) -> String {
    let quoted = words
        .iter()
        .map(|word| shlex::try_quote(word.as_ref()).unwrap_or(word.as_ref().into()));
    printable(quoted.collect::<Vec<_>>().join(" "))
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |candidate: &str| strsim::jaro_winkler(word, candidate);
    candidates
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_and_bad_bytes_are_spelled_out() {
        assert_eq!(printable(b"\x1b[2Ja\xe9\n"), r"\x1b[2Ja\xe9\n");
        assert_eq!(printable("a\u{202e}b\u{9b}é"), r"a\u{202e}b\u{9b}é");
    }

    #[test]
    fn clipping_keeps_characters_whole() {
        assert_eq!(clip("aé", 2), "a…");
        assert_eq!(clip("aé", 3), "aé");
    }
}
