//! Secrets that were found once, and are looked for everywhere else.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use rustc_hash::FxHashMap;

use super::decoded::Decoded;
use super::{Certainty, Strictness, words};
use crate::protocol::mask;
use crate::protocol::mcp::{self, Revision};

/// A shorter secret would be found in ordinary text by chance.
const SHORTEST: usize = 6;
/// A secret of this length or more is masked where it is found, and not remembered.
const TOO_LONG: usize = 4096;
/// How many spellings are remembered in all.
const MOST: usize = 200_000;
/// To mask these everywhere would ruin the capture, and tell what the password is.
const COMMON_WORDS: &str =
    "password secret default example postgres localhost bearer client server stderr object";

/// Where a known secret is masked.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// It cannot be there by chance.
    Anywhere,
    /// It may be an ordinary word, so it is masked only as a whole word, and not in names or
    /// schemas.
    AsWord,
}

/// The secrets seen so far. Escapes are taken off the text that is searched, so only the spellings
/// that this does not undo are kept.
#[derive(Default)]
pub struct Known {
    secrets: HashMap<Vec<u8>, Reach>,
    /// The lengths of the secrets that start with these bytes.
    lengths: FxHashMap<[u8; SHORTEST], BTreeSet<usize>>,
}

impl Known {
    /// Remembers a secret in all its spellings. Returns whether it is new, and worth looking for.
    pub fn learn(&mut self, secret: &[u8], certainty: Certainty) -> bool {
        let Some(reach) = reach_of(secret, certainty) else {
            return false;
        };
        if !self.add(secret, reach) {
            return false;
        }
        // A form writes a space as a plus sign.
        let in_form = String::from_utf8_lossy(secret).replace(' ', "+");
        self.add(in_form.as_bytes(), reach);
        self.add(&Decoded::without_web_escapes(secret).text, reach);
        self.add(
            BASE64_STANDARD_NO_PAD.encode(secret).as_bytes(),
            Reach::AsWord,
        );
        true
    }

    /// Remembers one spelling, and returns whether it is new and there was room.
    fn add(&mut self, secret: &[u8], reach: Reach) -> bool {
        // A spelling of fewer than `SHORTEST` bytes is not kept.
        let Some(start) = secret.first_chunk() else {
            return false;
        };
        if self.secrets.len() >= MOST || self.secrets.contains_key(secret) {
            return false;
        }
        self.lengths.entry(*start).or_default().insert(secret.len());
        self.secrets.insert(secret.to_vec(), reach);
        true
    }

    /// How many spellings are remembered.
    pub fn count(&self) -> usize {
        self.secrets.len()
    }

    /// Whether this very text is a known secret.
    pub fn contains(&self, text: &[u8]) -> bool {
        self.secrets.contains_key(text)
    }

    /// Where known secrets stand in `text`, as they are or with escapes such as `\u0026`. The places
    /// may overlap.
    pub fn find(&self, text: &[u8], strictness: Strictness) -> Vec<Range<usize>> {
        if self.secrets.is_empty() {
            return Vec::new();
        }
        let mut found = self.find_as_written(text, strictness);
        if text.contains(&b'\\') {
            let decoded = Decoded::unescaped(text);
            for span in self.find_as_written(&decoded.text, strictness) {
                found.push(decoded.place(span));
            }
        }
        found
    }

    fn find_as_written(&self, text: &[u8], strictness: Strictness) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        let mut at = 0;
        while let Some(start) = text[at..].first_chunk() {
            match self.longest_at(text, at, start, strictness) {
                Some(span) => {
                    at = span.end;
                    found.push(span);
                }
                None => at += 1,
            }
        }
        found
    }

    /// The longest known secret at position `at`, where the text goes on with `start`.
    #[inline]
    fn longest_at(
        &self,
        text: &[u8],
        at: usize,
        start: &[u8; SHORTEST],
        strictness: Strictness,
    ) -> Option<Range<usize>> {
        let longest_first = self.lengths.get(start)?.iter().rev();
        longest_first
            .map(|length| at..at + length)
            .find(|span| self.stands_at(text, span, strictness))
    }

    /// Whether `span` holds a known secret that is to be masked there.
    fn stands_at(&self, text: &[u8], span: &Range<usize>, strictness: Strictness) -> bool {
        let Some(candidate) = text.get(span.clone()) else {
            return false;
        };
        match self.secrets.get(candidate) {
            None => false,
            Some(Reach::Anywhere) => true,
            Some(Reach::AsWord) => {
                strictness == Strictness::Everything && is_whole_word(text, span)
            }
        }
    }
}

/// Whether no letter or digit touches `span`, apart from that of an escaped newline.
fn is_whole_word(text: &[u8], span: &Range<usize>) -> bool {
    let before = &text[..span.start];
    let starts = before.ends_with(b"\\n") || !before.last().is_some_and(u8::is_ascii_alphanumeric);
    let ends = !text.get(span.end).is_some_and(u8::is_ascii_alphanumeric);
    starts && ends
}

/// Whether a secret equals a version or a method of MCP, which the rules must be able to read.
fn is_word_of_protocol(secret: &[u8]) -> bool {
    std::str::from_utf8(secret)
        .is_ok_and(|text| Revision::parse(text).is_some() || mcp::is_method(text))
}

/// Where a secret is to be looked for, if anywhere. The more it looks like ordinary text, the less
/// far.
fn reach_of(secret: &[u8], certainty: Certainty) -> Option<Reach> {
    let is_usable = (SHORTEST..TOO_LONG).contains(&secret.len())
        && !mask::is_mask(secret)
        && !words::is_placeholder(secret)
        && !words::is_in(COMMON_WORDS, secret)
        && !is_word_of_protocol(secret);
    if !is_usable {
        return None;
    }
    let is_unusual = words::is_long_and_unusual(secret);
    match certainty {
        Certainty::Sure if is_unusual => Some(Reach::Anywhere),
        Certainty::Sure if words::is_sentence(secret) => None,
        Certainty::Sure => Some(Reach::AsWord),
        Certainty::Guess if words::is_random(secret) => Some(Reach::Anywhere),
        Certainty::Guess if is_unusual => Some(Reach::AsWord),
        Certainty::Guess => None,
    }
}
