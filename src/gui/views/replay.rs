//! Replays the capture, or one call with its arguments edited, and shows old and new side by side.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver};

use anyhow::{Context, Result};
use egui::Ui;

use crate::analysis::Loaded;
use crate::analysis::session::{CallId, EventId};
use crate::base::text;
use crate::capture::{Destination, Header, Payloads};
use crate::gui::actions::Action;
use crate::gui::list::List;
use crate::gui::pages::doctor::typed_target;
use crate::gui::scene::Open;
use crate::gui::task::{Derived, Task};
use crate::gui::theme::palette;
use crate::gui::widgets::{self, mono};
use crate::hosts::Target;
use crate::live::client::replay::{self, Outcome, Replayed, Script, Selection, Summary};
use crate::protocol::Side;
use crate::protocol::json::Json;

/// Of a longer message, only this much is shown or offered for editing.
const LARGEST: usize = 256 << 10;

#[derive(Default)]
pub struct Replay {
    /// The request of the one call to replay, and its arguments as they are being edited.
    only: Option<(EventId, Option<String>)>,
    command: String,
    plan: Derived<(Option<EventId>, u64), Vec<String>>,
    problem: Option<String>,
    run: Option<Run>,
}

struct Run {
    task: Task<Result<Summary>>,
    stop: Arc<AtomicBool>,
    news: Receiver<Replayed>,
    calls: Vec<Replayed>,
    list: List,
    /// The chosen row, with its recorded and its new message.
    chosen: Option<(usize, [String; 2])>,
}

impl Drop for Run {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
    }
}

fn recorded_text(open: &Open, event: EventId) -> Option<String> {
    let event = open.session.events.get(event as usize)?;
    Some(event.text(&Payloads::new(open.source).read(event.place, LARGEST).ok()?))
}

impl Replay {
    pub fn choose_call(&mut self, open: &Open, call: CallId) {
        let request = open.session.call(open.session.call(call).operation).request;
        let json = recorded_text(open, request).and_then(Json::parse);
        let arguments =
            json.and_then(|json| Some(json.root().at(&["params", "arguments"])?.pretty()));
        (self.only, self.run) = (Some((request, arguments)), None);
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        open: &Open,
        destination: &Destination,
        actions: &mut Vec<Action>,
    ) {
        match &mut self.run {
            Some(run) => {
                if !run.show(ui, open, actions) {
                    self.run = None;
                }
            }
            None => widgets::page(ui, "replay", |ui| self.form(ui, open, destination)),
        }
    }

    fn form(&mut self, ui: &mut Ui, open: &Open, destination: &Destination) {
        let session = open.session;
        self.only
            .take_if(|(request, _)| *request as usize >= session.events.len());
        let only = self.only.as_ref().map(|(request, _)| *request);
        ui.horizontal(|ui| match only {
            Some(request) => {
                ui.heading(format!(
                    "Send {} again",
                    text::printable(session.describe(request).trim_start_matches("the request "))
                ));
                self.only
                    .take_if(|_| ui.button("Replay the whole capture instead").clicked());
            }
            None => _ = ui.heading("Replay the whole capture"),
        });
        if let Some((_, Some(arguments))) = &mut self.only {
            let label = ui.weak("Arguments");
            ui.add(
                egui::TextEdit::multiline(arguments)
                    .code_editor()
                    .desired_rows(3)
                    .desired_width(f32::INFINITY),
            )
            .labelled_by(label.id);
        }
        widgets::field(
            ui,
            "Another command or URL",
            "leave empty for the recorded one",
            &mut self.command,
        );
        let is_recorded = self.command.trim().is_empty();
        let target = if is_recorded {
            unchecked_target(&session.header)
        } else {
            typed_target(&self.command)
        };
        self.plan.refresh(
            ui.ctx(),
            (only, open.state.generation),
            open.state.version,
            |plan| {
                let is_planned = |call: CallId| {
                    only.is_none_or(|request| {
                        session.call(session.call(call).operation).request == request
                    })
                };
                *plan = replay::describe_calls(
                    session,
                    (0..session.calls.len() as CallId).filter(|&call| {
                        session.call(call).side == Side::Client && is_planned(call)
                    }),
                );
            },
        );
        match &target {
            Err(error) => widgets::problem(
                ui,
                format!("{error:#}")
                    .split(": give")
                    .next()
                    .unwrap_or_default(),
            ),
            Ok(target) => {
                ui.label(
                    "A capture may come from anyone, and tools have side effects. This will start",
                );
                widgets::code(ui, mono(target.describe()));
                ui.label("and make these calls:");
                widgets::code(ui, mono(self.plan.value.join(", ")));
                let missing = replay::missing_variables(&session.header, target);
                if !missing.is_empty() {
                    ui.colored_label(
                        palette(ui).warning,
                        format!(
                            "⚠ Recorded, but not set now: {}",
                            text::clip(missing.join(", "), 400)
                        ),
                    );
                }
            }
        }
        if ui
            .add_enabled(target.is_ok(), egui::Button::new("Run the replay"))
            .clicked()
        {
            let target = if is_recorded {
                replay::recorded_target(&session.header).map_err(Into::into)
            } else {
                target
            };
            self.problem = target
                .and_then(|target| self.start(ui.ctx(), open, target, destination))
                .err()
                .map(|error| format!("{error:#}"));
        }
        _ = self
            .problem
            .as_ref()
            .map(|problem| widgets::problem(ui, problem));
    }

