//! Values that stand on the lines below their key, as in YAML and TOML.

use std::ops::Range;

use super::keys::{self, Key, Keys};
use super::words::{self, is_blank, is_quote, is_word, run, run_back};

/// A block that goes on for longer has lost its end.
const MOST_LINES: usize = 100;

/// What the lines so far say of the next one.
#[derive(Clone, Copy, Default)]
enum Expected {
    #[default]
    Nothing,
    /// After `password:`, what is indented further than this.
    Children(usize),
    /// After `password: |`, every line that is indented further than this.
    Text(usize),
    /// After `password = """`, every line up to these quotes.
    Quoted(u8),
    /// After `name: API_KEY`, its `value:`.
    Value,
}

/// Follows a block from one line to the next.
#[derive(Clone, Default)]
pub struct Indented {
    expected: Expected,
    lines: usize,
}

/// A line as `  - name: value`, where the dash and the name may be missing.
struct Entry<'a> {
    indent: usize,
    is_item: bool,
    name: &'a [u8],
    value: Range<usize>,
}

impl<'a> Entry<'a> {
    fn of(line: &'a [u8]) -> Self {
        let indent = run(line, 0, is_blank);
        let is_item = line[indent..].starts_with(b"- ");
        let start = if is_item {
            run(line, indent + 1, is_blank)
        } else {
            indent
        };
        let name_end = run(line, start, is_word);
        let separator = run(line, name_end, is_blank);
        let has_name = matches!(
            line[separator..],
            [b':'] | [b':' | b'=', b' ', ..] | [b'=', b'"' | b'\'', ..]
        );
        let value = if has_name {
            run(line, separator + 1, is_blank)
        } else {
            start
        };
        let name = if has_name {
            &line[start..name_end]
        } else {
            &[]
        };
        Self {
            indent,
            is_item,
            name,
            value: value..run_back(line, line.len(), is_blank).max(value),
        }
    }

    fn unquoted(&self, line: &[u8]) -> Range<usize> {
        match &line[self.value.clone()] {
            [first, .., last] if is_quote(first) && first == last => {
                self.value.start + 1..self.value.end - 1
            }
            _ => self.value.clone(),
        }
    }
}

impl Indented {
    /// The secret on this line that an earlier line announced.
    pub fn find(&mut self, line: &[u8], keys: &Keys) -> Option<Range<usize>> {
        if line.iter().all(is_blank) {
            return None;
        }
        let entry = Entry::of(line);
        let value = entry.unquoted(line);
        let is_first = self.lines == 0;
        self.lines += 1;
        let secret = match self.expected {
            _ if self.lines > MOST_LINES => None,
            Expected::Text(indent) if entry.indent > indent => {
                return Some(entry.indent..line.len());
            }
            Expected::Quoted(quote) => {
                let end = memchr::memmem::find(line, &[quote; 3]);
                if end.is_some() {
                    self.expected = Expected::Nothing;
                }
                return Some(0..end.unwrap_or(line.len()));
            }
            Expected::Children(indent)
                if entry.indent > indent || (entry.indent == indent && entry.is_item) =>
            {
                let text = &line[value.clone()];
                let is_one_word = !text
                    .iter()
                    .any(|byte| is_blank(byte) || b"\"{[".contains(byte));
                let is_secret = is_one_word && text.len() >= 4 && !words::is_placeholder(text);
                return (is_secret && !keys::is_descriptive(entry.name)).then_some(value);
            }
            Expected::Children(_) if is_first && entry.name.is_empty() => {
                let text = &line[value.clone()];
                (words::is_unusual(text) && !text.contains(&b'"')).then_some(value)
            }
            Expected::Value if entry.name == b"value" => Some(value),
            _ => None,
        };
        *self = Self {
            expected: announced_by(&entry, line, keys),
            lines: 0,
        };
        secret
    }
}

fn announced_by(entry: &Entry, line: &[u8], keys: &Keys) -> Expected {
    if entry.name.is_empty() {
        return Expected::Nothing;
    }
    let value = &line[entry.unquoted(line)];
    if words::is_in("name key", entry.name) && keys.judge(value) >= Key::Secret {
        return Expected::Value;
    }
    let expected = match &line[entry.value.clone()] {
        [] => Expected::Children(entry.indent),
        [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+'] => Expected::Text(entry.indent),
        quotes @ (b"\"\"\"" | b"'''") => Expected::Quoted(quotes[0]),
        _ => return Expected::Nothing,
    };
    if keys.judge(entry.name) >= Key::Secret {
        expected
    } else {
        Expected::Nothing
    }
}
