//! The tab of every event in order.

use egui::text::LayoutJob;
use egui::{Align, Color32, Rect, Ui};

use super::event_table::{self, EventTable, FittedColumn, STATUS_WIDTH};
use crate::analysis::rules::{Finding, Severity};
use crate::analysis::session::{Event, Kind, Session, Status};
use crate::base::text;
use crate::gui::model::captures::EventRef;
use crate::gui::model::derived::Derived;
use crate::gui::model::filter::FilterKey;
use crate::gui::model::gists::{Gist, Gists};
use crate::gui::model::rows::{Fold, Folds, Row};
use crate::gui::model::timeline_rows;
use crate::gui::widgets::list::List;
use crate::gui::widgets::palette;
use crate::gui::widgets::table::{self, Cells};
use crate::gui::widgets::text::append;
use crate::output::events;

const LATENCY_WIDTH: f32 = 58.0;
const MOST_ID_CHARACTERS: usize = 8;

/// The state of the tab.
#[derive(Default)]
pub struct TimelineTab {
    /// How far it is scrolled, and whether it follows new events.
    pub list: List,
    /// Keyed by the filter and by the version of the folds.
    rows: Derived<(FilterKey, u64), Vec<Row>>,
    folds: Folds,
    gists: Gists,
    titles: FittedColumn,
    ids: FittedColumn,
    /// How many events pass, of how many.
    counts: (usize, usize),
    /// How many lines fold under an event's row, unless the rows have changed since it was asked.
    asked_run: Option<(EventRef, u32)>,
    /// The event to bring into sight when the tab is next drawn.
    wanted: Option<EventRef>,
}

impl TimelineTab {
    /// Brings an event into sight when the tab is next drawn, unfolding it if need be.
    pub fn scroll_to(&mut self, event: EventRef) {
        self.wanted = Some(event);
    }

    /// Such as `12 of 6,400 events`.
    pub fn count(&self) -> String {
        event_table::describe_count(self.counts.0, self.counts.1, "event")
    }

    /// How many lines of stderr fold under an event's row.
    pub fn lines_under(&mut self, event: EventRef) -> u32 {
        self.asked_run.take_if(|(asked, _)| *asked != event);
        let (_, lines) = self.asked_run.get_or_insert_with(|| {
            let row = self.rows.value.iter().find(|row| row.event == event);
            (event, row.map_or(0, |row| row.children))
        });
        *lines
    }

    /// Draws the table.
    pub fn show(&mut self, ui: &mut Ui, table: &mut EventTable) {
        self.refresh_rows(ui, table);
        self.go_to_wanted(ui, table);
        self.gists.catch_up(table.captures, table.filter);
        let rows = &self.rows.value;
        table.handle_keys(ui, &mut self.list, &mut self.folds, rows, table.selection);

        let widths = Widths {
            title: self.titles.width(ui, 5),
            id: self.ids.width(ui, 1),
        };
        show_head(ui, table, widths);
        if rows.is_empty() {
            table.say_why_empty(ui, "events");
        }
        let draw = |ui: &Ui, index: usize, rect| {
            let row = rows[index];
            let session = table.captures.of(row.event).session;
            let event = table.captures.event(row.event);
            let fold = self.folds.of(row);
            let folded = if fold == Fold::Closed {
                row.children
            } else {
                0
            };
            let view = RowView {
                row,
                fold,
                title: title(session, event, folded),
                id: text::clip(session.id(event).unwrap_or(""), MOST_ID_CHARACTERS),
                gist: table.gist(ui, &mut self.gists, row.event, folded),
                widths,
            };
            if event.is_message() {
                self.titles.fit(ui, &view.title);
                self.ids.fit(ui, &view.id);
            }
            view.show(ui, rect, table, &mut self.folds);
        };
        self.list.show(ui, "timeline", rows.len(), draw);
    }

    fn refresh_rows(&mut self, ui: &Ui, table: &EventTable) {
        let matcher = table.filter.matcher();
        let key = (table.filter.key(table.captures), self.folds.version());
        // More rows may pass when the captures grow, and also when a search gets further.
        let version = table.captures.version + matcher.searched();
        self.rows.refresh(ui.ctx(), key, version, |rows| {
            let passing = timeline_rows::rebuild(rows, table.captures, &matcher, &self.folds);
            self.counts = (passing, table.captures.event_count());
            self.asked_run = None;
            // The count stands above the table, and has been drawn by now.
            ui.ctx().request_repaint();
        });
    }

    fn go_to_wanted(&mut self, ui: &Ui, table: &EventTable) {
        let Some(event) = self.wanted.take() else {
            return;
        };
        if let Some(parent) = timeline_rows::row_that_hides(&self.rows.value, event) {
            self.folds.open(parent);
            self.refresh_rows(ui, table);
        }
        if let Some(index) = self.rows.value.iter().position(|row| row.event == event) {
            self.list.scroll_to(index);
        }
    }
}

