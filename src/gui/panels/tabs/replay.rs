//! The tab that replays the capture, or one call with its arguments edited. It says what will be
//! run before the person agrees to it.

use anyhow::Result;
use egui::{Button, Context, TextEdit, Ui};

use super::replay_results::ReplayResults;
use crate::analysis::session::{CallId, EventId, Kind, Session};
use crate::base::text;
use crate::capture::Destination;
use crate::gui::model::action::Action;
use crate::gui::model::captures::Capture;
use crate::gui::model::derived::Derived;
use crate::gui::model::replay::{ReplayRun, SingleCall, planned_calls, unchecked_target};
use crate::gui::model::target;
use crate::gui::widgets::{self, mono, palette};
use crate::hosts::Target;
use crate::live::client::replay;

const MOST_VARIABLE_CHARACTERS: usize = 400;

/// The form, and the replay that it has started.
#[derive(Default)]
pub struct ReplayTab {
    /// `None` to replay the whole capture.
    single: Option<SingleCall>,
    /// A command or URL to use in place of the recorded one.
    other_server: String,
    /// The calls that will be made, keyed by the single call's request and by the generation.
    plan: Derived<(Option<EventId>, u64), Vec<String>>,
    /// Why the last replay could not start.
    problem: Option<anyhow::Error>,
    results: Option<ReplayResults>,
}

impl ReplayTab {
    /// Goes to the form for sending this call's operation again, and stops any replay.
    pub fn choose_call(&mut self, capture: &Capture, call: CallId) {
        self.single = Some(SingleCall::new(capture, call));
        self.results = None;
    }

    /// Draws the results if there are any, or else the form. A replay's capture goes to
    /// `destination`.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        capture: &Capture,
        destination: &Destination,
        actions: &mut Vec<Action>,
    ) {
        let Some(results) = &mut self.results else {
            return widgets::page(ui, "replay", |ui| self.show_form(ui, capture, destination));
        };
        let is_dismissed = results.show(ui, capture, actions);
        if is_dismissed {
            // Dropping the results stops a replay that is still running.
            self.results = None;
        }
    }

    fn show_form(&mut self, ui: &mut Ui, capture: &Capture, destination: &Destination) {
        // The capture may have been rewound or rewritten since the call was chosen.
        let event_count = capture.session.events.len();
        self.single
            .take_if(|single| single.request as usize >= event_count);

        ui.horizontal(|ui| self.show_heading(ui, capture.session));
        self.show_arguments(ui);
        let hint = "leave empty for the recorded one";
        widgets::field(ui, "Another command or URL", hint, &mut self.other_server);

        let target = match self.typed_target() {
            Some(typed) => typed,
            None => unchecked_target(&capture.session.header),
        };
        match &target {
            Ok(target) => self.show_plan(ui, capture, target),
            Err(error) => widgets::problem(ui, error),
        }
        if ui
            .add_enabled(target.is_ok(), Button::new("Run the replay"))
            .clicked()
        {
            self.problem = self.start(ui.ctx(), capture, destination).err();
        }
        if let Some(problem) = &self.problem {
            widgets::problem(ui, problem);
        }
    }

    fn show_heading(&mut self, ui: &mut Ui, session: &Session) {
        let Some(single) = &self.single else {
            ui.heading("Replay the whole capture");
            return;
        };
        let call = text::printable(describe_request(session, single.request));
        ui.heading(format!("Send {call} again"));
        if ui.button("Replay the whole capture instead").clicked() {
            self.single = None;
        }
    }

    fn show_arguments(&mut self, ui: &mut Ui) {
        let Some(arguments) = self
            .single
            .as_mut()
            .and_then(|single| single.arguments.as_mut())
        else {
            return;
        };
        let label = ui.weak("Arguments");
        let editor = TextEdit::multiline(arguments)
            .code_editor()
            .desired_rows(3)
            .desired_width(f32::INFINITY);
        ui.add(editor).labelled_by(label.id);
    }

    /// Says what will be started, and which calls will be made.
    fn show_plan(&mut self, ui: &mut Ui, capture: &Capture, target: &Target) {
        let only = self.single.as_ref().map(|single| single.request);
        let key = (only, capture.state.generation);
        self.plan
            .refresh(ui.ctx(), key, capture.state.version, |plan| {
                *plan = planned_calls(capture.session, only);
            });

        ui.label("A capture may come from anyone, and tools have side effects. This will start");
        widgets::code(ui, mono(target.describe()));
        ui.label("and make these calls:");
        widgets::code(ui, mono(self.plan.value.join(", ")));

        let missing = replay::missing_variables(&capture.session.header, target);
        if !missing.is_empty() {
            let names = text::clip(missing.join(", "), MOST_VARIABLE_CHARACTERS);
            ui.colored_label(
                palette(ui).warning,
                format!("⚠ Recorded, but not set now: {names}"),
            );
        }
    }

    /// The server in the field, or `None` if that is blank.
    fn typed_target(&self) -> Option<Result<Target>> {
        if self.other_server.trim().is_empty() {
            return None;
        }
        Some(target::parse(&self.other_server))
    }

    fn start(&mut self, ctx: &Context, capture: &Capture, destination: &Destination) -> Result<()> {
        let target = match self.typed_target() {
            Some(typed) => typed?,
            // The person has agreed now, so the recorded folder may be checked, unlike in the form.
            None => replay::recorded_target(&capture.session.header)?,
        };
        let run = ReplayRun::start(ctx, capture, self.single.as_ref(), target, destination)?;
        self.results = Some(ReplayResults::new(run));
        Ok(())
    }
}

/// Such as `tools/call get_order (id 2)`. In a capture that has been rewritten, the event may be
/// something else by now.
fn describe_request(session: &Session, request: EventId) -> String {
    let event = session.event(request);
    match (event.kind, event.call) {
        (Kind::Request, Some(call)) => session.describe_call(call),
        _ => session.describe(request),
    }
}
