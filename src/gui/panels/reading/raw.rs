//! The exact bytes: as text with all that is hidden spelled out, or in hexadecimal.

use std::ops::Range;
use std::sync::Arc;

use egui::text::LayoutJob;
use egui::{Align, Color32, TextFormat, Ui};

use crate::gui::model::hits::Hits;
use crate::gui::model::latest::Latest;
use crate::gui::model::payload::Payload;
use crate::gui::model::wrapping::{self, Wrapping};
use crate::gui::widgets::list::{List, SCROLL_BAR_WIDTH};
use crate::gui::widgets::text::append;
use crate::gui::widgets::theme::{self, MONO, Palette};
use crate::gui::widgets::{self, palette, table};

const FEWEST_COLUMNS: usize = 16;
/// The room for a row's padding.
const EDGES_WIDTH: f32 = 20.0;
/// How many bytes a row of hexadecimal has, and the columns that a long one needs.
const LONG_HEX_ROW: usize = 16;
const SHORT_HEX_ROW: usize = 8;
const COLUMNS_OF_LONG_HEX_ROW: usize = 76;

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
    /// What a search has found.
    pub hits: Hits<'a>,
    /// The byte to bring into sight.
    pub wanted: Option<usize>,
    /// Whether the arrow keys are this view's.
    pub has_keys: bool,
}

/// The state of the view of one payload, which it must be given each time.
#[derive(Default)]
pub struct RawView {
    /// By the number of columns.
    wrapping: Latest<usize, Wrapping>,
    list: List,
    /// The row that the arrow keys are on.
    cursor: Option<usize>,
    /// The byte to bring into sight, once the bytes have been wrapped.
    wanted: Option<usize>,
    has_been_shown: bool,
}

impl RawView {
    /// Fills `ui` with the bytes. The first time, it scrolls to the fault.
    pub fn show(&mut self, ui: &mut Ui, payload: &Arc<Payload>, options: &RawOptions) {
        self.wanted = options.wanted.or(self.wanted);
        if !std::mem::replace(&mut self.has_been_shown, true)
            && let Some(fault) = &options.fault
        {
            self.wanted = Some(fault.start);
        }
        let columns = columns_that_fit(ui);
        let is_current = self.wrapping.update(ui.ctx(), &columns, || {
            let payload = payload.clone();
            move || Wrapping::new(&payload.bytes, columns)
        });
        let Some(wrapping) = self.wrapping.value() else {
            return widgets::working(ui, "  Laying out");
        };
        let rows = Rows::new(&payload.bytes, wrapping, options.notation, columns);
        if is_current && let Some(offset) = self.wanted.take() {
            self.list.scroll_to(rows.row_at(offset));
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
            hits: options.hits,
            fault: options.fault.clone().unwrap_or_default(),
            bytes: &self.bytes[span],
        };
        match self.breaks {
            Breaks::Text(_) => writer.text(),
            Breaks::Hex { row_length } => writer.hex(row_length),
        }
    }
}

/// Writes out the bytes of one row. All offsets are from the start of the payload.
struct RowWriter<'a> {
    palette: &'a Palette,
    bytes: &'a [u8],
    /// The offset of the row's first byte.
    start: usize,
    hits: Hits<'a>,
    /// Empty if there is none.
    fault: Range<usize>,
}

impl RowWriter<'_> {
    fn text(&self) -> LayoutJob {
        let mut job = LayoutJob::default();
        let mut offset = self.start;
        for piece in wrapping::pieces(self.bytes) {
            match &piece.spelling {
                Some(spelling) => {
                    job.append(spelling, 0.0, self.format(offset, self.palette.warning))
                }
                None => job.append(
                    &String::from_utf8_lossy(piece.bytes),
                    0.0,
                    self.format(offset, self.palette.text),
                ),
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
            job.append(
                &digits,
                0.0,
                self.format(self.start + index, self.palette.text),
            );
        }
        let ascii: String = self.bytes.iter().map(|&byte| ascii_or_dot(byte)).collect();
        append(&mut job, &format!("  {ascii}"), self.palette.faint);
        job
    }

    fn format(&self, offset: usize, colour: Color32) -> TextFormat {
        let plain = TextFormat::simple(MONO, colour);
        if let Some((_, is_current)) = self.hits.within(offset..offset + 1).next() {
            self.palette.as_hit(plain, is_current)
        } else if self.fault.contains(&offset) {
            TextFormat {
                background: theme::highlight(self.palette.error),
                ..TextFormat::simple(MONO, self.palette.strong)
            }
        } else {
            plain
        }
    }
}

fn ascii_or_dot(byte: u8) -> char {
    match byte {
        b' '..=b'~' => char::from(byte),
        _ => '.',
    }
}
