//! Drives the window by its accessible names, with no display.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use egui::{Key, Modifiers, Role};
use egui_kittest::kittest::{NodeT, Queryable};
use egui_kittest::{Harness, Node};
use serde_json::json;

use super::App;
use crate::base::platform::Parent;
use crate::capture::{Destination, Header, Recorder, Stream};

struct Window {
    harness: Harness<'static, Option<App>>,
    home: tempfile::TempDir,
}

fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("captures")
        .join(name)
}

fn harness(home: &Path, captures: Vec<PathBuf>) -> Harness<'static, Option<App>> {
    let home = home.to_owned();
    // Fonts take effect a frame after they are set, so the first frame only makes the app.
    let frame = move |ui: &mut egui::Ui, app: &mut Option<App>| match app {
        Some(app) => app.show(ui),
        None => *app = Some(App::new(ui.ctx(), home.clone(), captures.clone())),
    };
    Harness::builder()
        .with_size([1024.0, 700.0])
        .with_max_steps(1000)
        .build_ui_state(frame, None)
}

impl Window {
    fn on(captures: Vec<PathBuf>) -> Self {
        let home = tempfile::tempdir().unwrap();
        Self {
            harness: harness(home.path(), captures),
            home,
        }
    }

    fn on_demo() -> Self {
        let mut window = Self::on(vec![example("glued-reply.jsonl")]);
        window.see("25 events");
        window
    }

    /// A live capture in the store.
    fn record(&self, name: &str) -> Recorder {
        let header = Header {
            parent: Some(Parent {
                pid: 1,
                name: Some("desk".into()),
            }),
            ..Header::new(name.into(), "stdio")
        };
        Recorder::create(
            &Destination {
                file: None,
                home: Some(self.home.path().into()),
            },
            &header,
            None,
        )
        .unwrap()
    }

    fn find<'a>(&'a self, words: &'a str) -> Option<Node<'a>> {
        self.harness
            .query_all_by_label(words)
            .next()
            .or_else(|| self.harness.query_all_by_label_contains(words).next())
    }

    fn labels(&self) -> Vec<String> {
        self.harness
            .query_all_by(|_| true)
            .filter_map(|node| node.accesskit_node().label().or(node.value()))
            .collect()
    }

    #[track_caller]
    fn until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) {
        let began = Instant::now();
        self.harness.run_steps(3);
        while !holds(self) {
            assert!(
                began.elapsed() < Duration::from_secs(30),
                "{what} never came: {:?}",
                self.labels()
            );
            std::thread::sleep(Duration::from_millis(10));
            self.harness.step();
        }
    }

    #[track_caller]
    fn see(&mut self, words: &str) {
        self.until(words, |window| window.find(words).is_some());
    }

    #[track_caller]
    fn miss(&mut self, words: &str) {
        self.until(&format!("the end of {words}"), |window| {
            window.find(words).is_none()
        });
    }

    #[track_caller]
    fn click(&mut self, words: &str) {
        self.see(words);
        self.find(words).unwrap().click();
        self.harness.run_steps(3);
    }

    fn press(&mut self, key: Key) {
        self.harness.key_press(key);
        self.harness.run_steps(3);
    }

    fn type_into(&mut self, field: &str, text: &str) {
        self.see(field);
        self.harness
            .get_by_role_and_label(Role::TextInput, field)
            .focus();
        self.harness.run_steps(2);
        self.harness.key_press_modifiers(Modifiers::COMMAND, Key::A);
        self.harness
            .get_by_role_and_label(Role::TextInput, field)
            .type_text(text);
        self.harness.run_steps(3);
    }

    #[track_caller]
    fn see_selected(&mut self, words: &str) {
        let is_on = |node: Node| {
            node.accesskit_node().toggled() == Some(egui::accesskit::Toggled::True)
                || node.accesskit_node().is_selected() == Some(true)
        };
        self.until(words, |window| window.find(words).is_some_and(is_on));
    }
}

fn exchange(recorder: &Recorder, id: u32, method: &str, result: serde_json::Value) {
    recorder.data(
        Stream::Client,
        format!(
            "{}\n",
            json!({"jsonrpc": "2.0", "id": id, "method": method})
        )
        .as_bytes(),
    );
    recorder.data(
        Stream::Server,
        format!(
            "{}\n",
            json!({"jsonrpc": "2.0", "id": id, "result": result})
        )
        .as_bytes(),
    );
}

#[test]
fn selecting_shows_both_halves_and_jumps_between_them() {
    let mut window = Window::on_demo();
    window.click("Event 4: initialize request");
    window.see("response · event 5");
    window.see("name: \"order-desk\"");
    window.click("Go to the response");
    window.see_selected("Event 5: initialize response ok");
    window.press(Key::ArrowDown);
    window.see_selected("Event 6: notifications/initialized");
    window.press(Key::ArrowUp);
    window.click("result:");
    window.see("result: {");
}

