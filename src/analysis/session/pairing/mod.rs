//! Pairs responses with requests by scope, direction and id. Knows nothing of operations.
//!
//! A scope is the space in which ids must be unique: all of stdio, one HTTP session, or one HTTP
//! exchange that has no session.

mod key;
mod misfit;

use std::collections::{BTreeSet, VecDeque};

use nohash_hasher::IntMap;

pub(super) use self::key::key;
pub use self::misfit::{IdChange, Misfit};
use self::misfit::{Inquiry, Unmatched};
use super::incoming::Incoming;
use super::{Call, CallId, EventId, Session};
use crate::protocol::json::Node;
use crate::protocol::{Side, mcp};

/// How many open requests are searched for one that a lookup by key cannot find.
const MOST_SEARCHED: usize = 64;

/// Which requests are open, and which responses fitted none.
#[derive(Default)]
pub(super) struct Pairing {
    /// The call that a response with this key goes to.
    by_key: IntMap<u64, CallId>,
    /// Later calls that took the key while it was in use.
    queued: IntMap<u64, VecDeque<CallId>>,
    /// Indexed by [`Side`].
    senders: [Sender; 2],
    unmatched: Vec<Unmatched>,
    /// Each call that reused an open id, with the call that had it.
    reused: Vec<(CallId, CallId)>,
}

/// What one side has sent that the other might answer.
#[derive(Default)]
struct Sender {
    /// Its requests that are neither answered nor abandoned.
    open: BTreeSet<CallId>,
    /// Its last request or notification, cancellations apart.
    last_sent: Option<EventId>,
    last_notification: Option<EventId>,
    /// The last thing that it sent which a strict reader would refuse.
    last_garbage: Option<EventId>,
    /// The newest request that has been answered: the other side has read this far.
    read_up_to: EventId,
}

/// What a response turns out to be.
pub(super) enum Lookup {
    /// The answer that this call was waiting for.
    Answers(CallId),
    /// It fits no open request.
    Unmatched(Unmatched),
}

impl Pairing {
    fn sender(&self, side: Side) -> &Sender {
        &self.senders[side as usize]
    }

    fn sender_mut(&mut self, side: Side) -> &mut Sender {
        &mut self.senders[side as usize]
    }

    /// A side's requests that are neither answered nor abandoned, oldest first.
    pub fn open_calls(&self, side: Side) -> impl DoubleEndedIterator<Item = CallId> {
        self.sender(side).open.iter().copied()
    }

    /// The last request or notification of a side, cancellations apart.
    pub fn last_sent(&self, side: Side) -> Option<EventId> {
        self.sender(side).last_sent
    }

    /// Each call that reused an open id, with the call that had it.
    pub fn reused_ids(&self) -> &[(CallId, CallId)] {
        &self.reused
    }

    /// The responses that fitted no open request, each with what it now seems to be.
    pub fn misfits(&self, calls: &[Call]) -> impl Iterator<Item = (EventId, Misfit)> {
        self.unmatched
            .iter()
            .map(|unmatched| (unmatched.event, unmatched.misfit(calls)))
    }

    /// The call of `side` that has this id in this scope, answered or not.
    pub fn find(&self, scope: u32, side: Side, id: Node) -> Option<CallId> {
        self.by_key.get(&key(scope, side, id)).copied()
    }

    /// Like [`Self::find`], but also across exchanges that no HTTP session ties together.
    pub fn find_anywhere(
        &self,
        session: &Session,
        scope: u32,
        side: Side,
        id: Node,
    ) -> Option<CallId> {
        if let Some(call) = self.find(scope, side, id) {
            return Some(call);
        }
        // Scope 0 is stdio.
        let is_sessionless = |scope| scope != 0 && session.opening.agreement(scope).is_none();
        if !is_sessionless(scope) {
            return None;
        }
        self.open_calls(side)
            .take(MOST_SEARCHED)
            .filter(|&call| is_sessionless(session.call(call).scope))
            .find(|&call| session.id(session.request(call)) == Some(id.raw()))
    }

    /// Finds the call that a response answers, or else works out what the response is.
    pub fn look_up(&self, session: &Session, response: &Incoming) -> Lookup {
        let with_same_id = self.call_with_id_of(session, response);
        if let Some(call) = with_same_id
            && awaits_response(session, call)
        {
            return Lookup::Answers(call);
        }
        if let Some(call) = refused_call(session, response) {
            return Lookup::Answers(call);
        }
        let inquiry = Inquiry {
            session,
            response,
            asker: self.sender(response.side.other()),
            answered: with_same_id,
        };
        Lookup::Unmatched(inquiry.conclude())
    }

