//! The dialog that shows an image over the whole window.

use std::sync::Arc;

use egui::{Context, Rect, ScrollArea, Sense, Ui, vec2};

use crate::gui::model::action::Action;
use crate::gui::model::outline::Part;
use crate::gui::panels::reading::Picture;
use crate::gui::widgets::right_to_left;

/// The room for the line of buttons.
const TOOLBAR_HEIGHT: f32 = 34.0;

/// The state of the dialog.
pub struct PictureDialog {
    part: Arc<Part>,
    picture: Picture,
    /// Whether it is shown pixel for pixel, and not made to fit.
    is_actual_size: bool,
}

impl PictureDialog {
    /// Starts to decode the image.
    pub fn new(ctx: &Context, part: Arc<Part>) -> Self {
        Self {
            picture: Picture::load(ctx, part.clone()),
            part,
            is_actual_size: false,
        }
    }

    pub(super) fn show(&mut self, ui: &mut Ui, height: f32, actions: &mut Vec<Action>) {
        let [width_in_pixels, height_in_pixels] = self.part.size.unwrap_or([1, 1]);
        ui.horizontal(|ui| {
            ui.heading(format!("Image of {width_in_pixels} × {height_in_pixels}"));
            right_to_left(ui, |ui| self.show_buttons(ui, actions));
        });

        let room = vec2(ui.available_width(), height - TOOLBAR_HEIGHT);
        let mut size = vec2(width_in_pixels as f32, height_in_pixels as f32);
        if !self.is_actual_size {
            size *= (room / size).min_elem().min(1.0);
        }
        let area = ScrollArea::both()
            .max_height(room.y)
            .min_scrolled_height(room.y.min(size.y));
        area.show(ui, |ui| {
            let (area, _) =
                ui.allocate_exact_size(vec2(size.x.max(room.x), size.y), Sense::hover());
            self.picture.paint(
                ui,
                ui.painter(),
                Rect::from_center_size(area.center(), size),
            );
        });
    }

    fn show_buttons(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        if ui.button("Close the image").clicked() {
            ui.close();
        }
        if ui.button("Save the image…").clicked() {
            actions.push(Action::AskToSave(self.part.clone()));
        }
        if ui.button("Copy the image").clicked() {
            Picture::copy(ui.ctx(), self.part.clone());
        }
        ui.checkbox(&mut self.is_actual_size, "Actual size");
    }
}
