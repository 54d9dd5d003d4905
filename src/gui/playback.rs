//! Plays saved captures back: the analysis is held at a moment, so that all views show the state of that moment.

use std::sync::Arc;

use egui::Ui;

use super::actions::{Action, Command};
use super::document::Document;
use super::scene::Scene;
use super::widgets::mono;

const SPEEDS: [f64; 6] = [0.1, 0.5, 1.0, 2.0, 10.0, 100.0];

pub struct Playback {
    at: f64,
    is_playing: bool,
    speed: f64,
    /// When something happens, taken while all was still loaded.
    moments: Vec<u64>,
}

impl Playback {
    pub fn new(scene: &Scene) -> Self {
        let times = scene.open.iter().flat_map(|open| {
            open.session
                .events
                .iter()
                .map(|event| open.offset.saturating_add(event.t))
        });
        let mut moments: Vec<u64> = times.collect();
        moments.sort();
        moments.dedup();
        Self {
            at: 0.0,
            is_playing: false,
            speed: 1.0,
            moments,
        }
    }

    fn end(&self) -> f64 {
        self.moments.last().map_or(0.0, |&last| last as f64)
    }

    pub fn toggle(&mut self) {
        self.is_playing = !self.is_playing;
        self.at = if self.at >= self.end() { 0.0 } else { self.at };
    }

    pub fn step(&mut self, direction: i8) {
        let at = self.at as u64;
        let next = match direction > 0 {
            true => self
                .moments
                .get(self.moments.partition_point(|&moment| moment <= at))
                .or(self.moments.last()),
            false => self.moments[..self.moments.partition_point(|&moment| moment < at)].last(),
        };
        (self.at, self.is_playing) = (next.map_or(0.0, |&moment| moment as f64), false);
    }

    /// Returns whether playback goes on.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        scene: &Scene,
        documents: &[Arc<Document>],
        actions: &mut Vec<Action>,
    ) -> bool {
        let end = self.end();
        if self.is_playing {
            self.at = (self.at
                + f64::from(ui.input(|input| input.stable_dt).min(0.25)) * 1e6 * self.speed)
                .min(end);
            self.is_playing = self.at < end;
            ui.ctx().request_repaint();
        }
        let mut goes_on = true;
        ui.horizontal(|ui| {
            for (label, command) in [
                ("Back", Command::Step(-1)),
                (
                    if self.is_playing { "Pause" } else { "Play" },
                    Command::PlayPause,
                ),
                ("Step", Command::Step(1)),
            ] {
                if ui
                    .add(egui::Button::new(label).min_size(egui::vec2(54.0, 0.0)))
                    .on_hover_text(command.keys(ui.ctx()))
                    .clicked()
                {
                    actions.push(Action::Do(command));
                }
            }
            ui.menu_button(format!("Speed {}×", self.speed), |ui| {
                for speed in SPEEDS {
                    ui.selectable_value(&mut self.speed, speed, format!("{speed}×"));
                }
            });
            ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                goes_on = !ui.button("Stop").clicked();
                let total = format!("{:.3}", end / 1e6);
                ui.label(mono(format!(
                    "{:>1$.3} / {total} s",
                    self.at / 1e6,
                    total.len()
                )));
                ui.spacing_mut().slider_width = ui.available_width() - 8.0;
                ui.add(
                    egui::Slider::new(&mut self.at, 0.0..=end)
                        .show_value(false)
                        .trailing_fill(true),
                )
                .accessible_name("Playback position");
            });
        });
        for (document, open) in documents.iter().zip(&scene.open) {
            document.limit(
                (goes_on && self.at < end).then(|| (self.at as u64).saturating_sub(open.offset)),
            );
        }
        goes_on
    }
}
