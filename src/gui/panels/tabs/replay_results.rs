//! A replay's calls as they are decided: where they differ, which of them do, and how.

use egui::{Frame, Panel, Rect, Response, Ui};

use super::replay_call::ChosenCall;
use super::replay_places;
use crate::analysis::rules::Severity;
use crate::base::text;
use crate::gui::model::action::Action;
use crate::gui::model::captures::{Capture, EventRef};
use crate::gui::model::differences::{Differences, Ignored, Played};
use crate::gui::model::gists::Gists;
use crate::gui::model::latest::Latest;
use crate::gui::model::replay::ReplayRun;
use crate::gui::widgets::list::List;
use crate::gui::widgets::{self, commands, layout, palette, table};
use crate::live::client::replay::{Outcome, Summary};

const LIST_WIDTH: f32 = 360.0;
const SIGN_WIDTH: f32 = 10.0;
const NUMBER_WIDTH: f32 = 38.0;

/// A replay, and which of its calls is being looked at.
pub struct ReplayResults {
    run: ReplayRun,
    /// By the number of calls and by what is ignored.
    differences: Latest<(usize, Vec<Ignored>), Differences>,
    /// The place whose calls alone are listed.
    place: Option<Ignored>,
    /// Whether the calls that came out the same are listed too.
    shows_all: bool,
    list: List,
    gists: Gists,
    chosen: Option<ChosenCall>,
}

impl ReplayResults {
    /// Shows `run`, and stops it when dropped.
    pub fn new(run: ReplayRun) -> Self {
        Self {
            run,
            differences: Latest::default(),
            place: None,
            shows_all: false,
            list: List::default(),
            gists: Gists::default(),
            chosen: None,
        }
    }

    /// Stops the replay, unless it is over.
    pub fn stop(&mut self) {
        if !self.run.catch_up() {
            self.run.stop();
        }
    }

    /// Draws the results, and returns whether the person has asked to go back to the form.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        capture: &Capture,
        ignored: &mut Vec<Ignored>,
        actions: &mut Vec<Action>,
    ) -> bool {
        let is_over = self.run.catch_up();
        let key = (self.run.calls.len(), ignored.clone());
        let is_current = self.differences.update(ui.ctx(), &key, || {
            let calls = self.run.calls.clone();
            let ignored = ignored.clone();
            move || Differences::of(&calls, &ignored)
        });

        let mut is_dismissed = false;
        Panel::top("outcome")
            .frame(layout::toolbar(ui, 6))
            .show(ui, |ui| {
                ui.horizontal_wrapped(|ui| {
                    self.show_progress(ui, is_current, actions);
                    if is_over {
                        is_dismissed = ui.button("Set up another").clicked();
                    } else if ui.button("Stop the replay").clicked() {
                        self.run.stop();
                    }
                    ui.checkbox(&mut self.shows_all, "List all calls");
                });
                self.show_new_findings(ui);
                if let Some(differences) = self.differences.value() {
                    replay_places::show(ui, &differences.places, &mut self.place, ignored);
                }
            });
        self.show_calls(ui, capture, actions);
        is_dismissed
    }

    fn show_progress(&mut self, ui: &mut Ui, is_current: bool, actions: &mut Vec<Action>) {
        let calls = text::counted(self.run.calls.len(), "call");
        let is_stopped = self.run.is_stopped();
        match (self.run.task.result(), self.differences.value()) {
            (None, _) => widgets::working(ui, &format!("Replaying: {calls} so far")),
            (Some(Err(error)), _) => widgets::problem(ui, error),
            (Some(Ok(summary)), Some(differences)) if is_current => {
                if is_stopped {
                    ui.colored_label(palette(ui).warning, "Stopped early.");
                }
                show_summary(ui, &calls, differences.differing.len(), summary, actions);
            }
            (Some(Ok(_)), _) => widgets::working(ui, "Comparing"),
        }
    }

    fn show_new_findings(&mut self, ui: &mut Ui) {
        if let Some(Ok(summary)) = self.run.task.result() {
            for finding in summary
                .new_findings
                .iter()
                .filter(|it| it.caused_by.is_none())
            {
                widgets::problem(
                    ui,
                    format!(
                        "New finding: {} {}",
                        finding.sentence(),
                        finding.placed_fix()
                    ),
                );
            }
        }
    }

    /// The indices of the calls that are listed.
    fn listed(&self, differences: &Differences) -> Vec<usize> {
        let mut places = differences.places.iter();
        match places.find(|it| self.place.as_ref().is_some_and(|place| place.is(it))) {
            Some(place) => place.calls.clone(),
            None if self.shows_all || differences.differing.is_empty() => {
                (0..differences.outcomes.len()).collect()
            }
            None => differences.differing.clone(),
        }
    }

    fn show_calls(&mut self, ui: &mut Ui, capture: &Capture, actions: &mut Vec<Action>) {
        let Some(differences) = self.differences.value() else {
            return;
        };
        let listed = self.listed(differences);
        let chosen = self.chosen.as_ref().map(|chosen| chosen.index);
        let mut row = chosen.and_then(|index| listed.binary_search(&index).ok());
        if commands::keys_are_free(ui.ctx()) {
            row = self.list.row_by_keys(ui, row, listed.len()).or(row);
        }

        self.gists.take_in();
        let calls = &self.run.calls;
        let panel = Panel::left("replayed")
            .frame(Frame::NONE)
            .default_size(LIST_WIDTH);
        panel.show(ui, |ui| {
            let chosen_row = row;
            self.list
                .show(ui, "replayed", listed.len(), |ui, number, rect| {
                    let index = listed[number];
                    let request = request_of(capture, &calls[index]);
                    let gist = request.map(|it| self.gists.of(ui.ctx(), capture, (it, 0), &[]));
                    let view = RowView {
                        played: &calls[index],
                        outcome: &differences.outcomes[index],
                        request,
                        arguments: gist.unwrap_or_default().text,
                        is_chosen: chosen_row == Some(number),
                    };
                    if view.show(ui, rect, index).clicked() {
                        row = Some(number);
                    }
                });
        });

        let Some(&index) = listed.get(row.unwrap_or(0)) else {
            return;
        };
        self.chosen.take_if(|chosen| chosen.index != index);
        let load = || ChosenCall::load(ui.ctx(), capture, index, &calls[index]);
        let chosen = self.chosen.get_or_insert_with(load);
        chosen.show(ui, &differences.outcomes[index], actions);
    }
}

