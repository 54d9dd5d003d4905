//! The selected event, beside the other half of its call and what the server wrote meanwhile.
//!
//! The inspector is told what is selected, and may not know of the table that it was selected in.

mod pane;
mod story;

use egui::{Context, Label, Panel, Rect, RichText, Ui, UiBuilder, vec2};
use regex::bytes::Regex;

use self::pane::{Pane, PaneOptions, Subject};
use self::story::StoryBand;
use super::reading::{FindBar, Mode};
use crate::analysis::query::catalog::Category;
use crate::analysis::rules::{Finding, Severity};
use crate::analysis::session::Kind;
use crate::gui::model::action::{Action, Command};
use crate::gui::model::captures::{Capture, Captures, EventRef};
use crate::gui::widgets::{commands, layout, palette, right_to_left};

const WIDEST_BUTTON: f32 = 135.0;
const MODES: [Mode; 5] = [
    Mode::Rendered,
    Mode::Tree,
    Mode::Raw,
    Mode::Hex,
    Mode::Headers,
];

/// What the inspector is about.
#[derive(Clone, Copy, PartialEq)]
pub struct Selected {
    /// The event.
    pub event: EventRef,
    /// How many lines of stderr fold under its row.
    pub folded: u32,
}

/// The state of the inspector.
#[derive(Default)]
pub struct Inspector {
    /// How all panes show their content.
    pub mode: Mode,
    /// Whether it has the whole window to itself.
    pub is_full: bool,
    /// Finds text in all panes.
    pub find: FindBar,
    /// Up to three, from left to right.
    panes: Vec<Pane>,
    band: StoryBand,
    /// The index of the pane that has the arrow keys, or `None` if the table has them.
    focus: Option<usize>,
    /// The generation of the captures that the panes are of.
    generation: u64,
}

/// The modes that make sense for a capture, in the order of their buttons.
fn modes_for(capture: &Capture) -> &'static [Mode] {
    if capture.session.header.is_http() {
        &MODES
    } else {
        &MODES[..MODES.len() - 1]
    }
}

impl Inspector {
    /// Goes to the next mode, and round at the end.
    pub fn next_mode(&mut self, capture: &Capture) {
        let modes = modes_for(capture);
        self.mode = match modes.iter().position(|&mode| mode == self.mode) {
            Some(index) => modes[(index + 1) % modes.len()],
            None => Mode::default(),
        };
    }

    /// Whether one of the panes has the arrow keys.
    pub fn has_focus(&self) -> bool {
        self.focus.is_some()
    }

    /// Gives the arrow keys back to the table, and starts at the first hit of what is selected next.
    pub fn start_over(&mut self) {
        self.focus = None;
        self.find.rewind();
    }

    /// Gives the arrow keys to the next pane or, after the last, back to the table.
    pub fn focus_next_pane(&mut self) {
        let next = self.focus.map_or(0, |pane| pane + 1);
        let after_last = self.is_full.then_some(0);
        self.focus = (next < self.panes.len()).then_some(next).or(after_last);
    }

    /// Lets it fill the window, with the keys in its last message, or gives the table its room back.
    pub fn toggle_full(&mut self) {
        self.is_full = !self.is_full;
        let last_message = self.panes.iter().rposition(|pane| !pane.subject.is_story());
        self.focus = if self.is_full {
            self.focus.or(last_message)
        } else {
            None
        };
    }

    /// If a pane has the keys, the value under its cursor or else all of it.
    pub fn text_at_focus(&mut self) -> Option<String> {
        let content = self.panes.get_mut(self.focus?)?.content()?;
        Some(content.text_to_copy(self.mode))
    }

