//! One replayed call: its diff, over the recorded answer and the new one side by side.

use anyhow::{Context as _, Result};
use egui::{Context, ScrollArea, Ui};

use crate::gui::model::action::Action;
use crate::gui::model::captures::Capture;
use crate::gui::model::differences::Played;
use crate::gui::model::payload::Payload;
use crate::gui::model::task::Task;
use crate::gui::panels::reading::{Content, View};
use crate::gui::widgets;
use crate::live::client::replay::Outcome;
use crate::protocol::Side;
use crate::protocol::json::Json;

/// The part of the height that the diff may take.
const DIFF_SHARE: f32 = 0.55;

/// A call's two answers.
pub struct ChosenCall {
    /// Its place among the replayed calls.
    pub index: usize,
    recorded: Task<Result<Content>>,
    now: Task<Result<Content>>,
}

impl ChosenCall {
    /// Starts to read them. Of a question of the server's, the requests are what is compared.
    pub fn load(ctx: &Context, capture: &Capture, index: usize, played: &Played) -> Self {
        let session = capture.session;
        let call = session.calls.get(played.replayed.call as usize);
        let event = call.and_then(|call| match call.side {
            Side::Server => Some(call.request),
            Side::Client => call.response,
        });
        let event = event.map(|event| *session.event(event));
        let source = capture.source.clone();
        let answer = played.replayed.answer.clone();
        let read_recorded = move || {
            Ok(Content::new(Payload::read(
                &source,
                &event.context("no answer")?,
                None,
            )?))
        };
        let read_now = move || {
            Ok(Content::new(Payload::of_message(
                answer.and_then(Json::parse).context("no answer")?,
            )))
        };
        Self {
            index,
            recorded: Task::spawn(ctx, read_recorded).wait_briefly(),
            now: Task::spawn(ctx, read_now).wait_briefly(),
        }
    }

    /// Fills `ui`.
    pub fn show(&mut self, ui: &mut Ui, outcome: &Outcome, actions: &mut Vec<Action>) {
        let area = ScrollArea::vertical()
            .id_salt(("diff", self.index))
            .content_margin(8);
        area.max_height(ui.available_height() * DIFF_SHARE)
            .show(ui, |ui| {
                if let Some(reason) = outcome.reason() {
                    ui.label(format!("{}: {reason}", outcome.name()));
                }
                if let Outcome::Changed(delta) = outcome {
                    widgets::diff(ui, &delta.lines);
                }
            });
        ui.columns(2, |columns| {
            let answers = [("  Recorded", &mut self.recorded), ("  Now", &mut self.now)];
            for (ui, (title, answer)) in columns.iter_mut().zip(answers) {
                ui.strong(title);
                ui.push_id(title, |ui| match answer.result() {
                    None => widgets::working(ui, "  Reading"),
                    Some(Err(error)) => widgets::problem(ui, error),
                    Some(Ok(content)) => content.show(ui, &View::default(), actions),
                });
            }
        });
    }
}
