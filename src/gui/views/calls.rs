//! A row for each call or operation, with a waterfall.

use egui::{Align, Rect, Sense, Ui, WidgetInfo, pos2};

use super::{Folds, SERVER_WIDTH, Table};
use crate::analysis::rules::Severity;
use crate::analysis::session::Status;
use crate::base::text;
use crate::gui::filter_bar::SieveKey;
use crate::gui::list::List;
use crate::gui::rows::{self, Column, Order, Row};
use crate::gui::scene::{Scene, Spot};
use crate::gui::task::Derived;
use crate::gui::theme::{MONO, palette};
use crate::gui::widgets::{self, Cells};
use crate::output::events;

const STATUS: f32 = 66.0;
const FIGURE: f32 = 72.0;

#[derive(Default)]
pub struct Calls {
    pub list: List,
    calls: Derived<(SieveKey, Order, u64), rows::Calls>,
    order: Order,
    folds: Folds,
}

/// The row that stands for the selected event: a response's is its request's.
fn selected_row(scene: &Scene, selection: Option<Spot>) -> Option<Spot> {
    let (spot, open) = selection.map(|spot| (spot, scene.of(spot)))?;
    Some(
        open.session
            .own_call(scene.event(spot))
            .map_or(spot, |call| open.spot(open.session.call(call).request)),
    )
}

impl Calls {
    pub fn show(&mut self, ui: &mut Ui, table: &mut Table) {
        let title_width = (ui.available_width() * 0.27).clamp(170.0, 320.0);
        self.head(widgets::table_head(ui), table, title_width);
        let (scene, sieve) = (table.scene, table.filter.sieve());
        let key = (table.filter.key(scene), self.order, self.folds.changes);
        self.calls
            .refresh(ui.ctx(), key, scene.version + sieve.progress(), |calls| {
                calls.rebuild(scene, &sieve, self.order, &self.folds.open)
            });
        drop(sieve);

        let (calls, selected) = (&self.calls.value, selected_row(scene, table.selection));
        table.move_by_keys(ui, &mut self.list, &calls.rows, &mut self.folds, || {
            calls.rows.iter().position(|row| Some(row.spot) == selected)
        });
        if calls.rows.is_empty() {
            table.say_why_empty(ui, "calls");
        }
        self.list
            .show(ui, "calls", calls.rows.len(), |ui, index, rect| {
                let row = calls.rows[index];
                let layout = RowLayout {
                    rect,
                    title_width,
                    is_selected: selected == Some(row.spot),
                };
                show_row(ui, table, calls, row, layout, &mut self.folds);
            });
    }

    fn head(&mut self, mut cells: Cells, table: &Table, title_width: f32) {
        let (ui, faint) = (cells.ui, palette(cells.ui).faint);
        let mut sortable = |cells: &mut Cells, column: Column, width: f32, align: Align| {
            let area = cells
                .rest
                .with_max_x(cells.rest.left() + width)
                .expand2(egui::vec2(4.0, 0.0));
            let response = ui.interact(
                area,
                ui.scope_id().with(("column", column as u8)),
                Sense::click(),
            );
            response.widget_info(|| {
                WidgetInfo::labeled(egui::Role::Button, true, format!("Sort by {column:?}"))
            });
            if response.clicked() {
                let is_descending = if self.order.column == column {
                    !self.order.is_descending
                } else {
                    !matches!(column, Column::Time | Column::Call)
                };
                self.order = Order {
                    column,
                    is_descending,
                };
            }
            let is_active = self.order.column == column;
            let sign = if !is_active {
                ""
            } else if self.order.is_descending {
                "↓"
            } else {
                "↑"
            };
            let colour = if is_active || response.hovered() || response.has_focus() {
                palette(ui).strong
            } else {
                faint
            };
            cells.job(
                width,
                align,
                egui::text::LayoutJob::simple_singleline(format!("{column:?}{sign}"), MONO, colour),
            );
        };
        cells.take(14.0);
        cells.right(table.number_width(), "#", faint);
        sortable(&mut cells, Column::Time, table.time_width(), Align::Max);
        if table.scene.is_merged() {
            cells.left(SERVER_WIDTH, "Server", faint);
        }
        cells.take(4.0);
        sortable(&mut cells, Column::Call, title_width, Align::Min);
        sortable(&mut cells, Column::Status, STATUS, Align::Min);
        for column in [Column::Sent, Column::Received, Column::Latency] {
            sortable(&mut cells, column, FIGURE, Align::Max);
        }
        cells.left(f32::MAX, "Waterfall", faint);
    }
}

