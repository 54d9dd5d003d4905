//! Makes the pattern that finds a text in payloads, however a JSON writer has escaped it.

use regex::bytes::{Regex, RegexBuilder};

/// A pattern for `text` in any letter case, or else the message for the user.
pub fn pattern_for(text: &str) -> Result<Regex, &'static str> {
    if text.is_empty() {
        return Err("there is nothing to search for here");
    }
    let pattern: String = text.chars().map(spellings).collect();
    RegexBuilder::new(&pattern)
        .case_insensitive(true)
        .build()
        .map_err(|_| "this text is too long to search for")
}

/// A pattern for the ways in which one character may be written.
fn spellings(c: char) -> String {
    let plain = regex::escape(&c.to_string());
    if c.is_ascii_alphanumeric() || c == ' ' {
        plain
    } else if matches!(c, '"' | '\\' | '/') {
        // JSON inside a JSON string has more than one backslash.
        format!(r"\\*{plain}")
    } else {
        // Ignoring case does not make `\u00e9` match `\u00c9`, so both are spelled out.
        let lower = unicode_escapes(&c.to_lowercase().to_string());
        let upper = unicode_escapes(&c.to_uppercase().to_string());
        format!("(?:{plain}|{lower}|{upper})")
    }
}

/// A pattern for a text that is written as `\uXXXX` escapes.
fn unicode_escapes(text: &str) -> String {
    let units = text.encode_utf16();
    units.map(|unit| format!(r"\\u{unit:04x}")).collect()
}
