//! The number under which an id or a progress token is looked up.

use std::hash::{DefaultHasher, Hasher};

use crate::protocol::json::Node;
use crate::protocol::{Side, jsonrpc};

/// Multiplying by this puts a byte both into the lowest bits and into the top seven.
const LOWEST_AND_TOP_BITS: u64 = 1 << 57 | 1;

/// Stands for an id or token of one side in one scope, in less room than its text.
///
/// Ids count up, so those that differ only in their last digit get neighbouring keys, which spares
/// a long session most of its cache misses. The digit also goes into the top bits, by which a table
/// tells neighbours apart.
pub fn key(scope: u32, side: Side, id: Node) -> u64 {
    let id = jsonrpc::canonical_id(id);
    // Without its closing quote, `"a17"` ends in its last digit. The opening quote stays, and tells
    // a string from a number.
    let text = id.strip_suffix('"').unwrap_or(&id);
    let (&last, stem) = text.as_bytes().split_last().unwrap_or((&0, b""));

    let mut hasher = DefaultHasher::new();
    hasher.write_u32(scope << 1 | side as u32);
    hasher.write(stem);
    let offset = u64::from(last).wrapping_mul(LOWEST_AND_TOP_BITS);
    hasher.finish().wrapping_add(offset)
}
