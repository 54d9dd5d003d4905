//! Secrets that were found once, and are looked for everywhere else.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use base64::prelude::*;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, percent_encode};
use rustc_hash::FxHashMap;

use super::{Certainty, Strictness, mask, words};

/// A shorter secret would be found in ordinary text by chance.
const SHORTEST: usize = 6;
const LONGEST: usize = 4096;
const MOST: usize = 200_000;
/// To mask these everywhere would ruin the capture, and tell what the password is.
const COMMON_WORDS: &str =
    "password secret default example postgres localhost bearer client server stderr object";
const IN_URLS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// It cannot be there by chance.
    Anywhere,
    /// It may be an ordinary word, so names and schemas keep it.
    AsWord,
}

/// The secrets seen so far, each in the spellings that logs and URLs give it.
#[derive(Default)]
pub struct Known {
    secrets: HashMap<Vec<u8>, Reach>,
    /// The lengths of the secrets that start with these bytes.
    lengths: FxHashMap<[u8; SHORTEST], BTreeSet<usize>>,
}

impl Known {
    /// Returns whether the secret is new, and worth looking for.
    pub fn learn(&mut self, secret: &[u8], certainty: Certainty) -> bool {
        let Some(reach) = reach_of(secret, certainty) else {
            return false;
        };
        if !self.add(secret, reach) {
            return false;
        }
        let in_url = percent_encode(secret, IN_URLS).to_string();
        self.add(in_url.as_bytes(), reach);
        self.add(in_url.replace("%20", "+").as_bytes(), reach);
        self.add(&percent_decode(secret).collect::<Vec<u8>>(), reach);
        let quoted = serde_json::Value::from(String::from_utf8_lossy(secret)).to_string();
        self.add(&quoted.as_bytes()[1..quoted.len() - 1], reach);
        self.add(
            BASE64_STANDARD_NO_PAD.encode(secret).as_bytes(),
            Reach::AsWord,
        );
        true
    }

    fn add(&mut self, secret: &[u8], reach: Reach) -> bool {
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

    /// Whether this very text is a known secret.
    pub fn contains(&self, text: &[u8]) -> bool {
        self.secrets.contains_key(text)
    }

    /// Where known secrets stand in `text`.
    pub fn find(&self, text: &[u8], strictness: Strictness) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        if self.secrets.is_empty() {
            return found;
        }
        let mut at = 0;
        while let Some(start) = text[at..].first_chunk() {
            let lengths = self.lengths.get(start).into_iter().flatten().rev();
            match lengths
                .map(|length| at..at + length)
                .find(|span| self.stands_at(text, span, strictness))
            {
                Some(span) => {
                    at = span.end;
                    found.push(span);
                }
                None => at += 1,
            }
        }
        found
    }

    fn stands_at(&self, text: &[u8], span: &Range<usize>, strictness: Strictness) -> bool {
        match text
            .get(span.clone())
            .and_then(|candidate| self.secrets.get(candidate))
        {
            None => false,
            Some(Reach::Anywhere) => true,
            Some(Reach::AsWord) => {
                let before = &text[..span.start];
                let starts = before.ends_with(b"\\n")
                    || !before.last().is_some_and(u8::is_ascii_alphanumeric);
                let ends = !text.get(span.end).is_some_and(u8::is_ascii_alphanumeric);
                strictness == Strictness::Everything && starts && ends
            }
        }
    }
}

fn reach_of(secret: &[u8], certainty: Certainty) -> Option<Reach> {
    let is_usable = (SHORTEST..LONGEST).contains(&secret.len())
        && !mask::is_mask(secret)
        && !words::is_placeholder(secret)
        && !words::is_in(COMMON_WORDS, secret);
    if !is_usable {
        return None;
    }
    let is_unusual = words::is_unusual(secret);
    match certainty {
        Certainty::Sure if secret.len() >= 8 && is_unusual => Some(Reach::Anywhere),
        Certainty::Sure if words::is_sentence(secret) => None,
        Certainty::Sure => Some(Reach::AsWord),
        Certainty::Guess if words::is_random(secret) => Some(Reach::Anywhere),
        Certainty::Guess if secret.len() >= 8 && is_unusual => Some(Reach::AsWord),
        Certainty::Guess => None,
    }
}
