//! The shim beside `cat | server | cat`, which records nothing, beside the least that a recorder can
//! do, and beside two other recorders.

use std::cell::LazyCell;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Instant;

use crate::measure::{TAPLINE, in_turn, median, peak_memory, seconds};

/// A request whose result is a few bytes.
const SMALL: &[u8] = b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\
    \"params\":{\"name\":\"add\",\"arguments\":{\"a\":1}}}\n";
/// A request whose result is 1 MB.
const LARGE: &[u8] = b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"large\"}\n";

/// As real results do, it has a quote or a line break every 20 bytes.
const LARGE_PART: &str = r#"the customer wrote \"that it came late\" and wants it back\n"#;

const ROUND_TRIPS: usize = 3000;
const PIPELINED_CALLS: usize = 200_000;
const PEER_ROUNDS: usize = 3;
const PEER_DIVISOR: usize = 20;
const LARGE_CALLS: usize = 100;

/// A server that does as little as it can, so that the relay is what is measured.
pub fn serve() {
    let mut input = BufReader::new(std::io::stdin().lock());
    let mut output = BufWriter::new(std::io::stdout().lock());
    let small = reply("2");
    // Made when it is first needed, so that it is no part of the time to start.
    let large = LazyCell::new(|| reply(&LARGE_PART.repeat(1_000_000 / LARGE_PART.len())));
    let mut line = Vec::new();
    while input.read_until(b'\n', &mut line).unwrap() > 0 {
        let reply = if line == LARGE { &large } else { &small };
        output.write_all(reply.as_bytes()).unwrap();
        if input.buffer().is_empty() {
            output.flush().unwrap();
        }
        line.clear();
    }
}

fn reply(text: &str) -> String {
    let content = format!(r#"[{{"type":"text","text":"{text}"}}]"#);
    format!(r#"{{"jsonrpc":"2.0","id":1,"result":{{"content":{content}}}}}"#) + "\n"
}

/// Runs a server and appends both directions to a file as they are, with no times and no escapes.
pub fn record_barely(capture: &str, program: &str, argument: &str) {
    let capture = File::options()
        .create(true)
        .append(true)
        .open(capture)
        .unwrap();
    let mut command = Command::new(program);
    command
        .arg(argument)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut server = command.spawn().unwrap();
    let to_server = server.stdin.take().unwrap();
    let from_server = server.stdout.take().unwrap();
    // `Stdout` would look for line ends.
    let to_host = File::from(std::io::stdout().as_fd().try_clone_to_owned().unwrap());
    std::thread::scope(|scope| {
        scope.spawn(|| copy_through(&capture, std::io::stdin(), to_server));
        copy_through(&capture, from_server, to_host);
    });
    server.wait().unwrap();
}

fn copy_through(mut capture: &File, mut from: impl Read, mut to: impl Write) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        capture.write_all(&buffer[..length]).unwrap();
        to.write_all(&buffer[..length]).unwrap();
    }
}

/// What stands between the benchmark and its server.
#[derive(Clone, Copy)]
enum Relay {
    Cat,
    Bare,
    Tapline,
    McpRec,
    McpHawk,
}

