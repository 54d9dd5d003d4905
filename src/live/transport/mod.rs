//! Carries messages to a server and back, and records them. It pairs nothing, and is lenient about
//! framing: the analysis of its capture does the judging.

mod clock;
pub mod http;
#[cfg(test)]
pub mod scripted;
mod stdio;
mod streamable;
mod waker;

pub use clock::Clock;
pub use streamable::path_check::{Checked, PathChecker, Sign};
pub use waker::Waker;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::base::platform::{Environment, Parent};
use crate::capture::{Destination, Header, Recorder};
use crate::hosts::Target;
use crate::live::process::Launch;
use crate::live::sign_in::Access;
use crate::protocol::json::Json;
use crate::protocol::jsonrpc::RequestId;

/// Tells apart the sessions that one client has with an HTTP server. Over stdio it makes no
/// difference.
pub type SessionNumber = u32;

/// The number to use where there are no sessions to tell apart.
pub const ONLY_SESSION: SessionNumber = 0;

/// How a server is to be started and recorded.
#[derive(Clone, Default)]
pub struct Setup {
    /// `None` records nothing.
    pub destination: Option<Destination>,
    /// All that the server gets, apart from the target's own variables.
    pub environment: Environment,
    /// The id of the host that is imitated, for the capture's header.
    pub as_host: Option<&'static str>,
    /// Whether to load the hooks that find the source of stray output.
    pub blame: bool,
    /// How our messages are written to the server's input.
    pub framing: Framing,
    /// How long the caller waits for an answer.
    pub timeout: Duration,
    /// How a token is had for an HTTP server. With `None`, no token is sent.
    pub access: Option<Access>,
    /// Lets another thread end that wait.
    pub waker: Option<Waker>,
    /// Whether a person chooses the requests, and so also waits for the server to go.
    pub is_by_hand: bool,
    /// The name of the capture that is being replayed.
    pub replay_of: Option<String>,
}

/// How a message is set apart from the next on stdio.
#[derive(Clone, Copy, Default)]
pub enum Framing {
    /// As MCP has it.
    #[default]
    Lines,
    /// With a `Content-Length` header, as some servers wrongly expect.
    LengthPrefix,
}

/// What a transport hands up.
pub enum Received {
    /// A message of the server's, and the session that it came in.
    Message(Json, SessionNumber),
    /// The HTTP exchange of the request with this id is over, and brought no answer.
    ExchangeEnded(RequestId),
    /// The server has closed its output or exited.
    Closed,
    /// Nothing came in time.
    TimedOut,
}

/// The sending half of one kind of transport. To drop it ends the server, if it is ours.
trait Outbox: Send {
    /// Never blocks on a server that does not read.
    fn send(&mut self, message: Vec<u8>, session: SessionNumber);

    /// Says that no more messages will come, where the transport has a way to.
    fn close_input(&mut self) {}

    /// Leaves as a host does. `has_closed` says that the server has already closed its output.
    fn leave(&mut self, has_closed: bool);
}

/// A way to one server. To drop it ends the server and the capture.
pub struct Transport {
    /// What every deadline is counted by.
    pub clock: Clock,
    /// `None` if the server could not be started.
    outbox: Option<Box<dyn Outbox>>,
    inbox: Receiver<Received>,
    is_closed: bool,
    waker: Option<Waker>,
    recorder: Arc<Recorder>,
}

