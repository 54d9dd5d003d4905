//! What happened in a capture: events, calls, operations and the state of both sides.
//! Records go in; there are no files, threads or clocks here, and nothing here judges.

mod call;
mod caller;
mod catalog;
mod declarations;
mod event;
mod exchange;
mod intake;
pub mod misfits;
mod opening;
mod operation;
mod origin;
mod paging;
mod pairing;
mod process;
mod resumption;
mod routes;
mod seen;

pub use call::{Abandoned, Call, CallId, PATIENCE, Status};
pub use caller::Caller;
pub use catalog::{Catalog, Listed, TaskSupport, ToolsByCaller};
use chrono::{DateTime, TimeDelta, Utc};
pub use declarations::Declarations;
pub use event::{Event, EventId, Kind, Name, Names, Stage};
pub use exchange::{Exchange, Purpose, Upload};
pub use intake::Intake;
pub use opening::{Answer, Attempt, Opener, Opening, Peer};
pub use operation::Round;
pub use paging::Paging;
pub use pairing::{IdChange, Misfit};
pub use process::{Moment, Process, signal_name};
pub use seen::{LineEnd, Message, Observer, Stray, Unfinished};

use crate::base::text;
use crate::capture::{Header, Stream};
use crate::protocol::Side;
use crate::protocol::shape::Strings;

#[derive(Default)]
pub struct Session {
    pub header: Header,
    pub events: Vec<Event>,
    pub calls: Vec<Call>,
    pub names: Names,
    pub opening: Opening,
    pub catalog: Catalog,
    pub process: Process,
    /// The capture's present, in microseconds: the last record's time, or later while it is live.
    pub now: u64,
    /// No record will follow.
    pub ended: bool,
    /// Lines that have not got their newline yet.
    pub unfinished: Vec<Unfinished>,
    /// The numbers of the capture's lines that could not be read.
    pub damaged_lines: Vec<u32>,
    /// The text of all ids, end to end.
    ids: String,
    pairing: pairing::Pairing,
    operations: operation::Operations,
    exchanges: rustc_hash::FxHashMap<u32, Exchange>,
    routes: routes::Routes,
    streams: resumption::Streams,
    ticks: Vec<(u64, DateTime<Utc>)>,
    furthest_stage: Stage,
    served: [bool; Stage::ALL.len()],
}

impl Session {
    pub fn new(header: Header) -> Self {
        Self {
            header,
            ..Self::default()
        }
    }

    pub fn event(&self, event: EventId) -> &Event {
        &self.events[event as usize]
    }

    pub fn call(&self, call: CallId) -> &Call {
        &self.calls[call as usize]
    }

    pub fn request(&self, call: CallId) -> &Event {
        self.event(self.call(call).request)
    }

    pub fn method(&self, call: CallId) -> &str {
        &self.names[self.request(call).method]
    }

    /// The event's id as JSON text.
    pub fn id(&self, event: &Event) -> Option<&str> {
        (event.id_len > 0).then(|| &self.ids[event.id_start as usize..][..event.id_len as usize])
    }

    /// The call that this event is a half of.
    pub fn own_call(&self, event: &Event) -> Option<CallId> {
        event
            .call
            .filter(|_| matches!(event.kind, Kind::Request | Kind::Response))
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

    /// A call's method, with the tool, prompt or resource that it is about.
    pub fn title(&self, call: CallId) -> String {
        format!(
            "{} {}",
            self.method(call),
            &self.names[self.call(call).subject]
        )
        .trim_end()
        .to_owned()
    }

    /// Such as `tools/call get_order (id 2)`.
    pub fn describe_call(&self, call: CallId) -> String {
        format!(
            "{} (id {})",
            self.title(call),
            self.id(self.request(call)).unwrap_or("null")
        )
    }

    /// A message, in words that fit into a sentence.
    pub fn describe(&self, event: EventId) -> String {
        let event = self.event(event);
        let from = event.from.map_or("process", Stream::name);
        match (event.kind, self.own_call(event)) {
            (Kind::Request, Some(call)) => format!("the request {}", self.describe_call(call)),
            (Kind::Response, Some(call)) => format!("the reply to {}", self.describe_call(call)),
            (Kind::Response, None) => format!("a reply from the {from}"),
            (Kind::Request | Kind::Notification, _) => {
                format!("the {from}'s {}", &self.names[event.method])
            }
            _ => format!("a line from the {from}"),
        }
    }

    /// Whether a request of this stage has got a result.
    pub fn was_served_at(&self, stage: Stage) -> bool {
        self.served[stage as usize]
    }

    /// Whether `--repair` stood between this side's output and its reader.
    pub fn is_repaired(&self, side: Side) -> bool {
        side == Side::Server && self.header.has_mode(crate::capture::Mode::Repair)
    }

    /// Whether this capture's strings are as they were sent, or may hold masks.
    pub fn strings(&self) -> Strings {
        if self.header.has_mode(crate::capture::Mode::Redact) {
            Strings::Redacted
        } else {
            Strings::AsSent
        }
    }

    /// Whether an ordinary reader could not have seen this message.
    pub fn is_lost(&self, event: &Event) -> bool {
        event.damage.hides_message() && !event.side().is_some_and(|side| self.is_repaired(side))
    }

    /// The wall clock at time `t`, corrected by the last tick before it.
    pub fn wall(&self, t: u64) -> DateTime<Utc> {
        let before = &self.ticks[..self.ticks.partition_point(|(at, _)| *at <= t)];
        let (at, wall) = before.last().copied().unwrap_or((0, self.header.started));
        let elapsed = TimeDelta::microseconds(t.saturating_sub(at).min(i64::MAX as u64) as i64);
        wall.checked_add_signed(elapsed).unwrap_or(wall)
    }

    /// Moves the present of a live capture up to the wall clock.
    pub fn advance_to(&mut self, wall: DateTime<Utc>) {
        self.now = self.now.saturating_add(
            (wall - self.wall(self.now))
                .num_microseconds()
                .unwrap_or(0)
                .max(0) as u64,
        );
    }

    /// Whether a line that could not be read may have held what is missing between these events.
    pub fn has_gap(&self, after: Option<EventId>, before: Option<EventId>) -> bool {
        let line = |event: Option<EventId>| event.map(|event| self.event(event).line);
        let next = self
            .damaged_lines
            .partition_point(|&damaged| damaged <= line(after).unwrap_or(0));
        self.damaged_lines
            .get(next)
            .is_some_and(|&damaged| damaged < line(before).unwrap_or(u32::MAX))
    }

    fn push(&mut self, mut event: Event) -> EventId {
        self.furthest_stage = self.furthest_stage.max(event.stage);
        if !event.is_message() {
            event.stage = self.furthest_stage;
        }
        self.events.push(event);
        self.events.len() as EventId - 1
    }

    /// Adds an event that the capture reports, with the words that stand for it in a timeline.
    fn push_note(&mut self, event: Event, words: &str) -> EventId {
        let method = self.names.intern(&text::clip(words, 300));
        self.push(Event { method, ..event })
    }
}
