//! The windows within the window: open, export, and the shortcut sheet.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;
use egui::{Context, Id, Ui};

use super::actions::{Action, MENUS};
use super::task::Task;
use super::widgets::{self, mono};
use crate::capture::{Source, store};
use crate::output::export::{self, Format};
use crate::redact::{Custom, Redactor};

pub enum Dialog {
    Open(PathField),
    Export(Export),
    Shortcuts,
}

/// A path that can be typed, since the system's picker is not there on every desktop.
#[derive(Default)]
pub struct PathField {
    text: String,
    picker: Option<Task<Option<PathBuf>>>,
    problem: Option<String>,
    has_been_shown: bool,
}

pub struct Export {
    source: Source,
    home: PathBuf,
    format: Format,
    is_redacted: bool,
    file: PathField,
    task: Option<Task<Result<String>>>,
}

impl PathField {
    /// Returns whether `verb` was asked for, by its button or by Enter.
    fn show(
        &mut self,
        ui: &mut Ui,
        name: &str,
        verb: &str,
        pick: fn(rfd::FileDialog) -> Option<PathBuf>,
    ) -> bool {
        if let Some(path) = Task::finish(&mut self.picker).flatten() {
            self.text = path.display().to_string();
        }
        let field = widgets::field(ui, name, "", &mut self.text);
        if !ui.is_sizing_pass() && !std::mem::replace(&mut self.has_been_shown, true) {
            field.request_focus();
        }
        _ = self
            .problem
            .as_ref()
            .map(|problem| widgets::problem(ui, problem));
        let asked = ui.horizontal(|ui| {
            let asked = ui.button(verb).clicked() || widgets::is_entered(&field);
            if ui.button("Browse…").clicked() {
                let name = Path::new(&self.text)
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into_owned();
                self.picker = Some(Task::spawn(ui.ctx(), move || {
                    pick(rfd::FileDialog::new().set_file_name(name))
                }));
            }
            if ui.button("Cancel").clicked() {
                ui.close();
            }
            asked
        });
        asked.inner && !self.text.trim().is_empty()
    }
}

impl Dialog {
    pub fn open() -> Self {
        Self::Open(PathField::default())
    }

    pub fn export(source: Source, home: &Path) -> Self {
        let name = format!(
            "{}-shared.jsonl",
            source.path.file_stem().unwrap_or_default().display()
        );
        let file = PathField {
            text: std::env::home_dir()
                .unwrap_or_default()
                .join(name)
                .display()
                .to_string(),
            ..PathField::default()
        };
        Self::Export(Export {
            source,
            home: home.to_owned(),
            format: Format::Capture,
            is_redacted: true,
            file,
            task: None,
        })
    }

    /// Returns whether it stays open.
    pub fn show(&mut self, ctx: &Context, actions: &mut Vec<Action>) -> bool {
        let frame = egui::Frame::popup(&ctx.global_style()).inner_margin(18);
        let shown = egui::Modal::new(Id::unique(("dialog", std::mem::discriminant(self))))
            .frame(frame)
            .show(ctx, |ui| {
                ui.set_width(if matches!(self, Self::Shortcuts) {
                    680.0
                } else {
                    520.0
                });
                match self {
                    Self::Open(field) => open(ui, field, actions),
                    Self::Export(export) => export.show(ui, actions),
                    Self::Shortcuts => shortcuts(ui),
                }
            });
        !shown.should_close()
    }
}

fn open(ui: &mut Ui, field: &mut PathField, actions: &mut Vec<Action>) {
    ui.heading("Open a capture");
    if field.show(ui, "Its path or name", "Open", rfd::FileDialog::pick_file) {
        match store::resolve(Some(Path::new(field.text.trim().trim_matches('"')))) {
            Ok(path) => {
                actions.push(Action::Open(vec![path]));
                ui.close();
            }
            Err(error) => field.problem = Some(format!("{error:#}")),
        }
    }
    ui.weak("You can also drop files on the window.");
}

impl Export {
    fn show(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        ui.heading("Export a copy to share");
        for &format in Format::value_variants() {
            let about = format
                .to_possible_value()
                .and_then(|value| value.get_help().map(ToString::to_string))
                .unwrap_or_default();
            if ui.radio_value(&mut self.format, format, about).changed() {
                self.file.text = Path::new(&self.file.text)
                    .with_extension(format.extension())
                    .display()
                    .to_string();
            }
        }
        ui.checkbox(&mut self.is_redacted, "Mask secrets");
        let exists = Path::new(self.file.text.trim()).exists() && self.task.is_none();
        if self.file.show(
            ui,
            "File",
            if exists { "Replace" } else { "Save" },
            rfd::FileDialog::save_file,
        ) && self.task.is_none()
        {
            let (source, home, format, is_redacted) = (
                self.source.clone(),
                self.home.clone(),
                self.format,
                self.is_redacted,
            );
            let file = PathBuf::from(self.file.text.trim());
            self.task = Some(Task::spawn(ui.ctx(), move || {
                let redactor = is_redacted
                    .then(|| Redactor::load(Some(&home), Custom::default()))
                    .transpose()?;
                Ok(format!(
                    "Saved {}. {}",
                    file.display(),
                    export::describe_masking(export::save(source, format, redactor, &file)?)
                ))
            }));
        }
        match Task::finish(&mut self.task) {
            Some(Ok(words)) => {
                actions.push(Action::Say(words));
                ui.close();
            }
            Some(Err(error)) => self.file.problem = Some(format!("{error:#}")),
            None if self.task.is_some() => widgets::working(ui, "Writing"),
            None => {}
        }
    }
}

fn shortcuts(ui: &mut Ui) {
    ui.heading("Keyboard shortcuts");
    let in_lists = [
        ("Move in a list", "↑ ↓ PgUp PgDn"),
        ("Fold and unfold", "← →"),
        ("Next control", "Tab"),
        ("Leave a control", "Escape"),
    ];
    let commands = MENUS
        .iter()
        .flat_map(|(_, entries)| entries.iter())
        .map(|(command, label, _)| (*label, command.keys(ui.ctx())));
    let lines: Vec<(&str, String)> = commands
        .filter(|(_, keys)| !keys.is_empty())
        .chain(in_lists.map(|(label, keys)| (label, keys.to_owned())))
        .collect();
    ui.columns(2, |columns| {
        for (index, (ui, half)) in columns
            .iter_mut()
            .zip(lines.chunks(lines.len().div_ceil(2)))
            .enumerate()
        {
            egui::Grid::new(index)
                .min_row_height(17.0)
                .spacing([12.0, 2.0])
                .show(ui, |ui| {
                    for (label, keys) in half {
                        ui.label(mono(keys).strong());
                        ui.label(*label);
                        ui.end_row();
                    }
                });
        }
    });
}
