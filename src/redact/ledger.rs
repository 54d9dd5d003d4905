//! The list of what has been masked, for a person to check before sharing. It holds no secret.

use rustc_hash::FxHashMap;

use super::words::{is_word, run_back};
use crate::base::text;

/// How far before a secret the word that announces it is looked for.
const LABEL_REACH: usize = 24;
const LONGEST_LABEL: usize = 40;
/// Further secrets are masked, but not listed.
const MOST_SECRETS: usize = 1000;

/// One secret, with all its occurrences.
#[derive(Clone, Debug, PartialEq)]
pub struct Masked {
    /// The key or other word that stands before it where it first appears. It may be empty.
    pub label: String,
    /// In bytes.
    pub length: usize,
    /// How often it was masked.
    pub count: usize,
}

impl Masked {
    /// Such as `after "password": 14 bytes, 2 times`.
    pub fn describe(&self) -> String {
        let place = match &*self.label {
            "" => "on its own".to_owned(),
            label => format!("after \"{label}\""),
        };
        let length = text::plural(self.length, "byte");
        match self.count {
            1 => format!("{place}: {length}"),
            count => format!("{place}: {length}, {count} times"),
        }
    }
}

/// The secrets in the order of their first appearance.
#[derive(Default)]
pub struct Ledger {
    /// What has been masked so far.
    pub masked: Vec<Masked>,
    index_by_hash: FxHashMap<u64, usize>,
}

impl Ledger {
    /// Counts an occurrence of the secret with this hash. `before` is what leads up to it, with its
    /// own secrets masked already.
    pub(super) fn add(&mut self, hash: u64, length: usize, before: &[u8]) {
        if let Some(&index) = self.index_by_hash.get(&hash) {
            self.masked[index].count += 1;
        } else if self.masked.len() < MOST_SECRETS {
            self.index_by_hash.insert(hash, self.masked.len());
            self.masked.push(Masked {
                label: last_word(before),
                length,
                count: 1,
            });
        }
    }
}

fn last_word(before: &[u8]) -> String {
    let end = run_back(before, before.len(), |byte| {
        !is_word(byte) && *byte != b'\n'
    });
    if before.len() - end > LABEL_REACH {
        return String::new();
    }
    text::clip(&before[run_back(before, end, is_word)..end], LONGEST_LABEL)
}
