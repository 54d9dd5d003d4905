//! Says what bytes that are no message were meant to be.

use lazy_regex::bytes_regex;

use super::{BYTE_ORDER_MARK, StrayKind, decode, salvage};
use crate::protocol::json::{Node, SyntaxError, Tape};
use crate::protocol::{Side, jsonrpc, mcp};

/// How far into a text the keys of an envelope are looked for.
const HEAD_BYTES: usize = 256;
/// The same from its end, since some SDKs write `jsonrpc` last.
const TAIL_BYTES: usize = 128;

/// Whether this is nothing but JSON's white space, perhaps behind a byte-order mark.
pub fn is_blank(bytes: &[u8]) -> bool {
    without_byte_order_mark(bytes)
        .iter()
        .all(|byte| b" \t\r\n".contains(byte))
}

fn without_byte_order_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes)
}

/// Whether the last line of `bytes` is blank so far.
pub fn ends_at_line_start(mut bytes: &[u8]) -> bool {
    while let [before @ .., b' ' | b'\t' | b'\r'] = bytes {
        bytes = before;
    }
    let bytes = bytes.strip_suffix(BYTE_ORDER_MARK).unwrap_or(bytes);
    matches!(bytes, [] | [.., b'\n'])
}

/// Whether a value with text around it is a message. It must say `jsonrpc`, and not be a logged
/// copy of what the other side sent.
pub fn is_message_amid_text(json: Node, side: Side) -> bool {
    let is_own = |member: Node| match member.text_at("method") {
        Some(method) => !mcp::belongs_to_other_side(&method, side),
        None => true,
    };
    jsonrpc::is_message(json)
        && jsonrpc::members(json).all(|member| member.get("jsonrpc").is_some() && is_own(member))
}

/// Whether bytes that do not parse start the way a message does.
pub fn meant_as_message(bytes: &[u8]) -> bool {
    let bytes = without_byte_order_mark(bytes).trim_ascii();
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    let tail = &bytes[bytes.len().saturating_sub(TAIL_BYTES)..];
    let opening_brace = bytes_regex!(
        r#"(?x-u)
        ^(?:
            b?['"]     # a message that was printed as a string, or as Python's bytes
          | \[\s*      # a batch
        )?
        \{"#
    );
    let first_keys = bytes_regex!(
        r#"(?x-u)
        ^\[?\s*\{\s*
        (?: "id"\s*:\s*[^,{]+,\s* )?              # the id may come first
        (?:
            "(?:result|error|params)"\s*:\s*\{    # a body
          | "method"\s*:\s*"[a-z]                 # a method, but not one of HTTP
        )"#
    );
    // The key as JSON, Python, JavaScript or Ruby prints it.
    let jsonrpc_key = bytes_regex!(r#"(?-u)[{,]\s*[:"']?jsonrpc["']?\s*[:=]"#);
    opening_brace.is_match(head)
        && (first_keys.is_match(head) || jsonrpc_key.is_match(head) || jsonrpc_key.is_match(tail))
}

/// Whether these bytes are the start of a message, correct as far as they go.
pub fn is_cut_message(bytes: &[u8]) -> bool {
    // Such as `{"json`, which is too short for `meant_as_message`.
    let ends_in_first_key = bytes.len() > 1 && br#"{"jsonrpc":"#.starts_with(bytes);
    if !meant_as_message(bytes) && !ends_in_first_key {
        return false;
    }
    let parsed = Tape::default().read(&decode(bytes));
    parsed.is_err_and(|error| error.unfinished)
}

/// Where these bytes stop being JSON, if they were meant as a message of this side's.
pub fn broken_message(bytes: &[u8], side: Side, tape: &mut Tape) -> Option<SyntaxError> {
    if !meant_as_message(bytes) {
        return None;
    }
    // With a method that only the other side may send, it is a logged copy.
    if let Some(method) = salvage(bytes, b"").method
        && mcp::belongs_to_other_side(&method, side)
    {
        return None;
    }
    tape.read(decode(bytes).trim_end()).err()
}

/// What lines with no message in them are. `last_broken` remembers a broken message from one call
/// to the next, since its rest may follow.
pub fn stray(
    bytes: &[u8],
    side: Side,
    last_broken: &mut Option<SyntaxError>,
    tape: &mut Tape,
) -> StrayKind {
    let trimmed = bytes.trim_ascii();
    if matches!(trimmed.first(), Some(b'{' | b'[')) && tape.read(&decode(trimmed)).is_ok() {
        return StrayKind::Json;
    }
    if let Some(error) = broken_message(bytes, side, tape) {
        *last_broken = Some(error);
        return StrayKind::Broken(error);
    }
    let Some(error) = last_broken.take() else {
        return StrayKind::Text;
    };
    // After a broken message, a line that ends in a brace is taken for its last part.
    if trimmed.ends_with(b"}") {
        return StrayKind::Remainder;
    }
    if error.unfinished {
        // The closing brace is still to come.
        *last_broken = Some(error);
        return StrayKind::Remainder;
    }
    StrayKind::Text
}
