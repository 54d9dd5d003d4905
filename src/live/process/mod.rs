//! The supervisor: the one way to start a server, signal it, wait for it and end it. It knows
//! nothing of messages.

mod ahead;
pub mod blame;
mod facts;
mod headers_helper;
mod launch;
mod name;
mod pump;
mod spawned;
mod usual_folders;

pub use headers_helper::run_headers_helper;
pub use launch::Launch;
pub use pump::Pump;
pub use spawned::Spawned;

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use crate::base::platform::{self, ChildHandle, Exit, Group, Signals};
use crate::capture::{Channel, Observation, Recorder};

/// How long a server gets to end once it has been signalled.
const AFTER_SIGNAL: Duration = Duration::from_secs(1);

/// A server that has been started.
pub struct Process {
    handle: ChildHandle,
    exited: Receiver<Exit>,
    exit: Option<Exit>,
    recorder: Arc<Recorder>,
    launch: Launch,
    wrote_stdout: Arc<AtomicBool>,
}

/// Our ends of a server's pipes. The pumps record what they read, and stop soon after the server
/// exits.
pub struct Pipes {
    /// Dropping it closes the server's input.
    pub stdin: File,
    /// The server's messages.
    pub stdout: Pump,
    /// The server's log.
    pub stderr: Pump,
}

impl Process {
    /// Starts a server whose recorder is there already. See [`Spawned`].
    pub fn start(
        launch: &Launch,
        group: Group,
        recorder: &Arc<Recorder>,
        on_exit: impl FnOnce(Exit) + Send + 'static,
    ) -> io::Result<(Self, Pipes)> {
        Spawned::new(launch, group, on_exit).recorded_by(recorder)
    }

    /// A way for another thread to signal the server.
    pub fn handle(&self) -> ChildHandle {
        self.handle
    }

    /// How the server ended, waiting this long for it to do so.
    pub fn exit_within(&mut self, patience: Duration) -> Option<Exit> {
        if self.exit.is_none() {
            self.exit = self.exited.recv_timeout(patience).ok();
        }
        self.exit
    }

    /// Records how the server ended. If it failed or never wrote to stdout, the facts of its launch
    /// come first.
    pub fn record_exit(&self, exit: Exit) {
        if exit.code != Some(0) || !self.wrote_stdout.load(Relaxed) {
            record_facts(&self.launch, &self.recorder);
        }
        self.recorder
            .event(Channel::PROCESS, &Observation::Exit(exit));
    }

    /// Asks the server to end, as a host does when closing its input was not enough.
    pub fn terminate(&mut self) {
        self.recorder.event(
            Channel::PROCESS,
            &Observation::Signal {
                signal: platform::TERMINATE,
            },
        );
        self.handle.signal(platform::TERMINATE);
        self.exit_within(AFTER_SIGNAL);
    }

    /// Kills all that is left of a server that has a group of its own, and returns how the server
    /// ended.
    pub fn kill_group(&mut self) -> Exit {
        // It is taken off the list, so that it is killed only once: the group's number may be
        // another's later.
        own_groups()
            .extract_if(.., |handle| *handle == self.handle)
            .for_each(ChildHandle::kill);
        self.exit_within(AFTER_SIGNAL).unwrap_or_default()
    }
}

fn record_facts(launch: &Launch, recorder: &Recorder) {
    // The doctor's many fresh starts have no capture.
    if recorder.path().is_some()
        && let Some(facts) = facts::gather(launch)
    {
        recorder.event(Channel::PROCESS, &Observation::Launch(facts));
    }
}

/// The running servers that no signal to this process's group would reach.
fn own_groups() -> MutexGuard<'static, Vec<ChildHandle>> {
    static GROUPS: Mutex<Vec<ChildHandle>> = Mutex::new(Vec::new());
    GROUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Kills every server that Tapline's own client has started, with its children.
pub fn end_all_servers() {
    own_groups().iter().for_each(|handle| handle.kill());
}

/// Makes Ctrl+C and its kin end those servers before they end Tapline. Must be called before any
/// thread is started.
pub fn end_servers_on_interrupt() {
    let signals = Signals::hold();
    thread::spawn(move || exit_on(signals.wait_for_stop()));
}

/// The same, but the first such signal only calls `wind_up` with its number, which leaves time to
/// cancel a call.
pub fn end_servers_on_second_interrupt(wind_up: impl FnOnce(i32) + Send + 'static) {
    let signals = Signals::hold();
    thread::spawn(move || {
        wind_up(signals.wait_for_stop());
        exit_on(signals.wait_for_stop())
    });
}

/// Kills the servers, and ends this process as the signal would have.
pub fn exit_on(signal: i32) -> ! {
    end_all_servers();
    platform::exit_as(Exit {
        code: None,
        signal: Some(signal),
    })
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::{ErrorKind, Write};

    use super::*;

    fn start(words: &[&str]) -> io::Result<(Process, Pipes)> {
        let launch = Launch {
            command: words.iter().map(Into::into).collect(),
            ..Launch::default()
        };
        Process::start(&launch, Group::Own, &Arc::new(Recorder::off()), |_| {})
    }

    #[test]
    fn a_server_outlives_the_thread_that_asked_for_it() {
        let (mut process, mut pipes) = thread::spawn(|| start(&["cat"])).join().unwrap().unwrap();
        pipes.stdin.write_all(b"still here").unwrap();
        assert_eq!(pipes.stdout.read().unwrap(), b"still here");
        drop(pipes.stdin);
        assert_eq!(
            process.exit_within(Duration::from_secs(60)).unwrap().code,
            Some(0)
        );
        process.kill_group();
    }

    #[test]
    fn a_server_that_ignores_the_request_to_end_is_killed() {
        let (mut process, mut pipes) =
            start(&["sh", "-c", "trap '' TERM; echo ready; cat"]).unwrap();
        pipes.stdout.read().unwrap();
        process.terminate();
        assert_eq!(process.exit_within(Duration::ZERO), None);
        process.kill_group();
        assert_eq!(
            process.exit_within(Duration::from_secs(60)).unwrap().signal,
            Some(9)
        );
    }

    #[test]
    fn a_missing_program_is_an_error() {
        assert_eq!(
            start(&["no-such-program"]).err().unwrap().kind(),
            ErrorKind::NotFound
        );
    }
}
