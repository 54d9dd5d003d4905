//! A stdio server that answers from a recording.

mod recording;
mod wire;

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;
use recording::{Recording, Step};

use crate::analysis::session::{CallId, EventId, Kind, Session};
use crate::analysis::{Loaded, Messages};
use crate::base::platform;
use crate::base::platform::Exit;
use crate::capture::{Recorder, Stream};
use crate::live::shim::pump::Pump;
use crate::protocol::framing::{Frame, Framer};
use crate::protocol::json::{Json, Node};
use crate::protocol::jsonrpc::{self, Envelope};
use crate::protocol::{Side, mcp};

/// The TypeScript SDK drops progress that arrives in one read with its result.
const AFTER_NOTIFICATION: u64 = 25_000;

/// What the server did in answer to one message of the client's.
struct Play {
    steps: VecDeque<Step>,
    /// The recorded call, and the live request that it stands for.
    call: Option<(CallId, LiveCall)>,
    waits: Wait,
    has_notified: bool,
    /// When the last step happened, in the recording and now.
    last: (u64, Instant),
}

#[derive(Clone)]
struct LiveCall {
    id: String,
    progress_token: Option<String>,
}

#[derive(PartialEq)]
enum Wait {
    Nothing,
    Until(Instant),
    /// For the client's answer under this id.
    Answer(String),
    Cancel,
}

pub struct Mock<'a> {
    session: &'a Session,
    messages: Messages<'a>,
    recording: Recording,
    with_faults: bool,
    recorder: &'a Arc<Recorder>,
    outputs: [File; 2],
    plays: Vec<Play>,
    /// For each recorded call, the live one that last stood for it.
    live: HashMap<CallId, LiveCall>,
    questions_asked: u64,
    exit: Option<Exit>,
}

/// Serves until the input ends, and returns how the process should end.
pub fn serve(recorded: &Loaded, with_faults: bool, recorder: &Arc<Recorder>) -> Result<Exit> {
    let [stdin, stdout, stderr] = platform::take_stdio()?;
    let (deliver, inbox) = mpsc::channel();
    let mut input = Pump::new(Stream::Client, stdin, recorder);
    std::thread::spawn(move || {
        let mut framer = Framer::new(Side::Client);
        while let Some(bytes) = input.read() {
            framer.push(bytes, &mut |frame: Frame| {
                frame.messages().for_each(|json| _ = deliver.send(json))
            });
        }
    });
    let mut mock = Mock {
        session: &recorded.session,
        messages: recorded.messages(),
        recording: Recording::new(recorded, with_faults),
        with_faults,
        recorder,
        outputs: [stdout, stderr],
        plays: Vec::new(),
        live: HashMap::new(),
        questions_asked: 0,
        exit: None,
    };
    mock.begin(None, None);
    loop {
        mock.advance()?;
        if let Some(exit) = mock.exit {
            return Ok(exit);
        }
        let next = mock
            .plays
            .iter()
            .filter_map(|play| {
                if let Wait::Until(time) = play.waits {
                    Some(time)
                } else {
                    None
                }
            })
            .min();
        let pause = next.map_or(Duration::MAX, |time| {
            time.saturating_duration_since(Instant::now())
        });
        match inbox.recv_timeout(pause) {
            Ok(json) => mock.take(json.root())?,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) if next.is_some() => std::thread::sleep(pause),
            Err(RecvTimeoutError::Disconnected) => {
                return Ok(Exit {
                    code: Some(0),
                    signal: None,
                });
            }
        }
    }
}