#[test]
fn a_new_capture_appears_and_is_followed_until_a_row_is_chosen() {
    let mut window = Window::on(Vec::new());
    window.see("No captures yet");
    let recorder = window.record("scale");
    window.see("● live");
    (0..200).for_each(|id| exchange(&recorder, id, "weigh", json!(id)));
    window.click("Event 399: weigh");
    recorder.data(Stream::Server, b"oops\n");
    window.see("wrote \"oops\"");
    window.see("Capture scale: error, live");
    window.miss("Event 401");
    window.click("Follow");
    window.see("Event 401: stray oops");
}

#[test]
fn a_finding_leads_to_its_bytes_in_one_click() {
    let mut window = Window::on_demo();
    window.click("Show the cause");
    window.see("stray · event 21");
    window.see_selected("Raw");
    window.click("Hex");
    window.see("72 65 66 75 6e 64");
    window.press(Key::Num3);
    window.click("Filter by this rule");
    window.miss("Event 20:");
    window.press(Key::N);
    window.press(Key::N);
    window.see_selected("Event 2: stray");
}

#[test]
fn the_filter_completes_searches_and_shows_its_error() {
    let mut window = Window::on_demo();
    window.type_into("Filter", "tool:exp");
    window.press(Key::Tab);
    window.see("Event 16: tools/call export_orders");
    window.miss("Event 9:");
    window.type_into("Filter", "SHIPPED");
    window.see("Event 11:");
    window.miss("Event 16:");
    window.type_into("Filter", "staus:ok");
    window.see("did you mean status");
}

#[test]
fn a_drag_on_the_strip_narrows_the_view() {
    let mut window = Window::on_demo();
    let strip = window.find("Traffic over time").unwrap().rect();
    window.harness.hover_at(strip.center());
    window.harness.drag_at(strip.center());
    window.harness.hover_at(strip.right_center());
    window.harness.run_steps(3);
    window.harness.drop_at(strip.right_center());
    window.see("Event 22:");
    window.miss("Event 1:");
    window.press(Key::Escape);
    window.see("Event 1:");
}

#[test]
fn calls_nest_and_sort_and_stats_lead_to_the_call() {
    let mut window = Window::on_demo();
    window.click("Calls");
    window.click("Call 12: tools/call export_orders");
    window.press(Key::ArrowRight);
    window.see("Call 13: notifications/progress");
    window.click("Sort by Latency");
    assert!(
        window.find("Call 12:").unwrap().rect().top()
            < window.find("Call 20:").unwrap().rect().top()
    );
    window.click("Stats");
    window.click("tools/call get_order: 2 calls, 1 error");
    window.click("Go to the slowest");
    window.see("name: \"get_order\"");
}

#[test]
fn content_is_rendered_and_stderr_folds() {
    let mut window = Window::on(Vec::new());
    let (recorder, mut png) = (window.record("scale"), std::io::Cursor::new(Vec::new()));
    image::RgbaImage::new(3, 2)
        .write_to(&mut png, image::ImageFormat::Png)
        .unwrap();
    let data = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, png.into_inner());
    exchange(
        &recorder,
        1,
        "draw",
        json!({"content": [{"type": "image", "mimeType": "image/png", "data": data}]}),
    );
    recorder.data(Stream::Stderr, b"one\ntwo\nthree\nfour\nfive\n");
    window.click("Event 2: draw");
    window.click("Rendered");
    window.see("3 × 2");
    window.click("stderr, 5 lines");
    window.press(Key::ArrowRight);
    window.see("Event 7: stderr five");
}

#[test]
fn servers_share_a_clock_a_clash_is_named_and_a_probe_folds() {
    let mut window = Window::on(Vec::new());
    let probe = window.record("left");
    let demo = std::fs::read_to_string(example("glued-reply.jsonl")).unwrap();
    let discover: serde_json::Value = serde_json::from_str(demo.lines().nth(1).unwrap()).unwrap();
    probe.data(
        Stream::Client,
        discover["text"].as_str().unwrap().as_bytes(),
    );
    probe.data(
        Stream::Server,
        b"{\"jsonrpc\":\"2.0\",\"id\":1,\"error\":{\"code\":-32601,\"message\":\"no\"}}\n",
    );
    drop(probe);
    for name in ["left", "right"] {
        exchange(
            &window.record(name),
            1,
            "tools/list",
            json!({"tools": [{"name": "search", "inputSchema": {"type": "object"}}]}),
        );
    }
    window.see("3 captures");
    window.until("the fold", |window| {
        window
            .harness
            .query_all_by_label_contains("Capture left")
            .count()
            == 1
    });
    window.click("View the servers of desk together");
    window.see("left + right · 4 events");
    window.click("Server");
    window.see("search is also offered by right");
    window.see("0 uses");
}

#[test]
fn playback_shows_the_verdict_of_the_moment() {
    let mut window = Window::on_demo();
    (0..4).for_each(|_| window.press(Key::Period));
    window.see("Event 3:");
    window.miss("Event 9:");
    window.see("wrote \"Order desk");
    (0..4).for_each(|_| window.press(Key::Comma));
    window.see("No faults so far");
    window.click("Stop");
    window.see("is glued to its front");
}

