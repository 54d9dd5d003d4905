//! The exact bytes: as text with all that is hidden spelled out, or in hex.

use std::ops::Range;

use egui::text::LayoutJob;
use egui::{Align, Ui};
use regex::bytes::Regex;

use crate::base::text;
use crate::gui::list::{BAR, List};
use crate::gui::theme::{MONO, palette};
use crate::gui::widgets;

/// A longer payload is wrapped once, at a width that always fits, and not again at each resize.
const REWRAPPED_BYTES: usize = 1 << 20;
const NARROW: usize = 48;

#[derive(Default)]
pub struct Raw {
    /// Where each row starts, and how wide rows are.
    starts: Vec<u32>,
    columns: usize,
    list: List,
    has_been_shown: bool,
    cursor: Option<usize>,
}

pub struct Look<'a> {
    pub is_hex: bool,
    pub fault: Option<Range<usize>>,
    pub patterns: &'a [Regex],
    pub has_keys: bool,
}

/// Each character or bad byte with its length, and its spelling where it needs one.
fn pieces(bytes: &[u8]) -> impl Iterator<Item = (&[u8], Option<String>)> {
    bytes.utf8_chunks().flat_map(|chunk| {
        let good = chunk.valid();
        let valid = good
            .char_indices()
            .map(move |(at, c)| (&good.as_bytes()[at..at + c.len_utf8()], text::is_hidden(c)));
        valid
            .chain(chunk.invalid().chunks(1).map(|byte| (byte, true)))
            .map(|(piece, is_hidden)| (piece, is_hidden.then(|| text::printable(piece))))
    })
}

impl Raw {
    pub fn new(bytes: &[u8]) -> Self {
        let mut raw = Self::default();
        raw.wrap(bytes, NARROW);
        raw
    }

    fn wrap(&mut self, bytes: &[u8], columns: usize) {
        let (mut at, mut used) = (0, columns);
        (self.columns, self.starts) = (columns, Vec::new());
        for (piece, spelling) in pieces(bytes) {
            let width = spelling.map_or(if piece.len() > 2 { 2 } else { 1 }, |spelling| {
                spelling.len()
            });
            if used + width > columns {
                self.starts.push(at);
                used = 0;
            }
            used = if piece == b"\n" {
                columns
            } else {
                used + width
            };
            at += piece.len() as u32;
        }
    }

    pub fn show(&mut self, ui: &mut Ui, bytes: &[u8], look: Look) {
        let palette = palette(ui);
        let glyph = ui
            .painter()
            .layout_no_wrap("0".repeat(10), MONO, palette.text)
            .size()
            .x
            / 10.0;
        let columns = (((ui.available_width() - BAR - 20.0) / glyph) as usize).max(16);
        if columns != self.columns && bytes.len() <= REWRAPPED_BYTES {
            self.wrap(bytes, columns);
        }
        let per_row = if columns >= 76 { 16 } else { 8 };
        let count = if look.is_hex {
            bytes.len().div_ceil(per_row)
        } else {
            self.starts.len()
        };
        if !std::mem::replace(&mut self.has_been_shown, true) {
            let first_hit = || {
                look.patterns
                    .iter()
                    .find_map(|pattern| pattern.find(&bytes[..bytes.len().min(REWRAPPED_BYTES)]))
                    .map(|hit| hit.start())
            };
            let at = look
                .fault
                .as_ref()
                .map(|fault| fault.start)
                .or_else(first_hit)
                .unwrap_or(0);
            self.list.scroll_to(if look.is_hex {
                at / per_row
            } else {
                self.starts
                    .partition_point(|&start| start as usize <= at)
                    .saturating_sub(1)
            });
        }
        self.cursor = look
            .has_keys
            .then(|| {
                self.list
                    .row_by_keys(ui, self.cursor, count)
                    .or(self.cursor)
            })
            .flatten();
        self.list.show(ui, "raw", count, |ui, index, rect| {
            let end_of = |row: usize| {
                if look.is_hex {
                    bytes.len().min(row * per_row)
                } else {
                    self.starts.get(row).map_or(bytes.len(), |&at| at as usize)
                }
            };
            let span = end_of(index)..end_of(index + 1);
            let job = row_text(ui, bytes, span, &look, per_row);
            let (name, (response, mut cells)) = (
                job.text.clone(),
                widgets::row(ui, rect, index, self.cursor == Some(index), None),
            );
            cells.job(f32::MAX, Align::Min, job);
            widgets::name_row(&response, false, || name.clone());
        });
    }
}

fn row_text(ui: &Ui, bytes: &[u8], span: Range<usize>, look: &Look, per_row: usize) -> LayoutJob {
    let (palette, mut job) = (palette(ui), LayoutJob::default());
    // A hit may begin on the row before.
    let around = span.start.saturating_sub(100)..bytes.len().min(span.end + 100);
    let found = look
        .patterns
        .iter()
        .flat_map(|pattern| pattern.find_iter(&bytes[around.clone()]));
    let hits: Vec<Range<usize>> = found
        .map(|hit| around.start + hit.start()..around.start + hit.end())
        .collect();
    let mut add = |text: &str, colour, at: Option<usize>| {
        let is_fault = at
            .zip(look.fault.as_ref())
            .is_some_and(|(at, fault)| fault.contains(&at));
        let is_hit = at.is_some_and(|at| hits.iter().any(|hit| hit.contains(&at)));
        let marks = Vec::from_iter((is_fault || is_hit).then_some(0..text.len()));
        widgets::append(
            &mut job,
            text,
            colour,
            marks,
            if is_hit {
                palette.hit
            } else {
                palette.error.gamma_multiply(0.3)
            },
        );
    };
    if look.is_hex {
        add(&format!("{:08x} ", span.start), palette.faint, None);
        for at in span.start..span.start + per_row {
            add(
                &bytes[..span.end]
                    .get(at)
                    .map_or("   ".to_owned(), |byte| format!(" {byte:02x}")),
                palette.text,
                Some(at),
            );
        }
        let plain: String = bytes[span]
            .iter()
            .map(|&byte| {
                if (0x20..0x7f).contains(&byte) {
                    char::from(byte)
                } else {
                    '.'
                }
            })
            .collect();
        add(&format!("  {plain}"), palette.faint, None);
        return job;
    }
    let mut at = span.start;
    for (piece, spelling) in pieces(&bytes[span]) {
        let colour = if spelling.is_some() {
            palette.warning
        } else {
            palette.text
        };
        add(
            &spelling.unwrap_or_else(|| String::from_utf8_lossy(piece).into_owned()),
            colour,
            Some(at),
        );
        at += piece.len();
    }
    job
}