impl Mock<'_> {
    fn take(&mut self, message: Node) -> Result<()> {
        let envelope = Envelope::of(message);
        let method = envelope.method_name().unwrap_or_default();
        match envelope.usable_id() {
            Some(id) if envelope.is_response() => {
                let answer = Wait::Answer(jsonrpc::canonical_id(id).into_owned());
                self.plays
                    .iter_mut()
                    .filter(|play| play.waits == answer)
                    .for_each(|play| play.waits = Wait::Nothing);
            }
            Some(id) => match self.recording.next_for(&envelope) {
                Some(request) => {
                    let progress_token = envelope
                        .meta("progressToken")
                        .map(|token| token.raw().to_owned());
                    self.begin(
                        Some(request),
                        Some(LiveCall {
                            id: id.raw().to_owned(),
                            progress_token,
                        }),
                    );
                }
                None if method == mcp::DISCOVER && self.session.opening.server_is_modern => {
                    self.write_line(self.recording.discovery(self.session, id.raw()))?;
                }
                None if method == "ping" => self.write_line(jsonrpc::default_answer(&envelope))?,
                None => self.write_line(self.recording.refusal(&envelope))?,
            },
            None if method == mcp::CANCELLED => {
                self.cancel(envelope.param("requestId").map_or("", Node::raw))
            }
            None => {
                if let Some(notification) = self.recording.next_for(&envelope) {
                    self.begin(Some(notification), None);
                }
            }
        }
        Ok(())
    }

    fn begin(&mut self, cue: Option<EventId>, live: Option<LiveCall>) {
        let event = cue.map(|cue| self.session.event(cue));
        let call = event
            .and_then(|event| self.session.own_call(event))
            .zip(live);
        self.live.extend(call.clone());
        let last = (event.map_or(0, |event| event.t), Instant::now());
        self.plays.push(Play {
            steps: self.recording.steps(cue),
            call,
            waits: Wait::Nothing,
            has_notified: false,
            last,
        });
    }

    /// Skips to what the recorded server did after a cancel, which is mostly nothing.
    fn cancel(&mut self, id: &str) {
        self.live.retain(|_, live| live.id != id);
        for play in self
            .plays
            .iter_mut()
            .filter(|play| play.call.as_ref().is_some_and(|(_, live)| live.id == id))
        {
            while play.waits != Wait::Cancel
                && play
                    .steps
                    .pop_front()
                    .is_some_and(|step| step != Step::AwaitCancel)
            {}
            play.waits = Wait::Nothing;
        }
    }

    fn advance(&mut self) -> Result<()> {
        let mut plays = std::mem::take(&mut self.plays);
        // A pause of our own making must not let a later answer overtake the one that waits.
        let mut paused_until = None;
        for play in &mut plays {
            while self.exit.is_none()
                && matches!(play.waits, Wait::Nothing | Wait::Until(_))
                && let Some(&step) = play.steps.front()
            {
                if let Step::Send(event) = step {
                    let (t, kind) = (self.session.event(event).t, self.session.event(event).kind);
                    let longest = match kind {
                        _ if self.with_faults => u64::MAX,
                        Kind::Response if play.has_notified => AFTER_NOTIFICATION,
                        _ => 0,
                    };
                    play.has_notified |= kind == Kind::Notification;
                    let due = play.last.1
                        + Duration::from_micros(t.saturating_sub(play.last.0).min(longest));
                    let turn = paused_until.filter(|_| kind == Kind::Response && !self.with_faults);
                    if let Some(due) = turn.or((Instant::now() < due).then_some(due)) {
                        (play.waits, paused_until) = (Wait::Until(due), Some(due));
                        break;
                    }
                    play.last = (t, Instant::now());
                }
                play.steps.pop_front();
                play.waits = self.perform(step, play.call.as_ref())?;
            }
        }
        plays.retain(|play| !play.steps.is_empty());
        self.plays = plays;
        Ok(())
    }

    fn perform(&mut self, step: Step, call: Option<&(CallId, LiveCall)>) -> Result<Wait> {
        match step {
            Step::AwaitCancel => return Ok(Wait::Cancel),
            Step::Apologise => {
                let reason = "tapline mock: the recording has this request, but no answer to it";
                self.write_line(jsonrpc::error_response(
                    call.map_or("null", |(_, live)| &live.id),
                    jsonrpc::INTERNAL_ERROR,
                    reason,
                ))?;
            }
            Step::Send(number) => match self.session.event(number).kind {
                Kind::Process => self.exit = self.session.process.exit.map(|(_, exit)| exit),
                Kind::Stderr => {
                    let line = self.messages.bytes(number)?;
                    self.write(Stream::Stderr, &line)?;
                }
                Kind::Stray | Kind::Body => self.write_stray(number)?,
                Kind::Request | Kind::Response | Kind::Notification => {
                    return self.write_message(number, call);
                }
            },
        }
        Ok(Wait::Nothing)
    }

    /// The edits that address a recorded message to the live client, or `None` if it has no use for it.
    fn readdress(
        &self,
        number: EventId,
        json: &Json,
        own: Option<&(CallId, LiveCall)>,
    ) -> Option<Vec<(std::ops::Range<usize>, String)>> {
        let (event, envelope) = (self.session.event(number), Envelope::of(json.root()));
        let live = event.call.and_then(|call| {
            own.filter(|(own, _)| *own == call)
                .map(|(_, live)| live)
                .or(self.live.get(&call))
        });
        let mut edits = Vec::new();
        match (event.kind, envelope.id) {
            (Kind::Request, Some(id)) => edits.push((id.span(), self.questions_asked.to_string())),
            (Kind::Response, Some(_))
                if self.with_faults
                    && event
                        .call
                        .is_none_or(|call| self.session.call(call).is_guessed) => {}
            (Kind::Response, Some(id)) => edits.push((id.span(), live?.id.clone())),
            _ => {}
        }
        if let Some(token) = envelope
            .param("progressToken")
            .filter(|_| event.call.is_some())
        {
            edits.push((token.span(), live?.progress_token.clone()?));
        }
        let subscription = envelope
            .params
            .or(envelope.result)
            .and_then(|body| body.at(&["_meta", mcp::META_SUBSCRIPTION]));
        let is_of_listen = event
            .call
            .is_some_and(|call| self.session.method(call) == mcp::LISTEN);
        for id in subscription
            .into_iter()
            .chain(envelope.param("requestId"))
            .filter(|_| is_of_listen)
        {
            edits.push((id.span(), live?.id.clone()));
        }
        Some(edits)
    }
}
