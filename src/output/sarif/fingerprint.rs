//! Names each finding in a way that stays the same when the fault is recorded again.

use std::collections::HashMap;

use lazy_regex::regex;

use crate::analysis::rules::{Finding, own_frame};

const FNV_OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x0100_0000_01b3;

/// Gives each finding of one report a fingerprint of its own.
pub struct Fingerprints {
    server: String,
    /// How many findings have had each hash.
    counts: HashMap<u64, usize>,
}

impl Fingerprints {
    /// For the findings about the server of this name.
    pub fn new(server: String) -> Self {
        Self {
            server,
            counts: HashMap::new(),
        }
    }

    /// A hash of the fault, and a number that tells findings with the same hash apart.
    pub fn make(&mut self, finding: &Finding) -> String {
        let rule = finding.rule.id;
        let server = &self.server;
        let side = finding.side.describe();
        let fault = lasting_description(finding);
        self.of_words(&format!("{rule}\n{server}\n{side}\n{fault}"))
    }

    /// The same for words that stay the same from run to run.
    pub fn of_words(&mut self, words: &str) -> String {
        let hash = stable_hash(words);
        let count = self.counts.entry(hash).or_default();
        *count += 1;
        format!("{hash:016x}:{count}")
    }
}

/// The fault, without what differs from run to run.
fn lasting_description(finding: &Finding) -> String {
    let Some(frame) = own_frame(&finding.origin) else {
        return without_numbers(&finding.headline);
    };
    // `--blame` found the line that wrote. What it prints may differ each time, and so may its
    // number, so its function and its text name the fault.
    let source = frame.source.as_deref().unwrap_or("");
    format!("{} {source}", frame.function)
}

/// Takes out ids, times and sizes.
fn without_numbers(headline: &str) -> String {
    let number = regex!(
        r"(?x)
        [\w.-]* \d [\w.-]*                        # a word with a digit in it
        ( \x20 (µs|ms|s|min|B|KiB|MiB|GiB) \b )?  # and its unit
        "
    );
    number.replace_all(headline, "#").into_owned()
}

/// FNV-1a. The hashers at hand may give other values in another release or on another system.
fn stable_hash(text: &str) -> u64 {
    let mut hash = FNV_OFFSET_BASIS;
    for byte in text.bytes() {
        hash = (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME);
    }
    hash
}
