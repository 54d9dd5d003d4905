//! The controls of playback: its buttons, its speed and its slider.

use egui::{Button, Slider, Ui, vec2};

use crate::base::text::SECOND;
use crate::gui::model::action::{Action, Command, Direction};
use crate::gui::model::playback::Playback;
use crate::gui::widgets::{commands, mono, right_to_left};

const SPEEDS: [f64; 6] = [0.1, 0.5, 1.0, 2.0, 10.0, 100.0];
/// Enough for both "Play" and "Pause", so that the buttons stay where they are.
const BUTTON_WIDTH: f32 = 54.0;

/// Moves playback on by one frame and draws its controls. Returns whether Stop was clicked.
pub fn show(ui: &mut Ui, playback: &mut Playback, actions: &mut Vec<Action>) -> bool {
    if playback.is_playing() {
        playback.advance(ui.input(|input| input.stable_dt));
        ui.ctx().request_repaint();
    }
    let mut is_stopped = false;
    ui.horizontal(|ui| {
        show_buttons(ui, playback, actions);
        show_speed(ui, playback);
        right_to_left(ui, |ui| {
            is_stopped = ui.button("Stop").clicked();
            show_position(ui, playback);
        });
    });
    is_stopped
}

fn show_buttons(ui: &mut Ui, playback: &Playback, actions: &mut Vec<Action>) {
    let play_or_pause = if playback.is_playing() {
        "Pause"
    } else {
        "Play"
    };
    let buttons = [
        ("Back", Command::Step(Direction::Previous)),
        (play_or_pause, Command::PlayPause),
        ("Step", Command::Step(Direction::Next)),
    ];
    for (label, command) in buttons {
        let button = ui.add(Button::new(label).min_size(vec2(BUTTON_WIDTH, 0.0)));
        if button
            .on_hover_text(commands::keys(ui.ctx(), command))
            .clicked()
        {
            actions.push(Action::Do(command));
        }
    }
}

fn show_speed(ui: &mut Ui, playback: &mut Playback) {
    ui.menu_button(format!("Speed {}×", playback.speed), |ui| {
        for speed in SPEEDS {
            ui.selectable_value(&mut playback.speed, speed, format!("{speed}×"));
        }
    });
}

/// The position in figures, and as a slider that takes the rest of the line.
fn show_position(ui: &mut Ui, playback: &mut Playback) {
    let end = playback.end();
    let seconds = playback.position / SECOND as f64;
    let total = format!("{:.3}", end / SECOND as f64);
    let width = total.len();
    ui.label(mono(format!("{seconds:>width$.3} / {total} s")));

    ui.spacing_mut().slider_width = ui.available_width() - 8.0;
    let slider = Slider::new(&mut playback.position, 0.0..=end)
        .show_value(false)
        .trailing_fill(true);
    ui.add(slider).accessible_name("Playback position");
}
