//! A JSON parser for diagnosis. Unlike a general one it keeps every value's position, tells an
//! unfinished text from a wrong one, and accepts what some peers accept: lone surrogates, huge
//! numbers, any depth.

use std::ops::Range;

use super::json::Node;

/// How many bytes of a string are looked at in one step.
pub const CHUNK: usize = size_of::<u64>();

/// The length of an escape such as `\u00e9`.
const UNICODE_ESCAPE_LEN: usize = 6;

/// The kinds of value that JSON has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool,
    /// A number of any size.
    Number,
    /// A string, which may be an object's key.
    String,
    /// Values in square brackets.
    Array,
    /// Keys and values in braces.
    Object,
}

/// A value or an object's key. A container's members follow it on the tape.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    /// What kind of value it is.
    pub kind: Type,
    /// It is a string with a backslash in it.
    pub escaped: bool,
    /// The position of its first byte in the text.
    pub start: u32,
    /// The position after its last byte.
    pub end: u32,
    /// How many tokens the value takes, this one included.
    pub size: u32,
}

/// Where a text stops being JSON.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SyntaxError {
    /// The position of the byte at fault, or the length of the text.
    pub at: usize,
    /// All was well until the text ran out.
    pub unfinished: bool,
}

/// The parser, and the tokens of the text that it read last. Using one again saves its memory.
#[derive(Clone, Debug, Default)]
pub struct Tape {
    /// Every key and value, in the order of the text.
    tokens: Vec<Token>,
    /// Which tokens are the containers that have not closed, outermost first.
    open: Vec<u32>,
    /// Where the first `\uD800` to `\uDFFF` without its other half stands.
    pub lone_surrogate: Option<usize>,
}

/// The position after what was read, or that of the byte at fault.
type Step = Result<usize, usize>;

/// Where the parser has come to.
enum Reached {
    /// A member of an open container starts here.
    Member(usize),
    /// What was being read ends here.
    End(usize),
}

impl Tape {
    /// Parses `text`, in place of what was read before.
    pub fn read(&mut self, text: &str) -> Result<(), SyntaxError> {
        self.tokens.clear();
        self.open.clear();
        self.lone_surrogate = None;
        // A token cannot point any further.
        let bytes = &text.as_bytes()[..text.len().min(u32::MAX as usize)];
        match self.read_root(bytes) {
            Ok(end) if end == text.len() => Ok(()),
            // `Ok` here is a whole value with more text behind it.
            Ok(at) | Err(at) => Err(SyntaxError {
                at: at.min(text.len()),
                unfinished: at >= text.len(),
            }),
        }
    }

    /// Parses `text`, and returns its value.
    pub fn parse<'a>(&'a mut self, text: &'a str) -> Result<Node<'a>, SyntaxError> {
        self.read(text)?;
        Ok(self.root(text))
    }

    /// The value that was last read, which must have been `text`.
    pub fn root<'a>(&'a self, text: &'a str) -> Node<'a> {
        Node::new(text, &self.tokens)
    }

    /// The tokens of that value.
    pub(super) fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    /// Reads the outermost value and the white space around it. It loops and does not recurse, so
    /// that no depth can overflow the stack.
    fn read_root(&mut self, bytes: &[u8]) -> Step {
        let mut at = skip_space(bytes, 0);
        loop {
            at = match self.begin_value(bytes, at)? {
                Reached::Member(first) => first,
                Reached::End(end) => match self.close_containers(bytes, end)? {
                    Reached::Member(next) => next,
                    Reached::End(end) => return Ok(end),
                },
            };
        }
    }

    /// Reads a value that is no container, or opens one that is.
    #[inline(always)]
    fn begin_value(&mut self, bytes: &[u8], at: usize) -> Result<Reached, usize> {
        let end = match *bytes.get(at).ok_or(at)? {
            b'{' => return self.open_container(Type::Object, b'}', bytes, at),
            b'[' => return self.open_container(Type::Array, b']', bytes, at),
            b'"' => self.string(bytes, at)?,
            b't' => self.push(Type::Bool, at, literal(bytes, at, b"true")?),
            b'f' => self.push(Type::Bool, at, literal(bytes, at, b"false")?),
            b'n' => self.push(Type::Null, at, literal(bytes, at, b"null")?),
            _ => self.push(Type::Number, at, number(bytes, at)?),
        };
        Ok(Reached::End(end))
    }

    /// Reads up to a container's first value, or to its `closer` if it is empty.
    #[inline(always)]
    fn open_container(
        &mut self,
        kind: Type,
        closer: u8,
        bytes: &[u8],
        start: usize,
    ) -> Result<Reached, usize> {
        self.open.push(self.tokens.len() as u32);
        // `close_containers` fills in its end and size, also if it is empty.
        self.push(kind, start, start);
        let at = skip_space(bytes, start + 1);
        if bytes.get(at) == Some(&closer) {
            return Ok(Reached::End(at));
        }
        self.begin_member(kind, bytes, at)
    }

