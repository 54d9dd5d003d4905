//! A window with no display, which a test uses as a person with a screen reader would.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use egui::accesskit::Toggled;
use egui::{Event, Key, Modifiers, OutputCommand, Rect, Role, Ui, ViewportCommand};
use egui_kittest::kittest::{NodeT, Queryable};
use egui_kittest::{Harness, Node};
use tempfile::TempDir;

use crate::base::platform::Parent;
use crate::capture::{Destination, Header, Recorder};
use crate::gui::App;

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(30);
/// Enough for input to become an action, and for that to be carried out and drawn.
const FRAMES_TO_SETTLE: usize = 3;

const SIZE: [f32; 2] = [1024.0, 700.0];
/// What lies this near to the foot of the window may be hidden by a bar of buttons.
const HEIGHT_OF_BOTTOM_BAR: f32 = 140.0;

/// The window under test, with a home of its own.
pub struct Window {
    harness: Harness<'static, Option<App>>,
    home: TempDir,
    /// What was last copied.
    pub clipboard: String,
    /// What the window's frame says.
    pub title: String,
}

/// The path of one of the project's example captures.
pub fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("captures")
        .join(name)
}

fn start_app(home: &Path, captures: Vec<PathBuf>) -> Harness<'static, Option<App>> {
    let home = home.to_owned();
    // Fonts take effect a frame after they are set, so the first frame only makes the app.
    let frame = move |ui: &mut Ui, app: &mut Option<App>| match app {
        Some(app) => app.show(ui),
        None => *app = Some(App::new(ui.ctx(), home.clone(), captures.clone())),
    };
    Harness::builder()
        .with_size(SIZE)
        .with_max_steps(1000)
        .build_ui_state(frame, None)
}

impl Window {
    fn new(harness: Harness<'static, Option<App>>, home: TempDir) -> Self {
        Self {
            harness,
            home,
            clipboard: String::new(),
            title: String::new(),
        }
    }

    /// A window on these captures, with an empty store.
    pub fn on(captures: Vec<PathBuf>) -> Self {
        let home = tempfile::tempdir().unwrap();
        Self::new(start_app(home.path(), captures), home)
    }

    /// A window with no capture yet.
    pub fn empty() -> Self {
        Self::on(Vec::new())
    }

    /// A window that has read the example in which a reply is lost.
    pub fn on_example() -> Self {
        let mut window = Self::on(vec![example("glued-reply.jsonl")]);
        window.see("25 events");
        window
    }

    /// A window that shows one page, with no app around it.
    pub fn of_page(home: TempDir, mut show: impl FnMut(&mut Ui) + 'static) -> Self {
        let harness = Harness::builder().build_ui_state(move |ui, _| show(ui), None);
        Self::new(harness, home)
    }

    /// Where its store and its settings are.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// Closes it, and opens another on the same home.
    pub fn reopen(&mut self) {
        self.harness = start_app(self.home.path(), Vec::new());
    }

    /// Starts a live capture in the store, as if the host "desk" had started this server.
    pub fn record(&self, server: &str) -> Recorder {
        self.record_with(server, |_| {})
    }

    /// The same, with a header that `change` has changed.
    pub fn record_with(&self, server: &str, change: impl FnOnce(&mut Header)) -> Recorder {
        let mut header = Header::new(server.into(), "stdio");
        header.parent = Some(Parent {
            pid: 1,
            name: Some("desk".into()),
        });
        change(&mut header);
        let destination = Destination {
            file: None,
            home: Some(self.home().into()),
        };
        Recorder::create(&destination, &header, None).unwrap()
    }

    /// The control whose name is `words`, or else the first that has them in its name.
    fn find<'a>(&'a self, words: &'a str) -> Option<Node<'a>> {
        let exact = self.harness.query_all_by_label(words).next();
        exact.or_else(|| self.harness.query_all_by_label_contains(words).next())
    }

    /// How many controls have `words` in their names.
    pub fn count(&self, words: &str) -> usize {
        self.harness.query_all_by_label_contains(words).count()
    }

    /// The whole name of the control with these words.
    pub fn name_of(&self, words: &str) -> String {
        let node = self.find(words).unwrap();
        node.accesskit_node().label().or(node.value()).unwrap()
    }

    /// Where the control with these words is.
    pub fn rect_of(&self, words: &str) -> Rect {
        self.find(words).unwrap().rect()
    }

    fn all_names(&self) -> Vec<String> {
        let nodes = self.harness.query_all_by(|_| true);
        nodes
            .filter_map(|node| node.accesskit_node().label().or(node.value()))
            .collect()
    }

    fn settle(&mut self) {
        for _ in 0..FRAMES_TO_SETTLE {
            self.step();
        }
    }

