//! A server as a child process, in a group of its own so that nothing of it is left behind.

use std::fs::File;
use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use super::{Framing, Outbox, Received, SessionNumber};
use crate::base::platform::{self, Group};
use crate::capture::{Channel, Observation, Recorder, Stream};
use crate::live::process::{Launch, Pipes, Process, Pump};
use crate::protocol::Side;
use crate::protocol::framing::{Frame, Framer};

/// Well past the two seconds that the official SDKs wait, so that a slow exit is not taken for
/// none.
const AFTER_CLOSE: Duration = Duration::from_secs(5);
/// The most that a slow start adds to that.
const MOST_ALLOWANCE: Duration = Duration::from_secs(10);
/// How long an exit may lag behind the end of the output, and the last output behind an exit.
const LAG: Duration = Duration::from_secs(1);

/// The sending half of the stdio transport.
pub struct Server {
    process: Process,
    /// `None` once the server's input is to be closed.
    input: Option<Sender<Vec<u8>>>,
    framing: Framing,
    /// Disconnects when both outputs have been read to their end.
    drained: Receiver<()>,
    /// How long the server took to write its first bytes, which shows how busy the machine is.
    start_up: Arc<OnceLock<Duration>>,
    recorder: Arc<Recorder>,
}

impl Server {
    /// Starts the server, and a thread for each of its pipes.
    pub fn start(
        launch: &Launch,
        framing: Framing,
        recorder: &Arc<Recorder>,
        deliver: Sender<Received>,
    ) -> io::Result<Self> {
        let (process, pipes) = Process::start(launch, Group::Own, recorder, |_| {})?;
        let Pipes {
            stdin,
            stdout,
            mut stderr,
        } = pipes;

        let (input, messages) = mpsc::channel();
        let input_recorder = recorder.clone();
        thread::spawn(move || write_messages(&messages, &stdin, &input_recorder));

        let (reading_stdout, drained) = mpsc::channel();
        let reading_stderr = reading_stdout.clone();
        thread::spawn(move || {
            while stderr.read().is_some() {}
            drop(reading_stderr);
        });

        let start_up = Arc::new(OnceLock::new());
        let measured = start_up.clone();
        thread::spawn(move || {
            read_messages(stdout, &deliver, &measured);
            drop(reading_stdout);
        });
        Ok(Self {
            process,
            input: Some(input),
            framing,
            drained,
            start_up,
            recorder: recorder.clone(),
        })
    }

    fn patience_after_close(&self) -> Duration {
        match self.start_up.get() {
            Some(&start_up) => AFTER_CLOSE + MOST_ALLOWANCE.min(start_up * 2),
            // Its silence is the fault, however it ends.
            None => AFTER_CLOSE / 2,
        }
    }

    /// Ends the server's group, and waits for its last output to be recorded.
    fn kill(&mut self) -> platform::Exit {
        let exit = self.process.kill_group();
        _ = self.drained.recv_timeout(LAG);
        exit
    }
}

impl Outbox for Server {
    fn send(&mut self, message: Vec<u8>, _session: SessionNumber) {
        let framed = match self.framing {
            Framing::Lines => [message, b"\n".to_vec()],
            Framing::LengthPrefix => [
                format!("Content-Length: {}\r\n\r\n", message.len()).into_bytes(),
                message,
            ],
        };
        if let Some(input) = &self.input {
            _ = input.send(framed.concat());
        }
    }

    fn close_input(&mut self) {
        self.input = None;
    }

    fn leave(&mut self, has_closed: bool) {
        // A server that has closed its output is first left to go by itself: the capture must show
        // who left first.
        let head_start = if has_closed { LAG } else { Duration::ZERO };
        if self.process.exit_within(head_start).is_none() {
            self.close_input();
        }
        if self
            .process
            .exit_within(self.patience_after_close())
            .is_none()
        {
            self.process.terminate();
        }
        self.kill();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let exit = self.kill();
        self.recorder
            .event(Channel::PROCESS, &Observation::Exit(exit));
        // The input's thread is about to end, and its close would come after the last record.
        self.recorder.close();
    }
}

fn write_messages(messages: &Receiver<Vec<u8>>, stdin: &File, recorder: &Recorder) {
    for message in messages {
        recorder.data(Stream::Client, &message);
        _ = platform::write_all(stdin, &message);
    }
    recorder.event(Stream::Client, &Observation::Close);
}

fn read_messages(mut stdout: Pump, deliver: &Sender<Received>, start_up: &OnceLock<Duration>) {
    let started = Instant::now();
    let mut framer = Framer::new(Side::Server);
    while let Some(bytes) = stdout.read() {
        start_up.get_or_init(|| started.elapsed());
        framer.push(bytes, &mut |frame: Frame| {
            for message in frame.messages() {
                _ = deliver.send(Received::Message(message, 0));
            }
        });
    }
    _ = deliver.send(Received::Closed);
}
