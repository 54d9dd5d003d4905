//! The window as a whole: menus, the list of captures, and the page beside it.

use std::path::PathBuf;

use egui::{Context, Frame, Panel, ThemePreference, Ui};

use super::actions::{self, Action, Command, MENUS, Page};
use super::dialogs::Dialog;
use super::library::Library;
use super::pages::doctor::Doctor;
use super::pages::hosts::Hosts;
use super::pages::{self};
use super::settings::{Settings, Theme};
use super::sidebar::Sidebar;
use super::theme::{self, palette};
use super::workspace::{Surroundings, Workspace};
use crate::base::text;
use crate::capture::{Destination, store};

pub struct App {
    home: PathBuf,
    settings: Settings,
    /// The settings when they were last saved. `None` if the file could not be read, and so must not be written over.
    saved: Option<Settings>,
    library: Library,
    sidebar: Sidebar,
    workspace: Workspace,
    page: Page,
    hosts: Option<Hosts>,
    doctor: Doctor,
    dialog: Option<Dialog>,
    notice: Option<String>,
    pending: Vec<Action>,
    /// Nobody has chosen a capture, so the window goes to each new one.
    is_drifting: bool,
}

impl App {
    pub fn new(ctx: &Context, home: PathBuf, captures: Vec<PathBuf>) -> Self {
        theme::install(ctx);
        let (saved, notice) = match Settings::load(&home) {
            Ok(settings) => (Some(settings), None),
            Err(error) => (None, Some(format!("Settings will not be saved: {error:#}"))),
        };
        let settings = saved.clone().unwrap_or_default();
        ctx.options_mut(|options| options.zoom_with_keyboard = false);
        apply_look(ctx, &settings);
        Self {
            library: Library::watch(ctx, &home),
            home,
            settings,
            saved,
            sidebar: Sidebar::default(),
            workspace: Workspace::default(),
            page: Page::Captures,
            hosts: None,
            doctor: Doctor::default(),
            dialog: None,
            notice,
            is_drifting: captures.is_empty(),
            pending: Vec::from_iter((!captures.is_empty()).then_some(Action::Open(captures))),
        }
    }

    pub fn save_settings(&mut self) {
        let Some(saved) = &mut self.saved else { return };
        if *saved == self.settings {
            return;
        }
        if let Err(error) = self.settings.save_changes(saved, &self.home) {
            self.notice = Some(format!("{error:#}"));
        }
        *saved = self.settings.clone();
    }

    pub fn show(&mut self, ui: &mut Ui) {
        let ctx = &ui.ctx().clone();
        self.library.catch_up();
        self.sidebar.refresh(ctx, &self.library);
        self.drift(ctx);
        let dropped: Vec<PathBuf> = ctx.input(|input| {
            input
                .raw
                .dropped_files
                .iter()
                .map(|file| file.path().to_owned())
                .collect()
        });
        self.pending
            .extend((!dropped.is_empty()).then_some(Action::Open(dropped)));
        if self.dialog.is_none() {
            self.pending.extend(actions::pressed(ctx));
        }
        let for_workspace: Vec<Action> = std::mem::take(&mut self.pending)
            .into_iter()
            .filter_map(|action| self.perform(ctx, action))
            .collect();

        Panel::top("menus").show(ui, |ui| egui::MenuBar::new().ui(ui, |ui| self.menus(ui)));
        if let Some(notice) = &self.notice {
            let dismissed = Panel::bottom("notice").show(ui, |ui| {
                ui.horizontal_wrapped(|ui| {
                    (ui.label(text::printable(notice)), ui.button("Dismiss"))
                        .1
                        .clicked()
                })
            });
            self.notice.take_if(|_| dismissed.inner.inner);
        }
        if self.settings.shows_sidebar && !self.library.entries().is_empty() {
            let panel = Panel::left("captures")
                .frame(Frame::new().fill(palette(ui).panel))
                .default_size(self.settings.sidebar_width);
            let open = if self.page == Page::Captures {
                self.workspace.paths()
            } else {
                Vec::new()
            };
            let shown = panel.size_range(160.0..=420.0).show(ui, |ui| {
                self.sidebar
                    .show(ui, &mut self.library, &open, &mut self.pending)
            });
            self.settings.sidebar_width = shown.response.rect.width();
        }
        egui::CentralPanel::no_frame()
            .frame(Frame::new().fill(palette(ui).background))
            .show(ui, |ui| self.central(ui, for_workspace));
        self.dialog
            .take_if(|dialog| !dialog.show(ctx, &mut self.pending));

        self.settings.window_size = (ctx.content_rect().size() * ctx.zoom_factor())
            .round()
            .into();
        if !ctx.input(|input| input.pointer.any_down()) {
            self.save_settings();
        }
        if !self.pending.is_empty() {
            ctx.request_repaint();
        }
    }

    fn central(&mut self, ui: &mut Ui, for_workspace: Vec<Action>) {
        let destination = Destination {
            file: None,
            home: Some(self.home.clone()),
        };
        match self.page {
            Page::Hosts => self
                .hosts
                .get_or_insert_with(|| Hosts::new(ui.ctx(), self.home.clone(), crate::hosts::find))
                .show(ui),
            Page::Doctor => self.doctor.show(ui, &destination, &mut self.pending),
            Page::Captures if !self.workspace.documents.is_empty() => {
                let around = Surroundings {
                    settings: &mut self.settings,
                    library: &mut self.library,
                    destination,
                    actions: &mut self.pending,
                };
                self.workspace.show(ui, for_workspace, around);
            }
            Page::Captures if self.library.entries.is_some() => {
                pages::welcome::show(ui, &mut self.pending)
            }
            Page::Captures => {}
        }
    }

