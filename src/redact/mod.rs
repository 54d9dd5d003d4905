//! The one redactor. It masks secrets in place with as many bytes as they had, so that sizes, `Content-Length`
//! headers and the cutting into records all stay true, and a redacted capture keeps its verdict.
//!
//! It has no regular expressions but the user's: every start of the shim masks its command, and to compile them would
//! take longer than the rest of the start.

mod decoded;
mod indented;
mod keys;
mod known;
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
use base64::prelude::*;
use regex::bytes::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};
pub use stream::{Lines, StreamRedactor};
pub use writes::Writes;

use self::keys::{Key, Keys};
use self::known::Known;
use self::search::{Context, Found, Search};

/// The fields by which a capture is read. They hold nothing of the traffic.
const FORMAT_FIELDS: &str = "tapline started transport os writer options masked exported misfits \
    t from conn session event status method during wall change answered signal code";

/// The user's own secrets, from redact.json in Tapline's home and from flags.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Custom {
    pub keys: Vec<String>,
    pub patterns: Vec<String>,
}

/// Finds and masks secrets, and remembers them so as to mask them wherever else they turn up.
#[derive(Default)]
pub struct Redactor {
    keys: Keys,
    patterns: Vec<Regex>,
    known: Known,
    salt: RandomState,
    /// How many secrets have been masked.
    pub count: usize,
}

/// What is looked for in a text.
#[derive(Clone, Copy, PartialEq)]
enum Strictness {
    Everything,
    /// Only what is a secret by its own look, for text that talks about secrets, such as a schema.
    Unmistakable,
    /// Only the user's patterns.
    Custom,
}

/// Whether what is masked is a secret for sure. A guess is looked for elsewhere only if it is unusual.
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

