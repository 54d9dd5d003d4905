//! Every host's servers, with a switch for each.

use std::path::PathBuf;

use anyhow::Result;
use egui::{Label, RichText, Ui};

use crate::base::text;
use crate::gui::task::Task;
use crate::gui::theme::palette;
use crate::gui::widgets::{self, mono};
use crate::hosts::{self, Config, Edit, Found, Shim};

const MODES: [(&str, &str); 3] = [
    ("blame", "Find the line that prints"),
    ("repair", "Repair stray output"),
    ("redact", "Mask secrets while recording"),
];

/// A config, with the program that cannot be found for each of its servers.
type Listed = (Found, Vec<Option<String>>);

pub struct Hosts {
    /// Where backups go.
    home: PathBuf,
    found: Option<Task<Vec<Listed>>>,
    modes: [bool; 3],
    /// What the last switch did, and its diff.
    outcome: Option<Result<(String, Vec<String>)>>,
}

fn with_missing(found: Found) -> Listed {
    let missing = missing_programs(&found);
    (found, missing)
}

fn missing_programs(found: &Found) -> Vec<Option<String>> {
    let Ok(config) = &found.config else {
        return Vec::new();
    };
    let missing = config
        .servers
        .iter()
        .map(|server| hosts::missing_program(config, server));
    missing
        .map(|program| program.map(|program| text::clip(program, 80)))
        .collect()
}

impl Hosts {
    pub fn new(
        ctx: &egui::Context,
        home: PathBuf,
        find: impl FnOnce() -> Vec<Found> + Send + 'static,
    ) -> Self {
        let found = Task::spawn(ctx, || find().into_iter().map(with_missing).collect()).hurry();
        Self {
            home,
            found: Some(found),
            modes: [false; 3],
            outcome: None,
        }
    }

    pub fn show(&mut self, ui: &mut Ui) {
        let Some(mut task) = self.found.take() else {
            return;
        };
        if let Some(outcome) = &self.outcome {
            egui::Panel::bottom("switched")
                .frame(widgets::card(ui).corner_radius(0))
                .show(ui, |ui| match outcome {
                    Err(error) => widgets::problem(ui, error),
                    Ok((words, lines)) => {
                        ui.label(words);
                        widgets::delta(
                            ui,
                            &crate::analysis::compare::Delta {
                                lines: lines.iter().take(16).cloned().collect(),
                                changes: Vec::new(),
                            },
                        );
                    }
                });
        }
        widgets::page(ui, "hosts", |ui| {
            ui.heading("Record a host's servers");
            ui.label("A switch puts Tapline in front of that server in the host's config, or takes it out. Nothing else in the file changes.");
            ui.horizontal_wrapped(|ui| {
                ui.weak("When switching on:");
                MODES
                    .iter()
                    .zip(&mut self.modes)
                    .for_each(|((_, label), is_on)| _ = ui.checkbox(is_on, *label));
            });
            match task.get() {
                None => widgets::working(ui, "Looking"),
                Some(all) if all.is_empty() => {
                    _ = ui.label("Found no host's config. `tapline attach SERVER --config FILE` works on any file.")
                }
                Some(all) => {
                    all.iter_mut().for_each(|listed| _ = widgets::card(ui).show(ui, |ui| self.config(ui, listed)))
                }
            }
        });
        self.found = Some(task);
    }

    fn config(&mut self, ui: &mut Ui, (found, missing): &mut Listed) {
        ui.take_available_width();
        ui.horizontal(|ui| {
            ui.strong(found.host.title);
            ui.add(Label::new(RichText::new(found.path.display().to_string()).weak()).truncate());
        });
        let config = match &found.config {
            Ok(config) => config,
            Err(error) => return widgets::problem(ui, error.root_cause()),
        };
        let mut switched = None;
        if config.servers.is_empty() {
            ui.weak("No servers.");
        }
        for (index, server) in config.servers.iter().enumerate() {
            ui.horizontal(|ui| {
                let mut is_on = server.shim_words().is_some();
                let switch = ui.add_enabled(
                    !server.words.is_empty(),
                    egui::Checkbox::new(&mut is_on, text::clip(&server.name, 60)),
                );
                ui.add_space((170.0 - switch.rect.width()).max(0.0));
                if switch
                    .on_disabled_hover_ui(|ui| _ = ui.label(server.why_no_command()))
                    .changed()
                {
                    switched = Some((index, is_on));
                }
                if let Some(fault) = server.command_fault() {
                    ui.colored_label(palette(ui).error, format!("✖ {fault}"));
                } else if let Some(Some(program)) = missing.get(index) {
                    ui.colored_label(palette(ui).error, format!("✖ {program} not found"));
                }
                let project = server
                    .project
                    .as_ref()
                    .map(|project| format!("  in {}", text::printable(project)))
                    .unwrap_or_default();
                ui.add(Label::new(mono(server.describe() + &project).weak()).truncate());
            });
        }
        if let Some((index, is_on)) = switched {
            self.outcome = Some(self.switch(config, index, is_on));
            found.config = Config::read(&found.path, config.host, config.project.clone());
            // Another program may have added or removed servers.
            *missing = missing_programs(found);
        }
    }

    fn switch(&self, config: &Config, index: usize, is_on: bool) -> Result<(String, Vec<String>)> {
        let shim = is_on
            .then(|| {
                Shim::this(std::array::from_fn(|mode| {
                    (MODES[mode].0, self.modes[mode])
                }))
            })
            .transpose()?;
        let mut edit = Edit::of(config);
        edit.set(index, shim.as_ref())?;
        let Some(backup) = edit.save(&self.home)? else {
            return Ok((
                "Nothing to change: the config was like that already.".to_owned(),
                Vec::new(),
            ));
        };
        Ok((
            format!(
                "Restart {} for this to take effect. The backup is {}",
                config.host_title(),
                backup.display()
            ),
            edit.diff(),
        ))
    }
}
