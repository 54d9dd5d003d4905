//! A replay's calls as they are decided, with the old and new answers of one side by side.

use egui::{Frame, Panel, Rect, Response, ScrollArea, Ui};

use crate::analysis::rules::Severity;
use crate::base::text;
use crate::gui::model::action::Action;
use crate::gui::model::captures::Capture;
use crate::gui::model::replay::{ReplayRun, pretty, recorded_message};
use crate::gui::widgets::list::List;
use crate::gui::widgets::{self, commands, mono, palette, table};
use crate::live::client::replay::{Outcome, Replayed, Summary};

const LIST_WIDTH: f32 = 320.0;
const SIGN_WIDTH: f32 = 14.0;
const LATENCY_WIDTH: f32 = 58.0;

/// A replay, and which of its calls is being looked at.
pub struct ReplayResults {
    run: ReplayRun,
    list: List,
    chosen: Option<ChosenCall>,
}

/// A call's two answers, ready to show.
struct ChosenCall {
    row: usize,
    recorded: String,
    now: String,
}

impl ReplayResults {
    /// Shows `run`, and stops it when dropped.
    pub fn new(run: ReplayRun) -> Self {
        Self {
            run,
            list: List::default(),
            chosen: None,
        }
    }

    /// Draws the results, and returns whether the person has asked to go back to the form.
    pub fn show(&mut self, ui: &mut Ui, capture: &Capture, actions: &mut Vec<Action>) -> bool {
        let is_over = self.run.catch_up();
        let mut is_dismissed = false;
        Panel::top("outcome").show(ui, |ui| {
            ui.add_space(4.0);
            ui.horizontal_wrapped(|ui| {
                self.show_progress(ui, actions);
                let label = if is_over {
                    "Set up another"
                } else {
                    "Stop the replay"
                };
                is_dismissed = ui.button(label).clicked();
            });
        });

        let by_keys = self.row_by_keys(ui);
        let panel = Panel::left("replayed")
            .frame(Frame::NONE)
            .default_size(LIST_WIDTH);
        let clicked = panel.show(ui, |ui| self.show_list(ui, capture)).inner;
        if let Some(row) = clicked.or(by_keys) {
            self.choose(capture, row);
        } else if self.chosen.is_none()
            && let Some(row) = self.most_telling_row(is_over)
        {
            self.choose(capture, row);
        }

        if let Some(chosen) = &self.chosen {
            let outcome = &self.run.calls[chosen.row].outcome;
            let area = ScrollArea::vertical().auto_shrink(false).content_margin(10);
            area.show(ui, |ui| show_side_by_side(ui, outcome, chosen));
        }
        is_dismissed
    }

    fn show_progress(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let calls = &self.run.calls;
        match self.run.task.result() {
            None => {
                let so_far = text::plural(calls.len(), "call");
                widgets::working(ui, &format!("Replaying: {so_far} so far"));
            }
            Some(Err(error)) => widgets::problem(ui, error),
            Some(Ok(summary)) => show_summary(ui, calls, summary, actions),
        }
    }

    fn chosen_row(&self) -> Option<usize> {
        self.chosen.as_ref().map(|chosen| chosen.row)
    }

    fn row_by_keys(&mut self, ui: &Ui) -> Option<usize> {
        if !commands::keys_are_free(ui.ctx()) {
            return None;
        }
        self.list
            .row_by_keys(ui, self.chosen_row(), self.run.calls.len())
    }

    /// The first call that differs or, if the replay has ended with none, the last.
    fn most_telling_row(&self, is_over: bool) -> Option<usize> {
        let calls = &self.run.calls;
        let first_difference = calls.iter().position(|call| call.outcome.differs());
        if first_difference.is_none() && is_over {
            return calls.len().checked_sub(1);
        }
        first_difference
    }

    fn choose(&mut self, capture: &Capture, row: usize) {
        if self.chosen_row() == Some(row) {
            return;
        }
        let replayed = &self.run.calls[row];
        self.chosen = Some(ChosenCall {
            row,
            recorded: readable_answer(recorded_message(capture, replayed.call).as_deref()),
            now: readable_answer(replayed.answer.as_deref()),
        });
    }

    /// Returns the row that was clicked, if any.
    fn show_list(&mut self, ui: &mut Ui, capture: &Capture) -> Option<usize> {
        let chosen = self.chosen_row();
        let calls = &self.run.calls;
        let mut clicked = None;
        self.list
            .show(ui, "replayed", calls.len(), |ui, row, rect| {
                if show_row(ui, rect, row, capture, &calls[row], chosen == Some(row)).clicked() {
                    clicked = Some(row);
                }
            });
        clicked
    }
}

fn show_summary(ui: &mut Ui, calls: &[Replayed], summary: &Summary, actions: &mut Vec<Action>) {
    let palette = palette(ui);
    let all = text::plural(calls.len(), "call");
    let differing = calls.iter().filter(|call| call.outcome.differs()).count();
    if differing == 0 {
        ui.colored_label(palette.good, format!("✔ No difference in {all}."));
    } else {
        ui.colored_label(
            palette.error,
            format!("✖ {differing} of {all} came out differently."),
        );
    }
    for finding in &summary.new_findings {
        widgets::problem(ui, format!("New finding: {}", finding.headline));
    }
    if ui.button("Open the new capture").clicked() {
        actions.push(Action::Open(vec![summary.capture.clone()]));
    }
}

fn show_row(
    ui: &Ui,
    rect: Rect,
    row: usize,
    capture: &Capture,
    replayed: &Replayed,
    is_chosen: bool,
) -> Response {
    let palette = palette(ui);
    // The capture may have been rewound or rewritten since the replay began.
    let is_known = (replayed.call as usize) < capture.session.calls.len();
    let title = if is_known {
        text::printable(capture.session.title(replayed.call))
    } else {
        String::new()
    };
    let badge = match replayed.outcome {
        Outcome::Same => palette.badge(None),
        Outcome::NotCompared(_) => palette.neutral_badge(),
        Outcome::Changed(_) | Outcome::Unlike(_) => palette.badge(Some(Severity::Error)),
    };
    let latency = replayed
        .latency
        .map(|latency| text::duration(latency.as_micros() as u64));

    let (response, mut cells) = table::row(ui, rect, row, is_chosen, None);
    cells.left(SIGN_WIDTH, badge.sign, badge.colour);
    cells.left(
        cells.rest.width() - LATENCY_WIDTH - table::GAP,
        &title,
        palette.strong,
    );
    cells.right(LATENCY_WIDTH, latency.unwrap_or_default(), palette.faint);
    table::name_row(&response, is_chosen, || {
        format!("{title}: {}", replayed.outcome.name())
    });
    response
}

fn readable_answer(message: Option<&str>) -> String {
    match message {
        Some(message) => widgets::readable(&pretty(message)),
        None => "no answer".to_owned(),
    }
}

fn show_side_by_side(ui: &mut Ui, outcome: &Outcome, chosen: &ChosenCall) {
    if let Some(reason) = outcome.reason() {
        ui.label(format!("{}: {reason}", outcome.name()));
    }
    if let Outcome::Changed(delta) = outcome {
        widgets::diff(ui, &delta.lines);
    }
    ui.columns(2, |columns| {
        show_answer(&mut columns[0], "Recorded", &chosen.recorded);
        show_answer(&mut columns[1], "Now", &chosen.now);
    });
}

fn show_answer(ui: &mut Ui, title: &str, answer: &str) {
    ui.strong(title);
    ui.vertical(|ui| widgets::code(ui, mono(answer)));
}
