//! The window's own work on a million messages: layout and tessellation, with no screen to draw on.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use egui::{
    Context, Event, Key, Modifiers, MouseWheelSource, MouseWheelUnit, Pos2, RawInput, Rect, Shape,
    TouchPhase, Vec2, pos2, vec2,
};
use tapline::App;

use crate::check;
use crate::measure::{TAPLINE, in_turn, median, memory, seconds};

const SCREEN: Vec2 = vec2(1280.0, 820.0);
/// A point that is over the timeline's rows.
const OVER_THE_TABLE: Pos2 = pos2(700.0, 500.0);
/// The time between two frames on an ordinary screen.
const FRAME_PAUSE: Duration = Duration::from_millis(16);
const SCROLLED_FRAMES: usize = 300;
const CROWDED_STORE_CAPTURES: usize = 2000;
const START_ROUNDS: usize = 15;

/// Prints the window's figures. Its captures and stores go into `folder`.
pub fn run(folder: &Path) {
    let tiny = check::capture(folder, 20);
    let large = check::capture(folder, 1_000_000);
    let home = folder.join("home");

    measure_large_capture(&home, &tiny, &large);
    measure_large_message(&home, &check::capture_with_large_result(folder));
    measure_live_burst(&home);
    crowd_store(&home, &tiny);
    measure_crowded_start(&folder.join("empty-home"), &home, &tiny);
    measure_idle(&home, &tiny);
}

fn measure_large_capture(home: &Path, tiny: &Path, large: &Path) {
    drop(first_rows(home, tiny));
    let memory_before = memory("self", "VmRSS").unwrap();

    let mut window = measure_loading(home, large);
    measure_scrolling(&mut window);
    measure_tabs(&mut window);
    measure_filters(&mut window);

    let growth = memory("self", "VmHWM").unwrap() - memory_before;
    println!("  memory above a tiny capture  {growth:.0} MiB");
}

/// Returns the window, with the capture read to its end.
fn measure_loading(home: &Path, large: &Path) -> Window {
    let (until_first_rows, mut window) = first_rows(home, large);
    window.slowest_frame = 0.0;
    let until_all = until_first_rows + seconds(|| window.wait_for("1,000,001 events"));
    println!(
        "  first rows                   {:.0} ms, all in {until_all:.1} s, \
         slowest frame meanwhile {:.0} ms",
        millis(until_first_rows),
        millis(window.slowest_frame)
    );
    window
}

fn measure_scrolling(window: &mut Window) {
    let wheel = Event::MouseWheel {
        unit: MouseWheelUnit::Point,
        delta: vec2(0.0, -900.0),
        modifiers: Modifiers::NONE,
        phase: TouchPhase::Move,
        source: MouseWheelSource::Unknown,
    };
    let events = vec![Event::PointerMoved(OVER_THE_TABLE), wheel];
    let frames = (0..SCROLLED_FRAMES).map(|_| window.frame(events.clone()));
    let typical = millis(median(frames.collect()));
    println!("  a frame while scrolling      {typical:.1} ms");
}

fn measure_tabs(window: &mut Window) {
    for (tab, key) in [
        ("Calls", Key::Num2),
        ("Stats", Key::Num5),
        ("Timeline", Key::Num1),
    ] {
        let took = millis(window.press(key, Modifiers::NONE));
        println!("  opening {tab:<20} {took:.0} ms");
    }
}

fn measure_filters(window: &mut Window) {
    let filters = ["tool:get_order", "status:error", "latency>1ms from:server"];
    let times = filters.map(|filter| window.type_filter(filter));
    let slowest = millis(times.into_iter().fold(0.0, f64::max));
    println!("  the slowest field filter     {slowest:.0} ms");

    window.type_filter("\"order 499990 has\"");
    let search = seconds(|| window.wait_for("Order 499990"));
    println!("  a search of all payloads     {search:.1} s");
}

/// Loads a capture with one huge result, and then shows that in the inspector.
fn measure_large_message(home: &Path, capture: &Path) {
    let mut window = Window::open(home, Vec::new());
    // The first frame of all prepares the fonts.
    window.frame(Vec::new());
    window.app = App::new(&window.ctx, home.to_owned(), vec![capture.to_owned()]);
    window.slowest_frame = 0.0;
    window.wait_for("the customer wrote");
    let loading = millis(std::mem::take(&mut window.slowest_frame));
    window.press(Key::End, Modifiers::NONE);
    window.wait_for("tokens");
    let showing = millis(window.slowest_frame);
    println!("  slowest frame with 60 MB     {loading:.0} ms loading, {showing:.0} ms opening it");
}

