//! The tab of every event in order.

use std::collections::HashMap;

use egui::text::LayoutJob;
use egui::{Align, Color32, Rect, Ui};

use super::event_table::{self, EventTable, STATUS_WIDTH};
use crate::analysis::rules::{Finding, Severity};
use crate::analysis::session::{Event, Kind, Session, Status};
use crate::base::text;
use crate::gui::model::captures::EventRef;
use crate::gui::model::derived::Derived;
use crate::gui::model::filter::FilterKey;
use crate::gui::model::rows::{Fold, Folds, Row};
use crate::gui::model::{payload, timeline_rows};
use crate::gui::widgets::list::List;
use crate::gui::widgets::palette;
use crate::gui::widgets::table::{self, Cells};
use crate::gui::widgets::text::{Marks, append, append_marked};
use crate::output::events;

const ID_WIDTH: f32 = 36.0;
const LATENCY_WIDTH: f32 = 58.0;
const MOST_ID_CHARACTERS: usize = 24;
/// With more previews than this, all are forgotten.
const MOST_PREVIEWS: usize = 2000;

/// The state of the tab.
#[derive(Default)]
pub struct TimelineTab {
    /// How far it is scrolled, and whether it follows new events.
    pub list: List,
    /// Keyed by the filter and by the version of the folds.
    rows: Derived<(FilterKey, u64), Vec<Row>>,
    folds: Folds,
    previews: Previews,
    /// The event to bring into sight when the tab is next drawn.
    wanted: Option<EventRef>,
}

impl TimelineTab {
    /// Brings an event into sight when the tab is next drawn, unfolding it if need be.
    pub fn scroll_to(&mut self, event: EventRef) {
        self.wanted = Some(event);
    }

    /// Draws the table.
    pub fn show(&mut self, ui: &mut Ui, table: &mut EventTable) {
        self.refresh_rows(ui, table);
        self.go_to_wanted(ui, table);
        self.previews.forget_if_stale(table);
        let rows = &self.rows.value;
        table.handle_keys(ui, &mut self.list, &mut self.folds, rows, table.selection);

        let title_width = event_table::title_width(ui);
        show_head(ui, table, title_width);
        if rows.is_empty() {
            table.say_why_empty(ui, "events");
        }
        let draw = |ui: &Ui, index: usize, rect| {
            let row = rows[index];
            let view = RowView {
                row,
                fold: self.folds.of(row),
                preview: self.previews.of(table, row.event),
                title_width,
            };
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
            timeline_rows::rebuild(rows, table.captures, &matcher, &self.folds);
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

/// The content column of the rows that have been in sight, so that the file is not read in every
/// frame.
#[derive(Default)]
struct Previews {
    /// The filter that the texts were made under. A search changes which part of a payload is
    /// shown.
    filter: FilterKey,
    texts: HashMap<EventRef, String>,
}

impl Previews {
    fn forget_if_stale(&mut self, table: &EventTable) {
        let filter = table.filter.key(table.captures);
        if filter != self.filter || self.texts.len() > MOST_PREVIEWS {
            self.filter = filter;
            self.texts.clear();
        }
    }

    fn of(&mut self, table: &EventTable, event: EventRef) -> &str {
        self.texts.entry(event).or_insert_with(|| {
            let source = table.captures.of(event).source;
            payload::preview(source, table.captures.event(event), table.filter.patterns())
        })
    }
}

fn show_head(ui: &mut Ui, table: &EventTable, title_width: f32) {
    let faint = palette(ui).faint;
    let mut head = table::head(ui);
    table.head_before_time(&mut head);
    head.right(table.time_width(), "Time", faint);
    table.head_after_time(&mut head);
    head.left(title_width, "Event", faint);
    head.right(ID_WIDTH, "Id", faint);
    head.right(LATENCY_WIDTH, "Latency", faint);
    head.left(STATUS_WIDTH, "Status", faint);
    head.left(table::REST, "Content", faint);
}

/// One row during one frame.
struct RowView<'a> {
    row: Row,
    fold: Fold,
    preview: &'a str,
    title_width: f32,
}

impl RowView<'_> {
    fn show(&self, ui: &Ui, rect: Rect, table: &mut EventTable, folds: &mut Folds) {
        let at = self.row.event;
        let capture = table.captures.of(at);
        let event = table.captures.event(at);
        let is_selected = table.selection == Some(at);
        let mut findings = capture.report.at(at.event);
        let fault = findings.find(|finding| finding.severity > Severity::Info);
        let title = self.title(capture.session, event);

        let tint = self.tint(ui, table, fault);
        let (mut response, mut cells) = table::row(ui, rect, at, is_selected, tint);
        table.first_cells(&mut cells, at, fault.map(|fault| fault.severity));
        let triangle = cells.fold(self.fold);
        self.paint_event(&mut cells, table, &title);
        let name = || self.accessible_name(capture.session, event, &title);
        table::name_row(&response, is_selected, name);

        if let Some(fault) = fault {
            response = response.on_hover_text(format!("{}: {}", fault.rule.id, fault.headline));
        }
        table.handle_clicks(&response, self.row, triangle, folds);
    }

    fn title(&self, session: &Session, event: &Event) -> String {
        if self.fold == Fold::Closed {
            return format!("stderr, {} lines", self.row.children + 1);
        }
        events::title(session, event)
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
    fn paint_event(&self, cells: &mut Cells, table: &EventTable, title: &str) {
        let ui = cells.ui;
        let palette = palette(ui);
        let at = self.row.event;
        let event = table.captures.event(at);
        let hits = |text: &str| Marks::hits(ui, text, table.filter.patterns());

        let mut job = LayoutJob::default();
        append(
            &mut job,
            &format!("{} ", events::arrow(event)),
            table.sender_colour(ui, at),
        );
        if event.is_message() {
            append_marked(&mut job, title, palette.strong, hits(title));
            cells.job(self.title_width, Align::Min, std::mem::take(&mut job));
            paint_call_cells(cells, table.captures.of(at).session, event);
        } else {
            append_marked(&mut job, &format!("{title}  "), palette.faint, hits(title));
        }

        let colour = match event.kind {
            Kind::Stray => palette.error,
            Kind::Stderr | Kind::Body => palette.text,
            _ => palette.faint,
        };
        append_marked(&mut job, self.preview, colour, hits(self.preview));
        cells.job(table::REST, Align::Min, job);
    }

    fn accessible_name(&self, session: &Session, event: &Event, title: &str) -> String {
        let detail = if event.is_message() {
            let status = events::status(session, event).map_or("", Status::name);
            format!("{} {status}", event.kind.name())
        } else {
            self.preview.to_owned()
        };
        let number = self.row.event.event + 1;
        format!("Event {number}: {title} {detail}")
            .trim_end()
            .to_owned()
    }
}

/// Paints a message's id, a response's latency, and the status.
fn paint_call_cells(cells: &mut Cells, session: &Session, event: &Event) {
    let palette = palette(cells.ui);
    let id = text::clip(session.id(event).unwrap_or(""), MOST_ID_CHARACTERS);
    cells.right(ID_WIDTH, id, palette.faint);

    let latency = match (event.kind, event.call) {
        (Kind::Response, Some(call)) => session.latency(call),
        _ => None,
    };
    cells.right(
        LATENCY_WIDTH,
        latency.map(text::duration).unwrap_or_default(),
        palette.text,
    );
    event_table::status_cell(cells, events::status(session, event));
}
