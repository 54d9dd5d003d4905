//! Appends records. A failure ends the recording with one warning and is never the caller's
//! problem.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result};

use super::encode::Lines;
use super::hidden::Hidden;
use super::redacting::Redacting;
use super::{Channel, EventLine, Header, Observation, store};
use crate::base::{platform, text};
use crate::redact::Redactor;

/// More bytes than this are encoded outside the lock, while the other direction writes.
const BURST: usize = 4 << 10;

/// Where a new capture goes: the file if one is named, else the store.
#[derive(Clone, Debug, Default)]
pub struct Destination {
    /// The file that the user asked for.
    pub file: Option<PathBuf>,
    /// The home whose store is used, in place of the usual one.
    pub home: Option<PathBuf>,
}

/// Writes one capture, from any number of threads. A record is in the file when its call returns,
/// unless redaction holds it back.
pub struct Recorder {
    /// Tapline's own secrets, which no record may hold.
    pub hidden: Hidden,
    path: Option<PathBuf>,
    started: Instant,
    /// Whether `state` has a redactor. It is repeated here so that it can be read without the lock.
    redacts: bool,
    state: Mutex<State>,
}

/// What the threads share. It is locked for the whole of each write.
#[derive(Default)]
struct State {
    /// `None` once the recording has ended, or if it never began.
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
    /// Makes the file and writes its header. With a redactor, no secret reaches the disk.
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
            hidden: Hidden::default(),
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
                recorder.state().warns = true;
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

    /// A recorder that keeps nothing.
    pub fn off() -> Self {
        Self {
            hidden: Hidden::default(),
            path: None,
            started: Instant::now(),
            redacts: false,
            state: Mutex::default(),
        }
    }

    /// The capture's file, unless the recorder keeps nothing.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Why the capture is not whole, if it is not.
    pub fn failure(&self) -> Option<String> {
        self.notice_deletion();
        self.state().failure.clone()
    }

    /// Ends the recording if its file has been deleted, which no write would notice.
    pub fn notice_deletion(&self) {
        self.state().notice_deletion();
    }

    /// Gives all later records the present time, for notes that are made after the session but
    /// before its `exit`.
    pub fn stop_clock(&self) {
        let (mut state, t) = self.state_and_time();
        state.frozen_at = Some(t);
    }

    /// Ends the capture, so that it is no longer live.
    pub fn close(&self) {
        let (mut state, t) = self.state_and_time();
        if let Some(redacting) = &mut state.redacting {
            let held = redacting.finish(t);
            state.write(t, &held);
        }
        state.close();
    }

    /// Shows a redacting recorder a header before it is masked, since its secret may turn up in a
    /// body.
    pub fn learn_header(&self, name: &str, value: &[u8]) {
        if self.redacts
            && let Some(redacting) = &mut self.state().redacting
        {
            redacting.learn_header(name, value);
        }
    }

    /// Records the next bytes of a stream.
    pub fn data(&self, channel: impl Into<Channel>, bytes: &[u8]) {
        // Each thread keeps its buffer, so that a record needs no allocation.
        thread_local!(static LINES: RefCell<Lines> = RefCell::default());
        let channel = channel.into();
        LINES.with_borrow_mut(|lines| {
            self.draft(channel, bytes, lines);
            self.drafted_data(channel, bytes, lines);
        });
    }

    /// Makes the records of a burst before its turn, and with no lock. For a few bytes, or with
    /// masking, it leaves `lines` empty.
    pub fn draft(&self, channel: impl Into<Channel>, bytes: &[u8], lines: &mut Lines) {
        if bytes.len() > BURST && !self.masks() {
            lines.encode(self.elapsed(), channel.into(), bytes);
        } else {
            lines.clear();
        }
    }

    /// Like [`Self::data`], with what [`Self::draft`] has made of the same bytes.
    pub fn drafted_data(&self, channel: impl Into<Channel>, bytes: &[u8], lines: &mut Lines) {
        let channel = channel.into();
        let bytes = self.hidden.mask(bytes);
        let (mut state, t) = self.state_and_time();
        if state.file.is_none() {
            return;
        }
        if let Some(redacting) = &mut state.redacting {
            lines.bytes = redacting.data(t, channel, &bytes);
        } else if self.masks() || !lines.restamp(t) {
            lines.encode(t, channel, &bytes);
        }
        state.write(t, &lines.bytes);
    }

    /// Records that something has just happened.
    pub fn event(&self, channel: impl Into<Channel>, observation: &Observation) {
        // Compressed bytes cannot be masked. What they decode to is recorded beside them.
        if matches!(observation, Observation::Encoded { .. }) && self.hidden.has_any() {
            return;
        }
        let (mut state, t) = self.state_and_time();
        let event = EventLine {
            t,
            channel: channel.into(),
            observation,
        };
        let records = match &mut state.redacting {
            Some(redacting) => redacting.event(&event),
            None => {
                let mut line = serde_json::to_vec(&event).unwrap_or_default();
                line.push(b'\n');
                line
            }
        };
        state.write(t, &self.hidden.mask(&records));
    }

    /// Whether the capture may have other bytes than it is given.
    fn masks(&self) -> bool {
        self.redacts || self.hidden.has_any()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the lock and reads the clock, in that order, so that `t` never decreases.
    fn state_and_time(&self) -> (MutexGuard<'_, State>, u64) {
        let state = self.state();
        let t = state.frozen_at.unwrap_or_else(|| self.elapsed());
        (state, t)
    }

    /// Microseconds since the capture started.
    fn elapsed(&self) -> u64 {
        self.started.elapsed().as_micros() as u64
    }
}

impl State {
    /// Appends whole records. If that fails, the recording ends at time `t`.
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

/// Ends the file with a record that says so, or a reader would take the part that fitted for the
/// whole session.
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
    let reason = text::printable(reason);
    let warning = format!("tapline: not recording ({reason}); traffic is still forwarded\n");
    // In one write, so that the server's own stderr cannot land inside it.
    _ = io::stderr().write_all(warning.as_bytes());
}
