//! The one redactor. It masks secrets in place with as many bytes as they had, so that sizes,
//! `Content-Length` headers and the cutting into records all stay true, and a redacted capture
//! keeps its verdict. It knows nothing of sessions or rules.
//!
//! It has no regular expressions but the user's and an export's: every start of the shim masks its
//! command, and to compile them would take longer than the rest of the start.

mod decoded;
mod home;
mod indented;
mod keys;
mod known;
mod ledger;
mod markup;
mod mask;
mod nesting;
mod private_key;
mod search;
mod shapes;
mod stream;
#[cfg(test)]
mod tests;
mod values;
mod words;
mod writes;

use std::cmp::Reverse;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context as _, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
pub use home::Home;
pub use ledger::{Ledger, Masked};
use regex::bytes::Regex;
use serde::Deserialize;
use serde_json::{Map, Value, json};
pub use stream::{Lines, StreamRedactor};
pub use writes::Writes;

use self::keys::{Key, Keys};
use self::known::Known;
use self::search::{Context, Found, Search};
use crate::base::files;
use crate::protocol::mask::is_mask;

/// The fields by which a capture is read. They hold nothing of the traffic.
const FORMAT_FIELDS: &str = "tapline started transport os writer options masked exported misfits \
    excerpt imported t from conn session relay event status method during wall change answered signal code";

/// What MCP puts around a header's value that it writes in base64, since it is not plain ASCII.
const ENCODED_START: &str = "=?base64?";
const ENCODED_END: &str = "?=";

/// The user's own secrets, from redact.json in Tapline's home and from flags.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Custom {
    /// More keys whose values are secret.
    pub keys: Vec<String>,
    /// Regular expressions whose matches are secret.
    pub patterns: Vec<String>,
}

/// Finds and masks secrets, and remembers them so as to mask them wherever else they turn up.
#[derive(Default)]
pub struct Redactor {
    keys: Keys,
    patterns: Vec<Regex>,
    known: Known,
    /// Makes the tags of masks differ from run to run, so that a tag cannot confirm a guess.
    salt: RandomState,
    /// How many secrets have been masked.
    pub count: usize,
    /// Which they were, if anybody wants to know.
    pub ledger: Option<Ledger>,
    /// The folders whose names are masked too. They do not count as secrets.
    pub homes: Vec<Home>,
}

/// What is looked for in a text.
#[derive(Clone, Copy, PartialEq)]
enum Strictness {
    /// Every kind of secret.
    Everything,
    /// Only what is a secret by its own look, for text that talks about secrets, such as a schema.
    Unmistakable,
    /// Only the user's patterns.
    Custom,
}

/// Whether what is masked is a secret for sure. A guess is looked for elsewhere only if it is
/// unusual.
#[derive(Clone, Copy, PartialEq)]
enum Certainty {
    Sure,
    Guess,
}

/// A secret in a line of text.
struct Hit {
    span: Range<usize>,
    certainty: Certainty,
}

impl Hit {
    fn guess(span: Range<usize>) -> Self {
        Self {
            span,
            certainty: Certainty::Guess,
        }
    }
}

impl Redactor {
    /// A redactor with these secrets of the user's, and those in redact.json.
    pub fn load(home: Option<&Path>, mut custom: Custom) -> Result<Self> {
        let file = home.map(|home| home.join("redact.json"));
        if let Some(file) = file
            && file.exists()
        {
            let saved: Custom = files::read_json(&file)?;
            custom.keys.extend(saved.keys);
            custom.patterns.extend(saved.patterns);
        }
        let compile = |pattern: &String| {
            Regex::new(pattern)
                .with_context(|| format!("the pattern {pattern} is not a regular expression"))
        };
        let patterns = custom.patterns.iter().map(compile).collect::<Result<_>>()?;
        Ok(Self {
            keys: Keys::with(&custom.keys),
            patterns,
            ..Self::default()
        })
    }

    /// A number that grows as secrets are learned. While it stays the same, so does each text's mask.
    pub fn knowledge(&self) -> usize {
        self.known.count()
    }

