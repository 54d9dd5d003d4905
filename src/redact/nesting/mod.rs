//! Follows brackets, keys and strings through JSON, and through what Python and Node print for
//! their objects. It says what each value's place means, and masks nothing.
//!
//! This is no parser, since the data may be broken, clipped, spread over lines, or behind a log's
//! prefix on each line.

mod bracket;
mod line;
mod schema;

use std::ops::Range;

use memchr::memmem;

use self::bracket::Bracket;
use self::line::LineScan;
use super::keys::{Key, Keys};

/// What starts a line of JSON in an event stream.
const EVENT_DATA: &[u8] = b"data:";

/// What its place says of a string or a number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Its place says nothing.
    Text,
    /// A key, or a word of the protocol. Only unmistakable secrets are masked in it.
    Name,
    /// It talks about secrets, as a schema does. It is searched like a name.
    Description,
    /// Part of a message's envelope, which pairing needs as it is.
    Envelope,
    /// The value of this kind of key.
    Value(Key),
    /// Somewhere inside the value of a secret key.
    InsideSecret,
}

/// A string, a number, or `true`, `false` or `null`.
pub struct Scalar {
    /// Where it stands, with any quotes.
    pub span: Range<usize>,
    /// The same without the quotes.
    pub content: Range<usize>,
    /// What its place says of it.
    pub role: Role,
    /// It is written and placed as in JSON, so its ends are certain. It is then searched only by
    /// its role, and left out of the search of the text around it.
    pub is_json: bool,
}

impl Scalar {
    /// Whether it has quotes.
    pub fn is_string(&self) -> bool {
        self.span != self.content
    }
}

/// The brackets that are open, from one line to the next.
#[derive(Clone, Default)]
pub struct Nesting {
    /// Outermost first.
    brackets: Vec<Bracket>,
    /// How many more are open than are followed.
    too_deep: usize,
    /// The JSON key whose value comes next.
    key: Option<Vec<u8>>,
    /// The last line did not end in a comma or another sign that more follows. Unless the next one
    /// closes a bracket or starts with a separator, the open brackets are forgotten.
    must_close: bool,
}

impl Nesting {
    /// The scalars of some whole lines, in order.
    pub fn scan(&mut self, text: &[u8], keys: &Keys) -> Vec<Scalar> {
        let mut scalars = Vec::new();
        let mut line_start = 0;
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            let trimmed = line.trim_ascii_end();
            let data = trimmed.strip_prefix(EVENT_DATA).unwrap_or(trimmed);
            if !data.is_empty() {
                let scan = LineScan {
                    nesting: self,
                    line: data,
                    offset: line_start + trimmed.len() - data.len(),
                    is_message: memmem::find(line, b"\"jsonrpc\"").is_some(),
                    keys,
                    scalars: &mut scalars,
                };
                scan.run();
            }
            line_start += line.len();
        }
        // These are indexes into the scalars, which the next call no longer has.
        for bracket in &mut self.brackets {
            bracket.early_value = None;
            bracket.early_key_parts.clear();
        }
        scalars
    }
}

/// Whether a word is a number, `true`, `false` or `null`.
fn is_json_scalar(word: &[u8]) -> bool {
    let is_number = matches!(word, [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..])
        && word.iter().all(|byte| b"0123456789.eE+-".contains(byte));
    is_number || matches!(word, b"true" | b"false" | b"null")
}
