//! The rows of a JSON value that is shown as a folding tree.

use std::collections::HashSet;

use super::rows::Fold;
use crate::protocol::json::{Node, Type};

/// Containers are open at first for as long as they come to no more rows than this.
const FIRST_ROWS: usize = 300;
/// The root is the first of its own descendants.
const ROOT_PLACE: u32 = 0;
/// The depth of the root's own members or items. The root itself has no row.
const TOP_DEPTH: u32 = 0;

/// A member of an object or an item of an array.
#[derive(Clone, Copy)]
pub struct TreeRow {
    /// The value's place among the root's descendants. Its key, if it has one, is just before it.
    pub place: u32,
    /// How many containers are between it and the root.
    pub depth: u32,
    /// Its index, if it is in an array.
    index: Option<u32>,
}

/// What a value is called in its container.
pub enum Label<'a> {
    /// Its key in an object.
    Key(Node<'a>),
    /// Its index in an array.
    Index(u32),
}

impl TreeRow {
    /// The value that it shows.
    pub fn value(self, root: Node<'_>) -> Node<'_> {
        root.descendant(self.place as usize)
    }

    /// Its key or index.
    pub fn label(self, root: Node<'_>) -> Label<'_> {
        match self.index {
            Some(index) => Label::Index(index),
            None => Label::Key(root.descendant(self.place as usize - 1)),
        }
    }

    /// Whether it is the protocol's bookkeeping, which few want to see.
    fn is_meta(self, root: Node) -> bool {
        matches!(self.label(root), Label::Key(key) if key.is("_meta"))
    }
}

/// Which containers of one JSON value are open. Every method must be given the same root.
#[derive(Default)]
pub struct JsonTree {
    rows: Vec<TreeRow>,
    /// The places of the open containers.
    open: HashSet<u32>,
}

impl JsonTree {
    /// A tree with as much open as fits into its first rows.
    pub fn new(root: Node) -> Self {
        let mut tree = Self {
            rows: Vec::new(),
            open: open_at_first(root),
        };
        tree.lay_out(root);
        tree
    }

    /// The rows that no closed container hides.
    pub fn rows(&self) -> &[TreeRow] {
        &self.rows
    }

    /// Whether a row has anything under it, and whether that is shown.
    pub fn fold(&self, root: Node, row: TreeRow) -> Fold {
        // A value's extent counts the value itself, and every key and value inside it.
        let has_nothing_inside = row.value(root).extent() <= 1;
        if has_nothing_inside {
            return Fold::Leaf;
        }
        Fold::open_if(self.open.contains(&row.place))
    }

    /// Opens a closed container, or closes an open one.
    pub fn toggle(&mut self, root: Node, row: TreeRow) {
        if !self.open.remove(&row.place) {
            self.open.insert(row.place);
        }
        self.lay_out(root);
    }

    /// Lists the rows without recursion, since JSON may nest deeply enough to overflow the stack.
    fn lay_out(&mut self, root: Node) {
        self.rows.clear();
        let mut stack = vec![children(root, ROOT_PLACE, TOP_DEPTH)];
        while let Some(siblings) = stack.last_mut() {
            let Some(row) = siblings.next() else {
                stack.pop();
                continue;
            };
            self.rows.push(row);
            if self.open.contains(&row.place) {
                stack.push(children(root, row.place, row.depth + 1));
            }
        }
    }
}

/// Opens containers level by level, passing over `_meta` and any that there is no room for.
fn open_at_first(root: Node) -> HashSet<u32> {
    let mut open = HashSet::new();
    let mut level: Vec<TreeRow> = children(root, ROOT_PLACE, TOP_DEPTH).collect();
    let mut room = FIRST_ROWS.saturating_sub(level.len());
    while !level.is_empty() {
        let mut next_level = Vec::new();
        for parent in level.into_iter().take(FIRST_ROWS) {
            let inside = children(root, parent.place, parent.depth + 1);
            // One more than there is room for is enough to tell that they do not fit.
            let inside: Vec<TreeRow> = inside.take(room + 1).collect();
            if inside.is_empty() || inside.len() > room || parent.is_meta(root) {
                continue;
            }
            room -= inside.len();
            open.insert(parent.place);
            next_level.extend(inside);
        }
        level = next_level;
    }
    open
}

/// The rows of the members or items of the value at the place `parent`.
fn children(root: Node, parent: u32, depth: u32) -> impl Iterator<Item = TreeRow> {
    let node = root.descendant(parent as usize);
    let is_object = node.kind() == Type::Object;
    // An object has only members and an array only items, so this is one or the other.
    let values = node.members().map(|(_, value)| value).chain(node.items());
    let mut next_place = parent + 1;
    (0..).zip(values).map(move |(index, value)| {
        // In an object, the key takes up a place before each value.
        let place = next_place + u32::from(is_object);
        next_place = place + value.extent() as u32;
        let index = if is_object { None } else { Some(index) };
        TreeRow {
            place,
            depth,
            index,
        }
    })
}
