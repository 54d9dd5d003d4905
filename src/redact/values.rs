//! The value of a secret key in a line of text, as in `key=value`, `Key: value` or `--key value`.

use std::ops::Range;

use super::keys::{Key, Keys};
use super::words::{self, is_blank, is_in, is_quote, is_word, run, run_back};
use super::{Certainty, Hit};

/// Parameters that are secret in a query or a form, and ordinary elsewhere.
const QUERY_KEYS: &str = "key code sig signature x-amz-signature x-goog-signature";
/// Whether a value is a secret shows within this many bytes of its key.
const NEAR: usize = 512;

#[derive(Clone, Copy, PartialEq)]
enum Separator {
    Equals,
    Colon,
    /// As in `--token value` or "the password is value".
    Space,
    /// As in `<password>value</password>`.
    Tag,
}

/// A key, and the place where its value starts.
struct Assignment<'a> {
    line: &'a [u8],
    name: Range<usize>,
    key: Key,
    separator: Separator,
    start: usize,
}

/// The value that follows the word at `name`, if that word is a secret's key.
pub fn after(line: &[u8], name: Range<usize>, keys: &Keys) -> Option<Hit> {
    // Only a secret is followed to the end of a long line, or many keys on one line would take quadratic time.
    let near = &line[..line.len().min(name.end + NEAR)];
    let hit = find(near, name.clone(), keys)?;
    if near.len() == line.len() || hit.span.end + NEAR / 2 < near.len() {
        return Some(hit);
    }
    find(line, name, keys).or(Some(hit))
}

fn find(line: &[u8], name: Range<usize>, keys: &Keys) -> Option<Hit> {
    let (separator, end) = separator_after(line, &name)?;
    let mut key = judge(line, &name, keys);
    if separator == Separator::Space && !line[name.clone()].starts_with(b"--") {
        key = if key >= Key::Secret {
            Key::Likely
        } else {
            Key::Plain
        };
    }
    if key == Key::Plain {
        return None;
    }
    let assignment = Assignment {
        line,
        name,
        key,
        separator,
        start: run(line, end, is_blank),
    };
    // In `PASSWORD= next`, the value is empty.
    let is_empty =
        separator == Separator::Equals && assignment.start > end && assignment.name.end + 1 == end;
    if is_empty && starts_field(line, assignment.start) {
        return None;
    }
    let hit = assignment.quoted().or_else(|| assignment.bare())?;
    let value = &line[hit.span.clone()];
    let is_folder =
        assignment.name() == b"PWD" && matches!(value, [b'/', ..] | [_, b':', b'\\' | b'/', ..]);
    (key.hides(value) && !words::is_placeholder(value) && !is_folder).then_some(hit)
}

fn judge(line: &[u8], name: &Range<usize>, keys: &Keys) -> Key {
    let word = &line[name.clone()];
    let before = &line[..name.start];
    if line.get(name.end) == Some(&b'=') && is_in(QUERY_KEYS, word) {
        let starts_form = before.is_empty() && line.contains(&b'&');
        if starts_form || before.ends_with(b"?") || before.ends_with(b"&") {
            return Key::Secret;
        }
    }
    // As in "API key" or "Session ID".
    if before.ends_with(b" ") && is_in("key keys id phrase", word) {
        let first = run_back(line, name.start - 1, u8::is_ascii_alphabetic);
        return keys.judge(&line[first..name.end]);
    }
    if line.get(name.end) == Some(&b':') && word.len() > 2 && word[..2].eq_ignore_ascii_case(b"x-")
    {
        return keys.judge_header(word);
    }
    keys.judge(word)
}

/// What parts a key from its value, and where that ends.
fn separator_after(line: &[u8], name: &Range<usize>) -> Option<(Separator, usize)> {
    let closed = run(line, name.end, |byte| b"\\\"'`]*".contains(byte));
    let at = run(line, closed, is_blank);
    let rest = &line[at..];
    for (spelling, separator) in [
        (": str =", Separator::Equals),
        (": string =", Separator::Equals),
        (":=", Separator::Equals),
        ("=>", Separator::Equals),
        (":** ", Separator::Colon),
    ] {
        if rest.starts_with(spelling.as_bytes()) {
            return Some((separator, at + spelling.len()));
        }
    }
    match rest {
        [] | [b':', b':', ..] | [b':', b'/', b'/', ..] | [b'=', b'=', b' ', ..] => None,
        [b'=', ..] => Some((Separator::Equals, at + 1)),
        [b':', ..] => Some((Separator::Colon, at + 1)),
        [b'>', ..] if line[..name.start].ends_with(b"<") => {
            // With no closing tag, it is a placeholder in a usage text.
            let is_element = rest.len() > NEAR / 2 || memchr::memmem::find(rest, b"</").is_some();
            is_element.then_some((Separator::Tag, at + 1))
        }
        [b'i', b's', b' ' | b':', ..] if at > closed => Some((Separator::Space, at + 3)),
        [b'|', b' ', ..] => Some((Separator::Space, at + 1)),
        _ if at > name.end && closed == name.end => Some((Separator::Space, at)),
        _ => None,
    }
}

