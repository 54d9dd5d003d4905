//! How a redacted value looks, so that checks can leave it alone.
//!
//! A mask is as long as its secret: a label if there is room for one, and then asterisks. A masked
//! number is all nines.

/// How a mask begins that has no room for a tag.
pub const LABEL: &str = "[redacted]";
/// How a mask begins whose tag tells equal secrets from different ones. Four hex digits and `]`
/// follow.
pub const TAGGED_LABEL: &str = "[redacted:";
/// What both labels start with.
const LABEL_START: &str = "[redacted";
/// A number with fewer digits is never masked.
pub const SHORTEST_NUMBER: usize = 4;

/// How far the text inside a capture's strings can be judged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strings {
    /// Nothing has been masked, so asterisks are ordinary text.
    AsSent,
    /// Secrets have been replaced by masks.
    Redacted,
}

impl Strings {
    /// Whether `text` may hold a mask, and so may not show what was sent. Use this to excuse one
    /// value that failed a check. One asterisk is enough, since a secret can be that short.
    pub fn is_masked(self, text: &str) -> bool {
        self == Self::Redacted && (text.contains('*') || text.contains(LABEL_START))
    }
}

/// Whether a text holds what looks like a mask. In a capture that was never redacted, that means
/// nothing.
///
/// Use this, and not [`Strings::is_masked`], to search a whole value for masks. One find there can
/// excuse faults elsewhere in the value, so a glob such as `*.rs` must not count: fewer than four
/// asterisks do only if they are the whole text.
pub fn is_masked(text: &str) -> bool {
    let is_one_mask = !text.is_empty() && is_mask(text.as_bytes());
    is_one_mask || text.contains(LABEL_START) || text.contains("****")
}

/// Whether a number, as JSON spells it, looks like a mask.
pub fn is_masked_number(number: &str) -> bool {
    number.len() >= SHORTEST_NUMBER && number.bytes().all(|digit| digit == b'9')
}

/// Whether these bytes are one mask and nothing else, so that nothing is left to hide. That is true
/// of no bytes at all, too.
pub fn is_mask(bytes: &[u8]) -> bool {
    let padding = match bytes.strip_prefix(TAGGED_LABEL.as_bytes()) {
        Some([_, _, _, _, b']', padding @ ..]) => padding,
        _ => bytes.strip_prefix(LABEL.as_bytes()).unwrap_or(bytes),
    };
    padding.iter().all(|&byte| byte == b'*')
}
