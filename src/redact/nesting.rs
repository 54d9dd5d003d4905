//! Follows brackets, keys and strings through JSON, and through what Python and Node print for their objects.
//!
//! This is no parser, since the data may be broken, clipped, spread over lines, or behind a log's prefix on each line.

use std::ops::Range;

use super::decoded::Decoded;
use super::keys::{self, Key, Keys};
use super::words::{self, is_blank, is_in, is_quote, is_word, run, run_back};

const SCHEMA_KEYS: &str = "inputSchema outputSchema requestedSchema input_schema output_schema";
/// Their values are words of the protocol, and the names by which things are called.
const NAMING_KEYS: &str =
    "jsonrpc method type role name level action status mode mimeType resultType cacheScope";
const DEEPEST: usize = 1000;

/// What its place says of a string or a number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Text,
    /// A key, or a word of the protocol.
    Name,
    /// It talks about secrets, as a schema does.
    Description,
    /// Part of a message's envelope, which pairing needs as it is.
    Envelope,
    /// The value of this kind of key.
    Value(Key),
    /// Somewhere inside the value of a secret key.
    InsideSecret,
}

/// A string with its quotes, or a number.
pub struct Scalar {
    pub span: Range<usize>,
    /// The same without the quotes.
    pub content: Range<usize>,
    pub role: Role,
    /// It stands as JSON has it, so nothing around it is part of it.
    pub is_json: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Within {
    #[default]
    Plain,
    /// The value of this kind of key.
    Value(Key),
    Secret,
    Schema,
    /// The schema of a property that is secret.
    SecretSchema,
    Headers,
    /// A listing of tools or prompts.
    Listing,
    /// A map whose keys are only labels.
    Labels,
    Session,
    /// Its strings are secrets, and its numbers are counts.
    Tokens,
}

/// An open bracket.
#[derive(Clone, Default)]
struct Frame {
    closer: u8,
    within: Within,
    /// It follows a word, as in `environ["KEY"]`.
    is_index: bool,
    is_message: bool,
    items: usize,
    /// What the last item says of the next, as in `["--token", "…"]`.
    named: Key,
    /// What a sibling says of the member `value`, as in `{"name": "API_KEY", "value": "…"}`.
    value_key: Key,
    /// Which scalar is that member, if it came first.
    early_value: Option<usize>,
}

/// The brackets that are open, from one line to the next.
#[derive(Clone, Default)]
pub struct Nesting {
    frames: Vec<Frame>,
    /// How many more are open than are followed.
    too_deep: usize,
    /// The JSON key whose value comes next.
    key: Option<Vec<u8>>,
    /// The last line ended with no comma, so the data goes on only if a bracket closes.
    must_close: bool,
}

impl Nesting {
    /// The scalars of some whole lines, in order.
    pub fn scan(&mut self, text: &[u8], keys: &Keys) -> Vec<Scalar> {
        let mut scalars = Vec::new();
        let mut start = 0;
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            let is_message = memchr::memmem::find(line, b"\"jsonrpc\"").is_some();
            let end = start + line.trim_ascii_end().len();
            let prefix = if line.starts_with(b"data:") {
                "data:".len()
            } else {
                0
            };
            if start + prefix < end {
                let line = &text[start + prefix..end];
                LineScan {
                    nesting: self,
                    line,
                    offset: start + prefix,
                    is_message,
                    keys,
                    scalars: &mut scalars,
                }
                .run();
            }
            start += line.len();
        }
        for frame in &mut self.frames {
            frame.early_value = None;
        }
        scalars
    }
}

struct LineScan<'a> {
    nesting: &'a mut Nesting,
    line: &'a [u8],
    /// Where the line starts in the text.
    offset: usize,
    is_message: bool,
    keys: &'a Keys,
    scalars: &'a mut Vec<Scalar>,
}

