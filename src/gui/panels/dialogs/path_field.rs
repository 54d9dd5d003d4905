//! A field for a path, with the buttons of its dialog. The path can be typed, since the system's
//! picker is not there on every desktop.

use std::path::{Path, PathBuf};

use egui::{Context, Ui};
use rfd::FileDialog;

use crate::gui::model::task::Task;
use crate::gui::widgets;

/// Shows the system's picker for opening or for saving, and waits for its answer.
type Picker = fn(FileDialog) -> Option<PathBuf>;

/// The state of the field.
pub struct PathField {
    /// The path as it was typed or picked.
    pub text: String,
    /// Why the path was no good, to be shown under it.
    pub problem: Option<anyhow::Error>,
    picker: Picker,
    /// The picker while it is open. It gives `None` if it is cancelled.
    picking: Option<Task<Option<PathBuf>>>,
    has_been_shown: bool,
}

impl PathField {
    /// A field that holds `text`, and whose Browse button calls `picker`.
    pub fn new(text: String, picker: Picker) -> Self {
        Self {
            text,
            problem: None,
            picker,
            picking: None,
            has_been_shown: false,
        }
    }

    /// Draws the field and its buttons. Returns whether a path was confirmed, with Enter or with
    /// the button that says `verb`.
    pub fn show(&mut self, ui: &mut Ui, name: &str, verb: &str) -> bool {
        if let Some(Some(picked)) = Task::take_if_done(&mut self.picking) {
            self.text = picked.display().to_string();
        }
        let field = widgets::field(ui, name, "", &mut self.text);
        // egui first lays a dialog out unseen, to measure it. The focus waits for the real pass.
        if !self.has_been_shown && !ui.is_sizing_pass() {
            self.has_been_shown = true;
            field.request_focus();
        }
        if let Some(problem) = &self.problem {
            widgets::problem(ui, problem);
        }

        let is_clicked = ui.horizontal(|ui| self.show_buttons(ui, verb)).inner;
        let is_confirmed = is_clicked || widgets::is_entered(&field);
        is_confirmed && !self.text.trim().is_empty()
    }

    /// Returns whether the button that says `verb` was clicked.
    fn show_buttons(&mut self, ui: &mut Ui, verb: &str) -> bool {
        let is_clicked = ui.button(verb).clicked();
        if ui.button("Browse…").clicked() {
            self.browse(ui.ctx());
        }
        if ui.button("Cancel").clicked() {
            ui.close();
        }
        is_clicked
    }

    fn browse(&mut self, ctx: &Context) {
        let name = Path::new(&self.text).file_name().unwrap_or_default();
        let name = name.to_string_lossy().into_owned();
        let picker = self.picker;
        let pick = move || picker(FileDialog::new().set_file_name(name));
        self.picking = Some(Task::spawn(ctx, pick));
    }
}