    /// Masks the secrets in a text that stands alone, such as an HTTP body.
    pub fn mask(&mut self, text: &mut [u8]) {
        self.mask_lines(text, &mut Context::default());
    }

    /// Like [`Self::mask`], for a string.
    pub fn mask_text(&mut self, text: &mut String) {
        let mut bytes = std::mem::take(text).into_bytes();
        self.mask(&mut bytes);
        *text = String::from_utf8_lossy(&bytes).into_owned();
    }

    /// Masks an HTTP header's value: all of it if the name says that it is a secret.
    pub fn mask_header(&mut self, name: &str, value: &mut String) {
        let key = self.keys.judge_header(name.as_bytes());
        let Some(mut decoded) = decode_header(value) else {
            self.mask_value(key, name, value, 0);
            return;
        };
        self.mask_value(key, name, &mut decoded, 0);
        let encoded = BASE64_STANDARD.encode(decoded);
        *value = format!("{ENCODED_START}{encoded}{ENCODED_END}");
    }

    /// Masks a command's arguments. Returns whether any changed.
    pub fn mask_command(&mut self, words: &mut [String]) -> bool {
        let before = self.count;
        let mut flag = Key::Plain;
        for word in words {
            flag = self.mask_argument(word, flag);
        }
        self.count > before
    }

    /// Masks one argument, given what a flag before it says. Returns what this one says of the
    /// next.
    ///
    /// An argument is one value to its end, whatever it contains.
    fn mask_argument(&mut self, word: &mut String, last_flag: Key) -> Key {
        let is_flag = word.starts_with('-');
        if last_flag != Key::Plain && !is_flag {
            self.mask_value(last_flag, "flag", word, 0);
            return Key::Plain;
        }
        let mut flag = Key::Plain;
        match word.split_once('=') {
            // As in `--token=x` or `TOKEN=x`, but not a URL, a script or the shell's working
            // folder.
            Some((name, _)) if !name.contains([' ', '/', '"']) && name != "PWD" => {
                let key = self.keys.judge(name.as_bytes());
                let value_start = name.len() + 1;
                let name = name.to_owned();
                self.mask_value(key, &name, word, value_start);
            }
            // A flag such as `--no-auth` takes no value.
            None if is_flag && !word.starts_with("--no-") => {
                flag = self.keys.judge(word.as_bytes());
                self.mask_text(word);
            }
            _ => self.mask_text(word),
        }
        flag
    }

    /// Masks a record of a capture, but for the fields by which it is read.
    pub fn mask_record(&mut self, record: &mut Map<String, Value>) {
        for (name, value) in record {
            if !is_format_field(name, value) {
                *value = self.masked_field(name, value);
            }
        }
    }

    /// The value of a record's field, masked.
    fn masked_field(&mut self, name: &str, value: &Value) -> Value {
        if name == "headers"
            && let Ok(mut headers) = Vec::<(String, String)>::deserialize(value)
        {
            for (name, value) in &mut headers {
                self.mask_header(name, value);
            }
            return json!(headers);
        }
        // It is masked together with its name, which may say that it is a secret.
        let mut member = json!({name: value}).to_string();
        self.mask_text(&mut member);
        let masked: Map<String, Value> = serde_json::from_str(&member).unwrap_or_default();
        masked.into_values().next().unwrap_or_default()
    }

    /// Masks all of `text` from `start` on if that is a secret under this key, and else what
    /// secrets it holds. `start` is past the `NAME=` of an argument, or 0 for a text that is all
    /// value.
    fn mask_value(&mut self, key: Key, name: &str, text: &mut String, start: usize) {
        let start = start + words::scheme_length(&text.as_bytes()[start..]);
        let value = &text.as_bytes()[start..];
        if !key.hides(value) || words::is_no_credential(value) {
            self.mask_text(text);
            return;
        }
        let mut secret = text.split_off(start).into_bytes();
        let mut search = Search::new(self);
        // Nothing is searched here: this collects the secret and its parts, to be learned.
        search.note(&secret, key.certainty());
        self.learn(search.secrets);
        self.cover_text(&mut secret, name.as_bytes());
        text.push_str(&String::from_utf8_lossy(&secret));
    }

