//! The window as a whole: it lays out the menus, the list of captures and the page beside it.

mod actions;

use std::path::PathBuf;
use std::time::Duration;

use egui::{CentralPanel, Context, Frame, Id, Panel, ThemePreference, Ui, ViewportCommand};

use super::model::action::{Action, Page};
use super::model::calling::Calling;
use super::model::capture_list;
use super::model::library::Library;
use super::model::settings::{Settings, Theme};
use super::model::task::Task;
use super::panels::dialogs::Dialog;
use super::panels::menu_bar;
use super::panels::pages::call::CallPage;
use super::panels::pages::doctor::DoctorPage;
use super::panels::pages::hosts::HostsPage;
use super::panels::pages::welcome;
use super::panels::sidebar::Sidebar;
use super::panels::workspace::{Shared, Workspace};
use super::widgets::{commands, palette, theme};
use crate::base::text;
use crate::capture::Destination;
use crate::hosts;

const NARROWEST_SIDEBAR: f32 = 160.0;
const WIDEST_SIDEBAR: f32 = 420.0;
/// The sidebar shrinks to leave the page this much.
const LEAST_PAGE_WIDTH: f32 = 700.0;
/// How long a closing window waits for the server that was being called to go by itself.
const TIME_TO_LEAVE: Duration = Duration::from_secs(3);

/// All the state of one window.
pub struct App {
    home: PathBuf,
    settings: Settings,
    /// The settings when they were last saved. `None` if the file could not be read, and so must
    /// not be written over.
    saved_settings: Option<Settings>,
    library: Library,
    sidebar: Sidebar,
    workspace: Workspace,
    page: Page,
    /// Made anew at each visit, so that it shows the configs as they are then.
    hosts: Option<HostsPage>,
    doctor: DoctorPage,
    calling: Calling,
    call_page: CallPage,
    dialog: Option<Dialog>,
    /// The restart of a watched server, which ends in words for the notice.
    restart: Option<Task<String>>,
    /// What is said at the foot of the window, until it is dismissed.
    notice: Option<String>,
    /// What came of the last thing that was asked for. It goes with the next.
    hint: Option<String>,
    /// As last given to the window's frame.
    title: String,
    /// Whether no field, menu or dialog had the keyboard at the end of the last frame.
    were_keys_free: bool,
    /// What has been asked for, to be carried out at the start of the next frame.
    actions: Vec<Action>,
    /// Nobody has chosen a capture, so the window goes to each new one.
    goes_to_newest: bool,
}

impl App {
    /// A window on the store in `home`, which opens `captures` in its first frame.
    pub fn new(ctx: &Context, home: PathBuf, captures: Vec<PathBuf>) -> Self {
        let mut app = Self {
            library: Library::watch(ctx, &home),
            calling: Calling::new(&home),
            call_page: CallPage::new(&home),
            home,
            settings: Settings::default(),
            saved_settings: None,
            sidebar: Sidebar::default(),
            workspace: Workspace::default(),
            page: Page::Captures,
            hosts: None,
            doctor: DoctorPage::default(),
            dialog: None,
            restart: None,
            notice: None,
            hint: None,
            title: String::new(),
            were_keys_free: true,
            actions: Vec::new(),
            goes_to_newest: captures.is_empty(),
        };
        app.load_settings();
        if !captures.is_empty() {
            app.actions.push(Action::Open(captures));
        }

        theme::install(ctx);
        // Zooming is one of our own commands, so that it is saved.
        ctx.options_mut(|options| options.zoom_with_keyboard = false);
        app.apply_zoom_and_theme(ctx);
        app
    }

