//! A home of its own for each test, and ways to run Tapline in it.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use base64::prelude::*;
use serde_json::Value;

pub const TAPLINE: &str = env!("CARGO_BIN_EXE_tapline");

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub struct Home(tempfile::TempDir);

pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.out.contains(words) || self.err.contains(words),
            "no {words:?} in: {}{}",
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{}{}", self.out, self.err))
    }

    pub fn lines(&self) -> Vec<Value> {
        self.out
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [out, err] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self {
            status: output.status.code().unwrap_or(-1),
            out,
            err,
        }
    }
}

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn sketch(&self, name: &str, sketch: &str) {
        self.write(name, crate::sketch::capture(sketch));
    }

    pub fn command(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(TAPLINE);
        command
            .args(arguments)
            .current_dir(self.0.path())
            .env("TAPLINE_HOME", self.0.path());
        command.envs(
            ["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"].map(|name| (name, self.0.path())),
        );
        for name in [
            "DISPLAY",
            "WAYLAND_DISPLAY",
            "XDG_CONFIG_HOME",
            "CLICOLOR_FORCE",
            "NO_COLOR",
        ] {
            command.env_remove(name);
        }
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.feed(arguments, "").into()
    }

    pub fn feed(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
        feed(self.command(arguments).spawn().unwrap(), input.as_ref())
    }

    pub fn check(&self, capture: impl AsRef<Path>) -> Value {
        self.run(&[
            "check",
            capture.as_ref().to_str().unwrap(),
            "--format",
            "json",
        ])
        .json()
    }

    pub fn captures(&self) -> Vec<PathBuf> {
        std::fs::read_dir(self.path("captures"))
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
            .collect()
    }
}

pub fn feed(mut child: Child, input: &[u8]) -> Output {
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    })
}

/// Ends a child with the test, however the test ends.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub fn records(capture: &[u8]) -> Vec<Value> {
    capture
        .split(|&byte| byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}

pub fn data(record: &Value) -> Option<Vec<u8>> {
    record["text"]
        .as_str()
        .map(Into::into)
        .or_else(|| BASE64_STANDARD.decode(record["base64"].as_str()?).ok())
}

/// One stream's bytes, joined.
pub fn stream(capture: &[u8], from: &str) -> Vec<u8> {
    records(capture)
        .iter()
        .filter(|record| record["from"] == from)
        .filter_map(data)
        .flatten()
        .collect()
}

/// The same capture with its bytes cut at other places.
pub fn recut(capture: &[u8], random: &mut fastrand::Rng) -> String {
    let (mut all, mut out) = (records(capture).into_iter().peekable(), String::new());
    while let Some(mut record) = all.next() {
        let Some(mut bytes) = data(&record) else {
            out += &format!("{record}\n");
            continue;
        };
        let is_close = |next: &Value| {
            (&next["from"], &next["conn"]) == (&record["from"], &record["conn"])
                && next["t"].as_u64() < record["t"].as_u64().map(|t| t + 5000)
        };
        while let Some(next) =
            all.next_if(|next| is_close(next) && data(next).is_some() && random.bool())
        {
            bytes.extend(data(&next).unwrap());
        }
        record.as_object_mut().unwrap().remove("text");
        let longest = [1, 7, 300][random.usize(..3)].max(bytes.len() / 500);
        while !bytes.is_empty() {
            record["base64"] = BASE64_STANDARD
                .encode(bytes.drain(..random.usize(1..=longest).min(bytes.len())))
                .into();
            out += &format!("{record}\n");
        }
    }
    out
}

/// Waits for what is bound to happen. The limit only keeps a failure from hanging.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(
            began.elapsed() < Duration::from_secs(60),
            "it never happened"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}
