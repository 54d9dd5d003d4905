//! The tab that compares the open capture with an earlier one.

use std::path::{Path, PathBuf};

use anyhow::Result;
use egui::{Context, Ui};

use crate::analysis::Loaded;
use crate::analysis::compare::{self, Comparer, Difference};
use crate::base::text;
use crate::capture::{Source, store};
use crate::gui::model::captures::Capture;
use crate::gui::model::library::Library;
use crate::gui::model::task::Task;
use crate::gui::model::typed_path;
use crate::gui::widgets::{self, mono, palette};

/// How many other captures of the same server get a link.
const MOST_SUGGESTIONS: usize = 5;
const MOST_DIFFERENCES: usize = 200;

/// The state of the tab.
#[derive(Default)]
pub struct CompareTab {
    /// The earlier capture's path or name, as it stands in the field.
    earlier: String,
    comparison: Option<Task<Result<Vec<Difference>>>>,
}

impl CompareTab {
    /// Starts to compare `capture` with the one that `earlier` is the path or name of.
    pub fn start(&mut self, ctx: &Context, capture: &Capture, earlier: &Path) {
        self.earlier = earlier.display().to_string();
        let earlier = earlier.to_owned();
        let later = capture.source.clone();
        self.comparison = Some(Task::spawn(ctx, move || differences(&earlier, later)));
    }

    /// Draws the form, and under it what the last comparison found.
    pub fn show(&mut self, ui: &mut Ui, capture: &Capture, library: &Library) {
        widgets::page(ui, "compare", |ui| {
            if let Some(earlier) = self.show_form(ui, capture, library) {
                self.start(ui.ctx(), capture, &earlier);
            }
            ui.separator();
            self.show_comparison(ui);
        });
    }

    /// Returns the capture to compare with, if one has just been chosen.
    fn show_form(&mut self, ui: &mut Ui, capture: &Capture, library: &Library) -> Option<PathBuf> {
        let hint = "a path, or a name from the list";
        let field = widgets::field(ui, "The earlier capture", hint, &mut self.earlier);
        let typed = self.earlier.trim();
        let mut chosen = None;
        ui.horizontal_wrapped(|ui| {
            let obstacle = typed
                .is_empty()
                .then_some("Name the earlier capture first.");
            let is_confirmed =
                widgets::button_unless(ui, "Compare them", obstacle) || widgets::is_entered(&field);
            if is_confirmed && !typed.is_empty() {
                chosen = Some(typed_path::expand(typed));
            }
            if let Some(clicked) = show_suggestions(ui, capture, library) {
                chosen = Some(clicked);
            }
        });
        chosen
    }

    fn show_comparison(&mut self, ui: &mut Ui) {
        let Some(comparison) = &mut self.comparison else {
            ui.weak("Choose a capture here, or right-click one in the list.");
            return;
        };
        match comparison.result() {
            None => widgets::working(ui, "Comparing"),
            Some(Err(error)) => widgets::problem(ui, error),
            Some(Ok(differences)) => show_differences(ui, differences),
        }
    }
}

fn differences(earlier: &Path, later: Source) -> Result<Vec<Difference>> {
    let earlier = Loaded::open(&store::resolve(Some(earlier))?)?;
    let later = Loaded::read(later)?;
    Ok(compare::compare(&earlier, &later, &Comparer::default()))
}

/// Links to other captures of the same server. Returns the one that was clicked, if any.
fn show_suggestions(ui: &mut Ui, capture: &Capture, library: &Library) -> Option<PathBuf> {
    let mut clicked = None;
    for path in library.others_of_server(capture).take(MOST_SUGGESTIONS) {
        let name = path.file_stem().unwrap_or_default().as_encoded_bytes();
        if ui.link(text::printable(name)).clicked() {
            clicked = Some(path.to_owned());
        }
    }
    clicked
}

fn show_differences(ui: &mut Ui, differences: &[Difference]) {
    if differences.is_empty() {
        ui.colored_label(palette(ui).good, "✔ No difference.");
        return;
    }
    let count = text::plural(differences.len(), "difference");
    ui.strong(format!("{count}, from that capture to this one"));
    for difference in differences.iter().take(MOST_DIFFERENCES) {
        let card = widgets::card(ui).inner_margin(8);
        card.show(ui, |ui| show_difference(ui, difference));
    }
    if differences.len() > MOST_DIFFERENCES {
        ui.weak(format!(
            "These are the first {MOST_DIFFERENCES}. `tapline diff` prints them all."
        ));
    }
}

fn show_difference(ui: &mut Ui, difference: &Difference) {
    let title = format!(
        "{} {} {}",
        difference.area, difference.name, difference.change
    );
    ui.take_available_width();
    ui.horizontal_wrapped(|ui| {
        ui.label(mono(title).strong());
        ui.weak(&difference.summary);
    });
    widgets::diff(ui, &difference.delta.lines);
}
