//! Untrusted bytes and plain numbers as text that is safe and short enough to show.

use std::borrow::Cow;
use std::fmt::Write;
use std::time::Duration;

use lazy_regex::regex;
use regex::Captures;

/// One second in the unit of a capture's times, which is the microsecond.
pub const SECOND: u64 = 1_000_000;
const MILLISECOND: u64 = SECOND / 1000;
const MINUTE: u64 = 60 * SECOND;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// How many bytes can follow the first of a character in UTF-8.
pub const MOST_CONTINUATION_BYTES: usize = 3;

/// How many bytes of somebody's words a sentence quotes.
const QUOTED_BYTES: usize = 200;

/// From 0 to 1: how alike two words must be for one to pass as a misspelling of the other.
const LEAST_LIKENESS: f64 = 0.6;

/// Whether a character moves a terminal's cursor, reorders text or cannot be seen.
pub fn is_hidden(c: char) -> bool {
    match c {
        // The zero-width space, and the byte-order mark.
        '\u{200b}' | '\u{feff}' => true,
        // Line and paragraph separators, and overrides of the text's direction.
        '\u{2028}'..='\u{202e}' => true,
        // The word joiner, invisible operators, and isolates of direction.
        '\u{2060}'..='\u{2069}' => true,
        // Tags, which can spell out a whole text unseen.
        '\u{e0000}'..='\u{e007f}' => true,
        _ => c.is_control(),
    }
}

/// One line of text in which control characters and bytes that are not UTF-8 are spelled out.
pub fn printable(bytes: impl AsRef<[u8]>) -> String {
    let mut out = String::with_capacity(bytes.as_ref().len());
    for chunk in bytes.as_ref().utf8_chunks() {
        for c in chunk.valid().chars() {
            if matches!(c, '\n' | '\r' | '\t') {
                out.extend(c.escape_default());
            } else if c.is_ascii_control() {
                _ = write!(out, "\\x{:02x}", c as u8);
            } else if is_hidden(c) {
                out.extend(c.escape_unicode());
            } else {
                out.push(c);
            }
        }
        for byte in chunk.invalid() {
            _ = write!(out, "\\x{byte:02x}");
        }
    }
    out
}

/// Like [`printable`], but line breaks and tabs stay as they are.
pub fn printable_lines(text: &str) -> String {
    // A carriage return by itself would let a line be written over.
    let between_breaks = regex!(r"[^\r\n\t]+|\r\n|\r");
    let spell_out = |found: &Captures| match &found[0] {
        "\r\n" => "\r\n".to_owned(),
        other => printable(other),
    };
    between_breaks.replace_all(text, spell_out).into_owned()
}

/// JSON text that is safe to print, and means the same. JSON allows DEL, the C1 controls, line
/// separators and overrides of direction to stand raw in a string, so these become `\uXXXX`.
pub fn json_for_terminal(json: &str) -> Cow<'_, str> {
    let escape = |c: char| format!("\\u{:04x}", c as u32);
    let escape_match = |found: &Captures| found[0].chars().map(escape).collect::<String>();
    regex!(r"[\x7f-\x9f\u2028-\u202e]").replace_all(json, escape_match)
}

/// The nearest index at or before `index` that does not cut a UTF-8 sequence.
pub fn char_start(bytes: &[u8], index: usize) -> usize {
    let index = index.min(bytes.len());
    let earliest = index.saturating_sub(MOST_CONTINUATION_BYTES);
    let starts_character = |&at: &usize| !bytes.get(at).is_some_and(is_continuation);
    (earliest..=index).rfind(starts_character).unwrap_or(index)
}

/// Whether a byte of UTF-8 goes on with a character, and does not start one.
pub fn is_continuation(byte: &u8) -> bool {
    byte & 0b1100_0000 == 0b1000_0000
}

