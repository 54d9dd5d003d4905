//! The one redactor. It masks secrets in place with as many bytes as they had, so that sizes, `Content-Length`
//! headers and the cutting into records all stay true, and a redacted capture keeps its verdict.

mod recognise;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use regex::bytes::Regex;
use serde::Deserialize;

use self::recognise::Strictness;
use crate::capture::store;
use crate::limits;
use crate::protocol::json::{Node, Tape, Type, unescape};

const SCHEMA_KEYS: [&str; 3] = ["inputSchema", "outputSchema", "requestedSchema"];
/// How many layers of JSON inside a string are opened.
const STRING_LAYERS: usize = 4;
const SECRETS_KEPT: usize = 10_000;

/// The user's own secrets, from redact.json in Tapline's home and from flags.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Custom {
    pub keys: Vec<String>,
    pub patterns: Vec<String>,
}

#[derive(Default)]
pub struct Redactor {
    keys: Vec<String>,
    patterns: Vec<Regex>,
    /// Secrets seen so far, which are masked wherever else they turn up.
    known: HashSet<Vec<u8>>,
    salt: RandomState,
    /// The last line was inside a PEM private key.
    in_key_block: bool,
    pub count: usize,
}

/// Whether a text has been through a redactor and lost something.
pub fn is_masked(text: &str) -> bool {
    text.contains("[redacted") || text.contains("****") || (!text.is_empty() && text.bytes().all(|byte| byte == b'*'))
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Plain,
    Secret,
    Schema,
    Headers,
}

impl Redactor {
    pub fn load(home: Option<&Path>, mut custom: Custom) -> Result<Self> {
        let file = home.map(Path::to_owned).or_else(|| store::home().ok()).map(|home| home.join("redact.json"));
        if let Some(file) = file.filter(|file| file.exists()) {
            let saved: Custom = crate::files::read_json(&file)?;
            custom.keys.extend(saved.keys);
            custom.patterns.extend(saved.patterns);
        }
        let compile = |pattern: &String| {
            Regex::new(pattern).with_context(|| format!("the pattern {pattern} is not a regular expression"))
        };
        let patterns = custom.patterns.iter().map(compile).collect::<Result<_>>()?;
        Ok(Self {
            keys: custom.keys.iter().map(|key| recognise::normalise(key.as_bytes())).collect(),
            patterns,
            ..Self::default()
        })
    }

    pub fn is_secret_key(&self, key: &[u8]) -> bool {
        recognise::is_secret_key(key, &self.keys)
    }

    /// Masks the secrets in one line, or in one HTTP body.
    pub fn mask(&mut self, line: &mut [u8]) {
        if !line.contains(&0) {
            return self.mask_bytes(line);
        }
        // UTF-16 is ASCII with zeros in between, as far as secrets go.
        let mut narrow: Vec<u8> = line.iter().copied().filter(|&byte| byte != 0).collect();
        self.mask_bytes(&mut narrow);
        line.iter_mut().filter(|byte| **byte != 0).zip(narrow).for_each(|(byte, masked)| *byte = masked);
    }

    pub fn mask_text(&mut self, text: &mut String) {
        let mut bytes = std::mem::take(text).into_bytes();
        self.mask(&mut bytes);
        *text = String::from_utf8_lossy(&bytes).into_owned();
    }

    /// Masks an HTTP header's value: all of it if the name says that it is a secret.
    pub fn mask_header(&mut self, name: &str, value: &mut String) {
        if !self.is_secret_key(name.as_bytes()) && !name.ends_with("-key") && !name.ends_with("-auth") {
            return self.mask_text(value);
        }
        let mut secret = value.split_off(recognise::scheme_length(value.as_bytes())).into_bytes();
        self.overwrite(&mut secret, false);
        value.push_str(&String::from_utf8_lossy(&secret));
    }

    /// Masks a command's arguments. Returns whether any changed.
    pub fn mask_command(&mut self, words: &mut [String]) -> bool {
        let (before, mut follows_flag) = (self.count, false);
        for word in words {
            let is_flag = word.starts_with('-');
            // An argument is one value to its end, whatever it contains.
            let assigned = word
                .split_once('=')
                .filter(|(key, _)| !key.contains([' ', '/', '"']) && self.is_secret_key(key.as_bytes()));
            let value_at = if follows_flag && !is_flag { Some(0) } else { assigned.map(|(key, _)| key.len() + 1) };
            follows_flag =
                is_flag && !word.starts_with("--no-") && !word.contains('=') && self.is_secret_key(word.as_bytes());
            match value_at.filter(|&at| at < word.len()) {
                Some(at) => {
                    let mut secret = word.split_off(at).into_bytes();
                    self.overwrite(&mut secret, false);
                    word.push_str(&String::from_utf8_lossy(&secret));
                }
                None => self.mask_text(word),
            }
        }
        self.count > before
    }