    /// Masks the next whole lines of a stream.
    fn mask_lines(&mut self, lines: &mut [u8], context: &mut Context) {
        if !lines.contains(&0) {
            self.mask_narrow(lines, context);
            return;
        }
        // UTF-16 is ASCII with zeros in between, as far as secrets go.
        let mut narrow: Vec<u8> = lines.iter().copied().filter(|&byte| byte != 0).collect();
        self.mask_narrow(&mut narrow, context);
        for (byte, masked) in lines.iter_mut().filter(|byte| **byte != 0).zip(narrow) {
            *byte = masked;
        }
    }

    /// Masks lines that have no zero bytes.
    fn mask_narrow(&mut self, lines: &mut [u8], context: &mut Context) {
        // The search moves `context` on, and a second one must start where the first did.
        let mut earlier = context.clone();
        let mut search = Search::new(self);
        let mut found = search.lines(lines, context, Strictness::Everything);
        // A new secret may stand in these very lines a second time.
        if self.learn(search.secrets) {
            found = Search::new(self).lines(lines, &mut earlier, Strictness::Everything);
        }
        for Found { span, is_number } in merged(found) {
            let (before, rest) = lines.split_at_mut(span.start);
            if is_number {
                self.cover_number(&mut rest[..span.len()], before);
            } else {
                self.cover_text(&mut rest[..span.len()], before);
            }
        }
        for home in &self.homes {
            home.mask(lines);
        }
    }

    /// Remembers secrets, and returns whether any is new.
    fn learn(&mut self, secrets: Vec<(Vec<u8>, Certainty)>) -> bool {
        let mut has_learned = false;
        for (secret, certainty) in secrets {
            has_learned |= self.known.learn(&secret, certainty);
        }
        has_learned
    }

    /// Overwrites a secret and counts it, unless it is a mask already. `before` leads up to it.
    fn cover_text(&mut self, secret: &mut [u8], before: &[u8]) {
        if is_mask(secret) {
            return;
        }
        let tag = self.note_masked(secret, before) as u16;
        mask::cover_text(secret, tag);
    }

    /// The same for a number, which stays one.
    fn cover_number(&mut self, secret: &mut [u8], before: &[u8]) {
        if is_mask(secret) || secret.iter().all(|&digit| digit == b'9') {
            return;
        }
        self.note_masked(secret, before);
        secret.fill(b'9');
    }

    /// Counts and lists a secret, and returns its hash.
    fn note_masked(&mut self, secret: &[u8], before: &[u8]) -> u64 {
        let hash = self.salt.hash_one(secret);
        self.count += 1;
        if let Some(ledger) = &mut self.ledger {
            ledger.add(hash, secret.len(), before);
        }
        hash
    }
}

/// What a header's value says, if MCP wrote it in base64.
fn decode_header(value: &str) -> Option<String> {
    let encoded = value
        .strip_prefix(ENCODED_START)?
        .strip_suffix(ENCODED_END)?;
    String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()
}

/// Whether a record's field is one of [`FORMAT_FIELDS`]. Another writer may keep its own data under
/// such a name.
fn is_format_field(name: &str, value: &Value) -> bool {
    let is_scalar = !value.is_object() && !value.is_array();
    let has_our_form = is_scalar || matches!(name, "options" | "misfits");
    has_our_form && FORMAT_FIELDS.split_whitespace().any(|field| field == name)
}

/// The places in order, with those that overlap joined.
fn merged(mut found: Vec<Found>) -> Vec<Found> {
    // The first of an overlap decides how it is masked: the longest, and of equal ones a number.
    found.sort_by_key(|found| (found.span.start, Reverse(found.span.end), !found.is_number));
    let mut merged: Vec<Found> = Vec::new();
    for next in found {
        match merged.last_mut() {
            Some(last) if next.span.start < last.span.end => {
                last.span.end = last.span.end.max(next.span.end)
            }
            _ => merged.push(next),
        }
    }
    merged
}
