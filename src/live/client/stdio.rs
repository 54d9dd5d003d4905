//! A server as a child process, in a group of its own so that nothing of it is left behind.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use super::{Received, Setup};
use crate::base::platform::{self, ChildHandle, Exit, Group, Signals};
use crate::capture::{Channel, Observation, Recorder, Stream};
use crate::live::shim::launch::Launch;
use crate::live::shim::pump::Pump;
use crate::protocol::Side;
use crate::protocol::framing::{Frame, Framer};

/// Well past the two seconds that the official SDKs wait, so that a slow exit is not taken for none.
const AFTER_CLOSE: Duration = Duration::from_secs(5);
/// The most that a slow start adds to that.
const MOST_ALLOWANCE: Duration = Duration::from_secs(10);
const AFTER_SIGNAL: Duration = Duration::from_secs(1);

fn running() -> MutexGuard<'static, Vec<ChildHandle>> {
    static RUNNING: Mutex<Vec<ChildHandle>> = Mutex::new(Vec::new());
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn end_all_servers() {
    running().iter().for_each(|leash| leash.kill());
}

/// Must be called before any thread is started.
pub fn end_servers_on_interrupt() {
    let signals = Signals::hold();
    thread::spawn(move || {
        let signal = signals.wait().signal;
        end_all_servers();
        platform::exit_as(Exit {
            code: None,
            signal: Some(signal),
        });
    });
}

pub struct Link {
    input: Option<Sender<Vec<u8>>>,
    leash: ChildHandle,
    exited: Receiver<Exit>,
    exit: Option<Exit>,
    /// Disconnects when both outputs have been read to their end.
    drained: Receiver<()>,
    recorder: Arc<Recorder>,
    length_prefix: bool,
    /// How long the server took to write its first bytes, which shows how busy the machine is.
    start_up: Arc<OnceLock<Duration>>,
}

impl Link {
    pub fn start(
        launch: &Launch,
        setup: &Setup,
        recorder: &Arc<Recorder>,
        deliver: Sender<Received>,
    ) -> io::Result<Self> {
        let (alarm, ring_alarm) = io::pipe()?;
        let alarm = Arc::new(alarm);
        let home = setup
            .destination
            .as_ref()
            .and_then(|destination| destination.home.as_deref());
        let mut registry = running();
        let mut server = launch.spawn(Group::Own, recorder, home)?;
        registry.push(server.leash);
        drop(registry);

        let (input, messages) = mpsc::channel::<Vec<u8>>();
        let input_recorder = recorder.clone();
        thread::spawn(move || {
            for message in messages {
                input_recorder.data(Stream::Client, &message);
                _ = platform::write_all(&server.stdin, &message);
            }
            input_recorder.event(Stream::Client, &Observation::Close);
        });

        let (draining, drained) = mpsc::channel();
        let mut stderr = Pump::new(Stream::Stderr, server.stderr, recorder).until(&alarm);
        let mut stdout = Pump::new(Stream::Server, server.stdout, recorder)
            .until(&alarm)
            .with_notes(server.notes);
        let also_draining = draining.clone();
        thread::spawn(move || {
            while stderr.read().is_some() {}
            drop(also_draining);
        });
        let started = Instant::now();
        let start_up = Arc::new(OnceLock::new());
        let measured = start_up.clone();
        thread::spawn(move || {
            let mut framer = Framer::new(Side::Server);
            while let Some(bytes) = stdout.read() {
                measured.get_or_init(|| started.elapsed());
                framer.push(bytes, &mut |frame: Frame| {
                    frame
                        .messages()
                        .for_each(|json| _ = deliver.send(Received::Message(json, 0)))
                });
            }
            _ = deliver.send(Received::Closed);
            drop(draining);
        });

        let (tell, exited) = mpsc::channel();
        thread::spawn(move || {
            _ = tell.send(
                server
                    .child
                    .wait()
                    .map(platform::exit_of)
                    .unwrap_or_default(),
            );
            drop(ring_alarm);
        });
        let (leash, length_prefix) = (server.leash, setup.length_prefix);
        Ok(Self {
            input: Some(input),
            leash,
            exited,
            exit: None,
            drained,
            recorder: recorder.clone(),
            length_prefix,
            start_up,
        })
    }

    pub fn send(&self, message: Vec<u8>) {
        let framed = match self.length_prefix {
            true => [
                format!("Content-Length: {}\r\n\r\n", message.len()).into_bytes(),
                message,
            ]
            .concat(),
            false => [message, b"\n".to_vec()].concat(),
        };
        _ = self.input.as_ref().map(|input| input.send(framed));
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    fn exits_within(&mut self, patience: Duration) -> bool {
        self.exit = self
            .exit
            .or_else(|| self.exited.recv_timeout(patience).ok());
        self.exit.is_some()
    }

    /// A server that has closed its output is first left to go by itself: the capture must show who left first.
    pub fn leave(&mut self, has_closed: bool) {
        if !self.exits_within(if has_closed {
            AFTER_SIGNAL
        } else {
            Duration::ZERO
        }) {
            self.close_input();
        }
        let patience = match self.start_up.get() {
            Some(&start_up) => AFTER_CLOSE + MOST_ALLOWANCE.min(start_up * 2),
            // Its silence is the fault, however it ends.
            None => AFTER_CLOSE / 2,
        };
        if !self.exits_within(patience) {
            self.recorder.event(
                Channel::PROCESS,
                &Observation::Signal {
                    signal: platform::TERMINATE,
                },
            );
            self.leash.signal(platform::TERMINATE);
            self.exits_within(AFTER_SIGNAL);
        }
        self.kill();
    }

    fn kill(&mut self) {
        // Once only: the group's number may be another's later.
        running()
            .extract_if(.., |leash| *leash == self.leash)
            .for_each(ChildHandle::kill);
        self.exits_within(AFTER_SIGNAL);
        _ = self.drained.recv_timeout(AFTER_SIGNAL);
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.kill();
        self.recorder.event(
            Channel::PROCESS,
            &Observation::Exit(self.exit.unwrap_or_default()),
        );
    }
}
