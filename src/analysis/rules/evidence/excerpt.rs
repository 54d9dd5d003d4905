//! A short piece of a line, with the offending bytes marked.

use std::ops::Range;

use crate::analysis::session::EventId;
use crate::base::text::{char_start, clip, printable};
use crate::protocol::json::Node;

const BEFORE: usize = 32;
const MARKED: usize = 60;
const AFTER: usize = 28;

#[derive(Clone, Debug)]
pub struct Excerpt {
    pub event: EventId,
    /// Safe to print.
    pub text: String,
    pub mark: Range<usize>,
    pub label: String,
    /// The marked bytes within the event's own.
    pub span: Range<usize>,
}

impl Excerpt {
    pub fn new(event: EventId, line: &[u8], span: Range<usize>, label: impl AsRef<str>) -> Self {
        let (start, end) = (
            char_start(line, span.start),
            char_start(line, span.end.max(span.start)),
        );
        let from = char_start(line, start.saturating_sub(BEFORE));
        let mut text = format!(
            "{}{}",
            if from > 0 { "…" } else { "" },
            printable(&line[from..start])
        );
        let marked_at = text.len();
        text += &clip(&line[start..end], MARKED);
        let mark = marked_at..text.len();
        if end - start <= MARKED {
            text += &clip(line[end..].trim_ascii_end(), AFTER);
        }
        Self {
            event,
            text,
            mark,
            label: clip(label.as_ref(), 200),
            span: start..end,
        }
    }

    /// A whole line, marked without its newline unless that is all there is.
    pub fn line(event: EventId, line: &[u8], label: impl AsRef<str>) -> Self {
        let text = Some(line.trim_ascii_end().len()).filter(|&len| len > 0);
        Self::new(event, line, 0..text.unwrap_or(line.len()), label)
    }

    pub fn node(event: EventId, node: Node, label: impl AsRef<str>) -> Self {
        Self::new(event, node.document().as_bytes(), node.span(), label)
    }
}
