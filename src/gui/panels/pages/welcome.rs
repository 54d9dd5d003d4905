//! What a new user sees: how to get a first capture.

use egui::{Button, Ui, vec2};
use serde_json::Value;

use crate::gui::model::action::{Action, Command, Page};
use crate::gui::widgets::layout::PROSE_WIDTH;
use crate::gui::widgets::{self, commands, mono};
use crate::hosts::Program;

/// The commands that lead to a capture, each with the words beside its button.
const WAYS_TO_BEGIN: [(Command, &str); 4] = [
    (
        Command::ShowPage(Page::Hosts),
        "Switch recording on for a server in Claude, Cursor, VS Code and others.",
    ),
    (
        Command::ShowPage(Page::Doctor),
        "Try a server's command here, with no host.",
    ),
    (
        Command::ShowPage(Page::Call),
        "Fill in a form for any of its tools, and see what comes back.",
    ),
    (Command::AskToOpen, "Or drop one on this window."),
];

/// Draws the page.
pub fn show(ui: &mut Ui, actions: &mut Vec<Action>) {
    widgets::page(ui, "welcome", |ui| show_contents(ui, actions));
}

fn show_contents(ui: &mut Ui, actions: &mut Vec<Action>) {
    ui.set_max_width(PROSE_WIDTH);
    ui.spacing_mut().item_spacing.y = 10.0;
    ui.heading("No captures yet");
    ui.label(
        "Tapline stands between a host and its MCP server, records every byte, and says why the \
         session broke.",
    );
    for (command, about) in WAYS_TO_BEGIN {
        ui.horizontal(|ui| show_way(ui, command, about, actions));
    }
    widgets::card(ui).show(ui, |ui| show_config_entry(ui, actions));
    ui.weak("The session appears here by itself as soon as the host starts the server.");
}

fn show_way(ui: &mut Ui, command: Command, about: &str, actions: &mut Vec<Action>) {
    let button = Button::new(commands::label(command)).min_size(vec2(140.0, 28.0));
    if ui.add(button).clicked() {
        actions.push(Action::Do(command));
    }
    ui.weak(about);
}

fn show_config_entry(ui: &mut Ui, actions: &mut Vec<Action>) {
    ui.label(
        "To do it by hand, put `tapline --` before the server's command in the host's config, and \
         restart the host:",
    );
    let id = ui.scope_id().with("entry");
    let entry = ui.data_mut(|data| {
        data.get_temp_mut_or_insert_with(id, || config_entry(actions))
            .clone()
    });
    widgets::code(ui, mono(&entry));
    if ui.button("Copy").clicked() {
        ui.ctx().copy_text(entry);
    }
}

/// The lines of a host's config that put this very program in front of a server.
fn config_entry(actions: &mut Vec<Action>) -> String {
    let program = match Program::this().and_then(|it| it.provide().map(|()| it.path)) {
        Ok(path) => path.display().to_string(),
        Err(error) => {
            actions.push(Action::Notify(format!("{error:#}")));
            "tapline".to_owned()
        }
    };
    // As a JSON string, the path is written with its quotes and escapes.
    let command = Value::from(program);
    format!("\"command\": {command},\n\"args\": [\"--\", \"python\", \"server.py\"]")
}