struct RowLayout {
    rect: Rect,
    title_width: f32,
    is_selected: bool,
}

fn show_row(
    ui: &Ui,
    table: &mut Table,
    calls: &rows::Calls,
    row: Row,
    layout: RowLayout,
    folds: &mut Folds,
) {
    let (scene, spot, palette) = (table.scene, row.spot, palette(ui));
    let (open, event) = (scene.of(spot), scene.event(spot));
    let (session, call) = (open.session, open.session.own_call(event));
    let figures = call.map(|call| {
        rows::figures(
            session,
            call,
            if row.is_nested {
                call
            } else {
                calls.last_call(spot.capture, call)
            },
        )
    });
    let findings = [spot.event]
        .into_iter()
        .chain(session.pair(event))
        .flat_map(|event| open.report.at(event));
    let severity = findings
        .map(|finding| finding.severity)
        .max()
        .filter(|&severity| severity > Severity::Info);
    let (response, mut cells) = widgets::row(
        ui,
        layout.rect,
        spot,
        layout.is_selected,
        severity.map(|_| palette.severity(severity).1),
    );
    table.lead(&mut cells, spot, severity);
    let triangle = cells.fold(folds.state(row));
    let (title, (arrow, colour)) = (events::title(session, event), table.arrow(ui, spot));
    let count = if row.children > 0 {
        format!(" +{}", row.children)
    } else {
        String::new()
    };
    let mut job = egui::text::LayoutJob::default();
    let indent = if row.is_nested { "  " } else { "" };
    for (part, colour) in [
        (&format!("{indent}{arrow} "), colour),
        (
            &title,
            if row.is_nested {
                palette.text
            } else {
                palette.strong
            },
        ),
        (&count, palette.faint),
    ] {
        widgets::append(&mut job, part, colour, Vec::new(), palette.hit);
    }
    cells.job(layout.title_width, Align::Min, job);

    let (status, latency) = (
        figures.as_ref().map(|figures| figures.status),
        figures.as_ref().and_then(|figures| figures.latency),
    );
    cells.left(
        STATUS,
        status.map_or("", Status::name),
        status.map_or(palette.text, |status| palette.status(status)),
    );
    cells.right(FIGURE, text::size(event.place.len.into()), palette.faint);
    cells.right(
        FIGURE,
        figures
            .and_then(|figures| figures.received)
            .map(|size| text::size(size.into()))
            .unwrap_or_default(),
        palette.faint,
    );
    cells.right(
        FIGURE,
        latency.map(text::duration).unwrap_or_default(),
        palette.text,
    );

    let (lane, span) = (
        cells.take(f32::MAX),
        table.filter.range.clone().unwrap_or(0..=scene.end()),
    );
    let x_at = |time: u64| {
        let fraction = time.saturating_sub(*span.start()) as f64
            / span.end().saturating_sub(*span.start()).max(1) as f64;
        lane.left() + (lane.width() - 3.0) * fraction.min(1.0) as f32
    };
    let (start, length) = (
        scene.time(spot),
        latency
            .or(call.map(|call| session.waited(call)))
            .unwrap_or(0),
    );
    let bar = Rect::from_min_max(
        pos2(x_at(start), lane.top() + 6.0),
        pos2(
            x_at(start.saturating_add(length)) + 3.0,
            lane.bottom() - 6.0,
        ),
    );
    ui.painter().rect_filled(
        bar,
        2.0,
        status
            .filter(|&status| status != Status::Ok)
            .map_or(colour, |status| palette.status(status)),
    );

    widgets::name_row(&response, layout.is_selected, || {
        format!(
            "Call {}: {title} {}",
            spot.event + 1,
            status.map_or("", Status::name)
        )
        .trim_end()
        .to_owned()
    });
    table.respond(&response, row, triangle, folds);
}
