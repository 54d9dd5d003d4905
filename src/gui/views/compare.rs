//! The open capture against another.

use std::path::{Path, PathBuf};

use anyhow::Result;
use egui::Ui;

use crate::analysis::Loaded;
use crate::analysis::compare::{self, Comparer, Difference};
use crate::base::text;
use crate::capture::store;
use crate::gui::scene::Open;
use crate::gui::task::Task;
use crate::gui::theme::palette;
use crate::gui::widgets;

#[derive(Default)]
pub struct Compare {
    other: String,
    outcome: Option<Task<Result<Vec<Difference>>>>,
}

impl Compare {
    pub fn start(&mut self, ctx: &egui::Context, open: &Open, other: &Path) {
        self.other = other.display().to_string();
        let (own, other) = (open.source.clone(), other.to_owned());
        let work = move || {
            Ok(compare::compare(
                &Loaded::open(&store::resolve(Some(&other))?)?,
                &Loaded::read(own)?,
                &Comparer::default(),
            ))
        };
        self.outcome = Some(Task::spawn(ctx, work));
    }

    /// `likely` are other captures of the same server.
    pub fn show(&mut self, ui: &mut Ui, open: &Open, likely: &[PathBuf]) {
        widgets::page(ui, "compare", |ui| {
            let is_entered = widgets::is_entered(&widgets::field(
                ui,
                "The earlier capture",
                "a path, or a name from the list",
                &mut self.other,
            ));
            ui.horizontal_wrapped(|ui| {
                if (ui.button("Compare them").clicked() || is_entered)
                    && !self.other.trim().is_empty()
                {
                    self.start(ui.ctx(), open, &PathBuf::from(self.other.trim()));
                }
                for path in likely {
                    if ui
                        .link(text::printable(
                            path.file_stem().unwrap_or_default().as_encoded_bytes(),
                        ))
                        .clicked()
                    {
                        self.start(ui.ctx(), open, path);
                    }
                }
            });
            ui.separator();
            match self.outcome.as_mut().map(Task::get) {
                None => _ = ui.weak("Choose a capture here, or right-click one in the list."),
                Some(None) => widgets::working(ui, "Comparing"),
                Some(Some(Err(error))) => widgets::problem(ui, error),
                Some(Some(Ok(differences))) => list(ui, differences),
            }
        });
    }
}

fn list(ui: &mut Ui, differences: &[Difference]) {
    const MOST_SHOWN: usize = 200;
    match differences.len() {
        0 => ui.colored_label(palette(ui).good, "✔ No difference."),
        count => ui.strong(format!(
            "{}, from that capture to this one",
            text::plural(count, "difference")
        )),
    };
    for difference in differences.iter().take(MOST_SHOWN) {
        widgets::card(ui).inner_margin(8).show(ui, |ui| {
            ui.take_available_width();
            ui.horizontal_wrapped(|ui| {
                ui.label(
                    widgets::mono(format!(
                        "{} {} {}",
                        difference.area, difference.name, difference.change
                    ))
                    .strong(),
                );
                ui.weak(&difference.summary);
            });
            widgets::delta(ui, &difference.delta);
        });
    }
    if differences.len() > MOST_SHOWN {
        ui.weak(format!(
            "These are the first {MOST_SHOWN}. `tapline diff` prints them all."
        ));
    }
}
