//! The column that shows what came of a call, over the history of the selected item.

use std::time::Duration;

use egui::{
    Align, Button, CollapsingHeader, Context, Label, Layout, Panel, ProgressBar, RichText,
    ScrollArea, Ui,
};

use crate::analysis::query::during;
use crate::analysis::rules::Severity;
use crate::analysis::session::CallId;
use crate::base::text;
use crate::gui::model::action::Action;
use crate::gui::model::calling::Calling;
use crate::gui::model::calling::history::Attempt;
use crate::gui::model::captures::Capture;
use crate::gui::model::derived::Derived;
use crate::gui::model::payload::Payload;
use crate::gui::model::task::Task;
use crate::gui::panels::reading::{Content, FindBar, Mode, View};
use crate::gui::panels::tabs::findings;
use crate::gui::widgets::theme::{Badge, FINDING_SIZE};
use crate::gui::widgets::{self, layout, mono, palette, right_to_left};
use crate::live::client::caller::Ending;
use crate::output::calling::answer;
use crate::protocol::json::Json;

const MODES: [Mode; 3] = [Mode::Rendered, Mode::Tree, Mode::Raw];
/// How often the running time is drawn.
const TICK: Duration = Duration::from_millis(100);
const HISTORY_HEIGHT: f32 = 120.0;
/// The part of the column that logs, stderr and findings may take above a result.
const MOST_OF_COLUMN: f32 = 0.55;
const MOST_LINE_BYTES: usize = 200;

/// The state of the column.
#[derive(Default)]
pub struct ResponsePanel {
    /// Finds text in the result.
    pub find: FindBar,
    mode: Mode,
    /// The serials of the call that was picked from the history, and of the newest one at the time.
    picked: Option<(u64, u64)>,
    /// The response of the call with this serial.
    content: Option<(u64, Task<Content>)>,
    /// What the server wrote to stderr during the call with this serial.
    stderr: Derived<u64, Vec<String>>,
    /// The exception behind its failure, by the serial and by whether the call has ended.
    exception: Derived<(u64, bool), Option<String>>,
}

