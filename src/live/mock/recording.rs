//! A capture sorted by cue: for each message of the client's, what the server did about it.

use std::collections::{HashMap, VecDeque};

use crate::analysis::Loaded;
use crate::analysis::compare::request_key;
use crate::analysis::session::{CallId, Event, EventId, Kind, Session};
use crate::base::text;
use crate::capture::Stream;
use crate::protocol::jsonrpc::{self, Envelope};
use crate::protocol::{Side, mcp};

/// How much of a request, and how many recorded ones, are looked at to find the nearest.
const COMPARED_BYTES: usize = 300;
const COMPARED_REQUESTS: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Send(EventId),
    AwaitCancel,
    /// Says that the recording has no answer, where the recorded server hung or died.
    Apologise,
}

#[derive(Default)]
pub struct Recording {
    /// The recorded messages that ask the same thing, in order.
    cues: HashMap<String, VecDeque<EventId>>,
    /// What follows each cue. `None` is the start.
    steps: HashMap<Option<EventId>, VecDeque<Step>>,
}

impl Recording {
    pub fn new(recorded: &Loaded, with_faults: bool) -> Self {
        let (session, mut messages, mut recording) =
            (&recorded.session, recorded.messages(), Self::default());
        let crash = session
            .process
            .exit
            .filter(|_| session.process.server_left_first())
            .map(|(moment, _)| moment.event);
        let (mut last_cue, mut last_request, mut have_asked) = (None, None, HashMap::new());
        for (number, event) in (0..).zip(&session.events) {
            let mut add = |cue, step| recording.steps.entry(cue).or_default().push_back(step);
            match (event.from, event.kind) {
                _ if event.call.is_some_and(|call| session.was_resent(call)) => {}
                (Some(Stream::Client), Kind::Notification)
                    if &session.names[event.method] == mcp::CANCELLED =>
                {
                    _ = event
                        .call
                        .map(|call| add(Some(session.call(call).request), Step::AwaitCancel));
                }
                (Some(Stream::Client), Kind::Request | Kind::Notification) => {
                    if let Some(json) = messages.json(number) {
                        recording
                            .cues
                            .entry(request_key(&Envelope::of(json.root()), true))
                            .or_default()
                            .push_back(number);
                    }
                    last_cue = Some(number);
                    last_request = session.own_call(event).or(last_request);
                }
                (Some(Stream::Server), _) if event.is_message() => {
                    let is_sound = event.kind != Kind::Response
                        || session
                            .own_call(event)
                            .is_some_and(|call| session.call(call).response == Some(number));
                    if with_faults || is_sound {
                        let asker = asker_of(session, event, &mut have_asked);
                        add(
                            asker
                                .or_else(|| cue_of(session, number, last_request))
                                .or(last_cue),
                            Step::Send(number),
                        );
                    }
                }
                _ if with_faults
                    && (Some(number) == crash
                        || event.kind == Kind::Stderr
                        || (event.kind == Kind::Stray && event.side() == Some(Side::Server))) =>
                {
                    // Text glued to a message has to go wherever that message goes.
                    let glued = session.events[number as usize..]
                        .iter()
                        .take(2)
                        .zip(number..)
                        .find(|(next, _)| next.is_message() && next.damage.hides_message());
                    let cue = glued
                        .filter(|_| event.kind == Kind::Stray)
                        .and_then(|(_, next)| cue_of(session, next, last_request));
                    add(cue.or(last_cue), Step::Send(number));
                }
                _ => {}
            }
        }
        for (id, call) in (0..).zip(&session.calls) {
            let stays_open = mcp::is_long_lived(session.method(id))
                || (call.abandoned.is_some() && !session.is_overdue(id));
            if !with_faults && call.side == Side::Client && call.response.is_none() && !stays_open {
                let steps = recording.steps.entry(Some(call.request)).or_default();
                steps.retain(|&step| step != Step::AwaitCancel);
                steps.push_back(Step::Apologise);
            }
        }
        recording
    }

    /// The recorded message that this one stands for. Among equals they are taken in order, and the last repeats.
    pub fn next_for(&mut self, live: &Envelope) -> Option<EventId> {
        let equals = self.cues.get_mut(&request_key(live, true))?;
        if equals.len() > 1 {
            equals.pop_front()
        } else {
            equals.front().copied()
        }
    }

