//! The shim beside `cat | server | cat`, which records nothing, and beside mcp-rec.

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use crate::measure::{TAPLINE, in_turn, median, peak_memory, seconds};

const SMALL: &[u8] =
    b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{\"name\":\"add\",\"arguments\":{\"a\":1}}}\n";
const LARGE: &[u8] = b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"large\"}\n";

/// A server that does as little as it can, so that the relay is what is measured.
pub fn serve() {
    let reply = |text: &str| {
        format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{{\"content\":[{{\"type\":\"text\",\"text\":\"{text}\"}}]}}}}\n"
        )
    };
    let (mut input, mut output) = (
        BufReader::new(std::io::stdin().lock()),
        BufWriter::new(std::io::stdout().lock()),
    );
    let (small, large, mut line) = (
        reply("2"),
        std::cell::LazyCell::new(|| reply(&"word ".repeat(200_000))),
        Vec::new(),
    );
    while input.read_until(b'\n', &mut line).unwrap() > 0 {
        output
            .write_all(if line == LARGE { &large } else { &small }.as_bytes())
            .unwrap();
        if input.buffer().is_empty() {
            output.flush().unwrap();
        }
        line.clear();
    }
}

struct Session {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Session {
    fn start(contender: usize, folder: &Path) -> Self {
        let (server, capture) = (
            std::env::current_exe().unwrap(),
            folder.join("capture.jsonl"),
        );
        let mut command = Command::new(["sh", TAPLINE, "mcp-rec"][contender]);
        match contender {
            0 => command.args(["-c", "cat | \"$0\" \"$1\" | cat"]),
            1 => command.args(["wrap", "-o"]).arg(capture).arg("--"),
            _ => command.args(["record", "-o"]).arg(capture).arg("--"),
        };
        command
            .arg(server)
            .arg("serve")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        Self {
            input: child.stdin.take().unwrap(),
            output: BufReader::with_capacity(64 << 10, child.stdout.take().unwrap()),
            child,
        }
    }

    fn call(&mut self, request: &[u8]) {
        self.input.write_all(request).unwrap();
        assert!(self.output.skip_until(b'\n').unwrap() > 0);
    }

    fn end(mut self, folder: &Path) {
        drop(self.input);
        self.child.wait().unwrap();
        _ = std::fs::remove_file(folder.join("capture.jsonl"));
    }
}

fn report(work: &str, [baseline, tapline, peer]: [f64; 3]) {
    println!(
        "  {work:<28} baseline {:>9.3} ms   tapline {:>5.2}×   mcp-rec {:>6.2}×",
        baseline * 1e3,
        tapline / baseline,
        peer / baseline
    );
}

fn pin(cores: &str) {
    let pinned = Command::new("taskset")
        .args(["-cp", cores, &std::process::id().to_string()])
        .stdout(Stdio::null())
        .status();
    assert!(pinned.unwrap().success());
}

pub fn run(folder: &Path) {
    let warm = |contender, work: &dyn Fn(&mut Session) -> f64| {
        let mut session = Session::start(contender, folder);
        session.call(SMALL);
        let measured = work(&mut session);
        session.end(folder);
        measured
    };
    report(
        "spawn to first answer",
        in_turn(41, |contender| {
            let mut session = None;
            let measured = seconds(|| {
                session
                    .insert(Session::start(contender, folder))
                    .call(SMALL)
            });
            session.unwrap().end(folder);
            measured
        }),
    );

    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let cores = status
        .lines()
        .find_map(|line| line.strip_prefix("Cpus_allowed_list:"))
        .unwrap()
        .trim();
    pin(cores.split([',', '-']).next().unwrap());
    let round_trip = |session: &mut Session| {
        median((0..3000).map(|_| seconds(|| session.call(SMALL))).collect())
    };
    report(
        "round trip on one core",
        in_turn(9, |contender| warm(contender, &round_trip)),
    );
    pin(cores);

    let burst = SMALL.repeat(200_000);
    let pipelined = |Session { input, output, .. }: &mut Session| {
        seconds(|| {
            std::thread::scope(|scope| {
                scope.spawn(|| input.write_all(&burst).unwrap());
                (0..200_000).for_each(|_| assert!(output.skip_until(b'\n').unwrap() > 0));
            });
        })
    };
    report(
        "200,000 pipelined calls",
        in_turn(7, |contender| warm(contender, &pipelined)),
    );
    let large = |session: &mut Session| seconds(|| (0..100).for_each(|_| session.call(LARGE)));
    report(
        "100 results of 1 MB",
        in_turn(7, |contender| warm(contender, &large)),
    );

    let mut shim = Command::new(TAPLINE);
    shim.args(["wrap", "-o"])
        .arg(folder.join("line.jsonl"))
        .args([
            "--",
            "sh",
            "-c",
            "head -c 1000000000 /dev/zero | tr '\\0' x",
        ]);
    println!(
        "  memory with a 1 GB line      {:.1} MiB",
        peak_memory(
            shim.stdin(Stdio::null())
                .stdout(Stdio::null())
                .spawn()
                .unwrap()
        )
    );
    std::fs::remove_file(folder.join("line.jsonl")).unwrap();
}