    fn mask_bytes(&mut self, line: &mut [u8]) {
        let mut found = self.find(line, Strictness::Everything, STRING_LAYERS);
        found.extend(recognise::key_block(line, &mut self.in_key_block));
        found.sort_by_key(|secret| (secret.start, std::cmp::Reverse(secret.end)));
        let mut done = 0;
        for secret in found {
            let (start, is_quoted) = (secret.start.max(done), line[..secret.start].ends_with(b"\""));
            if start < secret.end {
                self.overwrite(&mut line[start..secret.end], !is_quoted);
                done = secret.end;
            }
        }
    }

    /// `keep_number` makes digits stay a number, so that JSON stays JSON.
    fn overwrite(&mut self, secret: &mut [u8], keep_number: bool) {
        let is_number = keep_number
            && secret.iter().any(u8::is_ascii_digit)
            && secret.iter().all(|byte| b"0123456789.-".contains(byte));
        if secret.starts_with(b"[redacted") || secret.iter().all(|&byte| byte == if is_number { b'9' } else { b'*' }) {
            return;
        }
        self.count += 1;
        self.remember(secret);
        // Equal secrets get equal masks and others do not, which rules that compare values rely on.
        let tagged = format!("[redacted:{:04x}]", self.salt.hash_one(&*secret) as u16);
        let label = [tagged.as_str(), "[redacted]"]
            .into_iter()
            .find(|label| label.len() <= secret.len() && !is_number)
            .unwrap_or("");
        secret.fill(if is_number { b'9' } else { b'*' });
        secret[..label.len()].copy_from_slice(label.as_bytes());
    }

    fn remember(&mut self, secret: &[u8]) {
        // A plain word that happens to be a password would be masked all over the capture.
        let is_distinctive = secret.len() >= 16
            || (secret.len() >= 6
                && !secret.iter().all(u8::is_ascii_alphabetic)
                && !secret.iter().all(u8::is_ascii_digit));
        if is_distinctive && secret.len() < 4096 && self.known.len() < SECRETS_KEPT {
            self.known.insert(secret.to_vec());
        }
    }

    fn find(&self, text: &[u8], strictness: Strictness, layers: usize) -> Vec<Range<usize>> {
        let start = text
            .iter()
            .position(|byte| b"{[".contains(byte))
            .filter(|_| layers > 0 && strictness == Strictness::Everything);
        let end = text.iter().rposition(|byte| b"}]".contains(byte));
        let mut tape = Tape::default();
        if let Some((start, end)) = start.zip(end)
            && let Some(inner) = text.get(start..=end).map(crate::text::same_length_text)
            && let Ok(json) = tape.parse(&inner)
            && json.extent() > 2
        {
            let shifted = |found: Vec<Range<usize>>, by: usize| {
                found.into_iter().map(move |secret| secret.start + by..secret.end + by)
            };
            let mut found = self.find_in_text(&text[..start], strictness);
            found.extend(shifted(self.find_in_json(json, layers), start));
            found.extend(shifted(self.find_in_text(&text[end + 1..], strictness), end + 1));
            return found;
        }
        self.find_in_text(text, strictness)
    }

    fn find_in_text(&self, text: &[u8], strictness: Strictness) -> Vec<Range<usize>> {
        if text.contains(&0x1b) {
            let (plain, places) = recognise::without_colour(text);
            let found = self.find_in_text(&plain, strictness).into_iter().filter(|secret| !secret.is_empty());
            return found.map(|secret| places[secret.start]..places[secret.end - 1] + 1).collect();
        }
        let mut found = recognise::secrets(text, strictness, &self.keys, &self.known);
        found.extend(self.patterns.iter().flat_map(|pattern| pattern.find_iter(text)).map(|hit| hit.range()));
        found
    }

