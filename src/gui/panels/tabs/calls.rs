//! The tab with a row for each operation, and a waterfall.

use egui::text::LayoutJob;
use egui::{Align, Rect, Ui, pos2};

use super::event_table::{self, EventTable, FittedColumn, STATUS_WIDTH};
use crate::analysis::query::calls::{Column, Figures};
use crate::analysis::rules::Severity;
use crate::analysis::session::{Queued, Status};
use crate::base::text;
use crate::gui::model::call_rows::{self, CallRow, Order};
use crate::gui::model::captures::{Captures, EventRef};
use crate::gui::model::derived::Derived;
use crate::gui::model::filter::FilterKey;
use crate::gui::model::gists::{Gist, Gists};
use crate::gui::model::rows::{Folds, Row};
use crate::gui::widgets::list::List;
use crate::gui::widgets::palette;
use crate::gui::widgets::table::{self, Cells};
use crate::gui::widgets::text::append;
use crate::output::events;

const FIGURE_WIDTH: f32 = 66.0;
/// The part of the table's width that the waterfall gets.
const WATERFALL_SHARE: f32 = 0.07;
/// In a narrower table, the size of the request gives way to what it says.
const LEAST_WIDTH_FOR_SENT: f32 = 1200.0;
/// In a narrower one, the size of the response gives way too.
const LEAST_WIDTH_FOR_RECEIVED: f32 = 700.0;
/// The part of the content's column that the arguments may take from the result.
const ARGUMENTS_SHARE: f32 = 0.5;
/// The width of the waterfall's bar for something that took no time.
const SHORTEST_BAR: f32 = 3.0;
/// The room above and below a bar.
const BAR_MARGIN: f32 = 6.0;

/// The state of the tab.
#[derive(Default)]
pub struct CallsTab {
    /// How far it is scrolled, and whether it follows new calls.
    pub list: List,
    rows: Derived<RowsKey, Vec<CallRow>>,
    order: Order,
    folds: Folds,
    gists: Gists,
    titles: FittedColumn,
    /// How many operations pass, of how many.
    counts: (usize, usize),
    /// Whether the selection is to be brought into sight when the tab is next drawn.
    wants_selection: bool,
}

/// The widths of the columns that depend on the table's.
#[derive(Clone, Copy)]
struct Widths {
    title: f32,
    waterfall: f32,
    has_sent: bool,
    has_received: bool,
}

impl Widths {
    /// The columns of figures, from left to right.
    fn figures(self) -> &'static [Column] {
        match (self.has_sent, self.has_received) {
            (true, true) => &[Column::Sent, Column::Received, Column::Latency],
            (true, false) => &[Column::Sent, Column::Latency],
            (false, true) => &[Column::Received, Column::Latency],
            (false, false) => &[Column::Latency],
        }
    }

    /// What is left for the content, in a row that has come as far as that.
    fn content(self, cells: &Cells) -> f32 {
        let figures = self.figures().len() as f32 * (FIGURE_WIDTH + table::GAP);
        (cells.rest.width() - STATUS_WIDTH - figures - self.waterfall - 2.0 * table::GAP).max(0.0)
    }
}

/// All that the person has chosen that decides the rows.
#[derive(Default, PartialEq)]
struct RowsKey {
    filter: FilterKey,
    order: Order,
    folds_version: u64,
}

impl CallsTab {
    /// Such as `12 of 3,200 calls`.
    pub fn count(&self) -> String {
        event_table::describe_count(self.counts.0, self.counts.1, "call")
    }

    /// Brings the selection into sight when the tab is next drawn.
    pub fn scroll_to_selection(&mut self) {
        self.wants_selection = true;
    }

    /// New calls are at the end only in the order of time, so following goes back to that.
    pub fn set_following(&mut self, follows: bool) {
        self.list.follows = follows;
        if follows {
            self.order = Order::default();
        }
    }

    /// Draws the table.
    pub fn show(&mut self, ui: &mut Ui, table: &mut EventTable) {
        let widths = Widths {
            title: self.titles.width(ui, 3),
            waterfall: ui.available_width() * WATERFALL_SHARE,
            has_sent: ui.available_width() >= LEAST_WIDTH_FOR_SENT
                || self.order.column == Column::Sent,
            has_received: ui.available_width() >= LEAST_WIDTH_FOR_RECEIVED
                || self.order.column == Column::Received,
        };
        self.show_head(ui, table, widths);
        self.refresh_rows(ui, table);
        self.gists.catch_up(table.captures, table.filter);

        let rows = &self.rows.value;
        let selected = table
            .selection
            .map(|event| call_rows::row_event(table.captures, event));
        table.handle_keys(ui, &mut self.list, &mut self.folds, rows, selected);
        if std::mem::take(&mut self.wants_selection)
            && let Some(index) = rows.iter().position(|it| Some(it.row.event) == selected)
        {
            self.list.scroll_to(index);
        }
        if rows.is_empty() {
            table.say_why_empty(ui, "calls");
        }
        let draw = |ui: &Ui, index: usize, rect| {
            let view = RowView::new(ui, table, &mut self.gists, rows[index], selected, widths);
            self.titles.fit(ui, &view.short_title);
            view.show(ui, rect, table, &mut self.folds);
        };
        self.list.show(ui, "calls", rows.len(), draw);
    }

