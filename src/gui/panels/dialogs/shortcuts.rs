//! The sheet that lists every key.

use egui::{Context, Grid, Ui};
use strum::VariantArray;

use crate::gui::widgets::commands::{self, Menu};
use crate::gui::widgets::mono;

/// The keys that lists and controls handle by themselves, after what each does.
const KEYS_OF_CONTROLS: [(&str, &str); 4] = [
    ("Move in a list", "↑ ↓ PgUp PgDn"),
    ("Fold and unfold", "← →"),
    ("Next control", "Tab"),
    ("Leave a control", "Escape"),
];

struct Shortcut {
    label: &'static str,
    keys: String,
}

/// Draws the sheet in two columns.
pub fn show(ui: &mut Ui) {
    ui.heading("Keyboard shortcuts");
    let shortcuts = all_shortcuts(ui.ctx());
    let (left, right) = shortcuts.split_at(shortcuts.len().div_ceil(2));
    ui.columns(2, |columns| {
        show_column(&mut columns[0], "left", left);
        show_column(&mut columns[1], "right", right);
    });
}

fn all_shortcuts(ctx: &Context) -> Vec<Shortcut> {
    let mut shortcuts = Vec::new();
    for command in Menu::VARIANTS.iter().flat_map(|menu| menu.commands()) {
        let label = commands::label(command);
        let keys = commands::keys(ctx, command);
        if !keys.is_empty() {
            shortcuts.push(Shortcut { label, keys });
        }
    }
    for (label, keys) in KEYS_OF_CONTROLS {
        let keys = keys.to_owned();
        shortcuts.push(Shortcut { label, keys });
    }
    shortcuts
}

fn show_column(ui: &mut Ui, name: &str, shortcuts: &[Shortcut]) {
    let grid = Grid::new(name).min_row_height(17.0).spacing([12.0, 2.0]);
    grid.show(ui, |ui| {
        for shortcut in shortcuts {
            ui.label(mono(&shortcut.keys).strong());
            ui.label(shortcut.label);
            ui.end_row();
        }
    });
}
