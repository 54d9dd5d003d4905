//! The dialogs that open a capture, and that save a piece of a message.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use egui::Ui;
use rfd::FileDialog;

use super::path_field::PathField;
use crate::base::{files, text};
use crate::capture::{Reader, Source, store};
use crate::gui::model::action::Action;
use crate::gui::model::outline::Part;
use crate::output::export;

/// Asks which capture to open.
pub struct OpenDialog {
    home: PathBuf,
    file: PathField,
}

impl OpenDialog {
    /// A name is looked up in the store in `home`.
    pub fn new(home: PathBuf) -> Self {
        Self {
            home,
            file: PathField::new(String::new(), FileDialog::pick_file),
        }
    }

    /// What is no capture is refused here, so that the open one stays in view.
    fn find(&self) -> Result<PathBuf> {
        let path = store::resolve_in(Some(&self.home), Some(&self.file.path()))?;
        ensure!(!path.is_dir(), "that is a folder: Tab lists what is in it");
        if path.is_file() {
            Reader::open(&Source::open(&path)?)?;
        }
        Ok(path)
    }

    pub(super) fn show(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        ui.heading("Open a capture");
        if self.file.show(ui, "Its path or name", "Open", None) {
            match self.find() {
                Ok(path) => {
                    actions.push(Action::Open(vec![path]));
                    ui.close();
                }
                Err(error) => self.file.problem = Some(error),
            }
        }
        ui.weak("You can also drop files on the window.");
    }
}

/// Asks where to save a piece of a message.
pub struct SaveDialog {
    part: Arc<Part>,
    file: PathField,
}

impl SaveDialog {
    /// Suggests a file in the person's home folder.
    pub fn new(part: Arc<Part>) -> Self {
        Self {
            file: PathField::for_saving(&part.name),
            part,
        }
    }

    pub(super) fn show(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        ui.heading(format!("Save {}", text::size(self.part.bytes.len() as u64)));
        ui.weak("It is saved as it was sent: no secret is masked. File → Export masks them.");
        self.file.would_replace = self.file.path().exists();
        if !self.file.show(ui, "File", "Save", None) {
            return;
        }
        let path = self.file.path();
        let saved = export::ensure_no_recording(&path)
            .and_then(|()| files::replace(&path, |out| Ok(out.write_all(&self.part.bytes)?)));
        match saved {
            Ok(()) => {
                actions.push(Action::Notify(format!("Saved {}.", path.display())));
                ui.close();
            }
            Err(error) => self.file.problem = Some(error),
        }
    }
}
