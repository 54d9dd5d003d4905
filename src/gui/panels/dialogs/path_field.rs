//! A field for a path, with the buttons of its dialog. The path can be typed, since the system's
//! picker is not there on every desktop.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use egui::{Context, Key, Modifiers, Response, TextEdit, Ui};
use rfd::FileDialog;

use super::is_first_sight;
use crate::base::text;
use crate::gui::model::latest::Latest;
use crate::gui::model::task::Task;
use crate::gui::model::typed_path;
use crate::gui::widgets::theme::MONO;
use crate::gui::widgets::{self, layout, mono, palette};

/// A picker says nothing when it cannot open. One that is gone sooner than this was never seen.
const QUICKEST_CANCEL: Duration = Duration::from_millis(700);
const MOST_OFFERS: usize = 8;
const MOST_NAME_BYTES: usize = 40;

/// Shows the system's picker for opening or for saving, and waits for its answer.
type Picker = fn(FileDialog) -> Option<PathBuf>;

/// The state of the field.
pub struct PathField {
    /// The path as it was typed or picked.
    pub text: String,
    /// Why the path was no good, to be shown under it.
    pub problem: Option<anyhow::Error>,
    /// Whether confirming it would replace a file. Enter then has to be pressed twice.
    pub would_replace: bool,
    /// The text at which Enter has been pressed once.
    warned_of: Option<String>,
    /// Enter came in the same frame as the last of the text, and counts in the next.
    is_entered_early: bool,
    picker: Picker,
    /// The picker while it is open. It gives `None` if it is cancelled.
    picking: Option<Task<Result<Option<PathBuf>>>>,
    /// By the text that they go on from.
    offers: Latest<String, Vec<String>>,
    /// Whether the person has typed, so that the text is no mere suggestion.
    is_edited: bool,
    has_been_seen: bool,
}

impl PathField {
    /// A field that holds `text`, and whose Browse button calls `picker`.
    pub fn new(text: String, picker: Picker) -> Self {
        Self {
            text,
            problem: None,
            would_replace: false,
            warned_of: None,
            is_entered_early: false,
            picker,
            picking: None,
            offers: Latest::default(),
            is_edited: false,
            has_been_seen: false,
        }
    }

    /// A field that suggests a file of this name in the person's home folder.
    pub fn for_saving(name: &str) -> Self {
        let suggestion = std::env::home_dir().unwrap_or_default().join(name);
        Self::new(suggestion.display().to_string(), FileDialog::save_file)
    }

    /// The path that the text stands for.
    pub fn path(&self) -> PathBuf {
        typed_path::expand(&self.text)
    }

    /// Draws the field and its buttons. Returns whether a path was confirmed, with Enter or with
    /// the button that says `verb`, which an `obstacle` greys out.
    pub fn show(&mut self, ui: &mut Ui, name: &str, verb: &str, obstacle: Option<&str>) -> bool {
        let known_text = self.text.clone();
        match Task::take_if_done(&mut self.picking) {
            Some(Ok(Some(picked))) => self.text = picked.display().to_string(),
            Some(Err(error)) => self.problem = Some(error),
            Some(Ok(None)) | None => {}
        }
        let field = self.show_field(ui, name);
        if let Some(problem) = &self.problem {
            widgets::problem(ui, problem);
        }
        let is_warned = self.warned_of.as_ref() == Some(&self.text);
        if self.would_replace && is_warned {
            ui.colored_label(
                palette(ui).warning,
                "⚠ That file exists. Press Enter again to replace it.",
            );
        }
        let verb = if self.would_replace {
            "Replace the file"
        } else {
            verb
        };
        let obstacle = obstacle.or(self.text.trim().is_empty().then_some("Type a path first."));
        let is_clicked = ui
            .horizontal(|ui| self.show_buttons(ui, verb, obstacle))
            .inner;
        let mut is_entered =
            std::mem::take(&mut self.is_entered_early) || widgets::is_entered(&field);
        if is_entered && self.text != known_text {
            // The caller has yet to see this text, and to find out whether that file exists.
            self.is_entered_early = true;
            is_entered = false;
            ui.ctx().request_repaint();
        }
        if is_entered {
            // If the path is no good, the person goes on typing.
            field.request_focus();
            self.warned_of = self.would_replace.then(|| self.text.clone());
        }
        is_clicked || (is_entered && obstacle.is_none() && (is_warned || !self.would_replace))
    }

