//! The form that chooses a server: a typed one, one from a host's config, or that of a capture.

use anyhow::Result;
use egui::{Button, CollapsingHeader, ComboBox, Label, Ui};

use crate::base::text;
use crate::gui::model::calling::Calling;
use crate::gui::model::calling::choice::{Fields, ServerChoice};
use crate::gui::model::task::Task;
use crate::gui::panels::server_form;
use crate::gui::widgets::layout::{self, PROSE_WIDTH};
use crate::gui::widgets::{self, mono};
use crate::hosts::{self, Found};
use crate::protocol::mcp::Revision;
use crate::protocol::url::is_url;

const MOST_NAME_BYTES: usize = 60;
const NEWEST: &str = "The newest that the server has";

/// What has been typed, which stays for the next connection.
#[derive(Default)]
pub struct ConnectForm {
    fields: Fields,
    /// Read anew each time that the form is opened.
    configs: Option<Task<Vec<Found>>>,
    problem: Option<anyhow::Error>,
}

impl ConnectForm {
    /// Draws the form, and returns whether it is to stay open.
    pub fn show(&mut self, ui: &mut Ui, calling: &mut Calling) -> bool {
        let mut stays_open = true;
        widgets::page(ui, "connect", |ui| {
            ui.set_max_width(PROSE_WIDTH);
            stays_open = match calling.proposal {
                Some(_) => self.show_proposal(ui, calling),
                None => self.show_choices(ui, calling),
            };
        });
        if !stays_open {
            self.configs = None;
            self.problem = None;
        }
        stays_open
    }

    /// Says what a capture would start, before the person agrees to it.
    fn show_proposal(&mut self, ui: &mut Ui, calling: &mut Calling) -> bool {
        let Some((recorded, server)) = &mut calling.proposal else {
            return true;
        };
        ui.heading(format!("Connect to {}?", recorded.header.title()));
        let target = server.unchecked_target();
        server_form::show(ui, server, &target, true);
        ui.label("Nothing is called until you send it.");
        let label = if recorded.signs_in {
            "Connect to it, and sign in"
        } else {
            "Connect to it"
        };
        let can_connect = target.is_ok() && !server.is_looking();

        let mut stays_open = true;
        ui.horizontal(|ui| {
            if can_connect {
                let button = ui.button(label);
                // So that Enter agrees, unless the person has gone to another control.
                if ui.memory(|memory| memory.focused().is_none()) {
                    button.request_focus();
                }
                if button.clicked() {
                    self.problem = calling.accept_proposal().err();
                    stays_open = self.problem.is_some();
                }
            }
            if ui.button("Choose another server").clicked() {
                calling.set_proposal_aside();
                self.problem = None;
            }
        });
        self.show_problem(ui);
        stays_open
    }

    fn show_choices(&mut self, ui: &mut Ui, calling: &mut Calling) -> bool {
        ui.heading("Call a server by hand");
        ui.label("The server stays up between calls. Each call is recorded and judged.");
        let is_entered = self.show_fields(ui);
        let mut chosen = None;
        let mut goes_back = false;
        ui.horizontal(|ui| {
            if ui.button("Connect").clicked() || is_entered {
                chosen = Some(self.fields.typed());
            }
            goes_back = calling.connection.is_some() && ui.button("Back").clicked();
        });
        self.show_problem(ui);
        self.show_configured(ui, &mut chosen);
        match chosen {
            Some(Ok(choice)) => {
                calling.connect(choice);
                return false;
            }
            Some(Err(error)) => self.problem = Some(error),
            None => {}
        }
        !goes_back
    }

    /// Returns whether Enter was pressed in a field of one line.
    fn show_fields(&mut self, ui: &mut Ui) -> bool {
        let fields = &mut self.fields;
        let hint = "API_KEY=… python server.py";
        let command = widgets::field(ui, "Command or URL", hint, &mut fields.command);
        let has_just_opened = self.configs.is_none();
        if has_just_opened {
            command.request_focus();
        }
        let mut is_entered = widgets::is_entered(&command);
        if is_url(fields.command.trim()) {
            let hint = "Authorization: Bearer …";
            layout::lines_field(ui, "Headers, one on each line", hint, &mut fields.headers);
        } else {
            let hint = "leave empty for the current one";
            let folder = widgets::field(ui, "Folder to start in", hint, &mut fields.folder);
            is_entered |= widgets::is_entered(&folder);
        }
        CollapsingHeader::new("Signing in").show(ui, |ui| {
            ui.weak("A server that wants a token offers a sign-in once you connect.");
            let hint = "leave empty to register one; its secret comes from TAPLINE_CLIENT_SECRET";
            widgets::field(ui, "Client id", hint, &mut fields.client_id);
            let hint = "leave empty for a free port";
            widgets::field(ui, "Callback port or address", hint, &mut fields.callback);
        });
        CollapsingHeader::new("Roots and protocol").show(ui, |ui| {
            let hint = "none is offered";
            layout::lines_field(ui, "Roots, a folder on each line", hint, &mut fields.roots);
            ComboBox::from_label("Protocol")
                .selected_text(fields.revision.map_or(NEWEST, Revision::name))
                .show_ui(ui, |ui| {
                    ui.selectable_value(&mut fields.revision, None, NEWEST);
                    for revision in Revision::ALL.into_iter().rev() {
                        ui.selectable_value(&mut fields.revision, Some(revision), revision.name());
                    }
                });
        });
        is_entered
    }

    fn show_configured(&mut self, ui: &mut Ui, chosen: &mut Option<Result<ServerChoice>>) {
        let start = || Task::spawn(ui.ctx(), hosts::find);
        let Some(found) = self.configs.get_or_insert_with(start).result() else {
            return;
        };
        let configs = found.iter().filter_map(|found| found.config.as_ref().ok());
        for config in configs.filter(|config| !config.servers.is_empty()) {
            ui.add_space(8.0);
            ui.strong(format!("From {}", config.host_title()))
                .on_hover_text(text::printable(config.path.display().to_string()));
            for server in &config.servers {
                ui.horizontal(|ui| {
                    let name = text::clip(&server.name, MOST_NAME_BYTES);
                    if ui.add(Button::new(format!("Connect to {name}"))).clicked() {
                        *chosen = Some(self.fields.configured(config, server));
                    }
                    ui.add(Label::new(mono(server.describe()).weak()).truncate());
                });
            }
        }
    }

    fn show_problem(&self, ui: &mut Ui) {
        if let Some(problem) = &self.problem {
            widgets::problem(ui, problem);
        }
    }
}
