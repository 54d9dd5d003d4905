//! The places at which a replay's answers differ, each with the button that ignores it.

use egui::{Button, ScrollArea, Ui};

use crate::analysis::compare::{Place, inside_result};
use crate::base::text;
use crate::gui::model::differences::Ignored;
use crate::gui::widgets::{layout, mono};

const HEIGHT: f32 = 140.0;
const MOST_PATH_BYTES: usize = 120;

/// A click on a place makes it the `chosen` one, or none.
pub fn show(
    ui: &mut Ui,
    places: &[Place],
    chosen: &mut Option<Ignored>,
    ignored: &mut Vec<Ignored>,
) {
    if !ignored.is_empty() {
        ui.horizontal_wrapped(|ui| show_ignored(ui, ignored));
    }
    if places.is_empty() {
        return;
    }
    ui.spacing_mut().item_spacing.y = 2.0;
    let row_height = ui.spacing().interact_size.y;
    let height = HEIGHT.min(places.len() as f32 * (row_height + 2.0));
    let area = ScrollArea::vertical()
        .max_height(height)
        .min_scrolled_height(height);
    area.auto_shrink([false, true])
        .show_rows(ui, row_height, places.len(), |ui, rows| {
            for place in &places[rows] {
                ui.horizontal(|ui| show_place(ui, place, chosen, ignored));
            }
        });
}

fn show_place(
    ui: &mut Ui,
    place: &Place,
    chosen: &mut Option<Ignored>,
    ignored: &mut Vec<Ignored>,
) {
    let name = describe(&Ignored::at(place));
    let hint = match place.only_stamps {
        true => "Ids and times in this text no longer count, for this tool. Its other words do",
        false => "No difference here counts any longer, for this tool",
    };
    let ignore = ui.button("Ignore").on_hover_text(hint);
    if ignore.accessible_name(format!("Ignore {name}")).clicked() {
        ignored.push(Ignored::at(place));
    }
    let is_chosen = chosen.as_ref().is_some_and(|it| it.is(place));
    let words = format!("{:>11}  {name}", text::counted(place.calls.len(), "call"));
    let row = layout::left_to_right(ui, |ui| {
        ui.add(Button::selectable(is_chosen, mono(words)).truncate())
    });
    if row.clicked() {
        *chosen = (!is_chosen).then(|| Ignored::at(place));
    }
    let paths: Vec<String> = place.paths.iter().map(text::printable).collect();
    row.on_hover_text(paths.join("\n")).context_menu(|ui| {
        for path in paths {
            if ui
                .button(format!("Copy {}", text::clip(&path, MOST_PATH_BYTES)))
                .clicked()
            {
                ui.copy_text(path);
            }
        }
    });
}

fn show_ignored(ui: &mut Ui, ignored: &mut Vec<Ignored>) {
    ui.weak("Ignored:");
    ignored.retain(|place| {
        let name = describe(place);
        let button = ui
            .button(mono(format!("{name} ✖")))
            .on_hover_text("Count it again");
        !button
            .accessible_name(format!("Stop ignoring {name}"))
            .clicked()
    });
}

/// Such as `tools/call lookup: .rows[*].at`.
fn describe(place: &Ignored) -> String {
    let path = place.paths.first().map_or("", String::as_str);
    let part = match (inside_result(path), place.only_stamps) {
        ("", true) => "only ids and times in its text".to_owned(),
        ("", false) => "its whole output".to_owned(),
        (inside, true) => format!("only ids and times in {inside}"),
        (inside, false) => inside.to_owned(),
    };
    format!("{}: {}", place.title, text::clip(part, MOST_PATH_BYTES))
}
