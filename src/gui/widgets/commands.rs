//! The one table of commands that the menus, the keys and the sheet of shortcuts come from.

use egui::{Button, Context, Key, KeyboardShortcut, Modifiers, Popup, Ui};
use strum::{Display, VariantArray};

use crate::gui::model::action::Direction::{Next, Previous};
use crate::gui::model::action::{Action, Command, Page, Tab, Zoom};
use crate::gui::model::settings::Theme;

/// The menus of the menu bar, from left to right.
#[derive(Clone, Copy, PartialEq, Display, VariantArray)]
pub enum Menu {
    /// Opening, exporting and the other pages.
    File,
    /// The tabs, and how the window looks.
    View,
    /// Moving through the open captures.
    Go,
    /// What can be done with the selected event.
    Event,
    /// Calls by hand.
    Connection,
    /// The sheet of shortcuts.
    Help,
}

impl Menu {
    /// Its commands, from top to bottom.
    pub fn commands(self) -> impl Iterator<Item = Command> {
        self.items().iter().map(|item| item.command)
    }

    fn items(self) -> &'static [Item] {
        match self {
            Self::File => FILE,
            Self::View => VIEW,
            Self::Go => GO,
            Self::Event => EVENT,
            Self::Connection => CONNECTION,
            Self::Help => HELP,
        }
    }
}

/// A line of a menu.
struct Item {
    command: Command,
    label: &'static str,
    shortcut: Option<KeyboardShortcut>,
}

const fn item(label: &'static str, command: Command) -> Item {
    Item {
        command,
        label,
        shortcut: None,
    }
}

impl Item {
    const fn keys(self, modifiers: Modifiers, key: Key) -> Self {
        Self {
            shortcut: Some(KeyboardShortcut::new(modifiers, key)),
            ..self
        }
    }

    const fn key(self, key: Key) -> Self {
        self.keys(Modifiers::NONE, key)
    }

    const fn shift(self, key: Key) -> Self {
        self.keys(Modifiers::SHIFT, key)
    }

    const fn alt(self, key: Key) -> Self {
        self.keys(Modifiers::ALT, key)
    }

    /// With Ctrl, or with Command on a Mac.
    const fn ctrl(self, key: Key) -> Self {
        self.keys(Modifiers::COMMAND, key)
    }
}

const FILE: &[Item] = &[
    item("Open a capture…", Command::AskToOpen).ctrl(Key::O),
    item("Export…", Command::AskToExport).ctrl(Key::E),
    item("Limit the store's size…", Command::AskForStoreLimit),
    item("Attach to a host", Command::ShowPage(Page::Hosts)).ctrl(Key::J),
    item("Run the doctor", Command::ShowPage(Page::Doctor)).ctrl(Key::D),
    item("Quit", Command::Quit).ctrl(Key::Q),
];

const VIEW: &[Item] = &[
    item("Timeline", Command::ShowTab(Tab::Timeline)).key(Key::Num1),
    item("Calls", Command::ShowTab(Tab::Calls)).key(Key::Num2),
    item("Findings", Command::ShowTab(Tab::Findings)).key(Key::Num3),
    item("Server", Command::ShowTab(Tab::Server)).key(Key::Num4),
    item("Stats", Command::ShowTab(Tab::Stats)).key(Key::Num5),
    item("Replay", Command::ShowTab(Tab::Replay)).key(Key::Num6),
    item("Compare", Command::ShowTab(Tab::Compare)).key(Key::Num7),
    item("Clock or relative time", Command::ToggleClock).key(Key::T),
    item("Follow new events", Command::ToggleFollow).key(Key::L),
    item("List of captures", Command::ToggleSidebar).ctrl(Key::B),
    item("Inspector fills the window", Command::ToggleFullInspector).key(Key::Z),
    item("Zoom in", Command::Zoom(Zoom::In)).ctrl(Key::Equals),
    item("Zoom out", Command::Zoom(Zoom::Out)).ctrl(Key::Minus),
    item("Actual size", Command::Zoom(Zoom::Reset)).ctrl(Key::Num0),
    item("Theme of the system", Command::SetTheme(Theme::System)),
    item("Light theme", Command::SetTheme(Theme::Light)),
    item("Dark theme", Command::SetTheme(Theme::Dark)),
];

const GO: &[Item] = &[
    item("Filter", Command::FocusFilter).key(Key::Slash),
    item("Find in the message", Command::Find).ctrl(Key::F),
    item("Failed calls", Command::ShowFailedCalls).key(Key::E),
    // A key with Shift must come before the plain key, which matches with Shift held too.
    item("Previous finding", Command::GoToFinding(Previous)).shift(Key::N),
    item("Next finding", Command::GoToFinding(Next)).key(Key::N),
    item("Previous bookmark", Command::GoToBookmark(Previous)).shift(Key::B),
    item("Next bookmark", Command::GoToBookmark(Next)).key(Key::B),
    item("Previous capture", Command::GoToCapture(Previous)).alt(Key::ArrowUp),
    item("Next capture", Command::GoToCapture(Next)).alt(Key::ArrowDown),
    item("Play or pause", Command::PlayPause).key(Key::Space),
    item("Step back", Command::Step(Previous)).key(Key::Comma),
    item("Step forward", Command::Step(Next)).key(Key::Period),
    item("Clear the range, then the selection", Command::Dismiss).key(Key::Escape),
];

