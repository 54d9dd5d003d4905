//! Works out which of the client's messages set off each thing that the server wrote.

use std::collections::HashMap;

use crate::analysis::session::{CallId, Event, EventId, Kind, Session};
use crate::protocol::{Side, mcp};

/// How many events past a question's answer the call that asked it is looked for.
const LOOK_AHEAD: usize = 1000;

/// Follows a recording from its start. Each method returns a cue, or `None` for what came before
/// any.
pub struct Ownership<'a> {
    session: &'a Session,
    last_cue: Option<EventId>,
    last_request: Option<CallId>,
    /// For each call that has asked a question, the client's answer that it last waited for.
    last_waited_for: HashMap<CallId, EventId>,
}

impl<'a> Ownership<'a> {
    /// At the start of the recording.
    pub fn new(session: &'a Session) -> Self {
        Self {
            session,
            last_cue: None,
            last_request: None,
            last_waited_for: HashMap::new(),
        }
    }

    /// The client has sent this request or notification.
    pub fn note_cue(&mut self, cue: EventId) {
        self.last_cue = Some(cue);
        if let Some(call) = self.session.own_call(self.session.event(cue)) {
            self.last_request = Some(call);
        }
    }

    /// The cue of a message of the server's.
    pub fn of_message(&mut self, number: EventId) -> Option<EventId> {
        let call = self
            .guess_asker(self.session.event(number))
            .or_else(|| self.open_call_of(number));
        self.request_or_last_cue(call)
    }

    /// The cue of stray text, a line of stderr or the crash.
    pub fn of_fault(&self, number: EventId) -> Option<EventId> {
        if self.session.event(number).kind != Kind::Stray {
            return self.last_cue;
        }
        // Text glued to a message has to go wherever that message goes.
        let next = self.session.events.get(number as usize + 1);
        if next.is_some_and(|next| next.is_message() && next.damage.hides_message()) {
            return self.request_or_last_cue(self.open_call_of(number + 1));
        }
        self.last_cue
    }

    fn request_or_last_cue(&self, call: Option<CallId>) -> Option<EventId> {
        call.map(|call| self.session.call(call).request)
            .or(self.last_cue)
    }

    /// The client's call that a message names or, failing that, its last one if that was still
    /// open.
    fn open_call_of(&self, number: EventId) -> Option<CallId> {
        let event = self.session.event(number);
        let is_open = |call: CallId| {
            let call = self.session.call(call);
            call.side == Side::Client && call.response.is_none_or(|response| response >= number)
        };
        if let Some(named) = self.call_named_by(event)
            && (is_open(named) || event.kind == Kind::Response)
            && !self.is_subscription_report(event, named)
        {
            return Some(named);
        }
        self.last_request.filter(|&call| is_open(call))
    }

    /// The call that an event belongs to. For a question of the server's, that is the operation
    /// that it is part of.
    fn call_named_by(&self, event: &Event) -> Option<CallId> {
        let id = event.call?;
        let call = self.session.call(id);
        Some(if call.side == Side::Server {
            call.operation
        } else {
            id
        })
    }

    /// What a subscription reports was set off by some other call.
    fn is_subscription_report(&self, event: &Event, call: CallId) -> bool {
        self.session.method(call) == mcp::LISTEN
            && event.kind == Kind::Notification
            && !self.session.names[event.method].ends_with("/acknowledged")
    }

    /// Guesses which open call led to a question for a person, where the recording does not say. It
    /// is the first call to get its response after the question got its answer. Calls that began
    /// after the question, or were then waiting on another question, are passed over.
    fn guess_asker(&mut self, event: &Event) -> Option<CallId> {
        let session = self.session;
        let id = session.own_call(event)?;
        let question = session.call(id);
        let stands_alone = question.operation == id;
        if event.kind != Kind::Request || !mcp::waits_on_person(session.method(id)) || !stands_alone
        {
            return None;
        }
        let answer = question.response?;
        let later = session.events[answer as usize..].iter().take(LOOK_AHEAD);
        let responses = later
            .filter(|event| event.kind == Kind::Response && event.side() == Some(Side::Server));
        let could_have_asked = |call: &CallId| {
            let was_waiting = self
                .last_waited_for
                .get(call)
                .is_some_and(|&last| last >= question.request);
            session.call(*call).request < question.request && !was_waiting
        };
        let asker = responses
            .filter_map(|response| response.call)
            .find(could_have_asked)?;
        self.last_waited_for.insert(asker, answer);
        Some(asker)
    }
}