/// The capture may have been rewound or rewritten since the replay began.
fn request_of(capture: &Capture, played: &Played) -> Option<EventRef> {
    let call = capture.session.calls.get(played.replayed.call as usize)?;
    Some(capture.event_ref(call.request))
}

fn show_summary(
    ui: &mut Ui,
    calls: &str,
    differing: usize,
    summary: &Summary,
    actions: &mut Vec<Action>,
) {
    let palette = palette(ui);
    match text::grouped(differing as u64) {
        _ if differing == 0 => {
            ui.colored_label(palette.good, format!("✔ No difference in {calls}."))
        }
        count => ui.colored_label(
            palette.error,
            format!("✖ {count} of {calls} came out differently."),
        ),
    };
    if ui.button("Open the new capture").clicked() {
        actions.push(Action::Open(vec![summary.capture.clone()]));
    }
}

/// One call's row during one frame.
struct RowView<'a> {
    played: &'a Played,
    outcome: &'a Outcome,
    request: Option<EventRef>,
    arguments: String,
    is_chosen: bool,
}

impl RowView<'_> {
    fn show(&self, ui: &Ui, rect: Rect, index: usize) -> Response {
        let palette = palette(ui);
        let badge = match self.outcome {
            Outcome::Same => palette.badge(None),
            Outcome::NotCompared(_) => palette.neutral_badge(),
            Outcome::Changed(_) | Outcome::Unlike(_) => palette.badge(Some(Severity::Error)),
        };
        let number = self
            .request
            .map(|it| (it.event + 1).to_string())
            .unwrap_or_default();
        let title = &self.played.title;
        let mut job = egui::text::LayoutJob::default();
        widgets::text::append(
            &mut job,
            title.strip_prefix("tools/call ").unwrap_or(title),
            palette.strong,
        );
        widgets::text::append(&mut job, &format!(" {}", self.arguments), palette.text);

        let (response, mut cells) = table::row(ui, rect, index, self.is_chosen, None);
        cells.left(SIGN_WIDTH, badge.sign, badge.colour);
        cells.right(NUMBER_WIDTH, &number, palette.faint);
        cells.job(table::REST, egui::Align::Min, job);
        table::name_row(&response, self.is_chosen, || {
            format!(
                "Replayed {number}: {title} ({}) {}",
                self.arguments,
                self.outcome.name()
            )
        });
        response
    }
}
