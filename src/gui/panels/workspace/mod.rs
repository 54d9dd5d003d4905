//! The page of the open captures: the verdict, the tabs and the inspector, with all that is chosen
//! in them.

mod commands;
mod earlier;

use std::path::{Path, PathBuf};
use std::sync::{Arc, MutexGuard};

use egui::{Context, Frame, Id, Panel, Ui};

use self::earlier::EarlierView;
use super::dialogs::Dialog;
use super::filter_bar::FilterBar;
use super::inspector::{Inspector, Selected};
use super::tab_bar::{self, Switches};
use super::tabs::calls::CallsTab;
use super::tabs::compare::CompareTab;
use super::tabs::event_table::EventTable;
use super::tabs::findings;
use super::tabs::replay::{ReplayTab, Surroundings};
use super::tabs::server::ServerTab;
use super::tabs::stats::StatsTab;
use super::tabs::timeline::TimelineTab;
use super::{playback_bar, traffic_strip, verdict};
use crate::analysis::query::summary::Summary;
use crate::analysis::session::Kind;
use crate::gui::model::action::{Action, Tab};
use crate::gui::model::calling::Calling;
use crate::gui::model::calling::recorded::Recorded;
use crate::gui::model::captures::{Capture, Captures, EventRef};
use crate::gui::model::document::{Document, State};
use crate::gui::model::filter::TableFilter;
use crate::gui::model::library::Library;
use crate::gui::model::playback::{self, Playback};
use crate::gui::model::recorded_server::RecordedServer;
use crate::gui::model::settings::Settings;
use crate::gui::widgets::commands::keys_are_free;
use crate::gui::widgets::still::Still;
use crate::gui::widgets::{self, layout};

/// The least height of the inspector, and of the table above it.
const LEAST_HEIGHT: f32 = 90.0;
/// In a lower window, the strip of traffic leaves its room to the table.
const LEAST_HEIGHT_FOR_STRIP: f32 = 600.0;

/// The open captures, and the state of every panel that shows them.
#[derive(Default)]
pub struct Workspace {
    documents: Vec<Arc<Document>>,
    /// Actions that wait until the captures are locked for this frame.
    queued: Vec<Action>,
    /// Whether a reader has kept the captures from being drawn in this frame.
    is_waiting: bool,
    still: Still,
    tab: Tab,
    selection: Option<EventRef>,
    /// Becomes the selection once its capture has been read.
    awaited_selection: Option<EventRef>,
    /// The latest last.
    earlier: Vec<EarlierView>,
    filter: TableFilter,
    filter_bar: FilterBar,
    playback: Option<Playback>,
    inspector: Inspector,
    timeline: TimelineTab,
    calls: CallsTab,
    server: ServerTab,
    stats: StatsTab,
    replay: ReplayTab,
    compare: CompareTab,
    /// A call that is copied as a command, once its server's entry has been looked for.
    to_copy: Option<(Recorded, RecordedServer)>,
    /// The captures' version in the last frame. It is 0 until they have had a report.
    last_version: u64,
}

/// What the workspace shares with the rest of the window.
pub struct Shared<'a> {
    /// For bookmarks, the clock and the inspector's height.
    pub settings: &'a mut Settings,
    /// For the other captures of the same host or server.
    pub library: &'a mut Library,
    /// Tapline's home, where a replay puts its capture.
    pub home: &'a Path,
    /// Takes the dialog that exports the captures.
    pub dialog: &'a mut Option<Dialog>,
    /// Takes a recorded server or call to start from.
    pub calling: &'a mut Calling,
    /// Takes what the panels ask for.
    pub actions: &'a mut Vec<Action>,
}

impl Workspace {
    /// Whether no capture is open.
    pub fn is_empty(&self) -> bool {
        self.documents.is_empty()
    }

