//! Tells a text whose ids and times have changed from one that says something else.

use lazy_regex::{regex, regex_is_match};
use serde_json::Value;

/// A shorter run of hex digits is too often a word, a code or a quantity.
const SHORTEST_ID: usize = 6;

/// Whether two texts are the same but for generated ids and times of day. A value that is one word
/// has a path of its own, and so is left to that.
pub fn differ_only_in_stamps(old: &Value, new: &Value) -> bool {
    let (Some(old), Some(new)) = (old.as_str(), new.as_str()) else {
        return false;
    };
    if !old.contains(char::is_whitespace) {
        return false;
    }
    let mut new_words = words(new);
    let all_match = words(old).all(|old| {
        new_words
            .next()
            .is_some_and(|new| old == new || are_times(old, new) || are_ids(old, new))
    });
    all_match && new_words.next().is_none()
}

/// A time or a UUID is one word, and so is each character between words.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let word = regex!(
        r"(?xs) ([0-9]{4}-[0-9]{2}-[0-9]{2}[T\x20])? [0-9]{1,2}:[0-9]{2}:[0-9]{2} (\.[0-9]+)?
        | [[:xdigit:]]{8} (-[[:xdigit:]]{4}){3} -[[:xdigit:]]{12}
        | [[:alnum:]]+ | ."
    );
    word.find_iter(text).map(|found| found.as_str())
}

fn are_times(old: &str, new: &str) -> bool {
    let is_time = |word: &str| word.len() > 1 && word.contains(':');
    is_time(old) && is_time(new)
}

/// One of the two may be all digits by chance. If both are, they are numbers.
fn are_ids(old: &str, new: &str) -> bool {
    let is_hex = |word| regex_is_match!(r"^[[:xdigit:]-]+$", word);
    let is_mixed = |word| regex_is_match!(r"[0-9]", word) && regex_is_match!(r"[a-fA-F]", word);
    old.len() == new.len()
        && old.len() >= SHORTEST_ID
        && is_hex(old)
        && is_hex(new)
        && (is_mixed(old) || is_mixed(new))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_noise(old: &str, new: &str) -> bool {
        differ_only_in_stamps(&old.into(), &new.into())
    }

    #[test]
    fn ids_and_times_are_noise() {
        assert!(is_noise(
            "Quote q_3fa9c1d2, 9:51:46",
            "Quote q_12345678, 10:00:02"
        ));
        assert!(is_noise(
            "at 2026-01-31T23:59:59.5Z",
            "at 2026-02-01T00:00:01Z"
        ));
        assert!(is_noise(
            "job 0b7c1a52-1111-4e0e-9d6f-0123456789ab done",
            "job 77aa1a52-2222-4e0e-8d6f-ba9876543210 done"
        ));
    }

    #[test]
    fn any_other_change_is_not() {
        let cases = [
            ("q_3fa9c1d2,price=51 EUR", "q_aa0011bb,price=52 EUR"),
            ("costs 100000", "costs 200000"),
            ("due 2026-01-31", "due 2026-02-01"),
            ("seat 12a", "seat 14c"),
            ("done 3fa9c1d2", "done aa0011bb twice"),
            ("done 3fa9c1d2 twice", "done aa0011bb"),
            ("3fa9c1d2", "aa0011bb"),
        ];
        for (old, new) in cases {
            assert!(!is_noise(old, new), "{old}");
        }
    }
}
