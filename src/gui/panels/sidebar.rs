//! The list of stored captures, each with its verdict, and the store's size under it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use chrono::Local;
use egui::{Context, Panel, Rect, Response, Ui};

use crate::analysis::query::summary::Summary;
use crate::base::text;
use crate::capture::store::{self, Entry};
use crate::gui::model::action::{Action, Command, Direction};
use crate::gui::model::capture_list::{self, CaptureLine, HostLine, Line, Role};
use crate::gui::model::derived::Derived;
use crate::gui::model::library::Library;
use crate::gui::model::rows::Fold;
use crate::gui::widgets::list::List;
use crate::gui::widgets::table::{self, Cells};
use crate::gui::widgets::{self, mono, palette};

/// The room that a host's name leaves for the link to all its servers.
const AFTER_HOST_WIDTH: f32 = 50.0;
/// How far a probe or a replay is moved to the right.
const NESTED_INDENT: f32 = 10.0;
/// In a narrow list, the time gives way so that a name has this much.
const LEAST_NAME_WIDTH: f32 = 60.0;
const FAILED_WIDTH: f32 = 30.0;
const REDACTED_WIDTH: f32 = 60.0;
const TIME_WIDTH: f32 = 44.0;
const VERDICT_WIDTH: f32 = 26.0;
/// There is room for two digits.
const MOST_FAULTS: usize = 99;

/// The state of the list.
#[derive(Default)]
pub struct Sidebar {
    /// Keyed by the library's version and by how many captures are unfolded.
    lines: Derived<(u64, usize), Vec<Line>>,
    /// The captures whose probes are shown.
    unfolded: BTreeSet<PathBuf>,
    list: List,
}

impl Sidebar {
    /// Brings the lines up to date. This is apart from `show`, since the keys for the next and
    /// previous capture need the lines even while the list is hidden.
    pub fn refresh(&mut self, ctx: &Context, library: &Library) {
        let key = (library.version(), self.unfolded.len());
        // A new version may be shown late, but a new key never is, so all changes go in the key.
        let fixed_version = 0;
        self.lines.refresh(ctx, key, fixed_version, |lines| {
            *lines = capture_list::arrange(library, &self.unfolded);
        });
    }

    /// Scrolls to the capture before or after the open one, and returns it.
    pub fn scroll_to_neighbour(
        &mut self,
        open: Option<&PathBuf>,
        direction: Direction,
    ) -> Option<PathBuf> {
        let (line, path) = capture_list::neighbour(&self.lines.value, open, direction)?;
        self.list.scroll_to(line);
        Some(path)
    }

    /// Draws the list with the `open` captures selected, and asks for the verdicts of the others
    /// that are in sight.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        library: &mut Library,
        open: &[PathBuf],
        actions: &mut Vec<Action>,
    ) {
        Panel::bottom("store").show(ui, |ui| show_store_size(ui, library, actions));
        ui.add_space(4.0);
        let lines = &self.lines.value;
        let draw = |ui: &Ui, index: usize, rect| match &lines[index] {
            Line::Host(line) => show_host(ui, rect, index, line, actions),
            Line::Capture(line) => {
                let row = CaptureRow::new(ui.ctx(), line, library, open);
                row.show(ui, rect, &mut self.unfolded, actions);
            }
        };
        self.list.show(ui, "captures", lines.len(), draw);
    }
}

fn show_store_size(ui: &mut Ui, library: &Library, actions: &mut Vec<Action>) {
    let entries = library.entries();
    let bytes: u64 = entries.iter().map(|entry| entry.file.size).sum();
    ui.add_space(4.0);
    let limit = library
        .limit()
        .map(|limit| format!(" of {}", store::pruning::describe_limit(limit)));
    let words = format!(
        "{}, {}{}",
        text::counted(entries.len(), "capture"),
        text::size(bytes),
        limit.unwrap_or_default()
    );
    ui.horizontal_wrapped(|ui| {
        ui.small(words);
        if ui.link(egui::RichText::new("Limit…").small()).clicked() {
            actions.push(Action::Do(Command::AskForStoreLimit));
        }
    });
    if bytes > store::LARGE && library.limit().is_none() {
        ui.colored_label(
            palette(ui).warning,
            "⚠ Over 1 GiB. With a limit, the oldest are deleted.",
        );
    }
}

