//! What the Timeline and Calls have in common: their first columns, their keys and their clicks.

use std::borrow::Borrow;

use chrono::Local;
use egui::text::LayoutJob;
use egui::{Color32, Event, Key, Rect, Response, Ui};

use crate::analysis::query::events;
use crate::analysis::rules::Severity;
use crate::analysis::session::Status;
use crate::base::text::{self, SECOND};
use crate::capture::Stream;
use crate::gui::model::action::{Action, Command};
use crate::gui::model::captures::{Captures, EventRef};
use crate::gui::model::filter::TableFilter;
use crate::gui::model::gists::{Gist, Gists};
use crate::gui::model::rows::{Fold, Folds, Row};
use crate::gui::model::settings::Settings;
use crate::gui::widgets::list::List;
use crate::gui::widgets::table::{self, Cells};
use crate::gui::widgets::text::{Marks, append_marked};
use crate::gui::widgets::{self, commands, palette};

/// The width of the column of a call's status.
pub const STATUS_WIDTH: f32 = 66.0;
const MARK_WIDTH: f32 = 14.0;
const CLOCK_WIDTH: f32 = 88.0;
/// The bounds on the column of servers, in characters.
const SERVER_CHARACTERS: (usize, usize) = (6, 14);
/// The width of a digit in the monospace font.
const DIGIT_WIDTH: f32 = 7.3;
const LEAST_NUMBER_DIGITS: usize = 2;
const LEAST_TIME_DIGITS: usize = 6;
/// The part of a table's width that a [`FittedColumn`] may take.
const WIDEST_SHARE: f32 = 0.27;
const MOST_MENU_CHARACTERS: usize = 60;

/// The commands in a row's context menu.
const ROW_COMMANDS: [Command; 8] = [
    Command::GoToPair,
    Command::ToggleBookmark,
    Command::Copy,
    Command::CopyCall,
    Command::CopyForTerminal,
    Command::CallSelection,
    Command::ReplaySelection,
    Command::AskToExport,
];

/// What a table of events is handed for one frame.
pub struct EventTable<'a> {
    /// Where the events are.
    pub captures: &'a Captures<'a>,
    /// Which of them are shown.
    pub filter: &'a TableFilter,
    /// For the bookmarks, and how times are written.
    pub settings: &'a Settings,
    /// The event that the inspector shows.
    pub selection: Option<EventRef>,
    /// Whether the arrow keys are the table's.
    pub has_keys: bool,
    /// Takes what the person asks for.
    pub actions: &'a mut Vec<Action>,
}

