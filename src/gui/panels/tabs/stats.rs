//! The tab of counts, latencies and sizes for each method and tool, with a plot that leads to the call.

use egui::{Align, Panel, Pos2, Rect, Response, Ui, vec2};
use egui_plot::{MarkerShape, Plot, PlotResponse, PlotTransform, PlotUi, Points};
use strum::VariantArray;

use crate::analysis::query::stats::{self, Sample};
use crate::base::text::{self, SECOND};
use crate::gui::model::action::Action;
use crate::gui::model::captures::Captures;
use crate::gui::model::derived::Derived;
use crate::gui::model::filter::{FilterKey, TableFilter};
use crate::gui::model::stat_rows::{self, Figure, StatRow, request_of};
use crate::gui::widgets::list::List;
use crate::gui::widgets::theme::Palette;
use crate::gui::widgets::{self, commands, palette, table};

const FIGURE_WIDTH: f32 = 66.0;
const NARROWEST_TITLE: f32 = 160.0;
const WIDEST_TITLE: f32 = 380.0;
/// The room for a row's padding and the scroll bar.
const EDGES_WIDTH: f32 = 30.0;
/// How near to a point the pointer must be to mean it.
const POINTER_REACH: f32 = 16.0;
/// In microseconds.
const MILLISECOND: f64 = 1000.0;

/// The state of the tab.
#[derive(Default)]
pub struct StatsTab {
    /// Keyed by the filter and the order. The first is of all calls.
    rows: Derived<(FilterKey, Option<Figure>), Vec<StatRow>>,
    /// The figure that the rows are sorted by, if not by their titles.
    order: Option<Figure>,
    /// The title of the row that is plotted.
    chosen_title: Option<String>,
    list: List,
}

impl StatsTab {
    /// Draws the table, and under it the plot of the chosen row.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        captures: &Captures,
        filter: &TableFilter,
        actions: &mut Vec<Action>,
    ) {
        let matcher = filter.matcher();
        let key = (filter.key(captures), self.order);
        self.rows.refresh(
            ui.ctx(),
            key,
            captures.version + matcher.searched(),
            |rows| {
                *rows = stat_rows::build(captures, &matcher, self.order);
            },
        );
        if filter.narrows() && self.rows.value[0].calls == 0 {
            let words = format!(
                "No calls match the filter. It was taken to mean: {}.",
                filter.meaning()
            );
            return widgets::page(ui, "no stats", |ui| _ = ui.label(words));
        }

        let mut chosen = self.chosen_row();
        if commands::keys_are_free(ui.ctx())
            && let Some(row) = self
                .list
                .row_by_keys(ui, Some(chosen), self.rows.value.len())
        {
            chosen = row;
        }

        Panel::bottom("plot")
            .exact_size(ui.available_height() / 2.0)
            .show(ui, |ui| {
                show_plot_panel(ui, captures, &self.rows.value[chosen], actions)
            });
        if let Some(clicked) = self.show_table(ui, chosen) {
            chosen = clicked;
        }
        self.chosen_title = Some(self.rows.value[chosen].title.clone());
    }

    /// The index of the row with the chosen title, or else that of the row of all calls.
    fn chosen_row(&self) -> usize {
        let mut titles = self.rows.value.iter().map(|row| &row.title);
        titles
            .position(|title| Some(title) == self.chosen_title.as_ref())
            .unwrap_or(0)
    }

    /// Returns the row that was clicked, if any.
    fn show_table(&mut self, ui: &mut Ui, chosen: usize) -> Option<usize> {
        let figures_width = Figure::VARIANTS.len() as f32 * (FIGURE_WIDTH + table::GAP);
        let title_width = (ui.available_width() - figures_width - EDGES_WIDTH)
            .clamp(NARROWEST_TITLE, WIDEST_TITLE);
        let mut head = table::head(ui);
        if head.sorting(title_width, Align::Min, "Method and tool", "") {
            self.order = None;
        }
        for &figure in Figure::VARIANTS {
            let arrow = if self.order == Some(figure) {
                "↓"
            } else {
                ""
            };
            if head.sorting(FIGURE_WIDTH, Align::Max, &figure.to_string(), arrow) {
                self.order = Some(figure);
                self.list.set_top_row(0);
            }
        }

        let rows = &self.rows.value;
        let mut clicked = None;
        self.list.show(ui, "stats", rows.len(), |ui, index, rect| {
            if show_row(ui, rect, index, &rows[index], index == chosen, title_width).clicked() {
                clicked = Some(index);
            }
        });
        clicked
    }
}