impl ResponsePanel {
    /// Fills `ui`. `capture` is that of the present connection.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        calling: &mut Calling,
        capture: Option<&Capture>,
        actions: &mut Vec<Action>,
    ) {
        let Some(item) = calling.selected.clone() else {
            return;
        };
        let server = calling.server();
        let attempts: Vec<&Attempt> = calling.history.of(&server, &item).collect();
        let Some(&newest) = attempts.first() else {
            return widgets::page(ui, "unsent", |ui| _ = ui.weak("The result appears here."));
        };
        // A new call takes the place of one that was picked.
        let picked = self.picked.filter(|&(_, then)| then == newest.serial);
        let is_picked = |it: &&&Attempt| picked.is_some_and(|(serial, _)| serial == it.serial);
        let attempt = *attempts.iter().find(is_picked).unwrap_or(&newest);

        let mut is_reused = false;
        Panel::bottom("history")
            .frame(layout::toolbar(ui, 6))
            .show(ui, |ui| {
                is_reused = self.show_history(ui, &attempts, attempt)
            });
        let capture = capture.filter(|capture| capture.path == attempt.capture);
        let call = capture.zip(attempt.finished.as_ref());
        let call = call.and_then(|(capture, finished)| {
            Some((capture, during::call_with_id(capture.session, finished.id)?))
        });
        Panel::top("outcome")
            .frame(layout::toolbar(ui, 6))
            .show(ui, |ui| match &attempt.finished {
                None => show_running(ui, calling, attempt),
                Some(_) => self.show_toolbar(ui, attempt, call, actions),
            });
        self.show_side_effects(ui, attempt, call, actions);
        self.show_result(ui, attempt, actions);
        if is_reused {
            calling.fill(&item, attempt.arguments.clone());
        }
    }

    /// Returns whether the arguments of the `shown` call are wanted in the form.
    fn show_history(&mut self, ui: &mut Ui, attempts: &[&Attempt], shown: &Attempt) -> bool {
        let mut is_reused = false;
        ui.horizontal(|ui| {
            ui.strong(format!("History ({})", attempts.len()));
            is_reused = right_to_left(ui, |ui| ui.button("Use these arguments").clicked());
        });
        let area = ScrollArea::vertical().max_height(HISTORY_HEIGHT);
        let rows = attempts.len() as f32 * ui.spacing().interact_size.y;
        area.min_scrolled_height(rows.min(HISTORY_HEIGHT))
            .show(ui, |ui| {
                ui.with_layout(Layout::top_down_justified(Align::LEFT), |ui| {
                    ui.spacing_mut().item_spacing.y = 0.0;
                    for attempt in attempts {
                        let time = attempt.sent.format("%H:%M:%S");
                        let sign = outcome(ui, attempt).0.sign;
                        let arguments = text::clip(attempt.arguments.to_string(), MOST_LINE_BYTES);
                        let line = mono(format!("{time} {sign} {arguments}"));
                        let row = Button::selectable(attempt.serial == shown.serial, line);
                        if ui.add(row.truncate()).clicked() {
                            self.picked = Some((attempt.serial, attempts[0].serial));
                        }
                    }
                });
            });
        is_reused
    }

    fn show_toolbar(
        &mut self,
        ui: &mut Ui,
        attempt: &Attempt,
        call: Option<(&Capture, CallId)>,
        actions: &mut Vec<Action>,
    ) {
        let (badge, words) = outcome(ui, attempt);
        ui.horizontal_wrapped(|ui| {
            ui.colored_label(badge.colour, format!("{} {words}", badge.sign));
            if response_of(attempt).is_some() {
                for mode in MODES {
                    ui.selectable_value(&mut self.mode, mode, mode.to_string());
                }
                if ui.button("Find").clicked() {
                    self.find.open();
                }
            }
            if let Some(result) = attempt.finished.as_ref().and_then(|it| it.ending.result())
                && ui
                    .button("Copy")
                    .on_hover_text("The result, as JSON")
                    .clicked()
            {
                ui.ctx().copy_text(result.pretty());
            }
            match call {
                Some((capture, call)) if ui.button("In the timeline").clicked() => {
                    let request = capture.session.call(call).request;
                    actions.push(Action::Reveal(capture.event_ref(request)));
                }
                None if ui.button("Open its capture").clicked() => {
                    actions.push(Action::Open(vec![attempt.capture.clone()]));
                }
                _ => {}
            }
        });
    }

    /// The findings, the stderr and the logs of the time in which the call ran.
    fn show_side_effects(
        &mut self,
        ui: &mut Ui,
        attempt: &Attempt,
        call: Option<(&Capture, CallId)>,
        actions: &mut Vec<Action>,
    ) {
        let mut faults = Vec::new();
        let mut stderr = &[][..];
        if let Some((capture, call)) = call {
            faults = during::faults(capture.session, capture.report, call);
            let version = capture.state.version;
            self.stderr
                .refresh(ui.ctx(), attempt.serial, version, |lines| {
                    *lines = answer::stderr(capture.session, capture.source, call);
                });
            stderr = &self.stderr.value;
        }
        let ending = attempt.finished.as_ref().map(|finished| &finished.ending);
        self.exception.refresh(
            ui.ctx(),
            (attempt.serial, ending.is_some()),
            stderr.len() as u64,
            |exception| {
                *exception = ending.and_then(|ending| answer::exception(ending, stderr));
            },
        );
        let exception = &self.exception.value;
        if faults.is_empty() && exception.is_none() && stderr.is_empty() && attempt.logs.is_empty()
        {
            return;
        }
        let share = response_of(attempt).map_or(1.0, |_| MOST_OF_COLUMN);
        let area = ScrollArea::vertical()
            .id_salt("side effects")
            .max_height(ui.available_height() * share)
            .content_margin(8);
        area.show(ui, |ui| {
            if let Some(exception) = exception {
                let words = RichText::new(exception).size(FINDING_SIZE);
                ui.label(words.color(palette(ui).error));
            }
            if let Some((capture, _)) = call {
                for &index in &faults {
                    findings::show_card(ui, capture, index, actions);
                }
            }
            // Where the cause has been named, the whole traceback is a detail.
            let is_open = exception.is_none() && faults.is_empty();
            show_lines(ui, "On stderr", is_open, stderr.iter());
            show_lines(ui, "Logged", true, attempt.logs.iter());
        });
        ui.separator();
    }

    fn show_result(&mut self, ui: &mut Ui, attempt: &Attempt, actions: &mut Vec<Action>) {
        let Some(response) = response_of(attempt) else {
            if let Some(failure) = attempt.finished.as_ref().and_then(answer::failure) {
                widgets::page(ui, "failure", |ui| widgets::problem(ui, failure));
            }
            return;
        };
        self.content
            .take_if(|(serial, _)| *serial != attempt.serial);
        let load = || (attempt.serial, load(ui.ctx(), response));
        let Some(content) = self.content.get_or_insert_with(load).1.result() else {
            return widgets::working(ui, "  Reading");
        };
        let patterns = self.find.patterns(&[]);
        if self.find.is_open {
            let total = content.count_hits(ui.ctx(), self.mode, &patterns);
            Panel::top("find")
                .frame(layout::toolbar(ui, 4))
                .show(ui, |ui| self.find.show(ui, total));
        }
        let view = View {
            mode: self.mode,
            patterns: &patterns,
            hit: self.find.hit_after(0),
            ..View::default()
        };
        content.show(ui, &view, actions);
    }
}

