//! A form that is drawn from a JSON Schema, over a JSON editor for the same value.

mod controls;

use egui::{CollapsingHeader, Key, Modifiers, Response, RichText, TextEdit, Ui};

use self::controls::Edited;
use crate::base::text;
use crate::gui::model::calling::editor::Editor;
use crate::gui::widgets::{self, mono, palette, readable, right_to_left};
use crate::output::calling::signature;
use crate::protocol::draft::Draft;
use crate::protocol::input::{Input, Kind, Property};
use crate::protocol::tool_schema::Misfit;

/// An object or a list with more than this in it is edited as JSON.
const MOST_FIELDS: usize = 200;
/// What nests deeper than this is edited as JSON.
const DEEPEST: usize = 8;
const MOST_NAME_BYTES: usize = 80;
const MOST_SUGGESTIONS: usize = 20;

/// What the person did in a form in this frame.
#[derive(Default)]
pub struct Done {
    /// The outermost field that was entered or typed in.
    pub typed_in: Option<String>,
    /// Enter was pressed in a field.
    pub is_submitted: bool,
    /// The first field that can be typed in, with its text.
    pub first_field: Option<(Response, String)>,
}

/// Draws the form and the editor. `suggestions` are values for the field that they name.
pub fn show(ui: &mut Ui, editor: &mut Editor, suggestions: Option<(&str, &[String])>) -> Done {
    let mut form = Form {
        misfits: &editor.misfits,
        suggestions,
        path: Vec::new(),
        is_changed: false,
        done: Done::default(),
    };
    let properties = Input::of(editor.schema.root()).properties();
    if properties.len() + editor.arguments.members().len() > 2 * MOST_FIELDS {
        ui.weak("There are too many fields for a form, so use the JSON.");
    } else {
        // A change in the form would overwrite text that is only half written.
        ui.add_enabled_ui(editor.text_error.is_none(), |ui| {
            let root = Input::of(editor.schema.root());
            form.show_members(ui, &root, &mut editor.arguments);
            form.show_misfits(ui, false);
        });
    }
    let Form {
        is_changed, done, ..
    } = form;
    if is_changed {
        editor.form_changed();
    }
    show_json(ui, editor);
    done
}

fn show_json(ui: &mut Ui, editor: &mut Editor) {
    ui.add_space(4.0);
    let header = CollapsingHeader::new("As JSON").default_open(true);
    header.show_unindented(ui, |ui| {
        let edit = TextEdit::multiline(&mut editor.text)
            .font(widgets::theme::MONO)
            .desired_rows(3)
            .desired_width(f32::INFINITY);
        if ui.add(edit).accessible_name("JSON").changed() {
            editor.text_changed();
        }
    });
    if let Some(error) = &editor.text_error {
        widgets::problem(ui, error);
        if ui.button("Go back to the last valid JSON").clicked() {
            editor.form_changed();
        }
    }
}

/// One pass over a form's fields.
struct Form<'a> {
    misfits: &'a [Misfit],
    suggestions: Option<(&'a str, &'a [String])>,
    /// The keys and indices that lead to the field that is being drawn.
    path: Vec<String>,
    is_changed: bool,
    done: Done,
}

