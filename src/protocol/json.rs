//! Parsed JSON that still points into its text.

use std::borrow::Cow;
use std::ops::Range;

pub use super::syntax::{SyntaxError, Tape, Type};
use super::syntax::{Token, unicode_escape};

#[derive(Clone, Copy, Debug)]
pub struct Node<'a> {
    text: &'a str,
    /// This value's token and those of all that it contains.
    tokens: &'a [Token],
}

impl Tape {
    pub fn parse<'a>(&'a mut self, text: &'a str) -> Result<Node<'a>, SyntaxError> {
        self.read(text)?;
        Ok(self.root(text))
    }

    /// The value that was last read, which must have been `text`.
    pub fn root<'a>(&'a self, text: &'a str) -> Node<'a> {
        Node {
            text,
            tokens: &self.tokens,
        }
    }
}

/// A text together with its parse.
#[derive(Clone, Debug)]
pub struct Json {
    text: String,
    tape: Tape,
}

impl Json {
    pub fn parse(text: impl Into<String>) -> Option<Self> {
        let (text, mut tape) = (text.into(), Tape::default());
        tape.read(&text).ok()?;
        Some(Self { text, tape })
    }

    pub fn root(&self) -> Node<'_> {
        self.tape.root(&self.text)
    }
}

impl<'a> Node<'a> {
    pub fn kind(self) -> Type {
        self.tokens[0].kind
    }

    /// Where the value stands in [`Self::document`].
    pub fn span(self) -> Range<usize> {
        self.tokens[0].start as usize..self.tokens[0].end as usize
    }