impl EventTable<'_> {
    /// The width of the column of times, which fits the last event's.
    pub fn time_width(&self) -> f32 {
        if self.settings.shows_clock {
            return CLOCK_WIDTH;
        }
        let digits = digit_count(self.captures.end() / SECOND) + ".000".len();
        DIGIT_WIDTH * digits.max(LEAST_TIME_DIGITS) as f32
    }

    fn number_width(&self) -> f32 {
        let counts = self
            .captures
            .iter()
            .map(|capture| capture.session.events.len());
        let digits = digit_count(counts.max().unwrap_or(0) as u64);
        DIGIT_WIDTH * digits.max(LEAST_NUMBER_DIGITS) as f32
    }

    fn server_width(&self) -> f32 {
        let lengths = self.captures.iter().map(|it| it.title().chars().count());
        let (fewest, most) = SERVER_CHARACTERS;
        DIGIT_WIDTH * lengths.max().unwrap_or(0).clamp(fewest, most) as f32
    }

    /// The gist of an event with `folded` lines under it.
    pub fn gist(&self, ui: &Ui, gists: &mut Gists, event: EventRef, folded: u32) -> Gist {
        gists.of(
            ui.ctx(),
            self.captures.of(event),
            (event, folded),
            self.filter.patterns(),
        )
    }

    /// Appends text with the hits of the filter's searches marked.
    pub fn append_hits(&self, ui: &Ui, job: &mut LayoutJob, text: &str, colour: Color32) {
        append_marked(
            job,
            text,
            colour,
            Marks::hits(ui, text, self.filter.patterns()),
        );
    }

    /// Paints the titles of the columns that come before the time.
    pub fn head_before_time(&self, head: &mut Cells) {
        head.take(MARK_WIDTH);
        head.right(self.number_width(), "#", palette(head.ui).faint);
    }

    /// Paints the titles of the columns between the time and the event's title.
    pub fn head_after_time(&self, head: &mut Cells) {
        if self.captures.is_merged() {
            head.left(self.server_width(), "Server", palette(head.ui).faint);
        }
        head.take(table::FOLD_WIDTH);
    }

    /// Paints the cells that begin a row: its mark, number, time and server.
    pub fn first_cells(&self, cells: &mut Cells, event: EventRef, fault: Option<Severity>) {
        let palette = palette(cells.ui);
        let capture = self.captures.of(event);
        let line = self.captures.event(event).line;
        if self.settings.is_bookmarked(capture.path, line) {
            cells.left(MARK_WIDTH, "★", palette.warning);
        } else if fault.is_some() {
            let badge = palette.badge(fault);
            cells.left(MARK_WIDTH, badge.sign, badge.colour);
        } else {
            cells.take(MARK_WIDTH);
        }
        cells.right(
            self.number_width(),
            (event.event + 1).to_string(),
            palette.faint,
        );
        cells.right(self.time_width(), self.time_label(event), palette.faint);
        if self.captures.is_merged() {
            cells.left(self.server_width(), capture.title(), palette.text);
        }
    }

    fn time_label(&self, event: EventRef) -> String {
        if self.settings.shows_clock {
            let time = self.captures.wall_time(event).with_timezone(&Local);
            return time.format("%H:%M:%S%.3f").to_string();
        }
        format!("{:.3}", self.captures.time(event) as f64 / SECOND as f64)
    }

    /// The colour of the side that sent an event.
    pub fn sender_colour(&self, ui: &Ui, event: EventRef) -> Color32 {
        let palette = palette(ui);
        match self.captures.event(event).from {
            Some(Stream::Client) => palette.client,
            Some(Stream::Server) => palette.server,
            _ => palette.faint,
        }
    }

    /// Moves the selection with the keys, and folds or unfolds the row of the `selected` event.
    /// That may differ from `self.selection`: in Calls, a selected response is in its request's
    /// row.
    pub fn handle_keys(
        &mut self,
        ui: &Ui,
        list: &mut List,
        folds: &mut Folds,
        rows: &[impl Borrow<Row>],
        selected: Option<EventRef>,
    ) {
        // Finding the selected row may go through millions of rows, so it waits for a key.
        if !self.has_keys || !is_any_key_pressed(ui) {
            return;
        }
        let current = rows
            .iter()
            .position(|row| Some(row.borrow().event) == selected);
        if let Some(next) = list.row_by_keys(ui, current, rows.len()) {
            self.actions.push(Action::Select(rows[next].borrow().event));
        }

        let Some(current) = current else {
            return;
        };
        let event = rows[current].borrow().event;
        if commands::is_pressed(ui, Key::ArrowRight) {
            folds.open(event);
        }
        if commands::is_pressed(ui, Key::ArrowLeft) {
            folds.close(event);
        }
    }

    /// Folds, unfolds or selects a row that was clicked, and shows its context menu.
    pub fn handle_clicks(
        &mut self,
        response: &Response,
        row: Row,
        triangle: Rect,
        folds: &mut Folds,
    ) {
        let toggles = table::is_clicked_in(response, triangle) || response.double_clicked();
        let fold = folds.of(row);
        if toggles && fold == Fold::Closed {
            folds.open(row.event);
        } else if toggles && fold == Fold::Open {
            folds.close(row.event);
        } else if response.clicked() || response.secondary_clicked() {
            self.actions.push(Action::Select(row.event));
        }
        response.context_menu(|ui| self.show_row_menu(ui, row.event));
    }

    fn show_row_menu(&mut self, ui: &mut Ui, event: EventRef) {
        for command in ROW_COMMANDS {
            commands::menu_item(ui, command, false, self.actions);
        }
        ui.separator();
        let capture = self.captures.of(event);
        let terms = events::filter_terms(capture.session, capture.report, event.event);
        for term in &terms {
            self.show_filter_item(ui, format!("Filter by {term}"), term.clone());
        }
        // A term with `-` in front leaves out what it matches.
        if let Some(narrowest) = terms.first() {
            self.show_filter_item(ui, format!("Hide {narrowest}"), format!("-{narrowest}"));
        }
    }

    fn show_filter_item(&mut self, ui: &mut Ui, label: String, term: String) {
        if ui.button(text::clip(label, MOST_MENU_CHARACTERS)).clicked() {
            self.actions.push(Action::AddFilter(term));
        }
    }

    /// Says why a table has no rows. `what` is what they would be, such as "events".
    pub fn say_why_empty(&self, ui: &mut Ui, what: &str) {
        ui.add_space(24.0);
        ui.vertical_centered(|ui| {
            if !self.filter.narrows() {
                ui.weak(format!("No {what} yet."));
            } else if self.filter.unsearched(self.captures) > 0 {
                widgets::working(ui, "Searching");
            } else {
                ui.strong(format!("No {what} match the filter."));
                ui.label(format!("It was taken to mean: {}.", self.filter.meaning()));
            }
        });
    }
}

