//! The filter's field, with its completions, its error and its search.

use std::ops::RangeInclusive;
use std::sync::Arc;

use egui::text::{CCursor, CCursorRange, LayoutJob};
use egui::{Context, Id, Key, Modifiers, TextEdit, Ui};
use regex::bytes::Regex;

use super::document::Document;
use super::rows::Sieve;
use super::scene::Scene;
use super::search::Search;
use super::theme::{MONO, palette};
use super::widgets;
use crate::analysis::filter::{self, Filter, FilterError};

#[derive(Default)]
pub struct FilterBar {
    pub text: String,
    pub range: Option<RangeInclusive<u64>>,
    pub patterns: Vec<Regex>,
    pub wants_focus: bool,
    /// The last text that was a filter, and that filter.
    applied: (String, Filter),
    error: Option<FilterError>,
    searches: Vec<Search>,
    /// The reading of the captures that the searches are of.
    generation: u64,
    /// The completion that the arrow keys are on.
    choice: usize,
    shows_completions: bool,
}

/// All that decides what passes.
pub type SieveKey = (String, Option<RangeInclusive<u64>>, u64);

impl FilterBar {
    pub fn add(&mut self, term: &str) {
        if !self.text.split(' ').any(|known| known == term) {
            self.text = format!("{} {term}", self.text.trim()).trim().to_owned();
        }
    }

    pub fn key(&self, scene: &Scene) -> SieveKey {
        (self.applied.0.clone(), self.range.clone(), scene.generation)
    }

    pub fn sieve(&self) -> Sieve<'_> {
        Sieve {
            filter: &self.applied.1,
            range: self.range.clone(),
            hits: self.searches.iter().map(Search::hits).collect(),
        }
    }

    /// Takes up the text as it now stands. While it is wrong, the last good filter stays.
    pub fn apply(&mut self, ctx: &Context, documents: &[Arc<Document>], generation: u64) {
        self.error = None;
        if self.text != self.applied.0 {
            match self.text.parse() {
                Ok(filter) => self.applied = (self.text.clone(), filter),
                Err(error) => self.error = Some(error),
            }
        }
        let is_same = self
            .applied
            .1
            .searches()
            .map(Regex::as_str)
            .eq(self.patterns.iter().map(Regex::as_str));
        if std::mem::replace(&mut self.generation, generation) != generation || !is_same {
            self.patterns = self.applied.1.searches().cloned().collect();
            let searched = documents.iter().filter(|_| !self.patterns.is_empty());
            self.searches = searched
                .map(|document| Search::start(ctx, document, self.patterns.clone()))
                .collect();
        }
    }

    pub fn field(&mut self, ui: &mut Ui, scene: &Scene) {
        let (id, palette, open) = (Id::unique("filter"), palette(ui), &scene.open[0]);
        let has_focus = ui.memory(|memory| memory.has_focus(id));
        let (start, mut offers) = if has_focus || self.shows_completions {
            filter::completions(&self.text, open.session, open.report)
        } else {
            (0, Vec::new())
        };
        offers.retain(|_| {
            self.shows_completions && !self.text.is_empty() && !self.text.ends_with(' ')
        });
        let pressed = |key| {
            !offers.is_empty() && ui.input_mut(|input| input.consume_key(Modifiers::NONE, key))
        };
        self.choice = (self.choice + offers.len() + usize::from(pressed(Key::ArrowDown))
            - usize::from(pressed(Key::ArrowUp)))
            % offers.len().max(1);
        let mut chosen = pressed(Key::Tab).then_some(self.choice);

        let wrong = self
            .error
            .iter()
            .map(|error| error.span.clone())
            .collect::<Vec<_>>();
        let mut layouter = |ui: &Ui, text: &dyn egui::TextBuffer, _| {
            let mut job = LayoutJob::simple_singleline(String::new(), MONO, palette.text);
            widgets::append(
                &mut job,
                text.as_str(),
                palette.text,
                wrong.clone(),
                palette.error.gamma_multiply(0.3),
            );
            ui.painter().layout_job(job)
        };
        let hint = "Filter: words, or method:tools/call status:error latency>200ms -kind:stderr";
        let edit = TextEdit::singleline(&mut self.text)
            .id(id)
            .font(MONO)
            .hint_text(hint)
            .margin(5)
            .desired_width(f32::INFINITY);
        let response = ui
            .add(edit.lock_focus(!offers.is_empty()).layouter(&mut layouter))
            .accessible_name("Filter");
        if std::mem::take(&mut self.wants_focus) {
            response.request_focus();
        }
        if response.changed() {
            (self.choice, self.shows_completions) = (0, true);
            ui.ctx().request_repaint();
        }
        let popup = egui::Popup::from_response(&response)
            .open(!offers.is_empty())
            .accessible_name("Completions")
            .show(|ui| {
                ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
                for (index, offer) in offers.iter().enumerate() {
                    if ui
                        .selectable_label(
                            index == self.choice,
                            widgets::mono(crate::base::text::printable(offer)),
                        )
                        .clicked()
                    {
                        chosen = Some(index);
                    }
                }
                ui.small("Tab completes");
            });
        self.shows_completions &= response.has_focus()
            || (popup.is_some_and(|popup| popup.response.contains_pointer())
                && !ui.input(|input| input.key_pressed(Key::Enter)));
        if let Some(offer) = chosen
            .and_then(|index| offers.get(index))
            .filter(|_| self.text.is_char_boundary(start))
        {
            self.text.replace_range(start.., offer);
            let mut state = TextEdit::load_state(ui.ctx(), id).unwrap_or_default();
            state
                .cursor
                .set_char_range(Some(CCursorRange::one(CCursor::new(
                    self.text.chars().count(),
                ))));
            state.store(ui.ctx(), id);
            (self.choice, self.shows_completions) = (0, true);
            response.request_focus();
        }
    }

    /// The error or the search's progress, where there is one.
    pub fn remarks(&self, ui: &mut Ui, scene: &Scene) {
        let (searched, total) = (
            self.sieve().progress(),
            scene
                .open
                .iter()
                .map(|open| open.session.events.len())
                .sum::<usize>(),
        );
        if let Some(error) = &self.error {
            widgets::problem(ui, error);
        } else if !self.searches.is_empty() && searched as usize + 10_000 < total {
            ui.add(egui::ProgressBar::new(searched as f32 / total as f32).desired_height(4.0))
                .accessible_name("Searching");
        }
    }
}
