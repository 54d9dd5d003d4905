//! JSON as a folding tree, of any size.

use egui::text::LayoutJob;
use egui::{Align, Color32, Key, Rect, Response, Ui};
use regex::bytes::Regex;

use crate::base::text;
use crate::gui::model::json_tree::{JsonTree, Label, TreeRow};
use crate::gui::model::rows::Fold;
use crate::gui::widgets::list::List;
use crate::gui::widgets::text::{Marks, append_marked};
use crate::gui::widgets::theme::Palette;
use crate::gui::widgets::{commands, palette, table};
use crate::protocol::json::{Json, Node, Type};

const INDENT_WIDTH: f32 = 14.0;
/// Rows that are nested deeper are indented no further.
const DEEPEST_INDENT: u32 = 24;
/// A string this long is shown with its escapes, and not unescaped anew in every frame.
const LONG_STRING_BYTES: usize = 4096;
const MOST_KEY_CHARACTERS: usize = 80;
const MOST_STRING_CHARACTERS: usize = 300;
const MOST_CONTAINER_CHARACTERS: usize = 200;
const MOST_NUMBER_CHARACTERS: usize = 100;

/// The state of the view of one JSON value. Every method must be given the same value.
#[derive(Default)]
pub struct TreeView {
    tree: JsonTree,
    list: List,
    /// The row that was last clicked, or that the arrow keys are on.
    cursor: Option<usize>,
}

impl TreeView {
    /// Lays the tree out, which may take long.
    pub fn new(json: &Json) -> Self {
        Self {
            tree: JsonTree::new(json.root()),
            ..Self::default()
        }
    }

    /// The value that the cursor is on, as it would be copied.
    pub fn value_at_cursor(&self, json: &Json) -> Option<String> {
        let row = self.tree.rows().get(self.cursor?)?;
        Some(text_to_copy(row.value(json.root())))
    }

    /// Fills `ui` with the tree, with `patterns` marked in it.
    pub fn show(&mut self, ui: &mut Ui, json: &Json, patterns: &[Regex], has_keys: bool) {
        let root = json.root();
        // Folding changes the rows, so it waits until they have been drawn.
        let mut toggled = None;
        if has_keys {
            toggled = self.handle_keys(ui, root);
        }

        let rows = self.tree.rows();
        let draw = |ui: &Ui, index: usize, rect| {
            let view = RowView {
                root,
                row: rows[index],
                fold: self.tree.fold(root, rows[index]),
                has_cursor: has_keys && self.cursor == Some(index),
            };
            if view.show(ui, rect, patterns).clicked() {
                self.cursor = Some(index);
                if view.fold != Fold::Leaf {
                    toggled = Some(view.row);
                }
            }
        };
        self.list.show(ui, "tree", rows.len(), draw);

        if let Some(row) = toggled {
            self.tree.toggle(root, row);
            ui.ctx().request_repaint();
        }
    }

    /// Moves the cursor, and returns its row if a key asks to fold or unfold that.
    fn handle_keys(&mut self, ui: &Ui, root: Node) -> Option<TreeRow> {
        let rows = self.tree.rows();
        if let Some(row) = self.list.row_by_keys(ui, self.cursor, rows.len()) {
            self.cursor = Some(row);
        }
        // With no cursor yet, this puts it on the first row.
        let row = *rows.get(*self.cursor.get_or_insert(0))?;
        let toggling_key = match self.tree.fold(root, row) {
            Fold::Leaf => return None,
            Fold::Closed => Key::ArrowRight,
            Fold::Open => Key::ArrowLeft,
        };
        if !commands::is_pressed(ui, toggling_key) {
            return None;
        }
        Some(row)
    }
}

/// One row during one frame.
struct RowView<'a> {
    root: Node<'a>,
    row: TreeRow,
    fold: Fold,
    has_cursor: bool,
}

impl RowView<'_> {
    fn show(&self, ui: &Ui, rect: Rect, patterns: &[Regex]) -> Response {
        let palette = palette(ui);
        let (label, label_colour) = self.label(palette);
        let (value, value_colour) = self.value(palette);
        let hits = |text: &str| Marks::hits(ui, text, patterns);
        let mut job = LayoutJob::default();
        append_marked(&mut job, &format!("{label}: "), label_colour, hits(&label));
        append_marked(&mut job, &value, value_colour, hits(&value));

        let (response, mut cells) = table::row(ui, rect, self.row.place, self.has_cursor, None);
        cells.indent(INDENT_WIDTH * self.row.depth.min(DEEPEST_INDENT) as f32);
        cells.fold(self.fold);
        cells.job(table::REST, Align::Min, job);
        let name = || format!("{label}: {value}").trim_end().to_owned();
        table::name_row(&response, self.has_cursor, name);
        response.context_menu(|ui| self.show_menu(ui));
        response
    }

    /// The key or index, and its colour.
    fn label(&self, palette: &Palette) -> (String, Color32) {
        match self.row.label(self.root) {
            Label::Key(key) => {
                let name = key.raw().trim_matches('"');
                (text::clip(name, MOST_KEY_CHARACTERS), palette.client)
            }
            Label::Index(index) => (index.to_string(), palette.faint),
        }
    }

    /// The start of the value, and its colour. An open container shows nothing here, since its
    /// contents are in the rows under it.
    fn value(&self, palette: &Palette) -> (String, Color32) {
        if self.fold == Fold::Open {
            return (String::new(), palette.faint);
        }
        let value = self.row.value(self.root);
        match value.kind() {
            Type::String => (start_of_string(value), palette.good),
            Type::Object | Type::Array => (
                text::clip(value.raw(), MOST_CONTAINER_CHARACTERS),
                palette.faint,
            ),
            Type::Number | Type::Bool | Type::Null => (
                text::clip(value.raw(), MOST_NUMBER_CHARACTERS),
                palette.server,
            ),
        }
    }

    fn show_menu(&self, ui: &mut Ui) {
        let value = self.row.value(self.root);
        if ui.button("Copy the value").clicked() {
            ui.ctx().copy_text(text_to_copy(value));
        }
        if ui.button("Copy the path").clicked() {
            let path = self.root.path_to(value.span().start);
            ui.ctx().copy_text(format!("${path}"));
        }
    }
}

fn start_of_string(string: Node) -> String {
    if string.raw().len() >= LONG_STRING_BYTES {
        return text::clip(string.raw(), MOST_STRING_CHARACTERS);
    }
    let unescaped = string.as_str().unwrap_or_default();
    format!("\"{}\"", text::clip(&*unescaped, MOST_STRING_CHARACTERS))
}

/// A string without its quotes and escapes, or any other value as indented JSON.
fn text_to_copy(value: Node) -> String {
    match value.as_str() {
        Some(text) => text.into_owned(),
        None => value.pretty(),
    }
}
