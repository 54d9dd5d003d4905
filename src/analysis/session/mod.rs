//! What happened in a capture: events, calls, operations and the state of both sides.
//!
//! Records go in. This folder knows nothing of files, threads, clocks or rules, and judges nothing.
//!
//! [`Session`] holds the events and the calls, and answers questions about them. Each of its parts,
//! such as [`Pairing`] or [`Process`], keeps one kind of state with its logic. [`Intake`] turns
//! records into events, and tells each part what concerns it.

mod call;
mod caller;
mod catalog;
mod declarations;
mod event;
mod extremes;
mod http;
mod incoming;
mod intake;
pub mod masks;
mod meanwhile;
mod names;
mod observer;
mod opening;
mod operation;
mod paging;
mod pairing;
mod peer;
mod process;
mod queue;
mod sign_in;
mod stage;
#[cfg(test)]
pub(super) mod test_capture;
#[cfg(test)]
mod tests;
mod ticks;
mod wait;
mod wording;

use chrono::{DateTime, Utc};

pub use self::call::{Abandoned, Call, CallId, Status};
pub use self::caller::Caller;
pub use self::catalog::{Catalog, Listed, TaskSupport, ToolsByCaller};
pub use self::declarations::Declarations;
use self::event::Ids;
pub use self::event::{Event, EventId, Kind};
pub use self::extremes::Extremes;
use self::http::Exchanges;
pub use self::http::{Exchange, Purpose, Upload};
pub use self::intake::Intake;
pub use self::meanwhile::{Meanwhile, PIPE_RACE};
pub use self::names::{Name, Names};
pub use self::observer::{LineEnd, Message, Observer, Stray, Unfinished};
pub use self::opening::{Answer, Attempt, Opener, Opening};
use self::operation::Operations;
pub use self::operation::Round;
pub use self::paging::Paging;
use self::pairing::Pairing;
pub use self::pairing::{IdChange, Misfit};
pub use self::peer::Peer;
pub use self::process::{Moment, Process};
pub use self::queue::Queued;
pub use self::sign_in::{Denial, Endpoint, Fetch, SignIn, SignInAttempt, Step};
pub use self::stage::Stage;
use self::stage::Stages;
use self::ticks::Ticks;
pub use self::wait::PATIENCE;
use self::wait::Wait;
pub use self::wording::signal_name;
use crate::base::text;
use crate::capture::{Header, Lack, Mode};
use crate::hosts::{AskedHosts, Profile};
use crate::protocol::Side;
use crate::protocol::json::Node;
use crate::protocol::mcp::Revision;
use crate::protocol::shape::Strings;

/// How many later calls are searched for the second try of a refused request.
const RESEND_DISTANCE: usize = 256;
/// In bytes: how much of a note's words is kept.
const LONGEST_NOTE: usize = 300;

/// The index of one capture. The messages' content stays in the file.
#[derive(Default)]
pub struct Session {
    /// The capture's first line.
    pub header: Header,
    /// The hosts for which the user wants it judged, beside the one that ran it.
    pub asked_hosts: AskedHosts,
    /// The timeline, indexed by [`EventId`].
    pub events: Vec<Event>,
    /// The calls of both sides in the order of their requests, indexed by [`CallId`].
    pub calls: Vec<Call>,
    /// The text of every [`Name`] in the events and calls.
    pub names: Names,
    /// How the two sides found a version to speak.
    pub opening: Opening,
    /// What the server has listed.
    pub catalog: Catalog,
    /// The most that the server has asked of a host.
    pub extremes: Extremes,
    /// The server's life as a process.
    pub process: Process,
    /// How the client came by a token, or failed to.
    pub sign_in: SignIn,
    /// The capture's present, in microseconds: the last record's time, or later while it is live.
    pub now: u64,
    /// No record will follow.
    pub ended: bool,
    /// Lines that have not got their newline yet.
    pub unfinished: Vec<Unfinished>,
    /// The numbers of the capture's lines that could not be read.
    pub damaged_lines: Vec<u32>,
    ids: Ids,
    pairing: Pairing,
    operations: Operations,
    exchanges: Exchanges,
    ticks: Ticks,
    stages: Stages,
}