/// A column that is as wide as the longest text that has been in sight in it.
#[derive(Default)]
pub struct FittedColumn {
    characters: usize,
}

impl FittedColumn {
    /// Makes room for `text` from the next frame on.
    pub fn fit(&mut self, ui: &Ui, text: &str) {
        let characters = text.chars().count();
        if characters > self.characters {
            self.characters = characters;
            ui.ctx().request_repaint();
        }
    }

    /// Its width in a table that fills `ui`, with room for `extra` characters before the text.
    pub fn width(&self, ui: &Ui, extra: usize) -> f32 {
        let wanted = DIGIT_WIDTH * (self.characters + extra) as f32;
        wanted.min(ui.available_width() * WIDEST_SHARE)
    }
}

/// Such as `12 of 3,200 calls`, or `3,200 calls` if all are shown.
pub fn describe_count(shown: usize, all: usize, noun: &str) -> String {
    let of_all = text::counted(all, noun);
    if shown == all {
        of_all
    } else {
        format!("{} of {of_all}", text::grouped(shown as u64))
    }
}

/// How long a call has been running, if it is, or else its latency.
pub fn latency_cell(cells: &mut Cells, width: f32, latency: Option<u64>, running: Option<u64>) {
    let palette = palette(cells.ui);
    match (latency, running) {
        (None, Some(running)) => cells.right(
            width,
            format!("{}…", text::duration(running)),
            palette.warning,
        ),
        _ => cells.right(
            width,
            latency.map(text::duration).unwrap_or_default(),
            palette.text,
        ),
    }
}

/// Paints the cell of a call's status.
pub fn status_cell(cells: &mut Cells, status: Option<Status>) {
    match status {
        Some(status) => cells.left(
            STATUS_WIDTH,
            status.name(),
            palette(cells.ui).status(status),
        ),
        None => _ = cells.take(STATUS_WIDTH),
    }
}

fn digit_count(number: u64) -> usize {
    number.max(1).ilog10() as usize + 1
}

fn is_any_key_pressed(ui: &Ui) -> bool {
    let is_press = |event: &Event| matches!(event, Event::Key { pressed: true, .. });
    ui.input(|input| input.events.iter().any(is_press))
}