impl LineScan<'_> {
    fn run(mut self) {
        let line = self.line;
        // Behind a log's prefix, the bracket is the last word of its line.
        let last_word = &line[run_back(line, line.len(), |byte| !is_blank(byte))..];
        let goes_on = last_word.iter().all(|byte| b"}]),".contains(byte))
            || matches!(
                line.trim_ascii_start().first(),
                Some(b',' | b':' | b'}' | b']')
            );
        let is_new_message = self.is_message && line.starts_with(b"{");
        if is_new_message || (self.nesting.must_close && !goes_on) {
            *self.nesting = Nesting::default();
        }
        let mut at = 0;
        while at < line.len() {
            at = self.step(at);
        }
        self.nesting.must_close =
            !matches!(line.last(), Some(b'{' | b'[' | b'(' | b',' | b':' | b'+'));
    }

    /// Reads what starts at `at`, and returns where it ends.
    fn step(&mut self, at: usize) -> usize {
        match self.line[at] {
            b'{' => self.open(at, b'}'),
            b'[' => self.open(at, b']'),
            b'(' => self.open(at, b')'),
            closer @ (b'}' | b']' | b')') => self.close(closer),
            b',' => self.nesting.key = None,
            b'"' | b'\'' => return self.string(at).unwrap_or(at + 1),
            byte if is_word(&byte) => return self.word(at),
            _ => {}
        }
        at + 1
    }

    fn open(&mut self, at: usize, closer: u8) {
        if self.nesting.frames.len() == DEEPEST {
            self.nesting.too_deep += 1;
            return;
        }
        // The key of `password=Secret('…')` stands before the name of the type.
        let type_name = run_back(self.line, at, is_word);
        let outer = self
            .nesting
            .frames
            .last()
            .map_or(Within::Plain, |frame| frame.within);
        let key = self
            .nesting
            .key
            .take()
            .or_else(|| key_before(self.line, type_name).map(Vec::from));
        let within = match key {
            _ if self.line[at..].starts_with(b"{\"jsonrpc\"") => Within::Plain,
            Some(key) => self.within(outer, &key),
            None if outer == Within::Value(Key::Secret)
                || outer == Within::Value(Key::Password) =>
            {
                Within::Secret
            }
            None => outer,
        };
        let is_outermost = self
            .nesting
            .frames
            .iter()
            .rev()
            .take(4)
            .all(|frame| frame.closer != b'}');
        let is_message = self.is_message && is_outermost;
        self.nesting.frames.push(Frame {
            closer,
            within,
            is_index: type_name < at,
            is_message,
            ..Frame::default()
        });
    }

    fn close(&mut self, closer: u8) {
        self.nesting.key = None;
        if self.nesting.too_deep > 0 {
            self.nesting.too_deep -= 1;
        } else {
            self.nesting.frames.pop_if(|frame| frame.closer == closer);
        }
    }

    /// What the value of `key` is, if it has members or items.
    fn within(&self, outer: Within, key: &[u8]) -> Within {
        let judged = self.keys.judge(key);
        match outer {
            Within::Schema | Within::SecretSchema if judged >= Key::Secret => Within::SecretSchema,
            Within::Schema | Within::SecretSchema => Within::Schema,
            Within::Secret | Within::Value(Key::Secret | Key::Password) if judged < Key::Secret => {
                Within::Secret
            }
            Within::Labels => Within::Plain,
            _ if is_in(SCHEMA_KEYS, key) => Within::Schema,
            _ if key.eq_ignore_ascii_case(b"session") && judged < Key::Secret => Within::Session,
            _ if key == b"tokens" && judged < Key::Secret => Within::Tokens,
            _ if judged != Key::Plain => Within::Value(judged),
            _ if is_in("headers rawHeaders", key) => Within::Headers,
            _ if is_in("tools prompts", key) => Within::Listing,
            _ if key == b"inputRequests" => Within::Labels,
            Within::Listing if key == b"arguments" => Within::Listing,
            _ => Within::Plain,
        }
    }

    fn word(&mut self, start: usize) -> usize {
        let end = scalar_end(self.line, start);
        let word = &self.line[start..end];
        if self.nesting.frames.is_empty() || !is_json_scalar(word) || !self.is_followed_as_json(end)
        {
            return run(self.line, start, is_word);
        }
        self.value(start..end, start..end);
        end
    }

    fn is_followed_as_json(&self, end: usize) -> bool {
        self.line[end..]
            .trim_ascii_start()
            .first()
            .is_none_or(|next| b",}]".contains(next))
    }

    /// Reads the string that starts at `start`, if one does, and returns where it ends.
    fn string(&mut self, start: usize) -> Option<usize> {
        let line = self.line;
        let quote = line[start];
        let is_outside = self.nesting.frames.is_empty();
        let prefix = &line[run_back(line, start, u8::is_ascii_alphanumeric)..start];
        let is_apostrophe = quote == b'\'' && !matches!(prefix, b"" | b"b" | b"u" | b"f" | b"r");
        if is_apostrophe || line[..start].ends_with(b"\\") || (is_outside && quote == b'\'') {
            return None;
        }
        let content = start + 1..closing_quote(line, start);
        let span = start..line.len().min(content.end + 1);
        if line.get(span.end).is_some_and(u8::is_ascii_alphanumeric) {
            return None;
        }
        if is_outside {
            // As in a log's msg="{\"a\":1}". With no escape in it, a string reads like the text around it.
            memchr::memmem::find(&line[content.clone()], b"\\\"")?;
            self.push(span.clone(), content, Role::Text, false);
        } else if let [b':', rest @ ..] = line[span.end..].trim_ascii_start() {
            let is_json = quote == b'"' && starts_json_value(rest.trim_ascii_start());
            if is_json {
                self.nesting.key = Some(Decoded::unescaped(&line[content.clone()]).text);
            }
            self.push(span.clone(), content, Role::Name, is_json);
        } else {
            self.value(span.clone(), content);
        }
        Some(span.end)
    }

    fn value(&mut self, span: Range<usize>, content: Range<usize>) {
        let line = self.line;
        let json_key = self.nesting.key.take();
        let prefix = run_back(line, span.start, u8::is_ascii_alphabetic);
        let key = json_key.as_deref().or_else(|| key_before(line, prefix));
        let text = &line[content.clone()];
        let role = match key {
            Some(key) => self.member(key, text),
            None => self.item(text),
        };
        let is_item = line[..span.start]
            .trim_ascii_end()
            .last()
            .is_none_or(|before| b"{[,:".contains(before))
            && key.is_none()
            && self
                .nesting
                .frames
                .last()
                .is_some_and(|frame| !frame.is_index);
        let is_json = line[span.start] != b'\''
            && (json_key.is_some() || is_item)
            && self.is_followed_as_json(span.end);
        self.push(span, content, role, is_json);
    }

    fn member(&mut self, key: &[u8], text: &[u8]) -> Role {
        let Some(frame) = self.nesting.frames.last_mut() else {
            return Role::Text;
        };
        frame.is_message |= key == b"jsonrpc";
        if frame.is_message && matches!(key, b"jsonrpc" | b"id" | b"method") {
            return Role::Envelope;
        }
        match frame.within {
            Within::SecretSchema if key == b"default" && words::is_unusual(text) => {
                return Role::InsideSecret;
            }
            Within::Schema | Within::SecretSchema => return Role::Description,
            Within::Listing if is_in("description title", key) => return Role::Description,
            _ => {}
        }
        let mut judged = if frame.within == Within::Headers {
            self.keys.judge_header(key)
        } else {
            self.keys.judge(key)
        };
        let is_string = !is_json_scalar(text);
        if is_in("name key", key) && self.keys.judge(text) >= Key::Secret || key == b"grant_type" {
            frame.value_key = Key::Secret;
            if let Some(early) = frame.early_value {
                self.scalars[early].role = Role::Value(Key::Secret);
            }
        } else if key.eq_ignore_ascii_case(b"value") || (key == b"code" && is_string) {
            frame.early_value = Some(self.scalars.len());
            if frame.value_key > judged {
                judged = frame.value_key;
            }
        }
        let is_inside_secret = matches!(
            frame.within,
            Within::Secret | Within::Value(Key::Secret | Key::Password)
        );
        let is_description = || keys::is_descriptive(key) && !words::is_random(text);
        match frame.within {
            _ if judged >= Key::Secret => Role::Value(judged),
            _ if is_inside_secret && !is_description() => Role::InsideSecret,
            Within::Session if is_in("id key value", key) => Role::Value(Key::Likely),
            _ if judged != Key::Plain => Role::Value(judged),
            Within::Tokens if !is_description() => Role::Value(Key::Likely),
            Within::Value(outer) if outer < Key::Secret && !is_description() => {
                Role::Value(Key::Possible)
            }
            _ if is_in(NAMING_KEYS, key)
                && text.iter().all(|byte| is_word(byte) || *byte == b'/') =>
            {
                Role::Name
            }
            _ => Role::Text,
        }
    }

    fn item(&mut self, text: &[u8]) -> Role {
        let Some(frame) = self.nesting.frames.last_mut() else {
            return Role::Text;
        };
        let named = std::mem::take(&mut frame.named);
        let is_constant = text.iter().all(u8::is_ascii_uppercase);
        let is_pair = frame.closer == b')'
            && frame.items == 0
            && !is_constant
            && (!frame.is_index || text.ends_with(b":"));
        frame.items += 1;
        if named != Key::Plain && !text.starts_with(b"--") {
            return Role::Value(named);
        }
        if frame.within == Within::Headers || is_pair {
            frame.named = self.keys.judge_header(text);
        } else if text.starts_with(b"-") && !text.starts_with(b"--no-") && !text.contains(&b'=') {
            frame.named = self.keys.judge(text);
        }
        match frame.within {
            Within::Schema | Within::SecretSchema => Role::Description,
            // As in `password=getenv("NAME")`.
            Within::Value(_)
                if frame.is_index
                    && self.keys.judge(text) != Key::Plain
                    && !words::is_unusual(text) =>
            {
                Role::Text
            }
            Within::Tokens if !is_json_scalar(text) => Role::InsideSecret,
            Within::Value(key) if key < Key::Secret => Role::Value(key),
            Within::Value(_) | Within::Secret => Role::InsideSecret,
            _ => Role::Text,
        }
    }

    fn push(&mut self, span: Range<usize>, content: Range<usize>, role: Role, is_json: bool) {
        let shifted = |range: Range<usize>| range.start + self.offset..range.end + self.offset;
        self.scalars.push(Scalar {
            span: shifted(span),
            content: shifted(content),
            role,
            is_json,
        });
    }
}

