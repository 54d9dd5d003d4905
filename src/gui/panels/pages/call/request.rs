//! The column in which a call is written, saved and sent.

use std::path::Path;

use anyhow::{Result, anyhow};
use egui::{Button, Panel, TextEdit, Ui};

use super::form;
use crate::analysis::query::catalog::Category;
use crate::base::text;
use crate::gui::model::action::Command;
use crate::gui::model::calling::connection::Phase;
use crate::gui::model::calling::saved::SavedCalls;
use crate::gui::model::calling::{Calling, Item};
use crate::gui::widgets::{self, commands, layout, mono, palette, readable};
use crate::live::client::caller::Callable;
use crate::output::calling::command::{self, Shell};
use crate::output::calling::signature;
use crate::protocol::draft::Draft;

const MOST_NAME_BYTES: usize = 200;
const MOST_TITLE_BYTES: usize = 40;
/// A longer description is folded, so that the form stays in sight.
const LONGEST_OPEN_DESCRIPTION: usize = 500;
const TITLE_FIELD_WIDTH: f32 = 140.0;

/// The state of the column.
pub struct RequestPanel {
    saved: SavedCalls,
    /// The title under which the form is saved next.
    title: String,
    /// The command that was last copied, and whose it is.
    copied: Option<(Item, String)>,
}

impl RequestPanel {
    /// A column whose saved calls are in `home`.
    pub fn new(home: &Path) -> Self {
        Self {
            saved: SavedCalls::load(home),
            title: String::new(),
            copied: None,
        }
    }

    /// Fills `ui` with an item's form.
    pub fn show(&mut self, ui: &mut Ui, calling: &mut Calling, item: &Item) {
        let callable = calling.callable(item);
        Panel::bottom("send")
            .frame(layout::toolbar(ui, 8))
            .show(ui, |ui| {
                // What comes and goes is on top, so that the buttons stay where they are.
                self.show_remarks(ui, calling, item);
                if item.category != Category::Resources {
                    self.show_saved(ui, calling, item);
                }
                self.show_buttons(ui, calling, item, &callable);
            });
        ui.push_id(item, |ui| {
            widgets::page(ui, "request", |ui| {
                show_heading(ui, calling, item, &callable);
                // A resource takes no arguments.
                if item.category != Category::Resources {
                    show_form(ui, calling, item, &callable);
                }
                ui.collapsing("Definition", |ui| {
                    widgets::code(ui, mono(readable(&callable.definition.root().pretty())));
                });
            });
        });
    }

    fn show_buttons(&mut self, ui: &mut Ui, calling: &mut Calling, item: &Item, of: &Callable) {
        let editor = calling.editor(item);
        let is_json = editor.text_error.is_none();
        let misfits = editor.misfits.len();
        let is_up = calling.connection.iter().any(|it| it.phase == Phase::Open);
        let ctx = ui.ctx().clone();
        ui.horizontal_wrapped(|ui| {
            let mut button = |label: &str, is_first: bool, hint: String| {
                ui.add_enabled(is_json, Button::new(label).selected(is_first))
                    .on_hover_text(hint)
                    .on_disabled_hover_text("The JSON is not valid.")
                    .clicked()
            };
            let label = if misfits == 0 { "Send" } else { "Send anyway" };
            let keys = |command| commands::keys(&ctx, command);
            if is_up && button(label, true, keys(Command::SendCall)) {
                calling.send();
            }
            if button("Restart and send", !is_up, keys(Command::RestartAndSend)) {
                calling.restart_and_send();
            }
            let hint = "Copies the command that does this in a terminal".to_owned();
            if button("Copy as tapline call", false, hint) {
                calling.problem = self.copy(&ctx, calling, item, of).err();
            }
        });
    }

    fn show_remarks(&mut self, ui: &mut Ui, calling: &mut Calling, item: &Item) {
        let misfits = calling.editor(item).misfits.len();
        if misfits > 0 {
            let fields = text::plural(misfits, "field");
            let words = format!("⚠ The schema is not met in {fields}.");
            ui.colored_label(palette(ui).warning, words);
        }
        if let Some(problem) = &calling.problem {
            widgets::problem(ui, problem);
        }
        self.show_copied(ui, item);
    }

    fn copy(
        &mut self,
        ctx: &egui::Context,
        calling: &mut Calling,
        item: &Item,
        callable: &Callable,
    ) -> Result<()> {
        let arguments = calling.editor(item).arguments_to_send()?;
        let server = calling.connection.iter().flat_map(|it| it.choice.words());
        let server: Vec<String> = server.collect();
        let line = command::line(callable, &arguments, &server, Shell::HERE)?;
        ctx.copy_text(line.clone());
        self.copied = Some((item.clone(), line));
        Ok(())
    }

