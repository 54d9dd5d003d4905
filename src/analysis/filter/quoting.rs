//! Quotes in a filter. They keep spaces and bars, and inside them `\` escapes `"` and itself.

use std::ops::Range;

/// A text, cut at its separators.
pub struct Parts {
    /// Where each part is. There is at least one, and any may be empty.
    pub spans: Vec<Range<usize>>,
    /// The last part has a quote that is never closed.
    pub ends_in_quotes: bool,
}

/// Cuts a text at every separator outside quotes.
pub fn split(text: &str, is_separator: fn(char) -> bool) -> Parts {
    let mut spans = Vec::new();
    let mut start = 0;
    let mut in_quotes = false;
    let mut chars = text.char_indices();
    while let Some((index, c)) = chars.next() {
        if c == '"' {
            in_quotes = !in_quotes;
        } else if in_quotes && c == '\\' {
            chars.next();
        } else if !in_quotes && is_separator(c) {
            spans.push(start..index);
            start = index + c.len_utf8();
        }
    }
    spans.push(start..text.len());
    Parts {
        spans,
        ends_in_quotes: in_quotes,
    }
}

/// The value that a part of a filter spells.
pub fn unquoted(text: &str) -> String {
    let mut value = String::new();
    let mut in_quotes = false;
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '"' => in_quotes = !in_quotes,
            '\\' if in_quotes => {
                let escaped = chars.next_if(|next| matches!(next, '"' | '\\'));
                value.push(escaped.unwrap_or('\\'));
            }
            _ => value.push(c),
        }
    }
    value
}

/// A value as a filter has to spell it.
pub fn quoted(value: &str) -> String {
    if !value.contains([' ', '|', '"', '\\']) {
        return value.to_owned();
    }
    let escaped = value.replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{escaped}\"")
}
