//! A message as lines of styled text that fold, with nothing cut off. It is made on another thread,
//! and the window draws only the rows that are in sight.

mod builder;
mod layout;
mod markdown;
mod message;
mod part;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

pub use self::builder::Builder;
pub use self::layout::{Face, Layout, Metrics, Room, indent_of};
pub use self::part::Part;
use super::gist;
use super::payload::Payload;
use super::rows::Fold;
use crate::base::text;
use crate::protocol::json::{Json, Type};

/// How much of a closed value is shown beside its key, in bytes.
const GLIMPSE_BYTES: usize = 240;

/// What a piece of text is, which decides its font and its colour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    /// Text whose spaces matter.
    Plain,
    /// An index, a bullet or a rule.
    Faint,
    /// A member's name.
    Key,
    /// A JSON string.
    String,
    /// Any other JSON value, or code in Markdown.
    Literal,
    /// Words that say what went wrong.
    Problem,
    /// Running text.
    Prose,
    /// Bold text, or the title of a part.
    Strong,
    /// Italic text.
    Emphasis,
    /// Text that is struck through.
    Struck,
    /// The address of a link.
    Address,
    /// A heading in Markdown.
    Heading,
}

/// What a line stands for, beyond its text.
#[derive(Clone, Debug, Default)]
pub enum Subject {
    /// Nothing.
    #[default]
    None,
    /// The value at this span of the document with this index.
    Value(u32, Range<u32>),
    /// It is the title of something that can be copied or saved.
    Part(Arc<Part>),
    /// It is the room for an image.
    Picture(Arc<Part>),
}

/// One line, which may take several rows.
pub struct Line {
    /// Where it starts in the outline's text.
    start: u32,
    /// The index of the first line after it that does not fold under it.
    end_of_fold: u32,
    starts_closed: bool,
    /// How many lines it folds under.
    pub depth: u16,
    /// What it stands for.
    pub subject: Subject,
}

/// JSON that an outline shows: a message, or what one of its strings holds.
struct Document {
    json: Arc<Json>,
    /// The index of the document that has that string, and the string's position in it.
    outer: Option<(u32, usize)>,
}

/// The lines whose fold is no longer as it was at first.
pub type Toggled = BTreeSet<usize>;

/// All lines, whether or not a fold hides them.
#[derive(Default)]
pub struct Outline {
    /// The lines with a line break after each, safe to show.
    pub text: String,
    /// In the order of their text.
    pub lines: Vec<Line>,
    /// What its titles stand for.
    pub parts: Vec<Arc<Part>>,
    /// Where each style begins in the text.
    styles: Vec<(u32, Style)>,
    documents: Vec<Document>,
}

impl Outline {
    /// A message as a tree.
    pub fn tree(json: &Arc<Json>) -> Self {
        let mut builder = Builder::default();
        builder.document(json);
        builder.finish()
    }

    /// A payload as its reader would meet it.
    pub fn rendered(payload: &Payload) -> Self {
        let mut builder = Builder::default();
        match &payload.json {
            Some(json) => builder.rendered(json),
            None => builder.plain_bytes(&payload.bytes),
        }
        builder.finish()
    }

    /// The head of a payload's HTTP request or response.
    pub fn head(payload: &Payload) -> Self {
        let mut builder = Builder::default();
        builder.lines(
            payload.http_head.as_deref().unwrap_or("None."),
            Style::Plain,
        );
        builder.finish()
    }

    /// Where a line stands in the text, without its line break.
    pub fn span(&self, line: usize) -> Range<usize> {
        let next = self.lines.get(line + 1);
        let end = next.map_or(self.text.len(), |next| next.start as usize);
        self.lines[line].start as usize..end - 1
    }

    /// The line that holds this byte of the text.
    pub fn line_at(&self, offset: usize) -> usize {
        let next = self.lines.partition_point(|it| it.start as usize <= offset);
        next.saturating_sub(1)
    }

    /// A span of the text, in pieces of one style each.
    pub fn pieces(&self, span: Range<usize>) -> impl Iterator<Item = (Range<usize>, Style)> {
        let next = self
            .styles
            .partition_point(|&(at, _)| at as usize <= span.start);
        (next.saturating_sub(1)..self.styles.len()).map_while(move |index| {
            let (start, style) = self.styles[index];
            let next = self.styles.get(index + 1);
            let end = next.map_or(span.end, |&(at, _)| span.end.min(at as usize));
            let start = span.start.max(start as usize);
            (start < end).then_some((start..end, style))
        })
    }

    /// Whether a line has others under it, and whether those are shown.
    pub fn fold(&self, line: usize, toggled: &Toggled) -> Fold {
        let it = &self.lines[line];
        if it.end_of_fold as usize == line + 1 {
            return Fold::Leaf;
        }
        Fold::open_if(it.starts_closed == toggled.contains(&line))
    }

    /// Opens every fold that hides this line.
    pub fn reveal(&self, line: usize, toggled: &mut Toggled) {
        for (index, outer) in self.lines[..line].iter().enumerate() {
            if outer.end_of_fold as usize > line && self.fold(index, toggled) == Fold::Closed {
                toggle(toggled, index);
            }
        }
    }

    /// The innermost line that stands for something, of this one and those that it folds under.
    pub fn owner(&self, line: usize) -> Option<usize> {
        let is_owner =
            |it: &Line| it.end_of_fold as usize > line && !matches!(it.subject, Subject::None);
        self.lines[..=line].iter().rposition(is_owner)
    }

    /// The start of a line's value, to be shown while that is closed.
    pub fn glimpse(&self, line: usize) -> String {
        /// More than this is not parsed while a frame is drawn.
        const MOST_PARSED: usize = 4096;

        let Some(raw) = self.raw_value(line) else {
            return String::new();
        };
        match (raw.len() <= MOST_PARSED)
            .then(|| Json::parse(raw))
            .flatten()
        {
            Some(json) => gist::of_value(json.root(), GLIMPSE_BYTES),
            None => {
                let start = text::clip(raw, GLIMPSE_BYTES);
                format!("({}) {start}", text::size(raw.len() as u64))
            }
        }
    }

    /// What a line stands for, to be copied or saved. A string has no quotes or escapes.
    pub fn part(&self, line: usize) -> Option<Arc<Part>> {
        if let Subject::Part(part) | Subject::Picture(part) = &self.lines[line].subject {
            return Some(part.clone());
        }
        let json = Json::parse(self.raw_value(line)?)?;
        let value = json.root();
        Some(Arc::new(match value.kind() {
            Type::String => Part::text("value.txt", &value.as_str()?),
            _ => Part::text("value.json", &value.pretty()),
        }))
    }

    /// The JSONPath of a line's value. It leads on into JSON inside a string, as `--ignore` does.
    pub fn path(&self, line: usize) -> Option<String> {
        let Subject::Value(document, span) = &self.lines[line].subject else {
            return None;
        };
        let mut path = String::new();
        let mut place = Some((*document, span.start as usize));
        while let Some((index, position)) = place {
            let document = &self.documents[index as usize];
            path.insert_str(0, &document.json.root().path_to(position));
            place = document.outer;
        }
        Some(format!("${path}"))
    }

    fn raw_value(&self, line: usize) -> Option<&str> {
        let Subject::Value(document, span) = &self.lines[line].subject else {
            return None;
        };
        let whole = self.documents[*document as usize].json.root().document();
        Some(&whole[span.start as usize..span.end as usize])
    }
}

/// Closes an open line, or opens a closed one.
pub fn toggle(toggled: &mut Toggled, line: usize) {
    if !toggled.remove(&line) {
        toggled.insert(line);
    }
}