    /// Fills `ui`, with the filter's `patterns` marked unless the person looks for something else.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        captures: &Captures,
        selected: Selected,
        patterns: &[Regex],
        actions: &mut Vec<Action>,
    ) {
        self.update_panes(ui.ctx(), captures, selected);
        let capture = captures.of(selected.event);
        if !modes_for(capture).contains(&self.mode) {
            self.mode = Mode::default();
        }
        let patterns = self.find.patterns(patterns);
        let count_hits = |pane: &mut Pane| pane.count_hits(ui.ctx(), self.mode, &patterns);
        let hits: Vec<Option<usize>> = self.panes.iter_mut().map(count_hits).collect();

        Panel::top("modes")
            .frame(layout::toolbar(ui, 4))
            .show(ui, |ui| {
                ui.horizontal(|ui| self.show_toolbar(ui, captures, selected.event, actions));
                if self.find.is_open {
                    self.find.show(ui, hits.iter().copied().sum());
                }
            });
        self.band.show(ui, capture, actions);

        let exception = self.band.exception().cloned();
        let mut hits_before = 0;
        let mut options = Vec::new();
        for (index, pane) in self.panes.iter().enumerate() {
            options.push(PaneOptions {
                mode: self.mode,
                patterns: &patterns,
                hit: self.find.hit_after(hits_before),
                is_selected: !pane.subject.is_story() && pane.subject.event() == selected.event,
                has_keys: self.focus == Some(index) && commands::keys_are_free(ui.ctx()),
                exception: exception.as_ref(),
            });
            hits_before += hits[index].unwrap_or(0);
        }
        self.show_panes(ui, capture, &options, actions);
    }

    /// Makes the panes those of the selection. Those that are there already are not loaded again.
    fn update_panes(&mut self, ctx: &Context, captures: &Captures, selected: Selected) {
        if self.generation != captures.generation {
            self.generation = captures.generation;
            self.panes.clear();
            self.band = StoryBand::default();
        }
        let capture = captures.of(selected.event);
        self.band.update(ctx, capture, selected);
        let story = self.band.story();

        let mut wanted = vec![Subject::Event(selected.event)];
        wanted.extend(captures.pair(selected.event).map(Subject::Event));
        wanted.sort_by_key(|subject| subject.event());
        if selected.folded > 0 {
            wanted = vec![Subject::Run(selected.event, selected.folded)];
        }
        if let Some(story) = story.filter(|story| !story.written.is_empty()) {
            wanted.push(Subject::Story(wanted[0].event(), story.written.len()));
        }

        let mut old = std::mem::take(&mut self.panes);
        for subject in wanted {
            self.panes
                .push(match old.iter().position(|pane| pane.subject == subject) {
                    Some(index) => old.swap_remove(index),
                    None => Pane::load(ctx, capture, subject, story),
                });
        }
        self.focus = self.focus.filter(|&pane| pane < self.panes.len());
    }

    /// The modes, the first finding that the selection is evidence for, and the buttons.
    fn show_toolbar(
        &mut self,
        ui: &mut Ui,
        captures: &Captures,
        selection: EventRef,
        actions: &mut Vec<Action>,
    ) {
        let capture = captures.of(selection);
        let event = captures.event(selection);
        for &mode in modes_for(capture) {
            ui.selectable_value(&mut self.mode, mode, mode.to_string());
        }
        commands::button(ui, "Find", Command::Find, actions);
        right_to_left(ui, |ui| {
            let keys = commands::keys(ui.ctx(), Command::Dismiss);
            if ui.button("Close").on_hover_text(keys).clicked() {
                actions.push(Action::Deselect);
            }
            let size = if self.is_full { "Shrink" } else { "Enlarge" };
            commands::button(ui, size, Command::ToggleFullInspector, actions);
            // What does not fit is still in the Event menu.
            let has_room = |ui: &Ui| ui.available_width() >= WIDEST_BUTTON;
            let session = capture.session;
            if let Some(call) = event.call
                && has_room(ui)
                && Category::used_by(session.method(session.call(call).operation)).is_some()
            {
                commands::button(ui, "Send again…", Command::CallSelection, actions);
            }
            if captures.pair(selection).is_some() && !self.is_full && has_room(ui) {
                let label = match event.kind {
                    Kind::Request => "Go to the response",
                    _ => "Go to the request",
                };
                commands::button(ui, label, Command::GoToPair, actions);
            }
            // A note speaks of the first call of its kind, and the band says the same of this one.
            let is_news = |it: &&Finding| {
                it.severity > Severity::Info || (it.count == 1 && self.band.exception().is_none())
            };
            if let Some(finding) = capture.report.at(selection.event).find(is_news) {
                show_finding(ui, finding);
            }
        });
    }

    /// Divides the rest of `ui` among the panes. A click into one gives it the arrow keys.
    fn show_panes(
        &mut self,
        ui: &mut Ui,
        capture: &Capture,
        options: &[PaneOptions],
        actions: &mut Vec<Action>,
    ) {
        let area = ui.available_rect_before_wrap();
        let share_of = |(pane, options): (&Pane, _)| pane.share(capture, options);
        let shares: Vec<f32> = self.panes.iter().zip(options).map(share_of).collect();
        let unit = area.width() / shares.iter().sum::<f32>();
        let mut corner = area.min;
        for (index, pane) in self.panes.iter_mut().enumerate() {
            let rect =
                Rect::from_min_size(corner, vec2((unit * shares[index]).floor(), area.height()));
            corner = rect.right_top();
            let salt = (index, pane.subject.event());
            let mut pane_ui = ui.new_child(UiBuilder::new().id_salt(salt).max_rect(rect));
            pane_ui.shrink_clip_rect(rect);
            pane.show(&mut pane_ui, capture, &options[index], actions);
            if ui.rect_contains_pointer(rect) && ui.input(|input| input.pointer.primary_clicked()) {
                self.focus = Some(index);
            }
            if index > 0 {
                ui.painter()
                    .vline(rect.left(), rect.y_range(), palette(ui).outline());
            }
        }
        ui.advance_cursor_after_rect(area);
    }
}

fn show_finding(ui: &mut Ui, finding: &Finding) {
    let badge = palette(ui).badge(Some(finding.severity));
    let words = format!("{} {}: {}", badge.sign, finding.rule.id, finding.headline);
    let label = Label::new(RichText::new(words).color(badge.colour)).truncate();
    layout::left_to_right(ui, |ui| ui.add(label));
}
