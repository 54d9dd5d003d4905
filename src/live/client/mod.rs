//! Tapline's own MCP client, for the doctor, replay and the demo. It carries and records messages, and is lenient
//! about how they are framed: the analysis of its capture does the judging.

mod caller;
mod http;
mod stdio;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Instant;

use anyhow::{Result, ensure};
pub use caller::{Caller, Opened, Reply};
use hyper::{HeaderMap, Uri};
pub use stdio::{end_all_servers, end_servers_on_interrupt};

use crate::base::platform::{Environment, Parent};
use crate::base::text;
use crate::capture::{Channel, Destination, Header, Observation, Recorder};
use crate::hosts::Target;
use crate::live::shim::launch::Launch;
use crate::protocol::json::Json;
use crate::redact::Redactor;

#[derive(Clone, Default)]
pub struct Setup {
    /// `None` records nothing.
    pub destination: Option<Destination>,
    pub environment: Environment,
    pub blame: bool,
    pub length_prefix: bool,
}

pub enum Received {
    /// A message, and the session that it came in.
    Message(Json, u32),
    /// The HTTP exchange of the request with this id is over.
    ExchangeEnded(String),
    /// The server has closed its output or exited.
    Closed,
    TimedOut,
}

enum Link {
    Stdio(stdio::Link),
    Http(http::Link),
    NotStarted,
}

/// To drop it ends the server and the capture.
pub struct Client {
    link: Link,
    inbox: Receiver<Received>,
    is_closed: bool,
    pub recorder: Arc<Recorder>,
}

impl Client {
    /// A server that cannot start is no error here: its capture says so, and the client is closed from the start.
    pub fn connect(target: &Target, setup: Setup) -> Result<Self> {
        let (deliver, inbox) = mpsc::channel();
        let record = |header| -> Result<_> {
            let header = Header {
                parent: Some(Parent {
                    pid: std::process::id(),
                    name: Some("tapline".to_owned()),
                }),
                ..header
            };
            let recorder = setup
                .destination
                .as_ref()
                .map(|destination| Recorder::create(destination, &header, None));
            Ok(Arc::new(
                recorder.transpose()?.unwrap_or_else(Recorder::off),
            ))
        };
        let (link, recorder) = match target.clone() {
            Target::Command {
                command,
                name,
                cwd,
                variables,
            } => {
                let env = setup
                    .environment
                    .clone()
                    .into_iter()
                    .chain(variables)
                    .collect();
                let launch = Launch {
                    command,
                    name,
                    cwd,
                    env: Some(env),
                    blame: setup.blame,
                };
                let recorder = record(launch.header())?;
                (
                    stdio::Link::start(&launch, &setup, &recorder, deliver)
                        .map_or(Link::NotStarted, Link::Stdio),
                    recorder,
                )
            }
            Target::Url { url, name, headers } => {
                let recorder = record(crate::live::http::capture_header(&url, name))?;
                (
                    Link::Http(http::Link::start(url, headers, &recorder, deliver)?),
                    recorder,
                )
            }
        };
        Ok(Self {
            link,
            inbox,
            is_closed: false,
            recorder,
        })
    }

    pub fn has_started(&self) -> bool {
        !matches!(self.link, Link::NotStarted)
    }

    /// Never blocks on a server that does not read. `session` tells HTTP sessions apart.
    pub fn send(&mut self, message: Vec<u8>, session: u32) {
        match &mut self.link {
            Link::Stdio(link) => link.send(message),
            Link::Http(link) => link.send(message, session),
            Link::NotStarted => {}
        }
    }

    pub fn receive(&mut self, deadline: Instant) -> Received {
        let deadline = if self.is_closed {
            Instant::now()
        } else {
            deadline
        };
        match self
            .inbox
            .recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            Err(RecvTimeoutError::Timeout) if !self.is_closed => Received::TimedOut,
            Ok(Received::Closed) | Err(_) => {
                self.is_closed = true;
                Received::Closed
            }
            Ok(received) => received,
        }
    }

    /// Notes in the capture that the open requests have been waited for long enough.
    pub fn give_up(&self) {
        self.recorder.event(Channel::PROCESS, &Observation::GaveUp);
    }

    pub fn close_input(&mut self) {
        if let Link::Stdio(link) = &mut self.link {
            link.close_input();
        }
    }

    /// Leaves as a host does, and waits for the server to go. Its last messages can still be received.
    pub fn leave(&mut self) {
        match &mut self.link {
            Link::Stdio(link) => link.leave(self.is_closed),
            Link::Http(link) => link.leave(),
            Link::NotStarted => {}
        }
    }

    /// Ends the capture, and returns its path. A capture that is not whole is an error: it must not be judged.
    pub fn finish(self) -> Result<PathBuf> {
        let recorder = self.recorder.clone();
        drop(self);
        let path = recorder.path().map(PathBuf::from).unwrap_or_default();
        match recorder.failure() {
            Some(failure) => anyhow::bail!(
                "there is no verdict, because {} is not whole: {failure}",
                path.display()
            ),
            None => Ok(path),
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.link = Link::NotStarted;
        self.recorder.close();
    }
}
