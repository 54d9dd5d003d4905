//! A short piece of a line, with the offending bytes marked.

use std::ops::Range;

use crate::analysis::session::EventId;
use crate::base::text::{char_start, clip, printable};
use crate::protocol::json::Node;

/// How much is shown before the marked bytes.
const BEFORE: usize = 32;
/// How much is shown of the marked bytes.
const MARKED: usize = 60;
/// How much is shown after the marked bytes.
const AFTER: usize = 28;
/// How much is shown of a label.
const LABEL: usize = 200;

/// What a finding shows of the traffic: a piece of one event, with a part of it marked.
#[derive(Clone, Debug)]
pub struct Excerpt {
    /// The event that it is taken from.
    pub event: EventId,
    /// The marked bytes with a little on either side, safe to print.
    pub text: String,
    /// The part of `text` to underline.
    pub mark: Range<usize>,
    /// A few words to put beside the mark.
    pub label: String,
    /// The marked bytes within the event's own.
    pub span: Range<usize>,
}

impl Excerpt {
    /// Marks `span` of `line`. An end that is inside a character moves back to its start.
    pub fn new(event: EventId, line: &[u8], span: Range<usize>, label: impl AsRef<str>) -> Self {
        let start = char_start(line, span.start);
        let end = char_start(line, span.end.max(span.start));

        let mut text = text_before(line, start);
        let mark_start = text.len();
        text += &clip(&line[start..end], MARKED);
        let mark = mark_start..text.len();

        let is_mark_whole = end - start <= MARKED;
        if is_mark_whole {
            text += &clip(line[end..].trim_ascii_end(), AFTER);
        }
        Self {
            event,
            text,
            mark,
            label: clip(label.as_ref(), LABEL),
            span: start..end,
        }
    }

    /// A whole line, marked without its newline unless that is all there is.
    pub fn line(event: EventId, line: &[u8], label: impl AsRef<str>) -> Self {
        let trimmed = line.trim_ascii_end();
        let marked = if trimmed.is_empty() { line } else { trimmed };
        Self::new(event, line, 0..marked.len(), label)
    }

    /// Marks one key or value of a message.
    pub fn node(event: EventId, node: Node, label: impl AsRef<str>) -> Self {
        Self::new(event, node.document().as_bytes(), node.span(), label)
    }
}

/// What leads up to the offset `end`, with an ellipsis if the line starts earlier.
fn text_before(line: &[u8], end: usize) -> String {
    let start = char_start(line, end.saturating_sub(BEFORE));
    let ellipsis = if start > 0 { "…" } else { "" };
    format!("{ellipsis}{}", printable(&line[start..end]))
}
