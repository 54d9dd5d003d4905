//! What the person had chosen in the captures that they have left, for when they come back.

use std::path::PathBuf;

use super::Workspace;
use crate::gui::model::captures::{Captures, EventRef};
use crate::gui::panels::tabs::replay::ReplayTab;

/// A replay's results hold all its answers, so only the latest views are kept.
const MOST_VIEWS: usize = 8;

/// One view of some captures.
pub struct EarlierView {
    paths: Vec<PathBuf>,
    filter: String,
    selection: Option<EventRef>,
    replay: ReplayTab,
}

impl Workspace {
    /// Keeps what was chosen in `old`, and takes up what was chosen when these captures were last open.
    pub(super) fn carry_views_from(&mut self, mut old: Self) {
        // Calls have side effects, so a replay does not go on out of sight.
        old.replay.put_away();
        self.earlier = std::mem::take(&mut old.earlier);
        self.earlier.push(EarlierView {
            paths: old.paths(),
            selection: old.selection.or(old.awaited_selection),
            filter: old.filter.text,
            replay: old.replay,
        });

        let paths = self.paths();
        if let Some(index) = self.earlier.iter().position(|view| view.paths == paths) {
            let view = self.earlier.remove(index);
            self.filter.text = view.filter;
            self.awaited_selection = view.selection;
            self.replay = view.replay;
        }
        if self.earlier.len() > MOST_VIEWS {
            self.earlier.remove(0);
        }
    }

    /// Selects the event that was selected last time, once the captures have been read.
    pub(super) fn restore_selection(&mut self, captures: &Captures) {
        if captures.loading().is_none()
            && let Some(event) = self.awaited_selection.take()
            && captures.has(event)
            && self.selection.is_none()
        {
            self.select(event);
        }
    }
}
