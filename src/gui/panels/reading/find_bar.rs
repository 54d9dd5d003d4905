//! The bar that finds text inside the messages that are shown, and steps from hit to hit.

use egui::{Button, Key, Response, TextEdit, Ui};
use regex::bytes::Regex;

use crate::analysis::filter;
use crate::base::text;
use crate::gui::model::hits::MOST_HITS;
use crate::gui::widgets::theme::MONO;
use crate::gui::widgets::{self, commands, palette};

const FIELD_WIDTH: f32 = 240.0;

/// The state of the bar.
#[derive(Default)]
pub struct FindBar {
    /// Whether it is shown. While it is not, its text counts for nothing.
    pub is_open: bool,
    text: String,
    pattern: Option<Regex>,
    /// The index of the hit that the person is on, counted through all panes.
    current: usize,
    wants_focus: bool,
}

impl FindBar {
    /// Shows it, with the keyboard in its field.
    pub fn open(&mut self) {
        self.is_open = true;
        self.wants_focus = true;
    }

    /// Goes back to the first hit, as for another message.
    pub fn rewind(&mut self) {
        self.current = 0;
    }

    /// What is marked: its own text or, with none, what the filter searches for.
    pub fn patterns(&self, of_filter: &[Regex]) -> Vec<Regex> {
        match &self.pattern {
            Some(own) if self.is_open => vec![own.clone()],
            _ => of_filter.to_vec(),
        }
    }

    /// The hit that a pane is to show, if the panes before it have this many. With no bar, each
    /// shows its first.
    pub fn hit_after(&self, hits_before: usize) -> Option<usize> {
        if self.is_open {
            self.current.checked_sub(hits_before)
        } else {
            Some(0)
        }
    }

    /// Draws the bar. `total` is the number of hits, or `None` while they are being looked for.
    pub fn show(&mut self, ui: &mut Ui, total: Option<usize>) {
        ui.horizontal(|ui| {
            let field = self.show_field(ui);
            let is_entered = widgets::is_entered(&field);
            let goes_back = is_entered && ui.input(|input| input.modifiers.shift);
            self.wants_focus = false;
            if is_entered {
                field.request_focus();
            }

            let count = total.unwrap_or(0);
            let button = |ui: &mut Ui, label: &str, keys: &str| {
                let button = ui.add_enabled(count > 0, Button::new(label));
                button
                    .on_hover_text(keys)
                    .on_disabled_hover_text("There is no hit.")
                    .clicked()
            };
            let previous = button(ui, "Previous", "Shift+Enter") || goes_back;
            let next = button(ui, "Next", "Enter") || (is_entered && !goes_back);
            if count > 0 {
                let step = usize::from(next) + usize::from(previous) * (count - 1);
                self.current = (self.current.min(count - 1) + step) % count;
            }
            self.show_count(ui, total);

            let is_left = field.lost_focus() && commands::is_pressed(ui, Key::Escape);
            let close = widgets::right_to_left(ui, |ui| ui.button("✖"));
            self.is_open = !is_left && !close.accessible_name("Stop finding").clicked();
        });
    }

    fn show_field(&mut self, ui: &mut Ui) -> Response {
        let edit = TextEdit::singleline(&mut self.text)
            .font(MONO)
            .hint_text("Find in this message")
            .margin(4)
            .desired_width(FIELD_WIDTH.min(ui.available_width() / 3.0));
        let field = ui.add(edit).accessible_name("Find in this message");
        if self.wants_focus {
            widgets::layout::focus_on_all(&field, &self.text);
        }
        if field.changed() {
            self.pattern = filter::pattern_for(&self.text).ok();
            self.current = 0;
            ui.ctx().request_repaint();
        }
        field
    }

    fn show_count(&self, ui: &mut Ui, total: Option<usize>) {
        match total {
            None => widgets::working(ui, "Searching"),
            Some(0) if self.text.is_empty() => {}
            Some(0) => _ = ui.colored_label(palette(ui).warning, "No hit in this view"),
            Some(total) => {
                let more = if total >= MOST_HITS { " or more" } else { "" };
                let [current, total] = [self.current + 1, total].map(|it| text::grouped(it as u64));
                ui.label(format!("Hit {current} of {total}{more}"));
            }
        }
    }
}
