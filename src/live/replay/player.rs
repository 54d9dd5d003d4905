//! Goes through the recording in order. It sends what the client sent, and waits wherever the client had heard
//! something first, so that cause and effect keep their order whatever the clock says.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::tokens::Tokens;
use super::{Outcome, Replay, Replayed, Script};
use crate::analysis::compare::{Delta, request_key};
use crate::analysis::session::{CallId, EventId, Kind, Session, Status};
use crate::analysis::{Loaded, Messages};
use crate::base::text;
use crate::live::client::{Client, Received};
use crate::protocol::json::{Json, Node, splice};
use crate::protocol::jsonrpc::{self, Envelope};
use crate::protocol::{Side, mcp};

const POLL: Duration = Duration::from_millis(100);
/// How much longer than in the recording a notification is waited for.
const SLACK: Duration = Duration::from_secs(1);

struct Open {
    id: String,
    sent: Instant,
    /// When it was sent, or last made progress.
    active: Instant,
    /// How many notifications it has had, and how many the recording has by now.
    heard: usize,
    due: usize,
}

pub struct Player<'a> {
    replay: &'a Replay,
    session: &'a Session,
    messages: Messages<'a>,
    script: &'a Script,
    client: &'a mut Client,
    stop: &'a AtomicBool,
    report: &'a mut dyn FnMut(Replayed),
    open: BTreeMap<CallId, Open>,
    by_id: HashMap<String, VecDeque<CallId>>,
    by_progress_token: HashMap<String, CallId>,
    /// The server's recorded requests that it has not made yet.
    questions: Vec<CallId>,
    tokens: Tokens,
    fresh_ids: u64,
    is_closed: bool,
}

impl<'a> Player<'a> {
    pub fn new(
        replay: &'a Replay,
        recorded: &'a Loaded,
        script: &'a Script,
        client: &'a mut Client,
        stop: &'a AtomicBool,
        report: &'a mut dyn FnMut(Replayed),
    ) -> Self {
        let session = &recorded.session;
        let mut questions: Vec<CallId> = (0..session.calls.len() as CallId)
            .filter(|&call| session.call(call).side == Side::Server)
            .collect();
        questions.sort_by_key(|&call| !script.plays(call));
        Self {
            replay,
            session,
            messages: recorded.messages(),
            script,
            client,
            stop,
            report,
            questions,
            open: BTreeMap::new(),
            by_id: HashMap::new(),
            by_progress_token: HashMap::new(),
            tokens: Tokens::default(),
            fresh_ids: 0,
            is_closed: false,
        }
    }

    pub fn play(mut self) -> Result<()> {
        let (session, began) = (self.session, Instant::now());
        let mut last_sent = 0;
        for (number, event) in (0..).zip(&session.events) {
            if self.stop.load(Relaxed) {
                break;
            } else if self.script.sends(session, event) {
                if self.replay.keeps_pace {
                    self.listen_until(|_| Some(began + Duration::from_micros(event.t)));
                }
                self.send(number)?;
                last_sent = event.t;
            } else if let Some(call) = event.call.filter(|_| event.side() == Some(Side::Server)) {
                match event.kind {
                    Kind::Response if self.expects_answer(call) => self.await_answer(call),
                    Kind::Notification => self.await_notification(
                        call,
                        Duration::from_micros(event.t.saturating_sub(last_sent)),
                    ),
                    _ => {}
                }
            }
        }
        for call in self.open.keys().copied().collect::<Vec<_>>() {
            if self.expects_answer(call) {
                self.await_answer(call);
            }
        }
        self.client.leave();
        self.listen_until(|_| Some(Instant::now()));
        while let Some((&call, _)) = self.open.first_key_value() {
            self.decide_unanswered(call, "the server ended the session first".to_owned());
        }
        for question in std::mem::take(&mut self.questions) {
            let operation = session.call(question).operation;
            if self.script.plays(question)
                && mcp::waits_on_person(session.method(question))
                && session.status(operation) != Status::Cancelled
            {
                self.tell(
                    question,
                    Outcome::Unlike("the server no longer asks this".to_owned()),
                    None,
                    None,
                );
            }
        }
        Ok(())
    }

