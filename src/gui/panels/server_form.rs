//! Says which server a capture would start, and takes the variables that it needs.

use anyhow::Result;
use egui::{TextEdit, Ui};

use crate::base::text;
use crate::gui::model::recorded_server::RecordedServer;
use crate::gui::widgets::theme::MONO;
use crate::gui::widgets::{self, mono, palette};
use crate::hosts::Target;
use crate::live::client::replay;

/// A shell's variables can be hundreds, of which a server needs few.
const MOST_MISSING: usize = 24;
const MOST_NAME_BYTES: usize = 60;
const NAME_WIDTH: f32 = 220.0;
const VALUE_WIDTH: f32 = 300.0;

/// `target` is what would be started: the server itself, or with `is_recorded` unset, another.
pub fn show(ui: &mut Ui, server: &mut RecordedServer, target: &Result<Target>, is_recorded: bool) {
    match target {
        Ok(target) => {
            ui.label("A capture may come from anyone. This will start, or connect to");
            widgets::code(ui, mono(target.describe()));
            if is_recorded {
                show_entry(ui, server);
            }
            show_missing(ui, server, target);
        }
        Err(error) => widgets::problem(ui, error),
    }
    let noun = match target {
        Ok(Target::Url { .. }) => "header",
        _ => "variable",
    };
    show_additions(ui, server, noun);
}

fn show_entry(ui: &mut Ui, server: &mut RecordedServer) {
    if server.is_looking() {
        return widgets::working(ui, "Looking for its entry in the hosts' configs");
    }
    let Some(entry) = server.entry() else {
        return;
    };
    let words = format!(
        "✔ With the variables and headers of its entry in {}",
        entry.host
    );
    ui.colored_label(palette(ui).good, words)
        .on_hover_text(text::printable(entry.config.display().to_string()));
    for remark in &entry.imitation.remarks {
        ui.weak(text::printable(remark));
    }
}

/// Each name is a button that adds a field for its value.
fn show_missing(ui: &mut Ui, server: &mut RecordedServer, target: &Target) {
    let mut missing = replay::missing_variables(&server.header, target);
    if missing.is_empty() || server.is_looking() {
        return;
    }
    missing.sort_by_key(|name| !lazy_regex::regex_is_match!("(?i)key|token|secret|pass", name));
    ui.horizontal_wrapped(|ui| {
        ui.colored_label(
            palette(ui).warning,
            "⚠ Recorded, but not set now. Click one to give it a value:",
        );
        for name in missing.iter().take(MOST_MISSING) {
            if ui.button(mono(text::clip(name, MOST_NAME_BYTES))).clicked() {
                server.additions.push((name.clone(), String::new()));
            }
        }
        if missing.len() > MOST_MISSING {
            ui.weak(format!("and {} more", missing.len() - MOST_MISSING));
        }
    });
}

/// The values are hidden as they are typed, and are kept nowhere.
fn show_additions(ui: &mut Ui, server: &mut RecordedServer, noun: &str) {
    let mut removed = None;
    for (index, (name, value)) in server.additions.iter_mut().enumerate() {
        ui.horizontal(|ui| {
            let edit = TextEdit::singleline(name).font(MONO).hint_text("name");
            ui.add(edit.desired_width(NAME_WIDTH))
                .accessible_name(format!("Name of a {noun}"));
            let edit = TextEdit::singleline(value)
                .password(true)
                .hint_text("value");
            ui.add(edit.desired_width(VALUE_WIDTH))
                .accessible_name(format!("Value of {name}"));
            if ui.button("Remove").clicked() {
                removed = Some(index);
            }
        });
    }
    if let Some(index) = removed {
        server.additions.remove(index);
    }
    if ui.button(format!("Add a {noun}")).clicked() {
        server.additions.push(Default::default());
    }
}