const EVENT: &[Item] = &[
    item("Jump to the other half", Command::GoToPair).key(Key::P),
    item("Set or clear a bookmark", Command::ToggleBookmark).key(Key::M),
    item("Copy the request and the response", Command::CopyCall).shift(Key::C),
    item("Copy the message", Command::Copy).key(Key::C),
    item("Copy as tapline call", Command::CopyForTerminal),
    item("Filter by this", Command::FilterBySelection).key(Key::F),
    item("Replay and compare this call…", Command::ReplaySelection).shift(Key::R),
    item("Edit and send again…", Command::CallSelection).key(Key::R),
    item(
        "Give the arrow keys to the next pane",
        Command::FocusNextPane,
    )
    .key(Key::I),
    item("Rendered, tree, raw or hex", Command::NextInspectorMode).key(Key::V),
];

const CONNECTION: &[Item] = &[
    item("Call a server", Command::ShowPage(Page::Call)).ctrl(Key::K),
    item("Restart and send", Command::RestartAndSend)
        .keys(Modifiers::COMMAND.plus(Modifiers::SHIFT), Key::Enter),
    item("Send the form", Command::SendCall).ctrl(Key::Enter),
    item("Restart the server", Command::RestartServer).ctrl(Key::R),
];

const HELP: &[Item] = &[item("Keyboard shortcuts", Command::ShowShortcuts).key(Key::F1)];

/// Second keys for commands of the menus, which are shown nowhere.
const ALIASES: &[Item] = &[
    item("", Command::ShowShortcuts).key(Key::Questionmark),
    item("", Command::CallSelection).key(Key::S),
    item("", Command::Zoom(Zoom::In)).ctrl(Key::Plus),
];

fn menu_items() -> impl Iterator<Item = &'static Item> {
    let menus = Menu::VARIANTS.iter();
    menus.flat_map(|menu| menu.items())
}

fn item_of(command: Command) -> Option<&'static Item> {
    menu_items().find(|item| item.command == command)
}

/// What the menus call a command.
pub fn label(command: Command) -> &'static str {
    item_of(command).map_or("", |item| item.label)
}

/// A command's keys as this system writes them, or nothing if it has none.
pub fn keys(ctx: &Context, command: Command) -> String {
    match item_of(command).and_then(|item| item.shortcut) {
        Some(shortcut) => ctx.format_shortcut(&shortcut),
        None => String::new(),
    }
}

/// Shows a command as a line of the menu that `ui` is in, marked if what it chooses `is_on`.
pub fn menu_item(ui: &mut Ui, command: Command, is_on: bool, actions: &mut Vec<Action>) {
    let button = Button::new(label(command))
        .selected(is_on)
        .shortcut_text(keys(ui.ctx(), command));
    if ui.add(button).clicked() {
        actions.push(Action::Do(command));
        ui.close();
    }
}

/// Shows a command as a button, with its keys as the hint.
pub fn button(ui: &mut Ui, label: &str, command: Command, actions: &mut Vec<Action>) {
    let keys = keys(ui.ctx(), command);
    if ui.button(label).on_hover_text(keys).clicked() {
        actions.push(Action::Do(command));
    }
}

/// Whether plain keys are free, and not a text field's, a focused control's or a menu's.
pub fn keys_are_free(ctx: &Context) -> bool {
    let has_focus = ctx.memory(|memory| memory.focused().is_some());
    let has_dialog = ctx.memory(|memory| memory.top_modal_layer().is_some());
    !has_focus && !has_dialog && !Popup::is_any_open(ctx)
}

/// Whether a key went down in this frame. It is left for others to see too.
pub fn is_pressed(ui: &Ui, key: Key) -> bool {
    ui.input(|input| input.key_pressed(key))
}

/// Which keys are shortcuts in this frame, beside those with Ctrl.
#[derive(Clone, Copy)]
pub struct PlainKeys {
    /// Not on a page that is a form, where a letter that misses its field must do nothing.
    pub are_shortcuts: bool,
    /// [`keys_are_free`] as of the last frame. By now, Escape has already taken the focus from the
    /// field that it was meant for.
    pub were_free: bool,
}

/// Consumes the shortcuts that were pressed in this frame, and adds their commands to `actions`.
pub fn take_shortcuts(ctx: &Context, plain: PlainKeys, actions: &mut Vec<Action>) {
    for item in menu_items().chain(ALIASES) {
        let Some(shortcut) = item.shortcut else {
            continue;
        };
        let is_pressed = is_available(ctx, shortcut, plain)
            && ctx.input_mut(|input| input.consume_key(shortcut.modifiers, shortcut.logical_key));
        if is_pressed {
            actions.push(Action::Do(item.command));
        }
    }
}

/// Whether these keys are a shortcut now, and not input for the control that has the focus.
fn is_available(ctx: &Context, shortcut: KeyboardShortcut, plain: PlainKeys) -> bool {
    if shortcut.modifiers.command {
        return true;
    }
    match shortcut.logical_key {
        Key::F1 => true,
        _ if !plain.are_shortcuts => false,
        // Any focused control takes these: Space presses it, and Escape leaves it.
        Key::Space | Key::Escape => plain.were_free && keys_are_free(ctx),
        _ => !ctx.text_edit_focused(),
    }
}
