//! Breaks the lines of an outline that no fold hides into rows.

use std::ops::Range;
use std::sync::Arc;

use unicode_width::UnicodeWidthChar;

use super::{Outline, Part, Style, Subject, Toggled};
use crate::gui::model::rows::Fold;

/// How far each level of folds moves a line to the right, in points.
const INDENT: f32 = 14.0;
/// Lines that fold deeper are indented no further.
const DEEPEST_INDENT: u16 = 16;
/// A row has at least this much room, however deep its line and however narrow its pane.
const NARROWEST_ROW: f32 = 60.0;

/// One of the fonts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Face {
    /// That of code.
    Mono,
    /// That of prose.
    Body,
    /// That of headings.
    Large,
}

impl Style {
    /// Its font.
    pub fn face(self) -> Face {
        match self {
            Self::Plain | Self::Faint | Self::Key | Self::String | Self::Literal => Face::Mono,
            Self::Heading => Face::Large,
            _ => Face::Body,
        }
    }
}

/// The widths of the ASCII characters in each font. With these, no other thread needs the fonts.
#[derive(PartialEq)]
pub struct Metrics([[f32; 128]; 3]);

impl Metrics {
    /// Asks `width` for each.
    pub fn measure(mut width: impl FnMut(Face, char) -> f32) -> Self {
        let of_face =
            |face| std::array::from_fn(|code| width(face, char::from(code as u8).max(' ')));
        Self([Face::Mono, Face::Body, Face::Large].map(of_face))
    }

    /// Any other character counts as a broad letter for each column that it takes.
    fn width(&self, face: Face, character: char) -> f32 {
        let widths = &self.0[face as usize];
        match widths.get(character as usize) {
            Some(&width) => width,
            None => widths[usize::from(b'H')] * character.width().unwrap_or(1) as f32,
        }
    }
}

/// All that decides the rows of one outline.
#[derive(Clone, PartialEq)]
pub struct Room {
    /// In points.
    pub width: f32,
    /// In points.
    pub row_height: f32,
    /// The most rows that an image may take.
    pub picture_rows: u32,
    /// Which folds the person has changed.
    pub toggled: Toggled,
    /// How wide text is.
    pub metrics: Arc<Metrics>,
}

/// One row of a line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    /// The index of its line.
    pub line: u32,
    /// Where it starts in the outline's text.
    pub start: u32,
}

/// The rows of an outline.
pub struct Layout {
    /// In the order of their text.
    pub rows: Vec<Row>,
    /// What they were made for.
    pub room: Room,
}

/// How far a line of this depth is moved to the right.
pub fn indent_of(depth: u16) -> f32 {
    INDENT * f32::from(depth.min(DEEPEST_INDENT))
}

impl Layout {
    /// Goes through all the text that is not folded away, which may take long.
    pub fn new(outline: &Outline, room: Room) -> Self {
        let mut layout = Self {
            rows: Vec::new(),
            room,
        };
        let mut index = 0;
        while let Some(line) = outline.lines.get(index) {
            let first = Row {
                line: index as u32,
                start: line.start,
            };
            layout.rows.push(first);
            if let Subject::Picture(part) = &line.subject {
                let [_, height] = layout.picture_size(part, line.depth);
                let more = (height / layout.room.row_height) as usize;
                layout.rows.extend(std::iter::repeat_n(first, more));
            } else {
                layout.wrap(outline, index);
            }
            index = match outline.fold(index, &layout.room.toggled) {
                Fold::Closed => line.end_of_fold as usize,
                Fold::Open | Fold::Leaf => index + 1,
            };
        }
        layout
    }

    /// The size at which an image is shown whole, in points. It is never enlarged.
    pub fn picture_size(&self, part: &Part, depth: u16) -> [f32; 2] {
        let [width, height] = part.size.unwrap_or([1, 1]).map(|side| side as f32);
        let tallest = self.room.picture_rows as f32 * self.room.row_height - 1.0;
        let scale = (self.width_at(depth) / width)
            .min(tallest / height)
            .min(1.0);
        [width * scale, height * scale]
    }

    fn width_at(&self, depth: u16) -> f32 {
        (self.room.width - indent_of(depth)).max(NARROWEST_ROW)
    }

    /// Adds a line's rows after its first. They break after a space, if one is near.
    fn wrap(&mut self, outline: &Outline, line: usize) {
        let room = self.width_at(outline.lines[line].depth);
        let mut used = 0.0;
        // The place after the row's last space, and the width that was used up to it.
        let mut gap = None;
        for (span, style) in outline.pieces(outline.span(line)) {
            for (index, character) in outline.text[span.clone()].char_indices() {
                let offset = span.start + index;
                let width = self.room.metrics.width(style.face(), character);
                if used + width > room {
                    let near_gap = gap.take().filter(|&(_, before)| before > room / 2.0);
                    let (start, before) = near_gap.unwrap_or((offset, used));
                    self.rows.push(Row {
                        line: line as u32,
                        start: start as u32,
                    });
                    used -= before;
                }
                used += width;
                if character == ' ' {
                    gap = Some((offset + 1, used));
                }
            }
        }
    }

    /// A row's part of the outline's text.
    pub fn span(&self, outline: &Outline, row: usize) -> Range<usize> {
        let Row { line, start } = self.rows[row];
        let end = match self.rows.get(row + 1) {
            Some(next) if next.line == line => next.start as usize,
            _ => outline.span(line as usize).end,
        };
        start as usize..end
    }

    /// The row that shows this byte of the text, or else the closed one that hides it.
    pub fn row_at(&self, offset: usize) -> usize {
        let next = self
            .rows
            .partition_point(|row| row.start as usize <= offset);
        next.saturating_sub(1)
    }

    /// The first row of the line that this row belongs to.
    pub fn first_row(&self, row: usize) -> usize {
        let line = self.rows[row].line;
        self.rows.partition_point(|row| row.line < line)
    }
}
