//! The shim's three links: each joins one pipe of the host's to one of the server's, on a thread of its own.

use std::fs::File;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::News;
use super::pump::Pump;
use super::repair::Repair;
use crate::base::platform;
use crate::capture::Stream;

/// How long `--repair` waits for a message's own newline before it adds one.
const NEWLINE_DELAY: Duration = Duration::from_millis(25);
/// How long the link of the host's input may take to finish a write, once it has been told to stop.
const STOP_PATIENCE: Duration = Duration::from_secs(2);

/// What a link is doing, for a thread that watches it.
#[derive(Default)]
pub struct Activity {
    /// Goes up before and after each write, so it is odd during one.
    steps: AtomicU64,
    ended: AtomicBool,
}

impl Activity {
    /// A number that changes whenever bytes move.
    pub fn steps(&self) -> u64 {
        self.steps.load(Relaxed)
    }

    /// Whether it waits for its reader.
    pub fn is_writing(&self) -> bool {
        self.steps() % 2 == 1
    }

    /// Whether either of its pipes has closed.
    pub fn has_ended(&self) -> bool {
        self.ended.load(Relaxed)
    }
}

/// One stream on its way through the shim.
pub struct Link {
    pub pump: Pump,
    pub output: File,
    /// Shared by the links of the two sides.
    repair: Option<Arc<Mutex<Repair>>>,
    activity: Arc<Activity>,
}

impl Link {
    /// With no `repair`, the bytes pass as they are.
    pub fn new(pump: Pump, output: File, repair: Option<Arc<Mutex<Repair>>>) -> Self {
        Self {
            pump,
            output,
            repair,
            activity: Arc::default(),
        }
    }

    /// Runs to the end of either pipe and closes the other, as if the two were one.
    /// If the pump is stopped first, the link is returned with both pipes open.
    pub fn forward(mut self) -> Option<Self> {
        let stream = self.pump.stream;
        let send = |bytes: &[u8]| {
            self.activity.steps.fetch_add(1, Relaxed);
            let is_sent = platform::write_all(&self.output, bytes).is_ok();
            self.activity.steps.fetch_add(1, Relaxed);
            is_sent
        };
        let repair = || {
            self.repair
                .as_ref()
                .map(|repair| repair.lock().unwrap_or_else(PoisonError::into_inner))
        };
        let mut has_reader = true;
        while has_reader && let Some(bytes) = self.pump.read() {
            let Some(mut repairer) = repair() else {
                has_reader = send(bytes);
                continue;
            };
            if stream == Stream::Client {
                repairer.hear_client(bytes);
                drop(repairer);
                has_reader = send(bytes);
                continue;
            }
            let repaired = repairer.push(bytes);
            let owes_newline = repairer.owes_newline();
            drop(repairer);
            has_reader = send(&repaired);
            if owes_newline && !self.pump.has_more_within(NEWLINE_DELAY) {
                let newline = repair().map(|mut repairer| repairer.end_line());
                has_reader = send(&newline.unwrap_or_default());
            }
        }
        if stream == Stream::Server
            && let Some(rest) = repair().map(|mut repairer| repairer.finish())
            && !rest.is_empty()
        {
            send(&rest);
        }
        if has_reader && !self.pump.has_ended() {
            return Some(self);
        }
        self.activity.ended.store(true, Relaxed);
        None
    }
}

/// The links of the host's input, the server's stdout and its stderr, in the order of [`Stream`].
pub struct Links {
    threads: [JoinHandle<Option<Link>>; 3],
    activity: [Arc<Activity>; 3],
    has_stopped: [bool; 3],
    stop_input: Arc<AtomicBool>,
}

impl Links {
    /// Each link tells when it stops.
    pub(super) fn start(links: [Link; 3], tell: &Sender<News>) -> Self {
        let activity = links.each_ref().map(|link| link.activity.clone());
        let stop_input = links[Stream::Client as usize].pump.stopper();
        let threads = links.map(|link| {
            let tell = tell.clone();
            thread::spawn(move || {
                let stream = link.pump.stream;
                let still_open = link.forward();
                _ = tell.send(News::Stopped(stream));
                still_open
            })
        });
        Self {
            threads,
            activity,
            has_stopped: [false; 3],
            stop_input,
        }
    }

    /// What each link is doing.
    pub fn activity(&self) -> [Arc<Activity>; 3] {
        self.activity.clone()
    }

    /// Takes the news that a link has stopped.
    pub fn note_stopped(&mut self, stream: Stream) {
        self.has_stopped[stream as usize] = true;
    }

    /// Whether all that the server wrote has been passed on.
    pub fn outputs_have_stopped(&self) -> bool {
        self.has_stopped[Stream::Server as usize] && self.has_stopped[Stream::Stderr as usize]
    }

    /// Whether the host has yet to read some of the server's output.
    pub fn is_writing_output(&self) -> bool {
        [Stream::Server, Stream::Stderr]
            .iter()
            .any(|&stream| self.activity[stream as usize].is_writing())
    }

    /// Whether either pipe of this stream has closed.
    pub fn has_ended(&self, stream: Stream) -> bool {
        self.activity[stream as usize].has_ended()
    }

    /// Whether any bytes have come on this stream.
    pub fn has_carried(&self, stream: Stream) -> bool {
        self.activity[stream as usize].steps() > 0
    }

    /// Takes back the links that are still open, once the outputs have stopped. `None` if the input is stuck.
    pub fn take_back(self) -> Option<[Option<Link>; 3]> {
        let input = &self.threads[Stream::Client as usize];
        let began = Instant::now();
        self.stop_input.store(true, Relaxed);
        while !input.is_finished() {
            if began.elapsed() > STOP_PATIENCE {
                return None;
            }
            platform::interrupt(input);
            thread::sleep(Duration::from_millis(1));
        }
        Some(self.threads.map(|thread| thread.join().ok().flatten()))
    }
}
