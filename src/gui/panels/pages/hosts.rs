//! The page of every host's servers, with a switch for each.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use egui::{Checkbox, Label, Panel, RichText, Ui};

use super::host_options::OptionsForm;
use crate::base::text;
use crate::gui::model::hosts::{HostConfig, Recording, Switched};
use crate::gui::model::latest::Latest;
use crate::gui::widgets::{self, mono, palette};
use crate::hosts::{Found, Server, ShimOptions};

/// How often the configs are read again, while the page is shown.
const POLL: Duration = Duration::from_secs(1);
/// The room for a server's switch and name, so that the commands line up.
const SWITCH_WIDTH: f32 = 170.0;
const MOST_NAME_CHARACTERS: usize = 60;
const MOST_PROGRAM_CHARACTERS: usize = 80;
const MOST_DIFF_LINES: usize = 16;

/// The state of the page.
pub struct HostsPage {
    /// Where backups go.
    home: PathBuf,
    find: Arc<dyn Fn() -> Vec<Found> + Send + Sync>,
    /// By how many polls have been due since `opened`.
    configs: Latest<u128, Vec<HostConfig>>,
    opened: Instant,
    options: OptionsForm,
    /// What the last switch did.
    outcome: Option<Result<Switched>>,
}

impl HostsPage {
    /// A page of the configs that `find` finds, which it calls on another thread.
    pub fn new(home: PathBuf, find: impl Fn() -> Vec<Found> + Send + Sync + 'static) -> Self {
        Self {
            home,
            find: Arc::new(find),
            configs: Latest::default(),
            opened: Instant::now(),
            options: OptionsForm::default(),
            outcome: None,
        }
    }

    /// Draws the page. A click on a switch edits its config at once.
    pub fn show(&mut self, ui: &mut Ui) {
        let polls = self.opened.elapsed().as_millis() / POLL.as_millis();
        self.configs.update(ui.ctx(), &polls, || {
            let find = self.find.clone();
            move || find().into_iter().map(HostConfig::new).collect()
        });
        ui.ctx().request_repaint_after(POLL);

        if let Some(outcome) = &self.outcome {
            Panel::bottom("switched")
                .frame(widgets::card(ui).corner_radius(0))
                .show(ui, |ui| show_outcome(ui, outcome));
        }
        widgets::page(ui, "hosts", |ui| {
            self.show_introduction(ui);
            self.show_configs(ui);
        });
    }

    fn show_introduction(&mut self, ui: &mut Ui) {
        ui.heading("Record a host's servers");
        ui.label(
            "A switch puts Tapline in front of that server in the host's config, or takes it out. \
             Nothing else in the file changes.",
        );
    }

    fn show_configs(&mut self, ui: &mut Ui) {
        let Some(configs) = self.configs.value_mut() else {
            return widgets::working(ui, "Looking");
        };
        if configs.is_empty() {
            ui.label(
                "Found no host's config. `tapline attach SERVER --config FILE` works on any file.",
            );
        }
        let mut has_switched = false;
        for config in configs {
            let card = widgets::card(ui).show(ui, |ui| show_config(ui, config, &mut self.options));
            if let Some((server, recording)) = card.inner {
                self.outcome = Some(config.switch(server, recording, &self.home));
                has_switched = true;
            }
        }
        if has_switched {
            // It may have read the file before the edit.
            self.configs.forget_running();
        }
    }
}

fn show_outcome(ui: &mut Ui, outcome: &Result<Switched>) {
    match outcome {
        Err(error) => widgets::problem(ui, error),
        Ok(Switched::Unchanged) => {
            ui.label("Nothing to change: the config was like that already.");
        }
        Ok(Switched::Changed { host, backup, diff }) => {
            let backup = backup.display();
            ui.label(format!(
                "Restart {host} for this to take effect. The backup is {backup}"
            ));
            widgets::diff(ui, &diff[..diff.len().min(MOST_DIFF_LINES)]);
        }
    }
}

/// Draws one config. If a switch was clicked, returns its server's index and what is now wanted.
fn show_config(
    ui: &mut Ui,
    config: &HostConfig,
    options: &mut OptionsForm,
) -> Option<(usize, Recording)> {
    let found = &config.found;
    ui.take_available_width();
    ui.horizontal(|ui| {
        ui.strong(found.host.title);
        let path = RichText::new(found.path.display().to_string());
        ui.add(Label::new(path.weak()).truncate());
    });
    let servers = match &found.config {
        Ok(contents) => &contents.servers,
        Err(error) => {
            widgets::problem(ui, error.root_cause());
            return None;
        }
    };
    if servers.is_empty() {
        ui.weak("No servers.");
    }

    let mut switched = None;
    for (index, server) in servers.iter().enumerate() {
        ui.horizontal(|ui| {
            if let Some(recording) = show_switch(ui, server) {
                switched = Some((index, recording));
            }
            show_command(ui, server, config.missing_program(index));
        });
        if server.is_attached()
            && let Some(wanted) = options.show(ui, &found.path, server)
        {
            switched = Some((index, Recording::On(wanted)));
        }
    }
    switched
}

/// Returns what is now wanted, if the switch was clicked.
fn show_switch(ui: &mut Ui, server: &Server) -> Option<Recording> {
    let has_command = !server.words.is_empty();
    let mut is_on = server.is_attached();
    let name = text::clip(&server.name, MOST_NAME_CHARACTERS);
    let switch = ui.add_enabled(has_command, Checkbox::new(&mut is_on, name));
    ui.add_space((SWITCH_WIDTH - switch.rect.width()).max(0.0));
    let switch = switch.on_disabled_hover_ui(|ui| {
        ui.label(server.why_no_command());
    });

    if !switch.changed() {
        None
    } else if is_on {
        Some(Recording::On(ShimOptions::default()))
    } else {
        Some(Recording::Off)
    }
}

/// A server's command or URL, after what is wrong with it.
fn show_command(ui: &mut Ui, server: &Server, missing_program: Option<&str>) {
    if let Some(fault) = server.command_fault() {
        ui.colored_label(palette(ui).error, format!("✖ {fault}"));
    } else if let Some(program) = missing_program {
        let program = text::clip(program, MOST_PROGRAM_CHARACTERS);
        ui.colored_label(palette(ui).error, format!("✖ {program} not found"));
    }
    let mut description = server.describe();
    if let Some(project) = &server.project {
        description.push_str(&format!("  in {}", text::printable(project)));
    }
    ui.add(Label::new(mono(description).weak()).truncate());
}
