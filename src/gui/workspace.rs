//! The open captures, with all that is chosen in them.

use std::path::PathBuf;
use std::sync::Arc;

use egui::{Context, Frame, Margin, Panel, Ui};

use super::actions::{Action, Command, Tab, keys_are_free};
use super::document::Document;
use super::filter_bar::FilterBar;
use super::inspector::{Inspector, Mode};
use super::library::{Library, Summary};
use super::playback::Playback;
use super::scene::{Scene, Spot};
use super::settings::Settings;
use super::theme::palette;
use super::views::{self, Table};
use super::{sidebar, strip, verdict, widgets};
use crate::analysis::rules::Severity;
use crate::analysis::session::EventId;
use crate::capture::Destination;

#[derive(Default)]
pub struct Workspace {
    pub documents: Vec<Arc<Document>>,
    pub tab: Tab,
    selection: Option<Spot>,
    filter: FilterBar,
    playback: Option<Playback>,
    inspector: Inspector,
    timeline: views::timeline::Timeline,
    calls: views::calls::Calls,
    server: views::server::Server,
    stats: views::stats::Stats,
    replay: views::replay::Replay,
    compare: views::compare::Compare,
    /// The version of the captures that the library was last told of.
    told: Option<u64>,
}

/// What the workspace shares with the rest of the window.
pub struct Surroundings<'a> {
    pub settings: &'a mut Settings,
    pub library: &'a mut Library,
    pub destination: Destination,
    pub actions: &'a mut Vec<Action>,
}

impl Workspace {
    pub fn paths(&self) -> Vec<PathBuf> {
        self.documents
            .iter()
            .map(|document| document.path.clone())
            .collect()
    }

    /// Whether something would be lost if other captures were opened.
    pub fn is_in_use(&self) -> bool {
        matches!(self.tab, Tab::Replay | Tab::Compare)
            || !self.filter.text.is_empty()
            || self.filter.range.is_some()
    }

    pub fn open(&mut self, ctx: &Context, paths: &[PathBuf]) {
        self.documents
            .iter()
            .for_each(|document| document.limit(None));
        let known = |path: &PathBuf| {
            self.documents
                .iter()
                .find(|document| document.path == *path)
                .cloned()
        };
        let documents = paths
            .iter()
            .map(|path| known(path).unwrap_or_else(|| Document::open(ctx, path)))
            .collect();
        let tab = if matches!(self.tab, Tab::Replay | Tab::Compare) {
            Tab::Timeline
        } else {
            self.tab
        };
        let mode = self.inspector.mode;
        *self = Self {
            documents,
            tab,
            ..Self::default()
        };
        self.inspector.mode = mode;
    }

    /// Carries out the `pending` actions, then draws.
    pub fn show(&mut self, ui: &mut Ui, pending: Vec<Action>, mut around: Surroundings) {
        let documents = self.documents.clone();
        let states: Vec<_> = documents.iter().map(|document| document.lock()).collect();
        let captures: Vec<_> = documents
            .iter()
            .zip(&states)
            .map(|(document, state)| (document.path.as_path(), &**state))
            .collect();
        let Some(scene) = Scene::new(&captures, around.settings.shows_clock) else {
            return widgets::page(ui, "unread", |ui| {
                match states.iter().find_map(|state| state.problem.as_ref()) {
                    Some(problem) => widgets::problem(ui, problem),
                    None => widgets::working(ui, "Opening"),
                }
            });
        };
        self.tell_library(&scene, around.library);
        self.selection = self.selection.filter(|&spot| scene.has(spot));
        for action in pending {
            self.perform(ui.ctx(), &scene, action, &mut around);
        }
        self.filter.apply(ui.ctx(), &documents, scene.generation);

        verdict::show(ui, &scene, around.actions);
        Panel::top("tabs")
            .frame(
                Frame::new()
                    .fill(palette(ui).panel)
                    .inner_margin(Margin::symmetric(8, 6)),
            )
            .show(ui, |ui| {
                self.toolbar(ui, &scene, around.actions);
            });
        if let Some(selection) = self
            .selection
            .filter(|_| matches!(self.tab, Tab::Timeline | Tab::Calls))
        {
            let panel = Panel::bottom("inspector")
                .resizable(true)
                .frame(Frame::NONE)
                .default_size(around.settings.inspector_height);
            let shown = panel
                .size_range(90.0..=(ui.available_height() - 90.0).max(90.0))
                .show(ui, |ui| {
                    self.inspector.show(
                        ui,
                        &scene,
                        selection,
                        &self.filter.patterns,
                        around.actions,
                    );
                });
            around.settings.inspector_height = shown.response.rect.height();
        }
        self.view(ui, &scene, around);
    }

