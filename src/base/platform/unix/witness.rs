//! Tells a signal that was sent to our whole process group from one that was sent to us alone.
//!
//! The system does not say which it was. So a `cat` stands in the group: a signal to the group ends
//! it, and a signal to us does not.

use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

use super::signals::{RELAYED, forbid_core_dump, signal_set};

/// A process in our group that only a signal to the whole group reaches. It ends by itself when
/// this process does, since its input then closes.
pub struct GroupWitness {
    /// `None` on a system that has no `cat`.
    cat: Option<Child>,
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
                for signal in RELAYED {
                    libc::signal(signal, libc::SIG_DFL);
                }
                libc::sigprocmask(libc::SIG_SETMASK, &signal_set(&[]), std::ptr::null_mut());
                Ok(())
            })
        };
        Self {
            cat: command.spawn().ok(),
        }
    }

    /// Whether the group got the signal that this process has just received.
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
}

/// Whether `cat` is still alive. A process with a fatal signal on its way never gets to answer, so
/// this needs no waiting.
fn echoes(cat: &mut Child) -> bool {
    let (Some(input), Some(output)) = (&mut cat.stdin, &mut cat.stdout) else {
        return false;
    };
    input.write_all(b"?").is_ok() && output.read_exact(&mut [0]).is_ok()
}
