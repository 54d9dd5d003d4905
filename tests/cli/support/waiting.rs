//! Waiting for what is bound to happen, with a limit.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// It only keeps a failure from hanging, and is far longer than the slowest machine needs.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// Tries the condition until it holds.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    let mut pause = Duration::from_micros(100);
    while !condition() {
        assert!(began.elapsed() < PATIENCE, "it never happened");
        thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(10));
    }
}

/// Work on another thread, for calls that block and have no timeout of their own.
pub struct Background<T>(mpsc::Receiver<T>);

impl<T: Send + 'static> Background<T> {
    pub fn start(work: impl FnOnce() -> T + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || _ = sender.send(work()));
        Self(receiver)
    }

    #[track_caller]
    pub fn result(self) -> T {
        self.0.recv_timeout(PATIENCE).expect("it never finished")
    }
}
