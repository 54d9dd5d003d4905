//! The signals that this process receives, and ending it as another process ended.

use std::sync::OnceLock;

use crate::base::platform::{Exit, Received};

/// The signal that asks a process to end.
pub const TERMINATE: i32 = libc::SIGTERM;
/// The signals that [`Signals`] takes, so that they can be passed on to a server.
pub(super) const RELAYED: [i32; 6] = [
    libc::SIGTERM,
    libc::SIGINT,
    libc::SIGHUP,
    libc::SIGQUIT,
    libc::SIGUSR1,
    libc::SIGUSR2,
];

/// The signal mask that this process started with, for its children.
pub(super) static FIRST_MASK: OnceLock<libc::sigset_t> = OnceLock::new();

/// These signals as system calls take them.
pub(super) fn signal_set(signals: &[i32]) -> libc::sigset_t {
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

/// Blocks or unblocks signals for this thread, as `how` says. Returns the mask as it was before.
pub(super) fn change_mask(how: i32, signals: &[i32]) -> libc::sigset_t {
    let mut before = signal_set(&[]);
    // SAFETY: both pointers are to initialised sets.
    unsafe { libc::pthread_sigmask(how, &signal_set(signals), &mut before) };
    before
}

/// Keeps a signal that ends this process from leaving a core file.
pub(super) fn forbid_core_dump() {
    let nothing = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the pointer is valid.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &nothing) };
}

/// Signals that wait to be taken. They are blocked, not handled, so a child inherits what the host
/// chose for them.
pub struct Signals(libc::sigset_t);

impl Signals {
    /// Starts to keep signals for [`Self::wait`]. It must be called before any thread is started.
    pub fn hold() -> Self {
        let before = change_mask(libc::SIG_BLOCK, &RELAYED);
        FIRST_MASK.get_or_init(|| before);
        // With this blocked, a file-size limit is a write error and not our end.
        change_mask(libc::SIG_BLOCK, &[libc::SIGXFSZ]);
        // If the host ignores this one, a child's status would be thrown away.
        // SAFETY: no handler is installed.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
        Self(signal_set(&RELAYED))
    }

    /// Blocks until a signal comes that should end this process, and returns its number.
    pub fn wait_for_stop(&self) -> i32 {
        loop {
            let signal = self.wait().signal;
            // `nohup` has SIGHUP ignored, and then it must not stop us. It still arrives here,
            // because it is blocked.
            if signal != libc::SIGHUP || !is_ignored(signal) {
                return signal;
            }
        }
    }

    /// Blocks until a signal comes.
    #[cfg(target_os = "linux")]
    pub fn wait(&self) -> Received {
        // SAFETY: all zeroes is a valid siginfo_t, and both pointers are valid.
        let info = unsafe {
            let mut info = std::mem::zeroed();
            while libc::sigwaitinfo(&self.0, &mut info) < 0 {}
            info
        };
        let is_key = matches!(info.si_signo, libc::SIGINT | libc::SIGQUIT);
        Received {
            signal: info.si_signo,
            is_typed: is_key && info.si_code == libc::SI_KERNEL,
        }
    }

    /// Blocks until a signal comes.
    #[cfg(not(target_os = "linux"))]
    pub fn wait(&self) -> Received {
        let mut signal = 0;
        // SAFETY: both pointers are valid.
        while unsafe { libc::sigwait(&self.0, &mut signal) } != 0 {}
        Received {
            signal,
            is_typed: false,
        }
    }
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeroes is a valid sigaction, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Runs `start` with no signal held back in this thread, so that a program which it starts does not
/// inherit that.
pub fn with_first_signals<T>(start: impl FnOnce() -> T) -> T {
    if FIRST_MASK.get().is_none() {
        return start();
    }
    change_mask(libc::SIG_UNBLOCK, &RELAYED);
    let started = start();
    change_mask(libc::SIG_BLOCK, &RELAYED);
    started
}

/// Ends this process the way that another ended, and goes on in a copy of it, which the usual
/// signals end. If no copy can be made, this process goes on.
///
/// # Safety
///
/// No other thread may hold a lock, or own anything that the copy needs: the copy has this thread
/// alone.
pub unsafe fn exit_and_go_on(exit: Exit) {
    // SAFETY: the caller vouches for the other threads.
    let has_made_copy = unsafe { libc::fork() } > 0;
    if has_made_copy {
        exit_as(exit);
    }
    change_mask(libc::SIG_UNBLOCK, &RELAYED);
}

/// Ends this process the way that another ended.
pub fn exit_as(exit: Exit) -> ! {
    if let Some(signal) = exit.signal {
        // The core dump, if there is one, is the server's to leave.
        forbid_core_dump();
        // SAFETY: no handler is installed.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
        change_mask(libc::SIG_UNBLOCK, &[signal]);
        // SAFETY: raise has no memory effects.
        unsafe { libc::raise(signal) };
    }
    std::process::exit(exit.shell_status())
}
