//! What a new user sees: how to get a first capture.

use egui::Ui;

use crate::gui::actions::{Action, Command, Page};
use crate::gui::widgets::{self, mono};

pub fn show(ui: &mut Ui, actions: &mut Vec<Action>) {
    let program =
        std::env::current_exe().map_or("tapline".to_owned(), |path| path.display().to_string());
    let entry = format!(
        "\"command\": {},\n\"args\": [\"--\", \"python\", \"server.py\"]",
        serde_json::Value::from(program)
    );
    widgets::page(ui, "welcome", |ui| {
        ui.set_max_width(680.0);
        ui.spacing_mut().item_spacing.y = 10.0;
        ui.heading("No captures yet");
        ui.label(
            "Tapline stands between a host and its MCP server, records every byte, and says why the session broke.",
        );
        for (label, about, command) in [
            (
                "Attach to a host",
                "Switch recording on for a server in Claude, Cursor, VS Code and others.",
                Command::Page(Page::Hosts),
            ),
            (
                "Run the doctor",
                "Try a server's command here, with no host.",
                Command::Page(Page::Doctor),
            ),
            (
                "Open a capture…",
                "Or drop one on this window.",
                Command::OpenDialog,
            ),
        ] {
            ui.horizontal(|ui| {
                actions.extend(
                    ui.add(egui::Button::new(label).min_size(egui::vec2(140.0, 28.0)))
                        .clicked()
                        .then_some(Action::Do(command)),
                );
                ui.weak(about);
            });
        }
        widgets::card(ui).show(ui, |ui| {
            ui.label("To do it by hand, put `tapline --` before the server's command in the host's config, and restart the host:");
            widgets::code(ui, mono(&entry));
            if ui.button("Copy").clicked() {
                ui.ctx().copy_text(entry.clone());
            }
        });
        ui.weak("The session appears here by itself as soon as the host starts the server.");
    });
}
