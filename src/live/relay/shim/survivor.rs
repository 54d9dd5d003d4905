//! A server whose launcher has exited.
//!
//! With no shim, the host would see the launcher's exit at once, and would keep its pipes to the
//! server. So the shim exits too, and a copy of it goes on forwarding until the server or the host
//! closes the pipes.

use std::thread;
use std::time::Duration;

use super::forward::{Forwarder, Forwarders};
use super::outlet::Outlets;
use super::watch::Watch;
use crate::base::platform::{self, Exit};
use crate::capture::{Channel, Observation, Recorder, Stream};

/// How often the copy looks whether it is still needed.
const PERIOD: Duration = Duration::from_millis(50);
/// How long the server's last words on stderr may lag behind the end of its stdout.
const STDERR_LAG: Duration = Duration::from_millis(100);

/// If a process that the launcher left behind may be the server, forwards for it until it is gone.
pub fn serve_if_any(forwarders: Forwarders, outlets: &Outlets, recorder: &Recorder) {
    if !platform::CAN_INTERRUPT_READS || !may_have_server(outlets) {
        return;
    }
    let Some([input, Some(mut output), errors]) = forwarders.take_back() else {
        return;
    };
    // SAFETY: the forwarding threads have ended, and the one that waits for signals holds no lock.
    unsafe { platform::exit_and_go_on() };

    let to_host = outlets.of(Stream::Server);
    let steps_before = to_host.steps();
    output.pump.announce_with(Observation::Outlived);
    let [_, _, errors] =
        [input, Some(output), errors].map(|forwarder| thread::spawn(|| resume(forwarder)));
    let mut watch = Watch::new(recorder, outlets);
    while to_host.has_reader() {
        thread::sleep(PERIOD);
        watch.look();
    }
    if !errors.is_finished() {
        thread::sleep(STDERR_LAG);
    }
    if to_host.has_ended() && to_host.steps() > steps_before {
        // The server is not our child, so its status is not known.
        recorder.event(Channel::PROCESS, &Observation::Exit(Exit::default()));
    }
}

/// A daemon that merely inherited stdout is no server: a server reads its input, or owes an answer
/// to it.
fn may_have_server(outlets: &Outlets) -> bool {
    let to_server = outlets.of(Stream::Client);
    let to_host = outlets.of(Stream::Server);
    let is_unanswered = to_server.steps() > 0 && to_host.steps() == 0;
    let is_served = if to_server.has_ended() {
        is_unanswered
    } else {
        to_server.has_reader()
    };
    !to_host.has_ended() && is_served
}

fn resume(forwarder: Option<Forwarder>) {
    if let Some(mut forwarder) = forwarder {
        forwarder.pump.resume();
        forwarder.run();
    }
}
