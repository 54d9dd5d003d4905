//! Reads the next chunk of a long line and drafts its records on a second thread, while the first
//! writes the chunk before it to the capture and passes it on.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use crate::base::platform;
use crate::capture::{Lines, Recorder, Stream};

const CAPACITY: usize = 128 << 10;
/// After this long with no bytes, the chunk goes back empty, since nothing can stop this wait.
const PAUSE: Duration = Duration::from_millis(1);

/// What one read gave.
pub struct Chunk {
    /// Room for a read.
    pub buffer: Vec<u8>,
    /// How much of that has been filled.
    pub len: usize,
    /// The records of those bytes, if they have been drafted.
    pub draft: Lines,
}

impl Chunk {
    /// One that is empty.
    pub fn new() -> Self {
        Self {
            buffer: vec![0; CAPACITY],
            len: 0,
            draft: Lines::default(),
        }
    }
}

/// The second thread, which ends when this is dropped. It reads one chunk each time that it is asked.
pub struct Ahead {
    empty: Sender<Chunk>,
    filled: Receiver<Chunk>,
    /// `None` while the thread has it.
    spare: Option<Chunk>,
}

impl Ahead {
    /// For a pipe, whose end can be read more than once.
    pub fn start(stream: Stream, pipe: Arc<File>, recorder: Arc<Recorder>) -> io::Result<Self> {
        let (empty, to_fill) = mpsc::channel::<Chunk>();
        let (give_back, filled) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            for mut chunk in to_fill {
                chunk.len = 0;
                if platform::is_readable_within(&pipe, PAUSE) {
                    chunk.len = (&*pipe).read(&mut chunk.buffer).unwrap_or(0);
                }
                recorder.draft(stream, &chunk.buffer[..chunk.len], &mut chunk.draft);
                _ = give_back.send(chunk);
            }
        })?;
        Ok(Self {
            empty,
            filled,
            spare: Some(Chunk::new()),
        })
    }

    /// Has the next chunk read. Nobody else may read the pipe until [`Self::take`] has returned.
    pub fn ask(&mut self) {
        if let Some(spare) = self.spare.take() {
            _ = self.empty.send(spare);
        }
    }

    /// Puts the chunk that was asked for in place of this one. Returns false if none was asked for,
    /// or no bytes came.
    pub fn take(&mut self, chunk: &mut Chunk) -> bool {
        if self.spare.is_some() {
            return false;
        }
        let Ok(filled) = self.filled.recv() else {
            return false;
        };
        self.spare = Some(std::mem::replace(chunk, filled));
        chunk.len > 0
    }
}
