//! A process that still holds the server's stdout after the command has exited: the server behind a
//! launcher, or a helper such as `tee`.
//!
//! With no shim, the host would see the command's exit at once, and would keep its pipes to that
//! process. So the shim exits too, and a copy of it goes on forwarding.

use std::thread;
use std::time::{Duration, Instant};

use super::forward::{Forwarder, Forwarders};
use super::outlet::Outlets;
use super::watch::Watch;
use crate::base::platform::{self, Exit};
use crate::capture::{Channel, Observation, Recorder, Stream};

/// How often the copy looks whether it is still needed.
const PERIOD: Duration = Duration::from_millis(50);
/// How long the server's last words on stderr may lag behind the end of its stdout.
const STDERR_LAG: Duration = Duration::from_millis(100);
/// How long a process that is not taken for the server may be silent. A daemon that merely
/// inherited stdout must not keep the shim alive.
const LONGEST_SILENCE: Duration = Duration::from_secs(1);

/// Forwards for whatever still holds stdout, until it or the host closes the pipe, or
/// `is_signalled` says so.
pub fn serve_if_any(
    forwarders: Forwarders,
    outlets: &Outlets,
    recorder: &Recorder,
    exit: Exit,
    is_signalled: impl FnMut() -> bool,
) {
    let to_host = outlets.of(Stream::Server);
    if !platform::CAN_INTERRUPT_READS || to_host.has_ended() {
        return;
    }
    let is_server = may_be_server(outlets, exit);
    let has_input_stopped = forwarders.stop_input();
    let [input, output, errors] = forwarders.into_threads();
    let Ok(Some(mut output)) = output.join() else {
        return;
    };
    let errors = errors.join().ok().flatten();
    // An input that is stuck in a write cannot be handed over. Then only the exit comes late, and
    // no byte is lost.
    if has_input_stopped {
        let input = input.join().ok().flatten();
        // SAFETY: the forwarding threads have ended, the one that reads ahead shares nothing with a
        // pump that has stopped, and the one that waits for signals holds no lock.
        unsafe { platform::exit_and_go_on(exit) };
        thread::spawn(|| resume(input));
    } else {
        thread::spawn(|| resume(input.join().ok().flatten()));
    }

    // Only a command that exited with 0 counts as a launcher. After any other exit, that status is
    // what the user needs to see.
    let was_launcher = is_server && exit.code == Some(0);
    if was_launcher {
        output.pump.announce_with(Observation::Outlived);
    }
    let steps_before = to_host.steps();
    thread::spawn(|| resume(Some(output)));
    let errors = thread::spawn(|| resume(errors));
    let longest_silence = if is_server {
        Duration::MAX
    } else {
        LONGEST_SILENCE
    };
    wait_for_end(outlets, recorder, longest_silence, is_signalled);
    if !errors.is_finished() {
        thread::sleep(STDERR_LAG);
    }
    if was_launcher && to_host.has_ended() && to_host.steps() > steps_before {
        // The server is not our child, so its status is not known.
        recorder.event(Channel::PROCESS, &Observation::Exit(Exit::default()));
    }
}

/// Whether the survivor may be the server: it holds the input open or, if that has ended, was sent
/// something and has not answered yet. A command that failed has left no server behind.
fn may_be_server(outlets: &Outlets, exit: Exit) -> bool {
    if exit.code.is_some_and(|code| code != 0) {
        return false;
    }
    let to_server = outlets.of(Stream::Client);
    if !to_server.has_ended() {
        return to_server.has_reader();
    }
    to_server.steps() > 0 && outlets.of(Stream::Server).steps() == 0
}

/// Returns when stdout is closed or has been silent for too long, or when a signal comes.
fn wait_for_end(
    outlets: &Outlets,
    recorder: &Recorder,
    longest_silence: Duration,
    mut is_signalled: impl FnMut() -> bool,
) {
    let to_host = outlets.of(Stream::Server);
    let mut watch = Watch::new(recorder, outlets);
    let mut steps = to_host.steps();
    let mut silent_since = Instant::now();
    while to_host.has_reader() && silent_since.elapsed() < longest_silence && !is_signalled() {
        thread::sleep(PERIOD);
        watch.look();
        if to_host.is_writing() || to_host.steps() != steps {
            steps = to_host.steps();
            silent_since = Instant::now();
        }
    }
}

/// Forwards a stream to its end. `None` is one that has ended already.
fn resume(forwarder: Option<Forwarder>) {
    if let Some(mut forwarder) = forwarder {
        forwarder.pump.resume();
        forwarder.run();
    }
}
