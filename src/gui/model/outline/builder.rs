//! Writes an outline line by line, and JSON as a tree of lines.

use std::sync::Arc;

use super::{Document, Line, Outline, Style, Subject, message};
use crate::base::text;
use crate::protocol::json::{Json, Node, Type};

/// What nests deeper stays on one line, so that no JSON can overflow the stack.
const DEEPEST: usize = 64;
/// Each level of JSON inside a string is a copy of its text.
const DEEPEST_IN_STRINGS: usize = 6;
/// In a longer list, each item starts closed, and so takes one row.
const MOST_OPEN_ITEMS: usize = 30;
/// A longer string has lines of its own, which fold.
const LONGEST_INLINE_STRING: usize = 1000;

/// An outline that is being written.
#[derive(Default)]
pub struct Builder {
    outline: Outline,
    /// The lines under which new ones fold, the outermost first.
    open: Vec<usize>,
    /// The indices of the documents that are being written, the outermost first.
    inside: Vec<u32>,
}

impl Builder {
    /// The finished outline.
    pub fn finish(mut self) -> Outline {
        self.end_line();
        self.outline
    }

    /// Begins a line.
    pub fn line(&mut self, subject: Subject) {
        if let Subject::Part(part) = &subject {
            self.outline.parts.push(part.clone());
        }
        self.end_line();
        self.outline.lines.push(Line {
            start: self.outline.text.len() as u32,
            end_of_fold: self.outline.lines.len() as u32 + 1,
            starts_closed: false,
            depth: self.open.len() as u16,
            subject,
        });
    }

    fn end_line(&mut self) {
        if !self.outline.lines.is_empty() {
            self.outline.text.push('\n');
        }
    }

    /// Adds to the present line, with all that is hidden spelled out.
    pub fn write(&mut self, words: &str, style: Style) {
        if words.is_empty() {
            return;
        }
        let Outline { text, styles, .. } = &mut self.outline;
        if styles.last().map(|&(_, last)| last) != Some(style) {
            styles.push((text.len() as u32, style));
        }
        text.push_str(&text::printable(words.replace('\t', "    ")));
    }

    /// Adds each line of a text.
    pub fn lines(&mut self, text: &str, style: Style) {
        for line in text.lines() {
            self.line(Subject::None);
            self.write(line, style);
        }
    }

    /// Adds bytes that are no JSON, without the sequences that colour them.
    pub(super) fn plain_bytes(&mut self, bytes: &[u8]) {
        self.lines(
            &text::uncoloured(&String::from_utf8_lossy(bytes)),
            Style::Plain,
        );
    }

    /// Folds all that `add` adds under the present line.
    pub fn under(&mut self, starts_closed: bool, add: impl FnOnce(&mut Self)) {
        let index = self.outline.lines.len() - 1;
        self.open.push(index);
        add(self);
        self.open.pop();
        let end = self.outline.lines.len() as u32;
        let line = &mut self.outline.lines[index];
        line.end_of_fold = end;
        line.starts_closed = starts_closed;
    }

    /// Adds a whole message as a tree.
    pub fn document(&mut self, json: &Arc<Json>) {
        self.within(json, None, |builder| builder.contents(json.root()));
    }

    /// Adds a whole message as its reader would meet it.
    pub fn rendered(&mut self, json: &Arc<Json>) {
        message::add(self, json);
    }

    /// Lets `add` add values of `json`, which is what `string` holds if there is one.
    pub(super) fn within(
        &mut self,
        json: &Arc<Json>,
        string: Option<Node>,
        add: impl FnOnce(&mut Self),
    ) {
        let outer = self.inside.last().zip(string);
        let outer = outer.map(|(&document, string)| (document, string.span().start));
        self.inside.push(self.outline.documents.len() as u32);
        self.outline.documents.push(Document {
            json: json.clone(),
            outer,
        });
        add(self);
        self.inside.pop();
    }

    /// Adds an object's members or an array's items, or else the value itself.
    pub(super) fn contents(&mut self, value: Node) {
        if value.extent() == 1 {
            self.line(self.subject(value));
            return self.value(value, false);
        }
        for (key, member) in value.members() {
            self.member(key, member, false);
        }
        let is_long = value.items().nth(MOST_OPEN_ITEMS).is_some();
        for (index, item) in value.items().enumerate() {
            self.line(self.subject(item));
            self.write(&format!("{index}: "), Style::Faint);
            self.value(item, is_long);
        }
    }

    /// Adds a key with its value. The protocol's bookkeeping always starts closed.
    pub(super) fn member(&mut self, key: Node, value: Node, starts_closed: bool) {
        self.line(self.subject(value));
        self.write(&key.as_str().unwrap_or_default(), Style::Key);
        self.write(": ", Style::Key);
        self.value(value, starts_closed || key.is("_meta"));
    }

    /// Stands for a value of the present document.
    pub(super) fn subject(&self, value: Node) -> Subject {
        let span = value.span().start as u32..value.span().end as u32;
        let document = self.inside.last();
        document.map_or(Subject::None, |&document| Subject::Value(document, span))
    }

    fn value(&mut self, value: Node, starts_closed: bool) {
        if value.kind() == Type::String {
            self.string(value, starts_closed);
        } else if value.extent() == 1 || self.open.len() >= DEEPEST {
            self.write(value.raw(), Style::Literal);
        } else {
            if value.kind() == Type::Array {
                self.write(&text::counted(value.items().count(), "item"), Style::Faint);
            }
            self.under(starts_closed, |builder| builder.contents(value));
        }
    }

    fn string(&mut self, string: Node, starts_closed: bool) {
        let words = string.as_str().unwrap_or_default();
        let is_long = words.len() > LONGEST_INLINE_STRING;
        if let Some(json) = self.json_in(&words) {
            self.write("JSON in text", Style::Faint);
            self.under(starts_closed, |builder| builder.inner_json(&json, string));
        } else if is_long || words.trim_end().contains('\n') {
            self.under(starts_closed || is_long, |it| {
                it.lines(&words, Style::String)
            });
        } else {
            self.write(&format!("\"{words}\""), Style::String);
        }
    }

    /// The object or array that a text is, if it has anything in it.
    pub(super) fn json_in(&self, text: &str) -> Option<Arc<Json>> {
        if !text.trim_start().starts_with(['{', '[']) || self.inside.len() > DEEPEST_IN_STRINGS {
            return None;
        }
        Json::parse(text)
            .filter(|json| json.root().extent() > 1)
            .map(Arc::new)
    }

    /// Adds the JSON that `string` holds.
    pub(super) fn inner_json(&mut self, json: &Arc<Json>, string: Node) {
        self.within(json, Some(string), |builder| builder.contents(json.root()));
    }
}
