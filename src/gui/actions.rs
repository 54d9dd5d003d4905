//! All that a person can ask of the window. Menus, shortcuts and the shortcut sheet come from one table.

use std::path::PathBuf;

use egui::{Context, Key, KeyboardShortcut, Modifiers, Ui};

use super::scene::Spot;
use super::settings::Theme;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tab {
    #[default]
    Timeline,
    Calls,
    Findings,
    Server,
    Stats,
    Replay,
    Compare,
}

impl Tab {
    pub const ALL: [Self; 7] = [
        Self::Timeline,
        Self::Calls,
        Self::Findings,
        Self::Server,
        Self::Stats,
        Self::Replay,
        Self::Compare,
    ];
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Page {
    #[default]
    Captures,
    Hosts,
    Doctor,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    OpenDialog,
    Export,
    Page(Page),
    Quit,
    Tab(Tab),
    Filter,
    Clock,
    Follow,
    Sidebar,
    Theme(Theme),
    Zoom(i8),
    Finding(i8),
    Bookmark(i8),
    Capture(i8),
    Pair,
    ToggleBookmark,
    FocusNext,
    InspectorMode,
    Copy,
    FilterBySelection,
    ReplaySelection,
    PlayPause,
    Step(i8),
    Dismiss,
    Shortcuts,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Do(Command),
    Open(Vec<PathBuf>),
    /// Opens a capture beside those that are open, or closes it if it is one of them.
    Toggle(PathBuf),
    CompareWith(PathBuf),
    Select(Spot),
    Deselect,
    /// Selects an event and shows it in the timeline, whatever hides it. The flag asks for its bytes.
    Reveal(Spot, bool),
    AddFilter(String),
    Say(String),
}

const NONE: Modifiers = Modifiers::NONE;
const SHIFT: Modifiers = Modifiers::SHIFT;
const COMMAND: Modifiers = Modifiers::COMMAND;

type Entry = (Command, &'static str, Option<(Modifiers, Key)>);

pub const MENUS: [(&str, &[Entry]); 5] = [
    (
        "File",
        &[
            (
                Command::OpenDialog,
                "Open a capture…",
                Some((COMMAND, Key::O)),
            ),
            (Command::Export, "Export…", Some((COMMAND, Key::E))),
            (
                Command::Page(Page::Hosts),
                "Attach to a host",
                Some((COMMAND, Key::J)),
            ),
            (
                Command::Page(Page::Doctor),
                "Run the doctor",
                Some((COMMAND, Key::D)),
            ),
            (Command::Quit, "Quit", Some((COMMAND, Key::Q))),
        ],
    ),
    (
        "View",
        &[
            (
                Command::Tab(Tab::Timeline),
                "Timeline",
                Some((NONE, Key::Num1)),
            ),
            (Command::Tab(Tab::Calls), "Calls", Some((NONE, Key::Num2))),
            (
                Command::Tab(Tab::Findings),
                "Findings",
                Some((NONE, Key::Num3)),
            ),
            (Command::Tab(Tab::Server), "Server", Some((NONE, Key::Num4))),
            (Command::Tab(Tab::Stats), "Stats", Some((NONE, Key::Num5))),
            (Command::Tab(Tab::Replay), "Replay", Some((NONE, Key::Num6))),
            (
                Command::Tab(Tab::Compare),
                "Compare",
                Some((NONE, Key::Num7)),
            ),
            (
                Command::Clock,
                "Clock or relative time",
                Some((NONE, Key::T)),
            ),
            (Command::Follow, "Follow new events", Some((NONE, Key::L))),
            (
                Command::Sidebar,
                "List of captures",
                Some((COMMAND, Key::B)),
            ),
            (Command::Zoom(1), "Zoom in", Some((COMMAND, Key::Equals))),
            (Command::Zoom(-1), "Zoom out", Some((COMMAND, Key::Minus))),
            (Command::Zoom(0), "Actual size", Some((COMMAND, Key::Num0))),
            (Command::Theme(Theme::System), "Theme of the system", None),
            (Command::Theme(Theme::Light), "Light theme", None),
            (Command::Theme(Theme::Dark), "Dark theme", None),
        ],
    ),
    (
        "Go",
        &[
            (Command::Filter, "Filter", Some((COMMAND, Key::F))),
            // With Shift first: the plain key would match it too.
            (
                Command::Finding(-1),
                "Previous finding",
                Some((SHIFT, Key::N)),
            ),
            (Command::Finding(1), "Next finding", Some((NONE, Key::N))),
            (
                Command::Bookmark(-1),
                "Previous bookmark",
                Some((SHIFT, Key::B)),
            ),
            (Command::Bookmark(1), "Next bookmark", Some((NONE, Key::B))),
            (
                Command::Capture(-1),
                "Previous capture",
                Some((Modifiers::ALT, Key::ArrowUp)),
            ),
            (
                Command::Capture(1),
                "Next capture",
                Some((Modifiers::ALT, Key::ArrowDown)),
            ),
            (
                Command::PlayPause,
                "Play or pause",
                Some((NONE, Key::Space)),
            ),
            (Command::Step(-1), "Step back", Some((NONE, Key::Comma))),
            (Command::Step(1), "Step forward", Some((NONE, Key::Period))),
            (
                Command::Dismiss,
                "Clear the range, then the selection",
                Some((NONE, Key::Escape)),
            ),
        ],
    ),
    (
        "Event",
        &[
            (
                Command::Pair,
                "Jump to the other half",
                Some((NONE, Key::P)),
            ),
            (
                Command::ToggleBookmark,
                "Set or clear a bookmark",
                Some((NONE, Key::M)),
            ),
            (Command::Copy, "Copy the message", Some((NONE, Key::C))),
            (
                Command::FilterBySelection,
                "Filter by this",
                Some((NONE, Key::F)),
            ),
            (
                Command::ReplaySelection,
                "Edit and send again…",
                Some((NONE, Key::R)),
            ),
            (
                Command::FocusNext,
                "Give the arrow keys to the next pane",
                Some((NONE, Key::I)),
            ),
            (
                Command::InspectorMode,
                "Tree, rendered, raw or hex",
                Some((NONE, Key::V)),
            ),
        ],
    ),
    (
        "Help",
        &[(
            Command::Shortcuts,
            "Keyboard shortcuts",
            Some((NONE, Key::F1)),
        )],
    ),
];

fn entries() -> impl Iterator<Item = &'static Entry> {
    MENUS.iter().flat_map(|(_, entries)| entries.iter())
}

impl Command {
    pub fn label(self) -> &'static str {
        entries()
            .find(|(command, ..)| *command == self)
            .map_or("", |(_, label, _)| label)
    }

