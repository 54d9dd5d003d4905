//! Reads the id and the method off a message that is too broken, or too long, to parse.

use lazy_regex::bytes_regex;
use regex::bytes::Regex;

/// How much of each end is searched.
const SEARCHED_BYTES: usize = 1024;

/// What can be read off the two ends of a message that cannot be parsed.
#[derive(Debug, Default)]
pub struct Salvage {
    /// Its id, as JSON text.
    pub id: Option<String>,
    /// Its method, without quotes. A response has none.
    pub method: Option<String>,
}

/// Looks for the id and the method at the start of `head`, and then at the end of `tail`. An empty
/// `tail` leaves only the start to search.
pub fn salvage(head: &[u8], tail: &[u8]) -> Salvage {
    // Only what stands outside nested objects belongs to the envelope.
    let head = &head[..head.len().min(SEARCHED_BYTES)];
    let after_first_brace = head.split(|&byte| byte == b'{').nth(1).unwrap_or_default();
    let tail = &tail[tail.len().saturating_sub(SEARCHED_BYTES)..];
    let before_last_brace = tail.rsplit(|&byte| byte == b'}').nth(1).unwrap_or_default();
    let ends = [after_first_brace, before_last_brace];

    let id = bytes_regex!(r#"(?-u)\bid["']?\s*:\s*(-?\d+|["'][\w.:-]*["'])"#);
    let method = bytes_regex!(r#"(?-u)\bmethod["']?\s*:\s*["']([\w/.$-]+)["']"#);
    Salvage {
        id: first_capture(id, ends),
        method: first_capture(method, ends),
    }
}

/// What the pattern's group first matches, with Python's quotes turned into JSON's.
fn first_capture(pattern: &Regex, ends: [&[u8]; 2]) -> Option<String> {
    let found = ends.into_iter().find_map(|end| pattern.captures(end))?;
    Some(String::from_utf8_lossy(&found[1]).replace('\'', "\""))
}

impl Salvage {
    /// A small message with the same id and method.
    pub fn stand_in(&self) -> String {
        let id = match &self.id {
            Some(id) => format!(r#","id":{id}"#),
            None => String::new(),
        };
        match &self.method {
            Some(method) => format!(r#"{{"jsonrpc":"2.0"{id},"method":"{method}"}}"#),
            None => format!(r#"{{"jsonrpc":"2.0"{id},"result":{{}}}}"#),
        }
    }
}
