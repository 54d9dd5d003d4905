//! The windows within the window. While one is open, nothing behind it takes keys or clicks.
//!
//! A dialog may not know what is behind it.

mod export;
mod files;
mod path_field;
mod picture;
mod shortcuts;
mod store;

use std::mem::discriminant;
use std::path::Path;

use egui::{Context, Frame, Id, Modal, ScrollArea, Ui};

pub use self::export::ExportDialog;
pub use self::files::{OpenDialog, SaveDialog};
pub use self::picture::PictureDialog;
pub use self::store::{DeleteDialog, LimitDialog, NameDialog};
use crate::gui::model::action::Action;
use crate::gui::model::export::Offer;

const FORM_WIDTH: f32 = 520.0;
const SHEET_WIDTH: f32 = 760.0;
const EXPORT_WIDTH: f32 = 940.0;
/// The least room between a dialog's contents and each edge of the window.
const MARGIN: f32 = 30.0;

/// The dialog that is open.
pub enum Dialog {
    /// Asks which capture to open.
    Open(OpenDialog),
    /// Asks how and where to export captures.
    Export(Box<ExportDialog>),
    /// Asks where to save a piece of a message.
    Save(SaveDialog),
    /// Shows an image.
    Picture(PictureDialog),
    /// Asks for a capture's name.
    Name(NameDialog),
    /// Asks whether to delete captures.
    Delete(DeleteDialog),
    /// Asks how large the store may grow.
    Limit(LimitDialog),
    /// Lists the keys.
    Shortcuts,
}

impl Dialog {
    /// The dialog that exports some of `offer`, with the redaction rules in `home` and these further
    /// keys.
    pub fn export(offer: Offer, home: &Path, keys: &str) -> Self {
        Self::Export(Box::new(ExportDialog::new(offer, home, keys)))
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
        let room = ui.ctx().content_rect().shrink(MARGIN).size();
        ui.set_width(room.x.min(match self {
            Self::Picture(_) => room.x,
            Self::Export(_) => EXPORT_WIDTH,
            Self::Shortcuts => SHEET_WIDTH,
            _ => FORM_WIDTH,
        }));
        match self {
            Self::Open(dialog) => dialog.show(ui, actions),
            Self::Export(dialog) => dialog.show(ui, room.y, actions),
            Self::Save(dialog) => dialog.show(ui, actions),
            Self::Picture(dialog) => dialog.show(ui, room.y, actions),
            Self::Name(dialog) => dialog.show(ui),
            Self::Delete(dialog) => dialog.show(ui, actions),
            Self::Limit(dialog) => dialog.show(ui, actions),
            Self::Shortcuts => {
                _ = ScrollArea::vertical()
                    .max_height(room.y)
                    .min_scrolled_height(room.y)
                    .show(ui, shortcuts::show)
            }
        }
    }
}

/// Whether this is the first time that a dialog is seen. egui first lays one out unseen, to measure
/// it, and the focus has to wait for the real pass.
fn is_first_sight(ui: &Ui, has_been_seen: &mut bool) -> bool {
    !ui.is_sizing_pass() && !std::mem::replace(has_been_seen, true)
}