    /// The other side's call that has the response's id.
    fn call_with_id_of(&self, session: &Session, response: &Incoming) -> Option<CallId> {
        let id = response.envelope.usable_id()?;
        let asker = response.side.other();
        // The server answers in the request's own POST, and so in its scope. But a reply on a GET
        // stream, and any reply of the client's, is in another exchange than its request. With no
        // session id, that is another scope too.
        let exchange = session.exchange(response.conn);
        let is_on_get = exchange.is_some_and(|exchange| !exchange.is_post());
        if asker == Side::Client && !is_on_get {
            self.find(response.scope, asker, id)
        } else {
            self.find_anywhere(session, response.scope, asker, id)
        }
    }

    /// Adds a new call to `calls`, and waits for a response with its `id`. If an open call has that
    /// id already, the new one queues behind it.
    pub fn open(&mut self, calls: &mut Vec<Call>, call: Call, id: Node) {
        let number = calls.len() as CallId;
        let key = key(call.scope, call.side, id);
        let sender = &mut self.senders[call.side as usize];
        let holder = self.by_key.entry(key).or_insert(number);
        // A call with a guessed answer is still listed as open, but does not hold on to its id.
        let is_in_use = sender.open.contains(holder) && !calls[*holder as usize].is_guessed;
        if is_in_use {
            self.reused.push((number, *holder));
            self.queued.entry(key).or_default().push_back(number);
        } else {
            *holder = number;
        }
        sender.last_sent = Some(call.request);
        sender.open.insert(number);
        calls.push(call);
    }

    /// Makes `response` the answer to the call `id`.
    pub fn answer(&mut self, calls: &mut [Call], id: CallId, response: &Incoming) {
        let call = &mut calls[id as usize];
        call.response = Some(response.event);
        call.is_guessed = false;
        call.is_refused = response.envelope.failure().is_some();

        let asker = self.sender_mut(response.side.other());
        asker.read_up_to = asker.read_up_to.max(call.request);
        asker.open.remove(&id);
        self.pass_id_on(response);
    }

    /// If more calls wait under the id of this response, the next response goes to the oldest.
    fn pass_id_on(&mut self, response: &Incoming) {
        // Nearly every session leaves here, and is spared a second hash of each id.
        if self.queued.is_empty() {
            return;
        }
        let Some(id) = response.envelope.usable_id() else {
            return;
        };
        let key = key(response.scope, response.side.other(), id);
        if let Some(next) = self.queued.get_mut(&key).and_then(VecDeque::pop_front) {
            self.by_key.insert(key, next);
        }
    }

    /// Keeps a response that fits no open request. Returns the call to show it with: the one that
    /// it was probably meant for, or the one whose answer it repeats.
    pub fn note_unmatched(&mut self, calls: &mut [Call], unmatched: Unmatched) -> Option<CallId> {
        self.unmatched.push(unmatched);
        if let Some(suspect) = unmatched.suspect {
            // The call stays open, since an answer with its own id may yet come.
            let call = &mut calls[suspect.call as usize];
            call.response = Some(unmatched.event);
            call.is_guessed = true;
            return Some(suspect.call);
        }
        match unmatched.otherwise {
            Misfit::Duplicate(call) => Some(call),
            _ => None,
        }
    }

    /// Takes a call out of the open ones. A late response will still find it.
    pub fn close(&mut self, side: Side, call: CallId) {
        self.sender_mut(side).open.remove(&call);
    }

    /// Takes back [`Self::close`].
    pub fn reopen(&mut self, side: Side, call: CallId) {
        self.sender_mut(side).open.insert(call);
    }

    /// Notes a notification, which a careless peer may answer.
    pub fn note_notification(&mut self, notification: &Incoming) {
        let sender = self.sender_mut(notification.side);
        sender.last_notification = Some(notification.event);
        if notification.method != mcp::CANCELLED {
            sender.last_sent = Some(notification.event);
        }
    }

    /// Notes bytes that a strict reader would refuse, and may answer with an error.
    pub fn note_garbage(&mut self, side: Side, event: EventId) {
        self.sender_mut(side).last_garbage = Some(event);
    }
}

/// Whether a call has had no response that its sender could read and recognise.
fn awaits_response(session: &Session, call: CallId) -> bool {
    let call = session.call(call);
    match call.response {
        Some(earlier) => call.is_guessed || session.event(earlier).damage.hides_message(),
        None => true,
    }
}

/// The request that an error with no fitting id refuses: over HTTP, the exchange says which.
fn refused_call(session: &Session, response: &Incoming) -> Option<CallId> {
    let exchange = session.exchange(response.conn)?;
    if response.envelope.failure().is_none() || !exchange.has_error_status() {
        return None;
    }
    let mut calls = exchange.calls.iter().copied();
    calls.find(|&call| session.call(call).response.is_none())
}
