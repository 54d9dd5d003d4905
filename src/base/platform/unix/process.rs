//! Child processes, and this process's parent.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use super::signals::FIRST_MASK;
use crate::base::platform::{Exit, Group, Parent};

/// The variables that the official SDKs pass on to a server.
pub const HOST_VARIABLES: &[&str] = &["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"];

/// A command that runs `program`. The system finds it by the command's own `PATH`.
pub fn command(
    program: &OsStr,
    _cwd: Option<&Path>,
    _variable: impl Fn(&str) -> Option<OsString>,
) -> Command {
    Command::new(program)
}

/// A way to signal a child that another thread waits for.
#[derive(Clone, Copy, PartialEq)]
pub struct ChildHandle(libc::pid_t);

/// On Linux the child is killed when the calling thread ends, which must therefore outlive it.
pub fn spawn(command: &mut Command, group: Group) -> io::Result<(Child, ChildHandle)> {
    let (mask, _parent) = (FIRST_MASK.get().copied(), std::process::id());
    if group == Group::Own {
        command.process_group(0);
    }
    // SAFETY: between fork and exec this makes only async-signal-safe calls.
    unsafe {
        command.pre_exec(move || {
            #[cfg(target_os = "linux")]
            if libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) == 0
                && libc::getppid() as u32 != _parent
            {
                libc::_exit(1);
            }
            if let Some(mask) = &mask {
                libc::sigprocmask(libc::SIG_SETMASK, mask, std::ptr::null_mut());
            }
            Ok(())
        })
    };
    let child = command.spawn()?;
    let pid = child.id() as libc::pid_t;
    Ok((
        child,
        ChildHandle(if group == Group::Own { -pid } else { pid }),
    ))
}

impl ChildHandle {
    pub fn signal(self, signal: i32) {
        // SAFETY: kill has no memory effects.
        unsafe { libc::kill(self.0, signal) };
    }

    /// Whether a signal to this process's group reaches the child too.
    pub fn shares_our_group(self) -> bool {
        // SAFETY: neither call has memory effects.
        unsafe { libc::getpgid(self.0) == libc::getpgrp() }
    }

    pub fn kill(self) {
        self.signal(libc::SIGKILL);
    }
}

pub fn exit_of(status: ExitStatus) -> Exit {
    Exit {
        code: status.code().map(i64::from),
        signal: status.signal(),
    }
}

pub fn parent() -> Option<Parent> {
    let pid = std::os::unix::process::parent_id();
    Some(Parent {
        pid,
        name: process_name(pid),
    })
}

#[cfg(target_os = "macos")]
fn process_name(pid: u32) -> Option<String> {
    let mut name = [0u8; 256];
    // SAFETY: the pointer and the length describe one buffer.
    let len = unsafe { libc::proc_name(pid as i32, name.as_mut_ptr().cast(), name.len() as u32) };
    (len > 0).then(|| String::from_utf8_lossy(&name[..len as usize]).into_owned())
}

#[cfg(not(target_os = "macos"))]
fn process_name(pid: u32) -> Option<String> {
    Some(
        std::fs::read_to_string(format!("/proc/{pid}/comm"))
            .ok()?
            .trim_end()
            .to_owned(),
    )
}

pub fn has_display() -> bool {
    cfg!(target_os = "macos")
        || ["DISPLAY", "WAYLAND_DISPLAY"]
            .iter()
            .any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}
