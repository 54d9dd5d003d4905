//! The rows and the head of a table. Their cells are painted, since a widget for each would be
//! slow.

use egui::text::{LayoutJob, TextWrapping};
use egui::{
    Align, AsIdSalt, Color32, CursorIcon, FontId, Rect, Response, Role, Sense, Shape, Stroke, Ui,
    Vec2, WidgetInfo, pos2, vec2,
};

use super::list::SCROLL_BAR_WIDTH;
use super::theme::{BODY, MONO, ROW_HEIGHT, palette};
use crate::gui::model::rows::Fold;

/// The room between two cells.
pub const GAP: f32 = 10.0;
/// The room before a row's first cell, and after its last.
pub const PADDING: Vec2 = vec2(8.0, 0.0);
/// As a cell's width: all that is left of the row.
pub const REST: f32 = f32::MAX;
/// The width of the cell of a fold's triangle, which reaches into the gaps beside it.
pub const FOLD_WIDTH: f32 = 4.0;

/// A cell that is no wider than this is left empty.
const NARROWEST_CELL: f32 = 4.0;
/// The corners of a fold's triangle, from its middle.
const POINTING_DOWN: [Vec2; 3] = [vec2(-4.0, -2.0), vec2(4.0, -2.0), vec2(0.0, 3.0)];
const POINTING_RIGHT: [Vec2; 3] = [vec2(-2.0, -4.0), vec2(3.0, 0.0), vec2(-2.0, 4.0)];

/// Paints the cells of a row from left to right. Text that does not fit its cell is cut short.
pub struct Cells<'a> {
    /// What is painted on.
    pub ui: &'a Ui,
    /// The part of the row that no cell has taken yet.
    pub rest: Rect,
}

impl<'a> Cells<'a> {
    /// The cells of the row in `rect`.
    pub fn new(ui: &'a Ui, rect: Rect) -> Self {
        Self {
            ui,
            rest: rect.shrink2(PADDING),
        }
    }

    /// Takes the next cell and the gap after it, and paints nothing.
    pub fn take(&mut self, width: f32) -> Rect {
        let right = (self.rest.left() + width).min(self.rest.right());
        let cell = self.rest.with_max_x(right);
        self.rest.min.x = (right + GAP).min(self.rest.right());
        cell
    }

    /// Moves the next cell to the right.
    pub fn indent(&mut self, distance: f32) {
        self.rest.min.x += distance;
    }

    /// A cell of monospace text at its left edge.
    pub fn left(&mut self, width: f32, text: impl Into<String>, colour: Color32) {
        self.job(width, Align::Min, one_line(text, MONO, colour));
    }

    /// A cell of monospace text at its right edge.
    pub fn right(&mut self, width: f32, text: impl Into<String>, colour: Color32) {
        self.job(width, Align::Max, one_line(text, MONO, colour));
    }

    /// A cell of text in the proportional font.
    pub fn words(&mut self, width: f32, text: impl Into<String>, colour: Color32) {
        self.job(width, Align::Min, one_line(text, BODY, colour));
    }

    /// A cell of text that the caller has coloured.
    pub fn job(&mut self, width: f32, align: Align, mut job: LayoutJob) {
        let cell = self.take(width);
        if job.text.is_empty() || cell.width() <= NARROWEST_CELL {
            return;
        }
        job.wrap = TextWrapping::truncate_at_width(cell.width() + 1.0);
        let painter = self.ui.painter();
        let galley = painter.layout_job(job);
        let x = match align {
            Align::Max => cell.right() - galley.size().x,
            Align::Min | Align::Center => cell.left(),
        };
        let y = cell.center().y - galley.size().y / 2.0;
        painter.galley(pos2(x, y), galley, palette(self.ui).text);
    }

    /// A link at the right end of what is left, and whether it was clicked. `key` tells it from those
    /// of other rows, and a screen reader calls it `name`.
    pub fn link(&mut self, key: impl AsIdSalt, label: &str, name: &str) -> bool {
        let ui = self.ui;
        let colour = palette(ui).client;
        let galley = ui.painter().layout_job(one_line(label, BODY, colour));
        let area = self.rest.with_min_x(self.rest.right() - galley.size().x);
        self.rest.max.x = (area.left() - GAP).max(self.rest.left());
        let id = ui.scope_id().with((key, label));
        let link = ui.interact(area.expand2(vec2(GAP / 2.0, 0.0)), id, Sense::CLICK);
        link.widget_info(|| WidgetInfo::labeled(Role::Button, true, name));
        ui.painter().galley(
            pos2(area.left(), area.center().y - galley.size().y / 2.0),
            galley,
            colour,
        );
        if link.hovered() {
            ui.painter().hline(
                area.x_range(),
                area.bottom() - 2.0,
                Stroke::new(1.0, colour),
            );
        }
        link.on_hover_cursor(CursorIcon::PointingHand).clicked()
    }

