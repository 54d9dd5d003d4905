//! The filter's field, with its completions, its error and the progress of its search.

use egui::text::LayoutJob;
use egui::{
    Id, Key, Modifiers, Popup, ProgressBar, Response, TextBuffer, TextEdit, TextWrapMode, Ui,
};

use crate::analysis::filter;
use crate::base::text;
use crate::gui::model::captures::Captures;
use crate::gui::model::filter::TableFilter;
use crate::gui::widgets::text::{Marks, append_marked};
use crate::gui::widgets::theme::{self, MONO};
use crate::gui::widgets::{self, commands, layout, mono, palette};

const HINT: &str =
    "Filter: words, or tool:NAME arg.NAME:VALUE status:error latency>200ms -kind:stderr";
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

    /// Draws the field and what goes under it. Typing changes `filter`'s text. `count` says how many
    /// rows pass.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        captures: &Captures,
        filter: &mut TableFilter,
        count: &str,
    ) {
        let completions = self.completions(&filter.text, captures);
        // Before the field is drawn, which would otherwise take these keys.
        let chosen_by_key = self.choose_by_keys(ui, completions.offers.len());

        let field = ui
            .horizontal(|ui| {
                widgets::right_to_left(ui, |ui| {
                    show_count(ui, filter, count);
                    show_field(ui, filter, &completions)
                })
            })
            .inner;
        if std::mem::take(&mut self.wants_focus) {
            layout::focus_on_all(&field, &filter.text);
        }
        // Escape closes the offers, and only a second one leaves the field.
        if !completions.offers.is_empty() && commands::is_pressed(ui, Key::Escape) {
            self.is_completing = false;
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
            layout::focus_at_end(&field, &filter.text);
            self.restart_completing();
        }

        match filter.error() {
            Some(error) => {
                widgets::problem(ui, error);
                ui.weak(match filter.applied_text().trim() {
                    "" => "Until that is put right, nothing is filtered.".to_owned(),
                    last => format!(
                        "Until that is put right, the filter is still: {}",
                        text::printable(last)
                    ),
                });
            }
            None => show_search_progress(ui, captures, filter),
        }
    }

    fn restart_completing(&mut self) {
        self.is_completing = true;
        self.highlighted = 0;
    }

    fn completions(&self, typed: &str, captures: &Captures) -> Completions {
        let is_between_terms = typed.is_empty() || typed.ends_with(' ');
        if !self.is_completing || is_between_terms {
            return Completions::default();
        }
        let mut all = Completions::default();
        for capture in captures.iter() {
            let (start, mut offers) = filter::completions(typed, capture.session, capture.report);
            offers.retain(|offer| !all.offers.contains(offer));
            all.start = start;
            all.offers.extend(offers);
        }
        all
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
            colour: palette.strong,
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

/// From right to left: the count, and the button that lets every row pass.
fn show_count(ui: &mut Ui, filter: &mut TableFilter, count: &str) {
    ui.strong(count);
    let obstacle =
        (filter.text.is_empty() && filter.range.is_none()).then_some("There is no filter.");
    if widgets::button_unless(ui, "Clear", obstacle) {
        filter.clear();
    }
}

fn show_search_progress(ui: &mut Ui, captures: &Captures, filter: &TableFilter) {
    let unsearched = filter.unsearched(captures);
    if unsearched > MOST_UNSEARCHED_EVENTS {
        let bar = ProgressBar::new(1.0 - unsearched as f32 / captures.event_count() as f32);
        ui.add(bar.desired_height(4.0)).accessible_name("Searching");
    }
}
