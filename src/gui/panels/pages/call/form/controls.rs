//! The controls for one value of a form. A value of `None` is left out of the arguments.

use egui::containers::menu::MenuButton;
use egui::{
    Button, ComboBox, Key, KeyboardShortcut, Label, Modifiers, Response, RichText, Sense, TextEdit,
    Ui,
};

use crate::base::text;
use crate::gui::widgets::layout;
use crate::gui::widgets::theme::MONO;
use crate::protocol::draft::Draft;
use crate::protocol::input::{Choice, Input, Kind};
use crate::protocol::json::{Json, Type};

const MOST_VALUE_BYTES: usize = 80;
/// Enter alone sends the form.
const NEW_LINE: KeyboardShortcut = KeyboardShortcut::new(Modifiers::SHIFT, Key::Enter);

/// What happened in a field for text.
#[derive(Default)]
pub struct Edited {
    /// It was entered, or its text changed.
    pub is_typed_in: bool,
    /// It has the keyboard.
    pub has_keys: bool,
    /// The field with its text, unless it is a control of another kind.
    pub field: Option<(Response, String)>,
}

/// How the text of a field stands for its value.
#[derive(Clone, Copy)]
enum Notation {
    /// It is the string.
    Text,
    /// It is a number. What is none is a string, which the schema then marks.
    Number,
    /// It is JSON. What is none is a string.
    Json,
}

/// Draws the one control that suits a value. One that the schema did not expect is shown as JSON.
pub fn single(
    ui: &mut Ui,
    name: &str,
    input: &Input,
    kind: &Kind,
    value: &mut Option<Draft>,
) -> Edited {
    let is_unset = value.as_ref().is_none_or(Draft::is_null);
    let is_text = is_unset || matches!(value, Some(Draft::Text(_)));
    let is_flag = [true, false].iter().any(|&it| *value == Some(it.into()));
    let notation = match kind {
        Kind::Choice(choices) => {
            choose(ui, name, input, choices, value);
            return Edited::default();
        }
        Kind::Boolean if is_unset || is_flag => {
            flag(ui, name, input, value);
            return Edited::default();
        }
        Kind::Text if is_text => Notation::Text,
        Kind::Integer | Kind::Number => Notation::Number,
        _ => Notation::Json,
    };
    typed(ui, name, input, notation, value)
}

fn typed(
    ui: &mut Ui,
    name: &str,
    input: &Input,
    notation: Notation,
    value: &mut Option<Draft>,
) -> Edited {
    let mut words = value
        .as_ref()
        .map_or(String::new(), |it| notation.write(it));
    let hint = match (describe_unset(input, value), notation) {
        (hint, Notation::Json) if value.is_none() => format!("JSON or text; {hint}"),
        (hint, _) => hint,
    };
    let edit = TextEdit::multiline(&mut words)
        .id_salt("value")
        .font(MONO)
        .hint_text(hint)
        .return_key(NEW_LINE)
        .margin(5)
        .desired_rows(1)
        .desired_width(f32::INFINITY);
    let field = ui.add(edit).accessible_name(name);
    if field.changed() {
        *value = (!words.is_empty()).then(|| notation.read(words.clone()));
    }
    Edited {
        is_typed_in: field.changed() || field.gained_focus(),
        has_keys: field.has_focus(),
        field: Some((field, words)),
    }
}

impl Notation {
    /// What [`Self::read`] made of a text is written as that same text, so typing is not disturbed.
    fn write(self, value: &Draft) -> String {
        match (self, value) {
            (Self::Text | Self::Number, _) if value.is_null() => String::new(),
            (_, Draft::Literal(json)) => json.clone(),
            (_, Draft::Text(words)) if self.read(words.clone()) == *value => words.clone(),
            _ => value.to_string(),
        }
    }

    fn read(self, words: String) -> Draft {
        let kind = || Json::parse(&*words).map(|json| json.root().kind());
        let is_literal = match self {
            Self::Text => false,
            Self::Number => kind() == Some(Type::Number),
            Self::Json => kind().is_some(),
        };
        if is_literal {
            Draft::Literal(words)
        } else {
            Draft::Text(words)
        }
    }
}

