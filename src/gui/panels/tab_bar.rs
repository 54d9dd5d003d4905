//! The line of tabs, with the switches for playback, following and the clock at its right end.

use egui::Ui;
use strum::VariantArray;

use crate::base::text;
use crate::gui::model::action::{Action, Command, Tab};
use crate::gui::model::captures::Captures;
use crate::gui::widgets::{commands, right_to_left};

/// With less room, the switches are only in the menus.
const SWITCHES_WIDTH: f32 = 140.0;

/// How the switches stand.
pub struct Switches {
    /// Whether playback could start now.
    pub can_play_back: bool,
    /// Whether the table stays at its end.
    pub follows: bool,
    /// Whether the table gives the time of day.
    pub shows_clock: bool,
}

/// Draws the line. A click on a tab changes `shown` at once.
pub fn show(
    ui: &mut Ui,
    captures: &Captures,
    shown: &mut Tab,
    switches: &Switches,
    actions: &mut Vec<Action>,
) {
    let has_table = shown.is_table();
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 3.0;
        for &tab in Tab::VARIANTS {
            ui.selectable_value(shown, tab, title(tab, captures));
        }
        if ui.available_width() < SWITCHES_WIDTH {
            return;
        }
        right_to_left(ui, |ui| {
            if switches.can_play_back {
                show_switch(ui, "Play back", false, Command::PlayPause, actions);
            } else if has_table {
                show_switch(
                    ui,
                    "Follow",
                    switches.follows,
                    Command::ToggleFollow,
                    actions,
                );
            }
            if has_table {
                show_switch(
                    ui,
                    "Clock",
                    switches.shows_clock,
                    Command::ToggleClock,
                    actions,
                );
            }
        });
    });
}

fn title(tab: Tab, captures: &Captures) -> String {
    if tab == Tab::Calls && captures.failed_calls() > 0 {
        return format!(
            "{tab} ({} failed)",
            text::grouped(captures.failed_calls() as u64)
        );
    }
    if tab == Tab::Findings {
        let counts = captures
            .iter()
            .map(|capture| capture.report.faults().count());
        let faults: usize = counts.sum();
        if faults > 0 {
            return format!("{tab} ({faults})");
        }
    }
    tab.to_string()
}

fn show_switch(ui: &mut Ui, label: &str, is_on: bool, command: Command, actions: &mut Vec<Action>) {
    let hint = format!(
        "{} ({})",
        commands::label(command),
        commands::keys(ui.ctx(), command)
    );
    if ui
        .selectable_label(is_on, label)
        .on_hover_text(hint)
        .clicked()
    {
        actions.push(Action::Do(command));
    }
}