    /// A column's title, and whether it was clicked. `arrow` is empty unless it is sorted by.
    pub fn sorting(&mut self, width: f32, align: Align, title: &str, arrow: &str) -> bool {
        let ui = self.ui;
        let area = self
            .rest
            .with_max_x(self.rest.left() + width)
            .expand2(vec2(4.0, 0.0));
        let response = ui.interact(area, ui.scope_id().with(("column", title)), Sense::click());
        response
            .widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Sort by {title}")));
        let colour = if !arrow.is_empty() || response.hovered() || response.has_focus() {
            palette(ui).strong
        } else {
            palette(ui).faint
        };
        self.job(
            width,
            align,
            one_line(format!("{title}{arrow}"), MONO, colour),
        );
        response.clicked()
    }

    /// A triangle for a row that folds, or its space. Returns the area in which a click is on it.
    pub fn fold(&mut self, fold: Fold) -> Rect {
        let cell = self.take(FOLD_WIDTH).translate(vec2(FOLD_WIDTH / 2.0, 0.0));
        match fold {
            Fold::Leaf => {}
            Fold::Closed => self.triangle(cell, POINTING_RIGHT),
            Fold::Open => self.triangle(cell, POINTING_DOWN),
        }
        cell.expand2(PADDING)
    }

    fn triangle(&self, cell: Rect, corners: [Vec2; 3]) {
        let corners = corners.map(|corner| cell.center() + corner).to_vec();
        let shape = Shape::convex_polygon(corners, palette(self.ui).faint, Stroke::NONE);
        self.ui.painter().add(shape);
    }
}

fn one_line(text: impl Into<String>, font: FontId, colour: Color32) -> LayoutJob {
    LayoutJob::simple_singleline(text.into(), font, colour)
}

/// Makes a row clickable, and paints its background. `key` tells it from the other rows, and the
/// background leans towards `tint`. The caller names it with [`name_row`].
pub fn row<'a>(
    ui: &'a Ui,
    rect: Rect,
    key: impl AsIdSalt,
    is_selected: bool,
    tint: Option<Color32>,
) -> (Response, Cells<'a>) {
    let palette = palette(ui);
    let response = ui.interact(rect, ui.scope_id().with(key), Sense::CLICK);
    let fill = if is_selected {
        Some(palette.selection)
    } else if response.hovered() {
        Some(palette.tint(palette.faint))
    } else {
        tint.map(|colour| palette.tint(colour))
    };
    if let Some(fill) = fill {
        ui.painter().rect_filled(rect, 0.0, fill);
    }
    (response, Cells::new(ui, rect))
}

/// Gives a row its name for screen readers. `name` is called only if one is listening.
pub fn name_row(response: &Response, is_selected: bool, name: impl Fn() -> String) {
    response.widget_info(|| WidgetInfo::selected(Role::Button, true, is_selected, name()));
}

/// Whether a row has just been clicked within `area`.
pub fn is_clicked_in(response: &Response, area: Rect) -> bool {
    let pointer = response.interact_pointer_pos();
    response.clicked() && pointer.is_some_and(|pointer| area.contains(pointer))
}

/// Paints the band above a table, and returns the cells for its titles.
pub fn head(ui: &mut Ui) -> Cells<'_> {
    let palette = palette(ui);
    let size = vec2(ui.available_width(), ROW_HEIGHT + 2.0);
    let (rect, _) = ui.allocate_exact_size(size, Sense::hover());
    // Takes back the gap that egui leaves, so that the first row touches the band.
    ui.add_space(-ui.spacing().item_spacing.y);
    ui.painter().rect_filled(rect, 0.0, palette.panel);
    ui.painter()
        .hline(rect.x_range(), rect.bottom() - 0.5, palette.outline());
    Cells::new(ui, rect.with_max_x(rect.right() - SCROLL_BAR_WIDTH))
}
