//! Parsed JSON that still points into its text.

use std::borrow::Cow;
use std::char::REPLACEMENT_CHARACTER;
use std::cmp::Reverse;
use std::ops::Range;

use serde_json::{Map, Value};

pub use super::syntax::{CHUNK, SyntaxError, Tape, Type, first_special};
use super::syntax::{Token, unicode_escape};

/// What nests deeper than this is left on one line by [`Node::pretty`].
const DEEPEST_INDENTED: usize = 40;
/// As deep as `serde_json` itself parses.
const DEEPEST_VALUE: usize = 127;
const INDENT: &str = "  ";

/// A text together with its parse, for a value that must outlive the bytes it came in.
#[derive(Clone, Debug)]
pub struct Json {
    text: String,
    tape: Tape,
}

impl Json {
    /// `None` if the text is not JSON.
    pub fn parse(text: impl Into<String>) -> Option<Self> {
        let text = text.into();
        let mut tape = Tape::default();
        tape.read(&text).ok()?;
        Some(Self { text, tape })
    }

    /// The outermost value.
    pub fn root(&self) -> Node<'_> {
        self.tape.root(&self.text)
    }
}

/// A value or a key inside a parsed text. It is cheap to copy, and decodes nothing until asked.
#[derive(Clone, Copy, Debug)]
pub struct Node<'a> {
    text: &'a str,
    /// This value's token and those of all that it contains.
    tokens: &'a [Token],
}

impl<'a> Node<'a> {
    /// The value of the first of `tokens`, which were read from `text`.
    pub(super) fn new(text: &'a str, tokens: &'a [Token]) -> Self {
        Self { text, tokens }
    }

    /// Which of JSON's types the value has.
    pub fn kind(self) -> Type {
        self.tokens[0].kind
    }

    /// Where the value stands in [`Self::document`].
    pub fn span(self) -> Range<usize> {
        self.tokens[0].start as usize..self.tokens[0].end as usize
    }