    fn tell_library(&mut self, scene: &Scene, library: &mut Library) {
        if self.told.is_none() && scene.version > 0 {
            self.follow(scene.open.iter().any(|open| open.state.is_live));
        }
        if scene.version > 0
            && self.told.replace(scene.version) != Some(scene.version)
            && self.playback.is_none()
        {
            for open in scene
                .open
                .iter()
                .filter(|open| open.state.loading.is_none())
            {
                library.note(open.path, Some(Summary::of(open.session, open.report)));
            }
        }
    }

    fn follow(&mut self, follows: bool) {
        (self.timeline.list.follows, self.calls.list.follows) = (follows, follows);
    }

    fn follows(&self) -> bool {
        if self.tab == Tab::Calls {
            self.calls.list.follows
        } else {
            self.timeline.list.follows
        }
    }

    fn toolbar(&mut self, ui: &mut Ui, scene: &Scene, actions: &mut Vec<Action>) {
        let has_table = matches!(self.tab, Tab::Timeline | Tab::Calls);
        ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = 3.0;
            for tab in Tab::ALL {
                let faults: usize = scene
                    .open
                    .iter()
                    .map(|open| open.report.faults().count())
                    .sum();
                let count = if tab == Tab::Findings && faults > 0 {
                    format!(" ({faults})")
                } else {
                    String::new()
                };
                ui.selectable_value(&mut self.tab, tab, format!("{tab:?}{count}"));
            }
            ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                let can_play =
                    self.playback.is_none() && scene.open.iter().all(|open| !open.state.is_live);
                for (is_shown, is_on, label, command) in [
                    (can_play, false, "Play back", Command::PlayPause),
                    (
                        has_table && !can_play,
                        self.follows(),
                        "Follow",
                        Command::Follow,
                    ),
                    (has_table, scene.shows_clock, "Clock", Command::Clock),
                ] {
                    if is_shown
                        && ui
                            .selectable_label(is_on, label)
                            .on_hover_text(format!(
                                "{} ({})",
                                command.label(),
                                command.keys(ui.ctx())
                            ))
                            .clicked()
                    {
                        actions.push(Action::Do(command));
                    }
                }
            });
        });
        self.playback
            .take_if(|playback| !playback.show(ui, scene, &self.documents, actions));
        if has_table {
            self.filter.field(ui, scene);
            self.filter.remarks(ui, scene);
            strip::show(ui, scene, &mut self.filter.range);
        }
    }

    fn view(
        &mut self,
        ui: &mut Ui,
        scene: &Scene,
        Surroundings {
            settings,
            library,
            destination,
            actions,
        }: Surroundings,
    ) {
        let has_keys =
            keys_are_free(ui.ctx()) && (self.inspector.focus.is_none() || self.selection.is_none());
        let current = self.selection.map_or(&scene.open[0], |spot| scene.of(spot));
        let own_entry = library
            .entries()
            .iter()
            .find(|entry| entry.file.path == current.path)
            .cloned();
        let mut table = Table {
            scene,
            filter: &self.filter,
            settings,
            selection: self.selection,
            has_keys,
            actions,
        };
        match self.tab {
            Tab::Timeline => self.timeline.show(ui, &mut table),
            Tab::Calls => self.calls.show(ui, &mut table),
            Tab::Findings => views::findings::show(ui, scene, actions),
            Tab::Stats => self.stats.show(ui, scene, keys_are_free(ui.ctx()), actions),
            Tab::Replay => self.replay.show(ui, current, &destination, actions),
            Tab::Server => {
                let mut offers = views::server::Offers::new();
                let others: Vec<_> = own_entry
                    .iter()
                    .flat_map(|own| sidebar::siblings(library.entries(), own))
                    .cloned()
                    .collect();
                for other in others
                    .iter()
                    .filter(|other| scene.open.iter().all(|open| open.path != other.file.path))
                {
                    library.want(ui.ctx(), other);
                    let tools = library
                        .summary(other)
                        .into_iter()
                        .flat_map(|summary| &summary.tools);
                    tools.for_each(|tool| {
                        offers
                            .entry(tool.clone())
                            .or_default()
                            .push(other.header.title())
                    });
                }
                self.server.show(ui, scene, offers, actions);
            }
            Tab::Compare => {
                let same_server = library.entries().iter().filter(|entry| {
                    entry.header.name == current.session.header.name
                        && entry.file.path != current.path
                });
                self.compare.show(
                    ui,
                    current,
                    &same_server
                        .take(5)
                        .map(|entry| entry.file.path.clone())
                        .collect::<Vec<_>>(),
                );
            }
        }
    }

    fn perform(&mut self, ctx: &Context, scene: &Scene, action: Action, around: &mut Surroundings) {
        match action {
            Action::Select(spot) if scene.has(spot) => {
                (self.selection, self.inspector.focus) = (Some(spot), None);
                self.timeline.wanted = Some(spot);
                self.follow(false);
            }
            Action::Deselect => self.selection = None,
            Action::Reveal(spot, wants_bytes) if scene.has(spot) => {
                self.reveal(scene, spot);
                self.inspector.mode = if wants_bytes {
                    Mode::Raw
                } else {
                    self.inspector.mode
                };
            }
            Action::AddFilter(term) => {
                self.filter.add(&term);
                self.show_a_table();
            }
            Action::CompareWith(other) => {
                self.compare.start(
                    ctx,
                    self.selection.map_or(&scene.open[0], |spot| scene.of(spot)),
                    &other,
                );
                self.tab = Tab::Compare;
            }
            Action::Do(command) => self.obey(ctx, scene, command, around),
            _ => {}
        }
    }

    fn show_a_table(&mut self) {
        self.tab = if self.tab == Tab::Calls {
            Tab::Calls
        } else {
            Tab::Timeline
        };
    }

    fn reveal(&mut self, scene: &Scene, spot: Spot) {
        if !self.filter.sieve().passes(scene.of(spot), spot.event) {
            (self.filter.text, self.filter.range) = (String::new(), None);
        }
        (self.tab, self.selection, self.timeline.wanted) = (Tab::Timeline, Some(spot), Some(spot));
    }

    /// Goes to the next or previous of these events, and round at the end.
    fn jump(&mut self, scene: &Scene, spots: impl Iterator<Item = Spot> + Clone, direction: i8) {
        let order = |spot: &Spot| {
            (
                i128::from(scene.time(*spot)) * i128::from(direction),
                i64::from(spot.event) * i64::from(direction),
                spot.capture,
            )
        };
        let next = spots
            .clone()
            .filter(|spot| {
                self.selection
                    .is_none_or(|selected| order(spot) > order(&selected))
            })
            .min_by_key(order);
        _ = next
            .or_else(|| spots.min_by_key(order))
            .map(|spot| self.reveal(scene, spot));
    }

    fn obey(&mut self, ctx: &Context, scene: &Scene, command: Command, around: &mut Surroundings) {
        match (command, self.selection) {
            (Command::Tab(tab), _) => self.tab = tab,
            (Command::Filter, _) => {
                self.filter.wants_focus = true;
                self.show_a_table();
            }
            (Command::Follow, _) => self.follow(!self.follows()),
            (Command::Dismiss, _) if self.filter.range.is_some() => self.filter.range = None,
            (Command::Dismiss, _) => self.selection = None,
            (Command::Finding(direction), _) => {
                let spots = scene.open.iter().flat_map(|open| {
                    let findings = open
                        .report
                        .findings
                        .iter()
                        .filter(|finding| finding.severity > Severity::Info);
                    findings
                        .flat_map(|finding| &finding.events)
                        .map(|&event| open.spot(event))
                });
                self.jump(scene, spots, direction);
            }
            (Command::Bookmark(direction), _) => {
                let spots = scene.open.iter().flat_map(|open| {
                    let lines = around
                        .settings
                        .bookmarks_of(open.path)
                        .into_iter()
                        .flatten();
                    lines
                        .filter_map(|&line| {
                            open.session
                                .events
                                .iter()
                                .position(|event| event.line == line)
                        })
                        .map(|event| open.spot(event as EventId))
                });
                self.jump(scene, spots.collect::<Vec<_>>().into_iter(), direction);
            }
            (Command::PlayPause | Command::Step(_), _)
                if scene.open.iter().all(|open| !open.state.is_live) =>
            {
                if self.playback.is_none()
                    && scene.open.iter().any(|open| open.state.loading.is_some())
                {
                    return;
                }
                let playback = self.playback.get_or_insert_with(|| Playback::new(scene));
                if let Command::Step(direction) = command {
                    playback.step(direction)
                } else {
                    playback.toggle()
                }
                self.follow(true);
            }
            (Command::FocusNext, _) => self.inspector.focus_next(),
            (Command::InspectorMode, Some(spot)) => self
                .inspector
                .next_mode(scene.of(spot).session.header.is_http()),
            (Command::Pair, Some(spot)) => {
                _ = scene
                    .of(spot)
                    .session
                    .pair(scene.event(spot))
                    .map(|event| self.reveal(scene, Spot { event, ..spot }))
            }
            (Command::ToggleBookmark, Some(spot)) => around
                .settings
                .toggle_bookmark(scene.of(spot).path, scene.event(spot).line),
            (Command::Copy, Some(spot)) => {
                _ = self
                    .inspector
                    .text_to_copy(scene, spot)
                    .map(|text| ctx.copy_text(text))
            }
            (Command::FilterBySelection, Some(spot)) => {
                _ = views::filters_for(scene, spot)
                    .first()
                    .map(|term| self.filter.add(term))
            }
            (Command::ReplaySelection, Some(spot)) => match scene.event(spot).call {
                Some(call) => {
                    self.replay.choose_call(scene.of(spot), call);
                    self.tab = Tab::Replay;
                }
                None => around
                    .actions
                    .push(Action::Say("Only a call can be sent again.".to_owned())),
            },
            _ => {}
        }
    }
}