    fn refresh_rows(&mut self, ui: &Ui, table: &EventTable) {
        let matcher = table.filter.matcher();
        let key = RowsKey {
            filter: table.filter.key(table.captures),
            order: self.order,
            folds_version: self.folds.version(),
        };
        // More rows may pass when the captures grow, and also when a search gets further.
        let version = table.captures.version + matcher.searched();
        self.rows.refresh(ui.ctx(), key, version, |rows| {
            let passing =
                call_rows::rebuild(rows, table.captures, &matcher, self.order, &self.folds);
            self.counts = (passing, call_rows::count(table.captures));
            // The count stands above the table, and has been drawn by now.
            ui.ctx().request_repaint();
        });
    }

    fn show_head(&mut self, ui: &mut Ui, table: &EventTable, widths: Widths) {
        let faint = palette(ui).faint;
        let head = &mut table::head(ui);
        table.head_before_time(head);
        self.show_sortable(head, Column::Time, table.time_width(), Align::Max);
        table.head_after_time(head);
        self.show_sortable(head, Column::Call, widths.title, Align::Min);
        head.left(widths.content(head), "Arguments → result", faint);
        self.show_sortable(head, Column::Status, STATUS_WIDTH, Align::Min);
        for &column in widths.figures() {
            self.show_sortable(head, column, FIGURE_WIDTH, Align::Max);
        }
        head.left(table::REST, "Waterfall", faint);
    }

    /// Paints a column's title, which sorts by that column when it is clicked.
    fn show_sortable(&mut self, head: &mut Cells, column: Column, width: f32, align: Align) {
        let arrow = match (self.order.column == column, self.order.is_descending) {
            (false, _) => "",
            (true, true) => "↓",
            (true, false) => "↑",
        };
        if head.sorting(width, align, &column.to_string(), arrow) {
            self.order.sort_by(column);
            self.list.set_top_row(0);
        }
    }
}

/// One row during one frame.
struct RowView {
    row: Row,
    title: String,
    /// `None` for a notification.
    figures: Option<Figures>,
    /// In microseconds: its latency or, with no response, how long its sender has waited.
    duration: u64,
    is_selected: bool,
    /// A refused probe has the status of an error, and is none.
    has_failed: bool,
    widths: Widths,
    /// A tool goes by its name alone, since most rows are of one method.
    short_title: String,
    arguments: Gist,
    result: Gist,
    /// What it waited behind.
    queued: Option<String>,
}

impl RowView {
    fn new(
        ui: &Ui,
        table: &EventTable,
        gists: &mut Gists,
        call_row: CallRow,
        selected: Option<EventRef>,
        widths: Widths,
    ) -> Self {
        let CallRow { row, operation } = call_row;
        let capture = table.captures.of(row.event);
        let session = capture.session;
        let title = events::title(session, table.captures.event(row.event));
        let response = operation.and_then(|it| session.call(it.last).response);
        let result = response.map(|it| table.gist(ui, gists, capture.event_ref(it), 0));
        let queued = operation.and_then(|it| Queued::of(session, it.first));
        let mut short_title = title
            .strip_prefix("tools/call ")
            .unwrap_or(&title)
            .to_owned();
        if row.children > 0 {
            short_title += &format!(" +{}", row.children);
        }
        Self {
            row,
            short_title,
            title,
            figures: operation.map(|operation| operation.figures(session)),
            duration: operation.map_or(0, |operation| operation.duration(session)),
            is_selected: selected == Some(row.event),
            has_failed: operation.is_some_and(|it| capture.has_failed(it.last)),
            widths,
            arguments: table.gist(ui, gists, row.event, 0),
            result: result.unwrap_or_default(),
            queued: queued.map(|queued| queued.describe(session)),
        }
    }

    fn status(&self) -> Option<Status> {
        self.figures.map(|figures| figures.status)
    }

    fn show(&self, ui: &Ui, rect: Rect, table: &mut EventTable, folds: &mut Folds) {
        let at = self.row.event;
        let fault = gravest_fault(table.captures, at);
        let gravity = fault.or(self.has_failed.then_some(Severity::Error));
        let tint = gravity.map(|severity| palette(ui).badge(Some(severity)).colour);

        let (response, mut cells) = table::row(ui, rect, at, self.is_selected, tint);
        table.first_cells(&mut cells, at, fault);
        let triangle = cells.fold(folds.of(self.row));
        self.paint_title(&mut cells, table);
        self.paint_content(&mut cells, table);
        self.paint_figures(&mut cells, table);
        self.paint_waterfall(&mut cells, table);
        table::name_row(&response, self.is_selected, || self.accessible_name());
        table.handle_clicks(&response, self.row, triangle, folds);
    }

