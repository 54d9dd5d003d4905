//! The windows within the window. While one is open, nothing behind it takes keys or clicks.
//!
//! A dialog may not know what is behind it.

mod export;
mod path_field;
mod shortcuts;

use std::mem::discriminant;
use std::path::Path;

use egui::{Context, Frame, Id, Modal, Ui};
use rfd::FileDialog;

use self::export::ExportDialog;
use self::path_field::PathField;
use crate::capture::{Source, store};
use crate::gui::model::action::Action;

const FORM_WIDTH: f32 = 520.0;
const SHEET_WIDTH: f32 = 680.0;

/// The dialog that is open.
pub enum Dialog {
    /// Asks which capture to open.
    Open(PathField),
    /// Asks how and where to export a capture.
    Export(ExportDialog),
    /// Lists the keys.
    Shortcuts,
}

impl Dialog {
    /// The dialog that opens a capture.
    pub fn open() -> Self {
        Self::Open(PathField::new(String::new(), FileDialog::pick_file))
    }

    /// The dialog that exports `source`, with the redaction rules in `home`.
    pub fn export(source: Source, home: &Path) -> Self {
        Self::Export(ExportDialog::new(source, home))
    }

    /// Draws it, and returns whether it stays open.
    pub fn show(&mut self, ctx: &Context, actions: &mut Vec<Action>) -> bool {
        let frame = Frame::popup(&ctx.global_style()).inner_margin(18);
        // Each kind of dialog has its own id, so that egui remembers their sizes apart.
        let modal = Modal::new(Id::unique(("dialog", discriminant(self)))).frame(frame);
        let shown = modal.show(ctx, |ui| self.show_contents(ui, actions));
        // The contents ask to close with `ui.close()`. Escape and a click outside do so too.
        !shown.should_close()
    }

    fn show_contents(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        ui.set_width(match self {
            Self::Open(_) | Self::Export(_) => FORM_WIDTH,
            Self::Shortcuts => SHEET_WIDTH,
        });
        match self {
            Self::Open(field) => show_open(ui, field, actions),
            Self::Export(export) => export.show(ui, actions),
            Self::Shortcuts => shortcuts::show(ui),
        }
    }
}

fn show_open(ui: &mut Ui, field: &mut PathField, actions: &mut Vec<Action>) {
    ui.heading("Open a capture");
    let is_confirmed = field.show(ui, "Its path or name", "Open");
    if is_confirmed {
        // A path that was copied from a file manager may be in quotes.
        let typed = Path::new(field.text.trim().trim_matches('"'));
        match store::resolve(Some(typed)) {
            Ok(path) => {
                actions.push(Action::Open(vec![path]));
                ui.close();
            }
            Err(error) => field.problem = Some(error),
        }
    }
    ui.weak("You can also drop files on the window.");
}
