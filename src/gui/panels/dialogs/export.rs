//! The dialog that saves a copy of a capture to share.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;
use egui::{Context, Ui};
use rfd::FileDialog;

use super::path_field::PathField;
use crate::capture::Source;
use crate::gui::model::action::Action;
use crate::gui::model::task::Task;
use crate::gui::widgets;
use crate::output::export::{self, Format};
use crate::redact::{Custom, Redactor};

/// The state of the dialog.
pub struct ExportDialog {
    export: Export,
    file: PathField,
    /// Gives the sentence that says what was saved.
    saving: Option<Task<Result<String>>>,
}

/// What is to be exported, and how.
#[derive(Clone)]
struct Export {
    source: Source,
    /// Where the person's own redaction rules are.
    home: PathBuf,
    format: Format,
    masks_secrets: bool,
}

impl ExportDialog {
    /// Suggests a masked copy in the person's home folder.
    pub fn new(source: Source, home: &Path) -> Self {
        let stem = source.path.file_stem().unwrap_or_default();
        let name = format!("{}-shared.jsonl", stem.display());
        let suggestion = std::env::home_dir().unwrap_or_default().join(name);
        Self {
            export: Export {
                source,
                home: home.to_owned(),
                format: Format::Capture,
                masks_secrets: true,
            },
            file: PathField::new(suggestion.display().to_string(), FileDialog::save_file),
            saving: None,
        }
    }

    /// Draws the dialog, and closes it once the copy is saved.
    pub fn show(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        ui.heading("Export a copy to share");
        self.show_formats(ui);
        ui.checkbox(&mut self.export.masks_secrets, "Mask secrets");

        let is_idle = self.saving.is_none();
        let would_replace = is_idle && self.path().exists();
        let verb = if would_replace { "Replace" } else { "Save" };
        let is_confirmed = self.file.show(ui, "File", verb);
        if is_confirmed && is_idle {
            self.start_saving(ui.ctx());
        }

        match Task::take_if_done(&mut self.saving) {
            Some(Ok(sentence)) => {
                actions.push(Action::Notify(sentence));
                ui.close();
            }
            Some(Err(error)) => self.file.problem = Some(error),
            None => {}
        }
        if self.saving.is_some() {
            widgets::working(ui, "Writing");
        }
    }

    fn path(&self) -> &Path {
        Path::new(self.file.text.trim())
    }

    /// A radio button for each format. Choosing one changes the file's extension.
    fn show_formats(&mut self, ui: &mut Ui) {
        for &format in Format::value_variants() {
            if ui
                .radio_value(&mut self.export.format, format, describe(format))
                .changed()
            {
                let renamed = Path::new(&self.file.text).with_extension(format.extension());
                self.file.text = renamed.display().to_string();
            }
        }
    }

    fn start_saving(&mut self, ctx: &Context) {
        let export = self.export.clone();
        let path = self.path().to_owned();
        self.saving = Some(Task::spawn(ctx, move || export.save(&path)));
    }
}

impl Export {
    /// Writes the copy, and returns a sentence on what was masked.
    fn save(self, path: &Path) -> Result<String> {
        let redactor = if self.masks_secrets {
            Some(Redactor::load(Some(&self.home), Custom::default())?)
        } else {
            None
        };
        let masking = export::save(self.source, self.format, redactor, path)?;
        Ok(format!(
            "Saved {}. {}",
            path.display(),
            export::describe_masking(masking)
        ))
    }
}

/// What `tapline export --help` says of a format.
fn describe(format: Format) -> String {
    let Some(value) = format.to_possible_value() else {
        return String::new();
    };
    value
        .get_help()
        .map(ToString::to_string)
        .unwrap_or_default()
}
