//! Reads that another thread can stop. A signal does that, so a read needs no poll before it.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::pipes::poll_once;
use super::signals::change_mask;

/// Whether a read can be stopped here, or waited for with a limit.
pub const CAN_INTERRUPT_READS: bool = true;

/// The signal that ends a read. Nothing else uses it, and it is ignored by default.
const WAKE: i32 = libc::SIGURG;
/// A signal that comes just before the read is lost, so it is sent again after this long.
const REPEAT: Duration = Duration::from_micros(200);
/// A read from a stalled network mount takes no signal, and is waited for only this long.
const PATIENCE: Duration = Duration::from_secs(5);

/// Stops the reads of one stream, for good.
#[derive(Default)]
pub struct ReadStop {
    is_set: AtomicBool,
    /// The thread that is in [`Self::read`]. It cannot end while it is named here.
    reader: Mutex<Option<usize>>,
}

impl ReadStop {
    /// Waits for bytes, and returns how many came. An error counts as the end. `None` once the stop
    /// is set, even if there are bytes.
    pub fn read(&self, file: &File, buffer: &mut [u8]) -> Option<usize> {
        // The host may have started this process with the signal blocked.
        thread_local!(static UNBLOCKED: () = _ = change_mask(libc::SIG_UNBLOCK, &[WAKE]));
        UNBLOCKED.with(|()| {});
        // SAFETY: this call has no memory effects.
        *self.reader() = Some(unsafe { libc::pthread_self() } as usize);
        let len = self.read_unless_set(file, buffer);
        *self.reader() = None;
        len
    }

    fn read_unless_set(&self, mut file: &File, buffer: &mut [u8]) -> Option<usize> {
        while !self.is_set() {
            match file.read(buffer) {
                Ok(len) => return Some(len),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    poll_once(file, libc::POLLIN, None);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(_) => return Some(0),
            }
        }
        None
    }

    /// Stops every later read, and waits for the one that is under way to return.
    pub fn set(&self) {
        self.is_set.store(true, Relaxed);
        let began = Instant::now();
        while self.interrupt_reader() && began.elapsed() < PATIENCE {
            thread::sleep(REPEAT);
        }
    }

    /// Whether reads are stopped.
    pub fn is_set(&self) -> bool {
        self.is_set.load(Relaxed)
    }

    /// Returns whether there is a reader.
    fn interrupt_reader(&self) -> bool {
        extern "C" fn do_nothing(_signal: i32) {}
        let reader = self.reader();
        let Some(thread) = *reader else {
            return false;
        };
        // SAFETY: all zeroes is a valid sigaction, which lacks SA_RESTART, and the lock keeps the
        // thread from ending.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = do_nothing as extern "C" fn(i32) as usize;
            libc::sigaction(WAKE, &action, std::ptr::null_mut());
            libc::pthread_kill(thread as libc::pthread_t, WAKE);
        }
        true
    }

    fn reader(&self) -> MutexGuard<'_, Option<usize>> {
        self.reader.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::base::platform::into_file;

    #[test]
    fn a_stop_ends_a_read_that_waits_and_takes_no_bytes() {
        let (pipe, mut writer) = std::io::pipe().unwrap();
        let pipe = into_file(pipe);
        let stop = ReadStop::default();
        thread::scope(|scope| {
            let reading = scope.spawn(|| {
                change_mask(libc::SIG_BLOCK, &[WAKE]);
                stop.read(&pipe, &mut [0; 8])
            });
            while stop.reader().is_none() {
                thread::yield_now();
            }
            stop.set();
            assert_eq!(reading.join().unwrap(), None);
        });
        writer.write_all(b"later").unwrap();
        assert_eq!(stop.read(&pipe, &mut [0; 8]), None);
        assert_eq!(ReadStop::default().read(&pipe, &mut [0; 8]), Some(5));
    }
}
