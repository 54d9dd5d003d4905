//! Pages, cards and the fields of forms.

use egui::text::{CCursor, CCursorRange};
use egui::{
    Align, Button, Context, Frame, Id, Key, Layout, Margin, Response, ScrollArea, TextEdit, Ui,
    vec2,
};

use super::commands;
use super::theme::{MONO, palette};

/// The widest that a page of prose gets, so that its lines stay easy to read.
pub const PROSE_WIDTH: f32 = 680.0;

/// How far each key moves a page's contents down.
const SCROLL_KEYS: [(Key, f32); 4] = [
    (Key::PageDown, -400.0),
    (Key::PageUp, 400.0),
    (Key::ArrowDown, -40.0),
    (Key::ArrowUp, 40.0),
];

/// A page that scrolls, with room around it. Its position is remembered under `name`.
pub fn page(ui: &mut Ui, name: &str, contents: impl FnOnce(&mut Ui)) {
    let area = ScrollArea::vertical().id_salt(name).auto_shrink(false);
    area.show(ui, |ui| {
        scroll_by_keys(ui);
        Frame::new().inner_margin(14).show(ui, contents);
    });
}

fn scroll_by_keys(ui: &Ui) {
    if !commands::keys_are_free(ui.ctx()) {
        return;
    }
    for (key, distance) in SCROLL_KEYS {
        if commands::is_pressed(ui, key) {
            ui.scroll_with_delta(vec2(0.0, distance));
        }
    }
}

/// The frame of a box that stands out from a page.
pub fn card(ui: &Ui) -> Frame {
    let palette = palette(ui);
    Frame::new()
        .fill(palette.panel)
        .stroke(palette.outline())
        .corner_radius(6)
        .inner_margin(12)
}

/// The frame of a band of controls, with this much room above and below them.
pub fn toolbar(ui: &Ui, padding: i8) -> Frame {
    Frame::new()
        .fill(palette(ui).panel)
        .inner_margin(Margin::symmetric(8, padding))
}

/// Fills the rest of a line from its right end.
pub fn right_to_left<T>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> T) -> T {
    ui.with_layout(Layout::right_to_left(Align::Center), contents)
        .inner
}

/// Fills the rest of a line from its left end, within [`right_to_left`].
pub fn left_to_right<T>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> T) -> T {
    ui.with_layout(Layout::left_to_right(Align::Center), contents)
        .inner
}

/// A one-line field under its name. `hint` is shown while it is empty.
pub fn field(ui: &mut Ui, name: &str, hint: &str, text: &mut String) -> Response {
    named_field(ui, name, hint, TextEdit::singleline(text))
}

/// Like [`field`], for several lines.
pub fn lines_field(ui: &mut Ui, name: &str, hint: &str, text: &mut String) -> Response {
    named_field(ui, name, hint, TextEdit::multiline(text).desired_rows(2))
}

fn named_field(ui: &mut Ui, name: &str, hint: &str, edit: TextEdit) -> Response {
    let label = ui.weak(name);
    let edit = edit
        .font(MONO)
        .hint_text(hint.to_owned())
        .margin(6)
        .desired_width(f32::INFINITY);
    ui.add(edit).labelled_by(label.id)
}

/// Whether Enter has just been pressed in this field.
pub fn is_entered(field: &Response) -> bool {
    field.lost_focus() && field.ctx.input(|input| input.key_pressed(Key::Enter))
}

/// A button that, while there is an `obstacle`, is greyed out and says what that is.
pub fn button_unless(ui: &mut Ui, label: &str, obstacle: Option<&str>) -> bool {
    let button = ui.add_enabled(obstacle.is_none(), Button::new(label));
    button
        .on_disabled_hover_text(obstacle.unwrap_or_default())
        .clicked()
}

fn set_cursor(ctx: &Context, field: Id, range: CCursorRange) {
    let mut state = TextEdit::load_state(ctx, field).unwrap_or_default();
    state.cursor.set_char_range(Some(range));
    state.store(ctx, field);
}

/// Gives a field the keyboard, with its cursor after all of `text`.
pub fn focus_at_end(field: &Response, text: &str) {
    let end = CCursor::new(text.chars().count());
    set_cursor(&field.ctx, field.id, CCursorRange::one(end));
    field.request_focus();
}

/// Gives a field the keyboard, with all of `text` selected so that typing replaces it.
pub fn focus_on_all(field: &Response, text: &str) {
    let end = CCursor::new(text.chars().count());
    set_cursor(
        &field.ctx,
        field.id,
        CCursorRange::two(CCursor::new(0), end),
    );
    field.request_focus();
}
