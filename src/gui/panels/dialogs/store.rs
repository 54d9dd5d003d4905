//! The dialogs that name a stored capture, delete some, and bound the store's size.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use egui::Ui;

use super::is_first_sight;
use crate::base::text;
use crate::capture::store::pruning::{self, Pruned, Pruning};
use crate::capture::store::{Entry, labels};
use crate::gui::model::action::Action;
use crate::gui::model::capture_list::name_of;
use crate::gui::model::latest::Latest;
use crate::gui::widgets::{self, layout, mono, palette};

const MOST_LISTED: usize = 10;

/// Asks for a capture's name.
pub struct NameDialog {
    home: PathBuf,
    entry: Arc<Entry>,
    name: String,
    problem: Option<anyhow::Error>,
    has_been_seen: bool,
}

impl NameDialog {
    /// For a capture of the store in `home`.
    pub fn new(home: PathBuf, entry: Arc<Entry>) -> Self {
        Self {
            home,
            name: entry.label.clone().unwrap_or_default(),
            entry,
            problem: None,
            has_been_seen: false,
        }
    }

    pub(super) fn show(&mut self, ui: &mut Ui) {
        ui.heading(format!(
            "Name this capture of {}",
            self.entry.header.title()
        ));
        ui.weak("Commands take the name too. A capture that has one is never pruned.");
        let field = widgets::field(ui, "Its name", "leave empty for none", &mut self.name);
        if is_first_sight(ui, &mut self.has_been_seen) {
            layout::focus_on_all(&field, &self.name);
        }
        if show_buttons(ui, "Name it", None, &self.problem) || widgets::is_entered(&field) {
            self.problem = labels::set(&self.home, &self.entry.file.name(), &self.name).err();
            match self.problem {
                None => ui.close(),
                Some(_) => field.request_focus(),
            }
        }
    }
}

/// Asks whether to delete captures.
pub struct DeleteDialog {
    home: PathBuf,
    entries: Vec<Arc<Entry>>,
    problem: Option<anyhow::Error>,
}

impl DeleteDialog {
    /// For captures of the store in `home`.
    pub fn new(home: PathBuf, entries: Vec<Arc<Entry>>) -> Self {
        Self {
            home,
            entries,
            problem: None,
        }
    }

    pub(super) fn show(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        ui.heading(format!(
            "Delete {}?",
            text::plural(self.entries.len(), "capture")
        ));
        let describe = |entry: &Arc<Entry>| {
            let file = text::printable(entry.file.name());
            let size = text::size(entry.file.size);
            format!("{}: {file}, {size}", name_of(entry, false))
        };
        show_list(ui, self.entries.iter().map(describe));
        ui.label("That cannot be undone.");
        if show_buttons(ui, "Delete for good", None, &self.problem) {
            self.problem = self.delete(actions).err();
            if self.problem.is_none() {
                ui.close();
            }
        }
    }

    fn delete(&mut self, actions: &mut Vec<Action>) -> Result<()> {
        while let Some(entry) = self.entries.last() {
            pruning::delete(&self.home, &entry.file)?;
            actions.push(Action::Forget(entry.file.path.clone()));
            self.entries.pop();
        }
        Ok(())
    }
}

/// Asks how large the store may grow, and says beforehand what that would delete.
pub struct LimitDialog {
    home: PathBuf,
    size: String,
    /// What would go, by the limit.
    trial: Latest<u64, Result<Pruned>>,
    problem: Option<anyhow::Error>,
    has_been_seen: bool,
}

impl LimitDialog {
    /// For the store in `home`, which has this limit now.
    pub fn new(home: PathBuf, limit: Option<u64>) -> Self {
        Self {
            home,
            size: limit.map(pruning::describe_limit).unwrap_or_default(),
            trial: Latest::default(),
            problem: None,
            has_been_seen: false,
        }
    }

