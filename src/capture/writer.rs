//! Appends records. A failure ends the recording with one warning and is never the caller's problem.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result};
use serde::Serialize;

use super::encode::Lines;
use super::{Channel, Header, Observation, store};
use crate::redact::{LineRedactor, Redactor};

const BURST: usize = 4 << 10;

/// Where a new capture goes: the file if one is named, else the store.
#[derive(Clone, Debug, Default)]
pub struct Destination {
    pub file: Option<PathBuf>,
    pub home: Option<PathBuf>,
}

pub struct Recorder {
    path: Option<PathBuf>,
    started: Instant,
    redacts: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    file: Option<File>,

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
            redacts: redactor.is_some(),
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
        Self { path: None, started: Instant::now(), redacts: false, state: Mutex::default() }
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
        thread_local!(static LINES: RefCell<Lines> = RefCell::default());
        let channel = channel.into();
        LINES.with_borrow_mut(|lines| {
            // A burst is encoded outside the lock, while the other direction writes.
            let is_early = bytes.len() > BURST && !self.redacts;
            if is_early {
                lines.encode(self.started.elapsed().as_micros() as u64, channel, bytes);
            }
            let (mut state, t) = self.begin();
            let State { file: Some(_), redactor, unfinished, .. } = &mut *state else { return };
            match redactor {
                Some(redactor) => {
                    lines.encode(t, channel, &unfinished.entry(channel).or_default().push(redactor, bytes))
                }
                None if is_early && lines.restamp(t) => {}
                None => lines.encode(t, channel, bytes),
            }
            state.write(&lines.bytes);
        });
    }

    pub fn event(&self, channel: impl Into<Channel>, observation: &Observation) {
        let (mut state, t) = self.begin();
        let (state, channel) = (&mut *state, channel.into());
        let is_last = matches!(observation, Observation::Exit(_) | Observation::SpawnFailed { .. });
        let mut line = serde_json::to_vec(&EventLine { t, channel, observation }).unwrap_or_default();
        let mut out = Vec::new();
        if let Some(redactor) = &mut state.redactor {
            if matches!(observation, Observation::Encoded { .. }) {
                return;
            }
            let closes = matches!(observation, Observation::Close | Observation::HttpFailure(_));
            for (ended, mut held) in state.unfinished.extract_if(|held, _| is_last || (closes && *held == channel)) {
                let mut lines = Lines::default();
                lines.encode(t, ended, &held.finish(redactor));
                out.append(&mut lines.bytes);
            }
            redactor.mask(&mut line);
        }
        state.write(&[out, line, b"\n".to_vec()].concat());
        if is_last {
            state.file = None;
        }
    }
}

impl State {
    fn write(&mut self, records: &[u8]) {
        if let Some(Err(error)) = self.file.as_mut().map(|file| file.write_all(records)) {
            self.file = None;
            warn(format_args!("cannot write to the capture: {error}"));
        }
    }
}

fn warn(reason: std::fmt::Arguments) {
    _ = io::stderr().write_all(format!("tapline: not recording ({reason}); traffic is still forwarded\n").as_bytes());
}