/// Watches a server that writes as fast as it can.
fn measure_live_burst(home: &Path) {
    let mut window = Window::open(home, Vec::new());
    window.wait_for("No captures yet");
    let burst = r#"sleep 1; yes '{"jsonrpc":"2.0","method":"tick"}' | head -n 400000"#;
    let mut shim = Command::new(TAPLINE)
        .args(["wrap", "--home"])
        .arg(home)
        .args(["--", "sh", "-c", burst])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();

    window.wait_for("live");
    window.slowest_frame = 0.0;
    window.wait_for("400,003 events");
    let slowest = millis(window.slowest_frame);
    println!("  slowest frame in a live burst {slowest:.0} ms");
    shim.wait().unwrap();
}

/// Replaces the store in `home` with many copies of one capture.
fn crowd_store(home: &Path, capture: &Path) {
    let store = home.join("captures");
    fs::remove_dir_all(&store).unwrap();
    fs::create_dir_all(&store).unwrap();
    for number in 0..CROWDED_STORE_CAPTURES {
        fs::copy(capture, store.join(format!("{number}.jsonl"))).unwrap();
    }
}

fn measure_crowded_start(empty_home: &Path, crowded_home: &Path, tiny: &Path) {
    let homes = [empty_home, crowded_home];
    let [empty, crowded] = in_turn(START_ROUNDS, |contender| {
        // The threads of the window before need a moment to end.
        sleep(Duration::from_millis(500));
        let (waited, _) = first_rows(homes[contender], tiny);
        waited
    });
    let ratio = crowded / empty;
    println!("  start with 2,000 captures    {ratio:.1}× that with none");
}

fn measure_idle(crowded_home: &Path, tiny: &Path) {
    let (_, mut window) = first_rows(crowded_home, tiny);
    window.wait_for("2,000 captures");
    // A store that has just changed is scanned more often.
    sleep(Duration::from_secs(4));

    let cpu_before = cpu_seconds();
    let idle = seconds(|| sleep(Duration::from_secs(5)));
    let percent = (cpu_seconds() - cpu_before) / idle * 100.0;
    println!("  its threads when idle        {percent:.2}% of a core");
}

/// The seconds until a new window shows rows, and that window.
fn first_rows(home: &Path, capture: &Path) -> (f64, Window) {
    let began = Instant::now();
    let mut window = Window::open(home, vec![capture.to_owned()]);
    // Frames follow closely, or the pause between them is all that we time.
    window.wait_with_pause("tools/list", Duration::from_millis(1));
    (began.elapsed().as_secs_f64(), window)
}

/// The processor time of all this process's threads so far.
fn cpu_seconds() -> f64 {
    let mut nanoseconds = 0.0;
    for thread in fs::read_dir("/proc/self/task").unwrap().flatten() {
        // A thread may end while they are being listed.
        if let Ok(figures) = fs::read_to_string(thread.path().join("schedstat"))
            && let Some((on_cpu, _)) = figures.split_once(' ')
        {
            nanoseconds += on_cpu.parse::<f64>().unwrap_or(0.0);
        }
    }
    nanoseconds / 1e9
}

fn millis(seconds: f64) -> f64 {
    seconds * 1e3
}

/// The app, run frame by frame. All times are in seconds.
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

    /// Runs one frame with this input, and returns how long it took.
    fn frame(&mut self, events: Vec<Event>) -> f64 {
        let input = RawInput {
            events,
            screen_rect: Some(Rect::from_min_size(Pos2::ZERO, SCREEN)),
            ..RawInput::default()
        };
        let began = Instant::now();
        let mut output = self.ctx.run_ui(input, |ui| self.app.show(ui));
        output.textures_delta.clear();
        self.text.clear();
        for clipped in &output.shapes {
            if let Shape::Text(text) = &clipped.shape {
                self.text.push_str(text.galley.text());
            }
        }
        self.ctx.tessellate(output.shapes, output.pixels_per_point);

        let took = began.elapsed().as_secs_f64();
        self.slowest_frame = self.slowest_frame.max(took);
        took
    }

    /// Runs frames at a screen's pace until one shows these words.
    fn wait_for(&mut self, words: &str) {
        self.wait_with_pause(words, FRAME_PAUSE);
    }

    fn wait_with_pause(&mut self, words: &str, pause: Duration) {
        loop {
            self.frame(Vec::new());
            if self.text.contains(words) {
                return;
            }
            sleep(pause);
        }
    }

    /// Gives input, and returns the time of its frame and of the next, which shows its effect.
    fn respond_to(&mut self, events: Vec<Event>) -> f64 {
        self.frame(events) + self.frame(Vec::new())
    }

    /// Presses a key and lets it go, and returns how long the window took to respond.
    fn press(&mut self, key: Key, modifiers: Modifiers) -> f64 {
        let event = |pressed| Event::Key {
            key,
            physical_key: None,
            pressed,
            repeat: false,
            modifiers,
        };
        self.respond_to(vec![event(true), event(false)])
    }

    /// Replaces the filter, and returns how long the window took to respond.
    fn type_filter(&mut self, text: &str) -> f64 {
        self.press(Key::F, Modifiers::COMMAND);
        self.press(Key::A, Modifiers::COMMAND);
        self.respond_to(vec![Event::Text(text.to_owned())])
    }
}
