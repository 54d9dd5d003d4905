//! An outline of any size, of which only the rows in sight are drawn.

use std::collections::HashMap;
use std::sync::Arc;

use egui::{Id, Key, Ui};

use super::Picture;
use super::outline_row::{MARGINS, RowView};
use crate::gui::model::action::Action;
use crate::gui::model::hits::Hits;
use crate::gui::model::latest::Latest;
use crate::gui::model::outline::{self, Layout, Metrics, Outline, Part, Room, Subject, Toggled};
use crate::gui::model::rows::Fold;
use crate::gui::widgets::commands;
use crate::gui::widgets::list::{List, SCROLL_BAR_WIDTH};
use crate::gui::widgets::theme::{self, ROW_HEIGHT};

/// The widths of single characters leave out what a font does between them.
const SLACK: f32 = 0.98;
/// An image leaves room for its title and one more row, but is never lower than this.
const FEWEST_PICTURE_ROWS: u32 = 4;
/// With more images decoded than this, those out of sight are dropped.
const MOST_PICTURES: usize = 16;

/// The state of the view.
pub struct OutlineView {
    /// What it shows.
    pub outline: Arc<Outline>,
    /// Whether its parts can be copied, saved and opened.
    pub has_links: bool,
    toggled: Toggled,
    next_layout: Latest<Room, Arc<Layout>>,
    /// The one that `list` and `cursor` count in.
    layout: Option<Arc<Layout>>,
    list: List,
    /// The row that was last clicked, or that the arrow keys are on.
    cursor: Option<usize>,
    /// The byte of the text to bring into sight, once it has been laid out.
    wanted: Option<usize>,
    has_been_placed: bool,
    /// By their lines.
    pictures: HashMap<usize, Picture>,
}

impl OutlineView {
    /// At the top, with the folds as the outline has them.
    pub fn new(outline: Arc<Outline>) -> Self {
        Self {
            outline,
            has_links: true,
            toggled: Toggled::new(),
            next_layout: Latest::default(),
            layout: None,
            list: List::default(),
            cursor: None,
            wanted: None,
            has_been_placed: false,
            pictures: HashMap::new(),
        }
    }

    /// Unfolds what hides this byte of the text, and scrolls to it.
    pub fn go_to(&mut self, offset: usize) {
        self.outline
            .reveal(self.outline.line_at(offset), &mut self.toggled);
        self.wanted = Some(offset);
        self.has_been_placed = true;
    }

    /// Scrolls to these words, or else to the end, unless it has been sent somewhere before.
    pub fn start_at(&mut self, words: &str) {
        if !std::mem::replace(&mut self.has_been_placed, true) {
            self.wanted = Some(
                self.outline
                    .text
                    .find(words)
                    .unwrap_or(self.outline.text.len()),
            );
        }
    }

    /// What the line under the cursor stands for.
    pub fn part_at_cursor(&self) -> Option<Arc<Part>> {
        let row = self.layout.as_ref()?.rows.get(self.cursor?)?;
        self.outline.part(row.line as usize)
    }

    /// Fills `ui`, with `hits` marked.
    pub fn show(&mut self, ui: &mut Ui, hits: Hits, has_keys: bool, actions: &mut Vec<Action>) {
        let Some(layout) = self.lay_out(ui) else {
            return;
        };
        // Folding changes the rows, so it waits until they have been drawn.
        let mut folded = None;
        if has_keys {
            folded = self.handle_keys(ui, &layout);
        }
        let mut in_sight = Vec::new();
        let draw = |ui: &Ui, row: usize, rect| {
            let line = layout.rows[row].line as usize;
            let view = RowView {
                outline: &self.outline,
                layout: &layout,
                row,
                hits,
                has_links: self.has_links,
                has_cursor: has_keys && self.cursor == Some(row),
            };
            let mut picture = None;
            if let Subject::Picture(part) = &self.outline.lines[line].subject {
                let load = || Picture::load(ui.ctx(), part.clone());
                picture = Some(self.pictures.entry(line).or_insert_with(load));
                in_sight.push(line);
            }
            if view.show(ui, rect, picture, actions) {
                self.cursor = Some(row);
                folded = (view.fold() != Fold::Leaf).then_some(line);
            }
        };
        self.list.show(ui, "outline", layout.rows.len(), draw);
        if self.pictures.len() > MOST_PICTURES {
            self.pictures.retain(|line, _| in_sight.contains(line));
        }
        if let Some(line) = folded {
            outline::toggle(&mut self.toggled, line);
            ui.ctx().request_repaint();
        }
    }

    /// The newest rows that there are. Those for a new width are made while the old ones are shown.
    fn lay_out(&mut self, ui: &Ui) -> Option<Arc<Layout>> {
        let room = Room {
            width: ((ui.available_width() - SCROLL_BAR_WIDTH - MARGINS) * SLACK).floor(),
            row_height: ROW_HEIGHT,
            picture_rows: ((ui.available_height() / ROW_HEIGHT) as u32)
                .saturating_sub(2)
                .max(FEWEST_PICTURE_ROWS),
            toggled: self.toggled.clone(),
            metrics: metrics(ui),
        };
        let is_current = self.next_layout.update(ui.ctx(), &room, || {
            let outline = self.outline.clone();
            let room = room.clone();
            move || Arc::new(Layout::new(&outline, room))
        });
        let layout = self.next_layout.value()?.clone();
        if let Some(old) = self.layout.replace(layout.clone())
            && old.room.width != layout.room.width
            && let Some(top) = old.rows.get(self.list.top_row())
        {
            self.list.set_top_row(layout.row_at(top.start as usize));
            self.cursor = None;
        }
        if is_current && let Some(offset) = self.wanted.take() {
            self.cursor = Some(layout.row_at(offset));
            self.list.scroll_to(layout.row_at(offset));
        }
        Some(layout)
    }

    /// Moves the cursor, and returns its line if a key asks to fold or unfold that.
    fn handle_keys(&mut self, ui: &Ui, layout: &Layout) -> Option<usize> {
        if let Some(row) = self.list.row_by_keys(ui, self.cursor, layout.rows.len()) {
            self.cursor = Some(row);
        }
        let row = *self.cursor.get_or_insert(self.list.top_row());
        let line = layout.rows.get(row)?.line as usize;
        let key = match self.outline.fold(line, &self.toggled) {
            Fold::Leaf => return None,
            Fold::Closed => Key::ArrowRight,
            Fold::Open => Key::ArrowLeft,
        };
        commands::is_pressed(ui, key).then_some(line)
    }
}

/// The fonts are measured once for each zoom.
fn metrics(ui: &Ui) -> Arc<Metrics> {
    let id = Id::unique(("metrics", ui.pixels_per_point().to_bits()));
    if let Some(known) = ui.data(|data| data.get_temp(id)) {
        return known;
    }
    let metrics = ui.fonts_mut(|fonts| {
        Arc::new(Metrics::measure(|face, character| {
            fonts.glyph_width(&theme::font(face), character)
        }))
    });
    ui.data_mut(|data| data.insert_temp(id, metrics.clone()));
    metrics
}
