//! Goes through the recording in order. It sends what the client sent, and waits wherever the
//! client had heard something first, so that cause and effect keep their order whatever the clock
//! says.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::ids::Ids;
use super::outcome::why_not_compared;
use super::questions::Questions;
use super::tokens::Tokens;
use super::{Outcome, Replay, Replayed, Script};
use crate::analysis::session::{CallId, EventId, Kind, Session};
use crate::analysis::{Loaded, Messages};
use crate::base::text;
use crate::live::client::{Connection, Incoming};
use crate::live::requests::{About, Ticket};
use crate::live::transport::{ONLY_SESSION, SessionNumber};
use crate::protocol::json::{Json, Node, splice};
use crate::protocol::jsonrpc::{self, Envelope, RequestId};
use crate::protocol::{Side, mcp};

/// How often the stop flag is looked at, and an unfinished task is asked for again.
const POLL: Duration = Duration::from_millis(100);
/// How much longer than in the recording a notification is waited for.
const SLACK: Duration = Duration::from_secs(1);
/// Progress restarts a call's timeout, up to this many timeouts in all.
const MOST_TIMEOUTS: u32 = 10;
const STOPPED: &str = "the replay was stopped";

/// A recorded call that has been sent and not yet decided.
struct Open {
    /// `None` if the server had gone before it could be sent.
    ticket: Option<Ticket>,
    sent: Instant,
    /// When it was sent, or last made progress.
    active: Instant,
    /// How many notifications it has had.
    heard: usize,
    /// How many notifications it should have had, by this point in the recording.
    due: usize,
}

/// One run through a recording.
pub struct Player<'a> {
    replay: &'a Replay,
    session: &'a Session,
    messages: Messages<'a>,
    script: &'a Script,
    connection: &'a mut Connection,
    stop: &'a AtomicBool,
    report: &'a mut dyn FnMut(Replayed),
    open: BTreeMap<CallId, Open>,
    /// The recorded call that each live request stands for.
    calls: HashMap<Ticket, CallId>,
    ids: Ids,
    questions: Questions<'a>,
    tokens: Tokens,
}

impl<'a> Player<'a> {
    /// See [`Replay::run`] for `stop` and `report`.
    pub fn new(
        replay: &'a Replay,
        recorded: &'a Loaded,
        script: &'a Script,
        connection: &'a mut Connection,
        stop: &'a AtomicBool,
        report: &'a mut dyn FnMut(Replayed),
    ) -> Self {
        Self {
            replay,
            session: &recorded.session,
            messages: recorded.messages(),
            script,
            connection,
            stop,
            report,
            open: BTreeMap::new(),
            calls: HashMap::new(),
            ids: Ids::default(),
            questions: Questions::new(&recorded.session, script),
            tokens: Tokens::default(),
        }
    }

    /// Plays the script, leaves the server, and reports every call.
    pub fn play(mut self) -> Result<()> {
        self.go_through_events()?;
        for call in self.open_calls() {
            self.await_answer(call);
        }
        if self.is_stopped() {
            self.cancel_open_calls();
        }
        self.connection.transport.leave();
        // Take what the server sent as it left, and wait for nothing more.
        self.listen_until(|player| Some(player.connection.now()));
        for call in self.open_calls() {
            self.decide_unanswered(call, "the server ended the session first");
        }
        for question in self.questions.never_asked() {
            let outcome = Outcome::Unlike("the server no longer asks this".to_owned());
            self.tell(question, outcome, None, None);
        }
        Ok(())
    }

