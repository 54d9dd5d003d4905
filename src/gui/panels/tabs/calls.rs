//! The tab with a row for each operation, and a waterfall.

use egui::text::LayoutJob;
use egui::{Align, Rect, Role, Sense, Ui, WidgetInfo, pos2, vec2};

use super::event_table::{self, EventTable, STATUS_WIDTH};
use crate::analysis::query::calls::{Column, Figures};
use crate::analysis::rules::Severity;
use crate::analysis::session::Status;
use crate::base::text;
use crate::gui::model::call_rows::{self, CallRow, Order};
use crate::gui::model::captures::{Captures, EventRef};
use crate::gui::model::derived::Derived;
use crate::gui::model::filter::FilterKey;
use crate::gui::model::rows::{Folds, Row};
use crate::gui::widgets::list::List;
use crate::gui::widgets::palette;
use crate::gui::widgets::table::{self, Cells};
use crate::gui::widgets::text::append;
use crate::gui::widgets::theme::MONO;
use crate::output::events;

const FIGURE_WIDTH: f32 = 72.0;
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
}

/// All that the person has chosen that decides the rows.
#[derive(Default, PartialEq)]
struct RowsKey {
    filter: FilterKey,
    order: Order,
    folds_version: u64,
}

impl CallsTab {
    /// Draws the table.
    pub fn show(&mut self, ui: &mut Ui, table: &mut EventTable) {
        let title_width = event_table::title_width(ui);
        self.show_head(ui, table, title_width);
        self.refresh_rows(ui, table);

        let rows = &self.rows.value;
        let selected = table
            .selection
            .map(|event| call_rows::row_event(table.captures, event));
        table.handle_keys(ui, &mut self.list, &mut self.folds, rows, selected);
        if rows.is_empty() {
            table.say_why_empty(ui, "calls");
        }
        let draw = |ui: &Ui, index: usize, rect| {
            let view = RowView::new(table.captures, rows[index], selected, title_width);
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
            call_rows::rebuild(rows, table.captures, &matcher, self.order, &self.folds);
        });
    }

    fn show_head(&mut self, ui: &mut Ui, table: &EventTable, title_width: f32) {
        let faint = palette(ui).faint;
        let head = &mut table::head(ui);
        table.head_before_time(head);
        self.show_sortable(head, Column::Time, table.time_width(), Align::Max);
        table.head_after_time(head);
        self.show_sortable(head, Column::Call, title_width, Align::Min);
        self.show_sortable(head, Column::Status, STATUS_WIDTH, Align::Min);
        for column in [Column::Sent, Column::Received, Column::Latency] {
            self.show_sortable(head, column, FIGURE_WIDTH, Align::Max);
        }
        head.left(table::REST, "Waterfall", faint);
    }

    /// Paints a column's title, which sorts by that column when it is clicked.
    fn show_sortable(&mut self, head: &mut Cells, column: Column, width: f32, align: Align) {
        let ui = head.ui;
        let area = head
            .rest
            .with_max_x(head.rest.left() + width)
            .expand2(vec2(4.0, 0.0));
        let response = ui.interact(area, ui.scope_id().with(("column", column)), Sense::click());
        response
            .widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Sort by {column}")));
        if response.clicked() {
            self.order.sort_by(column);
        }

        let is_sorted_by = self.order.column == column;
        let arrow = match (is_sorted_by, self.order.is_descending) {
            (false, _) => "",
            (true, true) => "↓",
            (true, false) => "↑",
        };
        let colour = if is_sorted_by || response.hovered() || response.has_focus() {
            palette(ui).strong
        } else {
            palette(ui).faint
        };
        let title = LayoutJob::simple_singleline(format!("{column}{arrow}"), MONO, colour);
        head.job(width, align, title);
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
    title_width: f32,
}

impl RowView {
    fn new(
        captures: &Captures,
        call_row: CallRow,
        selected: Option<EventRef>,
        title_width: f32,
    ) -> Self {
        let CallRow { row, operation } = call_row;
        let session = captures.of(row.event).session;
        Self {
            row,
            title: events::title(session, captures.event(row.event)),
            figures: operation.map(|operation| operation.figures(session)),
            duration: operation.map_or(0, |operation| operation.duration(session)),
            is_selected: selected == Some(row.event),
            title_width,
        }
    }

    fn status(&self) -> Option<Status> {
        self.figures.map(|figures| figures.status)
    }

    fn show(&self, ui: &Ui, rect: Rect, table: &mut EventTable, folds: &mut Folds) {
        let at = self.row.event;
        let fault = gravest_fault(table.captures, at);
        let tint = fault.map(|severity| palette(ui).badge(Some(severity)).colour);

        let (response, mut cells) = table::row(ui, rect, at, self.is_selected, tint);
        table.first_cells(&mut cells, at, fault);
        let triangle = cells.fold(folds.of(self.row));
        self.paint_title(&mut cells, table);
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
            append(&mut job, &self.title, palette.text);
        } else {
            append(&mut job, &format!("{arrow} "), arrow_colour);
            append(&mut job, &self.title, palette.strong);
        }
        if self.row.children > 0 {
            append(&mut job, &format!(" +{}", self.row.children), palette.faint);
        }
        cells.job(self.title_width, Align::Min, job);
    }

    /// Paints the status, both sizes and the latency.
    fn paint_figures(&self, cells: &mut Cells, table: &EventTable) {
        let palette = palette(cells.ui);
        let size = |bytes: u32| text::size(bytes.into());
        let sent = table.captures.event(self.row.event).place.len;
        let received = self.figures.and_then(|figures| figures.received);
        let latency = self.figures.and_then(|figures| figures.latency);

        event_table::status_cell(cells, self.status());
        cells.right(FIGURE_WIDTH, size(sent), palette.faint);
        cells.right(
            FIGURE_WIDTH,
            received.map(size).unwrap_or_default(),
            palette.faint,
        );
        cells.right(
            FIGURE_WIDTH,
            latency.map(text::duration).unwrap_or_default(),
            palette.text,
        );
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
        format!("Call {number}: {} {status}", self.title)
            .trim_end()
            .to_owned()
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