    /// Shows what went to the clipboard, until the next click or key.
    fn show_copied(&mut self, ui: &mut Ui, item: &Item) {
        let Some((_, line)) = self.copied.as_ref().filter(|(of, _)| of == item) else {
            return;
        };
        ui.label(mono(format!("Copied: {}", text::clip(line, 2 * MOST_NAME_BYTES))).weak());
        let moves_on = ui.input(|input| input.pointer.any_pressed() || !input.keys_down.is_empty());
        if moves_on && !ui.input(|input| input.pointer.any_click()) {
            self.copied = None;
        }
    }

    fn show_saved(&mut self, ui: &mut Ui, calling: &mut Calling, item: &Item) {
        let server = calling.connection.as_ref().map(|it| it.name.clone());
        let server = server.unwrap_or_default();
        ui.horizontal_wrapped(|ui| {
            for call in self.saved.of(&server, item) {
                let title = text::clip(&call.title, MOST_TITLE_BYTES);
                let button = ui.button(format!("★ {title}"));
                if button.on_hover_text(readable(&call.arguments)).clicked() {
                    match Draft::parse_object(&call.arguments) {
                        Ok(arguments) => calling.fill(item, arguments),
                        Err(error) => calling.problem = Some(anyhow!("{title}: {error}")),
                    }
                    self.title = call.title;
                }
            }
            self.show_saving(ui, calling, &server, item);
        });
        if let Some(problem) = &self.saved.problem {
            widgets::problem(ui, problem);
        }
    }

    fn show_saving(&mut self, ui: &mut Ui, calling: &mut Calling, server: &str, item: &Item) {
        let edit = TextEdit::singleline(&mut self.title)
            .hint_text("a title")
            .desired_width(TITLE_FIELD_WIDTH);
        let field = ui.add(edit).accessible_name("Title of the saved call");
        let title = self.title.trim();
        let saved = self.saved.of(server, item);
        let is_known = saved.iter().any(|call| call.title == title);
        let label = if is_known {
            "Replace the saved call"
        } else {
            "Save this call"
        };
        let save = ui.add_enabled(!title.is_empty(), Button::new(label));
        let is_entered = widgets::is_entered(&field) && !title.is_empty();
        if save.on_disabled_hover_text("Give it a title.").clicked() || is_entered {
            let arguments = calling.editor(item).arguments_to_send();
            let saved = arguments.and_then(|it| self.saved.save(server, item, title, &it));
            calling.problem = saved.err();
        }
        if is_known && ui.button("Delete it").clicked() {
            calling.problem = self.saved.delete(server, item, title).err();
        }
    }
}

fn show_heading(ui: &mut Ui, calling: &Calling, item: &Item, callable: &Callable) {
    ui.heading(text::clip(&item.name, MOST_NAME_BYTES));
    let mut facts = vec![item.category.noun()];
    facts.extend(signature::hints(callable));
    let is_unlisted = calling
        .connection
        .iter()
        .any(|connection| connection.has_listed(item.category) && connection.find(item).is_none());
    if is_unlisted {
        facts.push("not in the server's list");
    }
    ui.weak(facts.join(" · "));
    let description = readable(&callable.description());
    if description.len() > LONGEST_OPEN_DESCRIPTION {
        ui.collapsing("Description", |ui| ui.label(description));
    } else if !description.is_empty() {
        ui.label(description);
    }
    ui.add_space(6.0);
}

fn show_form(ui: &mut Ui, calling: &mut Calling, item: &Item, callable: &Callable) {
    let suggestions = calling.connection.as_ref().and_then(|connection| {
        let (field, values) = connection.completions.of(callable)?;
        Some((field.to_owned(), values.to_vec()))
    });
    let suggestions = suggestions.as_ref().map(|(field, it)| (&**field, &**it));
    let editor = calling.editor(item);
    let done = form::show(ui, editor, suggestions);
    // Until the server has listed the item, its form may still change.
    let is_listed = calling.has_listed(item.category);
    if is_listed
        && std::mem::take(&mut calling.wants_focus)
        && let Some((field, words)) = &done.first_field
    {
        layout::focus_on_all(field, words);
    }
    if let Some(field) = done.typed_in {
        let arguments = calling.editor(item).arguments.clone();
        if let Some(connection) = &mut calling.connection {
            connection.complete(callable, &field, &arguments);
        }
    }
    if done.is_submitted {
        calling.send();
    }
}
