//! Carries out what the panels and the keys ask for, or passes it on to the open captures.

use std::path::{Path, PathBuf};

use egui::{Context, ViewportCommand};

use super::App;
use crate::capture::store;
use crate::gui::model::action::{Action, Command, Direction, Page};
use crate::gui::model::calling::Calling;
use crate::gui::model::watched;
use crate::gui::panels::dialogs::{
    DeleteDialog, Dialog, LimitDialog, NameDialog, OpenDialog, PictureDialog, SaveDialog,
};

impl App {
    pub(super) fn perform(&mut self, ctx: &Context, action: Action) {
        self.hint = None;
        match action {
            Action::Open(paths) => self.open(ctx, paths),
            Action::Toggle(path) => self.toggle(ctx, path),
            Action::OpenCallCapture => self.open_call_capture(ctx),
            Action::RestartWatched(capture) => {
                self.restart = Some(watched::restart(ctx, self.home.clone(), capture));
            }
            Action::Notify(words) => self.hint = Some(words),
            Action::RememberMaskedKeys(keys) => self.settings.masked_keys = keys,
            Action::Hint(words) => self.hint = Some(words.to_owned()),
            Action::AskToSave(part) => self.dialog = Some(Dialog::Save(SaveDialog::new(part))),
            Action::ViewPicture(part) => {
                self.dialog = Some(Dialog::Picture(PictureDialog::new(ctx, part)))
            }
            Action::AskToName(path) => {
                let entry = self.library.entry(&path).cloned();
                self.dialog =
                    entry.map(|entry| Dialog::Name(NameDialog::new(self.home.clone(), entry)));
            }
            Action::AskToDelete(paths) => {
                let entries = paths
                    .iter()
                    .filter_map(|path| self.library.entry(path))
                    .cloned();
                self.dialog = Some(Dialog::Delete(DeleteDialog::new(
                    self.home.clone(),
                    entries.collect(),
                )));
            }
            Action::Forget(path) => self.forget(ctx, &path),
            Action::Do(command) => self.run_command(ctx, command),
            _ => self.pass_to_workspace(action),
        }
    }

    fn run_command(&mut self, ctx: &Context, command: Command) {
        match command {
            Command::AskToOpen => {
                self.dialog = Some(Dialog::Open(OpenDialog::new(self.home.clone())))
            }
            Command::AskForStoreLimit => {
                self.dialog = Some(Dialog::Limit(LimitDialog::new(
                    self.home.clone(),
                    self.library.limit(),
                )))
            }
            Command::AskToExport if self.page == Page::Call => {
                self.open_call_capture(ctx);
                self.pass_to_workspace(Action::Do(command));
            }
            Command::Find if self.page == Page::Call => self.call_page.find(),
            Command::ShowShortcuts => self.dialog = Some(Dialog::Shortcuts),
            Command::ShowPage(page) => {
                self.page = page;
                // So that the hosts' configs are read again.
                self.hosts = None;
            }
            Command::Quit => ctx.send_viewport_cmd(ViewportCommand::Close),
            Command::ToggleClock => self.settings.shows_clock = !self.settings.shows_clock,
            Command::ToggleSidebar => self.settings.shows_sidebar = !self.settings.shows_sidebar,
            Command::SetTheme(theme) => {
                self.settings.theme = theme;
                self.apply_zoom_and_theme(ctx);
            }
            Command::Zoom(change) => {
                self.settings.change_zoom(change);
                self.apply_zoom_and_theme(ctx);
            }
            Command::GoToCapture(direction) => self.open_neighbour(ctx, direction),
            Command::RestartServer => self.on_call_page(Calling::restart),
            // The form in which the person types is then the server's, and not that of the call.
            Command::SendCall | Command::RestartAndSend if self.calling.has_question() => {}
            Command::SendCall => self.on_call_page(Calling::send),
            Command::RestartAndSend => self.on_call_page(Calling::restart_and_send),
            Command::Dismiss if self.page != Page::Captures => {}
            _ => self.pass_to_workspace(Action::Do(command)),
        }
    }

    /// Nothing is started or sent unless the person has its form before them.
    fn on_call_page(&mut self, command: fn(&mut Calling)) {
        if self.page == Page::Call && self.call_page.shows_form(&self.calling) {
            command(&mut self.calling);
        }
        self.page = Page::Call;
    }

    fn open_call_capture(&mut self, ctx: &Context) {
        let connection = self.calling.connection.as_ref();
        if let Some(document) = connection.and_then(|it| it.document.clone()) {
            self.page = Page::Captures;
            self.goes_to_newest = false;
            self.workspace.adopt(ctx, document);
        }
    }

    /// Queues an action that needs the open captures, and goes to their page. Anything but a change
    /// of tab counts as choosing them, so the window no longer goes to newer ones.
    fn pass_to_workspace(&mut self, action: Action) {
        let only_changes_tab = matches!(action, Action::Do(Command::ShowTab(_)));
        if !only_changes_tab && !self.workspace.is_empty() {
            self.goes_to_newest = false;
        }
        self.page = Page::Captures;
        if self.workspace.is_empty() && action != Action::Do(Command::Dismiss) {
            self.hint = Some("Open a capture first.".to_owned());
        }
        self.workspace.queue(action);
    }

    /// Takes a capture out of the view and off the list.
    fn forget(&mut self, ctx: &Context, path: &Path) {
        self.settings.remove_recent(path);
        self.library.forget(path);
        let mut open = self.workspace.paths();
        if open.iter().any(|it| it == path) {
            open.retain(|it| it != path);
            self.goes_to_newest = open.is_empty();
            self.workspace.open(ctx, &open);
        }
    }

    /// Shows these captures in place of the open ones. Those from outside the store are added to
    /// the recent files, which the sidebar lists.
    fn open(&mut self, ctx: &Context, paths: Vec<PathBuf>) {
        let mut paths: Vec<PathBuf> = paths.iter().map(|path| absolute_if_exists(path)).collect();
        paths.sort();
        paths.dedup();
        for path in &paths {
            if path.is_file() && !store::holds(&self.home, path) {
                self.settings.add_recent(path);
            }
        }
        self.page = Page::Captures;
        self.goes_to_newest = false;
        self.workspace.open(ctx, &paths);
    }

    /// Adds a capture to those that are open, or takes it out unless it is the only one.
    fn toggle(&mut self, ctx: &Context, path: PathBuf) {
        let mut paths = self.workspace.paths();
        let was_open = paths.contains(&path);
        paths.retain(|open| *open != path);
        if !was_open || paths.is_empty() {
            paths.push(path);
        }
        self.open(ctx, paths);
    }

    fn open_neighbour(&mut self, ctx: &Context, direction: Direction) {
        let open = self.workspace.paths();
        if let Some(neighbour) = self.sidebar.scroll_to_neighbour(open.first(), direction) {
            self.open(ctx, vec![neighbour]);
        }
    }
}

/// What names no file, such as `-`, is left as it is.
fn absolute_if_exists(path: &Path) -> PathBuf {
    if path.exists()
        && let Ok(absolute) = std::path::absolute(path)
    {
        return absolute;
    }
    path.to_owned()
}
