//! Says what bytes that are no message were meant to be.

use lazy_regex::bytes_regex;

use super::{BYTE_ORDER_MARK, StrayKind, decode};
use crate::protocol::json::{Node, SyntaxError, Tape};
use crate::protocol::{Side, jsonrpc, mcp};

/// Nothing but JSON's white space, perhaps behind a byte-order mark.
pub fn is_blank(bytes: &[u8]) -> bool {
    bytes
        .strip_prefix(BYTE_ORDER_MARK)
        .unwrap_or(bytes)
        .iter()
        .all(|byte| b" \t\r\n".contains(byte))
}

/// Whether the last line of `bytes` is blank so far.
pub fn ends_at_line_start(bytes: &[u8]) -> bool {
    let bytes = &bytes[..bytes.len()
        - bytes
            .iter()
            .rev()
            .take_while(|byte| b" \t\r".contains(byte))
            .count()];
    bytes
        .strip_suffix(BYTE_ORDER_MARK)
        .unwrap_or(bytes)
        .last()
        .is_none_or(|&byte| byte == b'\n')
}

/// With text around it, a value must say `jsonrpc`, and not be a logged copy of what the other side sent.
pub fn is_message_amid_text(json: Node, side: Side) -> bool {
    jsonrpc::is_message(json)
        && jsonrpc::members(json).all(|member| {
            member.get("jsonrpc").is_some()
                && !member
                    .text_at("method")
                    .is_some_and(|method| mcp::is_foreign(&method, side))
        })
}

/// Whether bytes that do not parse start the way a message does.
pub fn meant_as_message(bytes: &[u8]) -> bool {
    let bytes = bytes
        .strip_prefix(BYTE_ORDER_MARK)
        .unwrap_or(bytes)
        .trim_ascii();
    let (head, tail) = (
        &bytes[..bytes.len().min(256)],
        &bytes[bytes.len().saturating_sub(128)..],
    );
    let opening = bytes_regex!(
        r#"(?-u)^\[?\s*\{\s*(?:"id"\s*:\s*[^,{]+,\s*)?"(?:(?:result|error|params)"\s*:\s*\{|method"\s*:\s*"[a-z])"#
    );
    let version = bytes_regex!(r#"(?-u)[{,]\s*[:"']?jsonrpc["']?\s*[:=]"#);
    bytes_regex!(r"(?-u)^(?:b?['\x22]|\[\s*)?\{").is_match(head)
        && (opening.is_match(head) || version.is_match(head) || version.is_match(tail))
}

/// Whether these bytes are the start of a message, correct as far as they go.
pub fn is_cut_message(bytes: &[u8]) -> bool {
    let has_begun =
        meant_as_message(bytes) || (bytes.len() > 1 && b"{\"jsonrpc\":".starts_with(bytes));
    has_begun
        && Tape::default()
            .read(&decode(bytes))
            .is_err_and(|error| error.unfinished)
}

/// Where these bytes stop being JSON, if they were meant as a message of this side's.
pub fn broken_message(bytes: &[u8], side: Side, tape: &mut Tape) -> Option<SyntaxError> {
    if !meant_as_message(bytes)
        || salvage(bytes, b"")
            .method
            .is_some_and(|method| mcp::is_foreign(&method, side))
    {
        return None;
    }
    tape.read(decode(bytes).trim_end()).err()
}

/// What lines with no message in them are. `torn` remembers a broken message from one call to the next.
pub fn stray(
    bytes: &[u8],
    side: Side,
    torn: &mut Option<SyntaxError>,
    tape: &mut Tape,
) -> StrayKind {
    let trimmed = bytes.trim_ascii();
    if matches!(trimmed.first(), Some(b'{' | b'[')) && tape.read(&decode(trimmed)).is_ok() {
        return StrayKind::Json;
    }
    if let Some(error) = broken_message(bytes, side, tape) {
        *torn = Some(error);
        return StrayKind::Broken(error);
    }
    match torn.take() {
        Some(_) if trimmed.ends_with(b"}") => StrayKind::Remainder,
        Some(error) if error.unfinished => {
            *torn = Some(error);
            StrayKind::Remainder
        }
        _ => StrayKind::Text,
    }
}

#[derive(Clone, Copy)]
pub struct LengthHeader {
    pub length: usize,
    /// The blank line that ends the headers is there.
    pub complete: bool,
}

/// Whether these lines are LSP-style headers so far.
pub fn is_header_block(bytes: &[u8]) -> bool {
    bytes.len() < 256
        && matches!(bytes.first(), Some(b'C' | b'c'))
        && bytes_regex!(
            r"(?i-u)^(?:content-(?:length:[ \t]*\d+|type:[^\r\n]*)[ \r]*\n){1,2}(?:\r*\n)?$"
        )
        .is_match(bytes)
}

pub fn length_header(bytes: &[u8]) -> Option<LengthHeader> {
    let digits = is_header_block(bytes)
        .then(|| bytes_regex!(r"(?i-u)length:[ \t]*(\d+)").captures(bytes))??;
    let length = std::str::from_utf8(&digits[1]).ok()?.parse().ok()?;
    Some(LengthHeader {
        length,
        complete: bytes_regex!(r"\n\r*\n$").is_match(bytes),
    })
}

/// What can be read off the two ends of a message that cannot be parsed.
#[derive(Debug, Default)]
pub struct Salvage {
    /// As JSON text.
    pub id: Option<String>,
    pub method: Option<String>,
}

pub fn salvage(head: &[u8], tail: &[u8]) -> Salvage {
    // Only what stands outside nested objects belongs to the envelope.
    let head = head[..head.len().min(1024)]
        .split(|&byte| byte == b'{')
        .nth(1)
        .unwrap_or_default();
    let tail = tail[tail.len().saturating_sub(1024)..]
        .rsplit(|&byte| byte == b'}')
        .nth(1)
        .unwrap_or_default();
    let find = |pattern: &regex::bytes::Regex| {
        let found = pattern.captures(head).or_else(|| pattern.captures(tail))?;
        Some(String::from_utf8_lossy(&found[1]).replace('\'', "\""))
    };
    Salvage {
        id: find(bytes_regex!(
            r#"(?-u)\bid["']?\s*:\s*(-?\d+|["'][\w.:-]*["'])"#
        )),
        method: find(bytes_regex!(
            r#"(?-u)\bmethod["']?\s*:\s*["']([\w/.$-]+)["']"#
        )),
    }
}

impl Salvage {
    /// A small message with the same id and method.
    pub fn stand_in(&self) -> String {
        let id = self
            .id
            .as_ref()
            .map(|id| format!(",\"id\":{id}"))
            .unwrap_or_default();
        match &self.method {
            Some(method) => format!(r#"{{"jsonrpc":"2.0"{id},"method":"{method}"}}"#),
            None => format!(r#"{{"jsonrpc":"2.0"{id},"result":{{}}}}"#),
        }
    }
}