impl Relay {
    /// The relay's command, to which the server's is still to be added.
    fn command(self, capture: &Path) -> Command {
        match self {
            Self::Cat => {
                let mut command = Command::new("sh");
                command.args(["-c", r#"cat | "$0" "$1" | cat"#]);
                command
            }
            Self::Bare => {
                let mut command = Command::new(std::env::current_exe().unwrap());
                command.arg("record").arg(capture);
                command
            }
            Self::Tapline => recorder(TAPLINE, "wrap", capture),
            Self::McpRec => recorder("mcp-rec", "record", capture),
            Self::McpHawk => {
                let mut command = Command::new("mcphawk");
                // It records into a database in the home.
                command
                    .env("HOME", capture.with_extension("home"))
                    .args(["wrap", "--"]);
                command
            }
        }
    }
}

fn recorder(program: &str, verb: &str, capture: &Path) -> Command {
    let mut command = Command::new(program);
    command.args([verb, "-o"]).arg(capture).arg("--");
    command
}

/// A server that runs behind a relay.
struct Session {
    relay: Relay,
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    capture: PathBuf,
}

impl Session {
    fn start(relay: Relay, folder: &Path) -> Self {
        let capture = folder.join("capture.jsonl");
        let mut child = relay
            .command(&capture)
            .arg(std::env::current_exe().unwrap())
            .arg("serve")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self {
            input: child.stdin.take().unwrap(),
            output: BufReader::with_capacity(64 << 10, child.stdout.take().unwrap()),
            relay,
            child,
            capture,
        }
    }

    fn call(&mut self, request: &[u8]) {
        self.input.write_all(request).unwrap();
        skip_reply(&mut self.output);
    }

    fn end(mut self) {
        drop(self.input);
        if matches!(self.relay, Relay::McpRec | Relay::McpHawk) {
            // The one can hang as it ends, and the other goes on for long with what it has put off.
            _ = self.child.kill();
        }
        self.child.wait().unwrap();
        _ = std::fs::remove_dir_all(self.capture.with_extension("home"));
        _ = std::fs::remove_file(self.capture);
    }
}

fn skip_reply(output: &mut impl BufRead) {
    assert!(output.skip_until(b'\n').unwrap() > 0);
}

/// Prints each relay's speed at four kinds of work, and the shim's memory.
pub fn run(folder: &Path) {
    compare("spawn to first answer", 101, |relay, _| {
        time_to_first_answer(relay, folder)
    });
    on_one_core(|| {
        compare("round trip on one core", 9, |relay, _| {
            once_started(relay, folder, round_trip)
        });
    });
    compare("200,000 pipelined calls", 15, |relay, divisor| {
        once_started(relay, folder, |session| {
            pipelined(session, PIPELINED_CALLS / divisor)
        })
    });
    compare("100 results of 1 MB", 15, |relay, divisor| {
        once_started(relay, folder, |session| {
            large_results(session, LARGE_CALLS / divisor)
        })
    });
    let memory = memory_with_long_line(folder);
    println!("  memory with a 1 GB line      {memory:.1} MiB");
}

/// Prints the baseline's time for some work, and the recorders' as multiples of it. `measure` is told
/// what to divide the amount of work by.
fn compare(work: &str, rounds: usize, measure: impl Fn(Relay, usize) -> f64) {
    let [baseline, bare, tapline] = in_turn(rounds, |place| {
        measure([Relay::Cat, Relay::Bare, Relay::Tapline][place], 1)
    });
    print!(
        "  {work:<28} baseline {:>9.3} ms   bare {:>5.2}×   tapline {:>5.2}×",
        baseline * 1e3,
        bare / baseline,
        tapline / baseline
    );
    if std::env::var_os("WITHOUT_PEERS").is_none() {
        // They take so long that a few rounds of less work have to do.
        let [baseline, rec, hawk] = in_turn(PEER_ROUNDS, |place| {
            measure(
                [Relay::Cat, Relay::McpRec, Relay::McpHawk][place],
                PEER_DIVISOR,
            )
        });
        print!(
            "   mcp-rec {:>5.1}×   mcphawk {:>5.1}×",
            rec / baseline,
            hawk / baseline
        );
    }
    println!();
}

fn time_to_first_answer(relay: Relay, folder: &Path) -> f64 {
    let began = Instant::now();
    let mut session = Session::start(relay, folder);
    session.call(SMALL);
    let measured = began.elapsed().as_secs_f64();
    session.end();
    measured
}

/// Measures a session that has answered once already.
fn once_started(relay: Relay, folder: &Path, measure: impl Fn(&mut Session) -> f64) -> f64 {
    let mut session = Session::start(relay, folder);
    session.call(SMALL);
    let measured = measure(&mut session);
    session.end();
    measured
}

fn round_trip(session: &mut Session) -> f64 {
    let samples = (0..ROUND_TRIPS).map(|_| seconds(|| session.call(SMALL)));
    median(samples.collect())
}

/// The time for a burst of requests, sent without waiting for their replies.
fn pipelined(session: &mut Session, calls: usize) -> f64 {
    let burst = SMALL.repeat(calls);
    seconds(|| {
        std::thread::scope(|scope| {
            scope.spawn(|| session.input.write_all(&burst).unwrap());
            for _ in 0..calls {
                skip_reply(&mut session.output);
            }
        });
    })
}

fn large_results(session: &mut Session, calls: usize) -> f64 {
    seconds(|| {
        for _ in 0..calls {
            session.call(LARGE);
        }
    })
}

/// The shim's peak in MiB, while its server writes a gigabyte with no newline.
fn memory_with_long_line(folder: &Path) -> f64 {
    let capture = folder.join("line.jsonl");
    let mut shim = Relay::Tapline.command(&capture);
    shim.args(["sh", "-c", r"head -c 1000000000 /dev/zero | tr '\0' x"]);
    shim.stdin(Stdio::null()).stdout(Stdio::null());
    let peak = peak_memory(shim.spawn().unwrap());
    std::fs::remove_file(capture).unwrap();
    peak
}

/// Does the work with this process, and so its children, held to the first of its cores.
fn on_one_core(work: impl FnOnce()) {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let mut lines = status.lines();
    let cores = lines.find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    let cores = cores.unwrap().trim();
    pin_to(cores.split([',', '-']).next().unwrap());
    work();
    pin_to(cores);
}

fn pin_to(cores: &str) {
    let pinned = Command::new("taskset")
        .args(["-cp", cores, &std::process::id().to_string()])
        .stdout(Stdio::null())
        .status();
    assert!(pinned.unwrap().success());
}
