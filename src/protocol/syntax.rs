//! A JSON parser for diagnosis. Unlike a general one it keeps every value's position, tells an unfinished text from
//! a wrong one, and accepts what some peers accept: lone surrogates, huge numbers, any depth.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

/// A value or an object's key. A container's members follow it.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Type,
    pub escaped: bool,
    pub start: u32,
    pub end: u32,
    /// How many tokens the value takes, this one included.
    pub size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SyntaxError {
    pub at: usize,
    /// All was well until the text ran out.
    pub unfinished: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Tape {
    pub(super) tokens: Vec<Token>,
    open: Vec<u32>,
    /// Where the first `\uD800` to `\uDFFF` without its other half stands.
    pub lone_surrogate: Option<usize>,
}

/// The position after what was read, or that of the byte at fault.
type Step = Result<usize, usize>;

impl Tape {
    pub fn read(&mut self, text: &str) -> Result<(), SyntaxError> {
        self.tokens.clear();
        self.open.clear();
        self.lone_surrogate = None;
        let bytes = &text.as_bytes()[..text.len().min(u32::MAX as usize)];
        match self.values(bytes) {
            Ok(end) if end == text.len() => Ok(()),
            Ok(at) | Err(at) => Err(SyntaxError {
                at: at.min(text.len()),
                unfinished: at >= text.len(),
            }),
        }
    }

    fn values(&mut self, bytes: &[u8]) -> Step {
        let mut at = skip_space(bytes, 0);
        loop {
            let start = at;
            at = match *bytes.get(at).ok_or(at)? {
                opener @ (b'{' | b'[') => {
                    self.open.push(self.tokens.len() as u32);
                    self.push(
                        if opener == b'{' {
                            Type::Object
                        } else {
                            Type::Array
                        },
                        start,
                        start,
                    );
                    at = skip_space(bytes, at + 1);
                    if bytes.get(at) != Some(&(opener + 2)) {
                        if opener == b'{' {
                            at = self.key(bytes, at)?;
                        }
                        continue;
                    }
                    at
                }
                b'"' => self.string(bytes, at)?,
                b't' => self.push(Type::Bool, start, word(bytes, at, b"true")?),
                b'f' => self.push(Type::Bool, start, word(bytes, at, b"false")?),
                b'n' => self.push(Type::Null, start, word(bytes, at, b"null")?),
                _ => self.push(Type::Number, start, number(bytes, at)?),
            };
            // After a value: close containers until one goes on.
            loop {
                at = skip_space(bytes, at);
                let Some(&index) = self.open.last() else {
                    return Ok(at);
                };
                let size = self.tokens.len() as u32 - index;
                let container = &mut self.tokens[index as usize];
                match (*bytes.get(at).ok_or(at)?, container.kind) {
                    (b',', kind) => {
                        at = skip_space(bytes, at + 1);
                        if kind == Type::Object {
                            at = self.key(bytes, at)?;
                        }
                        break;
                    }
                    (b'}', Type::Object) | (b']', Type::Array) => {
                        at += 1;
                        (container.end, container.size) = (at as u32, size);
                        self.open.pop();
                    }
                    _ => return Err(at),
                }
            }
        }
    }

    #[inline]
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

    #[inline]
    fn key(&mut self, bytes: &[u8], at: usize) -> Step {
        if bytes.get(at) != Some(&b'"') {
            return Err(at);
        }
        let at = skip_space(bytes, self.string(bytes, at)?);
        if bytes.get(at) == Some(&b':') {
            Ok(skip_space(bytes, at + 1))
        } else {
            Err(at)
        }
    }

    #[inline]
    fn string(&mut self, bytes: &[u8], start: usize) -> Step {
        let (mut at, mut escaped) = (start + 1, false);
        loop {
            at = skip_plain(bytes, at);
            match *bytes.get(at).ok_or(at)? {
                b'"' => break,
                b'\\' => (at, escaped) = (self.escape(bytes, at)?, true),
                _ => return Err(at),
            }
        }
        self.tokens.push(Token {
            kind: Type::String,
            escaped,
            start: start as u32,
            end: at as u32 + 1,
            size: 1,
        });
        Ok(at + 1)
    }

    fn escape(&mut self, bytes: &[u8], at: usize) -> Step {
        match *bytes.get(at + 1).ok_or(at + 1)? {
            b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Ok(at + 2),
            b'u' => {
                let (character, end) = unicode_escape(bytes, at)?;
                if character.is_none() {
                    self.lone_surrogate.get_or_insert(at);
                }
                Ok(end)
            }
            _ => Err(at),
        }
    }
}

/// The character of the `\u` escape at `at`, unless it is a lone surrogate, and where the escape ends.
pub fn unicode_escape(bytes: &[u8], at: usize) -> Result<(Option<char>, usize), usize> {
    let unit = |at: usize| {
        (at + 2..at + 6).try_fold(0u32, |unit, index| {
            Ok::<_, usize>(
                unit * 16
                    + char::from(*bytes.get(index).ok_or(index)?)
                        .to_digit(16)
                        .ok_or(at)?,
            )
        })
    };
    let first = unit(at)?;
    if (0xd800..0xdc00).contains(&first)
        && bytes[at + 6..].starts_with(b"\\u")
        && let Ok(second @ 0xdc00..0xe000) = unit(at + 6)
    {
        return Ok((
            char::from_u32(0x10000 + ((first - 0xd800) << 10) + (second - 0xdc00)),
            at + 12,
        ));
    }
    Ok((char::from_u32(first), at + 6))
}

/// The first position from `at` that holds a quote, a backslash or a control character. Looks at eight bytes a step.
#[inline]
pub fn skip_plain(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word;
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*chunk);
        let special =
            below(word, 0x20) | below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1);
        match special & (ONES << 7) {
            0 => at += 8,
            found => return at + found.trailing_zeros() as usize / 8,
        }
    }
    while bytes
        .get(at)
        .is_some_and(|&byte| byte >= 0x20 && byte != b'"' && byte != b'\\')
    {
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

fn word(bytes: &[u8], at: usize, word: &[u8]) -> Step {
    match &bytes[at..] {
        rest if rest.starts_with(word) => Ok(at + word.len()),
        rest if word.starts_with(rest) => Err(bytes.len()),
        _ => Err(at),
    }
}

fn number(bytes: &[u8], mut at: usize) -> Step {
    let digits = |at: usize| match bytes[at..]
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count()
    {
        0 => Err(at),
        count => Ok(at + count),
    };
    at += usize::from(bytes[at] == b'-');
    at = if bytes.get(at) == Some(&b'0') {
        at + 1
    } else {
        digits(at)?
    };
    if bytes.get(at) == Some(&b'.') {
        at = digits(at + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(at) {
        at = digits(at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Ok(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_accepts_what_serde_accepts() {
        let mut random = fastrand::Rng::with_seed(1);
        let sample = r#"{"a":[1,-0.5e+3,true,null,{}],"b\n\u00e9":"\ud83d\ude00 long enough to scan","c":[[]]}"#;
        for _ in 0..20_000 {
            let mut text = sample.as_bytes().to_vec();
            for _ in 0..random.usize(1..3) {
                let at = random.usize(..text.len());
                match random
                    .choice(b"{}[],:\"\\ 0e.-x\n")
                    .filter(|_| random.bool())
                {
                    Some(&byte) => text[at] = byte,
                    None => _ = text.remove(at),
                }
            }
            let text = String::from_utf8(text).unwrap();
            let theirs = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
            assert_eq!(Tape::default().read(&text).is_ok(), theirs, "{text}");
        }
        for end in 0..sample.len() {
            assert!(
                Tape::default().read(&sample[..end]).unwrap_err().unfinished,
                "{}",
                &sample[..end]
            );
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