    /// Runs a frame, and does what the desktop would with its output.
    fn step(&mut self) {
        self.harness.step();
        let output = self.harness.output();
        for command in &output.platform_output.commands {
            if let OutputCommand::CopyText(text) = command {
                self.clipboard = text.clone();
            }
        }
        for command in output.viewport_output.values().flat_map(|it| &it.commands) {
            if let ViewportCommand::Title(title) = command {
                self.title = title.clone();
            }
        }
    }

    /// Runs frames until `holds` does. If it never does, fails with `what` and all that is shown.
    #[track_caller]
    pub fn wait_for(&mut self, what: &str, holds: impl Fn(&Self) -> bool) {
        let began = Instant::now();
        self.settle();
        while !holds(self) {
            assert!(
                began.elapsed() < PATIENCE,
                "{what} never came: {:?}",
                self.all_names()
            );
            thread::sleep(Duration::from_millis(10));
            self.step();
        }
    }

    /// Waits until these words are shown.
    #[track_caller]
    pub fn see(&mut self, words: &str) {
        self.wait_for(words, |window| window.find(words).is_some());
    }

    /// Waits until these words are not shown.
    #[track_caller]
    pub fn see_no(&mut self, words: &str) {
        let what = format!("the end of {words}");
        self.wait_for(&what, |window| window.find(words).is_none());
    }

    /// Waits until the row or button with these words is the selected one.
    #[track_caller]
    pub fn see_selected(&mut self, words: &str) {
        self.wait_for(words, |window| window.find(words).is_some_and(is_selected));
    }

    /// Waits for the control with these words, and clicks it.
    #[track_caller]
    pub fn click(&mut self, words: &str) {
        self.see(words);
        if self.rect_of(words).bottom() > SIZE[1] - HEIGHT_OF_BOTTOM_BAR {
            self.find(words).unwrap().scroll_to_me();
            self.settle();
        }
        self.find(words).unwrap().click();
        self.settle();
    }

    /// Opens the menu of the control with these words.
    #[track_caller]
    pub fn right_click(&mut self, words: &str) {
        self.see(words);
        self.find(words).unwrap().click_secondary();
        self.settle();
    }

    /// Types into whatever has the keyboard.
    pub fn type_on(&mut self, text: &str) {
        self.harness.event(Event::Text(text.to_owned()));
        self.settle();
    }

    /// Drags from the middle of the control with these words to its right edge.
    pub fn drag_over_right_half(&mut self, words: &str) {
        let rect = self.rect_of(words);
        self.harness.hover_at(rect.center());
        self.harness.drag_at(rect.center());
        self.harness.hover_at(rect.right_center());
        self.settle();
        self.harness.drop_at(rect.right_center());
    }

    /// Presses a key and lets it go.
    pub fn press(&mut self, key: Key) {
        self.press_with(Modifiers::NONE, key);
    }

    /// Presses a key with Ctrl, or with Command on a Mac.
    pub fn press_with_ctrl(&mut self, key: Key) {
        self.press_with(Modifiers::COMMAND, key);
    }

    /// Presses a key with others held. The harness would run a frame for each event and keep only the
    /// last one's output, so the key goes down in a frame of its own.
    pub fn press_with(&mut self, modifiers: Modifiers, key: Key) {
        for pressed in [true, false] {
            self.harness.event(Event::Key {
                key,
                physical_key: None,
                pressed,
                repeat: false,
                modifiers,
            });
            self.step();
        }
        self.settle();
    }

    /// Replaces the text of the one-line field of this name.
    pub fn type_into(&mut self, field: &str, text: &str) {
        self.replace_text(Role::TextInput, field, text);
    }

    /// The same for a field that hides what is typed.
    #[cfg(unix)]
    pub fn type_secret_into(&mut self, field: &str, text: &str) {
        self.replace_text(Role::PasswordInput, field, text);
    }

    /// Replaces the text of the editor of this name, which has several lines.
    pub fn type_into_editor(&mut self, editor: &str, text: &str) {
        self.replace_text(Role::MultilineTextInput, editor, text);
    }

    /// What the editor of this name holds.
    #[cfg(unix)]
    pub fn text_of(&self, editor: &str) -> String {
        let role = Role::MultilineTextInput;
        let node = self.harness.get_by_role_and_label(role, editor);
        node.value().unwrap_or_default()
    }

    fn replace_text(&mut self, role: Role, name: &str, text: &str) {
        self.see(name);
        self.harness.get_by_role_and_label(role, name).focus();
        self.settle();
        self.press_with_ctrl(Key::A);
        self.harness
            .get_by_role_and_label(role, name)
            .type_text(text);
        self.settle();
    }
}

fn is_selected(node: Node) -> bool {
    let node = node.accesskit_node();
    node.toggled() == Some(Toggled::True) || node.is_selected() == Some(true)
}
