//! A server whose launcher has exited.
//!
//! With no shim, the host would see the launcher's exit at once, and would keep its pipes to the server. So the shim
//! exits too, and a copy of it goes on forwarding until the server or the host closes the pipes.

use std::thread;
use std::time::Duration;

use super::link::{Link, Links};
use super::watch::{self, Watch};
use crate::base::platform;
use crate::base::platform::Exit;
use crate::capture::{Channel, Observation, Recorder, Stream};

/// If a process that the launcher left behind may be the server, forwards for it until it is gone.
pub fn serve_if_any(links: Links, recorder: &Recorder) {
    if !platform::CAN_INTERRUPT_READS || links.has_ended(Stream::Server) {
        return;
    }
    let is_unanswered = links.has_carried(Stream::Client) && !links.has_carried(Stream::Server);
    let activity = links.activity()[Stream::Server as usize].clone();
    let mut watch = Watch::new(recorder, links.activity());
    let Some([input, Some(mut output), errors]) = links.take_back() else {
        return;
    };
    // A daemon that merely inherited stdout is no server: a server reads its input, or owes an answer to it.
    let may_be_server = match &input {
        Some(input) => platform::has_reader(&input.output),
        None => is_unanswered,
    };
    if !may_be_server {
        return;
    }
    let Ok(host) = output.output.try_clone() else {
        return;
    };

    // SAFETY: the links' threads have ended, and the others wait for a signal or a child with no lock held.
    unsafe { platform::exit_and_go_on() };
    output.pump.announce_with(Observation::Outlived);
    let steps_before = activity.steps();
    let [_input, output, errors] =
        [input, Some(output), errors].map(|link| thread::spawn(|| resume(link)));
    while !output.is_finished() && platform::has_reader(&host) {
        thread::sleep(watch::PERIOD / 10);
        watch.look();
    }
    drop(host);
    // The server's last words follow the end of its stdout closely.
    if !errors.is_finished() {
        thread::sleep(Duration::from_millis(100));
    }
    if activity.has_ended() && activity.steps() > steps_before {
        // The server is not our child, so its status is not known.
        recorder.event(Channel::PROCESS, &Observation::Exit(Exit::default()));
    }
}

fn resume(link: Option<Link>) {
    if let Some(mut link) = link {
        link.pump.resume();
        link.forward();
    }
}