impl Redactor {
    /// A redactor with these secrets of the user's, and those in redact.json.
    pub fn load(home: Option<&Path>, mut custom: Custom) -> Result<Self> {
        let file = home.map(|home| home.join("redact.json"));
        if let Some(file) = file.filter(|file| file.exists()) {
            let saved: Custom = crate::base::files::read_json(&file)?;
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

    /// Masks the secrets in a text that stands alone, such as an HTTP body.
    pub fn mask(&mut self, text: &mut [u8]) {
        self.mask_lines(text, &mut Context::default());
    }

    /// Like [`Self::mask`].
    pub fn mask_text(&mut self, text: &mut String) {
        let mut bytes = std::mem::take(text).into_bytes();
        self.mask(&mut bytes);
        *text = String::from_utf8_lossy(&bytes).into_owned();
    }

    /// Masks an HTTP header's value: all of it if the name says that it is a secret.
    pub fn mask_header(&mut self, name: &str, value: &mut String) {
        // MCP writes a value that is not plain ASCII in base64.
        let encoded = value
            .strip_prefix("=?base64?")
            .and_then(|rest| rest.strip_suffix("?="));
        let decoded = encoded
            .and_then(|encoded| String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok());
        if let Some(mut decoded) = decoded {
            self.mask_value(self.keys.judge_header(name.as_bytes()), &mut decoded, 0);
            *value = format!("=?base64?{}?=", BASE64_STANDARD.encode(decoded));
        } else {
            self.mask_value(self.keys.judge_header(name.as_bytes()), value, 0);
        }
    }

    /// Masks a command's arguments. Returns whether any changed.
    pub fn mask_command(&mut self, words: &mut [String]) -> bool {
        let before = self.count;
        let mut flag = Key::Plain;
        for word in words {
            let last_flag = std::mem::take(&mut flag);
            let is_flag = word.starts_with('-');
            // An argument is one value to its end, whatever it contains.
            match word.split_once('=') {
                _ if last_flag != Key::Plain && !is_flag => self.mask_value(last_flag, word, 0),
                Some((name, _)) if !name.contains([' ', '/', '"']) && name != "PWD" => {
                    let (key, start) = (self.keys.judge(name.as_bytes()), name.len() + 1);
                    self.mask_value(key, word, start);
                }
                None if is_flag && !word.starts_with("--no-") => {
                    flag = self.keys.judge(word.as_bytes());
                    self.mask_text(word);
                }
                _ => self.mask_text(word),
            }
        }
        self.count > before
    }

    /// Masks a record of a capture, but for the fields by which it is read.
    pub fn mask_record(&mut self, record: &mut Map<String, Value>) {
        for (name, value) in record {
            let is_scalar = !value.is_object() && !value.is_array();
            let is_format = FORMAT_FIELDS.split_whitespace().any(|field| field == name);
            if is_format && (is_scalar || matches!(name.as_str(), "options" | "misfits")) {
                continue;
            }
            if name == "headers"
                && let Ok(mut headers) = Vec::<(String, String)>::deserialize(&*value)
            {
                headers
                    .iter_mut()
                    .for_each(|(name, value)| self.mask_header(name, value));
                *value = serde_json::json!(headers);
                continue;
            }
            let mut member = serde_json::json!({name: value}).to_string();
            self.mask_text(&mut member);
            let masked: Map<String, Value> = serde_json::from_str(&member).unwrap_or_default();
            *value = masked.into_values().next().unwrap_or_default();
        }
    }

    /// Masks all of `text` from `start` on if that is a secret under this key, and else what secrets it holds.
    fn mask_value(&mut self, key: Key, text: &mut String, start: usize) {
        let start = start + words::scheme_length(&text.as_bytes()[start..]);
        if !key.hides(&text.as_bytes()[start..]) {
            return self.mask_text(text);
        }
        let mut secret = text.split_off(start).into_bytes();
        let mut search = Search::new(self);
        search.note(
            &secret,
            if key >= Key::Secret {
                Certainty::Sure
            } else {
                Certainty::Guess
            },
        );
        self.learn(search.secrets);
        self.cover(&mut secret, false);
        text.push_str(&String::from_utf8_lossy(&secret));
    }

    /// Masks the next whole lines of a stream.
    fn mask_lines(&mut self, lines: &mut [u8], context: &mut Context) {
        if !lines.contains(&0) {
            return self.mask_narrow(lines, context);
        }
        // UTF-16 is ASCII with zeros in between, as far as secrets go.
        let mut narrow: Vec<u8> = lines.iter().copied().filter(|&byte| byte != 0).collect();
        self.mask_narrow(&mut narrow, context);
        for (byte, masked) in lines.iter_mut().filter(|byte| **byte != 0).zip(narrow) {
            *byte = masked;
        }
    }

    fn mask_narrow(&mut self, lines: &mut [u8], context: &mut Context) {
        let mut earlier = context.clone();
        let mut search = Search::new(self);
        let mut found = search.lines(lines, context, Strictness::Everything);
        // A new secret may stand in these very lines a second time.
        if self.learn(search.secrets) {
            found = Search::new(self).lines(lines, &mut earlier, Strictness::Everything);
        }
        for Found { span, is_number } in merged(found) {
            self.cover(&mut lines[span], is_number);
        }
    }

    /// Returns whether any of the secrets is new.
    fn learn(&mut self, secrets: Vec<(Vec<u8>, Certainty)>) -> bool {
        let mut has_learned = false;
        for (secret, certainty) in secrets {
            has_learned |= self.known.learn(&secret, certainty);
        }
        has_learned
    }

    fn cover(&mut self, secret: &mut [u8], is_number: bool) {
        if mask::is_mask(secret) || (is_number && secret.iter().all(|&digit| digit == b'9')) {
            return;
        }
        self.count += 1;
        if is_number {
            secret.fill(b'9');
        } else {
            let tag = self.salt.hash_one(&*secret) as u16;
            mask::cover_text(secret, tag);
        }
    }
}

/// The places in order, with those that overlap joined.
fn merged(mut found: Vec<Found>) -> Vec<Found> {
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
