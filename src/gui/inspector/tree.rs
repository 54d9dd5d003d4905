//! JSON as a folding tree, of any size.

use std::collections::HashSet;

use egui::text::LayoutJob;
use egui::{Align, Key, Rect, Ui};
use regex::bytes::Regex;

use crate::base::text;
use crate::gui::list::List;
use crate::gui::theme::palette;
use crate::gui::widgets;
use crate::protocol::json::{Json, Node, Type};

/// Containers are open at first for as long as they come to no more rows than this.
const FIRST_ROWS: usize = 300;
const DEEPEST_INDENT: u32 = 24;

/// A value, by its place among the root's descendants. Its key, if it has one, comes just before it.
#[derive(Clone, Copy)]
struct Row {
    value: u32,
    depth: u32,
    /// Its index in an array.
    index: Option<u32>,
}

#[derive(Default)]
pub struct Tree {
    rows: Vec<Row>,
    open: HashSet<u32>,
    cursor: Option<usize>,
    list: List,
}

fn children(root: Node, parent: u32, depth: u32) -> impl Iterator<Item = Row> {
    let node = root.descendant(parent as usize);
    let (is_object, mut next) = (node.kind() == Type::Object, parent + 1);
    (0..)
        .zip(node.members().map(|(_, value)| value).chain(node.items()))
        .map(move |(index, child)| {
            let value = next + u32::from(is_object);
            next = value + child.extent() as u32;
            Row {
                value,
                depth,
                index: (!is_object).then_some(index),
            }
        })
}

fn copied(node: Node) -> String {
    node.as_str().map_or_else(|| node.pretty(), String::from)
}

impl Tree {
    pub fn new(json: &Json) -> Self {
        let (mut tree, root) = (Self::default(), json.root());
        let mut level: Vec<Row> = children(root, 0, 0).collect();
        let mut room = FIRST_ROWS.saturating_sub(level.len());
        while !level.is_empty() {
            for parent in std::mem::take(&mut level).into_iter().take(FIRST_ROWS) {
                let inside: Vec<Row> = children(root, parent.value, 0).take(room + 1).collect();
                let is_meta = parent.index.is_none()
                    && root.descendant(parent.value as usize - 1).is("_meta");
                if !inside.is_empty() && inside.len() <= room && !is_meta {
                    room -= inside.len();
                    tree.open.insert(parent.value);
                    level.extend(inside);
                }
            }
        }
        tree.lay_out(root);
        tree
    }

    fn lay_out(&mut self, root: Node) {
        self.rows.clear();
        let mut stack = vec![children(root, 0, 0)];
        while let Some(siblings) = stack.last_mut() {
            match siblings.next() {
                Some(row) => {
                    self.rows.push(row);
                    stack.extend(
                        self.open
                            .contains(&row.value)
                            .then(|| children(root, row.value, row.depth + 1)),
                    );
                }
                None => _ = stack.pop(),
            }
        }
    }

    pub fn value_at_cursor(&self, json: &Json) -> Option<String> {
        Some(copied(
            json.root()
                .descendant(self.rows.get(self.cursor?)?.value as usize),
        ))
    }

    pub fn show(&mut self, ui: &mut Ui, json: &Json, patterns: &[Regex], has_keys: bool) {
        let (root, mut toggled) = (json.root(), None);
        if has_keys {
            self.cursor = self
                .list
                .row_by_keys(ui, self.cursor, self.rows.len())
                .or(self.cursor)
                .or(Some(0));
            let value = self
                .cursor
                .and_then(|row| self.rows.get(row))
                .map(|row| row.value);
            let key = |value: &u32| {
                if self.open.contains(value) {
                    Key::ArrowLeft
                } else {
                    Key::ArrowRight
                }
            };
            toggled = value.filter(|value| ui.input(|input| input.key_pressed(key(value))));
        }
        self.list
            .show(ui, "tree", self.rows.len(), |ui, index, rect| {
                let row = self.rows[index];
                let is_open = (root.descendant(row.value as usize).extent() > 1)
                    .then(|| self.open.contains(&row.value));
                if show_row(
                    ui,
                    rect,
                    root,
                    row,
                    is_open,
                    has_keys && self.cursor == Some(index),
                    patterns,
                ) {
                    (self.cursor, toggled) = (Some(index), is_open.map(|_| row.value));
                }
            });
        if let Some(value) = toggled {
            _ = self.open.remove(&value) || self.open.insert(value);
            self.lay_out(root);
            ui.ctx().request_repaint();
        }
    }
}

/// Returns whether it was clicked.
fn show_row(
    ui: &Ui,
    rect: Rect,
    root: Node,
    row: Row,
    is_open: Option<bool>,
    is_cursor: bool,
    patterns: &[Regex],
) -> bool {
    let (node, palette) = (root.descendant(row.value as usize), palette(ui));
    let key = row.index.map_or_else(
        || {
            text::clip(
                root.descendant(row.value as usize - 1)
                    .raw()
                    .trim_matches('"'),
                80,
            )
        },
        |index| index.to_string(),
    );
    let (value, colour) = match node.kind() {
        _ if is_open == Some(true) => (String::new(), palette.faint),
        Type::String if node.raw().len() < 4096 => (
            format!(
                "\"{}\"",
                text::clip(&*node.as_str().unwrap_or_default(), 300)
            ),
            palette.good,
        ),
        Type::String => (text::clip(node.raw(), 300), palette.good),
        Type::Object | Type::Array => (text::clip(node.raw(), 200), palette.faint),
        Type::Number | Type::Bool | Type::Null => (text::clip(node.raw(), 100), palette.server),
    };
    let (response, mut cells) = widgets::row(ui, rect, row.value, is_cursor, None);
    cells.rest.min.x += 14.0 * row.depth.min(DEEPEST_INDENT) as f32;
    cells.fold(is_open);
    let mut job = LayoutJob::default();
    let key_colour = if row.index.is_some() {
        palette.faint
    } else {
        palette.client
    };
    widgets::append(
        &mut job,
        &format!("{key}: "),
        key_colour,
        widgets::hits(&key, patterns),
        palette.hit,
    );
    widgets::append(
        &mut job,
        &value,
        colour,
        widgets::hits(&value, patterns),
        palette.hit,
    );
    cells.job(f32::MAX, Align::Min, job);
    widgets::name_row(&response, is_cursor, || {
        format!("{key}: {value}").trim_end().to_owned()
    });
    response.context_menu(|ui| {
        if ui.button("Copy the value").clicked() {
            ui.ctx().copy_text(copied(node));
        }
        if ui.button("Copy the path").clicked() {
            ui.ctx()
                .copy_text(format!("${}", root.path_to(node.span().start)));
        }
    });
    response.clicked()
}