    pub fn keys(self, ctx: &Context) -> String {
        let shortcut = entries()
            .find(|(command, ..)| *command == self)
            .and_then(|(.., shortcut)| *shortcut);
        shortcut
            .map(|(modifiers, key)| ctx.format_shortcut(&KeyboardShortcut::new(modifiers, key)))
            .unwrap_or_default()
    }

    pub fn menu_item(self, ui: &mut Ui, actions: &mut Vec<Action>) {
        if ui
            .add(egui::Button::new(self.label()).shortcut_text(self.keys(ui.ctx())))
            .clicked()
        {
            actions.push(Action::Do(self));
            ui.close();
        }
    }
}

/// Whether plain keys are free, and not a text field's, a focused control's or a menu's.
pub fn keys_are_free(ctx: &Context) -> bool {
    ctx.memory(|memory| memory.focused().is_none() && memory.top_modal_layer().is_none())
        && !ctx.any_popup_open()
}

pub fn pressed(ctx: &Context) -> Vec<Action> {
    let (is_free, is_typing) = (keys_are_free(ctx), ctx.text_edit_focused());
    let applies = |modifiers: Modifiers, key| match key {
        _ if modifiers.command => true,
        Key::Space | Key::Escape => is_free,
        _ => !is_typing,
    };
    let aliases: [Entry; 3] = [
        (Command::Shortcuts, "", Some((NONE, Key::Questionmark))),
        (Command::Filter, "", Some((NONE, Key::Slash))),
        (Command::Zoom(1), "", Some((COMMAND, Key::Plus))),
    ];
    let is_pressed = |(modifiers, key)| {
        applies(modifiers, key) && ctx.input_mut(|input| input.consume_key(modifiers, key))
    };
    let all = entries().copied().chain(aliases);
    all.filter(|(.., shortcut)| shortcut.is_some_and(is_pressed))
        .map(|(command, ..)| Action::Do(command))
        .collect()
}