/// The key in `key: `, `'key' => ` or `key=`, if that ends at `end`.
fn key_before(line: &[u8], end: usize) -> Option<&[u8]> {
    let after_separator = run_back(line, end, is_blank);
    let separator = run_back(line, after_separator, |byte| b":=>".contains(byte));
    if !matches!(
        &line[separator..after_separator],
        b":" | b"=" | b"=>" | b":="
    ) {
        return None;
    }
    let name_end = run_back(line, separator, |byte| is_blank(byte) || is_quote(byte));
    let name = &line[run_back(line, name_end, is_word)..name_end];
    (!name.is_empty()).then_some(name)
}

/// Where the string that starts at `start` closes, or else the end of the line.
fn closing_quote(line: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while let Some(found) = line
        .get(at..)
        .and_then(|rest| memchr::memchr2(line[start], b'\\', rest))
    {
        if line[at + found] != b'\\' {
            return at + found;
        }
        at += found + 2;
    }
    line.len()
}

/// Where a word ends that may be a number with an exponent.
fn scalar_end(line: &[u8], start: usize) -> usize {
    let end = run(line, start, is_word);
    if line.get(end) == Some(&b'+') {
        run(line, end + 1, u8::is_ascii_digit)
    } else {
        end
    }
}

fn is_json_scalar(word: &[u8]) -> bool {
    let is_number = matches!(word, [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..])
        && word.iter().all(|byte| b"0123456789.eE+-".contains(byte));
    is_number || matches!(word, b"true" | b"false" | b"null")
}

fn starts_json_value(text: &[u8]) -> bool {
    text.first().is_none_or(|first| b"\"{[".contains(first))
        || is_json_scalar(&text[..scalar_end(text, 0)])
}