    pub(super) fn show(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        ui.heading("Limit the store's size");
        ui.label("Whenever a recording starts, the oldest captures are deleted until the rest fit. Live ones stay, and so do those that you have named.");
        let field = widgets::field(
            ui,
            "Largest size",
            "such as 500 MB; leave empty to delete nothing",
            &mut self.size,
        );
        if is_first_sight(ui, &mut self.has_been_seen) {
            layout::focus_on_all(&field, &self.size);
        }
        let limit = (!self.size.trim().is_empty())
            .then(|| pruning::parse_limit(&self.size))
            .transpose();
        let obstacle = match &limit {
            Ok(None) => None,
            Ok(Some(limit)) => self.show_trial(ui, *limit),
            Err(error) => {
                widgets::problem(ui, error);
                Some("That is no size.")
            }
        };
        // To delete takes the button that says so.
        let deletes = matches!((&limit, self.trial.value()), (Ok(Some(_)), Some(Ok(it))) if !it.captures.is_empty());
        let verb = if deletes {
            "Delete them, and set the limit"
        } else {
            "Set the limit"
        };
        let is_entered = widgets::is_entered(&field);
        if is_entered {
            field.request_focus();
        }
        let is_entered = is_entered && obstacle.is_none() && !deletes;
        if show_buttons(ui, verb, obstacle, &self.problem) || is_entered {
            self.problem = limit.and_then(|limit| self.apply(limit, actions)).err();
            if self.problem.is_none() {
                ui.close();
            }
        }
    }

    /// Returns why the limit cannot be set yet, if it cannot.
    fn show_trial(&mut self, ui: &mut Ui, limit: u64) -> Option<&'static str> {
        let is_current = self.trial.update(ui.ctx(), &limit, || {
            let home = self.home.clone();
            move || {
                Pruning {
                    max_size: Some(limit),
                    is_dry_run: true,
                    ..Pruning::default()
                }
                .run(&home)
            }
        });
        match self.trial.value_of(&limit) {
            None => widgets::working(ui, "Measuring"),
            Some(Err(error)) => widgets::problem(ui, error),
            Some(Ok(pruned)) if pruned.captures.is_empty() => {
                _ = ui.weak("Nothing is deleted now.")
            }
            Some(Ok(pruned)) => {
                let count = text::counted(pruned.captures.len(), "capture");
                ui.colored_label(
                    palette(ui).warning,
                    format!(
                        "⚠ This deletes {count} now, and leaves {}.",
                        text::size(pruned.size_left)
                    ),
                );
                show_list(
                    ui,
                    pruned
                        .captures
                        .iter()
                        .map(|file| text::printable(file.name())),
                );
            }
        }
        (!is_current).then_some("Wait until it says what would be deleted.")
    }

    fn apply(&self, limit: Option<u64>, actions: &mut Vec<Action>) -> Result<()> {
        pruning::set_limit(&self.home, limit)?;
        let pruned = Pruning {
            max_size: limit,
            ..Pruning::default()
        }
        .run(&self.home)?;
        let count = text::counted(pruned.captures.len(), "capture");
        actions.extend(
            pruned
                .captures
                .into_iter()
                .map(|file| Action::Forget(file.path)),
        );
        actions
            .extend(limit.map(|_| Action::Notify(format!("The limit is set. Deleted {count}."))));
        Ok(())
    }
}

/// Returns whether the button that says `verb` was clicked.
fn show_buttons(
    ui: &mut Ui,
    verb: &str,
    obstacle: Option<&str>,
    problem: &Option<anyhow::Error>,
) -> bool {
    if let Some(problem) = problem {
        widgets::problem(ui, problem);
    }
    let buttons = ui.horizontal(|ui| {
        let is_clicked = widgets::button_unless(ui, verb, obstacle);
        if ui.button("Cancel").clicked() {
            ui.close();
        }
        is_clicked
    });
    buttons.inner
}

fn show_list(ui: &mut Ui, lines: impl ExactSizeIterator<Item = String>) {
    let more = lines.len().saturating_sub(MOST_LISTED);
    for line in lines.take(MOST_LISTED) {
        ui.label(mono(line));
    }
    if more > 0 {
        ui.weak(format!("and {more} more"));
    }
}