    /// Why a call's outcome says nothing, if that is so.
    fn exemption(&self, id: CallId) -> Option<&'static str> {
        let (session, call) = (self.session, self.session.call(id));
        let has_hung = if session.process.last_reply.is_some() {
            session.is_overdue(id)
        } else {
            session.is_overdue_at_start(id)
        };
        match session.method(id) {
            _ if session.status(id) == Status::Cancelled => Some("it was cancelled"),
            mcp::LISTEN if !call.is_refused => Some("a subscription"),
            _ if call.response.is_none() && !has_hung && !session.process.server_left_first() => {
                Some("the recording has no answer")
            }
            mcp::DISCOVER if call.response.is_none() && session.opening.last_served.is_some() => {
                Some("the client did not wait for it")
            }
            _ => None,
        }
    }

    fn expects_answer(&self, call: CallId) -> bool {
        self.open.contains_key(&call) && self.exemption(call).is_none()
    }

    fn send(&mut self, number: EventId) -> Result<()> {
        let (session, event) = (self.session, self.session.event(number));
        let Some(json) = Json::parse(self.messages.text(number)?.trim().replace(['\r', '\n'], ""))
        else {
            return Ok(());
        };
        let (envelope, mut edits) = (Envelope::of(json.root()), self.tokens.edits(json.root()));
        edits.extend(
            envelope
                .param("arguments")
                .zip(self.script.arguments.clone())
                .map(|(old, new)| (old.span(), new)),
        );
        if let Some((open, id)) = event
            .call
            .and_then(|call| self.open.get(&call))
            .zip(envelope.param("requestId"))
        {
            edits.push((id.span(), open.id.clone()));
        }
        if let Some((call, id)) = session.own_call(event).zip(envelope.id) {
            let mut live = jsonrpc::canonical_id(id).into_owned();
            // Sessions that were apart over HTTP may meet here, and a poll may be repeated.
            if self.by_id.get(&live).is_some_and(|calls| {
                calls.iter().all(|&other| {
                    other == call || session.call(other).scope != session.call(call).scope
                })
            }) {
                self.fresh_ids += 1;
                live = format!("\"replay-{}\"", self.fresh_ids);
                edits.push((id.span(), live.clone()));
            }
            self.by_id.entry(live.clone()).or_default().push_back(call);
            self.by_progress_token.extend(
                envelope
                    .meta("progressToken")
                    .map(|token| (jsonrpc::canonical_id(token).into_owned(), call)),
            );
            let now = Instant::now();
            self.open
                .entry(call)
                .or_insert(Open {
                    id: String::new(),
                    sent: now,
                    active: now,
                    heard: 0,
                    due: 0,
                })
                .id = live;
        }
        if !self.is_closed {
            self.client.send(
                splice(json.root().document().as_bytes(), edits),
                self.scope_of(number),
            );
        }
        Ok(())
    }

    /// The HTTP session of a message. A notification's is that of the last request before it.
    fn scope_of(&self, number: EventId) -> u32 {
        let calls = &self.session.calls;
        let last = calls
            .partition_point(|call| call.request <= number)
            .checked_sub(1);
        let call = self
            .session
            .event(number)
            .call
            .map(|call| call as usize)
            .or(last);
        // With no session id every exchange is a scope of its own, and belongs to the last handshake.
        let opening = &self.session.opening;
        let own = call
            .map(|call| calls[call].scope)
            .filter(|&scope| opening.agreement(scope).is_some());
        let earlier = opening
            .attempts
            .iter()
            .rev()
            .map(|attempt| self.session.call(attempt.call))
            .find(|call| call.request <= number);
        own.or(earlier.map(|call| call.scope)).unwrap_or(0)
    }

    /// Takes what the server sends, for as long as `deadline` gives a time and that time has not passed.
    fn listen_until(&mut self, deadline: impl Fn(&Self) -> Option<Instant>) {
        while let Some(until) =
            deadline(self).filter(|_| !self.is_closed && !self.stop.load(Relaxed))
        {
            match self.client.receive(until.min(Instant::now() + POLL)) {
                Received::Message(json, scope) => self.take(json.root(), scope),
                Received::ExchangeEnded(id) => {
                    let call = self.by_id.get(&id).and_then(|calls| calls.back().copied());
                    if let Some(call) =
                        call.filter(|call| self.open.get(call).is_some_and(|open| open.id == id))
                    {
                        self.decide_unanswered(
                            call,
                            "the HTTP exchange ended with no answer".to_owned(),
                        );
                    }
                }
                Received::Closed => self.is_closed = true,
                Received::TimedOut if Instant::now() >= until => return,
                Received::TimedOut => {}
            }
            if deadline(self).is_some_and(|until| Instant::now() > until + POLL) {
                return;
            }
        }
    }

    fn await_answer(&mut self, call: CallId) {
        let timeout = self.replay.timeout;
        // Progress restarts the clock, but not for ever.
        self.listen_until(|player| {
            player
                .open
                .get(&call)
                .map(|open| (open.active + timeout).min(open.sent + timeout * 10))
        });
        if self.open.contains_key(&call) && !self.is_closed && !self.stop.load(Relaxed) {
            self.client.give_up();
            self.decide_unanswered(
                call,
                format!(
                    "no answer within {}",
                    text::duration(timeout.as_micros() as u64)
                ),
            );
        }
    }

    /// A cancel, or a call that a subscription should notice, must not overtake what came before it.
    fn await_notification(&mut self, call: CallId, recorded_wait: Duration) {
        let is_exempt = self.open.contains_key(&call) && self.exemption(call).is_some();
        let Some(open) = self
            .open
            .get_mut(&call)
            .filter(|open| is_exempt && open.heard >= open.due)
        else {
            return;
        };
        open.due += 1;
        let until = Instant::now() + self.replay.timeout.min(recorded_wait + SLACK);
        self.listen_until(|player| {
            player
                .open
                .get(&call)
                .filter(|open| open.heard < open.due)
                .map(|_| until)
        });
    }

    fn take(&mut self, message: Node, scope: u32) {
        let envelope = Envelope::of(message);
        match envelope.usable_id().map(jsonrpc::canonical_id) {
            Some(id) if envelope.is_response() => {
                // An answer under an id of another type is still the answer. The rules report the id.
                let spellings = [
                    id.to_string(),
                    id.trim_matches('"').to_owned(),
                    format!("\"{id}\""),
                ];
                let calls = spellings
                    .iter()
                    .filter_map(|id| self.by_id.get(id))
                    .flatten();
                if let Some(call) = calls.copied().find(|call| self.open.contains_key(call)) {
                    self.decide(call, message);
                }
            }
            Some(_) => self.answer_question(message, scope),
            None => {
                let by_token = envelope
                    .param("progressToken")
                    .and_then(|token| self.by_progress_token.get(&*jsonrpc::canonical_id(token)));
                let by_subscription = || {
                    self.by_id
                        .get(&*jsonrpc::canonical_id(
                            envelope.meta(mcp::META_SUBSCRIPTION)?,
                        ))?
                        .back()
                };
                let newest = self.open.keys().next_back();
                if let Some(open) = by_token
                    .or_else(by_subscription)
                    .or(newest)
                    .copied()
                    .and_then(|call| self.open.get_mut(&call))
                {
                    open.heard += 1;
                    open.active = if by_token.is_some() {
                        Instant::now()
                    } else {
                        open.active
                    };
                }
            }
        }
    }

    fn answer_question(&mut self, live: Node, scope: u32) {
        let (session, asked) = (self.session, Envelope::of(live));
        let (method, key) = (
            asked.method_name().unwrap_or_default(),
            request_key(&asked, false),
        );
        if mcp::is_foreign(&method, Side::Server) {
            return;
        }
        let mut alike = (0..self.questions.len())
            .filter(|&index| method != "ping" && session.method(self.questions[index]) == method)
            .take(64);
        let first = alike.clone().next();
        let is_equal = |json: Json| request_key(&Envelope::of(json.root()), false) == key;
        let equal = alike.find(|&index| {
            self.messages
                .json(session.call(self.questions[index]).request)
                .is_some_and(is_equal)
        });
        let Some(question) = equal.or(first).map(|index| self.questions.remove(index)) else {
            return self.client.send(jsonrpc::default_answer(&asked), scope);
        };
        if let Some(recorded) = self.messages.json(session.call(question).request) {
            let outcome = self.compare(recorded.root(), live);
            self.tell(question, outcome, None, Some(live));
        }
        let answer = session
            .call(question)
            .response
            .and_then(|answer| self.messages.text(answer).ok());
        if let Some(answer) =
            answer.and_then(|text| Json::parse(text.trim().replace(['\r', '\n'], "")))
        {
            let mut edits = self.tokens.edits(answer.root());
            edits.extend(
                answer
                    .root()
                    .get("id")
                    .zip(asked.id)
                    .map(|(old, new)| (old.span(), new.raw().to_owned())),
            );
            self.client
                .send(splice(answer.root().document().as_bytes(), edits), scope);
        }
    }

    fn compare(&self, recorded: Node, live: Node) -> Outcome {
        let (comparer, renamed) = (
            &self.replay.comparer,
            Json::parse(self.tokens.as_recorded(live.raw())),
        );
        let live = renamed.as_ref().map_or(live, Json::root);
        Delta::between(&comparer.content(recorded), &comparer.content(live))
            .map_or(Outcome::Same, Outcome::Changed)
    }

    fn decide(&mut self, call: CallId, live: Node) {
        let method = self.session.method(call);
        let recorded = self
            .session
            .call(call)
            .response
            .and_then(|response| self.messages.json(response));
        let outcome = match (self.exemption(call), recorded) {
            (Some(_), _)
                if method == mcp::LISTEN
                    && live.get("error").is_some()
                    && self.open[&call].heard == 0 =>
            {
                Outcome::Unlike("the subscription is now refused".to_owned())
            }
            (Some(reason), _) => Outcome::NotCompared(reason),
            (None, None) => {
                Outcome::Unlike("it is now answered, and was not in the recording".to_owned())
            }
            (None, Some(recorded)) if mcp::is_unfinished_poll(method, recorded.root()) => {
                Outcome::NotCompared("the task was still at work")
            }
            (None, Some(_))
                if mcp::is_unfinished_poll(method, live)
                    && self.open[&call].sent.elapsed() < self.replay.timeout =>
            {
                std::thread::sleep(POLL);
                _ = self.send(self.session.call(call).request);
                return;
            }
            (None, Some(recorded)) => {
                self.tokens.learn(recorded.root(), live);
                self.compare(recorded.root(), live)
            }
        };
        let latency = self.open.remove(&call).map(|open| open.sent.elapsed());
        self.tell(call, outcome, latency, Some(live));
    }

    fn decide_unanswered(&mut self, call: CallId, why: String) {
        self.open.remove(&call);
        let outcome = match (self.exemption(call), self.session.call(call).response) {
            (Some(reason), _) => Outcome::NotCompared(reason),
            _ if self.stop.load(Relaxed) => Outcome::NotCompared("the replay was stopped"),
            (None, Some(_)) => Outcome::Unlike(why),
            (None, None) => Outcome::Same,
        };
        self.tell(call, outcome, None, None);
    }

    fn tell(
        &mut self,
        call: CallId,
        outcome: Outcome,
        latency: Option<Duration>,
        answer: Option<Node>,
    ) {
        (self.report)(Replayed {
            call,
            outcome,
            latency,
            answer: answer.map(|answer| answer.raw().to_owned()),
        });
    }
}
