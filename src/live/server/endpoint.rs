//! The server's end of a stdio connection: this process's own input and outputs.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use crate::base::platform;
use crate::capture::{Recorder, Stream};
use crate::live::process::Pump;
use crate::live::requests::{Requests, Ticket};
use crate::protocol::Side;
use crate::protocol::framing::{Frame, Framer};
use crate::protocol::json::Json;
use crate::protocol::jsonrpc::{Envelope, RequestId};

/// What comes from the client.
pub enum Incoming {
    /// A message with an id, which wants an answer.
    Request(Json),
    /// A message with none.
    Notification(Json),
    /// The client has answered a question of ours.
    Answer(Ticket),
    /// The input has ended.
    Closed,
    /// Nothing of use came in time.
    Nothing,
}

/// Records all that it reads and writes. It writes bytes as they are given, so that a fault can be
/// played.
pub struct Endpoint {
    inbox: Receiver<Json>,
    stdout: File,
    stderr: File,
    questions: Requests,
    recorder: Arc<Recorder>,
}

impl Endpoint {
    /// Takes over this process's standard streams, and reads the input on a thread of its own.
    pub fn open(recorder: &Arc<Recorder>) -> io::Result<Self> {
        let [stdin, stdout, stderr] = platform::take_stdio()?;
        let mut input = Pump::new(Stream::Client, stdin, recorder);
        let (deliver, inbox) = mpsc::channel();
        std::thread::spawn(move || {
            let mut framer = Framer::new(Side::Client);
            while let Some(bytes) = input.read() {
                framer.push(bytes, &mut |frame: Frame| {
                    for message in frame.messages() {
                        _ = deliver.send(message);
                    }
                });
            }
        });
        Ok(Self {
            inbox,
            stdout,
            stderr,
            questions: Requests::default(),
            recorder: recorder.clone(),
        })
    }

    /// The next thing that comes, within this time.
    pub fn receive(&mut self, patience: Duration) -> Incoming {
        let message = match self.inbox.recv_timeout(patience) {
            Ok(message) => message,
            Err(RecvTimeoutError::Timeout) => return Incoming::Nothing,
            Err(RecvTimeoutError::Disconnected) => return Incoming::Closed,
        };
        let envelope = Envelope::of(message.root());
        let Some(id) = envelope.usable_id() else {
            return Incoming::Notification(message);
        };
        if !envelope.is_response() {
            return Incoming::Request(message);
        }
        self.questions
            .answer(&RequestId::of(id))
            .map_or(Incoming::Nothing, Incoming::Answer)
    }

    /// Notes that a question with this id has been written, so that its answer is delivered.
    pub fn expect_answer(&mut self, id: RequestId) -> Ticket {
        self.questions.open(id, None)
    }

    /// Writes a message as one clean line.
    pub fn send(&self, mut message: Vec<u8>) -> io::Result<()> {
        message.push(b'\n');
        self.write(&message)
    }

    /// Writes any bytes to stdout.
    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        self.recorder.data(Stream::Server, bytes);
        platform::write_all(&self.stdout, bytes)
    }

    /// Writes any bytes to stderr.
    pub fn log(&self, bytes: &[u8]) -> io::Result<()> {
        self.recorder.data(Stream::Stderr, bytes);
        platform::write_all(&self.stderr, bytes)
    }
}