    /// Reads up to the value of a member: in an object, past its key.
    #[inline(always)]
    fn begin_member(
        &mut self,
        container: Type,
        bytes: &[u8],
        mut at: usize,
    ) -> Result<Reached, usize> {
        if container == Type::Object {
            at = self.key(bytes, at)?;
        }
        Ok(Reached::Member(at))
    }

    /// After a value, closes containers until one has another member, or none is open.
    #[inline(always)]
    fn close_containers(&mut self, bytes: &[u8], mut at: usize) -> Result<Reached, usize> {
        loop {
            at = skip_space(bytes, at);
            let Some(&index) = self.open.last() else {
                return Ok(Reached::End(at));
            };
            let size = self.tokens.len() as u32 - index;
            let container = &mut self.tokens[index as usize];
            match (*bytes.get(at).ok_or(at)?, container.kind) {
                (b',', kind) => return self.begin_member(kind, bytes, skip_space(bytes, at + 1)),
                (b'}', Type::Object) | (b']', Type::Array) => {
                    at += 1;
                    container.end = at as u32;
                    container.size = size;
                    self.open.pop();
                }
                _ => return Err(at),
            }
        }
    }

    /// Adds a token, and returns `end`.
    #[inline(always)]
    fn push(&mut self, kind: Type, start: usize, end: usize) -> usize {
        self.tokens.push(Token {
            kind,
            escaped: false,
            start: start as u32,
            end: end as u32,
            size: 1,
        });
        end
    }

    /// Reads a key, its colon, and the white space after that.
    #[inline(always)]
    fn key(&mut self, bytes: &[u8], at: usize) -> Step {
        if bytes.get(at) != Some(&b'"') {
            return Err(at);
        }
        let at = skip_space(bytes, self.string(bytes, at)?);
        if bytes.get(at) != Some(&b':') {
            return Err(at);
        }
        Ok(skip_space(bytes, at + 1))
    }

    /// Reads the string whose opening quote is at `start`. Most strings are short and have no
    /// escape, and for those a call would cost as much as the reading.
    #[inline(always)]
    fn string(&mut self, bytes: &[u8], start: usize) -> Step {
        let at = skip_plain(bytes, start + 1);
        if bytes.get(at) == Some(&b'"') {
            return Ok(self.push(Type::String, start, at + 1));
        }
        self.escaped_string(bytes, start, at)
    }

    /// Reads the rest of that string, from the first byte at `at` that is not plain.
    #[inline(never)]
    fn escaped_string(&mut self, bytes: &[u8], start: usize, mut at: usize) -> Step {
        loop {
            match *bytes.get(at).ok_or(at)? {
                b'"' => break,
                b'\\' => at = skip_plain(bytes, self.escape(bytes, at)?),
                _ => return Err(at),
            }
        }
        self.tokens.push(Token {
            kind: Type::String,
            escaped: true,
            start: start as u32,
            end: at as u32 + 1,
            size: 1,
        });
        Ok(at + 1)
    }

    /// Reads the escape whose backslash is at `at`.
    fn escape(&mut self, bytes: &[u8], at: usize) -> Step {
        match *bytes.get(at + 1).ok_or(at + 1)? {
            b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Ok(at + 2),
            b'u' => {
                let escape = unicode_escape(bytes, at)?;
                if escape.character.is_none() {
                    self.lone_surrogate.get_or_insert(at);
                }
                Ok(escape.end)
            }
            _ => Err(at),
        }
    }
}

/// What a `\u` escape, or a surrogate pair of them, stands for.
pub struct UnicodeEscape {
    /// `None` for a lone surrogate.
    pub character: Option<char>,
    /// The position after it.
    pub end: usize,
}

/// Reads the `\u` escape at `at`. An error is the position of the fault.
pub fn unicode_escape(bytes: &[u8], at: usize) -> Result<UnicodeEscape, usize> {
    const HIGH_SURROGATES: Range<u32> = 0xd800..0xdc00;
    const LOW_SURROGATES: Range<u32> = 0xdc00..0xe000;
    const FIRST_PAIRED: u32 = 0x10000;

    let mut code = code_unit(bytes, at)?;
    let mut end = at + UNICODE_ESCAPE_LEN;
    if HIGH_SURROGATES.contains(&code)
        && bytes[end..].starts_with(b"\\u")
        && let Ok(low) = code_unit(bytes, end)
        && LOW_SURROGATES.contains(&low)
    {
        code = FIRST_PAIRED + ((code - HIGH_SURROGATES.start) << 10) + (low - LOW_SURROGATES.start);
        end += UNICODE_ESCAPE_LEN;
    }
    Ok(UnicodeEscape {
        character: char::from_u32(code),
        end,
    })
}