    fn go_through_events(&mut self) -> Result<()> {
        let session = self.session;
        let began = self.connection.now();
        let mut last_sent = 0;
        for (number, event) in (0..).zip(&session.events) {
            if self.is_stopped() {
                break;
            }
            if self.script.sends(session, event) {
                if self.replay.keeps_pace {
                    self.listen_until(|_| Some(began + Duration::from_micros(event.t)));
                }
                self.send(number)?;
                last_sent = event.t;
                continue;
            }
            match (event.side(), event.kind, event.call) {
                (Some(Side::Server), Kind::Response, Some(call)) => self.await_answer(call),
                (Some(Side::Server), Kind::Notification, Some(call)) => {
                    let recorded_wait = Duration::from_micros(event.t.saturating_sub(last_sent));
                    self.await_notification(call, recorded_wait);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn is_stopped(&self) -> bool {
        self.stop.load(Relaxed)
    }

    fn can_listen(&self) -> bool {
        !self.connection.transport.is_closed() && !self.is_stopped()
    }

    fn open_calls(&self) -> Vec<CallId> {
        self.open.keys().copied().collect()
    }

    /// A server should not go on with work that the user has stopped. MCP forbids cancelling
    /// `initialize`.
    fn cancel_open_calls(&mut self) {
        for (&call, open) in &self.open {
            if let Some(ticket) = open.ticket
                && self.session.method(call) != mcp::INITIALIZE
            {
                let scope = scope_of(self.session, self.session.call(call).request);
                self.connection.cancel(ticket, STOPPED, scope);
            }
        }
    }

    /// Sends a recorded request or notification, with what has changed since put into it.
    fn send(&mut self, number: EventId) -> Result<()> {
        let Some(recorded) = as_one_line(&self.messages.text(number)?) else {
            return Ok(());
        };
        let message = self.bring_up_to_date(number, &recorded);
        let scope = scope_of(self.session, number);
        let is_closed = self.connection.transport.is_closed();
        let Some(call) = self.session.own_call(self.session.event(number)) else {
            if !is_closed {
                self.connection.send(message, scope);
            }
            return Ok(());
        };

        let now = self.connection.now();
        // A poll that is sent again is open already, and keeps the time of its first sending.
        let open = self.open.entry(call).or_insert(Open {
            ticket: None,
            sent: now,
            active: now,
            heard: 0,
            due: 0,
        });
        if !is_closed && let Some(request) = Json::parse(String::from_utf8_lossy(&message)) {
            let ticket = self.connection.request(&request, scope);
            open.ticket = Some(ticket);
            self.calls.insert(ticket, call);
        }
        Ok(())
    }

    /// A recorded message with the live tokens and ids.
    fn bring_up_to_date(&mut self, number: EventId, recorded: &Json) -> Vec<u8> {
        let event = self.session.event(number);
        let envelope = Envelope::of(recorded.root());
        let mut edits = self.tokens.edits(recorded.root());
        if let Some(cancelled) = envelope.param("requestId")
            && let Some(live) = event.call.and_then(|call| self.live_id(call))
        {
            edits.push((cancelled.span(), live.to_string()));
        }
        if let (Some(call), Some(id)) = (self.session.own_call(event), envelope.id)
            && let Some(new) =
                self.ids
                    .replacement(RequestId::of(id), call, self.session.call(call).scope)
        {
            edits.push((id.span(), new.to_string()));
        }
        splice(recorded.root().document().as_bytes(), edits)
    }

    fn live_id(&self, call: CallId) -> Option<&RequestId> {
        self.connection.id(self.open.get(&call)?.ticket?)
    }

    /// Waits until an open call is decided, unless its outcome is not compared anyway.
    fn await_answer(&mut self, call: CallId) {
        if !self.open.contains_key(&call) || why_not_compared(self.session, call).is_some() {
            return;
        }
        let timeout = self.replay.timeout;
        self.listen_until(|player| {
            let open = player.open.get(&call)?;
            Some((open.active + timeout).min(open.sent + timeout * MOST_TIMEOUTS))
        });
        if self.open.contains_key(&call) && self.can_listen() {
            self.connection.record_timeout();
            let waited = text::duration(timeout.as_micros() as u64);
            self.decide_unanswered(call, &format!("no answer within {waited}"));
        }
    }

    /// Waits for one more notification of this call, where the recording has one. Otherwise a
    /// cancel, or a call that a subscription should notice, could be sent too early.
    fn await_notification(&mut self, call: CallId, recorded_wait: Duration) {
        let Some(open) = self.open.get_mut(&call) else {
            return;
        };
        // A call that is compared needs no such wait, since its answer is waited for. And a server
        // that has missed one notification is not waited for again.
        if why_not_compared(self.session, call).is_none() || open.heard < open.due {
            return;
        }
        open.due += 1;
        let until = self.connection.now() + self.replay.timeout.min(recorded_wait + SLACK);
        self.listen_until(|player| {
            let open = player.open.get(&call)?;
            if open.heard < open.due {
                Some(until)
            } else {
                None
            }
        });
    }

    /// Takes what the server sends, for as long as `deadline` gives a time and that time has not
    /// passed.
    fn listen_until(&mut self, deadline: impl Fn(&Self) -> Option<Instant>) {
        while self.can_listen()
            && let Some(until) = deadline(self)
        {
            match self
                .connection
                .receive(until.min(self.connection.now() + POLL))
            {
                Incoming::TimedOut if self.connection.now() >= until => return,
                incoming => self.take(incoming),
            }
            // `receive` never times out on a server that never stops sending.
            if deadline(self).is_some_and(|it| self.connection.is_long_past(it)) {
                return;
            }
        }
    }

    fn take(&mut self, incoming: Incoming) {
        match incoming {
            Incoming::Answer(ticket, response) => {
                if let Some(call) = self.calls.remove(&ticket) {
                    self.decide(call, response.root());
                }
            }
            Incoming::NoAnswer(ticket) => {
                if let Some(call) = self.calls.remove(&ticket) {
                    self.decide_unanswered(call, "the HTTP exchange ended with no answer");
                }
            }
            Incoming::Notification(_, about) => self.count_notification(about),
            Incoming::Question(question, scope) => self.answer_question(question.root(), scope),
            Incoming::Closed | Incoming::TimedOut => {}
        }
    }

    /// Counts a notification for its call. One that names no request, such as a log message, is
    /// counted for the newest open call.
    fn count_notification(&mut self, about: Option<About>) {
        let open = match about {
            Some(About::Progress(ticket) | About::Subscription(ticket)) => self
                .calls
                .get(&ticket)
                .and_then(|call| self.open.get_mut(call)),
            None => self.open.values_mut().next_back(),
        };
        let Some(open) = open else { return };
        open.heard += 1;
        if matches!(about, Some(About::Progress(_))) {
            open.active = self.connection.now();
        }
    }

    /// Compares a request of the server's with the recorded one, and gives it the recorded answer.
    fn answer_question(&mut self, live: Node, scope: SessionNumber) {
        let asked = Envelope::of(live);
        let Some(question) = self.questions.take_match(&asked, &mut self.messages) else {
            return self.connection.send(jsonrpc::default_answer(&asked), scope);
        };
        let recorded = self.session.call(question);
        if let Some(request) = self.messages.json(recorded.request) {
            let outcome = self.compare(request.root(), live);
            self.tell(question, outcome, None, Some(live));
        }
        let text = recorded
            .response
            .and_then(|response| self.messages.text(response).ok());
        // A question that the recorded client left unanswered stays so.
        let Some(answer) = text.as_deref().and_then(as_one_line) else {
            return;
        };
        let mut edits = self.tokens.edits(answer.root());
        if let (Some(old), Some(new)) = (answer.root().get("id"), asked.id) {
            edits.push((old.span(), new.raw().to_owned()));
        }
        self.connection
            .send(splice(answer.root().document().as_bytes(), edits), scope);
    }

    /// Reports a call that has been answered, or polls again if it is a task that has not come as
    /// far as it had.
    fn decide(&mut self, call: CallId, live: Node) {
        let Some(outcome) = self.judge(call, live) else {
            std::thread::sleep(POLL);
            _ = self.send(self.session.call(call).request);
            return;
        };
        let latency = self
            .open
            .remove(&call)
            .map(|open| self.connection.now() - open.sent);
        self.tell(call, outcome, latency, Some(live));
    }

    /// `None` if it is too early to say, because the live task is still at work. Also learns the
    /// live tokens from an answer that is compared.
    fn judge(&mut self, call: CallId, live: Node) -> Option<Outcome> {
        let method = self.session.method(call);
        let open = &self.open[&call];
        if let Some(reason) = why_not_compared(self.session, call) {
            // An error before any notification is a refusal, and no subscription's end.
            if method == mcp::LISTEN && live.get("error").is_some() && open.heard == 0 {
                return Some(Outcome::Unlike(
                    "the subscription is now refused".to_owned(),
                ));
            }
            return Some(Outcome::NotCompared(reason));
        }
        let response = self.session.call(call).response;
        let Some(recorded) = response.and_then(|response| self.messages.json(response)) else {
            return Some(Outcome::Unlike(
                "it is now answered, and was not in the recording".to_owned(),
            ));
        };
        if mcp::is_unfinished_poll(method, recorded.root()) {
            return Some(Outcome::NotCompared("the task was still at work"));
        }
        if mcp::is_unfinished_poll(method, live)
            && (self.connection.now() - open.sent) < self.replay.timeout
        {
            return None;
        }
        self.tokens.learn(recorded.root(), live);
        Some(self.compare(recorded.root(), live))
    }

    fn compare(&self, recorded: Node, live: Node) -> Outcome {
        let with_recorded_ids = Json::parse(self.tokens.as_recorded(live.raw()));
        let live = with_recorded_ids.as_ref().map_or(live, Json::root);
        Outcome::of(&self.replay.comparer, recorded, live)
    }

    /// Reports a call that got no answer. That is a difference, for the reason `why`, only if the
    /// recording has one.
    fn decide_unanswered(&mut self, call: CallId, why: &str) {
        if let Some(ticket) = self.open.remove(&call).and_then(|open| open.ticket) {
            self.connection.forget(ticket);
            self.calls.remove(&ticket);
        }
        let outcome = if let Some(reason) = why_not_compared(self.session, call) {
            Outcome::NotCompared(reason)
        } else if self.is_stopped() {
            Outcome::NotCompared(STOPPED)
        } else if self.session.call(call).response.is_some() {
            Outcome::Unlike(why.to_owned())
        } else {
            Outcome::Same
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
        let answer = answer.map(|answer| answer.raw().to_owned());
        (self.report)(Replayed {
            call,
            outcome,
            latency,
            answer,
        });
    }
}

/// A recorded message with no line breaks, since the client's own framing faults are not replayed.
fn as_one_line(message: &str) -> Option<Json> {
    Json::parse(message.trim().replace(['\r', '\n'], ""))
}

/// The HTTP session of a message. A notification's is that of the last request before it.
fn scope_of(session: &Session, number: EventId) -> SessionNumber {
    let requests_so_far = session.calls.partition_point(|call| call.request <= number);
    let call = match session.event(number).call {
        Some(call) => Some(session.call(call)),
        None => session.calls[..requests_so_far].last(),
    };
    if let Some(call) = call
        && session.opening.agreement(call.scope).is_some()
    {
        return call.scope;
    }
    // With no session id every exchange is a scope of its own, and belongs to the last handshake.
    let mut openings = session
        .opening
        .attempts
        .iter()
        .map(|attempt| session.call(attempt.call));
    openings
        .rfind(|opening| opening.request <= number)
        .map_or(ONLY_SESSION, |opening| opening.scope)
}
