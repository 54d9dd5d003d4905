//! Pairs responses with requests by session, direction and id, and says what the ones that fit nothing are.

use std::collections::{BTreeSet, VecDeque};
use std::hash::{DefaultHasher, Hasher};

use nohash_hasher::IntMap;

use super::{Abandoned, Call, CallId, EventId, Session};
use crate::protocol::json::{Node, Type};
use crate::protocol::jsonrpc::{self, Envelope};
use crate::protocol::mcp::Revision;
use crate::protocol::{Side, shape};

/// How many open requests are searched for one that a response with a wrong id could belong to.
const SUSPECTS: usize = 64;

/// Stands for an id or token of one side in one session, in less room than its text.
///
/// Ids count up, so those that differ only in their last digit get neighbouring keys, which spares a long session most
/// of its cache misses. The digit also goes into the top bits, by which a table tells neighbours apart.
pub(super) fn key(scope: u32, side: Side, id: Node) -> u64 {
    let id = jsonrpc::canonical_id(id);
    let (&last, stem) = id
        .strip_suffix('"')
        .unwrap_or(&id)
        .as_bytes()
        .split_last()
        .unwrap_or((&0, b""));
    let mut hasher = DefaultHasher::new();
    hasher.write_u32(scope << 1 | side as u32);
    hasher.write(stem);
    hasher
        .finish()
        .wrapping_add(u64::from(last).wrapping_mul(1 << 57 | 1))
}

#[derive(Default)]
pub(super) struct Pairing {
    /// The call that a response with this key goes to.
    by_key: IntMap<u64, CallId>,
    /// Later calls that took the key while it was in use.
    queued: IntMap<u64, VecDeque<CallId>>,
    sides: [Sender; 2],
    misfits: Vec<Unmatched>,
    /// Each call that reused an open id, with the call that had it.
    reused: Vec<(CallId, CallId)>,
}

#[derive(Default)]
struct Sender {
    open: BTreeSet<CallId>,
    last_sent: Option<EventId>,
    last_notification: Option<EventId>,
    last_garbage: Option<EventId>,
    /// The newest request that has been answered: the other side has read this far.
    read_up_to: EventId,
}

