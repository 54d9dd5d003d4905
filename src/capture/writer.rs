//! Appends records. A failure ends the recording with one warning and is never the caller's problem.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result};

use super::encode::Lines;
use super::redacting::Redacting;
use super::{Channel, EventLine, Header, Observation, store};
use crate::base::platform;
use crate::redact::Redactor;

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
    /// Why the recording ended early, if it did.
    failure: Option<String>,
    /// Nobody will ask for the failure, so it is told on stderr.
    warns: bool,
    /// Set once the clock has been stopped.
    frozen_at: Option<u64>,
    redacting: Option<Redacting>,
}

impl Recorder {
    pub fn create(
        destination: &Destination,
        header: &Header,
        redactor: Option<Redactor>,
    ) -> Result<Self> {
        let started = Instant::now();
        let (path, mut file) = store::create(destination, header)?;
        let mut redacting = redactor.map(Redacting::new);
        let mut line = match &mut redacting {
            Some(redacting) => serde_json::to_vec(&redacting.header(header)?)?,
            None => serde_json::to_vec(header)?,
        };
        line.push(b'\n');
        file.write_all(&line)
            .with_context(|| format!("cannot write to {}", path.display()))?;
        Ok(Self {
            path: Some(path),
            started,
            redacts: redacting.is_some(),
            state: Mutex::new(State {
                file: Some(file),
                redacting,
                ..State::default()
            }),
        })
    }

    /// Like [`Self::create`], for traffic that must flow whether or not it can be recorded.
    pub fn create_or_warn(
        destination: &Destination,
        header: &Header,
        redactor: Option<Redactor>,
    ) -> Self {
        match Self::create(destination, header, redactor) {
            Ok(recorder) => {
                recorder.begin().0.warns = true;
                recorder
            }
            Err(error) => Self::off_with_warning(&error),
        }
    }

    /// A recorder that keeps nothing, and says why on stderr.
    pub fn off_with_warning(error: &anyhow::Error) -> Self {
        warn(&format!("{error:#}"));
        Self::off()
    }

    /// Why the capture is not whole, if it is not.
    pub fn failure(&self) -> Option<String> {
        self.notice_deletion();
        self.begin().0.failure.clone()
    }

    /// Ends the recording if its file has been deleted, which no write would notice.
    pub fn notice_deletion(&self) {
        self.begin().0.notice_deletion();
    }

    /// A recorder that keeps nothing.
    pub fn off() -> Self {
        Self {
            path: None,
            started: Instant::now(),
            redacts: false,
            state: Mutex::default(),
        }
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Locks the file and reads the clock, in that order, so that `t` never decreases.
    fn begin(&self) -> (MutexGuard<'_, State>, u64) {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let t = state
            .frozen_at
            .unwrap_or_else(|| self.started.elapsed().as_micros() as u64);
        (state, t)
    }

    /// Gives all later records the present time, for notes that are made after the session but before its `exit`.
    pub fn stop_clock(&self) {
        let (mut state, t) = self.begin();
        state.frozen_at = Some(t);
    }

    /// Ends the capture, so that it is no longer live.
    pub fn close(&self) {
        let (mut state, t) = self.begin();
        if let Some(held) = state
            .redacting
            .as_mut()
            .map(|redacting| redacting.finish(t))
        {
            state.write(t, &held);
        }
        state.close();
    }

    /// Shows a redacting recorder a header before it is masked, since its secret may turn up in a body.
    pub fn learn_header(&self, name: &str, value: &[u8]) {
        if self.redacts
            && let Some(redacting) = &mut self.begin().0.redacting
        {
            redacting.learn_header(name, value);
        }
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
            let State {
                file: Some(_),
                redacting,
                ..
            } = &mut *state
            else {
                return;
            };
            match redacting {
                Some(redacting) => lines.bytes = redacting.data(t, channel, bytes),
                None if is_early && lines.restamp(t) => {}
                None => lines.encode(t, channel, bytes),
            }
            state.write(t, &lines.bytes);
        });
    }

    pub fn event(&self, channel: impl Into<Channel>, observation: &Observation) {
        let (mut state, t) = self.begin();
        let event = EventLine {
            t,
            channel: channel.into(),
            observation,
        };
        let records = match &mut state.redacting {
            Some(redacting) => redacting.event(&event),
            None => [
                serde_json::to_vec(&event).unwrap_or_default(),
                b"\n".to_vec(),
            ]
            .concat(),
        };
        state.write(t, &records);
    }
}

impl State {
    fn write(&mut self, t: u64, records: &[u8]) {
        let Some(file) = &mut self.file else { return };
        if let Err(error) = file.write_all(records) {
            _ = mark_failure(file, t, &error);
            self.fail(format!("cannot write to the capture: {error}"));
        }
    }

    fn notice_deletion(&mut self) {
        if self.file.as_ref().is_some_and(platform::is_deleted) {
            self.fail("the capture was deleted".to_owned());
        }
    }

    fn close(&mut self) {
        self.notice_deletion();
        self.file = None;
    }

    fn fail(&mut self, reason: String) {
        self.file = None;
        if self.warns {
            warn(&reason);
        }
        self.failure = Some(reason);
    }
}

/// Ends the file with a record that says so, or a reader would take the part that fitted for the whole session.
fn mark_failure(file: &mut File, t: u64, error: &io::Error) -> io::Result<()> {
    let observation = &Observation::RecordingFailed {
        error: error.to_string(),
    };
    let record = serde_json::to_string(&EventLine {
        t,
        channel: Channel::PROCESS,
        observation,
    })?;
    // The first newline ends the record that was cut.
    let mark = format!("\n{record}\n");
    if file.write_all(mark.as_bytes()).is_ok() {
        return Ok(());
    }
    // On a full disk, the only room is where the last bytes stand.
    file.seek(SeekFrom::End(-(mark.len() as i64)))?;
    file.write_all(mark.as_bytes())
}

fn warn(reason: &str) {
    let reason = crate::base::text::printable(reason);
    _ = io::stderr().write_all(
        format!("tapline: not recording ({reason}); traffic is still forwarded\n").as_bytes(),
    );
}