/// A host's name and, if it has several servers, a link that opens them together.
fn show_host(ui: &Ui, rect: Rect, index: usize, line: &HostLine, actions: &mut Vec<Action>) {
    let palette = palette(ui);
    let mut cells = Cells::new(ui, rect);
    cells.words(
        cells.rest.width() - AFTER_HOST_WIDTH,
        &line.title,
        palette.faint,
    );
    if line.servers.len() <= 1 {
        return;
    }

    let link_area = cells.rest.expand2(table::PADDING);
    let (link, mut cells) = table::row(ui, link_area, index, false, None);
    cells.right(
        table::REST,
        format!("all {}", line.servers.len()),
        palette.client,
    );
    table::name_row(&link, false, || {
        format!("View the servers of {} together", line.title)
    });
    if link
        .on_hover_text("View this host's servers on one clock")
        .clicked()
    {
        actions.push(Action::Open(line.servers.clone()));
    }
}

/// One capture's line during one frame.
struct CaptureRow<'a> {
    line: &'a CaptureLine,
    summary: Option<&'a Summary>,
    is_open: bool,
}

impl<'a> CaptureRow<'a> {
    /// Asks for the capture's verdict too, unless it is open, in which case the workspace gives it.
    fn new(
        ctx: &Context,
        line: &'a CaptureLine,
        library: &'a mut Library,
        open: &[PathBuf],
    ) -> Self {
        let is_open = open.contains(&line.entry.file.path);
        if !is_open {
            library.request_summary(ctx, &line.entry);
        }
        Self {
            line,
            summary: library.summary(&line.entry),
            is_open,
        }
    }

    fn path(&self) -> &Path {
        &self.line.entry.file.path
    }

    fn show(
        &self,
        ui: &Ui,
        rect: Rect,
        unfolded: &mut BTreeSet<PathBuf>,
        actions: &mut Vec<Action>,
    ) {
        let (response, mut cells) = table::row(ui, rect, self.path(), self.is_open, None);
        let triangle = cells.fold(self.line.fold);
        self.paint_cells(&mut cells);
        table::name_row(&response, self.is_open, || self.accessible_name());

        let response = response.on_hover_ui(|ui| self.show_details(ui));
        response.context_menu(|ui| self.show_menu(ui, actions));
        if self.line.fold != Fold::Leaf && table::is_clicked_in(&response, triangle) {
            if !unfolded.remove(self.path()) {
                unfolded.insert(self.path().to_owned());
            }
        } else if response.clicked() {
            actions.push(self.action_of_click(&response));
        }
    }

    fn failed_calls(&self) -> usize {
        self.summary.map_or(0, |summary| summary.failed_calls)
    }

    /// Paints the name, and after it all that there is to say, so that the name gets the rest.
    fn paint_cells(&self, cells: &mut Cells) {
        let palette = palette(cells.ui);
        let entry = &self.line.entry;
        if matches!(self.line.role, Role::Probe | Role::Replay) {
            cells.indent(NESTED_INDENT);
        }
        let shows_redacted = entry.header.is_redacted() && !entry.live;
        let failed = self.failed_calls();
        let has_fault = self.summary.is_some_and(|summary| summary.faults > 0);
        let mut name_width = cells.rest.width() - VERDICT_WIDTH - table::GAP;
        if has_fault && failed > 0 {
            name_width -= FAILED_WIDTH;
        }
        let shows_time = name_width - TIME_WIDTH - table::GAP >= LEAST_NAME_WIDTH;

        let name = self.line.name();
        if shows_redacted {
            cells.words(
                name_width - REDACTED_WIDTH - table::GAP,
                name,
                palette.strong,
            );
            cells.right(REDACTED_WIDTH, "redacted", palette.warning);
        } else if shows_time {
            cells.words(name_width - TIME_WIDTH - table::GAP, name, palette.strong);
            paint_time(cells, entry);
        } else {
            cells.words(name_width, name, palette.strong);
        }
        cells.indent(-4.0);
        if has_fault || failed == 0 {
            self.paint_verdict(cells);
            cells.indent(-table::GAP);
        }
        if failed > 0 {
            let more = if failed > MOST_FAULTS { "+" } else { "" };
            cells.left(
                FAILED_WIDTH,
                format!("!{}{more}", failed.min(MOST_FAULTS)),
                palette.error,
            );
        }
    }

