//! The filter's field, with its completions, its error and the progress of its search.

use egui::text::{CCursor, CCursorRange, LayoutJob};
use egui::{
    Context, Id, Key, Modifiers, Popup, ProgressBar, Response, TextBuffer, TextEdit, TextWrapMode,
    Ui,
};

use crate::analysis::filter;
use crate::base::text;
use crate::gui::model::captures::{Capture, Captures};
use crate::gui::model::filter::TableFilter;
use crate::gui::widgets::text::{Marks, append_marked};
use crate::gui::widgets::theme::{self, MONO};
use crate::gui::widgets::{self, commands, mono, palette};

const HINT: &str = "Filter: words, or method:tools/call status:error latency>200ms -kind:stderr";
/// A search that has no more events than this to go shows no progress bar.
const MOST_UNSEARCHED_EVENTS: usize = 10_000;

/// The state of the field. The filter itself is a [`TableFilter`].
#[derive(Default)]
pub struct FilterBar {
    wants_focus: bool,
    /// True from a change to the text until the field is left.
    is_completing: bool,
    /// The completion that the arrow keys are on.
    highlighted: usize,
}

/// The ways in which the text could go on.
#[derive(Default)]
struct Completions {
    /// The byte from which an offer replaces the text.
    start: usize,
    offers: Vec<String>,
}

impl FilterBar {
    /// Gives the field the keyboard when it is next drawn.
    pub fn focus(&mut self) {
        self.wants_focus = true;
    }

    /// Draws the field and what goes under it. Typing changes `filter`'s text.
    pub fn show(&mut self, ui: &mut Ui, captures: &Captures, filter: &mut TableFilter) {
        let completions = self.completions(&filter.text, captures.at(0));
        // Before the field is drawn, which would otherwise take these keys.
        let chosen_by_key = self.choose_by_keys(ui, completions.offers.len());

        let field = show_field(ui, filter, &completions);
        if std::mem::take(&mut self.wants_focus) {
            field.request_focus();
        }
        if field.changed() {
            self.restart_completing();
            ui.ctx().request_repaint();
        }

        let clicked = self.show_completions(ui, &field, &completions.offers);
        // The offers were made before this frame's typing, so their start may no longer fit.
        if let Some(chosen) = clicked.or(chosen_by_key)
            && filter.text.is_char_boundary(completions.start)
        {
            filter
                .text
                .replace_range(completions.start.., &completions.offers[chosen]);
            put_cursor_at_end(ui.ctx(), field.id, &filter.text);
            self.restart_completing();
            field.request_focus();
        }

        match filter.error() {
            Some(error) => widgets::problem(ui, error),
            None => show_search_progress(ui, captures, filter),
        }
    }

    fn restart_completing(&mut self) {
        self.is_completing = true;
        self.highlighted = 0;
    }

    fn completions(&self, typed: &str, capture: &Capture) -> Completions {
        let is_between_terms = typed.is_empty() || typed.ends_with(' ');
        if !self.is_completing || is_between_terms {
            return Completions::default();
        }
        let (start, offers) = filter::completions(typed, capture.session, capture.report);
        Completions { start, offers }
    }

    /// Moves the highlight with the arrow keys, and returns the offer that Tab has chosen, if any.
    fn choose_by_keys(&mut self, ui: &Ui, offer_count: usize) -> Option<usize> {
        if offer_count == 0 {
            self.highlighted = 0;
            return None;
        }
        let consume = |key| ui.input_mut(|input| input.consume_key(Modifiers::NONE, key));
        if consume(Key::ArrowDown) {
            self.highlighted += 1;
        }
        if consume(Key::ArrowUp) {
            // One back, once the remainder is taken below.
            self.highlighted += offer_count - 1;
        }
        self.highlighted %= offer_count;
        if consume(Key::Tab) {
            return Some(self.highlighted);
        }
        None
    }

    /// Lists the offers under the field, and returns the one that was clicked, if any.
    fn show_completions(&mut self, ui: &Ui, field: &Response, offers: &[String]) -> Option<usize> {
        let mut clicked = None;
        let popup = Popup::from_response(field)
            .open(!offers.is_empty())
            .accessible_name("Completions")
            .show(|ui| clicked = self.show_offers(ui, offers));

        // A click on an offer takes the focus from the field before the button is let go. So the
        // offers stay while the pointer is on them, unless the field was left with Enter.
        let is_pointed_at = popup.is_some_and(|popup| popup.response.contains_pointer());
        let is_choosing = is_pointed_at && !commands::is_pressed(ui, Key::Enter);
        if !field.has_focus() && !is_choosing {
            self.is_completing = false;
        }
        clicked
    }

    fn show_offers(&self, ui: &mut Ui, offers: &[String]) -> Option<usize> {
        ui.style_mut().wrap_mode = Some(TextWrapMode::Extend);
        let mut clicked = None;
        for (index, offer) in offers.iter().enumerate() {
            let label = mono(text::printable(offer));
            if ui
                .selectable_label(index == self.highlighted, label)
                .clicked()
            {
                clicked = Some(index);
            }
        }
        ui.small("Tab completes");
        clicked
    }
}

/// The text field itself, with the part of it that is wrong marked.
fn show_field(ui: &mut Ui, filter: &mut TableFilter, completions: &Completions) -> Response {
    let palette = palette(ui);
    let wrong_parts = match filter.error() {
        Some(error) => vec![error.span.clone()],
        None => Vec::new(),
    };
    let mut layouter = |ui: &Ui, typed: &dyn TextBuffer, _wrap_width| {
        let marks = Marks {
            ranges: wrong_parts.clone(),
            background: theme::highlight(palette.error),
        };
        let mut job = LayoutJob::simple_singleline(String::new(), MONO, palette.text);
        append_marked(&mut job, typed.as_str(), palette.text, marks);
        ui.painter().layout_job(job)
    };
    // While there are offers, Tab must not move the focus to the next control.
    let tab_completes = !completions.offers.is_empty();
    let edit = TextEdit::singleline(&mut filter.text)
        .id(Id::unique("filter"))
        .font(MONO)
        .hint_text(HINT)
        .margin(5)
        .desired_width(f32::INFINITY)
        .lock_focus(tab_completes)
        .layouter(&mut layouter);
    ui.add(edit).accessible_name("Filter")
}

fn put_cursor_at_end(ctx: &Context, field: Id, typed: &str) {
    let end = CCursor::new(typed.chars().count());
    let mut state = TextEdit::load_state(ctx, field).unwrap_or_default();
    state.cursor.set_char_range(Some(CCursorRange::one(end)));
    state.store(ctx, field);
}

fn show_search_progress(ui: &mut Ui, captures: &Captures, filter: &TableFilter) {
    if filter.patterns().is_empty() {
        return;
    }
    let searched = filter.matcher().searched() as usize;
    let total = captures.event_count();
    if searched + MOST_UNSEARCHED_EVENTS < total {
        let bar = ProgressBar::new(searched as f32 / total as f32).desired_height(4.0);
        ui.add(bar).accessible_name("Searching");
    }
}
