//! A page as it was last drawn, which stands in for it while its capture cannot be looked at.

use egui::epaint::ClippedShape;
use egui::{Event, Rect, Sense, Ui};

/// The last picture, and the typing that the page has missed since.
#[derive(Default)]
pub struct Still {
    shapes: Vec<ClippedShape>,
    /// The index of the page's first shape in this frame.
    start: usize,
    missed: Vec<Event>,
}

impl Still {
    /// To be called before the page is drawn. It then gets the typing that it has missed.
    pub fn begin(&mut self, ui: &Ui) {
        self.start =
            ui.graphics(|layers| layers.get(ui.layer_id()).map_or(0, |it| it.next_idx().0));
        ui.input_mut(|input| _ = input.events.splice(..0, self.missed.drain(..)));
    }

    /// To be called once it has been drawn.
    pub fn end(&mut self, ui: &Ui) {
        self.shapes.clear();
        ui.graphics(|layers| {
            let all = layers
                .get(ui.layer_id())
                .into_iter()
                .flat_map(|it| it.all_entries());
            self.shapes.extend(all.skip(self.start).cloned());
        });
    }

    /// Paints the last picture in place of the page, and asks for another frame.
    pub fn show(&mut self, ui: &Ui) {
        for ClippedShape {
            clip_rect, shape, ..
        } in &self.shapes
        {
            ui.painter().with_clip_rect(*clip_rect).add(shape.clone());
        }
        ui.request_repaint();
        if ui.memory(|memory| memory.top_modal_layer().is_some()) {
            // The keyboard is a dialog's, and that is drawn as ever.
            return;
        }
        // A field that is missing from a frame would lose the keyboard.
        if let Some(field) = ui.memory(|memory| memory.focused())
            && ui
                .ctx()
                .read_response(field)
                .is_some_and(|it| it.layer_id == ui.layer_id())
        {
            ui.interact(Rect::ZERO, field, Sense::focusable_noninteractive());
        }
        let is_typing =
            |event: &&Event| matches!(event, Event::Text(_) | Event::Paste(_) | Event::Key { .. });
        ui.input(|input| {
            self.missed
                .extend(input.events.iter().filter(is_typing).cloned())
        });
    }
}

#[cfg(test)]
mod tests {
    use egui_kittest::Harness;

    use super::*;

    #[derive(Default)]
    struct Page {
        still: Still,
        is_held_up: bool,
        typed: String,
    }

    #[test]
    fn a_field_keeps_the_keyboard_and_gets_what_was_typed_meanwhile() {
        let show = |ui: &mut Ui, page: &mut Page| {
            if page.is_held_up {
                return page.still.show(ui);
            }
            page.still.begin(ui);
            let field = ui
                .text_edit_singleline(&mut page.typed)
                .accessible_name("Filter");
            if page.typed.is_empty() {
                field.request_focus();
            }
            page.still.end(ui);
        };
        let mut harness = Harness::new_ui_state(show, Page::default());
        for (text, is_held_up) in [
            ("a", false),
            ("b", true),
            ("c", true),
            ("d", true),
            ("e", false),
        ] {
            harness.state_mut().is_held_up = is_held_up;
            harness.event(Event::Text(text.to_owned()));
            harness.step();
        }
        assert_eq!(harness.state().typed, "abcde");
    }
}
