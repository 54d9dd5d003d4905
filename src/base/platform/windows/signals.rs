//! The console interrupts that this process receives, and ending it as another process ended.

use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, Sender, channel};

use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};

use crate::base::platform::{Exit, Received};

/// The signal that asks a process to end, by its Unix number.
pub const TERMINATE: i32 = 15;
/// Ctrl+C, by its Unix number.
const INTERRUPT: i32 = 2;
/// The console's closing, by its Unix number.
const HANG_UP: i32 = 1;

/// The handler's way to [`Signals`].
static INTERRUPTS: OnceLock<Sender<i32>> = OnceLock::new();

/// Console interrupts, which reach every process on the console by themselves.
pub struct Signals(Receiver<i32>);

/// Returns 1 if the interrupt was taken, which keeps Windows from ending this process.
unsafe extern "system" fn on_interrupt(kind: u32) -> i32 {
    let is_key = matches!(kind, CTRL_C_EVENT | CTRL_BREAK_EVENT);
    let signal = if is_key { INTERRUPT } else { HANG_UP };
    let is_taken = INTERRUPTS.get().is_some_and(|it| it.send(signal).is_ok());
    // When the console closes, Windows ends this process as soon as the handler returns. Until then
    // it allows a few seconds, which the last records need.
    if is_taken && !is_key {
        loop {
            std::thread::park();
        }
    }
    i32::from(is_taken)
}

impl Signals {
    /// Starts to collect interrupts.
    pub fn hold() -> Self {
        let (sender, receiver) = channel();
        INTERRUPTS.get_or_init(|| sender);
        // SAFETY: the handler is a plain function. The 1 adds it, where 0 would remove it.
        unsafe { SetConsoleCtrlHandler(Some(on_interrupt), 1) };
        Self(receiver)
    }

    /// Blocks until an interrupt comes.
    pub fn wait(&self) -> Received {
        Received {
            signal: self.0.recv().unwrap_or(INTERRUPT),
            is_typed: true,
        }
    }

    /// Blocks until an interrupt comes, and returns its number.
    pub fn wait_for_stop(&self) -> i32 {
        self.wait().signal
    }
}

/// Needs no process here: every interrupt goes to the whole console.
pub struct GroupWitness;

impl GroupWitness {
    /// Starts nothing.
    pub fn start() -> Self {
        Self
    }

    /// Always true.
    pub fn saw(&mut self, _signal: i32) -> bool {
        true
    }

    /// Does nothing.
    pub fn forget_unclaimed_signal(&mut self) {}
}

/// Runs `start`. Nothing is held back here that a program could inherit.
pub fn with_first_signals<T>(start: impl FnOnce() -> T) -> T {
    start()
}

/// A process cannot be copied here, so this one goes on.
///
/// # Safety
///
/// It is always safe. The Unix function of this name is not.
pub unsafe fn exit_and_go_on(_exit: Exit) {}

/// Ends this process the way that another ended.
pub fn exit_as(exit: Exit) -> ! {
    std::process::exit(exit.shell_status())
}
