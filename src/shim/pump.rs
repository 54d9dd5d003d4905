//! Moves one stream's bytes on a blocking thread, recording each read before anyone else sees it.

use std::fs::File;
use std::io::PipeReader;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::blame::Notes;
use super::repair::Repair;
use crate::capture::{Observation, Recorder, Stream};
use crate::platform;

const CHUNK: usize = 128 << 10;
/// How long after the server's exit a helper of its, such as `tee`, may still write.
const GRACE: Duration = Duration::from_millis(100);
/// How long `--repair` waits for a message's own newline before it adds one.
const NEWLINE_DELAY: Duration = Duration::from_millis(25);

/// What a pump is doing, for a thread that watches it.
#[derive(Default)]
pub struct Activity {
    /// Goes up before and after each write, so it is odd during one.
    steps: AtomicU64,
    ended: AtomicBool,
}

impl Activity {
    pub fn steps(&self) -> u64 {
        self.steps.load(Relaxed)
    }

    pub fn is_writing(&self) -> bool {
        self.steps() % 2 == 1
    }

    pub fn has_ended(&self) -> bool {
        self.ended.load(Relaxed)
    }
}

pub struct Pump {
    pub stream: Stream,
    input: File,
    recorder: Arc<Recorder>,
    /// Closes when the server has exited.
    alarm: Option<Arc<PipeReader>>,
    /// From then on: the bytes that it left in the pipe, and when to stop waiting for more.
    leftover: Option<(usize, Instant)>,
    notes: Option<Notes>,
    buffer: Vec<u8>,
}

impl Pump {
    pub fn new(stream: Stream, input: File, recorder: &Arc<Recorder>) -> Self {
        Self {
            stream,
            input,
            recorder: recorder.clone(),
            alarm: None,
            leftover: None,
            notes: None,
            buffer: vec![0; CHUNK],
        }
    }

    pub fn until(self, alarm: &Arc<PipeReader>) -> Self {
        Self { alarm: Some(alarm.clone()), ..self }
    }

    pub fn with_notes(self, notes: Option<Notes>) -> Self {
        Self { notes, ..self }
    }

    /// The next bytes, already recorded, or `None` at the end.
    pub fn read(&mut self) -> Option<&[u8]> {
        if let (Some(alarm), None) = (&self.alarm, self.leftover) {
            self.leftover = platform::wait_unless(&self.input, alarm).map(|held| (held, Instant::now() + GRACE));
        }
        if let Some((0, deadline)) = self.leftover
            && !deadline
                .checked_duration_since(Instant::now())
                .is_some_and(|left| platform::is_readable_within(&self.input, left))
        {
            return None;
        }
        let len = platform::read(&self.input, &mut self.buffer);
        if len == 0 {
            if self.stream != Stream::Stderr {
                self.recorder.event(self.stream, &Observation::Close);
            }
            return None;
        }
        if let Some((held, _)) = &mut self.leftover {
            *held = held.saturating_sub(len);
        }
        if let Some(notes) = &mut self.notes {
            notes.record(&self.recorder);
        }
        self.recorder.data(self.stream, &self.buffer[..len]);
        Some(&self.buffer[..len])
    }

    /// Runs to the end of either pipe, then closes the other, as if the two were one.
    pub fn forward(mut self, output: File, mut repair: Option<Repair>, activity: &Activity) {
        let send = |bytes: &[u8]| {
            activity.steps.fetch_add(1, Relaxed);
            let sent = platform::write_all(&output, bytes).is_ok();
            activity.steps.fetch_add(1, Relaxed);
            sent
        };
        while let Some(bytes) = self.read() {
            let sent = match &mut repair {
                None => send(bytes),
                Some(repair) => {
                    send(&repair.push(bytes))
                        && (!repair.owes_newline()
                            || platform::is_readable_within(&self.input, NEWLINE_DELAY)
                            || send(&repair.end_line()))
                }
            };
            if !sent {
                break;
            }
        }
        if let Some(repair) = repair {
            send(&repair.finish());
        }
        activity.ended.store(true, Relaxed);
    }
}
