//! Tells a signal that was sent to our whole process group from one that was sent to us alone.
//!
//! The system does not say which it was. So a `cat` stands in the group: a signal to the group ends
//! it, and a signal to us does not.

use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use super::signals::{RELAYED, forbid_core_dump, signal_set};

/// How long after the witness's end the same signal may still reach this process.
const CLAIM_WITHIN: Duration = Duration::from_millis(400);

/// A process in our group that only a signal to the whole group reaches. It ends by itself when
/// this process does, since its input then closes.
pub struct GroupWitness {
    /// `None` on a system that has no `cat`.
    cat: Option<Child>,
    /// When `cat` was first seen to have ended.
    ended: Option<Instant>,
}

impl GroupWitness {
    /// Puts a witness into this process's group.
    pub fn start() -> Self {
        let mut command = Command::new("/bin/cat");
        command
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        // SAFETY: between fork and exec this makes only async-signal-safe calls.
        unsafe {
            command.pre_exec(|| {
                forbid_core_dump();
                // Each of them must end `cat`, even if this process ignores or blocks it.
                for signal in RELAYED {
                    libc::signal(signal, libc::SIG_DFL);
                }
                libc::sigprocmask(libc::SIG_SETMASK, &signal_set(&[]), std::ptr::null_mut());
                Ok(())
            })
        };
        Self {
            cat: command.spawn().ok(),
            ended: None,
        }
    }

    /// Whether the group got the signal that this process has just received. A witness that has
    /// ended is replaced, ready for the next signal.
    pub fn saw(&mut self, signal: i32) -> bool {
        let Some(cat) = &mut self.cat else {
            return false;
        };
        if echoes(cat) {
            return false;
        }
        let ended_by = cat.wait().ok().and_then(|status| status.signal());
        *self = Self::start();
        ended_by == Some(signal)
    }

    /// Replaces a witness that a signal ended without reaching this process, as `kill` with its id
    /// would. Otherwise our next signal would be taken for one to the group. To be called now and
    /// then.
    pub fn forget_unclaimed_signal(&mut self) {
        let Some(Ok(Some(_exit_status))) = self.cat.as_mut().map(Child::try_wait) else {
            return;
        };
        if self.ended.get_or_insert_with(Instant::now).elapsed() > CLAIM_WITHIN {
            *self = Self::start();
        }
    }
}

/// Whether `cat` is still alive. A process with a fatal signal on its way never gets to answer, so
/// this needs no waiting.
fn echoes(cat: &mut Child) -> bool {
    let (Some(input), Some(output)) = (&mut cat.stdin, &mut cat.stdout) else {
        return false;
    };
    input.write_all(b"?").is_ok() && output.read_exact(&mut [0]).is_ok()
}