    /// Paints the arrow, the title, and how many steps fold under the row.
    fn paint_title(&self, cells: &mut Cells, table: &EventTable) {
        let palette = palette(cells.ui);
        let arrow = events::arrow(table.captures.event(self.row.event));
        let arrow_colour = table.sender_colour(cells.ui, self.row.event);

        let mut job = LayoutJob::default();
        if self.row.is_nested {
            append(&mut job, &format!("  {arrow} "), arrow_colour);
            append(&mut job, &self.short_title, palette.text);
        } else {
            append(&mut job, &format!("{arrow} "), arrow_colour);
            table.append_hits(cells.ui, &mut job, &self.short_title, palette.strong);
        }
        cells.job(self.widths.title, Align::Min, job);
    }

    /// Paints the arguments, and right after them what came of the call.
    fn paint_content(&self, cells: &mut Cells, table: &EventTable) {
        let ui = cells.ui;
        let palette = palette(ui);
        let width = self.widths.content(cells);
        let mut content = Cells {
            ui,
            rest: cells.take(width),
        };

        let mut outcome = LayoutJob::default();
        if let Some(queued) = &self.queued {
            append(&mut outcome, &format!("{queued} "), palette.warning);
        }
        if !self.result.text.is_empty() {
            append(&mut outcome, "→ ", palette.server);
            let colour = if self.has_failed {
                palette.error
            } else {
                palette.faint
            };
            table.append_hits(ui, &mut outcome, &self.result.text, colour);
        }
        if !self.arguments.text.is_empty() {
            let mut arguments = LayoutJob::default();
            table.append_hits(ui, &mut arguments, &self.arguments.text, palette.text);
            let width_of = |job: &LayoutJob| ui.painter().layout_job(job.clone()).size().x;
            // Of a failed call, the exception and its line matter more.
            let share = if self.has_failed {
                ARGUMENTS_SHARE / 2.0
            } else {
                ARGUMENTS_SHARE
            };
            let room = (width * share).max(width - table::GAP - width_of(&outcome));
            content.job(width_of(&arguments).min(room), Align::Min, arguments);
        }
        content.job(table::REST, Align::Min, outcome);
    }

    /// Paints the status, both sizes and the latency.
    fn paint_figures(&self, cells: &mut Cells, table: &EventTable) {
        let palette = palette(cells.ui);
        let size = |bytes: u32| text::size(bytes.into());
        let sent = table.captures.event(self.row.event).place.len;
        let received = self.figures.and_then(|figures| figures.received);
        let latency = self.figures.and_then(|figures| figures.latency);

        event_table::status_cell(cells, self.status());
        if self.widths.has_sent {
            cells.right(FIGURE_WIDTH, size(sent), palette.faint);
        }
        if self.widths.has_received {
            cells.right(
                FIGURE_WIDTH,
                received.map(size).unwrap_or_default(),
                palette.faint,
            );
        }
        let running = (self.status() == Some(Status::Pending)).then_some(self.duration);
        event_table::latency_cell(cells, FIGURE_WIDTH, latency, running);
    }

    /// Paints a bar for the row's time, in a cell that spans the chosen range or else all time.
    fn paint_waterfall(&self, cells: &mut Cells, table: &EventTable) {
        let ui = cells.ui;
        let cell = cells.take(table::REST);
        let (from, to) = match &table.filter.range {
            Some(range) => (*range.start(), *range.end()),
            None => (0, table.captures.end()),
        };
        let x_at = |time: u64| {
            let fraction = time.saturating_sub(from) as f64 / to.saturating_sub(from).max(1) as f64;
            cell.left() + (cell.width() - SHORTEST_BAR) * fraction.min(1.0) as f32
        };

        let start = table.captures.time(self.row.event);
        let end = start.saturating_add(self.duration);
        let bar = Rect::from_min_max(
            pos2(x_at(start), cell.top() + BAR_MARGIN),
            pos2(x_at(end) + SHORTEST_BAR, cell.bottom() - BAR_MARGIN),
        );
        let colour = match self.status() {
            None | Some(Status::Ok) => table.sender_colour(ui, self.row.event),
            Some(status) => palette(ui).status(status),
        };
        ui.painter().rect_filled(bar, 2.0, colour);
    }

    fn accessible_name(&self) -> String {
        let number = self.row.event.event + 1;
        let status = self.status().map_or("", Status::name);
        let Self {
            title,
            arguments,
            result,
            ..
        } = self;
        let queued = self.queued.as_deref().unwrap_or("");
        let name = format!(
            "Call {number}: {title} {status} ({}) → {} {queued}",
            arguments.text, result.text
        );
        name.trim_end().to_owned()
    }
}

/// The gravest error or warning that an event or its other half is evidence for.
fn gravest_fault(captures: &Captures, event: EventRef) -> Option<Severity> {
    let report = captures.of(event).report;
    let halves = [Some(event), captures.pair(event)].into_iter().flatten();
    let findings = halves.flat_map(|half| report.at(half.event));
    let severities = findings.map(|finding| finding.severity);
    severities
        .filter(|&severity| severity > Severity::Info)
        .max()
}