    fn show_field(&mut self, ui: &mut Ui, name: &str) -> Response {
        let offers = self.offers(ui.ctx());
        let label = ui.weak(name);
        let edit = TextEdit::singleline(&mut self.text)
            // What is drawn above it comes and goes, and must not take its focus along.
            .id(egui::Id::unique("path"))
            .font(MONO)
            .hint_text("~/ is your home folder, and Tab completes")
            .margin(6)
            .desired_width(f32::INFINITY)
            .lock_focus(!offers.is_empty());
        let field = ui.add(edit).labelled_by(label.id);
        if is_first_sight(ui, &mut self.has_been_seen) {
            layout::focus_at_end(&field, &self.text);
        }
        if field.changed() {
            self.is_edited = true;
            self.problem = None;
            ui.ctx().request_repaint();
        }

        let completes = field.has_focus()
            && !offers.is_empty()
            && ui.input_mut(|it| it.consume_key(Modifiers::NONE, Key::Tab));
        let mut chosen = ui.horizontal_wrapped(|ui| show_offers(ui, &offers)).inner;
        if completes {
            chosen = typed_path::common_start(&offers);
        }
        if let Some(chosen) = chosen {
            self.text = chosen.to_owned();
            layout::focus_at_end(&field, &self.text);
        }
        field
    }

    fn offers(&mut self, ctx: &Context) -> Vec<String> {
        if !self.is_edited {
            return Vec::new();
        }
        self.offers.update(ctx, &self.text, || {
            let typed = self.text.clone();
            move || typed_path::completions(&typed)
        });
        self.offers
            .value_of(&self.text)
            .cloned()
            .unwrap_or_default()
    }

    /// Returns whether the button that says `verb` was clicked.
    fn show_buttons(&mut self, ui: &mut Ui, verb: &str, obstacle: Option<&str>) -> bool {
        let is_clicked = widgets::button_unless(ui, verb, obstacle);
        let is_picking = self
            .picking
            .as_ref()
            .map(|_| "The system's file chooser is open.");
        if widgets::button_unless(ui, "Browse…", is_picking) {
            self.browse(ui.ctx());
        }
        if ui.button("Cancel").clicked() {
            ui.close();
        }
        is_clicked
    }

    fn browse(&mut self, ctx: &Context) {
        let name = self
            .path()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let picker = self.picker;
        self.picking = Some(Task::spawn(ctx, move || {
            let began = Instant::now();
            let picked = picker(FileDialog::new().set_file_name(name));
            ensure!(
                picked.is_some() || began.elapsed() > QUICKEST_CANCEL,
                "No file chooser opened. On Linux, it takes xdg-desktop-portal or zenity. Type the path instead."
            );
            Ok(picked)
        }));
    }
}

/// The last names of the offers. Returns the offer that was clicked, if any.
fn show_offers<'a>(ui: &mut Ui, offers: &'a [String]) -> Option<&'a str> {
    let mut clicked = None;
    for offer in offers.iter().take(MOST_OFFERS) {
        let name = std::path::Path::new(offer).file_name().unwrap_or_default();
        let label = mono(text::clip(name.as_encoded_bytes(), MOST_NAME_BYTES));
        if ui
            .add(egui::Button::new(label).sense(egui::Sense::CLICK))
            .clicked()
        {
            clicked = Some(offer.as_str());
        }
    }
    if offers.len() > MOST_OFFERS {
        ui.weak(format!("and {} more", offers.len() - MOST_OFFERS));
    }
    clicked
}
