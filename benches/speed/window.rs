//! The window's own work on a million messages: layout and tessellation, with no screen to draw on.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use egui::{Context, Event, Key, Modifiers, RawInput, Rect, Shape, pos2, vec2};
use tapline::App;

use crate::measure::{TAPLINE, in_turn, median, memory, seconds};

struct Window {
    ctx: Context,
    app: App,
    /// All text of the last frame.
    text: String,
    slowest_frame: f64,
}

impl Window {
    fn open(home: &Path, captures: Vec<PathBuf>) -> Self {
        let ctx = Context::default();
        Self {
            app: App::new(&ctx, home.to_owned(), captures),
            ctx,
            text: String::new(),
            slowest_frame: 0.0,
        }
    }

    fn frame(&mut self, events: Vec<Event>) -> f64 {
        let input = RawInput {
            events,
            screen_rect: Some(Rect::from_min_size(pos2(0.0, 0.0), vec2(1280.0, 820.0))),
            ..RawInput::default()
        };
        let began = Instant::now();
        let mut output = self.ctx.run_ui(input, |ui| self.app.show(ui));
        output.textures_delta.clear();
        self.text = output
            .shapes
            .iter()
            .filter_map(|clipped| {
                if let Shape::Text(text) = &clipped.shape {
                    Some(text.galley.text())
                } else {
                    None
                }
            })
            .collect();
        self.ctx.tessellate(output.shapes, output.pixels_per_point);
        self.slowest_frame = self.slowest_frame.max(began.elapsed().as_secs_f64());
        began.elapsed().as_secs_f64()
    }

    fn until(&mut self, holds: impl Fn(&str) -> bool) {
        self.until_with_pause(Duration::from_millis(16), holds);
    }

    fn until_with_pause(&mut self, pause: Duration, holds: impl Fn(&str) -> bool) {
        while self.frame(Vec::new()) > 0.0 && !holds(&self.text) {
            std::thread::sleep(pause);
        }
    }

    fn press(&mut self, key: Key, modifiers: Modifiers) -> f64 {
        let event = |pressed| Event::Key {
            key,
            physical_key: None,
            pressed,
            repeat: false,
            modifiers,
        };
        self.frame(vec![event(true), event(false)]) + self.frame(Vec::new())
    }

    fn filter(&mut self, text: &str) -> f64 {
        self.press(Key::F, Modifiers::COMMAND);
        self.press(Key::A, Modifiers::COMMAND);
        self.frame(vec![Event::Text(text.to_owned())]) + self.frame(Vec::new())
    }
}

fn cpu_seconds() -> f64 {
    let threads = std::fs::read_dir("/proc/self/task")
        .unwrap()
        .flatten()
        .filter_map(|task| std::fs::read_to_string(task.path().join("schedstat")).ok());
    threads
        .filter_map(|figures| figures.split(' ').next()?.parse::<f64>().ok())
        .sum::<f64>()
        / 1e9
}

/// A new window, and the seconds until it shows rows. Frames follow closely, or the pause between them is all we time.
fn first_rows(home: &Path, capture: &Path) -> (f64, Window) {
    let began = Instant::now();
    let mut window = Window::open(home, vec![capture.to_owned()]);
    window.until_with_pause(Duration::from_millis(1), |text| text.contains("tools/list"));
    (began.elapsed().as_secs_f64(), window)
}

pub fn run(folder: &Path) {
    let (tiny, large, home) = (
        crate::check::capture(folder, 20),
        crate::check::capture(folder, 1_000_000),
        folder.join("home"),
    );
    drop(first_rows(&home, &tiny));
    let before = memory("self", "VmRSS").unwrap();

    let (waited, mut window) = first_rows(&home, &large);
    window.slowest_frame = 0.0;
    let loading = waited + seconds(|| window.until(|text| text.contains("1000001 events")));
    println!(
        "  first rows                   {:.0} ms, all in {loading:.1} s, slowest frame meanwhile {:.0} ms",
        waited * 1e3,
        window.slowest_frame * 1e3
    );
    let wheel = Event::MouseWheel {
        unit: egui::MouseWheelUnit::Point,
        delta: vec2(0.0, -900.0),
        modifiers: Modifiers::NONE,
        phase: egui::TouchPhase::Move,
        source: egui::MouseWheelSource::Unknown,
    };
    let frames = (0..300)
        .map(|_| window.frame(vec![Event::PointerMoved(pos2(700.0, 500.0)), wheel.clone()]))
        .collect();
    println!(
        "  a frame while scrolling      {:.1} ms",
        median(frames) * 1e3
    );
    for (name, key) in [
        ("Calls", Key::Num2),
        ("Stats", Key::Num5),
        ("Timeline", Key::Num1),
    ] {
        println!(
            "  opening {name:<20} {:.0} ms",
            window.press(key, Modifiers::NONE) * 1e3
        );
    }
    let filters = ["tool:get_order", "status:error", "latency>1ms from:server"]
        .map(|filter| window.filter(filter));
    println!(
        "  the slowest field filter     {:.0} ms",
        filters.into_iter().fold(0.0, f64::max) * 1e3
    );
    window.filter("\"order 499990 has\"");
    println!(
        "  a search of all payloads     {:.1} s",
        seconds(|| window.until(|text| text.contains("Order 499990")))
    );
    println!(
        "  memory above a tiny capture  {:.0} MiB",
        memory("self", "VmHWM").unwrap() - before
    );
    drop(window);

    let mut window = Window::open(&home, Vec::new());
    window.until(|text| text.contains("No captures yet"));
    let burst = r#"sleep 1; yes '{"jsonrpc":"2.0","method":"tick"}' | head -n 400000"#;
    let mut shim = Command::new(TAPLINE)
        .args(["wrap", "--home"])
        .arg(&home)
        .args(["--", "sh", "-c", burst])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    window.until(|text| text.contains("live"));
    window.slowest_frame = 0.0;
    window.until(|text| text.contains("400003 events"));
    println!(
        "  slowest frame in a live burst {:.0} ms",
        window.slowest_frame * 1e3
    );
    shim.wait().unwrap();
    drop(window);
    std::fs::remove_dir_all(home.join("captures")).unwrap();

    std::fs::create_dir_all(home.join("captures")).unwrap();
    (0..2000).for_each(|number| {
        _ = std::fs::copy(&tiny, home.join(format!("captures/{number}.jsonl"))).unwrap()
    });
    let homes = [folder.join("empty-home"), home.clone()];
    let [alone, crowded] = in_turn(15, |contender| {
        // The threads of the window before need a moment to end.
        std::thread::sleep(Duration::from_millis(500));
        first_rows(&homes[contender], &tiny).0
    });
    println!(
        "  start with 2,000 captures    {:.1}× that with none",
        crowded / alone
    );
    let (_, mut window) = first_rows(&home, &tiny);
    window.until(|text| text.contains("2000 captures"));
    std::thread::sleep(Duration::from_secs(4));
    let before = cpu_seconds();
    let idle = seconds(|| std::thread::sleep(Duration::from_secs(5)));
    println!(
        "  its threads when idle        {:.2}% of a core",
        (cpu_seconds() - before) / idle * 100.0
    );
}