fn response_of(attempt: &Attempt) -> Option<&Json> {
    match &attempt.finished.as_ref()?.ending {
        Ending::Answered(response) => Some(response),
        _ => None,
    }
}

fn load(ctx: &Context, response: &Json) -> Task<Content> {
    let payload = Payload::of_message(response.clone());
    Task::spawn(ctx, move || Content::new(payload)).wait_briefly()
}

/// How a call has ended, in a sign and a few words.
fn outcome(ui: &Ui, attempt: &Attempt) -> (Badge, String) {
    let palette = palette(ui);
    let Some(finished) = &attempt.finished else {
        return (palette.neutral_badge(), "Running".to_owned());
    };
    let (badge, words) = match &finished.ending {
        ending if ending.is_success() => (palette.badge(None), "Done in"),
        Ending::Cancelled => (palette.neutral_badge(), "Cancelled after"),
        _ => (palette.badge(Some(Severity::Error)), "Failed after"),
    };
    (badge, format!("{words} {}", text::elapsed(finished.took)))
}

fn show_running(ui: &mut Ui, calling: &Calling, attempt: &Attempt) {
    ui.ctx().request_repaint_after(TICK);
    let progress = attempt.progress.clone().unwrap_or_default();
    ui.horizontal(|ui| {
        if ui.button("Cancel").clicked()
            && let Some(connection) = &calling.connection
        {
            connection.caller.cancel(attempt.number);
        }
        let running = format!("Running for {}", text::elapsed(attempt.began.elapsed()));
        ui.colored_label(palette(ui).warning, running);
        if let Some(fraction) = progress.fraction() {
            ui.add(ProgressBar::new(fraction as f32).show_percentage());
        } else if let Some(done) = progress.done {
            ui.weak(format!("progress {done}"));
        }
    });
    if !progress.message.is_empty() {
        let message = text::clip(&progress.message, MOST_LINE_BYTES);
        ui.add(Label::new(RichText::new(message).weak()).truncate());
    }
}

fn show_lines<'a>(
    ui: &mut Ui,
    title: &str,
    is_open: bool,
    lines: impl Iterator<Item = &'a String>,
) {
    let lines: Vec<&str> = lines.map(String::as_str).collect();
    if lines.is_empty() {
        return;
    }
    CollapsingHeader::new(format!("{title}: {}", text::plural(lines.len(), "line")))
        .id_salt((title, is_open))
        .default_open(is_open)
        .show_unindented(ui, |ui| widgets::code(ui, mono(lines.join("\n"))));
}
