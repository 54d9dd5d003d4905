//! One row of an outline: its text or its slice of an image, its links and its menu.

use std::sync::Arc;

use egui::text::{LayoutJob, TextWrapping};
use egui::text_selection::LabelSelectionState;
use egui::{CursorIcon, Rect, Response, Sense, Stroke, Ui, pos2};

use super::Picture;
use crate::gui::model::action::Action;
use crate::gui::model::hits::Hits;
use crate::gui::model::outline::{self, Layout, Line, Outline, Part, Subject};
use crate::gui::model::rows::Fold;
use crate::gui::widgets::palette;
use crate::gui::widgets::table::{self, Cells};
use crate::gui::widgets::text::append;
use crate::gui::widgets::theme::ROW_HEIGHT;

/// How much of a row's width is not for its text.
pub const MARGINS: f32 = 2.0 * table::PADDING.x + table::FOLD_WIDTH + table::GAP;

/// One row during one frame.
pub struct RowView<'a> {
    /// What it is a row of.
    pub outline: &'a Outline,
    /// All rows.
    pub layout: &'a Layout,
    /// Its index among those.
    pub row: usize,
    /// What is marked.
    pub hits: Hits<'a>,
    /// Whether the arrow keys are on it.
    pub has_cursor: bool,
    /// Whether it has links and a menu.
    pub has_links: bool,
}

impl RowView<'_> {
    fn line_index(&self) -> usize {
        self.layout.rows[self.row].line as usize
    }

    fn line(&self) -> &Line {
        &self.outline.lines[self.line_index()]
    }

    /// Only the first row of a line has its triangle.
    pub fn fold(&self) -> Fold {
        if self.layout.first_row(self.row) != self.row {
            return Fold::Leaf;
        }
        self.outline
            .fold(self.line_index(), &self.layout.room.toggled)
    }

    /// Draws it, and returns whether it was clicked. `picture` is its line's image, if it has one.
    pub fn show(
        &self,
        ui: &Ui,
        rect: Rect,
        picture: Option<&mut Picture>,
        actions: &mut Vec<Action>,
    ) -> bool {
        let response = ui.interact(
            rect,
            ui.scope_id().with(self.row),
            Sense::CLICK | Sense::DRAG,
        );
        if self.has_cursor {
            ui.painter().rect_filled(rect, 0.0, palette(ui).selection);
        } else if matches!(self.line().subject, Subject::Part(_)) {
            ui.painter().rect_filled(rect, 0.0, palette(ui).panel);
        }
        let mut cells = Cells::new(ui, rect);
        cells.indent(outline::indent_of(self.line().depth));
        cells.fold(self.fold());
        match (&self.line().subject, picture) {
            (Subject::Picture(part), Some(picture)) => {
                self.paint_picture(&cells, picture, part);
                table::name_row(&response, false, || "The image in this message".to_owned());
                if self.has_links
                    && response
                        .clone()
                        .on_hover_cursor(CursorIcon::ZoomIn)
                        .clicked()
                {
                    actions.push(Action::ViewPicture(part.clone()));
                }
            }
            (Subject::Part(part), _) if self.has_links => {
                self.show_links(&mut cells, part, actions);
                self.paint_text(&cells, &response, true);
            }
            _ => self.paint_text(&cells, &response, self.fold() == Fold::Closed),
        }
        if self.has_links {
            response.context_menu(|ui| self.show_menu(ui, actions));
        }
        response.clicked()
    }

    fn paint_text(&self, cells: &Cells, response: &Response, is_cut_short: bool) {
        let ui = cells.ui;
        let mut job = self.job(ui);
        table::name_row(response, self.has_cursor, || job.text.trim_end().to_owned());
        if is_cut_short {
            job.wrap = TextWrapping::truncate_at_width(cells.rest.width());
        }
        let galley = ui.painter().layout_job(job);
        let position = pos2(
            cells.rest.left(),
            (cells.rest.center().y - galley.size().y / 2.0).round(),
        );
        let colour = palette(ui).text;
        if self.fold() == Fold::Leaf {
            LabelSelectionState::label_text_selection(
                ui,
                response,
                position,
                galley,
                colour,
                Stroke::NONE,
            );
        } else {
            ui.painter().galley(position, galley, colour);
        }
    }

    fn job(&self, ui: &Ui) -> LayoutJob {
        let palette = palette(ui);
        let text = &self.outline.text;
        let mut job = LayoutJob::default();
        for (piece, style) in self
            .outline
            .pieces(self.layout.span(self.outline, self.row))
        {
            let format = palette.format(style);
            let mut done = piece.start;
            for (hit, is_current) in self.hits.within(piece.clone()) {
                job.append(&text[done..hit.start], 0.0, format.clone());
                job.append(
                    &text[hit.clone()],
                    0.0,
                    palette.as_hit(format.clone(), is_current),
                );
                done = hit.end;
            }
            job.append(&text[done..piece.end], 0.0, format);
        }
        if self.fold() == Fold::Closed {
            let space = if job.text.ends_with(' ') { "" } else { "  " };
            let glimpse = self.outline.glimpse(self.line_index());
            append(&mut job, &format!("{space}{glimpse}"), palette.faint);
        }
        job
    }

    /// Each row paints the whole image, cut to itself, since the first may be out of sight.
    fn paint_picture(&self, cells: &Cells, picture: &mut Picture, part: &Part) {
        let rows_above = self.row - self.layout.first_row(self.row);
        let corner = pos2(
            cells.rest.left(),
            cells.rest.top() - rows_above as f32 * ROW_HEIGHT,
        );
        let size = self.layout.picture_size(part, self.line().depth);
        let painter = cells.ui.painter().with_clip_rect(cells.rest);
        picture.paint(cells.ui, &painter, Rect::from_min_size(corner, size.into()));
    }

    fn show_links(&self, cells: &mut Cells, part: &Arc<Part>, actions: &mut Vec<Action>) {
        if cells.link(self.row, "Save…", &format!("Save {}", part.name)) {
            actions.push(Action::AskToSave(part.clone()));
        }
        if part.size.is_some() {
            if cells.link(self.row, "Open", &format!("Open {}", part.name)) {
                actions.push(Action::ViewPicture(part.clone()));
            }
        } else if part.name.starts_with("text")
            && cells.link(self.row, "Copy", &format!("Copy {}", part.name))
        {
            cells
                .ui
                .copy_text(part.as_text().unwrap_or_default().to_owned());
        }
    }

    /// A line of running text stands for nothing itself, so its menu is that of the text.
    fn show_menu(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        if ui.button("Copy this line").clicked() {
            let line = &self.outline.text[self.outline.span(self.line_index())];
            ui.copy_text(line.to_owned());
        }
        let Some(owner) = self.outline.owner(self.line_index()) else {
            return;
        };
        let part = || self.outline.part(owner);
        let is_picture = matches!(self.line().subject, Subject::Picture(_));
        if !is_picture && ui.button("Copy the value").clicked() {
            match part().as_deref().and_then(Part::as_text) {
                Some(text) => ui.copy_text(text.to_owned()),
                None => actions.push(Action::Hint("This is no text, so it can only be saved.")),
            }
        }
        if matches!(self.outline.lines[owner].subject, Subject::Value(..))
            && ui.button("Copy the path").clicked()
        {
            ui.copy_text(self.outline.path(owner).unwrap_or_default());
        }
        if ui.button("Save as…").clicked() {
            actions.extend(part().map(Action::AskToSave));
        }
    }
}
