//! Appends records. A failure ends the recording with one warning and is never the caller's problem.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

use super::{Channel, Header, Observation, store};
use crate::redact::{LineRedactor, Redactor};

/// Where a new capture goes: the file if one is named, else the store.
#[derive(Clone, Debug, Default)]
pub struct Destination {
    pub file: Option<PathBuf>,
    pub home: Option<PathBuf>,
}

pub struct Recorder {
    path: Option<PathBuf>,
    started: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    file: Option<File>,
    buffer: Vec<u8>,
    /// Set once the clock has been stopped.
    frozen_at: Option<u64>,
    redactor: Option<Redactor>,
    unfinished: HashMap<Channel, LineRedactor>,
}

#[derive(Serialize)]
struct EventLine<'a> {
    t: u64,
    #[serde(flatten)]
    channel: Channel,
    #[serde(flatten)]
    observation: &'a Observation,
}

impl Recorder {
    pub fn create(destination: &Destination, header: &Header, redactor: Option<Redactor>) -> Result<Self> {
        let started = Instant::now();
        let (path, mut file) = store::create(destination, header)?;
        let mut line = serde_json::to_vec(header)?;
        line.push(b'\n');
        file.write_all(&line).with_context(|| format!("cannot write to {}", path.display()))?;
        Ok(Self {
            path: Some(path),
            started,
            state: Mutex::new(State { file: Some(file), redactor, ..State::default() }),
        })
    }

    /// Like [`Self::create`], for traffic that must flow whether or not it can be recorded.
    pub fn create_or_warn(destination: &Destination, header: &Header, redactor: Option<Redactor>) -> Self {
        Self::create(destination, header, redactor).unwrap_or_else(|error| {
            warn(format_args!("{error:#}"));
            Self::off()
        })
    }

    /// A recorder that keeps nothing.
    pub fn off() -> Self {
        Self { path: None, started: Instant::now(), state: Mutex::default() }
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Locks the file and reads the clock, in that order, so that `t` never decreases.
    fn begin(&self) -> (MutexGuard<'_, State>, u64) {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let t = state.frozen_at.unwrap_or_else(|| self.started.elapsed().as_micros() as u64);
        (state, t)
    }

    /// Gives all later records the present time, for notes that are made after the session but before its `exit`.
    pub fn stop_clock(&self) {
        let (mut state, t) = self.begin();
        state.frozen_at = Some(t);
    }

    /// Ends a capture that has no `exit`, so that it is no longer live.
    pub fn close(&self) {
        self.begin().0.file = None;
    }

    pub fn data(&self, channel: impl Into<Channel>, bytes: &[u8]) {
        let (mut state, t) = self.begin();
        let (state, channel) = (&mut *state, channel.into());
        if state.file.is_none() {
            return;
        }
        match &mut state.redactor {
            Some(redactor) => {
                let lines = state.unfinished.entry(channel).or_default().push(redactor, bytes);
                encode_lines(&mut state.buffer, t, channel, &lines);
            }
            None => encode_lines(&mut state.buffer, t, channel, bytes),
        }
        state.flush();
    }

    pub fn event(&self, channel: impl Into<Channel>, observation: &Observation) {
        let (mut state, t) = self.begin();
        let (state, channel) = (&mut *state, channel.into());
        let is_last = matches!(observation, Observation::Exit(_) | Observation::SpawnFailed { .. });
        let mut line = serde_json::to_vec(&EventLine { t, channel, observation }).unwrap_or_default();
        if let Some(redactor) = &mut state.redactor {
            if matches!(observation, Observation::Encoded { .. }) {
                return;
            }
            let closes = matches!(observation, Observation::Close | Observation::HttpFailure(_));
            for (ended, mut held) in state.unfinished.extract_if(|held, _| is_last || (closes && *held == channel)) {
                encode_lines(&mut state.buffer, t, ended, &held.finish(redactor));
            }
            redactor.mask(&mut line);
        }
        state.buffer.extend(line);
        state.buffer.push(b'\n');
        state.flush();
        if is_last {
            state.file = None;
        }
    }
}

impl State {
    fn flush(&mut self) {
        if let Some(Err(error)) = self.file.as_mut().map(|file| file.write_all(&self.buffer)) {
            self.file = None;
            warn(format_args!("cannot write to the capture: {error}"));
        }
        self.buffer.clear();
    }
}

fn warn(reason: std::fmt::Arguments) {
    _ = io::stderr().write_all(format!("tapline: not recording ({reason}); traffic is still forwarded\n").as_bytes());
}

fn encode_lines(out: &mut Vec<u8>, t: u64, channel: Channel, bytes: &[u8]) {
    let mut start = 0;
    let mut prefix = 0..0;
    for end in memchr::memchr_iter(b'\n', bytes).map(|newline| newline + 1).chain([bytes.len()]) {
        if start == end {
            break;
        }
        if prefix.is_empty() {
            prefix.start = out.len();
            encode_prefix(out, t, channel);
            prefix.end = out.len();
        } else {
            out.extend_from_within(prefix.clone());
        }
        encode_bytes(out, &bytes[start..end]);
        start = end;
    }
}

/// Appends one data record.
pub fn encode_data(out: &mut Vec<u8>, t: u64, channel: Channel, bytes: &[u8]) {
    encode_prefix(out, t, channel);
    encode_bytes(out, bytes);
}

fn encode_prefix(out: &mut Vec<u8>, t: u64, channel: Channel) {
    _ = write!(out, "{{\"t\":{t},\"from\":\"{}\"", channel.from.map_or("", |from| from.name()));
    for (key, number) in [("conn", channel.conn), ("session", channel.session)] {
        if let Some(number) = number {
            _ = write!(out, ",\"{key}\":{number}");
        }
    }
}

fn encode_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    match std::str::from_utf8(bytes) {
        Ok(text) => {
            out.extend_from_slice(b",\"text\":");
            _ = serde_json::to_writer(&mut *out, text);
        }
        Err(_) => _ = write!(out, ",\"base64\":\"{}\"", BASE64_STANDARD.encode(bytes)),
    }
    out.extend_from_slice(b"}\n");
}