    /// Goes to the newest capture, unless the open one is still live.
    fn drift(&mut self, ctx: &Context) {
        self.is_drifting &= !self.workspace.is_in_use();
        let (entries, open) = (self.library.entries(), self.workspace.paths());
        let newest = entries
            .iter()
            .find(|entry| entry.live)
            .or(entries.first())
            .filter(|entry| !open.contains(&entry.file.path));
        let is_watching = entries
            .iter()
            .any(|entry| entry.live && open.contains(&entry.file.path));
        if let Some(entry) = newest.filter(|entry| {
            self.is_drifting
                && !is_watching
                && (entry.live || entries[0].file.path == entry.file.path)
        }) {
            self.workspace
                .open(ctx, std::slice::from_ref(&entry.file.path));
        }
    }

    fn menus(&mut self, ui: &mut Ui) {
        for (title, entries) in MENUS {
            ui.menu_button(title, |ui| {
                entries
                    .iter()
                    .for_each(|(command, ..)| command.menu_item(ui, &mut self.pending));
                if title == "File" && !self.settings.recent.is_empty() {
                    ui.separator();
                    for path in self.settings.recent() {
                        let name =
                            text::clip(path.file_name().unwrap_or_default().as_encoded_bytes(), 60);
                        self.pending.extend(
                            ui.button(name)
                                .on_hover_text(path.display().to_string())
                                .clicked()
                                .then_some(Action::Open(vec![path])),
                        );
                    }
                }
            });
        }
        ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
            for page in [Page::Doctor, Page::Hosts, Page::Captures] {
                let button = egui::Button::selectable(self.page == page, format!("  {page:?}  "));
                self.pending.extend(
                    ui.add(button)
                        .accessible_name(format!("{page:?}"))
                        .clicked()
                        .then_some(Action::Do(Command::Page(page))),
                );
            }
        });
    }

    fn open(&mut self, ctx: &Context, paths: Vec<PathBuf>) {
        let mut paths: Vec<PathBuf> = paths
            .into_iter()
            .map(|path| {
                if path.exists() {
                    std::path::absolute(&path).unwrap_or(path)
                } else {
                    path
                }
            })
            .collect();
        paths.sort();
        paths.dedup();
        let outside = paths
            .iter()
            .filter(|path| path.is_file() && !path.starts_with(store::folder(&self.home)));
        outside.for_each(|path| self.settings.note_opened(path));
        (self.page, self.is_drifting) = (Page::Captures, false);
        self.workspace.open(ctx, &paths);
    }

    /// Returns an action that is the workspace's to perform.
    fn perform(&mut self, ctx: &Context, action: Action) -> Option<Action> {
        match action {
            Action::Open(paths) => self.open(ctx, paths),
            Action::Toggle(path) => {
                let (same, mut others): (Vec<_>, Vec<_>) = self
                    .workspace
                    .paths()
                    .into_iter()
                    .partition(|open| *open == path);
                others.extend((same.is_empty() || others.is_empty()).then_some(path));
                self.open(ctx, others);
            }
            Action::Say(words) => self.notice = Some(words),
            Action::Do(Command::OpenDialog) => self.dialog = Some(Dialog::open()),
            Action::Do(Command::Shortcuts) => self.dialog = Some(Dialog::Shortcuts),
            Action::Do(Command::Export) => {
                match self
                    .workspace
                    .documents
                    .first()
                    .and_then(|document| document.lock().source.clone())
                {
                    Some(source) => self.dialog = Some(Dialog::export(source, &self.home)),
                    None => self.notice = Some("Open a capture first.".to_owned()),
                }
            }
            Action::Do(Command::Page(page)) => (self.page, self.hosts) = (page, None),
            Action::Do(Command::Quit) => ctx.send_viewport_cmd(egui::ViewportCommand::Close),
            Action::Do(Command::Clock) => self.settings.shows_clock ^= true,
            Action::Do(Command::Sidebar) => self.settings.shows_sidebar ^= true,
            Action::Do(Command::Theme(theme)) => {
                self.settings.theme = theme;
                apply_look(ctx, &self.settings);
            }
            Action::Do(Command::Zoom(direction)) => {
                self.settings.zoom = if direction == 0 {
                    1.0
                } else {
                    (self.settings.zoom + 0.1 * f32::from(direction)).clamp(0.5, 3.0)
                };
                apply_look(ctx, &self.settings);
            }
            Action::Do(Command::Capture(direction)) => {
                let neighbour = self
                    .sidebar
                    .neighbour(self.workspace.paths().first(), direction)?;
                self.open(ctx, vec![neighbour]);
            }
            action => {
                self.is_drifting &= matches!(action, Action::Do(Command::Tab(_)));
                self.page = Page::Captures;
                return Some(action);
            }
        }
        None
    }
}

fn apply_look(ctx: &Context, settings: &Settings) {
    ctx.set_zoom_factor(settings.zoom.clamp(0.5, 3.0));
    ctx.set_theme(match settings.theme {
        Theme::System => ThemePreference::System,
        Theme::Light => ThemePreference::Light,
        Theme::Dark => ThemePreference::Dark,
    });
}
