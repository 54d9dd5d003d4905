//! Work that the window does not wait for.

use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use egui::Context;

pub struct Task<T> {
    receiver: Receiver<T>,
    result: Option<T>,
}

impl<T: Send + 'static> Task<T> {
    pub fn spawn(ctx: &Context, work: impl FnOnce() -> T + Send + 'static) -> Self {
        let (ctx, (sender, receiver)) = (ctx.clone(), mpsc::channel());
        std::thread::spawn(move || {
            _ = sender.send(work());
            ctx.request_repaint();
        });
        Self {
            receiver,
            result: None,
        }
    }

    /// Waits a moment, so that quick work does not flicker.
    pub fn hurry(mut self) -> Self {
        self.result = self.receiver.recv_timeout(Duration::from_millis(4)).ok();
        self
    }

    pub fn get(&mut self) -> Option<&mut T> {
        self.result = self.result.take().or_else(|| self.receiver.try_recv().ok());
        self.result.as_mut()
    }

    /// Takes a task's result out of its slot, once it has one.
    pub fn finish(slot: &mut Option<Self>) -> Option<T> {
        slot.as_mut()?.get()?;
        slot.take()?.result
    }
}

/// Something computed from growing captures. It is made anew at once when its key changes, and otherwise as the
/// captures grow, but never for more than a tenth of the time.
#[derive(Default)]
pub struct Derived<K, T> {
    pub value: T,
    made: Option<(K, u64, Instant)>,
}

impl<K: PartialEq, T> Derived<K, T> {
    /// Returns whether it was made anew.
    pub fn refresh(
        &mut self,
        ctx: &Context,
        key: K,
        version: u64,
        make: impl FnOnce(&mut T),
    ) -> bool {
        let now = Instant::now();
        match self.made.as_ref().filter(|(made_for, ..)| *made_for == key) {
            Some((_, made_at, _)) if *made_at == version => return false,
            Some((.., due)) if now < *due => {
                ctx.request_repaint_after(*due - now);
                return false;
            }
            _ => make(&mut self.value),
        }
        self.made = Some((key, version, now + now.elapsed() * 10));
        true
    }
}
