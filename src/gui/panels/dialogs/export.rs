//! The dialog that saves a copy to share, and first shows what is in it and what is masked.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use clap::ValueEnum;
use egui::{ComboBox, Frame, ScrollArea, Ui, vec2};

use super::path_field::PathField;
use crate::base::text;
use crate::gui::model::action::Action;
use crate::gui::model::export::{Choices, Offer, Prepared};
use crate::gui::model::hits::Hits;
use crate::gui::model::latest::Latest;
use crate::gui::model::task::Task;
use crate::gui::panels::reading::OutlineView;
use crate::gui::widgets::{self, mono, palette};
use crate::output::export::Format;

/// The room for the heading, the path and the buttons.
const HEIGHT_AROUND_COLUMNS: f32 = 190.0;
const TALLEST_COLUMNS: f32 = 440.0;
/// The part of the width that the choices get.
const CHOICES_SHARE: f32 = 0.42;

/// The state of the dialog.
pub struct ExportDialog {
    offer: Arc<Offer>,
    /// Where the person's own redaction rules are.
    home: PathBuf,
    choices: Choices,
    format: Format,
    prepared: Latest<Choices, Result<Arc<Prepared>>>,
    preview: Option<OutlineView>,
    file: PathField,
    /// Gives the sentence that says what was saved.
    saving: Option<Task<Result<String>>>,
}

impl ExportDialog {
    /// Suggests a masked copy of as little as can be meant, in the person's home folder.
    pub(super) fn new(offer: Offer, home: &Path, keys: &str) -> Self {
        Self {
            home: home.to_owned(),
            choices: Choices {
                extent: offer.extents[0].0,
                masks_secrets: true,
                keeps_paths: false,
                keys: keys.to_owned(),
            },
            format: Format::Capture,
            prepared: Latest::default(),
            preview: None,
            file: PathField::for_saving(&format!("{}.jsonl", offer.stem())),
            saving: None,
            offer: Arc::new(offer),
        }
    }

    /// Draws the dialog in at most `height`, and closes it once the copy is saved.
    pub(super) fn show(&mut self, ui: &mut Ui, height: f32, actions: &mut Vec<Action>) {
        self.prepared.update(ui.ctx(), &self.choices, || {
            let offer = self.offer.clone();
            let choices = self.choices.clone();
            let home = self.home.clone();
            move || offer.prepare(&choices, &home).map(Arc::new)
        });
        let prepared = self.prepared.value_of(&self.choices);
        let prepared = prepared.and_then(|it| it.as_ref().ok()).cloned();

        ui.heading("Export a copy to share");
        let height = (height - HEIGHT_AROUND_COLUMNS).min(TALLEST_COLUMNS);
        ui.horizontal_top(|ui| {
            let down = egui::Layout::top_down(egui::Align::LEFT);
            let size = vec2(ui.available_width() * CHOICES_SHARE, height);
            ui.allocate_ui_with_layout(size, down, |ui| {
                let area = ScrollArea::vertical()
                    .auto_shrink(false)
                    .min_scrolled_height(height);
                area.show(ui, |ui| {
                    self.show_choices(ui);
                    self.show_masked(ui);
                });
            });
            let size = vec2(ui.available_width(), height);
            ui.allocate_ui_with_layout(size, down, |ui| self.show_preview(ui, prepared.as_deref()));
        });
        self.show_saving(ui, prepared, actions);
    }

    fn show_choices(&mut self, ui: &mut Ui) {
        ui.spacing_mut().item_spacing.y = 3.0;
        for (extent, words) in &self.offer.extents {
            ui.radio_value(&mut self.choices.extent, *extent, words);
        }
        self.show_formats(ui);
        ui.checkbox(&mut self.choices.masks_secrets, "Mask secrets");
        if self.choices.masks_secrets {
            let mut hides_paths = !self.choices.keeps_paths;
            ui.checkbox(
                &mut hides_paths,
                "Leave out my home folder's name and the PATH",
            );
            self.choices.keeps_paths = !hides_paths;
            widgets::field(
                ui,
                "More keys to mask",
                "such as: email, phone",
                &mut self.choices.keys,
            );
        }
    }