    pub fn steps(&self, cue: Option<EventId>) -> VecDeque<Step> {
        self.steps.get(&cue).cloned().unwrap_or_default()
    }

    /// The answer to a probe that is not in the recording, since some clients probe in a process of its own.
    pub fn discovery(&self, session: &Session, id: &str) -> Vec<u8> {
        let is_used = |capability: &&str| {
            self.cues
                .keys()
                .any(|key| key.split('/').next() == Some(capability))
        };
        let capabilities = mcp::LISTINGS
            .map(|(_, capability, _)| capability)
            .into_iter()
            .filter(is_used);
        let server = &session.opening.server;
        let result = serde_json::json!({
            "resultType": "complete",
            "ttlMs": 0,
            "cacheScope": "private",
            "supportedVersions": [session.opening.agreed().unwrap_or(mcp::Revision::NEWEST.name())],
            "capabilities": capabilities.map(|name| (name, serde_json::json!({}))).collect::<serde_json::Value>(),
            "_meta": {mcp::META_SERVER: {"name": server.name.as_deref().unwrap_or("mock"), "version": server.version.as_deref().unwrap_or("")}},
        });
        format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#).into_bytes()
    }

    /// An error that names the nearest recorded request.
    pub fn refusal(&self, live: &Envelope) -> Vec<u8> {
        let (method, asked) = (
            live.method_name().unwrap_or_default(),
            text::clip(request_key(live, true), COMPARED_BYTES),
        );
        let of_method = |key: &&String| key.split(' ').next() == Some(&method);
        let is_known = self.cues.keys().any(|key| of_method(&key));
        let candidates = self.cues.keys().filter(|key| {
            if is_known {
                of_method(key)
            } else {
                !key.starts_with("notifications/")
            }
        });
        let clipped = candidates
            .take(COMPARED_REQUESTS)
            .map(|key| text::clip(key, COMPARED_BYTES));
        let nearest = clipped.min_by_key(|key| (strsim::levenshtein(key, &asked), key.clone()));
        let hint = nearest
            .map(|nearest| format!(" The nearest is {nearest}"))
            .unwrap_or_default();
        let code = if is_known {
            jsonrpc::INVALID_PARAMS
        } else {
            jsonrpc::METHOD_NOT_FOUND
        };
        jsonrpc::error_response(
            live.id.map_or("null", |id| id.raw()),
            code,
            &format!("tapline mock: the recording has no {asked}.{hint}"),
        )
    }
}

/// The client's request that a message of the server's belongs to.
fn cue_of(session: &Session, number: EventId, last_request: Option<CallId>) -> Option<EventId> {
    let event: &Event = session.event(number);
    let is_open = |&call: &CallId| {
        session.call(call).side == Side::Client
            && session
                .call(call)
                .response
                .is_none_or(|response| response >= number)
    };
    let own = event.call.map(|call| {
        if session.call(call).side == Side::Server {
            session.call(call).operation
        } else {
            call
        }
    });
    // What a subscription reports was set off by some other call.
    let is_report = |&call: &CallId| {
        session.method(call) == mcp::LISTEN
            && event.kind == Kind::Notification
            && !session.names[event.method].ends_with("/acknowledged")
    };
    let call = own
        .filter(|call| (is_open(call) || event.kind == Kind::Response) && !is_report(call))
        .or(last_request.filter(is_open))?;
    Some(session.call(call).request)
}

/// Which of several open calls a question was asked for: the first to be answered after it was, unless that one was
/// still waiting on another. `have_asked` has the answer that each call last waited for.
fn asker_of(
    session: &Session,
    event: &Event,
    have_asked: &mut HashMap<CallId, EventId>,
) -> Option<EventId> {
    let id = session
        .own_call(event)
        .filter(|&id| event.kind == Kind::Request && mcp::waits_on_person(session.method(id)))?;
    let (question, answer) = (
        session.call(id),
        session
            .call(id)
            .response
            .filter(|_| session.call(id).operation == id)?,
    );
    let later = session.events[answer as usize..]
        .iter()
        .take(1000)
        .filter(|event| event.kind == Kind::Response && event.side() == Some(Side::Server));
    let is_free = |call: &CallId| {
        session.call(*call).request < question.request
            && have_asked
                .get(call)
                .is_none_or(|&last| last < question.request)
    };
    let asker = later.filter_map(|response| response.call).find(is_free)?;
    have_asked.insert(asker, answer);
    Some(session.call(asker).request)
}