    fn start(
        &mut self,
        ctx: &egui::Context,
        open: &Open,
        target: Target,
        destination: &Destination,
    ) -> Result<()> {
        let arguments = self
            .only
            .as_ref()
            .and_then(|(_, arguments)| arguments.as_ref());
        if let Some(arguments) = arguments {
            serde_json::from_str::<serde::de::IgnoredAny>(arguments)
                .context("the arguments are not JSON")?;
        }
        let selection = Selection {
            numbers: self.only.iter().map(|(request, _)| request + 1).collect(),
            arguments: arguments.map(|arguments| arguments.replace(['\r', '\n'], "")),
            ..Selection::default()
        };
        let replay = replay::Replay {
            target,
            destination: destination.clone(),
            timeout: replay::DEFAULT_TIMEOUT,
            keeps_pace: false,
            comparer: Default::default(),
        };
        let (stop, (tell, news)) = (Arc::new(AtomicBool::new(false)), mpsc::channel());
        let (source, stopped, window, agreed) = (
            open.source.clone(),
            stop.clone(),
            ctx.clone(),
            open.session.calls.len(),
        );
        let task = Task::spawn(ctx, move || {
            let recorded = Loaded::read(source)?;
            let script = Script::new(&recorded, selection)?.up_to(agreed);
            replay.run(&recorded, &script, &stopped, &mut |replayed| {
                _ = tell.send(replayed);
                window.request_repaint();
            })
        });
        self.run = Some(Run {
            task,
            stop,
            news,
            calls: Vec::new(),
            list: List::default(),
            chosen: None,
        });
        Ok(())
    }
}

