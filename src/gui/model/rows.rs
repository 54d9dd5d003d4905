//! What the rows of the Timeline and Calls have in common: an event, and others folded under it.

use std::collections::BTreeSet;

use super::captures::EventRef;

/// A row of a table of events.
#[derive(Clone, Copy)]
pub struct Row {
    /// The event that it shows.
    pub event: EventRef,
    /// How many rows fold under it.
    pub children: u32,
    /// Whether it folds under another row.
    pub is_nested: bool,
}

impl Row {
    /// A row that stands alone.
    pub fn plain(event: EventRef) -> Self {
        Self {
            event,
            children: 0,
            is_nested: false,
        }
    }

    /// A row that folds under another.
    pub fn nested(event: EventRef) -> Self {
        Self {
            is_nested: true,
            ..Self::plain(event)
        }
    }
}

/// Whether the rows under a row are in sight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fold {
    /// It has none.
    Leaf,
    /// They are hidden.
    Closed,
    /// They are shown.
    Open,
}

impl Fold {
    /// The state of a row that has rows under it.
    pub fn open_if(is_open: bool) -> Self {
        if is_open { Self::Open } else { Self::Closed }
    }
}

/// The rows of a table that the person has unfolded.
#[derive(Default)]
pub struct Folds {
    open: BTreeSet<EventRef>,
    version: u64,
}

impl Folds {
    /// Shows the rows under this event's.
    pub fn open(&mut self, event: EventRef) {
        if self.open.insert(event) {
            self.version += 1;
        }
    }

    /// Hides the rows under this event's.
    pub fn close(&mut self, event: EventRef) {
        if self.open.remove(&event) {
            self.version += 1;
        }
    }

    /// Whether the rows under this event's are shown.
    pub fn is_open(&self, event: EventRef) -> bool {
        self.open.contains(&event)
    }

    /// How a row stands.
    pub fn of(&self, row: Row) -> Fold {
        if row.children == 0 {
            return Fold::Leaf;
        }
        Fold::open_if(self.is_open(row.event))
    }

    /// Goes up with every change, and so can stand for the folds in a key.
    pub fn version(&self) -> u64 {
        self.version
    }
}