    /// Choosing a format changes the file's extension.
    fn show_formats(&mut self, ui: &mut Ui) {
        // A typed extension chooses its format, as it does in the terminal.
        self.format = Format::of_file(&self.file.path()).unwrap_or(self.format);
        let before = self.format;
        let menu = ComboBox::from_id_salt("format")
            .selected_text(describe(before))
            .width(ui.available_width());
        let menu = menu.show_ui(ui, |ui| {
            for &format in Format::value_variants() {
                ui.selectable_value(&mut self.format, format, describe(format));
            }
        });
        menu.response.accessible_name("Format");
        if self.format != before {
            let renamed = Path::new(&self.file.text).with_extension(self.format.extension());
            self.file.text = renamed.display().to_string();
        }
    }

    fn show_masked(&self, ui: &mut Ui) {
        ui.add_space(4.0);
        match self.prepared.value_of(&self.choices) {
            None => widgets::working(ui, "Looking for secrets"),
            Some(Err(error)) => widgets::problem(ui, error),
            Some(Ok(prepared)) => {
                let palette = palette(ui);
                let colour = if self.choices.masks_secrets {
                    palette.strong
                } else {
                    palette.error
                };
                ui.colored_label(colour, &prepared.masking);
                for line in &prepared.masked {
                    ui.label(mono(line));
                }
            }
        }
    }

    /// While a new copy is being made, the last one stays in sight.
    fn show_preview(&mut self, ui: &mut Ui, prepared: Option<&Prepared>) {
        if let Some(Prepared { preview, .. }) = prepared {
            self.preview
                .take_if(|view| !Arc::ptr_eq(&view.outline, preview));
            let view = self
                .preview
                .get_or_insert_with(|| OutlineView::new(preview.clone()));
            // Their dialogs would take the place of this one.
            view.has_links = false;
        }
        ui.weak("What the copy holds. Masking goes by names and shapes, so look it over.");
        let palette = palette(ui);
        Frame::new()
            .fill(palette.background)
            .stroke(palette.outline())
            .show(ui, |ui| {
                ui.take_available_space();
                if let Some(preview) = &mut self.preview {
                    preview.show(ui, Hits::default(), false, &mut Vec::new());
                }
            });
    }

    fn show_saving(
        &mut self,
        ui: &mut Ui,
        prepared: Option<Arc<Prepared>>,
        actions: &mut Vec<Action>,
    ) {
        let path = self.file.path();
        let files = prepared
            .as_ref()
            .map(|it| it.files(&path))
            .unwrap_or_default();
        let obstacle = match (&self.saving, &prepared) {
            (Some(_), _) => Some("It is being written."),
            (None, None) => Some("The copy has not been made yet."),
            (None, Some(_)) => None,
        };
        self.file.would_replace = self.saving.is_none() && files.iter().any(|file| file.exists());
        if let [first, _, ..] = &files[..] {
            let first = text::printable(first.file_name().unwrap_or_default().as_encoded_bytes());
            ui.label(format!(
                "It writes one file for each of the {} servers, such as {first}.",
                files.len()
            ));
        }
        if self.file.show(ui, "File", "Save", obstacle)
            && let Some(prepared) = prepared
        {
            let format = self.format;
            self.saving = Some(Task::spawn(ui.ctx(), move || prepared.save(format, &path)));
        }
        match Task::take_if_done(&mut self.saving) {
            Some(Ok(sentence)) => {
                actions.push(Action::RememberMaskedKeys(self.choices.keys.clone()));
                actions.push(Action::Notify(sentence));
                ui.close();
            }
            Some(Err(error)) => self.file.problem = Some(error),
            None => {}
        }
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
