//! The exact bytes: as text with all that is hidden spelled out, or in hexadecimal.

use std::ops::Range;

use egui::text::LayoutJob;
use egui::{Align, Color32, Ui};
use regex::bytes::Regex;

use crate::gui::model::payload;
use crate::gui::model::wrapping::{self, Wrapping};
use crate::gui::widgets::list::{List, SCROLL_BAR_WIDTH};
use crate::gui::widgets::text::{append, append_on};
use crate::gui::widgets::theme::{self, MONO, Palette};
use crate::gui::widgets::{palette, table};

/// The most bytes that are wrapped or searched within one frame. A longer payload keeps its first
/// wrapping, at `COLUMNS_THAT_ALWAYS_FIT`, when the pane is resized.
const MOST_BYTES_PER_FRAME: usize = 1 << 20;
const COLUMNS_THAT_ALWAYS_FIT: usize = 48;
const FEWEST_COLUMNS: usize = 16;
/// The room for a row's padding.
const EDGES_WIDTH: f32 = 20.0;
/// How many bytes a row of hexadecimal has, and the columns that a long one needs.
const LONG_HEX_ROW: usize = 16;
const SHORT_HEX_ROW: usize = 8;
const COLUMNS_OF_LONG_HEX_ROW: usize = 76;
/// How far outside a row a hit may begin or end, and still be marked in it.
const HIT_REACH: usize = 100;

/// How bytes are written.
#[derive(Clone, Copy)]
pub enum Notation {
    /// As the characters that they encode.
    Text,
    /// With two hexadecimal digits each.
    Hex,
}

/// How the bytes are to be drawn in this frame.
pub struct RawOptions<'a> {
    /// Text or hexadecimal.
    pub notation: Notation,
    /// The bytes that a finding points at.
    pub fault: Option<Range<usize>>,
    /// What is being searched for.
    pub patterns: &'a [Regex],
    /// Whether the arrow keys are this view's.
    pub has_keys: bool,
}

/// The state of the view of one payload. Every method must be given the same bytes.
pub struct RawView {
    wrapping: Wrapping,
    list: List,
    /// The row that the arrow keys are on.
    cursor: Option<usize>,
    has_been_shown: bool,
}

impl RawView {
    /// Wraps the bytes, which may take long.
    pub fn new(bytes: &[u8]) -> Self {
        Self {
            wrapping: Wrapping::new(bytes, COLUMNS_THAT_ALWAYS_FIT),
            list: List::default(),
            cursor: None,
            has_been_shown: false,
        }
    }

    /// Fills `ui` with the bytes. The first time, it scrolls to the fault or the first hit.
    pub fn show(&mut self, ui: &mut Ui, bytes: &[u8], options: &RawOptions) {
        let columns = columns_that_fit(ui);
        if columns != self.wrapping.columns && bytes.len() <= MOST_BYTES_PER_FRAME {
            self.wrapping = Wrapping::new(bytes, columns);
        }
        let rows = Rows::new(bytes, &self.wrapping, options.notation, columns);
        if !self.has_been_shown {
            self.has_been_shown = true;
            self.list
                .scroll_to(rows.row_at(most_telling_byte(bytes, options)));
        }
        if !options.has_keys {
            self.cursor = None;
        } else if let Some(row) = self.list.row_by_keys(ui, self.cursor, rows.count()) {
            self.cursor = Some(row);
        }

        let draw = |ui: &Ui, row, rect| {
            let job = rows.layout(palette(ui), row, options);
            let (response, mut cells) = table::row(ui, rect, row, self.cursor == Some(row), None);
            table::name_row(&response, false, || job.text.clone());
            cells.job(table::REST, Align::Min, job);
        };
        self.list.show(ui, "raw", rows.count(), draw);
    }
}

fn columns_that_fit(ui: &Ui) -> usize {
    // Several digits are measured, since the width of one is rounded.
    let sample = "0123456789";
    let galley = ui
        .painter()
        .layout_no_wrap(sample.to_owned(), MONO, palette(ui).text);
    let column_width = galley.size().x / sample.len() as f32;
    let room = ui.available_width() - SCROLL_BAR_WIDTH - EDGES_WIDTH;
    ((room / column_width) as usize).max(FEWEST_COLUMNS)
}

/// The offset of the fault, or else of the first hit, or else 0.
fn most_telling_byte(bytes: &[u8], options: &RawOptions) -> usize {
    if let Some(fault) = &options.fault {
        return fault.start;
    }
    let searched = &bytes[..bytes.len().min(MOST_BYTES_PER_FRAME)];
    payload::first_hit(searched, options.patterns).unwrap_or(0)
}