    fn accessible_name(&self) -> String {
        let status = match self.summary {
            Some(summary) => summary.severity.map_or("ok", |severity| severity.name()),
            None => "not judged yet",
        };
        let mut name = format!("Capture {}: {status}", self.line.name());
        if self.failed_calls() > 0 {
            name += &format!(", {}", text::counted(self.failed_calls(), "failed call"));
        }
        if self.line.entry.live {
            name += ", live";
        }
        if self.line.entry.header.is_redacted() {
            name += ", redacted";
        }
        name
    }

    /// The sign of the severity, and the number of faults.
    fn paint_verdict(&self, cells: &mut Cells) {
        let Some(summary) = self.summary else {
            return;
        };
        let badge = palette(cells.ui).badge(summary.severity);
        let verdict = match summary.faults {
            0 => badge.sign.to_owned(),
            faults => format!("{}{}", badge.sign, faults.min(MOST_FAULTS)),
        };
        cells.left(VERDICT_WIDTH, verdict, badge.colour);
    }

    fn show_details(&self, ui: &mut Ui) {
        let file = &self.line.entry.file;
        let name = match self.line.role {
            Role::Outside => text::printable(file.path.display().to_string()),
            _ => text::printable(file.name()),
        };
        ui.label(mono(format!("{name}, {}", text::size(file.size))));
        if let Some(summary) = self.summary {
            ui.label(&summary.verdict);
        }
        if self.failed_calls() > 0 {
            ui.colored_label(
                palette(ui).error,
                format!("{} failed.", text::counted(self.failed_calls(), "call")),
            );
        }
    }

    fn show_menu(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let toggle = if self.is_open {
            "Take out of the view"
        } else {
            "Add to the view, on one clock"
        };
        if ui.button(toggle).clicked() {
            actions.push(Action::Toggle(self.path().to_owned()));
        }
        if ui.button("Compare the open capture with this").clicked() {
            actions.push(Action::CompareWith(self.path().to_owned()));
        }
        if ui.button("Copy the path").clicked() {
            ui.ctx().copy_text(self.path().display().to_string());
        }
        ui.separator();
        if self.line.role == Role::Outside {
            if ui
                .button("Take it off the list")
                .on_hover_text("The file stays")
                .clicked()
            {
                actions.push(Action::Forget(self.path().to_owned()));
            }
            return;
        }
        if ui.button("Name it…").clicked() {
            actions.push(Action::AskToName(self.path().to_owned()));
        }
        let obstacle = self
            .line
            .entry
            .live
            .then_some("It is still being recorded: stop its server first.");
        if widgets::button_unless(ui, "Delete it…", obstacle) {
            actions.push(Action::AskToDelete(vec![self.path().to_owned()]));
        }
        if !self.line.replays.is_empty() && ui.button("Delete its replays…").clicked() {
            actions.push(Action::AskToDelete(self.line.replays.clone()));
        }
    }

    /// A click opens the capture alone, and one with Ctrl beside the others.
    fn action_of_click(&self, click: &Response) -> Action {
        let path = self.path().to_owned();
        if click.ctx.input(|input| input.modifiers.command) {
            Action::Toggle(path)
        } else {
            Action::Open(vec![path])
        }
    }
}

/// That a capture is live, or else its time if it is of today, or else its date.
fn paint_time(cells: &mut Cells, entry: &Entry) {
    let palette = palette(cells.ui);
    if entry.live {
        return cells.right(TIME_WIDTH, "● live", palette.good);
    }
    let started = entry.header.started.with_timezone(&Local);
    let is_today = started.date_naive() == Local::now().date_naive();
    let format = if is_today { "%H:%M" } else { "%b %d" };
    cells.right(
        TIME_WIDTH,
        started.format(format).to_string(),
        palette.faint,
    );
}