    pub fn document(self) -> &'a str {
        self.text
    }

    pub fn raw(self) -> &'a str {
        &self.text[self.span()]
    }

    pub fn as_str(self) -> Option<Cow<'a, str>> {
        let token = self.tokens[0];
        let inside = (token.kind == Type::String)
            .then(|| &self.text[token.start as usize + 1..token.end as usize - 1])?;
        Some(if token.escaped {
            unescape(inside, |_, _| {}).into()
        } else {
            inside.into()
        })
    }

    /// Whether this is the string `expected`.
    #[inline]
    pub fn is(self, expected: &str) -> bool {
        let token = self.tokens[0];
        if token.escaped {
            return self.as_str().is_some_and(|text| text == expected);
        }
        token.kind == Type::String
            && &self.text.as_bytes()[token.start as usize + 1..token.end as usize - 1]
                == expected.as_bytes()
    }

    pub fn as_f64(self) -> Option<f64> {
        self.raw().parse().ok()
    }

    pub fn is_true(self) -> bool {
        self.raw() == "true"
    }

    /// Fails on what `serde_json` cannot hold, such as a lone surrogate or deep nesting.
    pub fn to_value(self) -> Option<serde_json::Value> {
        serde_json::from_str(self.raw()).ok()
    }

    #[inline]
    fn children(self, kind: Type) -> impl Iterator<Item = Self> {
        let mut rest = if self.kind() == kind {
            &self.tokens[1..]
        } else {
            &[]
        };
        std::iter::from_fn(move || {
            let tokens;
            (tokens, rest) = rest.split_at(rest.first()?.size as usize);
            Some(Self {
                text: self.text,
                tokens,
            })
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

    #[inline]
    pub fn get(self, key: &str) -> Option<Self> {
        self.members()
            .find(|(name, _)| name.is(key))
            .map(|(_, value)| value)
    }

    pub fn at(self, path: &[&str]) -> Option<Self> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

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
        Self {
            text: self.text,
            tokens: &self.tokens[index..][..self.tokens[index].size as usize],
        }
    }

    /// How many [`Self::descendants`] there are.
    pub fn extent(self) -> usize {
        self.tokens.len()
    }

    /// How many containers nest at the deepest point.
    pub fn depth(self) -> usize {
        let (mut ends, mut deepest) = (Vec::new(), 0);
        for token in self
            .tokens
            .iter()
            .filter(|token| matches!(token.kind, Type::Array | Type::Object))
        {
            while ends.pop_if(|end| *end <= token.start).is_some() {}
            ends.push(token.end);
            deepest = deepest.max(ends.len());
        }
        deepest
    }

    /// The path from this value down to the one that starts at `position`, such as `.tools[1].name`.
    pub fn path_to(self, position: usize) -> String {
        let (mut node, mut path) = (self, String::new());
        loop {
            if let Some((key, value)) = node
                .members()
                .find(|(_, value)| value.span().contains(&position))
            {
                path += &path_step(&key.as_str().unwrap_or_default());
                node = value;
            } else if let Some((index, item)) = node
                .items()
                .enumerate()
                .find(|(_, item)| item.span().contains(&position))
            {
                path += &format!("[{index}]");
                node = item;
            } else {
                return path;
            }
        }
    }

    /// Indented, with every number and string spelled as it was sent.
    pub fn pretty(self) -> String {
        let mut out = String::new();
        self.write_pretty(&mut out, 0);
        out
    }

    fn write_pretty(self, out: &mut String, depth: usize) {
        if self.extent() == 1 || depth > 40 {
            return out.push_str(self.raw());
        }
        let entries = self
            .members()
            .map(|(key, value)| (Some(key), value))
            .chain(self.items().map(|item| (None, item)));
        out.push_str(&self.raw()[..1]);
        for (index, (key, value)) in entries.enumerate() {
            out.extend([
                if index > 0 { ",\n" } else { "\n" },
                &"  ".repeat(depth + 1),
            ]);
            out.extend(key.into_iter().flat_map(|key| [key.raw(), ": "]));
            value.write_pretty(out, depth + 1);
        }
        out.extend([
            "\n",
            &"  ".repeat(depth),
            &self.raw()[self.raw().len() - 1..],
        ]);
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

/// `bytes` with each span replaced. The spans must not overlap.
pub fn splice(bytes: &[u8], mut edits: Vec<(Range<usize>, String)>) -> Vec<u8> {
    edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
    let mut bytes = bytes.to_vec();
    for (span, text) in edits {
        bytes.splice(span, text.into_bytes());
    }
    bytes
}

/// A key as a step of a JSONPath.
pub fn path_step(key: &str) -> String {
    let plain = !key.is_empty()
        && !key.starts_with(|c: char| c.is_ascii_digit())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if plain {
        format!(".{key}")
    } else {
        format!("[{}]", serde_json::Value::from(key))
    }
}

/// Decodes the inside of a valid JSON string. After each escape, `on_escape` gets how much has been read and written.
pub fn unescape(raw: &str, mut on_escape: impl FnMut(usize, usize)) -> String {
    let (mut out, mut read) = (String::with_capacity(raw.len()), 0);
    while let Some(found) = raw[read..].find('\\') {
        let at = read + found;
        out.push_str(&raw[read..at]);
        let character;
        (character, read) = match raw.as_bytes()[at + 1] {
            b'u' => unicode_escape(raw.as_bytes(), at).unwrap_or((None, at + 2)),
            b'n' => (Some('\n'), at + 2),
            b'r' => (Some('\r'), at + 2),
            b't' => (Some('\t'), at + 2),
            b'b' => (Some('\u{8}'), at + 2),
            b'f' => (Some('\u{c}'), at + 2),
            same => (Some(char::from(same)), at + 2),
        };
        out.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
        on_escape(read, out.len());
    }
    out + &raw[read..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_keep_their_text_and_position() {
        let json = Json::parse(r#"{"m":"tools\/call","a b":[1,{"big":12345678901234567890123}]}"#)
            .unwrap();
        let root = json.root();
        assert!(root.get("m").unwrap().is("tools/call"));
        let big = root
            .get("a b")
            .unwrap()
            .items()
            .nth(1)
            .unwrap()
            .get("big")
            .unwrap();
        assert_eq!(big.raw(), "12345678901234567890123");
        assert_eq!(root.path_to(big.span().start), r#"["a b"][1].big"#);
        assert_eq!(root.depth(), 3);
    }
}
