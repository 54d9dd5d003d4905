//! The menus, and the buttons beside them that go to each page.

use egui::{Button, MenuBar, Panel, Ui};
use strum::VariantArray;

use crate::base::text;
use crate::gui::model::action::{Action, Command, Page};
use crate::gui::model::settings::Settings;
use crate::gui::widgets::commands::{self, Menu};
use crate::gui::widgets::right_to_left;

const MOST_NAME_CHARACTERS: usize = 60;

/// Draws the bar at the top of `ui`. `page` is the one that is shown.
pub fn show(ui: &mut Ui, page: Page, settings: &Settings, actions: &mut Vec<Action>) {
    Panel::top("menus").show(ui, |ui| {
        MenuBar::new().ui(ui, |ui| {
            for &menu in Menu::VARIANTS {
                ui.menu_button(menu.to_string(), |ui| {
                    show_menu(ui, menu, settings, actions)
                });
            }
            right_to_left(ui, |ui| show_page_buttons(ui, page, actions));
        })
    });
}

fn show_menu(ui: &mut Ui, menu: Menu, settings: &Settings, actions: &mut Vec<Action>) {
    for command in menu.commands() {
        let is_on = command == Command::SetTheme(settings.theme);
        commands::menu_item(ui, command, is_on, actions);
    }
    if menu == Menu::File {
        show_recent_files(ui, settings, actions);
    }
}

fn show_recent_files(ui: &mut Ui, settings: &Settings, actions: &mut Vec<Action>) {
    let recent = settings.recent();
    if !recent.is_empty() {
        ui.separator();
    }
    for path in recent {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let button = ui.button(text::clip(name, MOST_NAME_CHARACTERS));
        if button.on_hover_text(path.display().to_string()).clicked() {
            actions.push(Action::Open(vec![path]));
        }
    }
}

fn show_page_buttons(ui: &mut Ui, shown: Page, actions: &mut Vec<Action>) {
    // They are laid out from right to left.
    for page in [Page::Doctor, Page::Hosts, Page::Call, Page::Captures] {
        let button = Button::selectable(page == shown, format!("  {page}  "));
        if ui.add(button).accessible_name(page.to_string()).clicked() {
            actions.push(Action::Do(Command::ShowPage(page)));
        }
    }
}