    /// Runs one frame: takes in news and input, carries out what was asked for, and draws.
    pub fn show(&mut self, ui: &mut Ui) {
        let ctx = &ui.ctx().clone();
        self.library.catch_up();
        self.library.set_outside(ctx, self.settings.recent());
        self.sidebar.refresh(ctx, &self.library);
        self.go_to_newest(ctx);
        self.take_input(ctx);
        for action in std::mem::take(&mut self.actions) {
            self.perform(ctx, action);
        }
        self.catch_up_with_calls(ctx);
        if let Some(words) = Task::take_if_done(&mut self.restart) {
            self.notice = Some(words);
        }

        menu_bar::show(ui, self.page, &self.settings, &mut self.actions);
        self.show_notice(ui);
        self.show_sidebar(ui);
        CentralPanel::no_frame()
            .frame(Frame::new().fill(palette(ui).background))
            .show(ui, |ui| self.show_page(ui));
        self.show_dialog(ctx);

        self.end_frame(ctx);
    }

    /// Saves the settings, and ends the server that is being called.
    pub(super) fn close(&mut self) {
        self.save_settings();
        if let Some(connection) = &mut self.calling.connection {
            connection.leave_within(TIME_TO_LEAVE);
        }
    }

    /// A server's question keeps its call waiting, so it is announced on every other page.
    fn catch_up_with_calls(&mut self, ctx: &Context) {
        let had_question = self.calling.has_question();
        self.calling.catch_up(ctx);
        if self.calling.has_question() && !had_question && self.page != Page::Call {
            self.notice = Some("The server waits for your answer on the Call page.".to_owned());
        }
    }

    fn load_settings(&mut self) {
        match Settings::load(&self.home) {
            Ok(settings) => {
                self.saved_settings = Some(settings.clone());
                self.settings = settings;
            }
            Err(error) => self.notice = Some(format!("Settings will not be saved: {error:#}")),
        }
    }

    /// Writes the settings that have changed since they were last saved.
    fn save_settings(&mut self) {
        let Some(saved) = &mut self.saved_settings else {
            return;
        };
        if *saved == self.settings {
            return;
        }
        if let Err(error) = self.settings.save_changes(saved, &self.home) {
            self.notice = Some(format!("{error:#}"));
        }
        // Also after a failure, which would otherwise be tried again in every frame.
        *saved = self.settings.clone();
    }

    fn apply_zoom_and_theme(&self, ctx: &Context) {
        ctx.set_zoom_factor(self.settings.zoom());
        ctx.set_theme(match self.settings.theme {
            Theme::System => ThemePreference::System,
            Theme::Light => ThemePreference::Light,
            Theme::Dark => ThemePreference::Dark,
        });
    }

    /// Opens the newest capture, for as long as the person has not begun to work on one.
    fn go_to_newest(&mut self, ctx: &Context) {
        if self.workspace.is_in_use() {
            self.goes_to_newest = false;
        }
        if self.goes_to_newest
            && let Some(newest) = self.library.newer_than(&self.workspace.paths())
        {
            self.workspace.open(ctx, &[newest.to_owned()]);
        }
    }

    /// Turns dropped files and shortcuts into actions.
    fn take_input(&mut self, ctx: &Context) {
        let dropped: Vec<PathBuf> = ctx.input(|input| {
            let files = input.raw.dropped_files.iter();
            files.map(|file| file.path().to_owned()).collect()
        });
        if !dropped.is_empty() {
            self.actions.push(Action::Open(dropped));
        }
        if self.dialog.is_none() {
            let plain = commands::PlainKeys {
                are_shortcuts: self.page != Page::Call,
                were_free: self.were_keys_free,
            };
            commands::take_shortcuts(ctx, plain, &mut self.actions);
        }
    }

    fn show_notice(&mut self, ui: &mut Ui) {
        let Some(notice) = self
            .hint
            .as_ref()
            .or(self.notice.as_ref())
            .map(text::printable)
        else {
            return;
        };
        Panel::bottom("notice").show(ui, |ui| {
            ui.horizontal_wrapped(|ui| {
                ui.label(notice);
                if ui.button("Dismiss").clicked() && self.hint.take().is_none() {
                    self.notice = None;
                }
            })
        });
    }

