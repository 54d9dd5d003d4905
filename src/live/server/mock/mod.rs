//! A stdio server that answers from a recording.
//!
//! A *cue* is a recorded message of the client's, and its *steps* are what the server did about it.
//! When the live client sends a message that equals a cue, the mock starts a *play* of those steps.

mod cues;
mod ownership;
mod play;
mod recording;
mod writer;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use self::play::{LiveCall, Play, Wait};
use self::recording::{Recording, Step};
use self::writer::Writer;
use super::{Endpoint, Incoming};
use crate::analysis::Loaded;
use crate::analysis::session::{EventId, Kind, Session};
use crate::base::platform::Exit;
use crate::capture::Recorder;
use crate::protocol::json::Node;
use crate::protocol::jsonrpc::{self, Envelope};
use crate::protocol::mcp;

/// How much of the recorded server is played.
#[derive(Clone, Copy, PartialEq)]
pub enum Fidelity {
    /// Its messages, as clean lines and without its delays.
    Messages,
    /// Also its stray bytes, stderr, delays, hangs and crash.
    WithFaults,
}

/// Serves until the input ends, and returns how the process should end.
pub fn serve(recorded: &Loaded, fidelity: Fidelity, recorder: &Arc<Recorder>) -> Result<Exit> {
    let mut mock = Mock {
        session: &recorded.session,
        endpoint: Endpoint::open(recorder)?,
        recording: Recording::new(recorded, fidelity),
        writer: Writer::new(recorded, fidelity),
        fidelity,
        plays: Vec::new(),
        exit: None,
    };
    // What the server did before any cue answers no call, and is timed from the recording's start.
    let (cue, call, cue_time) = (None, None, 0);
    mock.plays
        .push(Play::new(mock.recording.steps(cue), call, cue_time));
    loop {
        mock.advance()?;
        if let Some(exit) = mock.exit {
            return Ok(exit);
        }
        let next_step = mock.plays.iter().filter_map(Play::paused_until).min();
        let pause = next_step.map(|time| time.saturating_duration_since(Instant::now()));
        match mock.endpoint.receive(pause.unwrap_or(Duration::MAX)) {
            Incoming::Request(request) => mock.take_request(&Envelope::of(request.root()))?,
            Incoming::Notification(notification) => {
                mock.take_notification(&Envelope::of(notification.root()))
            }
            Incoming::Answer(ticket) => mock
                .plays
                .iter_mut()
                .for_each(|play| play.take_answer(ticket)),
            Incoming::Nothing => {}
            // What is already under way is still played out.
            Incoming::Closed => match pause {
                Some(pause) => std::thread::sleep(pause),
                None => {
                    return Ok(Exit {
                        code: Some(0),
                        signal: None,
                    });
                }
            },
        }
    }
}

struct Mock<'a> {
    session: &'a Session,
    endpoint: Endpoint,
    recording: Recording,
    writer: Writer<'a>,
    fidelity: Fidelity,
    /// Oldest first.
    plays: Vec<Play>,
    /// Set when the recorded crash has been reached.
    exit: Option<Exit>,
}

impl Mock<'_> {
    /// Begins the play of the request's cue. A request with no cue is answered at once.
    fn take_request(&mut self, request: &Envelope) -> Result<()> {
        let id = request.id.map_or("null", Node::raw);
        if let Some(cue) = self.recording.cues.next_for(request) {
            let progress_token = request
                .meta("progressToken")
                .map(|token| token.raw().to_owned());
            let live = self
                .session
                .own_call(self.session.event(cue))
                .map(|recorded| LiveCall {
                    recorded,
                    id: id.to_owned(),
                    progress_token,
                });
            self.begin(cue, live);
            return Ok(());
        }
        let answer = match request.method_name().as_deref() {
            Some(mcp::DISCOVER) if self.session.opening.server_is_modern => {
                self.recording.cues.discovery(self.session, id)
            }
            Some("ping") => jsonrpc::default_answer(request),
            _ => self.recording.cues.refusal(request),
        };
        Ok(self.endpoint.send(answer)?)
    }

    fn take_notification(&mut self, notification: &Envelope) {
        if notification.method_name().as_deref() == Some(mcp::CANCELLED) {
            let id = notification.param("requestId").map_or("", Node::raw);
            self.writer.forget(id);
            self.plays.iter_mut().for_each(|play| play.take_cancel(id));
        } else if let Some(cue) = self.recording.cues.next_for(notification) {
            self.begin(cue, None);
        }
    }

    fn begin(&mut self, cue: EventId, call: Option<LiveCall>) {
        if let Some(call) = &call {
            self.writer.remember(call.clone());
        }
        let steps = self.recording.steps(Some(cue));
        self.plays
            .push(Play::new(steps, call, self.session.event(cue).t));
    }

    /// Takes every play as far as it can go now.
    fn advance(&mut self) -> Result<()> {
        let mut plays = std::mem::take(&mut self.plays);
        let mut earlier_pause = None;
        for play in &mut plays {
            self.advance_one(play, earlier_pause)?;
            // A pause of our own making must not let a later answer overtake the one that waits.
            if self.fidelity == Fidelity::Messages {
                earlier_pause = play.paused_until().or(earlier_pause);
            }
        }
        plays.retain(|play| !play.is_over());
        self.plays = plays;
        Ok(())
    }

    /// Performs a play's steps until it has to wait. `earlier_pause` is when an older play goes on,
    /// which this one's answer must not overtake.
    fn advance_one(&mut self, play: &mut Play, earlier_pause: Option<Instant>) -> Result<()> {
        while self.exit.is_none()
            && let Some(step) = play.next_step()
        {
            if let Step::Send(event) = step
                && !play.is_due(self.session.event(event), self.fidelity, earlier_pause)
            {
                break;
            }
            let wait = self.perform(step, play.call.as_ref())?;
            play.finish_step(wait);
        }
        Ok(())
    }

    /// Returns what the play has to wait for afterwards.
    fn perform(&mut self, step: Step, call: Option<&LiveCall>) -> Result<Wait> {
        match step {
            Step::AwaitCancel => return Ok(Wait::Cancel),
            Step::AdmitNoAnswer => {
                let id = call.map_or("null", |call| &call.id);
                let reason = "tapline mock: the recording has this request, but no answer to it";
                self.endpoint
                    .send(jsonrpc::error_response(id, jsonrpc::INTERNAL_ERROR, reason))?;
            }
            // The only process event among the steps is the recorded crash.
            Step::Send(event) if self.session.event(event).kind == Kind::Process => {
                self.exit = self.session.process.exit.map(|(_, exit)| exit);
            }
            Step::Send(event) => return self.writer.write(event, call, &mut self.endpoint),
        }
        Ok(Wait::Nothing)
    }
}
