//! Text in several colours, code, diffs, and the words for failure and for work in progress.

use std::fmt::Display;
use std::ops::Range;

use egui::text::LayoutJob;
use egui::{Color32, Frame, Label, RichText, TextFormat, Ui, WidgetText};
use regex::bytes::Regex;

use super::theme::{MONO, palette};
use crate::base::text;

/// Laying out more than this at once would slow every frame.
const MOST_READABLE_BYTES: usize = 20_000;

/// Parts of a text that get a background.
pub struct Marks {
    /// In bytes. They may overlap, come in any order, and end inside a character.
    pub ranges: Vec<Range<usize>>,
    /// The colour behind them.
    pub background: Color32,
    /// Their own colour, which can be read on that.
    pub colour: Color32,
}

impl Marks {
    /// Marks where a search's patterns hit `text`.
    pub fn hits(ui: &Ui, text: &str, patterns: &[Regex]) -> Self {
        let hits = patterns
            .iter()
            .flat_map(|pattern| pattern.find_iter(text.as_bytes()));
        Self {
            ranges: hits.map(|hit| hit.range()).collect(),
            background: palette(ui).hit,
            colour: palette(ui).strong,
        }
    }
}

/// Appends monospace text.
pub fn append(job: &mut LayoutJob, text: &str, colour: Color32) {
    append_on(job, text, colour, Color32::TRANSPARENT);
}

fn append_on(job: &mut LayoutJob, text: &str, colour: Color32, background: Color32) {
    if text.is_empty() {
        return;
    }
    let format = TextFormat {
        background,
        ..TextFormat::simple(MONO, colour)
    };
    job.append(text, 0.0, format);
}

/// Appends monospace text, with a background behind the parts that are marked.
pub fn append_marked(job: &mut LayoutJob, text: &str, colour: Color32, mut marks: Marks) {
    marks.ranges.sort_by_key(|range| range.start);
    let mut done = 0;
    for range in marks.ranges {
        // Each range is widened to whole characters, less what an earlier one has covered.
        let start = text.floor_char_boundary(range.start).max(done);
        let end = text.ceil_char_boundary(range.end).max(start);
        append(job, &text[done..start], colour);
        append_on(job, &text[start..end], marks.colour, marks.background);
        done = end;
    }
    append(job, &text[done..], colour);
}

/// Text in the monospace font, for a label.
pub fn mono(text: impl Into<String>) -> RichText {
    RichText::new(text).monospace()
}

/// The start of untrusted text, with its lines kept and all else that is hidden spelled out.
pub fn readable(whole: &str) -> String {
    let start = &whole[..whole.floor_char_boundary(MOST_READABLE_BYTES)];
    let spell_out = |line: &str| text::printable(line.replace('\t', "    "));
    let lines: Vec<String> = start.lines().map(spell_out).collect();
    let mut shown = lines.join("\n");
    if start.len() < whole.len() {
        shown.push_str(&format!("\n… {} in all", text::size(whole.len() as u64)));
    }
    shown
}

/// Shows text in a box as wide as there is room for.
pub fn code(ui: &mut Ui, text: impl Into<WidgetText>) {
    let palette = palette(ui);
    let frame = Frame::new()
        .fill(palette.background)
        .stroke(palette.outline())
        .corner_radius(4)
        .inner_margin(8);
    frame.show(ui, |ui| {
        ui.take_available_width();
        ui.add(Label::new(text).wrap());
    });
}

/// Shows the lines of a diff in red and green, or nothing if there are none.
pub fn diff(ui: &mut Ui, lines: &[String]) {
    if lines.is_empty() {
        return;
    }
    let mut job = LayoutJob::default();
    for (index, line) in lines.iter().enumerate() {
        let separator = if index == 0 { "" } else { "\n" };
        let format = TextFormat::simple(MONO, palette(ui).diff_line(line));
        job.append(&format!("{separator}{line}"), 0.0, format);
    }
    code(ui, job);
}

/// Shows an error, with its causes.
pub fn problem(ui: &mut Ui, error: impl Display) {
    let words = text::printable(format!("{error:#}"));
    ui.colored_label(palette(ui).error, format!("✖ {words}"));
}

/// Says that work is going on, with no animation to keep the window drawing.
pub fn working(ui: &mut Ui, words: &str) {
    ui.weak(format!("{words}…"));
}
