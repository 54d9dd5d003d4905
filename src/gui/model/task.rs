//! Work that the window does not wait for.

use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use super::Repaint;

/// A small part of a frame.
const BRIEF_WAIT: Duration = Duration::from_millis(4);

/// The result of work on another thread, once there is one.
pub struct Task<T> {
    receiver: Receiver<T>,
    result: Option<T>,
}

impl<T: Send + 'static> Task<T> {
    /// Starts the work, and has the window repainted when it is done.
    pub fn spawn(window: &impl Repaint, work: impl FnOnce() -> T + Send + 'static) -> Self {
        let window = window.clone();
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            _ = sender.send(work());
            window.repaint();
        });
        Self {
            receiver,
            result: None,
        }
    }

    /// Waits a moment for the result, so that quick work does not flicker.
    pub fn wait_briefly(mut self) -> Self {
        self.result = self.receiver.recv_timeout(BRIEF_WAIT).ok();
        self
    }

    /// The result, or `None` while the work goes on.
    pub fn result(&mut self) -> Option<&mut T> {
        if self.result.is_none() {
            self.result = self.receiver.try_recv().ok();
        }
        self.result.as_mut()
    }

    /// If the task in `slot` is done, empties the slot and returns the result.
    pub fn take_if_done(slot: &mut Option<Self>) -> Option<T> {
        let task = slot.take_if(|task| task.result().is_some())?;
        task.result
    }
}
