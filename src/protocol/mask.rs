//! How a redacted value looks, so that checks can leave it alone.

/// How a mask begins that has no room for a tag.
pub const LABEL: &str = "[redacted]";
/// How a mask begins whose tag tells equal secrets from different ones.
pub const TAGGED_LABEL: &str = "[redacted:";

/// Whether a text holds what looks like a mask. In a capture that was never redacted, that means nothing.
pub fn is_masked(text: &str) -> bool {
    text.contains("[redacted")
        || text.contains("****")
        || (!text.is_empty() && is_mask(text.as_bytes()))
}

/// Whether a number, as JSON spells it, looks like a mask.
pub fn is_masked_number(number: &str) -> bool {
    number.len() >= 4 && number.bytes().all(|digit| digit == b'9')
}

/// Whether these bytes are one mask and nothing else.
pub fn is_mask(bytes: &[u8]) -> bool {
    let padding = match bytes.strip_prefix(TAGGED_LABEL.as_bytes()) {
        Some([_, _, _, _, b']', padding @ ..]) => padding,
        _ => bytes.strip_prefix(LABEL.as_bytes()).unwrap_or(bytes),
    };
    padding.iter().all(|&byte| byte == b'*')
}