/// [`printable`], cut after about `limit` bytes.
pub fn clip(bytes: impl AsRef<[u8]>, limit: usize) -> String {
    let bytes = bytes.as_ref();
    let end = char_start(bytes, limit);
    let mut clipped = printable(&bytes[..end]);
    if end < bytes.len() {
        clipped.push('…');
    }
    clipped
}

/// The bytes as text in which every position still holds: each byte that is not UTF-8 becomes a
/// question mark.
pub fn same_length_text(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = std::str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(std::iter::repeat_n('?', chunk.invalid().len()));
    }
    text.into()
}

/// Text without the sequences that colour it.
pub fn uncoloured(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// The words of a page.
pub fn without_markup(body: &str) -> String {
    let markup = lazy_regex::regex!(r"(?is)<(style|script)\b.*?</(style|script)>|<[^>]*>");
    let words = markup.replace_all(body, " ");
    words.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Somebody's words, in quotes, for use inside a sentence.
pub fn quote(bytes: impl AsRef<[u8]>) -> String {
    format!("\"{}\"", clip(bytes.as_ref().trim_ascii(), QUOTED_BYTES))
}

/// A time in the unit that suits it, such as `4.2 ms` or `31 s`. Only one under 10 gets a decimal.
pub fn duration(micros: u64) -> String {
    if micros < MILLISECOND {
        format!("{micros} µs")
    } else if micros < 10 * MILLISECOND {
        format!("{:.1} ms", in_units(micros, MILLISECOND))
    } else if micros < SECOND {
        format!("{} ms", micros / MILLISECOND)
    } else if micros < 10 * SECOND {
        format!("{:.1} s", in_units(micros, SECOND))
    } else if micros < 3 * MINUTE {
        format!("{} s", micros / SECOND)
    } else {
        format!("{} min", micros / MINUTE)
    }
}

/// [`duration`], for a time that was measured here.
pub fn elapsed(time: Duration) -> String {
    duration(time.as_micros() as u64)
}

/// A number of bytes in the unit that suits it, such as `1.5 KiB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        0..KIB => format!("{bytes} B"),
        KIB..MIB => format!("{:.1} KiB", in_units(bytes, KIB)),
        MIB..GIB => format!("{:.1} MiB", in_units(bytes, MIB)),
        GIB.. => format!("{:.1} GiB", in_units(bytes, GIB)),
    }
}

fn in_units(amount: u64, unit: u64) -> f64 {
    amount as f64 / unit as f64
}

/// A count and its noun, such as `1 call` or `2 calls`. The noun's plural must end in a plain `s`.
pub fn plural(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

/// A number with its thousands set apart, such as `3,200`.
pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

/// [`plural`], with the thousands set apart.
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", grouped(count as u64))
}

/// A command as one would type it.
pub fn command_line(words: &[impl AsRef<str>]) -> String {
    let quoted = words
        .iter()
        .map(|word| shlex::try_quote(word.as_ref()).unwrap_or(word.as_ref().into()));
    printable(quoted.collect::<Vec<_>>().join(" "))
}

/// The words of a command, as a shell would split them. `None` if a quote is never closed.
pub fn split_command(line: &str) -> Option<Vec<String>> {
    if cfg!(windows) {
        // There a backslash separates folders, and escapes nothing.
        return shlex::split(&line.replace('\\', "\\\\"));
    }
    shlex::split(line)
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |candidate: &str| strsim::jaro_winkler(word, candidate);
    candidates
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// [`nearest`], if that is near enough to be worth suggesting.
pub fn likely_meant<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest(word, names).filter(|name| strsim::jaro_winkler(word, name) >= LEAST_LIKENESS)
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
    fn lines_keep_their_breaks_and_nothing_else_that_moves_the_cursor() {
        let text = "a\tb\r\nc\rd\x1b\n";
        assert_eq!(printable_lines(text), "a\tb\r\nc\\rd\\x1b\n");
    }

    #[test]
    fn clipping_keeps_characters_whole() {
        assert_eq!(clip("aé", 2), "a…");
        assert_eq!(clip("aé", 3), "aé");
    }
}
