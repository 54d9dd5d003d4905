//! The options of a server that is being recorded, as its entry has them.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use egui::Ui;

use crate::base::text;
use crate::capture::Mode;
use crate::gui::model::typed_path;
use crate::gui::widgets::{self, layout};
use crate::hosts::{Server, ShimOptions};

/// Each of [`ShimOptions::MODES`], in words.
const MODE_LABELS: [(Mode, &str); 3] = [
    (Mode::Blame, "Find the line that prints"),
    (Mode::Repair, "Repair stray output"),
    (Mode::Redact, "Mask secrets while recording"),
];

/// A config's path, with a server's project and name in it.
type ServerKey = (PathBuf, Option<String>, String);

/// The fields for watching are open for one server at a time.
#[derive(Default)]
pub struct OptionsForm {
    editing: Option<ServerKey>,
    /// A file or a folder on each line.
    watched: String,
    build: String,
    problem: Option<anyhow::Error>,
}

impl OptionsForm {
    /// Draws a server's options, and returns them if the person has changed one.
    pub fn show(&mut self, ui: &mut Ui, config: &Path, server: &Server) -> Option<ShimOptions> {
        let key = (
            config.to_owned(),
            server.project.clone(),
            server.name.clone(),
        );
        let before = ShimOptions::of(server);
        let mut options = before.clone();
        ui.indent(&key, |ui| {
            ui.horizontal_wrapped(|ui| {
                show_modes(ui, &server.name, &mut options.modes);
                self.show_watch_button(ui, &key, &options);
            });
            if self.editing.as_ref() == Some(&key) {
                self.show_watching(ui, &mut options);
            }
        });
        (options != before).then_some(options)
    }

    fn show_watch_button(&mut self, ui: &mut Ui, key: &ServerKey, options: &ShimOptions) {
        let label = match options.watched.len() {
            0 => "Restart on a change…".to_owned(),
            count => format!("Restarts on a change in {}…", text::plural(count, "place")),
        };
        let (_, _, name) = key;
        if ui
            .button(&label)
            .accessible_name(format!("{name}: {label}"))
            .clicked()
        {
            *self = Self {
                editing: Some(key.clone()),
                watched: options.watched.join("\n"),
                build: options.build.clone(),
                problem: None,
            };
        }
    }

    fn show_watching(&mut self, ui: &mut Ui, options: &mut ShimOptions) {
        let hint = "leave empty to watch nothing";
        layout::lines_field(
            ui,
            "Files and folders to watch, one on each line",
            hint,
            &mut self.watched,
        );
        widgets::field(
            ui,
            "Command that builds it first",
            "leave empty for none",
            &mut self.build,
        );
        if let Some(problem) = &self.problem {
            widgets::problem(ui, problem);
        }
        ui.horizontal(|ui| {
            if ui.button("Apply").clicked() {
                match self.watched_paths() {
                    Ok(watched) => {
                        options.watched = watched;
                        options.build = self.build.trim().to_owned();
                        self.editing = None;
                    }
                    Err(error) => self.problem = Some(error),
                }
            }
            if ui.button("Cancel").clicked() || widgets::commands::is_pressed(ui, egui::Key::Escape)
            {
                self.editing = None;
            }
        });
    }

    /// A host may start the server in any folder, so the paths are made absolute.
    fn watched_paths(&self) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        for line in self.watched.lines().filter(|line| !line.trim().is_empty()) {
            let path = std::path::absolute(typed_path::expand(line))?;
            ensure!(
                path.exists(),
                "cannot watch {}: it does not exist",
                path.display()
            );
            paths.push(path.display().to_string());
        }
        Ok(paths)
    }
}

fn show_modes(ui: &mut Ui, server: &str, modes: &mut Vec<Mode>) {
    for (mode, label) in MODE_LABELS {
        let mut is_on = modes.contains(&mode);
        if ui
            .checkbox(&mut is_on, label)
            .accessible_name(format!("{server}: {label}"))
            .changed()
        {
            modes.retain(|&other| other != mode);
            modes.extend(is_on.then_some(mode));
        }
    }
}
