//! Values that stand on the lines below their key, as in YAML, TOML and multipart forms.

use std::ops::Range;

use memchr::memmem;

use super::keys::{self, Keys};
use super::markup;
use super::words::{self, is_blank, is_quote, is_word, run, run_back};

/// A block that goes on for longer has lost its end.
const MOST_LINES: usize = 100;
/// A shorter value below a secret's key is not taken for a secret.
const SHORTEST_CHILD: usize = 4;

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
    /// After the header of a form's part with `name="password"`, the first line that is no header.
    Part,
}

/// Follows a block from one line to the next.
#[derive(Clone, Default)]
pub struct Indented {
    expected: Expected,
    /// How many lines of the block have come.
    lines: usize,
}

impl Indented {
    /// The secret on this line that an earlier line announced.
    pub fn find(&mut self, line: &[u8], keys: &Keys) -> Option<Range<usize>> {
        if line.iter().all(is_blank) {
            return None;
        }
        let entry = Entry::of(line);
        self.lines += 1;
        if self.lines > MOST_LINES {
            self.expected = Expected::Nothing;
        }
        // A line that belongs to the block returns from here.
        match self.expected {
            Expected::Text(indent) if entry.indent > indent => {
                return Some(entry.indent..line.len());
            }
            Expected::Quoted(quote) => return Some(self.up_to_closing_quotes(line, quote)),
            Expected::Part if markup::is_part_header(line) => return None,
            Expected::Children(indent) if entry.is_child_of(indent) => {
                return entry.secret_as_child();
            }
            _ => {}
        }
        // The form's next boundary follows at once if the part is empty.
        if matches!(self.expected, Expected::Part) && !line.starts_with(b"--") {
            self.expected = Expected::Nothing;
            return Some(entry.indent..line.len());
        }
        let secret = self.secret_after_block(&entry);
        self.expected = entry.announces(keys);
        self.lines = 0;
        secret
    }

    /// The part of a line that is inside triple quotes. If they close here, so does the block.
    fn up_to_closing_quotes(&mut self, line: &[u8], quote: u8) -> Range<usize> {
        let Some(end) = memmem::find(line, &[quote; 3]) else {
            return 0..line.len();
        };
        self.expected = Expected::Nothing;
        0..end
    }

    /// The secret on a line that is not indented below the key that announced it.
    fn secret_after_block(&self, entry: &Entry) -> Option<Range<usize>> {
        let value = entry.unquoted();
        let is_secret = match self.expected {
            // As in a prompt `Password:`, with its answer on the next line.
            Expected::Children(_) if self.lines == 1 && entry.name.is_empty() => {
                let text = &entry.line[value.clone()];
                words::is_unusual(text) && !text.contains(&b'"')
            }
            Expected::Value => entry.name == b"value",
            _ => false,
        };
        if is_secret { Some(value) } else { None }
    }
}

/// A line as `  - name: value`, where the dash and the name may be missing.
struct Entry<'a> {
    line: &'a [u8],
    indent: usize,
    /// It has the dash.
    is_item: bool,
    name: &'a [u8],
    value: Range<usize>,
}

impl<'a> Entry<'a> {
    fn of(line: &'a [u8]) -> Self {
        let indent = run(line, 0, is_blank);
        let is_item = line[indent..].starts_with(b"- ");
        let mut start = indent;
        if is_item {
            start = run(line, indent + 1, is_blank);
        }
        let name_end = run(line, start, is_word);
        let separator = run(line, name_end, is_blank);
        let mut name: &[u8] = b"";
        // As in `name:`, `name: x`, `name = x` and `name="x"`, but not `http://x`.
        if let [b':'] | [b':' | b'=', b' ', ..] | [b'=', b'"' | b'\'', ..] = line[separator..] {
            name = &line[start..name_end];
            start = run(line, separator + 1, is_blank);
        }
        let end = run_back(line, line.len(), is_blank).max(start);
        Self {
            line,
            indent,
            is_item,
            name,
            value: start..end,
        }
    }

    /// Where the value stands, without any quotes.
    fn unquoted(&self) -> Range<usize> {
        match &self.line[self.value.clone()] {
            [first, .., last] if is_quote(first) && first == last => {
                self.value.start + 1..self.value.end - 1
            }
            _ => self.value.clone(),
        }
    }

    /// Whether it belongs to a key with this indent. YAML lets a list's items stand level with
    /// their key.
    fn is_child_of(&self, indent: usize) -> bool {
        self.indent > indent || (self.indent == indent && self.is_item)
    }

    /// Its value, if that can be a secret when the entry stands below a secret's key.
    fn secret_as_child(&self) -> Option<Range<usize>> {
        let value = self.unquoted();
        let text = &self.line[value.clone()];
        let is_one_word = !text.iter().any(|byte| b" \t\"{[".contains(byte));
        let is_secret = is_one_word
            && text.len() >= SHORTEST_CHILD
            && !words::is_placeholder(text)
            && !keys::is_descriptive(self.name);
        if is_secret { Some(value) } else { None }
    }

    /// What it says of the lines below it.
    fn announces(&self, keys: &Keys) -> Expected {
        if self.name.is_empty() {
            return Expected::Nothing;
        }
        if markup::announces_secret_part(self.line, keys) {
            return Expected::Part;
        }
        let value = &self.line[self.unquoted()];
        if words::is_in("name key", self.name) && keys.judge(value).is_secret() {
            return Expected::Value;
        }
        let expected = match &self.line[self.value.clone()] {
            [] => Expected::Children(self.indent),
            [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+'] => Expected::Text(self.indent),
            quotes @ (b"\"\"\"" | b"'''") => Expected::Quoted(quotes[0]),
            _ => return Expected::Nothing,
        };
        if keys.judge(self.name).is_secret() {
            expected
        } else {
            Expected::Nothing
        }
    }
}