fn show_row(
    ui: &Ui,
    rect: Rect,
    index: usize,
    row: &StatRow,
    is_chosen: bool,
    title_width: f32,
) -> Response {
    let palette = palette(ui);
    let errors_colour = if row.errors > 0 {
        palette.error
    } else {
        palette.faint
    };
    let (response, mut cells) = table::row(ui, rect, index, is_chosen, None);
    cells.left(title_width, &row.title, palette.strong);
    for &figure in Figure::VARIANTS {
        let colour = if figure == Figure::Errors {
            errors_colour
        } else {
            palette.text
        };
        cells.right(FIGURE_WIDTH, row.describe(figure), colour);
    }
    table::name_row(&response, is_chosen, || accessible_name(row));
    response
}

fn accessible_name(row: &StatRow) -> String {
    let calls = text::plural(row.calls, "call");
    let errors = text::plural(row.errors, "error");
    let [median, received, tokens] =
        [Figure::Median, Figure::Received, Figure::Tokens].map(|it| row.describe(it));
    format!(
        "{}: {calls}, {errors}, median {median}, {received}, about {tokens} tokens",
        row.title
    )
}

/// The plot with its caption, and the call that the pointer is on.
fn show_plot_panel(ui: &mut Ui, captures: &Captures, row: &StatRow, actions: &mut Vec<Action>) {
    ui.add_space(4.0);
    ui.horizontal(|ui| show_caption(ui, row, actions));
    let plot = show_plot(ui, captures, row);
    let response = plot.response.accessible_name("Latency plot");

    let Some(pointer) = response.hover_pos() else {
        return;
    };
    let Some(point) = point_near(pointer, &plot.transform, captures, &row.points) else {
        return;
    };
    let request = request_of(point);
    let call = text::printable(captures.of(request).session.describe(request.event));
    let words = format!("{call}: {}", text::duration(point.latency));
    if response.on_hover_text_at_pointer(words).clicked() {
        actions.push(Action::Reveal(request));
    }
}

fn show_caption(ui: &mut Ui, row: &StatRow, actions: &mut Vec<Action>) {
    ui.strong(&row.title);
    ui.weak("Latency in ms by time in s. Crosses failed. Click a point to go to its call.");
    if let Some(slowest) = stats::slowest(&row.points)
        && ui.button("Go to the slowest").clicked()
    {
        actions.push(Action::Reveal(request_of(&slowest)));
    }
}

fn show_plot(ui: &mut Ui, captures: &Captures, row: &StatRow) -> PlotResponse<()> {
    let palette = palette(ui);
    Plot::new(("latency", &row.title))
        .include_y(0.0)
        .include_x(0.0)
        .allow_scroll(false)
        .y_axis_min_width(40.0)
        .show_crosshair(false)
        .set_margin_fraction(vec2(0.03, 0.12))
        .grid_color(palette.line)
        .show(ui, |plot| add_points(plot, palette, captures, &row.points))
}

/// A dot for each call that went well, and a cross for each that failed.
fn add_points(plot: &mut PlotUi, palette: &Palette, captures: &Captures, points: &[Sample]) {
    let mut good = Vec::new();
    let mut failed = Vec::new();
    for point in points {
        let series = if point.failed { &mut failed } else { &mut good };
        series.push(coordinates(captures, point));
    }
    let dots = Points::new("", good).shape(MarkerShape::Circle).radius(3.5);
    let crosses = Points::new("", failed)
        .shape(MarkerShape::Cross)
        .radius(6.0);
    plot.points(dots.color(palette.client).allow_hover(false));
    plot.points(crosses.color(palette.error).allow_hover(false));
}

/// A call's time in seconds, and its latency in milliseconds.
fn coordinates(captures: &Captures, point: &Sample) -> [f64; 2] {
    let time = captures.time(request_of(point));
    [
        time as f64 / SECOND as f64,
        point.latency as f64 / MILLISECOND,
    ]
}

/// The point that is nearest to the pointer on the screen, if any is within its reach.
fn point_near<'a>(
    pointer: Pos2,
    transform: &PlotTransform,
    captures: &Captures,
    points: &'a [Sample],
) -> Option<&'a Sample> {
    let mut nearest = None;
    let mut least_distance = POINTER_REACH;
    for point in points {
        let position = transform.position_from_point(&coordinates(captures, point).into());
        let distance = position.distance(pointer);
        if distance < least_distance {
            nearest = Some(point);
            least_distance = distance;
        }
    }
    nearest
}