impl Transport {
    /// A server that cannot start is no error here: its capture says so, and the transport is
    /// closed from the start.
    pub fn open(target: &Target, setup: Setup) -> Result<Self> {
        let (deliver, inbox) = mpsc::channel();
        if let Some(waker) = &setup.waker {
            waker.attach(deliver.clone());
        }
        let clock = Clock::default();
        let recorder;
        let outbox: Option<Box<dyn Outbox>> = match target.clone() {
            Target::Command {
                command,
                name,
                cwd,
                variables,
                ..
            } => {
                let launch = Launch {
                    command,
                    name,
                    cwd,
                    env: Some(
                        setup
                            .environment
                            .clone()
                            .into_iter()
                            .chain(variables)
                            .collect(),
                    ),
                    blame: setup.blame,
                    home: setup
                        .destination
                        .as_ref()
                        .and_then(|destination| destination.home.clone()),
                };
                recorder = start_recording(&setup, launch.header())?;
                match stdio::Server::start(&launch, &setup, &recorder, deliver.clone()) {
                    Ok(server) => Some(Box::new(server)),
                    Err(_) => {
                        _ = deliver.send(Received::Closed);
                        None
                    }
                }
            }
            Target::Url {
                url, name, headers, ..
            } => {
                recorder = start_recording(&setup, http::capture_header(&url, name))?;
                Some(Box::new(streamable::Worker::start(
                    url, headers, &setup, &clock, &recorder, deliver,
                )?))
            }
        };
        Ok(Self {
            clock,
            outbox,
            inbox,
            is_closed: false,
            waker: setup.waker,
            recorder,
        })
    }

    /// False if the server's command could not be run.
    pub fn has_started(&self) -> bool {
        self.outbox.is_some()
    }

    /// Whether [`Received::Closed`] has come.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// The capture of this transport's traffic.
    pub fn recorder(&self) -> &Recorder {
        &self.recorder
    }

    /// Queues a message, and never blocks.
    pub fn send(&mut self, message: Vec<u8>, session: SessionNumber) {
        if let Some(outbox) = &mut self.outbox {
            outbox.send(message, session);
        }
    }

    /// The next thing that comes, up to the deadline. Once closed, it waits no longer.
    pub fn receive(&mut self, deadline: Instant) -> Received {
        loop {
            let is_over = self.is_closed || self.waker.as_ref().is_some_and(Waker::has_stopped);
            let left = deadline.saturating_duration_since(self.clock.now());
            let patience = if is_over { Duration::ZERO } else { left };
            match self.inbox.recv_timeout(patience) {
                // The clock has stood still meanwhile.
                Err(RecvTimeoutError::Timeout) if !is_over && self.clock.now() < deadline => {}
                Err(RecvTimeoutError::Timeout) if !self.is_closed => return Received::TimedOut,
                // An error here means that every sender is gone, or that all has been taken since
                // the close.
                Ok(Received::Closed) | Err(_) => {
                    self.is_closed = true;
                    return Received::Closed;
                }
                Ok(received) => return received,
            }
        }
    }

    /// Closes a stdio server's input, and goes on receiving.
    pub fn close_input(&mut self) {
        if let Some(outbox) = &mut self.outbox {
            outbox.close_input();
        }
    }

    /// Leaves as a host does, and waits for the server to go. Its last messages can still be
    /// received.
    pub fn leave(&mut self) {
        if let Some(outbox) = &mut self.outbox {
            outbox.leave(self.is_closed);
        }
    }

    /// Ends the capture, and returns its path. A capture that is not whole is an error: it must not
    /// be judged.
    pub fn finish(self) -> Result<PathBuf> {
        let recorder = self.recorder.clone();
        drop(self);
        let path = recorder.path().map(PathBuf::from).unwrap_or_default();
        if let Some(failure) = recorder.failure() {
            bail!(
                "there is no verdict, because {} is not whole: {failure}",
                path.display()
            );
        }
        Ok(path)
    }
}

impl Drop for Transport {
    fn drop(&mut self) {
        // The server's end has to be in the capture before that closes.
        self.outbox = None;
        self.recorder.close();
    }
}

fn start_recording(setup: &Setup, mut header: Header) -> Result<Arc<Recorder>> {
    let Some(destination) = &setup.destination else {
        return Ok(Arc::new(Recorder::off()));
    };
    header.as_host = setup.as_host.map(String::from);
    header.by_hand = setup.is_by_hand;
    header.replay_of.clone_from(&setup.replay_of);
    header.parent = Some(Parent {
        pid: std::process::id(),
        name: Some("tapline".to_owned()),
    });
    Ok(Arc::new(Recorder::create(destination, &header, None)?))
}
