//! Reads one stream on a blocking thread, recording each read before anyone else sees it.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::ahead::{Ahead, Chunk};
use super::blame::Notes;
use crate::base::platform::{self, ReadStop};
use crate::capture::{Channel, Observation, Recorder, Stream};

/// A read of this many bytes with no newline is likely to be followed by another at once.
const LONG_LINE: usize = 32 << 10;
/// How long after the server's exit a helper of its, such as `tee`, may still write.
const GRACE: Duration = Duration::from_millis(100);

/// The reading end of a stream.
pub struct Pump {
    /// The stream that its bytes are recorded as.
    pub stream: Stream,
    input: Arc<File>,
    recorder: Arc<Recorder>,
    stop: Arc<ReadStop>,
    /// The stop means that the server has exited, so what it left is still to be read.
    ends_with_server: bool,
    leftover: Option<Leftover>,
    has_read: Arc<AtomicBool>,
    has_ended: bool,
    notes: Option<Notes>,
    /// To be recorded ahead of the next bytes.
    announcement: Option<Observation>,
    chunk: Chunk,
    may_read_ahead: bool,
    /// Started at the first long line.
    ahead: Option<Ahead>,
}

/// What is still to be read once the server has exited.
struct Leftover {
    /// The bytes that it left in the pipe.
    bytes: usize,
    /// When to stop waiting for more.
    deadline: Instant,
}

impl Pump {
    /// A pump that reads `input` to its end.
    pub fn new(stream: Stream, input: File, recorder: &Arc<Recorder>) -> Self {
        Self {
            stream,
            input: Arc::new(input),
            recorder: recorder.clone(),
            stop: Arc::default(),
            ends_with_server: false,
            leftover: None,
            has_read: Arc::default(),
            has_ended: false,
            notes: None,
            announcement: None,
            chunk: Chunk::new(),
            may_read_ahead: false,
            ahead: None,
        }
    }

    /// Stops soon after `server_exit` is set, even if another process keeps the pipe open.
    pub fn until(self, server_exit: Arc<ReadStop>) -> Self {
        Self {
            stop: server_exit,
            ends_with_server: true,
            ..self
        }
    }

    /// Records the blame hooks' notes ahead of the bytes that they describe.
    pub fn with_notes(self, notes: Option<Notes>) -> Self {
        Self { notes, ..self }
    }

    /// Makes large messages quicker, for a pump on a pipe that is never asked [`Self::has_more_within`].
    pub fn read_long_lines_ahead(&mut self) {
        self.may_read_ahead = platform::CAN_INTERRUPT_READS;
    }

    /// Setting this stops the pump.
    pub fn stopper(&self) -> Arc<ReadStop> {
        self.stop.clone()
    }

    /// A flag that is set once the pump has read any byte.
    pub fn has_read(&self) -> Arc<AtomicBool> {
        self.has_read.clone()
    }

    /// Makes a pump that has stopped read on to the end of its pipe.
    pub fn resume(&mut self) {
        self.stop = Arc::default();
        self.leftover = None;
    }

    /// Records this just before the next bytes, if any more come.
    pub fn announce_with(&mut self, observation: Observation) {
        self.announcement = Some(observation);
    }

    /// Whether the pipe has closed, as opposed to the pump having stopped.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Waits for more to read, and says whether it came.
    pub fn has_more_within(&self, patience: Duration) -> bool {
        platform::is_readable_within(&self.input, patience)
    }

    /// The next bytes, already recorded. `None` when the pipe has ended or the pump has stopped.
    pub fn read(&mut self) -> Option<&[u8]> {
        let ahead = self.ahead.as_mut();
        if !ahead.is_some_and(|ahead| ahead.take(&mut self.chunk)) {
            self.chunk.len = self.fill_chunk()?;
            let Chunk { buffer, len, draft } = &mut self.chunk;
            self.recorder.draft(self.stream, &buffer[..*len], draft);
        }
        let len = self.chunk.len;
        if len == 0 {
            self.has_ended = true;
            if self.stream != Stream::Stderr {
                self.recorder.event(self.stream, &Observation::Close);
            }
            return None;
        }
        self.has_read.store(true, Relaxed);
        // What an exited server has left is counted, so that is never read ahead.
        if self.may_read_ahead && !self.stop.is_set() && self.is_in_long_line() {
            self.ask_ahead();
        }
        if let Some(announcement) = self.announcement.take() {
            self.recorder.event(Channel::PROCESS, &announcement);
        }
        if let Some(notes) = &mut self.notes {
            notes.record(&self.recorder);
        }
        let bytes = &self.chunk.buffer[..len];
        self.recorder
            .drafted_data(self.stream, bytes, &mut self.chunk.draft);
        Some(bytes)
    }

    fn is_in_long_line(&self) -> bool {
        let bytes = &self.chunk.buffer[..self.chunk.len];
        bytes.len() >= LONG_LINE && memchr::memchr(b'\n', bytes).is_none()
    }

    fn ask_ahead(&mut self) {
        if self.ahead.is_none() {
            self.ahead = Ahead::start(self.stream, self.input.clone(), self.recorder.clone()).ok();
        }
        if let Some(ahead) = &mut self.ahead {
            ahead.ask();
        }
    }

    /// Waits for bytes, and returns how many came. `None` if the pump stops instead.
    fn fill_chunk(&mut self) -> Option<usize> {
        if self.leftover.is_none() {
            let len = self.stop.read(&self.input, &mut self.chunk.buffer);
            if len.is_some() || !self.ends_with_server {
                return len;
            }
            // A survivor is served by a copy of this process, which would lack the second thread.
            self.ahead = None;
        }
        let leftover = self.leftover.get_or_insert_with(|| Leftover {
            bytes: platform::unread_bytes(&self.input),
            deadline: Instant::now() + GRACE,
        });
        // Only once all that the server left has been read does the deadline count.
        if leftover.bytes == 0 {
            let left = leftover.deadline.checked_duration_since(Instant::now())?;
            if !platform::is_readable_within(&self.input, left) {
                return None;
            }
        }
        let len = ReadStop::default().read(&self.input, &mut self.chunk.buffer)?;
        leftover.bytes = leftover.bytes.saturating_sub(len);
        Some(len)
    }
}