struct Unmatched {
    event: EventId,
    /// What it is if the suspect never gets an answer of its own.
    suspect: Option<(CallId, IdChange)>,
    otherwise: Misfit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Misfit {
    WrongId(CallId, IdChange),
    Duplicate(CallId),
    ToNotification(EventId),
    /// An error that answers bytes which were no valid request.
    ToGarbage(EventId),
    Orphan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IdChange {
    Retyped,
    Rounded,
    Replaced,
}

impl Pairing {
    pub fn last_sent(&self, side: Side) -> Option<EventId> {
        self.sides[side as usize].last_sent
    }
}

impl Session {
    /// A side's requests that are neither answered nor abandoned, oldest first.
    pub fn open_calls(&self, side: Side) -> impl DoubleEndedIterator<Item = CallId> {
        self.pairing.sides[side as usize].open.iter().copied()
    }

    /// The call of `side` that has this id, answered or not.
    pub fn find_call(&self, scope: u32, side: Side, id: Node) -> Option<CallId> {
        self.pairing.by_key.get(&key(scope, side, id)).copied()
    }

    /// Like [`Self::find_call`], but also across exchanges that no HTTP session ties together.
    pub(super) fn find_call_anywhere(&self, scope: u32, side: Side, id: Node) -> Option<CallId> {
        self.find_call(scope, side, id).or_else(|| {
            let is_loose = |scope| scope != 0 && self.opening.agreement(scope).is_none();
            let open = self
                .open_calls(side)
                .take(if is_loose(scope) { SUSPECTS } else { 0 });
            open.filter(|&call| is_loose(self.call(call).scope))
                .find(|&call| self.id(self.request(call)) == Some(id.raw()))
        })
    }

    /// The responses that fit no open request, as things now stand.
    pub fn misfits(&self) -> impl Iterator<Item = (EventId, Misfit)> {
        self.pairing
            .misfits
            .iter()
            .map(|unmatched| match unmatched.suspect {
                Some((call, how)) if self.call(call).response == Some(unmatched.event) => {
                    (unmatched.event, Misfit::WrongId(call, how))
                }
                _ => (unmatched.event, unmatched.otherwise),
            })
    }

    pub fn reused_ids(&self) -> &[(CallId, CallId)] {
        &self.pairing.reused
    }

    /// The last request or notification of a side.
    pub fn last_sent(&self, side: Side) -> Option<EventId> {
        self.pairing.last_sent(side)
    }

    pub(super) fn note_notification(&mut self, side: Side, event: EventId, method: &str) {
        let sender = &mut self.pairing.sides[side as usize];
        sender.last_notification = Some(event);
        if method != crate::protocol::mcp::CANCELLED {
            sender.last_sent = Some(event);
        }
    }

    pub(super) fn note_garbage(&mut self, side: Side, event: EventId) {
        self.pairing.sides[side as usize].last_garbage = Some(event);
    }

    pub(super) fn open_call(&mut self, call: Call, id: Node) {
        let (number, key) = (self.calls.len() as CallId, key(call.scope, call.side, id));
        let sender = &mut self.pairing.sides[call.side as usize];
        sender.last_sent = Some(call.request);
        let holder = self.pairing.by_key.entry(key).or_insert(number);
        if sender.open.contains(holder) && !self.calls[*holder as usize].is_guessed {
            self.pairing.reused.push((number, *holder));
            self.pairing
                .queued
                .entry(key)
                .or_default()
                .push_back(number);
        } else {
            *holder = number;
        }
        sender.open.insert(number);
        self.calls.push(call);
    }

    pub(super) fn abandon(&mut self, id: CallId, why: Abandoned, event: EventId) {
        let awaited_person = self.awaits_person(self.call(id));
        let call = &mut self.calls[id as usize];
        if call.abandoned.is_none() {
            (call.abandoned, call.awaited_person) = (Some((why, event)), awaited_person);
            self.pairing.sides[call.side as usize].open.remove(&id);
            self.settle_question(id, event);
        }
    }

    /// Takes back [`Self::abandon`].
    pub(super) fn reopen(&mut self, id: CallId) {
        let call = &mut self.calls[id as usize];
        call.abandoned = None;
        self.pairing.sides[call.side as usize].open.insert(id);
    }

    /// Finds the call that `event` answers. The flag says whether the pairing is sound.
    pub(super) fn pair_response(
        &mut self,
        event: EventId,
        scope: u32,
        asker: Side,
        envelope: &Envelope,
    ) -> (Option<CallId>, bool) {
        let id = envelope.usable_id();
        // A reply on a GET stream is away from its request, which only a session id would tie it to.
        let is_on_get = self
            .exchange(self.event(event).conn)
            .is_some_and(|exchange| !exchange.is_post());
        let by_id = id.and_then(|id| match asker {
            Side::Client if !is_on_get => self.find_call(scope, asker, id),
            _ => self.find_call_anywhere(scope, asker, id),
        });
        let awaits = |&call: &CallId| {
            let call = self.call(call);
            call.is_guessed
                || call
                    .response
                    .is_none_or(|earlier| self.event(earlier).damage.hides_message())
        };
        let Some(call) = by_id
            .filter(awaits)
            .or_else(|| self.refused_call(self.event(event).conn, envelope))
        else {
            return (
                self.explain_misfit(event, scope, asker, by_id, envelope),
                false,
            );
        };
        self.undo_disconnect(call);
        let answered = &mut self.calls[call as usize];
        (answered.response, answered.is_guessed, answered.is_refused) =
            (Some(event), false, envelope.failure().is_some());
        let sender = &mut self.pairing.sides[asker as usize];
        sender.read_up_to = sender.read_up_to.max(answered.request);
        sender.open.remove(&call);
        if let Some(key) = id
            .filter(|_| !self.pairing.queued.is_empty())
            .map(|id| key(scope, asker, id))
            && let Some(next) = self
                .pairing
                .queued
                .get_mut(&key)
                .and_then(VecDeque::pop_front)
        {
            self.pairing.by_key.insert(key, next);
        }
        (Some(call), true)
    }

    fn explain_misfit(
        &mut self,
        event: EventId,
        scope: u32,
        asker: Side,
        answered: Option<CallId>,
        envelope: &Envelope,
    ) -> Option<CallId> {
        let sender = &self.pairing.sides[asker as usize];
        let fresh = |sent: &EventId| *sent >= sender.read_up_to;
        let (is_error, has_id) = (envelope.failure().is_some(), envelope.usable_id().is_some());
        let is_unknown_method = envelope.error_code() == Some(jsonrpc::METHOD_NOT_FOUND);
        let otherwise = match (
            sender.last_garbage.filter(fresh),
            sender.last_notification,
            answered,
        ) {
            (Some(garbage), _, None) if is_error => Misfit::ToGarbage(garbage),
            (_, Some(notification), _)
                if !has_id
                    || (is_unknown_method
                        && fresh(&notification)
                        && notification
                            > answered
                                .and_then(|call| self.call(call).response)
                                .unwrap_or(0)
                        && sender.open.is_empty()) =>
            {
                Misfit::ToNotification(notification)
            }
            (_, _, Some(call)) => Misfit::Duplicate(call),
            _ => Misfit::Orphan,
        };
        let is_explained = match otherwise {
            Misfit::ToGarbage(_) => true,
            Misfit::ToNotification(notification) => is_error && fresh(&notification),
            Misfit::Duplicate(call) => {
                is_error
                    || self.call(call).response.is_some_and(|first| {
                        self.event(first).place.len == self.event(event).place.len
                    })
            }
            _ => false,
        };
        let candidates = || {
            let open = self
                .open_calls(asker)
                .filter(|&call| self.call(call).scope == scope);
            open.take(SUSPECTS)
                .filter(|&call| self.call(call).response.is_none())
        };
        let by_likeness = |id: Node| {
            candidates().find_map(|call| Some((call, id_change(self.id(self.request(call))?, id)?)))
        };
        let by_content = || {
            let fits = |&call: &CallId| {
                envelope
                    .result
                    .map_or(is_error, |result| self.result_fits(call, result))
            };
            candidates()
                .find(fits)
                .filter(|_| !is_explained)
                .map(|call| (call, IdChange::Replaced))
        };
        let suspect = envelope
            .usable_id()
            .and_then(by_likeness)
            .or_else(by_content);
        if let Some((call, _)) = suspect {
            let call = &mut self.calls[call as usize];
            (call.response, call.is_guessed) = (Some(event), true);
        }
        self.pairing.misfits.push(Unmatched {
            event,
            suspect,
            otherwise,
        });
        suspect
            .map(|(call, _)| call)
            .or(answered.filter(|_| matches!(otherwise, Misfit::Duplicate(_))))
    }

    /// Whether a result has the keys that the answer to this call must have.
    fn result_fits(&self, call: CallId, result: Node) -> bool {
        let revision = self
            .call(call)
            .revision
            .unwrap_or(Revision::NEWEST_WITH_HANDSHAKE);
        match shape::of_result(revision, self.method(call), result, false)
            .map(shape::Shape::required_keys)
        {
            Some(keys) if keys.is_empty() => result.members().all(|(key, _)| key.is("_meta")),
            Some(keys) => keys.iter().all(|key| result.get(key).is_some()),
            None => !crate::protocol::mcp::is_long_lived(self.method(call)),
        }
    }
}

/// How `answer` could have been made out of the id `asked`.
fn id_change(asked: &str, answer: Node) -> Option<IdChange> {
    if asked.starts_with('"') != (answer.kind() == Type::String) {
        let (asked, answer) = (asked.trim_matches('"'), answer.raw().trim_matches('"'));
        return (asked == answer || answer.strip_suffix(".0") == Some(asked))
            .then_some(IdChange::Retyped);
    }
    let (asked, answer) = (asked.parse::<f64>().ok()?, answer.as_f64()?);
    (asked.abs() > 1e15 && (asked - answer).abs() <= asked.abs() * 1e-15)
        .then_some(IdChange::Rounded)
}