#[test]
fn bookmarks_and_recent_files_outlive_the_window() {
    let mut window = Window::on_demo();
    window.click("Event 9:");
    window.press(Key::M);
    window.harness = harness(window.home.path(), Vec::new());
    window.click("File");
    window.click("glued-reply.jsonl");
    window.see("25 events");
    window.press(Key::B);
    window.see_selected("Event 9:");
    window.press(Key::F1);
    window.see("Next finding");
}

#[test]
fn a_capture_is_exported_opened_by_path_and_compared() {
    let mut window = Window::on_demo();
    let copy = window.home.path().join("copy.jsonl").display().to_string();
    window
        .harness
        .key_press_modifiers(Modifiers::COMMAND, Key::E);
    window.type_into("File", &copy);
    window.click("Save");
    window.see("0 secrets masked");
    window
        .harness
        .key_press_modifiers(Modifiers::COMMAND, Key::O);
    window.type_into("Its path or name", &copy);
    window.press(Key::Enter);
    window.click("Compare");
    window.type_into(
        "The earlier capture",
        &example("healthy.jsonl").display().to_string(),
    );
    window.click("Compare them");
    window.see("tool get_order added");
}

#[test]
#[cfg(unix)]
fn the_doctor_runs_and_a_call_is_edited_and_sent_again() {
    let mut window = Window::on(Vec::new());
    window.click("Run the doctor");
    window.type_into("Command or URL", "sh -c 'echo boom >&2; exit 3'");
    window.click("Examine the server");
    window.see("exited with code 3");

    let recorder = window.record("parrot");
    recorder.data(
        Stream::Client,
        b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"say\",\"params\":{\"arguments\":{\"word\":\"old\"}}}\n",
    );
    recorder.data(
        Stream::Server,
        b"{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"arguments\":{\"word\":\"old\"}}}\n",
    );
    window.click("Capture parrot");
    window.click("Event 1: say");
    window.press(Key::R);
    window.type_into(
        "Another command or URL",
        r#"sh -c 'read line; echo "$line" | sed "s/.method.:.say.,.params./\"result\"/"; cat'"#,
    );
    window.harness.get_by_role(Role::MultilineTextInput).focus();
    window.harness.run_steps(2);
    window
        .harness
        .key_press_modifiers(Modifiers::COMMAND, Key::A);
    window
        .harness
        .get_by_role(Role::MultilineTextInput)
        .type_text("{\"word\": \"new\"}");
    window.click("Run the replay");
    window.see("1 of 1 call came out differently");
    window.see("+       \"word\": \"new\"");
    window.see("Recorded");
}

#[test]
fn a_capture_may_be_cut_short_or_deleted_under_the_window() {
    let folder = tempfile::tempdir().unwrap();
    let (path, whole) = (
        folder.path().join("c.jsonl"),
        std::fs::read(example("glued-reply.jsonl")).unwrap(),
    );
    std::fs::write(&path, &whole).unwrap();
    let mut window = Window::on(vec![path.clone()]);
    window.click("Show the cause");
    std::fs::File::create(&path).unwrap();
    window.see("it is empty");
    let start: Vec<u8> = whole
        .split_inclusive(|&byte| byte == b'\n')
        .take(4)
        .flatten()
        .copied()
        .collect();
    std::fs::File::options()
        .append(true)
        .open(&path)
        .unwrap()
        .write_all(&start)
        .unwrap();
    window.see("3 events");
    std::fs::remove_file(&path).unwrap();
    window.click("Event 1:");
    window.see("\"method\":\"server/discover\"");
}

#[test]
fn a_switch_attaches_and_detaches_a_server() {
    use crate::hosts::{Config, Found, HOSTS};
    let (home, original) = (
        tempfile::tempdir().unwrap(),
        r#"{"mcpServers": {"shop": {"command": "node"}}}"#,
    );
    let path = home.path().join("mcp.json");
    std::fs::write(&path, original).unwrap();
    let found = Found {
        host: &HOSTS[0],
        config: Config::read(&path, Some(&HOSTS[0]), None),
        path: path.clone(),
    };
    let mut page =
        super::pages::hosts::Hosts::new(&egui::Context::default(), home.path().into(), || {
            vec![found]
        });
    let harness = Harness::builder().build_ui_state(move |ui, _| page.show(ui), None);
    let mut window = Window { harness, home };
    window.click("Repair stray output");
    window.click("shop");
    window.see("Restart Claude Desktop");
    assert!(
        std::fs::read_to_string(&path)
            .unwrap()
            .contains("\"--repair\"")
    );
    window.click("shop");
    assert_eq!(std::fs::read_to_string(&path).unwrap(), original);
}

#[test]
fn a_new_capture_does_not_take_the_window_from_a_replay() {
    let mut window = Window::on(Vec::new());
    exchange(&window.record("first"), 1, "weigh", json!(1));
    window.see("first · 2 events");
    window.click("Replay");
    let _second = window.record("second");
    window.see("Capture second");
    window.see("Replay the whole capture");
}
