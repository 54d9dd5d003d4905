//! Children and signals.

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::OnceLock;

use crate::capture::{Exit, Parent};
use crate::platform::{Group, Received};

pub const TERMINATE: i32 = libc::SIGTERM;
/// The variables that the official SDKs pass on to a server.
pub const HOST_VARIABLES: &[&str] = &["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"];
const RELAYED: [i32; 6] = [libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGQUIT, libc::SIGUSR1, libc::SIGUSR2];

/// The signal mask that this process started with, for its children.
static FIRST_MASK: OnceLock<libc::sigset_t> = OnceLock::new();

fn signal_set(signals: &[i32]) -> libc::sigset_t {
    // SAFETY: the set is initialised by sigemptyset before it is used.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

/// Signals that wait to be taken. They are blocked, not handled, so a child inherits what the host chose for them.
pub struct Signals(libc::sigset_t);

impl Signals {
    /// Must be called before any thread is started.
    pub fn hold() -> Self {
        let mut before = signal_set(&[]);
        // SAFETY: all pointers are to initialised sets.
        unsafe {
            libc::pthread_sigmask(libc::SIG_BLOCK, &signal_set(&RELAYED), &mut before);
            // With this blocked, a file-size limit is a write error and not our end.
            libc::pthread_sigmask(libc::SIG_BLOCK, &signal_set(&[libc::SIGXFSZ]), std::ptr::null_mut());
            // If the host ignores this one, a child's status would be thrown away.
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        }
        FIRST_MASK.get_or_init(|| before);
        Self(signal_set(&RELAYED))
    }

    #[cfg(target_os = "linux")]
    pub fn wait(&self) -> Received {
        // SAFETY: all zeroes is a valid siginfo_t, and both pointers are valid.
        let info = unsafe {
            let mut info = std::mem::zeroed();
            while libc::sigwaitinfo(&self.0, &mut info) < 0 {}
            info
        };
        let is_key = matches!(info.si_signo, libc::SIGINT | libc::SIGQUIT);
        Received { signal: info.si_signo, is_typed: is_key && info.si_code == libc::SI_KERNEL }
    }

    #[cfg(not(target_os = "linux"))]
    pub fn wait(&self) -> Received {
        let mut signal = 0;
        // SAFETY: both pointers are valid.
        while unsafe { libc::sigwait(&self.0, &mut signal) } != 0 {}
        Received { signal, is_typed: false }
    }
}

pub fn command(program: &OsStr, _path: Option<&OsStr>) -> Command {
    Command::new(program)
}

/// A way to signal a child that another thread waits for.
#[derive(Clone, Copy, PartialEq)]
pub struct Leash(libc::pid_t);

/// On Linux the child is killed when the calling thread ends, which must therefore outlive it.
pub fn spawn(command: &mut Command, group: Group) -> io::Result<(Child, Leash)> {
    let (mask, _parent) = (FIRST_MASK.get().copied(), std::process::id());
    if group == Group::Own {
        command.process_group(0);
    }
    // SAFETY: between fork and exec this makes only async-signal-safe calls.
    unsafe {
        command.pre_exec(move || {
            #[cfg(target_os = "linux")]
            if libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) == 0 && libc::getppid() as u32 != _parent {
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
    Ok((child, Leash(if group == Group::Own { -pid } else { pid })))
}

impl Leash {
    pub fn signal(self, signal: i32) {
        // SAFETY: kill has no memory effects.
        unsafe { libc::kill(self.0, signal) };
    }

    pub fn kill(self) {
        self.signal(libc::SIGKILL);
    }
}

pub fn exit_of(status: ExitStatus) -> Exit {
    Exit { code: status.code().map(i64::from), signal: status.signal() }
}

/// Ends this process the way that another ended.
pub fn exit_as(exit: Exit) -> ! {
    if let Some(signal) = exit.signal {
        // SAFETY: all pointers are valid. The core dump, if there is one, is the server's to leave.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            libc::signal(signal, libc::SIG_DFL);
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &signal_set(&[signal]), std::ptr::null_mut());
            libc::raise(signal);
        }
    }
    std::process::exit(exit.code.map_or(128 + exit.signal.unwrap_or(0), |code| code as i32))
}

pub fn parent() -> Option<Parent> {
    let pid = std::os::unix::process::parent_id();
    Some(Parent { pid, name: process_name(pid) })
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
    Some(std::fs::read_to_string(format!("/proc/{pid}/comm")).ok()?.trim_end().to_owned())
}

pub fn has_display() -> bool {
    cfg!(target_os = "macos")
        || ["DISPLAY", "WAYLAND_DISPLAY"]
            .iter()
            .any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}