/// What a field that shows nothing stands for.
fn describe_unset(input: &Input, value: &Option<Draft>) -> String {
    match (value, input.default()) {
        (Some(value), _) if value.is_null() => "null".to_owned(),
        (Some(_), _) => "an empty text".to_owned(),
        (None, Some(default)) => {
            let default = text::clip(default.to_string(), MOST_VALUE_BYTES);
            format!("left out; the default is {default}")
        }
        (None, None) => "left out".to_owned(),
    }
}

fn flag(ui: &mut Ui, name: &str, input: &Input, value: &mut Option<Draft>) {
    ui.horizontal(|ui| {
        for flag in [true, false] {
            let is_chosen = *value == Some(flag.into());
            let radio = ui.radio(is_chosen, flag.to_string());
            if radio.accessible_name(format!("{name}: {flag}")).clicked() {
                *value = Some(flag.into());
            }
        }
        if value.as_ref().is_none_or(Draft::is_null) {
            ui.weak(describe_unset(input, value));
        }
    });
}

fn choose(ui: &mut Ui, name: &str, input: &Input, choices: &[Choice], value: &mut Option<Draft>) {
    let shown = match &*value {
        Some(value) => {
            let chosen = choices.iter().find(|choice| choice.value == *value);
            let other = || text::clip(value.to_string(), MOST_VALUE_BYTES);
            RichText::new(chosen.map_or_else(other, describe_choice))
        }
        None => RichText::new(describe_unset(input, value)).weak(),
    };
    let menu = ComboBox::from_id_salt("choices")
        .selected_text(shown)
        .truncate()
        .width(ui.available_width());
    let shown = menu.show_ui(ui, |ui| {
        for choice in choices {
            ui.selectable_value(value, Some(choice.value.clone()), describe_choice(choice));
        }
    });
    shown.response.accessible_name(format!("Choose {name}"));
}

fn describe_choice(choice: &Choice) -> String {
    let value = text::clip(choice.value.as_typed(), MOST_VALUE_BYTES);
    match &choice.title {
        Some(title) => format!("{} ({value})", text::clip(title, MOST_VALUE_BYTES)),
        None => value,
    }
}

/// Stands in for an object or a list that is left out or null.
pub fn unset_container(ui: &mut Ui, name: &str, input: &Input, value: &mut Option<Draft>) {
    ui.horizontal(|ui| {
        let button = ui.button("Fill in");
        ui.add(Label::new(RichText::new(describe_unset(input, value)).weak()).truncate());
        if button.accessible_name(format!("Fill in {name}")).clicked() {
            let mut start = input.starting_value();
            if let (Kind::List(item), Draft::List(items)) = (input.kind(), &mut start)
                && items.is_empty()
            {
                items.push(item.starting_value());
            }
            *value = Some(start);
        }
    });
}

/// The menu of the values that cannot be typed.
pub fn menu(ui: &mut Ui, name: &str, input: &Input, value: &mut Option<Draft>) {
    let mut others = vec![("Leave it out", None)];
    if let Some(default) = input.default() {
        others.push(("Send its default", Some(default)));
    }
    if matches!(input.kind(), Kind::Text) {
        others.push(("Send an empty text", Some("".into())));
    }
    others.push(("Send null", Some(Draft::null())));
    // Tab goes from field to field. From the keyboard, these values are written in the JSON.
    let button = Button::new("…").small().sense(Sense::CLICK);
    let (button, _) = MenuButton::from_button(button).ui(ui, |ui| {
        for (label, other) in others {
            if ui.add(Button::selectable(*value == other, label)).clicked() {
                *value = other;
            }
        }
    });
    button.accessible_name(format!("More for {name}"));
}

/// The type and the limits of a value, in what is left of the line.
pub fn type_label(ui: &mut Ui, kind: &str, limits: &str) {
    let words = match limits {
        "" => kind.to_owned(),
        _ => format!("{kind}, {limits}"),
    };
    let label = Label::new(RichText::new(words).small().weak()).truncate();
    layout::left_to_right(ui, |ui| ui.add(label));
}
