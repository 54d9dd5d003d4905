//! Writes a JSON document around one long array, which is never held whole.

use std::io::Write;

use anyhow::Result;
use serde_json::Value;

use crate::base::text;

/// The string that stands in a document for its long array. Its last occurrence is the one that is
/// replaced, so text from the traffic, which could be the same, may only come before it.
pub const ARRAY: &str = "…";

/// Writes `document` on one line, with `items` in the place of [`ARRAY`].
pub fn write(
    out: &mut dyn Write,
    document: &Value,
    items: impl Iterator<Item = Result<Value>>,
) -> Result<()> {
    let document = document.to_string();
    let placeholder = format!("\"{ARRAY}\"");
    let (before, after) = document
        .rsplit_once(&placeholder)
        .unwrap_or((&document, ""));

    write!(out, "{}[", text::json_for_terminal(before))?;
    let mut separator = "";
    for item in items {
        let item = item?.to_string();
        write!(out, "{separator}{}", text::json_for_terminal(&item))?;
        separator = ",";
    }
    Ok(writeln!(out, "]{after}")?)
}
