//! A child process while it runs, and what it printed once it has ended.

use std::io::{Read, Write};
use std::process::{Child, ChildStdin, Command, ExitStatus, Output};

use serde_json::Value;

use super::waiting::{Background, eventually};

/// Runs a command to its end, with no input.
#[track_caller]
pub fn finish(command: &mut Command) -> Output {
    Running::start(command).finish(b"")
}

/// A child that ends with the test, however the test ends.
pub struct Running(Child);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap())
    }

    /// Writes to the child's stdin.
    pub fn send(&mut self, text: &str) {
        let input = self.0.stdin.as_mut().unwrap();
        input.write_all(text.as_bytes()).unwrap();
    }

    /// The next line of stdout, without its newline.
    #[track_caller]
    pub fn read_line(&mut self) -> String {
        read_line(&mut self.0.stdout)
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn close_output(&mut self) {
        self.0.stdout = None;
    }

    pub fn has_ended(&mut self) -> bool {
        self.0.try_wait().unwrap().is_some()
    }

    /// Waits for the child's end. Its stdin stays open.
    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        eventually(|| self.has_ended());
        self.0.try_wait().unwrap().unwrap()
    }

    /// Writes the input, closes stdin, and collects all that the child prints until it ends.
    #[track_caller]
    pub fn finish(mut self, input: &[u8]) -> Output {
        if let Some(stdin) = self.0.stdin.take() {
            write_and_close(stdin, input.to_vec());
        }
        let stdout = read_to_end(self.0.stdout.take());
        let stderr = read_to_end(self.0.stderr.take());
        Output {
            stdout: stdout.result(),
            stderr: stderr.result(),
            status: self.wait(),
        }
    }
}

/// What only the tests that need `sh` use.
#[cfg(unix)]
impl Running {
    pub fn close_input(&mut self) {
        self.0.stdin = None;
    }

    /// The next line of stderr, without its newline.
    #[track_caller]
    pub fn read_error_line(&mut self) -> String {
        read_line(&mut self.0.stderr)
    }

    /// The rest of stdout, until it closes.
    #[track_caller]
    pub fn read_rest(&mut self) -> String {
        String::from_utf8(read_to_end(self.0.stdout.take()).result()).unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn write_and_close(mut stdin: ChildStdin, input: Vec<u8>) {
    // A child may end without reading its input, so a failed write is no fault.
    std::thread::spawn(move || _ = stdin.write_all(&input));
}

fn read_to_end(pipe: Option<impl Read + Send + 'static>) -> Background<Vec<u8>> {
    Background::start(move || {
        let mut bytes = Vec::new();
        if let Some(mut pipe) = pipe {
            pipe.read_to_end(&mut bytes).unwrap();
        }
        bytes
    })
}

/// Reads a byte at a time, so that what follows the line stays in the pipe.
#[track_caller]
fn read_line(slot: &mut Option<impl Read + Send + 'static>) -> String {
    let mut pipe = slot.take().unwrap();
    let reading = Background::start(move || {
        let mut line = Vec::new();
        let mut byte = [0];
        while byte != *b"\n" {
            pipe.read_exact(&mut byte).expect("a whole line");
            line.extend(byte);
        }
        line.pop();
        (pipe, line)
    });
    let (pipe, line) = reading.result();
    *slot = Some(pipe);
    String::from_utf8(line).unwrap()
}

/// Sends a signal such as `TERM` to a process that the test started. False if it is not there.
#[cfg(unix)]
pub fn signal(pid: impl std::fmt::Display, name: &str) -> bool {
    let script = format!("kill -{name} {pid} 2>/dev/null");
    let status = Command::new("sh").args(["-c", &script]).status();
    status.unwrap().success()
}

/// Whether the process has ended, even if nobody has reaped it.
#[cfg(unix)]
pub fn is_gone(pid: &str) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let is_zombie = stat.contains(") Z ");
    is_zombie || !signal(pid, "0")
}

/// A finished run's exit status and output.
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.out, self.err);
        self
    }

    /// Asserts that the words are on stdout or on stderr.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let is_there = self.out.contains(words) || self.err.contains(words);
        assert!(is_there, "no {words:?} in: {}{}", self.out, self.err);
        self
    }

    /// Stdout as one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{}{}", self.out, self.err))
    }

    /// Stdout as JSON Lines, in one array.
    pub fn json_lines(&self) -> Value {
        let parse = |line| serde_json::from_str::<Value>(line).unwrap();
        self.out.lines().map(parse).collect()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code().unwrap_or(-1),
            out: String::from_utf8_lossy(&output.stdout).into_owned(),
            err: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}