    fn show_sidebar(&mut self, ui: &mut Ui) {
        let is_empty = self.library.entries().is_empty() && self.library.outside().is_empty();
        if !self.settings.shows_sidebar || is_empty {
            return;
        }
        let open = match self.page {
            Page::Captures if self.workspace.fills_window() => return,
            Page::Captures => self.workspace.paths(),
            Page::Hosts | Page::Doctor => Vec::new(),
            // That page has three columns of its own.
            Page::Call => return,
        };
        // egui keeps a panel as small as it was last squeezed. Under another name, it starts anew.
        let widest =
            (ui.available_width() - LEAST_PAGE_WIDTH).clamp(NARROWEST_SIDEBAR, WIDEST_SIDEBAR);
        let is_squeezed = widest < self.settings.sidebar_width;
        let panel = Panel::left(Id::unique((
            "captures",
            is_squeezed.then_some(widest as u32),
        )))
        .frame(Frame::new().fill(palette(ui).panel))
        .default_size(self.settings.sidebar_width)
        .size_range(NARROWEST_SIDEBAR..=widest);
        let shown = panel.show(ui, |ui| {
            self.sidebar
                .show(ui, &mut self.library, &open, &mut self.actions);
        });
        if !is_squeezed {
            self.settings.sidebar_width = shown.response.rect.width();
        }
    }

    fn show_page(&mut self, ui: &mut Ui) {
        // Where the doctor puts its captures.
        let destination = Destination {
            file: None,
            home: Some(self.home.clone()),
        };
        match self.page {
            Page::Captures => self.show_captures(ui),
            Page::Doctor => self.doctor.show(ui, &destination, &mut self.actions),
            Page::Call => self
                .call_page
                .show(ui, &mut self.calling, &mut self.actions),
            Page::Hosts => {
                let new_page = || HostsPage::new(self.home.clone(), hosts::find);
                self.hosts.get_or_insert_with(new_page).show(ui);
            }
        }
    }

    fn show_captures(&mut self, ui: &mut Ui) {
        if !self.workspace.is_empty() {
            let mut shared = Shared {
                settings: &mut self.settings,
                library: &mut self.library,
                home: &self.home,
                dialog: &mut self.dialog,
                calling: &mut self.calling,
                actions: &mut self.actions,
            };
            self.workspace.show(ui, &mut shared);
        } else if self.library.is_listed() {
            welcome::show(ui, &mut self.actions);
        }
    }

    fn show_dialog(&mut self, ctx: &Context) {
        let Some(dialog) = &mut self.dialog else {
            return;
        };
        let stays_open = dialog.show(ctx, &mut self.actions);
        if !stays_open {
            self.dialog = None;
        }
    }

    /// Saves the settings if they have changed, and asks for a frame for any actions that wait.
    fn end_frame(&mut self, ctx: &Context) {
        self.workspace.drop_queued_actions();
        self.were_keys_free = commands::keys_are_free(ctx);
        self.update_title(ctx);
        // The size is saved as it would be with no zoom.
        let size = ctx.content_rect().size() * ctx.zoom_factor();
        self.settings.window_size = size.round().into();
        // While a panel's edge is being dragged, the settings change in every frame.
        let is_dragging = ctx.input(|input| input.pointer.any_down());
        if !is_dragging {
            self.save_settings();
        }
        if !self.actions.is_empty() {
            ctx.request_repaint();
        }
    }

    /// Names the open captures in the window's frame.
    fn update_title(&mut self, ctx: &Context) {
        let name_of = |path: &PathBuf| {
            let entry = self.library.entry(path)?;
            let is_outside = self
                .library
                .outside()
                .iter()
                .any(|it| it.file.path == *path);
            let redacted = if entry.header.is_redacted() {
                " (redacted)"
            } else {
                ""
            };
            Some(capture_list::name_of(entry, is_outside) + redacted)
        };
        let names: Vec<String> = self.workspace.paths().iter().filter_map(name_of).collect();
        let title = match names[..] {
            [] => "Tapline".to_owned(),
            _ => format!("{} – Tapline", names.join(" + ")),
        };
        if title != self.title {
            ctx.send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
    }
}