impl Form<'_> {
    /// Draws a field for each property, and for each other member that the object has.
    fn show_members(&mut self, ui: &mut Ui, input: &Input, object: &mut Draft) {
        // Below the top, a choice between several objects is written as JSON.
        let mut properties = match self.path[..] {
            [] => input.possible_properties(),
            _ => input.properties(),
        };
        for (name, _) in object.members() {
            if !properties.iter().any(|property| property.name == *name) {
                properties.push(Property {
                    name: name.clone(),
                    input: input.member(name),
                    is_required: false,
                });
            }
        }
        for property in &properties {
            let before = object.get(&property.name);
            let mut value = before.cloned();
            self.path.push(property.name.clone());
            ui.push_id(&property.name, |ui| {
                self.show_field(ui, property, &mut value)
            });
            self.path.pop();
            if value.as_ref() != before {
                self.is_changed = true;
                match value {
                    Some(value) => object.set(&property.name, value),
                    None => object.remove(&property.name),
                }
            }
        }
    }

    /// `value` is `None` while the member is left out.
    fn show_field(&mut self, ui: &mut Ui, property: &Property, value: &mut Option<Draft>) {
        let input = &property.input;
        ui.spacing_mut().item_spacing.y = 3.0;
        ui.horizontal(|ui| {
            ui.label(mono(text::clip(&property.name, MOST_NAME_BYTES)).strong());
            if property.is_required {
                let palette = palette(ui);
                let colour = match value {
                    Some(_) => palette.faint,
                    None => palette.error,
                };
                ui.label(RichText::new("required").small().color(colour));
            }
            right_to_left(ui, |ui| {
                controls::menu(ui, &self.name(), input, value);
                controls::type_label(ui, &signature::type_of(input), &signature::limits(input));
            });
        });
        if let Some(description) = input.description() {
            ui.weak(readable(description.trim()));
        }
        self.show_value(ui, input, value);
        self.show_suggestions(ui, value);
        ui.add_space(6.0);
    }

    fn show_value(&mut self, ui: &mut Ui, input: &Input, value: &mut Option<Draft>) {
        let name = self.name();
        let kind = input.kind();
        let has_room = self.path.len() < DEEPEST;
        let is_container = match &kind {
            Kind::Object(properties) => has_room && (1..=MOST_FIELDS).contains(&properties.len()),
            Kind::List(_) => has_room,
            _ => false,
        };
        let is_unset = value.as_ref().is_none_or(Draft::is_null);
        let mut shows_inner_fields = true;
        match (&kind, &mut *value) {
            _ if is_container && is_unset => controls::unset_container(ui, &name, input, value),
            (Kind::Object(_), Some(object @ Draft::Object(_))) if is_container => {
                ui.indent("members", |ui| self.show_members(ui, input, object));
            }
            (Kind::List(item), Some(Draft::List(items)))
                if is_container && items.len() <= MOST_FIELDS =>
            {
                ui.indent("items", |ui| self.show_items(ui, item, items));
            }
            _ => {
                shows_inner_fields = false;
                let edited = controls::single(ui, &name, input, &kind, value);
                self.note(ui, edited);
            }
        }
        self.show_misfits(ui, !shows_inner_fields);
    }

    fn show_items(&mut self, ui: &mut Ui, input: &Input, items: &mut Vec<Draft>) {
        let mut removed = None;
        for (index, item) in items.iter_mut().enumerate() {
            self.path.push(index.to_string());
            ui.push_id(index, |ui| {
                ui.horizontal_top(|ui| {
                    let remove = ui.button("✖").on_hover_text("Remove this item");
                    if remove
                        .accessible_name(format!("Remove {}", self.name()))
                        .clicked()
                    {
                        removed = Some(index);
                    }
                    let mut value = Some(item.clone());
                    ui.vertical(|ui| self.show_value(ui, input, &mut value));
                    // An item cannot be left out, so one that has been emptied stays as text.
                    *item = value.unwrap_or("".into());
                });
            });
            self.path.pop();
        }
        if let Some(index) = removed {
            items.remove(index);
        }
        let add = ui.button("Add an item");
        if add
            .accessible_name(format!("Add an item to {}", self.name()))
            .clicked()
        {
            items.push(input.starting_value());
        }
    }

    fn show_suggestions(&self, ui: &mut Ui, value: &mut Option<Draft>) {
        let Some((field, suggestions)) = self.suggestions else {
            return;
        };
        if self.path != [field] {
            return;
        }
        let typed = value.as_ref().map(Draft::as_typed);
        let others = suggestions.iter().filter(|it| Some(*it) != typed.as_ref());
        ui.horizontal_wrapped(|ui| {
            for suggestion in others.take(MOST_SUGGESTIONS) {
                if ui
                    .button(mono(text::clip(suggestion, MOST_NAME_BYTES)))
                    .clicked()
                {
                    *value = Some(suggestion.as_str().into());
                }
            }
        });
    }

    /// Says why the present field breaks the schema and, with `has_inner`, why anything in it does.
    fn show_misfits(&self, ui: &mut Ui, has_inner: bool) {
        for misfit in self.misfits {
            match misfit.path.strip_prefix(&self.path[..]) {
                // The word "required" is red by then.
                Some([]) if misfit.is_missing => {}
                Some([]) => widgets::problem(ui, &misfit.reason),
                Some(inner) if has_inner => {
                    widgets::problem(ui, format!("{}: {}", inner.join("."), misfit.reason))
                }
                _ => {}
            }
        }
    }

    fn note(&mut self, ui: &mut Ui, edited: Edited) {
        self.done.first_field = self.done.first_field.take().or(edited.field);
        if edited.is_typed_in {
            self.done.typed_in = self.path.first().cloned();
        }
        if edited.has_keys && !ui.input(|input| input.modifiers.any()) {
            let is_entered = ui.input_mut(|input| input.consume_key(Modifiers::NONE, Key::Enter));
            self.done.is_submitted |= is_entered;
        }
    }

    /// What the present field is called for a screen reader, such as `address.city`.
    fn name(&self) -> String {
        text::printable(self.path.join("."))
    }
}