    /// The whole text that the value is a part of.
    pub fn document(self) -> &'a str {
        self.text
    }

    /// The value as it was spelled, with any quotes and escapes.
    pub fn raw(self) -> &'a str {
        &self.text[self.span()]
    }

    /// What a string says, with its escapes decoded. `None` for any other value.
    #[inline]
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        let token = self.tokens[0];
        if token.kind != Type::String {
            return None;
        }
        let inside = &self.text[inside_quotes(token)];
        if token.escaped {
            Some(unescape(inside).into())
        } else {
            Some(inside.into())
        }
    }

    /// Whether this is the string `expected`.
    #[inline(always)]
    pub fn is(self, expected: &str) -> bool {
        let token = self.tokens[0];
        if token.escaped {
            return self.is_once_decoded(expected);
        }
        // Most comparisons end at the length, which takes no look at the text.
        (token.end - token.start) as usize == expected.len() + "\"\"".len()
            && token.kind == Type::String
            && is_same(
                &self.text.as_bytes()[inside_quotes(token)],
                expected.as_bytes(),
            )
    }

    #[cold]
    fn is_once_decoded(self, expected: &str) -> bool {
        self.as_str().is_some_and(|text| text == expected)
    }

    /// The nearest float to a number. `None` for any other value.
    pub fn as_f64(self) -> Option<f64> {
        self.raw().parse().ok()
    }

    /// Whether this is the literal `true`.
    pub fn is_true(self) -> bool {
        self.raw() == "true"
    }

    /// A copy for `serde_json`. `None` for what that cannot hold, such as a lone surrogate or deep
    /// nesting.
    pub fn to_value(self) -> Option<Value> {
        self.to_value_within(DEEPEST_VALUE)
    }

    /// Every call's arguments and output come through here, so the text is not parsed again.
    fn to_value_within(self, depth: usize) -> Option<Value> {
        Some(match self.kind() {
            Type::String => Value::String(self.to_exact_string()?),
            Type::Array => {
                let depth = depth.checked_sub(1)?;
                let items = self.items().map(|item| item.to_value_within(depth));
                Value::Array(items.collect::<Option<_>>()?)
            }
            Type::Object => {
                let depth = depth.checked_sub(1)?;
                let mut object = Map::with_capacity(self.members().count());
                for (key, value) in self.members() {
                    object.insert(key.to_exact_string()?, value.to_value_within(depth)?);
                }
                Value::Object(object)
            }
            Type::Null | Type::Bool | Type::Number => serde_json::from_str(self.raw()).ok()?,
        })
    }

    /// What a string says, unless it has a lone surrogate.
    fn to_exact_string(self) -> Option<String> {
        if self.tokens[0].escaped {
            return serde_json::from_str(self.raw()).ok();
        }
        self.as_str().map(Cow::into_owned)
    }

    /// The keys and values directly inside this one, if it is a container of this kind.
    #[inline]
    fn children(self, kind: Type) -> impl Iterator<Item = Self> {
        let mut rest = if self.kind() == kind {
            &self.tokens[1..]
        } else {
            &[]
        };
        std::iter::from_fn(move || {
            let (child, later) = rest.split_at(rest.first()?.size as usize);
            rest = later;
            Some(Self::new(self.text, child))
        })
    }

    /// An array's elements; nothing for any other value.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children(Type::Array)
    }

    /// An object's keys and values; nothing for any other value.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.children(Type::Object);
        std::iter::from_fn(move || Some((children.next()?, children.next()?)))
    }

    /// The value of an object's first member of this name.
    #[inline]
    pub fn get(self, key: &str) -> Option<Self> {
        self.members()
            .find(|(name, _)| name.is(key))
            .map(|(_, value)| value)
    }

    /// The value that these keys lead to, through objects inside each other.
    pub fn at(self, path: &[&str]) -> Option<Self> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    /// The member or element that one step of a JSON Pointer names.
    pub(super) fn pointer_step(self, step: &str) -> Option<Self> {
        let key = step.replace("~1", "/").replace("~0", "~");
        match self.kind() {
            Type::Array => self.items().nth(key.parse().ok()?),
            _ => self.get(&key),
        }
    }

    /// What the member `key` says, if it is a string.
    pub fn text_at(self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.as_str()
    }

    /// The strings in the array under `key`.
    pub fn texts_at(self, key: &str) -> Vec<String> {
        self.get(key)
            .into_iter()
            .flat_map(Self::items)
            .filter_map(Self::as_str)
            .map(Cow::into_owned)
            .collect()
    }

    /// This value and every key and value inside it, in the order of the text.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (0..self.tokens.len()).map(move |index| self.descendant(index))
    }

    /// The `index`th of [`Self::descendants`].
    pub fn descendant(self, index: usize) -> Self {
        let size = self.tokens[index].size as usize;
        Self::new(self.text, &self.tokens[index..][..size])
    }

    /// How many [`Self::descendants`] there are.
    pub fn extent(self) -> usize {
        self.tokens.len()
    }

    /// How many containers nest at the deepest point.
    pub fn depth(self) -> usize {
        // Where each container around the current token ends.
        let mut ends = Vec::new();
        let mut deepest = 0;
        for token in self.tokens {
            if !matches!(token.kind, Type::Array | Type::Object) {
                continue;
            }
            while ends.last().is_some_and(|&end| end <= token.start) {
                ends.pop();
            }
            ends.push(token.end);
            deepest = deepest.max(ends.len());
        }
        deepest
    }

    /// The path from this value down to the one that starts at `position`, such as
    /// `.tools[1].name`.
    pub fn path_to(self, position: usize) -> String {
        let mut node = self;
        let mut path = String::new();
        while let Some((step, child)) = node.step_towards(position) {
            path += &step;
            node = child;
        }
        path
    }

    /// The member or element that covers `position`, and the step of a path that leads to it.
    fn step_towards(self, position: usize) -> Option<(String, Self)> {
        for (key, value) in self.members() {
            if value.span().contains(&position) {
                return Some((path_step(&key.as_str().unwrap_or_default()), value));
            }
        }
        for (index, item) in self.items().enumerate() {
            if item.span().contains(&position) {
                return Some((format!("[{index}]"), item));
            }
        }
        None
    }

    /// Indented, with every number and string spelled as it was sent.
    pub fn pretty(self) -> String {
        let mut out = String::new();
        self.write_pretty(&mut out, 0);
        out
    }

    fn write_pretty(self, out: &mut String, depth: usize) {
        let raw = self.raw();
        // An extent of 1 is a scalar or an empty container.
        if self.extent() == 1 || depth > DEEPEST_INDENTED {
            out.push_str(raw);
            return;
        }
        let opening_bracket = &raw[..1];
        let closing_bracket = &raw[raw.len() - 1..];
        let members = self.members().map(|(key, value)| (Some(key), value));
        let items = self.items().map(|item| (None, item));

        out.push_str(opening_bracket);
        for (index, (key, value)) in members.chain(items).enumerate() {
            if index > 0 {
                out.push(',');
            }
            start_line(out, depth + 1);
            if let Some(key) = key {
                out.push_str(key.raw());
                out.push_str(": ");
            }
            value.write_pretty(out, depth + 1);
        }
        start_line(out, depth);
        out.push_str(closing_bracket);
    }

    /// What kind of value this is, with its article.
    pub fn describe(self) -> &'static str {
        match self.kind() {
            Type::Null => "null",
            Type::Bool => "a boolean",
            Type::Number => "a number",
            Type::String => "a string",
            Type::Array => "an array",
            Type::Object => "an object",
        }
    }
}

