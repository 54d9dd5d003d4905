//! Counts and latencies for each method and tool, with a plot that leads to the call.

use egui::Ui;
use egui_plot::{MarkerShape, Plot, Points};
use rustc_hash::FxHashMap;

use crate::analysis::session::{Name, Status};
use crate::base::text;
use crate::gui::actions::Action;
use crate::gui::list::List;
use crate::gui::scene::{Scene, Spot};
use crate::gui::task::Derived;
use crate::gui::theme::palette;
use crate::gui::widgets;

/// With more calls than this, the plot keeps the slowest of each run of them.
const MOST_POINTS: usize = 1500;
const FIGURE: f32 = 70.0;

#[derive(Default)]
struct Group {
    title: String,
    calls: usize,
    errors: usize,
    /// The median, the 95th percentile and the maximum.
    latencies: Option<[u64; 3]>,
    points: Vec<Point>,
}

#[derive(Clone, Copy)]
struct Point {
    spot: Spot,
    latency: u64,
    failed: bool,
}

#[derive(Default)]
pub struct Stats {
    groups: Derived<u64, Vec<Group>>,
    /// The title of the group that is plotted.
    chosen: Option<String>,
    list: List,
}

/// All calls first, then each method followed by its tools.
fn gather(scene: &Scene) -> Vec<Group> {
    let mut groups = vec![Group {
        title: "All calls".to_owned(),
        ..Group::default()
    }];
    for open in &scene.open {
        let (session, mut own) = (open.session, FxHashMap::<(Name, Name), Group>::default());
        for (id, call) in (0..).zip(&session.calls) {
            let (method, failed) = (
                session.request(id).method,
                session.status(id) >= Status::Error,
            );
            let point = session.latency(id).map(|latency| Point {
                spot: open.spot(call.request),
                latency,
                failed,
            });
            let count = |group: &mut Group| {
                (group.calls, group.errors) = (group.calls + 1, group.errors + usize::from(failed));
                group.points.extend(point);
            };
            count(&mut groups[0]);
            count(own.entry((method, Name::default())).or_default());
            if call.subject != Name::default() {
                count(own.entry((method, call.subject)).or_default());
            }
        }
        let whose = if scene.is_merged() {
            format!("{}: ", session.header.title())
        } else {
            String::new()
        };
        let titled = |((method, subject), group): ((Name, Name), Group)| Group {
            title: text::printable(
                format!(
                    "{whose}{} {}",
                    &session.names[method], &session.names[subject]
                )
                .trim_end(),
            ),
            ..group
        };
        groups.extend(own.into_iter().map(titled));
    }
    groups[1..].sort_by(|a, b| a.title.cmp(&b.title));
    for group in groups.iter_mut().filter(|group| !group.points.is_empty()) {
        let mut latencies: Vec<u64> = group.points.iter().map(|point| point.latency).collect();
        let count = latencies.len();
        group.latencies = Some([50, 95, 100].map(|percent| {
            *latencies
                .select_nth_unstable((count * percent).div_ceil(100) - 1)
                .1
        }));
        let runs = group.points.chunks(count.div_ceil(MOST_POINTS));
        group.points = runs
            .filter_map(|run| run.iter().max_by_key(|point| point.latency).copied())
            .collect();
    }
    groups
}

