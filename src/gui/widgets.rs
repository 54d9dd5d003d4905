//! Small pieces that several panels draw.

use std::ops::Range;

use egui::text::LayoutJob;
use egui::{
    Align, Color32, Frame, Rect, Response, RichText, Sense, Shape, Stroke, TextFormat, Ui,
    WidgetInfo, pos2, vec2,
};
use regex::bytes::Regex;

use super::theme::{self, MONO, palette};
use crate::analysis::compare::Delta;

/// Where the patterns hit a text that is being shown.
pub fn hits(text: &str, patterns: &[Regex]) -> Vec<Range<usize>> {
    patterns
        .iter()
        .flat_map(|pattern| pattern.find_iter(text.as_bytes()))
        .map(|hit| hit.range())
        .collect()
}

/// Appends monospace text, with a background behind the `marks`.
pub fn append(
    job: &mut LayoutJob,
    text: &str,
    colour: Color32,
    mut marks: Vec<Range<usize>>,
    background: Color32,
) {
    marks.sort_by_key(|mark| mark.start);
    let mut done = 0;
    for mark in marks
        .into_iter()
        .chain(std::iter::once(text.len()..text.len()))
    {
        let start = text.floor_char_boundary(mark.start).max(done);
        let end = text.ceil_char_boundary(mark.end).max(start);
        for (part, background) in [
            (&text[done..start], Color32::TRANSPARENT),
            (&text[start..end], background),
        ] {
            if !part.is_empty() {
                job.append(
                    part,
                    0.0,
                    TextFormat {
                        background,
                        ..TextFormat::simple(MONO, colour)
                    },
                );
            }
        }
        done = end;
    }
}

/// Paints the cells of a row from left to right.
pub struct Cells<'a> {
    pub ui: &'a Ui,
    pub rest: Rect,
}

impl Cells<'_> {
    pub const GAP: f32 = 10.0;

    pub fn take(&mut self, width: f32) -> Rect {
        let cell = self
            .rest
            .with_max_x((self.rest.left() + width).min(self.rest.right()));
        self.rest.min.x = (cell.right() + Self::GAP).min(self.rest.right());
        cell
    }

    pub fn job(&mut self, width: f32, align: Align, mut job: LayoutJob) {
        let cell = self.take(width);
        if !job.text.is_empty() && cell.width() > 4.0 {
            job.wrap = egui::text::TextWrapping::truncate_at_width(cell.width() + 1.0);
            let galley = self.ui.painter().layout_job(job);
            let x = if align == Align::Max {
                cell.right() - galley.size().x
            } else {
                cell.left()
            };
            self.ui.painter().galley(
                pos2(x, cell.center().y - galley.size().y / 2.0),
                galley,
                palette(self.ui).text,
            );
        }
    }

    pub fn left(&mut self, width: f32, text: impl Into<String>, colour: Color32) {
        self.job(
            width,
            Align::Min,
            LayoutJob::simple_singleline(text.into(), MONO, colour),
        );
    }

    pub fn right(&mut self, width: f32, text: impl Into<String>, colour: Color32) {
        self.job(
            width,
            Align::Max,
            LayoutJob::simple_singleline(text.into(), MONO, colour),
        );
    }

    pub fn words(&mut self, width: f32, text: impl Into<String>, colour: Color32) {
        self.job(
            width,
            Align::Min,
            LayoutJob::simple_singleline(text.into(), theme::BODY, colour),
        );
    }

    /// A triangle for a row that folds, or its space. Returns the area that a click on it lands in.
    pub fn fold(&mut self, is_open: Option<bool>) -> Rect {
        let cell = self.take(4.0).translate(vec2(2.0, 0.0));
        if let Some(is_open) = is_open {
            let corners = if is_open {
                [(-4.0, -2.0), (4.0, -2.0), (0.0, 3.0)]
            } else {
                [(-2.0, -4.0), (3.0, 0.0), (-2.0, 4.0)]
            };
            let corners = corners.map(|(x, y)| cell.center() + vec2(x, y)).to_vec();
            self.ui.painter().add(Shape::convex_polygon(
                corners,
                palette(self.ui).faint,
                Stroke::NONE,
            ));
        }
        cell.expand2(vec2(8.0, 0.0))
    }
}

/// Makes a row clickable, and paints its background. The caller names it with [`name_row`].
pub fn row<'a>(
    ui: &'a Ui,
    rect: Rect,
    key: impl egui::AsIdSalt,
    is_selected: bool,
    tint: Option<Color32>,
) -> (Response, Cells<'a>) {
    let (response, palette) = (
        ui.interact(rect, ui.scope_id().with(key), Sense::CLICK),
        palette(ui),
    );
    let fill = if is_selected {
        Some(palette.selection)
    } else {
        response.hovered().then_some(palette.tint(palette.faint))
    };
    if let Some(fill) = fill.or(tint.map(|colour| palette.tint(colour))) {
        ui.painter().rect_filled(rect, 0.0, fill);
    }
    (
        response,
        Cells {
            ui,
            rest: rect.shrink2(vec2(8.0, 0.0)),
        },
    )
}