impl Run {
    /// Returns whether it is still wanted.
    fn show(&mut self, ui: &mut Ui, open: &Open, actions: &mut Vec<Action>) -> bool {
        let is_over = self.task.get().is_some();
        self.calls.extend(self.news.try_iter());
        let (palette, mut is_wanted) = (palette(ui), true);
        let first_difference = self.calls.iter().position(|call| call.outcome.differs());
        egui::Panel::top("outcome").show(ui, |ui| {
            ui.add_space(4.0);
            ui.horizontal_wrapped(|ui| {
                let calls = text::plural(self.calls.len(), "call");
                match self.task.get() {
                    None => widgets::working(ui, &format!("Replaying: {calls} so far")),
                    Some(Err(error)) => widgets::problem(ui, error),
                    Some(Ok(summary)) => {
                        match self
                            .calls
                            .iter()
                            .filter(|call| call.outcome.differs())
                            .count()
                        {
                            0 => ui.colored_label(
                                palette.good,
                                format!("✔ No difference in {calls}."),
                            ),
                            count => ui.colored_label(
                                palette.error,
                                format!("✖ {count} of {calls} came out differently."),
                            ),
                        };
                        summary.new_findings.iter().for_each(|finding| {
                            widgets::problem(ui, format!("New finding: {}", finding.headline))
                        });
                        actions.extend(
                            ui.button("Open the new capture")
                                .clicked()
                                .then(|| Action::Open(vec![summary.capture.clone()])),
                        );
                    }
                }
                is_wanted = !ui
                    .button(if is_over {
                        "Set up another"
                    } else {
                        "Stop the replay"
                    })
                    .clicked();
            });
        });
        let current = self.chosen.as_ref().map(|(row, _)| *row);
        let by_keys = crate::gui::actions::keys_are_free(ui.ctx())
            .then(|| self.list.row_by_keys(ui, current, self.calls.len()))
            .flatten();
        let mut wanted = by_keys.or(current).or(first_difference).or(self
            .calls
            .len()
            .checked_sub(1)
            .filter(|_| is_over));
        egui::Panel::left("replayed")
            .frame(egui::Frame::NONE)
            .default_size(320.0)
            .show(ui, |ui| {
                self.list
                    .show(ui, "replayed", self.calls.len(), |ui, index, rect| {
                        let Replayed {
                            call,
                            outcome,
                            latency,
                            ..
                        } = &self.calls[index];
                        let title = open
                            .session
                            .calls
                            .get(*call as usize)
                            .map(|_| text::printable(open.session.title(*call)))
                            .unwrap_or_default();
                        let (response, mut cells) =
                            widgets::row(ui, rect, index, current == Some(index), None);
                        let (sign, colour) = match outcome {
                            Outcome::Same => ("✔", palette.good),
                            Outcome::NotCompared(_) => ("–", palette.faint),
                            _ => ("✖", palette.error),
                        };
                        cells.left(14.0, sign, colour);
                        cells.left(cells.rest.width() - 68.0, &title, palette.strong);
                        cells.right(
                            58.0,
                            latency
                                .map(|latency| text::duration(latency.as_micros() as u64))
                                .unwrap_or_default(),
                            palette.faint,
                        );
                        widgets::name_row(&response, current == Some(index), || {
                            format!("{title}: {}", outcome.name())
                        });
                        wanted = if response.clicked() {
                            Some(index)
                        } else {
                            wanted
                        };
                    });
            });
        if wanted != current {
            self.chosen = wanted.map(|row| (row, both_sides(open, &self.calls[row])));
        }
        if let Some((row, texts)) = &self.chosen {
            egui::ScrollArea::vertical()
                .auto_shrink(false)
                .content_margin(10)
                .show(ui, |ui| side_by_side(ui, &self.calls[*row].outcome, texts));
        }
        is_wanted
    }
}

fn both_sides(open: &Open, replayed: &Replayed) -> [String; 2] {
    let call = open.session.calls.get(replayed.call as usize);
    let recorded = call.and_then(|call| {
        recorded_text(
            open,
            if call.side == Side::Server {
                call.request
            } else {
                call.response?
            },
        )
    });
    [recorded, replayed.answer.clone()].map(|message| {
        let pretty = message
            .as_ref()
            .filter(|text| text.len() < LARGEST)
            .and_then(Json::parse)
            .map(|json| json.root().pretty());
        widgets::readable(&pretty.or(message).unwrap_or("no answer".to_owned()))
    })
}

fn side_by_side(ui: &mut Ui, outcome: &Outcome, texts: &[String; 2]) {
    _ = outcome
        .reason()
        .map(|reason| ui.label(format!("{}: {reason}", outcome.name())));
    if let Outcome::Changed(delta) = outcome {
        widgets::delta(ui, delta);
    }
    ui.columns(2, |columns| {
        for ((ui, title), text) in columns.iter_mut().zip(["Recorded", "Now"]).zip(texts) {
            ui.strong(title);
            ui.vertical(|ui| widgets::code(ui, mono(text)));
        }
    });
}

/// The recorded server, for showing. A folder that a capture names is not looked at until the user agrees to run.
fn unchecked_target(header: &Header) -> Result<Target> {
    let mut target = replay::recorded_target(&Header {
        cwd: None,
        ..header.clone()
    })?;
    if let Target::Command { cwd, .. } = &mut target {
        *cwd = header.cwd.as_ref().map(Into::into);
    }
    Ok(target)
}
