//! The page that runs the doctor on a typed command, and opens its capture.

use egui::{Context, Ui};

use crate::capture::Destination;
use crate::gui::model::action::Action;
use crate::gui::model::doctor::DoctorRun;
use crate::gui::widgets;
use crate::gui::widgets::layout::PROSE_WIDTH;

/// The form, and the run that it has started.
#[derive(Default)]
pub struct DoctorPage {
    command: String,
    folder: String,
    run: Option<DoctorRun>,
    problem: Option<anyhow::Error>,
}

impl DoctorPage {
    /// Draws the page. The doctor's capture goes to `destination`.
    pub fn show(&mut self, ui: &mut Ui, destination: &Destination, actions: &mut Vec<Action>) {
        self.take_outcome(actions);
        widgets::page(ui, "doctor", |ui| self.show_contents(ui, destination));
    }

    fn take_outcome(&mut self, actions: &mut Vec<Action>) {
        let Some(outcome) = self.run.as_mut().and_then(DoctorRun::take_outcome) else {
            return;
        };
        self.run = None;
        match outcome {
            Ok(capture) => actions.push(Action::Open(vec![capture])),
            Err(error) => self.problem = Some(error),
        }
    }

    fn show_contents(&mut self, ui: &mut Ui, destination: &Destination) {
        ui.set_max_width(PROSE_WIDTH);
        ui.heading("Try a server with no host");
        ui.label(
            "The doctor starts it with the short environment that some hosts give, opens a \
             session, asks for its lists and shuts it down. It calls no tool.",
        );
        let is_entered = self.show_fields(ui);
        let is_idle = self.run.is_none();
        let obstacle = (!is_idle).then_some("The doctor is still at work.");
        let is_clicked = widgets::button_unless(ui, "Examine the server", obstacle);
        if is_idle && (is_clicked || is_entered) {
            self.start(ui.ctx(), destination);
        }
        if let Some(run) = &mut self.run {
            widgets::working(ui, run.step());
        }
        if let Some(problem) = &self.problem {
            widgets::problem(ui, problem);
        }
    }

    /// Returns whether Enter was pressed in either field.
    fn show_fields(&mut self, ui: &mut Ui) -> bool {
        let hint = "API_KEY=… python server.py";
        let command = widgets::field(ui, "Command or URL", hint, &mut self.command);
        let hint = "leave empty for the current one";
        let folder = widgets::field(ui, "Folder to start in", hint, &mut self.folder);
        widgets::is_entered(&command) || widgets::is_entered(&folder)
    }

    fn start(&mut self, ctx: &Context, destination: &Destination) {
        self.problem = None;
        match DoctorRun::start(ctx, &self.command, &self.folder, destination) {
            Ok(run) => self.run = Some(run),
            Err(error) => self.problem = Some(error),
        }
    }
}