pub fn name_row(response: &Response, is_selected: bool, name: impl Fn() -> String) {
    response.widget_info(|| WidgetInfo::selected(egui::Role::Button, true, is_selected, name()));
}

/// The band above a table, ready for its titles.
pub fn table_head(ui: &mut Ui) -> Cells<'_> {
    let (rect, _) =
        ui.allocate_exact_size(vec2(ui.available_width(), theme::ROW + 2.0), Sense::hover());
    ui.add_space(-ui.spacing().item_spacing.y);
    ui.painter().rect_filled(rect, 0.0, palette(ui).panel);
    ui.painter().hline(
        rect.x_range(),
        rect.bottom() - 0.5,
        Stroke::new(1.0, palette(ui).line),
    );
    Cells {
        ui,
        rest: rect
            .with_max_x(rect.right() - super::list::BAR)
            .shrink2(vec2(8.0, 0.0)),
    }
}

pub fn card(ui: &Ui) -> Frame {
    Frame::new()
        .fill(palette(ui).panel)
        .stroke(Stroke::new(1.0, palette(ui).line))
        .corner_radius(6)
        .inner_margin(12)
}

/// A page that scrolls, with room around it.
pub fn page(ui: &mut Ui, name: &str, contents: impl FnOnce(&mut Ui)) {
    egui::ScrollArea::vertical()
        .id_salt(name)
        .auto_shrink(false)
        .show(ui, |ui| {
            let keys = [
                (egui::Key::PageDown, -400.0),
                (egui::Key::PageUp, 400.0),
                (egui::Key::ArrowDown, -40.0),
                (egui::Key::ArrowUp, 40.0),
            ];
            for (key, distance) in keys
                .into_iter()
                .filter(|_| super::actions::keys_are_free(ui.ctx()))
                .collect::<Vec<_>>()
            {
                if ui.input(|input| input.key_pressed(key)) {
                    ui.scroll_with_delta(vec2(0.0, distance));
                }
            }
            Frame::new().inner_margin(14).show(ui, contents);
        });
}

pub fn code(ui: &mut Ui, text: impl Into<egui::WidgetText>) {
    let frame = Frame::new()
        .fill(palette(ui).background)
        .stroke(Stroke::new(1.0, palette(ui).line))
        .corner_radius(4)
        .inner_margin(8);
    frame.show(ui, |ui| {
        ui.take_available_width();
        ui.add(egui::Label::new(text).wrap());
    });
}

/// The start of a text, with its lines kept and all else that is hidden spelled out.
pub fn readable(text: &str) -> String {
    const MOST: usize = 20_000;
    let start = &text[..text.floor_char_boundary(MOST)];
    let lines: Vec<String> = start
        .lines()
        .map(|line| crate::base::text::printable(line.replace('\t', "    ")))
        .collect();
    let rest = (start.len() < text.len())
        .then(|| format!("\n… {} in all", crate::base::text::size(text.len() as u64)));
    lines.join("\n") + &rest.unwrap_or_default()
}

pub fn mono(text: impl Into<String>) -> RichText {
    RichText::new(text).monospace()
}

pub fn delta(ui: &mut Ui, delta: &Delta) {
    let mut job = LayoutJob::default();
    for (index, line) in delta.lines.iter().enumerate() {
        job.append(
            &format!("{}{line}", if index > 0 { "\n" } else { "" }),
            0.0,
            TextFormat::simple(MONO, palette(ui).diff_line(line)),
        );
    }
    if !delta.lines.is_empty() {
        code(ui, job);
    }
}

pub fn problem(ui: &mut Ui, words: impl std::fmt::Display) {
    ui.colored_label(
        palette(ui).error,
        format!("✖ {}", crate::base::text::printable(format!("{words:#}"))),
    );
}

/// A named one-line field.
pub fn field(ui: &mut Ui, name: &str, hint: &str, text: &mut String) -> Response {
    let label = ui.weak(name);
    let edit = egui::TextEdit::singleline(text)
        .font(MONO)
        .hint_text(hint.to_owned())
        .margin(6)
        .desired_width(f32::INFINITY);
    ui.add(edit).labelled_by(label.id)
}

pub fn is_entered(field: &Response) -> bool {
    field.lost_focus() && field.ctx.input(|input| input.key_pressed(egui::Key::Enter))
}

/// Says that work is going on, with no animation to keep the window drawing.
pub fn working(ui: &mut Ui, words: &str) {
    ui.weak(format!("{words}…"));
}