/// Where a string's token stands, without its quotes.
#[inline]
fn inside_quotes(token: Token) -> Range<usize> {
    token.start as usize + 1..token.end as usize - 1
}

/// Whether two texts of one length are equal. Most keys are so short that their two ends cover them,
/// and to compare those costs less than a call.
#[inline(always)]
fn is_same(first: &[u8], second: &[u8]) -> bool {
    fn ends<const N: usize>(text: &[u8]) -> [Option<&[u8; N]>; 2] {
        [text.first_chunk(), text.last_chunk()]
    }
    match second.len() {
        4..8 => ends::<4>(first) == ends(second),
        8..=16 => ends::<8>(first) == ends(second),
        _ => first == second,
    }
}

fn start_line(out: &mut String, depth: usize) {
    out.push('\n');
    out.extend(std::iter::repeat_n(INDENT, depth));
}

/// `bytes` with each span replaced. The spans must not overlap.
pub fn splice(bytes: &[u8], mut edits: Vec<(Range<usize>, String)>) -> Vec<u8> {
    // From the end, so that no edit moves the span of another.
    edits.sort_by_key(|(span, _)| Reverse(span.start));
    let mut bytes = bytes.to_vec();
    for (span, text) in edits {
        bytes.splice(span, text.into_bytes());
    }
    bytes
}

/// A key as a step of a JSONPath.
pub fn path_step(key: &str) -> String {
    let is_identifier = !key.is_empty()
        && !key.starts_with(|c: char| c.is_ascii_digit())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_identifier {
        format!(".{key}")
    } else {
        format!("[{}]", Value::from(key))
    }
}

/// Decodes the inside of a valid JSON string.
fn unescape(raw: &str) -> String {
    let mut out = String::with_capacity(raw.len());
    let mut read = 0;
    while let Some(distance) = raw[read..].find('\\') {
        let backslash = read + distance;
        out.push_str(&raw[read..backslash]);
        let (character, end) = decode_escape(raw.as_bytes(), backslash);
        out.push(character);
        read = end;
    }
    out + &raw[read..]
}

/// The character of the escape at `at`, and where the escape ends. A lone surrogate becomes U+FFFD.
#[inline]
fn decode_escape(bytes: &[u8], at: usize) -> (char, usize) {
    let character = match bytes[at + 1] {
        b'u' => match unicode_escape(bytes, at) {
            Ok(escape) => {
                return (
                    escape.character.unwrap_or(REPLACEMENT_CHARACTER),
                    escape.end,
                );
            }
            Err(_) => REPLACEMENT_CHARACTER,
        },
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        same => char::from(same),
    };
    (character, at + 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_what_serde_json_makes_of_the_text() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        let texts = [
            r#"{"a":[1,-2.5e3,null,true],"\u0061":"\n","b":{}}"#.to_owned(),
            r#"{"\ud800":1}"#.to_owned(),
            "[1e999]".to_owned(),
            nested(DEEPEST_VALUE),
            nested(DEEPEST_VALUE + 1),
        ];
        for text in texts {
            let value = Json::parse(&*text).unwrap().root().to_value();
            assert_eq!(value, serde_json::from_str(&text).ok(), "{text}");
        }
    }

    #[test]
    fn a_string_differs_from_one_with_any_letter_changed() {
        for length in 1..20 {
            let text = "a".repeat(length);
            let json = Json::parse(format!("\"{text}\"")).unwrap();
            assert!(json.root().is(&text));
            for index in 0..length {
                let mut other = text.clone();
                other.replace_range(index..=index, "b");
                assert!(!json.root().is(&other), "{other}");
            }
        }
    }

    #[test]
    fn values_keep_their_text_and_position() {
        let json = Json::parse(r#"{"m":"tools\/call","a b":[1,{"big":12345678901234567890123}]}"#)
            .unwrap();
        let root = json.root();
        assert!(root.get("m").unwrap().is("tools/call"));
        let second = root.get("a b").unwrap().items().nth(1).unwrap();
        let big = second.get("big").unwrap();
        assert_eq!(big.raw(), "12345678901234567890123");
        assert_eq!(root.path_to(big.span().start), r#"["a b"][1].big"#);
        assert_eq!(root.depth(), 3);
    }
}