impl Stats {
    pub fn show(&mut self, ui: &mut Ui, scene: &Scene, has_keys: bool, actions: &mut Vec<Action>) {
        self.groups
            .refresh(ui.ctx(), scene.generation, scene.version, |groups| {
                *groups = gather(scene)
            });
        let (groups, palette) = (&self.groups.value, palette(ui));
        let mut chosen = groups
            .iter()
            .position(|group| Some(&group.title) == self.chosen.as_ref())
            .unwrap_or(0);
        chosen = has_keys
            .then(|| self.list.row_by_keys(ui, Some(chosen), groups.len()))
            .flatten()
            .unwrap_or(chosen);
        let height = ui.available_height() * 0.5;
        egui::Panel::bottom("plot")
            .exact_size(height)
            .show(ui, |ui| plot(ui, scene, &groups[chosen], actions));

        let title_width =
            (ui.available_width() - 5.0 * (FIGURE + widgets::Cells::GAP) - 30.0).min(380.0);
        let mut head = widgets::table_head(ui);
        head.left(title_width, "Method and tool", palette.faint);
        ["Calls", "Errors", "Median", "p95", "Maximum"]
            .into_iter()
            .for_each(|title| head.right(FIGURE, title, palette.faint));
        let shown = chosen;
        self.list
            .show(ui, "stats", groups.len(), |ui, index, rect| {
                let group = &groups[index];
                let (response, mut cells) = widgets::row(ui, rect, index, index == shown, None);
                let latencies = group
                    .latencies
                    .map(|latencies| latencies.map(text::duration))
                    .unwrap_or_default();
                cells.left(title_width, &group.title, palette.strong);
                cells.right(FIGURE, group.calls.to_string(), palette.text);
                cells.right(
                    FIGURE,
                    group.errors.to_string(),
                    if group.errors > 0 {
                        palette.error
                    } else {
                        palette.faint
                    },
                );
                latencies
                    .iter()
                    .for_each(|latency| cells.right(FIGURE, latency, palette.text));
                widgets::name_row(&response, index == shown, || {
                    format!(
                        "{}: {}, {}, median {}",
                        group.title,
                        text::plural(group.calls, "call"),
                        text::plural(group.errors, "error"),
                        latencies[0]
                    )
                });
                chosen = if response.clicked() { index } else { chosen };
            });
        self.chosen = Some(groups[chosen].title.clone());
    }
}

fn plot(ui: &mut Ui, scene: &Scene, group: &Group, actions: &mut Vec<Action>) {
    let palette = palette(ui);
    ui.add_space(4.0);
    ui.horizontal(|ui| {
        ui.strong(&group.title);
        ui.weak("Latency in ms by time in s. Crosses failed. Click a point to go to its call.");
        if let Some(slowest) = group.points.iter().max_by_key(|point| point.latency)
            && ui.button("Go to the slowest").clicked()
        {
            actions.push(Action::Reveal(slowest.spot, false));
        }
    });
    let place = |point: &Point| {
        [
            scene.time(point.spot) as f64 / 1e6,
            point.latency as f64 / 1e3,
        ]
    };
    let plot = Plot::new(("latency", &group.title))
        .include_y(0.0)
        .include_x(0.0)
        .allow_scroll(false)
        .y_axis_min_width(40.0)
        .show_crosshair(false);
    let shown = plot
        .set_margin_fraction(egui::vec2(0.03, 0.12))
        .grid_color(palette.line)
        .show(ui, |plot| {
            for (failed, shape, colour) in [
                (false, MarkerShape::Circle, palette.client),
                (true, MarkerShape::Cross, palette.error),
            ] {
                let points: Vec<[f64; 2]> = group
                    .points
                    .iter()
                    .filter(|point| point.failed == failed)
                    .map(place)
                    .collect();
                plot.points(
                    Points::new("", points)
                        .shape(shape)
                        .color(colour)
                        .radius(if failed { 6.0 } else { 3.5 })
                        .allow_hover(false),
                );
            }
        });
    let response = shown.response.accessible_name("Latency plot");
    let distance = |point: &Point| {
        Some(
            shown
                .transform
                .position_from_point(&place(point).into())
                .distance(response.hover_pos()?),
        )
    };
    let near = group
        .points
        .iter()
        .filter_map(|point| Some((point, distance(point).filter(|&distance| distance < 16.0)?)));
    if let Some((point, _)) = near.min_by(|a, b| a.1.total_cmp(&b.1)) {
        let words = format!(
            "{}: {}",
            text::printable(scene.of(point.spot).session.describe(point.spot.event)),
            text::duration(point.latency)
        );
        actions.extend(
            response
                .on_hover_text_at_pointer(words)
                .clicked()
                .then_some(Action::Reveal(point.spot, false)),
        );
    }
}