    fn find_in_json(&self, root: Node, layers: usize) -> Vec<Range<usize>> {
        let (mut found, mut pending) = (Vec::new(), vec![(root, Within::Plain)]);
        let is_message = root.get("jsonrpc").is_some();
        while let Some((node, context)) = pending.pop() {
            for (key, value) in node.members() {
                let name = key.as_str().unwrap_or_default();
                if is_message && node.span() == root.span() && matches!(&*name, "jsonrpc" | "id" | "method") {
                    continue;
                }
                found.extend(self.find_in_string(key, Strictness::Unmistakable, 0));
                pending.push((
                    value,
                    match context {
                        Within::Secret | Within::Schema => context,
                        _ if SCHEMA_KEYS.contains(&&*name) => Within::Schema,
                        _ if self.is_secret_key(name.as_bytes()) => Within::Secret,
                        _ if name == "tokens"
                            && value.items().all(|item| item.kind() == Type::String)
                            && value.kind() == Type::Array =>
                        {
                            Within::Secret
                        }
                        _ if name == "headers" => Within::Headers,
                        // As in {"name":"API_KEY","value":"…"}.
                        _ if name == "value"
                            && node.extent() < 12
                            && ["name", "key"]
                                .iter()
                                .filter_map(|key| node.text_at(key))
                                .any(|name| self.is_secret_key(name.as_bytes())) =>
                        {
                            Within::Secret
                        }
                        _ => Within::Plain,
                    },
                ));
            }
            // In a list of arguments, or a header's pair, a value follows its name.
            let mut is_named = false;
            for item in node.items() {
                pending.push((item, if is_named { Within::Secret } else { context }));
                is_named = item.as_str().is_some_and(|name| {
                    (context == Within::Headers || name.starts_with('-')) && self.is_secret_key(name.as_bytes())
                });
            }
            let span = node.span();
            match (node.kind(), context) {
                (Type::String, Within::Secret) => {
                    found.push(span.start + 1 + recognise::scheme_length(&node.raw().as_bytes()[1..])..span.end - 1);
                }
                (Type::Number, Within::Secret) if span.len() >= 4 && !node.raw().contains(['e', 'E']) => {
                    found.push(span)
                }
                (Type::String, Within::Schema) => {
                    found.extend(self.find_in_string(node, Strictness::Unmistakable, layers))
                }
                (Type::String, _) => found.extend(self.find_in_string(node, Strictness::Everything, layers)),
                _ => {}
            }
        }
        found
    }

    /// Looks at what a string says, and gives the places of the escaped text that says it.
    fn find_in_string(&self, string: Node, strictness: Strictness, layers: usize) -> Vec<Range<usize>> {
        let (raw, start) = (&string.raw()[1..string.raw().len() - 1], string.span().start + 1);
        let mut escapes = vec![(0, 0)];
        let text = unescape(raw, |read, written| escapes.push((written, read)));
        let place = |at: usize| {
            let (written, read) = escapes[escapes.partition_point(|(written, _)| *written <= at) - 1];
            start + read + (at - written)
        };
        let mut found = self.find(text.as_bytes(), strictness, layers.saturating_sub(1));
        found.extend(recognise::key_block(text.as_bytes(), &mut false));
        let whole =
            found.into_iter().map(|secret| text.floor_char_boundary(secret.start)..text.ceil_char_boundary(secret.end));
        whole.map(|secret| place(secret.start)..place(secret.end)).collect()
    }
}

/// Redacts a stream. A secret may be cut anywhere, so an unfinished line is held back.
#[derive(Default)]
pub struct LineRedactor {
    held: Vec<u8>,
    in_key_block: bool,
}

impl LineRedactor {
    /// The lines that these bytes complete, masked.
    pub fn push(&mut self, redactor: &mut Redactor, bytes: &[u8]) -> Vec<u8> {
        let whole = match memchr::memrchr(b'\n', bytes) {
            Some(newline) => newline + 1,
            None if self.held.len() > limits::MESSAGE_BYTES => bytes.len(),
            None => 0,
        };
        self.held.extend_from_slice(&bytes[..whole]);
        let lines = if whole > 0 { self.finish(redactor) } else { Vec::new() };
        self.held.extend_from_slice(&bytes[whole..]);
        lines
    }

    /// All that is held, masked.
    pub fn finish(&mut self, redactor: &mut Redactor) -> Vec<u8> {
        let mut lines = std::mem::take(&mut self.held);
        redactor.in_key_block = self.in_key_block;
        lines.split_inclusive_mut(|&byte| byte == b'\n').for_each(|line| redactor.mask(line));
        self.in_key_block = std::mem::take(&mut redactor.in_key_block);
        lines
    }
}