    /// The paths of the open captures.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.documents
            .iter()
            .map(|document| document.path.clone())
            .collect()
    }

    /// Whether the inspector has the whole window.
    pub fn fills_window(&self) -> bool {
        self.inspector.is_full && self.selection.is_some() && self.tab.is_table()
    }

    /// Whether something would be lost if other captures were opened.
    pub fn is_in_use(&self) -> bool {
        self.tab.is_form() || !self.filter.text.is_empty() || self.filter.range.is_some()
    }

    /// Shows these captures as they were last shown, which stops any replay. The inspector's mode, the
    /// queued actions and the tab (unless that is Replay or Compare) stay as they are. A capture that is
    /// open already is not read again.
    pub fn open(&mut self, ctx: &Context, paths: &[PathBuf]) {
        self.open_among(ctx, paths, None);
    }

    /// The same, where `other` is being read already too.
    fn open_among(&mut self, ctx: &Context, paths: &[PathBuf], other: Option<Arc<Document>>) {
        // A document that is kept must not stay held at a moment of playback.
        playback::release(&self.documents);
        let mut old = std::mem::take(self);
        for path in paths {
            let document = match old
                .documents
                .iter()
                .chain(&other)
                .find(|known| known.path == *path)
            {
                Some(known) => known.clone(),
                None => Document::open(ctx, path),
            };
            self.documents.push(document);
        }
        if !old.tab.is_form() {
            self.tab = old.tab;
        }
        self.inspector.mode = old.inspector.mode;
        self.queued = std::mem::take(&mut old.queued);
        self.carry_views_from(old);
    }

    /// Shows a capture that is being read already, unless it is the one that is shown.
    pub fn adopt(&mut self, ctx: &Context, document: Arc<Document>) {
        let paths = [document.path.clone()];
        if self.paths() != paths {
            self.open_among(ctx, &paths, Some(document));
        }
    }

    /// Has an action carried out when the workspace is drawn in this frame.
    pub fn queue(&mut self, action: Action) {
        self.queued.push(action);
    }

    /// Forgets the actions that found no captures to act on.
    pub fn drop_queued_actions(&mut self) {
        if !std::mem::take(&mut self.is_waiting) {
            self.queued.clear();
        }
    }

    /// Locks the captures, carries out the queued actions, and draws.
    pub fn show(&mut self, ui: &mut Ui, shared: &mut Shared) {
        // The locks borrow from this copy of the handles, which leaves `self` free to change.
        let documents = self.documents.clone();
        let states: Option<Vec<_>> = documents.iter().map(|document| document.lock()).collect();
        self.is_waiting = states.is_none();
        let Some(states) = states else {
            return self.still.show(ui);
        };
        self.still.begin(ui);
        self.show_locked(ui, &documents, &states, shared);
        self.still.end(ui);
    }

    fn show_locked(
        &mut self,
        ui: &mut Ui,
        documents: &[Arc<Document>],
        states: &[MutexGuard<State>],
        shared: &mut Shared,
    ) {
        let paths = documents.iter().map(|document| document.path.as_path());
        let locked: Vec<_> = paths.zip(states.iter().map(|state| &**state)).collect();
        let Some(captures) = Captures::new(&locked) else {
            return show_unopened(ui, states);
        };

        self.notice_changes(&captures, shared.library);
        self.restore_selection(&captures);
        for action in std::mem::take(&mut self.queued) {
            self.perform(ui.ctx(), &captures, action, shared);
        }
        let before = self.filter.key(&captures);
        self.filter.apply(ui.ctx(), documents, captures.generation);
        if self.filter.key(&captures) != before {
            self.follow_new_filter();
        }

        self.copy_command_if_ready(ui.ctx(), shared.actions);
        if self.fills_window()
            && let Some(selected) = self.selected(&captures)
        {
            let patterns = self.filter.patterns();
            return self
                .inspector
                .show(ui, &captures, selected, patterns, shared.actions);
        }
        self.inspector.is_full = false;

        verdict::show(ui, &captures, shared.actions);
        Panel::top("tabs")
            .frame(layout::toolbar(ui, 6))
            .show(ui, |ui| self.show_toolbar(ui, &captures, shared));
        self.show_inspector(ui, &captures, shared);
        self.show_tab(ui, &captures, shared);
    }

    /// The person is back at the table, and wants to see their row among its new neighbours.
    fn follow_new_filter(&mut self) {
        self.inspector.start_over();
        if let Some(selection) = self.selection
            && !self.is_following()
        {
            self.timeline.scroll_to(selection);
            self.calls.scroll_to_selection();
        }
    }

    /// Drops a selection whose event is gone. If anything has been read since the last frame, also
    /// gives the library the new verdicts, and the first time makes a live capture's tables stick
    /// to their newest row.
    fn notice_changes(&mut self, captures: &Captures, library: &mut Library) {
        self.selection = self.selection.filter(|&event| captures.has(event));
        if captures.version == self.last_version {
            return;
        }
        let is_first_report = self.last_version == 0;
        self.last_version = captures.version;
        if is_first_report {
            self.set_following(captures.is_live());
        }
        // During playback, the verdict is only that of a moment.
        if self.playback.is_some() {
            return;
        }
        for capture in captures.iter() {
            if capture.state.loading.is_none() {
                let summary =
                    Summary::of(capture.session, capture.report, capture.state.failed.len());
                library.set_summary(capture.path, Some(summary));
            }
        }
    }

    /// Draws the bars above the tab. During playback, it also limits the documents to the moment
    /// that the playback bar shows.
    fn show_toolbar(&mut self, ui: &mut Ui, captures: &Captures, shared: &mut Shared) {
        let switches = Switches {
            can_play_back: self.playback.is_none() && !captures.is_live(),
            follows: self.is_following(),
            shows_clock: shared.settings.shows_clock,
        };
        tab_bar::show(ui, captures, &mut self.tab, &switches, shared.actions);

        if let Some(playback) = &mut self.playback {
            let is_stopped = playback_bar::show(ui, playback, shared.actions);
            if is_stopped {
                playback::release(&self.documents);
                self.playback = None;
            } else {
                playback.hold(&self.documents, captures);
            }
        }
        if self.tab.has_filter() && !(self.tab == Tab::Replay && self.replay.has_results()) {
            let count = match self.tab {
                Tab::Timeline => self.timeline.count(),
                Tab::Calls => self.calls.count(),
                _ => String::new(),
            };
            self.filter_bar.show(ui, captures, &mut self.filter, &count);
            if ui.ctx().content_rect().height() >= LEAST_HEIGHT_FOR_STRIP {
                traffic_strip::show(ui, captures, &mut self.filter.range);
            }
        }
    }

    fn show_inspector(&mut self, ui: &mut Ui, captures: &Captures, shared: &mut Shared) {
        let Some(selected) = self.selected(captures) else {
            return;
        };
        if !self.tab.is_table() {
            return;
        }
        let most_height = (ui.available_height() - LEAST_HEIGHT).max(LEAST_HEIGHT);
        // egui keeps a panel as small as it was last squeezed. Under another name, it starts anew.
        let is_squeezed = most_height < shared.settings.inspector_height;
        let panel = Panel::bottom(Id::unique((
            "inspector",
            is_squeezed.then_some(most_height as u32),
        )))
        .resizable(true)
        .frame(Frame::NONE)
        .default_size(shared.settings.inspector_height)
        .size_range(LEAST_HEIGHT..=most_height);
        let patterns = self.filter.patterns();
        let shown = panel.show(ui, |ui| {
            self.inspector
                .show(ui, captures, selected, patterns, shared.actions);
        });
        if !is_squeezed {
            shared.settings.inspector_height = shown.response.rect.height();
        }
    }

    fn show_tab(&mut self, ui: &mut Ui, captures: &Captures, shared: &mut Shared) {
        let current = self.current_capture(captures);
        let inspector_has_keys = self.selection.is_some() && self.inspector.has_focus();
        let mut table = EventTable {
            captures,
            filter: &self.filter,
            settings: shared.settings,
            selection: self.selection,
            has_keys: keys_are_free(ui.ctx()) && !inspector_has_keys,
            actions: shared.actions,
        };
        match self.tab {
            Tab::Timeline => self.timeline.show(ui, &mut table),
            Tab::Calls => self.calls.show(ui, &mut table),
            Tab::Findings => findings::show(ui, captures, shared.actions),
            Tab::Server => {
                let tools_of_all_servers = shared.library.offers(ui.ctx(), captures, current);
                self.server
                    .show(ui, captures, &tools_of_all_servers, shared.actions);
            }
            Tab::Stats => self.stats.show(ui, captures, &self.filter, shared.actions),
            Tab::Replay => {
                let around = Surroundings {
                    captures,
                    current: current.index,
                    filter: &self.filter,
                    home: shared.home,
                };
                self.replay.show(ui, &around, shared.actions);
            }
            Tab::Compare => self.compare.show(ui, current, shared.library),
        }
    }

    /// The selected event, with the lines that the Timeline folds under it.
    fn selected(&mut self, captures: &Captures) -> Option<Selected> {
        let event = self.selection?;
        let is_folding = self.tab == Tab::Timeline && captures.event(event).kind == Kind::Stderr;
        let folded = if is_folding {
            self.timeline.lines_under(event)
        } else {
            0
        };
        // The rows are of the last frame, and the capture may have been rewound since.
        let last = EventRef {
            event: event.event + folded,
            ..event
        };
        Some(Selected {
            event,
            folded: if captures.has(last) { folded } else { 0 },
        })
    }

    fn set_following(&mut self, follows: bool) {
        self.timeline.list.follows = follows;
        self.calls.set_following(follows);
    }

    fn is_following(&self) -> bool {
        match self.tab {
            Tab::Calls => self.calls.list.follows,
            _ => self.timeline.list.follows,
        }
    }

    /// The capture for whatever takes only one: that of the selection, or else the first.
    fn current_capture<'a>(&self, captures: &'a Captures<'a>) -> &'a Capture<'a> {
        captures.at(self.selection.map_or(0, |event| event.capture))
    }
}

/// Stands in for the page while a capture is being opened, or if it cannot be.
fn show_unopened(ui: &mut Ui, states: &[MutexGuard<State>]) {
    let problem = states.iter().find_map(|state| state.problem.as_ref());
    widgets::page(ui, "unread", |ui| match problem {
        Some(problem) => widgets::problem(ui, problem),
        None => widgets::working(ui, "Opening"),
    });
}