/// The value of the four hex digits of the `\u` escape at `at`.
fn code_unit(bytes: &[u8], at: usize) -> Result<u32, usize> {
    let mut unit = 0;
    for index in at + 2..at + UNICODE_ESCAPE_LEN {
        let digit = char::from(*bytes.get(index).ok_or(index)?);
        unit = unit * 16 + digit.to_digit(16).ok_or(at)?;
    }
    Ok(unit)
}

/// Which of these bytes is the first that a string must escape: a quote, a backslash or a control
/// character. All are tested at once, as one number.
#[inline(always)]
pub fn first_special(chunk: &[u8; CHUNK]) -> Option<usize> {
    const HIGH_BITS: u64 = u64::from_le_bytes([0x80; CHUNK]);
    let repeated = |byte: u8| u64::from_le_bytes([byte; CHUNK]);
    // A byte under `limit` borrows, which sets its high bit. That can mark later bytes too, but
    // never earlier ones.
    let below = |word: u64, limit: u8| word.wrapping_sub(repeated(limit)) & !word;
    let equal = |word: u64, byte: u8| below(word ^ repeated(byte), 1);

    let word = u64::from_le_bytes(*chunk);
    match (below(word, b' ') | equal(word, b'"') | equal(word, b'\\')) & HIGH_BITS {
        0 => None,
        marks => Some((marks.trailing_zeros() / u8::BITS) as usize),
    }
}

/// The first position from `at` that holds a quote, a backslash or a control character, or else the
/// end.
#[inline(always)]
pub fn skip_plain(bytes: &[u8], mut at: usize) -> usize {
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        match first_special(chunk) {
            Some(index) => return at + index,
            None => at += CHUNK,
        }
    }
    let is_plain = |&byte: &u8| byte >= b' ' && byte != b'"' && byte != b'\\';
    while bytes.get(at).is_some_and(is_plain) {
        at += 1;
    }
    at
}

#[inline]
fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\t' | b'\r' | b'\n') = bytes.get(at) {
        at += 1;
    }
    at
}

/// Reads `word`, which is `true`, `false` or `null`.
fn literal(bytes: &[u8], at: usize, word: &[u8]) -> Step {
    let rest = &bytes[at..];
    if rest.starts_with(word) {
        Ok(at + word.len())
    } else if word.starts_with(rest) {
        // The text ran out inside the word.
        Err(bytes.len())
    } else {
        Err(at)
    }
}

/// Reads a sign, a whole part, a fraction and an exponent, of which only the whole part is
/// required.
fn number(bytes: &[u8], mut at: usize) -> Step {
    if bytes[at] == b'-' {
        at += 1;
    }
    if bytes.get(at) == Some(&b'0') {
        at += 1;
    } else {
        at = digits(bytes, at)?;
    }
    if bytes.get(at) == Some(&b'.') {
        at = digits(bytes, at + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(at) {
        at += 1;
        if let Some(b'+' | b'-') = bytes.get(at) {
            at += 1;
        }
        at = digits(bytes, at)?;
    }
    Ok(at)
}

/// Reads one digit or more.
fn digits(bytes: &[u8], at: usize) -> Step {
    let digits = bytes[at..].iter().take_while(|byte| byte.is_ascii_digit());
    match digits.count() {
        0 => Err(at),
        count => Ok(at + count),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_accepts_what_serde_accepts() {
        let mut random = fastrand::Rng::with_seed(1);
        let sample = concat!(
            r#"{"a":[1,-0.5e+3,true,null,{}],"#,
            r#""b\n\u00e9":"\ud83d\ude00 long enough to scan","c":[[]]}"#
        );
        for _ in 0..20_000 {
            let mut text = sample.as_bytes().to_vec();
            for _ in 0..random.usize(1..3) {
                let at = random.usize(..text.len());
                let replacement = *random.choice(b"{}[],:\"\\ 0e.-x\n").unwrap();
                if random.bool() {
                    text[at] = replacement;
                } else {
                    text.remove(at);
                }
            }
            let text = String::from_utf8(text).unwrap();
            let theirs = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
            assert_eq!(Tape::default().read(&text).is_ok(), theirs, "{text}");
        }
        for end in 0..sample.len() {
            let start = &sample[..end];
            let error = Tape::default().read(start).unwrap_err();
            assert!(error.unfinished, "{start}");
        }
    }

    #[test]
    fn it_finds_lone_surrogates_only() {
        let mut tape = Tape::default();
        tape.read(r#"["\ud83d\ude00", "\\ud83d"]"#).unwrap();
        assert_eq!(tape.lone_surrogate, None);
        tape.read(r#"["a\ud83d\u0041"]"#).unwrap();
        assert_eq!(tape.lone_surrogate, Some(3));
    }
}