/// The widths of the columns that fit their text.
#[derive(Clone, Copy)]
struct Widths {
    title: f32,
    id: f32,
}

fn title(session: &Session, event: &Event, folded: u32) -> String {
    match folded {
        0 => events::title(session, event),
        _ => format!("stderr, {}", text::counted(folded as usize + 1, "line")),
    }
}

fn show_head(ui: &mut Ui, table: &EventTable, widths: Widths) {
    let faint = palette(ui).faint;
    let mut head = table::head(ui);
    table.head_before_time(&mut head);
    head.right(table.time_width(), "Time", faint);
    table.head_after_time(&mut head);
    head.left(widths.title, "Event", faint);
    head.right(widths.id, "Id", faint);
    head.right(LATENCY_WIDTH, "Latency", faint);
    head.left(STATUS_WIDTH, "Status", faint);
    head.left(table::REST, "Content", faint);
}

/// One row during one frame.
struct RowView {
    row: Row,
    fold: Fold,
    title: String,
    id: String,
    gist: Gist,
    widths: Widths,
}

impl RowView {
    fn show(&self, ui: &Ui, rect: Rect, table: &mut EventTable, folds: &mut Folds) {
        let at = self.row.event;
        let capture = table.captures.of(at);
        let event = table.captures.event(at);
        let is_selected = table.selection == Some(at);
        let mut findings = capture.report.at(at.event);
        let fault = findings.find(|finding| finding.severity > Severity::Info);

        let tint = self.tint(ui, table, fault);
        let (mut response, mut cells) = table::row(ui, rect, at, is_selected, tint);
        table.first_cells(&mut cells, at, fault.map(|fault| fault.severity));
        let triangle = cells.fold(self.fold);
        self.paint_event(&mut cells, table);
        let name = || self.accessible_name(capture.session, event);
        table::name_row(&response, is_selected, name);

        if let Some(fault) = fault {
            response = response.on_hover_text(format!("{}: {}", fault.rule.id, fault.headline));
        }
        table.handle_clicks(&response, self.row, triangle, folds);
    }

    /// Marks the other half of the selected call, and evidence of a fault.
    fn tint(&self, ui: &Ui, table: &EventTable, fault: Option<&Finding>) -> Option<Color32> {
        let palette = palette(ui);
        let pair = table.captures.pair(self.row.event);
        if pair.is_some() && pair == table.selection {
            return Some(palette.client);
        }
        fault.map(|fault| palette.badge(Some(fault.severity)).colour)
    }

    /// Paints the cells from the title on. Only a message has an id, a latency and a status. For
    /// any other event, the title and the preview run on across those columns.
    fn paint_event(&self, cells: &mut Cells, table: &EventTable) {
        let ui = cells.ui;
        let palette = palette(ui);
        let at = self.row.event;
        let event = table.captures.event(at);

        let mut job = LayoutJob::default();
        append(
            &mut job,
            &format!("{} ", events::arrow(event)),
            table.sender_colour(ui, at),
        );
        if event.is_message() {
            table.append_hits(ui, &mut job, &self.title, palette.strong);
            cells.job(self.widths.title, Align::Min, std::mem::take(&mut job));
            self.paint_call_cells(cells, table.captures.of(at).session, event);
        } else {
            table.append_hits(ui, &mut job, &format!("{}  ", self.title), palette.faint);
        }
        let colour = if self.gist.is_exception || event.kind == Kind::Stray {
            palette.error
        } else {
            palette.text
        };
        table.append_hits(ui, &mut job, &self.gist.text, colour);
        cells.job(table::REST, Align::Min, job);
    }

    /// Paints a message's id, a response's latency or a request's running time, and the status.
    fn paint_call_cells(&self, cells: &mut Cells, session: &Session, event: &Event) {
        let status = events::status(session, event);
        let (latency, running) = match (session.own_call(event), status) {
            (Some(call), Some(Status::Pending)) => (None, Some(session.waited(call))),
            (Some(call), Some(_)) => (session.latency(call), None),
            _ => (None, None),
        };
        cells.right(self.widths.id, &self.id, palette(cells.ui).faint);
        event_table::latency_cell(cells, LATENCY_WIDTH, latency, running);
        event_table::status_cell(cells, status);
    }

    fn accessible_name(&self, session: &Session, event: &Event) -> String {
        let mut words = vec![&*self.title];
        if event.is_message() {
            words.push(event.kind.name());
            words.extend(events::status(session, event).map(Status::name));
        }
        words.push(&self.gist.text);
        format!(
            "Event {}: {}",
            self.row.event.event + 1,
            words.join(" ").trim_end()
        )
    }
}