impl Session {
    /// A session in which nothing has happened yet.
    pub fn new(header: Header) -> Self {
        let mut session = Self::default();
        if let Some(imported) = &header.imported {
            session.opening.client.name.clone_from(&imported.client);
            session.process.is_from_log = true;
        }
        Self { header, ..session }
    }

    /// What is known of the host that ran the session.
    pub fn host(&self) -> &'static Profile {
        Profile::of_client(self.opening.client.name.as_deref())
    }

    /// The server's name in the host's config or, failing that, its own.
    pub fn server_name(&self) -> String {
        let own_name = self.opening.server.name.as_deref();
        self.header
            .name
            .as_deref()
            .or(own_name)
            .unwrap_or_default()
            .to_owned()
    }

    // Events

    /// The event of this number, which must exist.
    pub fn event(&self, event: EventId) -> &Event {
        &self.events[event as usize]
    }

    /// The event's id as JSON text.
    pub fn id(&self, event: &Event) -> Option<&str> {
        self.ids.of(event)
    }

    /// The call that this event is a half of. Unlike `event.call`, `None` for a notification.
    pub fn own_call(&self, event: &Event) -> Option<CallId> {
        match event.kind {
            Kind::Request | Kind::Response => event.call,
            _ => None,
        }
    }

    /// The other half of a request or response.
    pub fn pair(&self, event: &Event) -> Option<EventId> {
        let call = self.call(self.own_call(event)?);
        if event.kind == Kind::Request {
            call.response
        } else {
            Some(call.request)
        }
    }

    /// Whether this message was written so that a reader of lines misses it, and `--repair` was not
    /// there to mend it.
    pub fn is_lost(&self, event: &Event) -> bool {
        event.damage.hides_message() && !event.side().is_some_and(|side| self.is_repaired(side))
    }

    /// The last request or notification of a side, cancellations apart.
    pub fn last_sent(&self, side: Side) -> Option<EventId> {
        self.pairing.last_sent(side)
    }

    // Calls

    /// The call of this number, which must exist.
    pub fn call(&self, call: CallId) -> &Call {
        &self.calls[call as usize]
    }

    /// The event that began a call.
    pub fn request(&self, call: CallId) -> &Event {
        self.event(self.call(call).request)
    }

    /// The method that a call's request names.
    pub fn method(&self, call: CallId) -> &str {
        &self.names[self.request(call).method]
    }

    /// How a call has turned out so far.
    pub fn status(&self, call: CallId) -> Status {
        Status::of(self, self.call(call))
    }

    /// The microseconds from a call's request to its response, once that has come.
    pub fn latency(&self, call: CallId) -> Option<u64> {
        let response = self.event(self.call(call).response?);
        Some(response.t.saturating_sub(self.request(call).t))
    }

    /// Whether `--watch` made this call, or answered it in the server's place. The answer to a
    /// handshake is the server's even then, and a session cannot do without it.
    pub fn is_of_tapline(&self, call: CallId) -> bool {
        let response = self.call(call).response;
        let is_stand_in = response.is_some_and(|it| self.event(it).is_own);
        let request = self.request(call);
        request.is_own || (is_stand_in && request.stage != Stage::Handshake)
    }

    /// Whether a request of this stage has got a result.
    pub fn was_served_at(&self, stage: Stage) -> bool {
        self.stages.was_served(stage)
    }

    /// A side's requests that are neither answered nor abandoned, oldest first.
    pub fn open_calls(&self, side: Side) -> impl DoubleEndedIterator<Item = CallId> {
        self.pairing.open_calls(side)
    }

    /// The call of `side` that has this id, answered or not.
    pub fn find_call(&self, scope: u32, side: Side, id: Node) -> Option<CallId> {
        self.pairing.find(scope, side, id)
    }

    /// The last call, of either side and in any scope, that created a task of this id.
    pub fn creator_of_task(&self, task_id: Node) -> Option<CallId> {
        self.operations.creator_of(task_id)
    }

    /// The responses that fit no open request, as things now stand.
    pub fn misfits(&self) -> impl Iterator<Item = (EventId, Misfit)> {
        self.pairing.misfits(&self.calls)
    }

    /// Each call that reused an open id, with the call that had it.
    pub fn reused_ids(&self) -> &[(CallId, CallId)] {
        self.pairing.reused_ids()
    }

    // Waiting for an answer

    /// The microseconds until the sender stopped waiting for a usable answer, or until now.
    pub fn waited(&self, call: CallId) -> u64 {
        Wait::of(self, call).length()
    }

    /// Whether the sender timed the request out, or waited [`PATIENCE`] for a usable answer.
    pub fn is_overdue(&self, call: CallId) -> bool {
        Wait::of(self, call).is_overdue()
    }

    /// Whether a call is overdue, or its client left after waiting some seconds for it. Hosts
    /// allow a server's start less time than a call.
    pub fn is_overdue_at_start(&self, call: CallId) -> bool {
        Wait::of(self, call).is_overdue_at_start()
    }

    /// Whether the sender had not given up when the server closed its output or exited.
    pub fn was_open_when_server_left(&self, call: CallId) -> bool {
        Wait::of(self, call).outlasted_server()
    }

    // HTTP

    /// The exchange of this number, while it lasts.
    pub fn exchange(&self, conn: u32) -> Option<&Exchange> {
        self.exchanges.get(conn)
    }

    /// The exchanges that have not ended, in no order.
    pub fn open_exchanges(&self) -> impl Iterator<Item = &Exchange> {
        self.exchanges.iter()
    }

    /// The proxy or CDN in front of the server, if a response has given one away.
    pub fn gateway(&self) -> Option<&'static str> {
        self.exchanges.gateway()
    }

    /// Whether the client sent an exchange's request again to where it was redirected.
    /// `exchange` is its first event.
    pub fn followed_redirect(&self, exchange: EventId) -> bool {
        self.exchanges.routes().was_followed(exchange)
    }

    /// The client's last POST to an address that an old HTTP+SSE stream announced.
    pub fn last_old_sse_post(&self) -> Option<EventId> {
        self.exchanges.routes().last_old_sse_post()
    }

    /// Whether HTTP turned the request away, as with a 401 or a redirect, and the client sent it
    /// again.
    pub fn was_resent(&self, id: CallId) -> bool {
        let call = self.call(id);
        if call.response.is_some() || call.why_abandoned() != Some(Abandoned::Refused) {
            return false;
        }
        self.was_repeated(id)
    }

    /// Whether a later call asks for the same again.
    pub fn was_repeated(&self, id: CallId) -> bool {
        let call = self.call(id);
        let method = self.request(id).method;
        // The requests' content is not kept, so the same method and subject have to do.
        let mut later = self.calls[id as usize + 1..].iter().take(RESEND_DISTANCE);
        later.any(|later| {
            self.event(later.request).method == method && later.subject == call.subject
        })
    }

    // The capture

    /// Whether `--repair` stood between this side's output and its reader.
    pub fn is_repaired(&self, side: Side) -> bool {
        side == Side::Server && self.header.has_mode(Mode::Repair)
    }

    /// Whether this capture's strings are as they were sent, or may hold masks.
    pub fn strings(&self) -> Strings {
        if self.header.has_mode(Mode::Redact) {
            Strings::Redacted
        } else {
            Strings::AsSent
        }
    }

    /// Whether a line that could not be read lies between these events, and so may have held what
    /// is missing there. `None` stands for the capture's start or end. The source of an imported
    /// capture may have left messages out in the same way, and an excerpt has.
    pub fn has_gap(&self, after: Option<EventId>, before: Option<EventId>) -> bool {
        if self.header.excerpt {
            return true;
        }
        if let Some(imported) = &self.header.imported {
            let lacks_earlier = after.is_none() && imported.may_lack_earlier_messages();
            if lacks_earlier || self.header.lacks(Lack::Replies) {
                return true;
            }
        }
        let start = after.map_or(0, |event| self.event(event).line);
        let next = self.damaged_lines.partition_point(|&line| line <= start);
        let Some(&damaged) = self.damaged_lines.get(next) else {
            return false;
        };
        damaged < before.map_or(u32::MAX, |event| self.event(event).line)
    }

    /// The wall clock at time `t`, corrected by the last tick before it.
    pub fn wall(&self, t: u64) -> DateTime<Utc> {
        self.ticks.wall(t, self.header.started)
    }

    /// Moves the present of a live capture up to the wall clock.
    pub fn advance_to(&mut self, wall: DateTime<Utc>) {
        let elapsed = wall - self.wall(self.now);
        let micros = elapsed.num_microseconds().unwrap_or(0).max(0);
        self.now = self.now.saturating_add(micros as u64);
    }

    // The changes that concern several parts. Only the intake makes them.

    /// The number that the next event will get.
    fn next_event(&self) -> EventId {
        self.events.len() as EventId
    }

    /// Adds an event. One that is no message gets the furthest stage that has been reached.
    fn push(&mut self, mut event: Event) -> EventId {
        self.stages.reach(event.stage);
        if !event.is_message() {
            event.stage = self.stages.furthest();
        }
        let number = self.next_event();
        self.events.push(event);
        number
    }

    /// Adds an event that the capture reports, with the words that stand for it in a timeline.
    fn push_note(&mut self, event: Event, words: &str) -> EventId {
        let method = self.names.intern(&text::clip(words, LONGEST_NOTE));
        self.push(Event { method, ..event })
    }

    /// Notes that a call's sender stopped waiting at `event`, unless it had stopped before.
    fn abandon(&mut self, id: CallId, why: Abandoned, event: EventId) {
        if self.call(id).abandoned.is_some() {
            return;
        }
        let awaited_person = self.operations.awaits_person(self.call(id), &self.calls);
        let call = &mut self.calls[id as usize];
        call.abandoned = Some((why, event));
        call.awaited_person = awaited_person;
        self.pairing.close(call.side, id);
        self.settle_question(id, event);
    }

    /// Opens a call again that was abandoned only because its connection ended. Before 2026-07-28
    /// a disconnect cancels nothing, so a call that turns out to go on was never abandoned.
    fn undo_disconnect(&mut self, id: CallId) {
        let Some((Abandoned::Dropped, event)) = self.call(id).abandoned else {
            return;
        };
        // `Dropped` also stands for a cancellation with no reason, and that one is a message.
        let was_disconnect = !self.event(event).is_message();
        let call = &mut self.calls[id as usize];
        if was_disconnect && call.response.is_none() && call.revision != Some(Revision::NEWEST) {
            call.abandoned = None;
            self.pairing.reopen(call.side, id);
        }
    }

    /// If the call that ends at `event` was a question to a person, the clock starts again for
    /// the calls that waited for it.
    fn settle_question(&mut self, call: CallId, event: EventId) {
        /// How many of the newest open calls get their clock set.
        const MOST_WAITING: usize = 256;

        let was_question = self.operations.close_question(call);
        if !was_question {
            return;
        }
        let t = self.event(event).t;
        let waiting = self.pairing.open_calls(Side::Client);
        for call in waiting.rev().take(MOST_WAITING) {
            self.calls[call as usize].last_activity = t;
        }
    }
}