/// Whether another `name=` or `name: ` starts here.
fn starts_field(line: &[u8], at: usize) -> bool {
    let start = run(line, at, is_blank);
    let end = run(line, start, is_word);
    let is_name = line
        .get(start)
        .is_some_and(|first| first.is_ascii_alphabetic() || b"_-".contains(first));
    is_name
        && match &line[end..] {
            // Not the padding of base64.
            [b'=', next, ..] => *next != b'=',
            [b':', b' ', ..] => true,
            // As in "Initial Catalog=".
            [b' ', ..] if line[..at].ends_with(b";") && line[start].is_ascii_uppercase() => {
                line.get(run(line, end + 1, is_word)) == Some(&b'=')
            }
            _ => false,
        }
}

impl Assignment<'_> {
    fn name(&self) -> &[u8] {
        &self.line[self.name.clone()]
    }

    fn name_ends_with(&self, ending: &str) -> bool {
        self.name()
            .to_ascii_lowercase()
            .ends_with(ending.as_bytes())
    }

    /// A value in quotes, which may themselves be escaped. A line that was clipped has no closing quote.
    fn quoted(&self) -> Option<Hit> {
        let line = self.line;
        let has_prefix = matches!(line[self.start..], [b'b' | b'u' | b'r', b'\'' | b'"', ..]);
        let opening = self.start + usize::from(has_prefix);
        let mark = run(line, opening, |byte| *byte == b'\\');
        let quote = *line
            .get(mark)
            .filter(|byte| is_quote(byte) || **byte == b'`')?;
        let mut start = mark + 1;
        if line[mark..].starts_with(&[quote; 3]) {
            start += 2;
        }
        // In `print("password:", x)`, the quote closes the string that the key is in.
        let has_open_quote =
            memchr::memchr_iter(quote, &line[self.name.start.saturating_sub(200)..mark]).count()
                % 2
                == 1;
        if has_open_quote && line.get(start).is_none_or(|next| b",) ".contains(next)) {
            return Some(Hit {
                span: start..start,
                certainty: Certainty::Guess,
            });
        }
        let closing = &line[opening..start];
        let mut end = start;
        while end < line.len() && !line[end..].starts_with(closing) {
            end += if line[end] == b'\\' { 2 } else { 1 };
        }
        let end = end.min(line.len());
        let certainty = if self.key >= Key::Secret {
            Certainty::Sure
        } else {
            Certainty::Guess
        };
        Some(Hit {
            span: start + words::scheme_length(&line[start..end])..end,
            certainty,
        })
    }

    fn bare(&self) -> Option<Hit> {
        let line = self.line;
        if let Some(b'{' | b'[') = line.get(self.start) {
            return self.bracketed();
        }
        let start = self.start + words::scheme_length(&line[self.start..]);
        let first_word = start..self.end(start, Extent::Word);
        let span = match self.extent() {
            Extent::Word => self
                .word_after_scheme(&first_word)
                .unwrap_or(first_word.clone()),
            extent => start..self.end(start, extent),
        };
        let value = &line[span.clone()];
        let shortest = if self.key == Key::Password && self.separator == Separator::Equals {
            1
        } else {
            4
        };
        if value.len() < shortest
            || value.starts_with(b"--")
            || self.is_code()
            || self.is_prose(&span)
        {
            return None;
        }
        let is_sure =
            self.key >= Key::Secret && (self.separator != Separator::Colon || span == first_word);
        Some(Hit {
            span,
            certainty: if is_sure {
                Certainty::Sure
            } else {
                Certainty::Guess
            },
        })
    }

    /// As in ODBC's `Password={a;b}` and Go's `Authorization:[Bearer a]`. Nested data is not read here.
    fn bracketed(&self) -> Option<Hit> {
        let line = self.line;
        let closer = if line[self.start] == b'{' { b'}' } else { b']' };
        let start = self.start + 1;
        let end = run(line, start, |byte| *byte != closer);
        let inside = &line[start..end];
        let is_data = inside.first().is_none_or(|first| b" \"'{[".contains(first));
        let is_template = inside
            .iter()
            .all(|byte| byte.is_ascii_alphabetic() || b"_.".contains(byte))
            && line
                .get(end + 1)
                .map_or(self.separator == Separator::Colon, |next| {
                    b" \"'".contains(next)
                });
        if is_data || is_template || inside.starts_with(b"redacted") {
            return None;
        }
        let goes_on = line.get(end + 1).is_some_and(u8::is_ascii_alphanumeric);
        let span = if goes_on {
            self.start..self.end(end + 1, Extent::Word)
        } else {
            start + words::scheme_length(inside)..end
        };
        Some(Hit {
            span,
            certainty: Certainty::Guess,
        })
    }

    /// In `X-Token: Custom abc123`, the secret is the second word.
    fn word_after_scheme(&self, first: &Range<usize>) -> Option<Range<usize>> {
        let line = self.line;
        let is_scheme = self.separator == Separator::Colon
            && first.len() < 16
            && line[first.clone()].iter().all(u8::is_ascii_alphabetic)
            && line.get(first.end) == Some(&b' ');
        if !is_scheme || starts_field(line, first.end) {
            return None;
        }
        let second = first.end + 1..self.end(first.end + 1, Extent::Word);
        words::is_unusual(&line[second.clone()]).then_some(second)
    }

    /// Whether the value is computed, as in a traceback's `token = load(user)`.
    fn is_code(&self) -> bool {
        let line = self.line;
        let name_end = run(line, self.start, |byte| {
            byte.is_ascii_alphabetic() || b"_.".contains(byte)
        });
        let name = &line[self.start..name_end];
        let is_spaced = self.separator == Separator::Equals && line[..self.start].ends_with(b" ");
        match &line[name_end..] {
            _ if name.len() < 3 => false,
            [b'(' | b'[', b'"' | b'\'' | b')', ..] | [b'('] => true,
            [b'(' | b'[', ..] => {
                is_spaced && line[name_end..].iter().any(|byte| b")]".contains(byte))
            }
            [b' ', b'=' | b'+', b' ', ..] => is_spaced,
            _ => ["self.", "this.", "process.env."]
                .iter()
                .any(|owner| name.starts_with(owner.as_bytes())),
        }
    }

    fn is_prose(&self, span: &Range<usize>) -> bool {
        if self.separator != Separator::Colon {
            return false;
        }
        let value = &self.line[span.clone()];
        let is_plain_word = value.len() < 16
            && value
                .iter()
                .all(|byte| byte.is_ascii_alphabetic() || *byte == b'.');
        // As in "Unexpected token: import".
        let follows_word = self.name.start > 1
            && matches!(self.line[self.name.start - 2..], [b'a'..=b'z', b' ', ..]);
        if is_plain_word
            && follows_word
            && is_in("token auth credentials authorization", self.name())
        {
            return true;
        }
        let rest = &self.line[self.start..self.line.len().min(span.end + 80)];
        // "Bearer" starts a sentence only if more than one word follows it.
        let has_more_words = rest[span.start - self.start..].contains(&b' ');
        has_more_words && words::is_sentence(rest)
    }

    fn extent(&self) -> Extent {
        let is_header = self.name_ends_with("cookie") || self.name_ends_with("authorization");
        let before = self.line[..self.name.start].trim_ascii();
        let stands_alone = before.is_empty() || before == b"export" || before.ends_with(b";");
        match self.separator {
            Separator::Tag => Extent::Element,
            Separator::Colon if is_header => Extent::Header,
            Separator::Colon if self.key == Key::Password => Extent::Phrase,
            Separator::Equals if self.key == Key::Password && stands_alone => Extent::Phrase,
            _ => Extent::Word,
        }
    }

    /// Where a value with no quotes ends. Punctuation is part of it unless another field follows.
    fn end(&self, start: usize, extent: Extent) -> usize {
        let line = self.line;
        let is_in_string = || {
            line[self.name.start.saturating_sub(4096)..self.name.start]
                .iter()
                .any(is_quote)
        };
        let ends_here = |at: usize| match &line[at..] {
            [b'<', b'/', ..] | [b')', b']', b'(', ..] => true,
            _ if extent == Extent::Element => false,
            [b'\\', b'n' | b'r' | b'"', ..] => is_in_string(),
            [b'"' | b'\'', b',', ..] => true,
            [b'"' | b'\'', rest @ ..] => {
                let is_parameter = extent == Extent::Header && !is_in_string();
                !is_parameter && rest.first().is_none_or(|next| b" \t;)]}>".contains(next))
            }
            _ if extent == Extent::Header => false,
            [b' ' | b'\t', ..] if extent == Extent::Word => true,
            [b' ', b'#' | b'|', b' ', ..] | [b' ', b'-', b'-', ..] => true,
            [b' ' | b'\t' | b'&' | b';' | b',', ..] => starts_field(line, at + 1),
            _ => false,
        };
        let has_parameters = extent == Extent::Header && !is_in_string();
        let end = if has_parameters {
            line.len()
        } else {
            (start..line.len())
                .find(|&at| ends_here(at))
                .unwrap_or(line.len())
        };
        start + without_closing_punctuation(&line[start..end]).len()
    }
}

/// How far a value with no quotes can reach.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Word,
    /// To the next field, or the end of the line.
    Phrase,
    /// To the end of the line, or of the string that it is in.
    Header,
    /// To the closing tag.
    Element,
}

/// A value without the punctuation of the text around it.
fn without_closing_punctuation(value: &[u8]) -> &[u8] {
    let unopened: Vec<u8> = [b"()", b"[]", b"{}"]
        .into_iter()
        .filter(|[opener, _]| !value.contains(opener))
        .map(|[_, closer]| *closer)
        .collect();
    &value[..run_back(value, value.len(), |byte| {
        b" \t,;".contains(byte) || unopened.contains(byte)
    })]
}