/// A payload divided into the rows of one notation.
struct Rows<'a> {
    bytes: &'a [u8],
    breaks: Breaks<'a>,
}

enum Breaks<'a> {
    Text(&'a Wrapping),
    Hex { row_length: usize },
}

impl<'a> Rows<'a> {
    fn new(bytes: &'a [u8], wrapping: &'a Wrapping, notation: Notation, columns: usize) -> Self {
        let row_length = if columns >= COLUMNS_OF_LONG_HEX_ROW {
            LONG_HEX_ROW
        } else {
            SHORT_HEX_ROW
        };
        let breaks = match notation {
            Notation::Text => Breaks::Text(wrapping),
            Notation::Hex => Breaks::Hex { row_length },
        };
        Self { bytes, breaks }
    }

    fn count(&self) -> usize {
        match self.breaks {
            Breaks::Text(wrapping) => wrapping.row_count(),
            Breaks::Hex { row_length } => self.bytes.len().div_ceil(row_length),
        }
    }

    fn row_at(&self, offset: usize) -> usize {
        match self.breaks {
            Breaks::Text(wrapping) => wrapping.row_at(offset),
            Breaks::Hex { row_length } => offset / row_length,
        }
    }

    fn span(&self, row: usize) -> Range<usize> {
        match self.breaks {
            Breaks::Text(wrapping) => wrapping.span(row),
            Breaks::Hex { row_length } => {
                let start = row * row_length;
                start..self.bytes.len().min(start + row_length)
            }
        }
    }

    /// A row's coloured text.
    fn layout(&self, palette: &Palette, row: usize, options: &RawOptions) -> LayoutJob {
        let span = self.span(row);
        let writer = RowWriter {
            palette,
            start: span.start,
            hits: self.hits_near(&span, options.patterns),
            fault: options.fault.clone().unwrap_or_default(),
            bytes: &self.bytes[span],
        };
        match self.breaks {
            Breaks::Text(_) => writer.text(),
            Breaks::Hex { row_length } => writer.hex(row_length),
        }
    }

    /// Where the patterns hit in and around a row, since a hit may begin on the row before.
    fn hits_near(&self, span: &Range<usize>, patterns: &[Regex]) -> Vec<Range<usize>> {
        let start = span.start.saturating_sub(HIT_REACH);
        let end = self.bytes.len().min(span.end + HIT_REACH);
        let hits = patterns
            .iter()
            .flat_map(|pattern| pattern.find_iter(&self.bytes[start..end]));
        hits.map(|hit| start + hit.start()..start + hit.end())
            .collect()
    }
}

/// Writes out the bytes of one row. All offsets are from the start of the payload.
struct RowWriter<'a> {
    palette: &'a Palette,
    bytes: &'a [u8],
    /// The offset of the row's first byte.
    start: usize,
    hits: Vec<Range<usize>>,
    /// Empty if there is none.
    fault: Range<usize>,
}

impl RowWriter<'_> {
    fn text(&self) -> LayoutJob {
        let mut job = LayoutJob::default();
        let mut offset = self.start;
        for piece in wrapping::pieces(self.bytes) {
            let background = self.background(offset);
            match &piece.spelling {
                Some(spelling) => append_on(&mut job, spelling, self.palette.warning, background),
                None => {
                    let character = String::from_utf8_lossy(piece.bytes);
                    append_on(&mut job, &character, self.palette.text, background);
                }
            }
            offset += piece.bytes.len();
        }
        job
    }

    /// The offset, the bytes padded to `row_length`, and those of them that are plain ASCII.
    fn hex(&self, row_length: usize) -> LayoutJob {
        let mut job = LayoutJob::default();
        append(
            &mut job,
            &format!("{:08x} ", self.start),
            self.palette.faint,
        );
        for index in 0..row_length {
            let digits = match self.bytes.get(index) {
                Some(byte) => format!(" {byte:02x}"),
                None => "   ".to_owned(),
            };
            append_on(
                &mut job,
                &digits,
                self.palette.text,
                self.background(self.start + index),
            );
        }
        let ascii: String = self.bytes.iter().map(|&byte| ascii_or_dot(byte)).collect();
        append(&mut job, &format!("  {ascii}"), self.palette.faint);
        job
    }

    fn background(&self, offset: usize) -> Color32 {
        if self.hits.iter().any(|hit| hit.contains(&offset)) {
            self.palette.hit
        } else if self.fault.contains(&offset) {
            theme::highlight(self.palette.error)
        } else {
            Color32::TRANSPARENT
        }
    }
}

fn ascii_or_dot(byte: u8) -> char {
    match byte {
        b' '..=b'~' => char::from(byte),
        _ => '.',
    }
}
