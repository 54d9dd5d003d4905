//! What a server wrote while it worked on a call, read back from the capture.

use crate::analysis::rules::{Exception, FailedAnswer, Testimony, exception_in};
use crate::analysis::session::{CallId, Event, EventId, Kind, Meanwhile, Session, Status};
use crate::base::text;
use crate::capture::{Payloads, Source};
use crate::protocol::Side;
use crate::protocol::json::Json;
use crate::protocol::jsonrpc::Envelope;

const LOG: &str = "notifications/message";
/// How many of the last lines are searched for an exception.
const SEARCHED_LINES: usize = 1000;
/// In bytes: how much of each line is.
const SEARCHED_BYTES: usize = 2000;
/// In bytes: a longer answer is not.
const LONGEST_ANSWER: usize = 1 << 20;

/// The events that tell what happened during one call. It holds no part of the session, so another
/// thread can read them.
pub struct Story {
    /// Its lines of stderr, stray lines and log messages, in order.
    pub written: Vec<(EventId, Event)>,
    /// How many other calls ran at the same time, and may have written some of them.
    pub other_calls: usize,
    /// The lines of stderr that came just after the call.
    late: Vec<Event>,
    /// Whether it failed, or is still to be answered by a server that may have died.
    has_trouble: bool,
    response: Option<Event>,
    subject: String,
}

impl Story {
    /// The story of a call of the client's. A question of the server's has none.
    pub fn of(session: &Session, call: CallId) -> Option<Self> {
        let own = session.call(call);
        if own.side != Side::Client {
            return None;
        }
        let meanwhile = Meanwhile::of(session, call);
        let is_written = |event: &Event| match event.kind {
            Kind::Stderr => true,
            Kind::Stray => event.side() == Some(Side::Server),
            // Over HTTP, a log message may be known to be another call's.
            Kind::Notification => {
                let is_others = |it| session.call(it).operation != own.operation;
                &session.names[event.method] == LOG && !event.call.is_some_and(is_others)
            }
            _ => false,
        };
        let events = meanwhile.events.map(|id| (id, *session.event(id)));
        let late = meanwhile.late_events.map(|id| *session.event(id));
        Some(Self {
            written: events.filter(|(_, event)| is_written(event)).collect(),
            other_calls: meanwhile.other_calls,
            late: late.filter(|event| event.kind == Kind::Stderr).collect(),
            has_trouble: session.status(call) != Status::Ok,
            response: own.response.map(|response| *session.event(response)),
            subject: session.names[own.subject].to_owned(),
        })
    }

    /// How many events it is made from. That grows whenever there is more to tell.
    pub fn length(&self) -> usize {
        self.written.len() + self.late.len() + usize::from(self.response.is_some())
    }

    /// The exception that the server logged for this call, or put into its answer.
    pub fn exception(&self, source: &Source) -> Option<Exception> {
        let mut payloads = Payloads::new(source);
        let events = self.written.iter().map(|(_, event)| event);
        let stderr: Vec<Event> = events
            .filter(|it| it.kind == Kind::Stderr)
            .copied()
            .collect();
        let logged = last_lines(&mut payloads, &stderr);
        let mut late = Vec::new();
        let mut answer = String::new();
        if self.has_trouble {
            late = last_lines(&mut payloads, &self.late);
            answer = self.answer(&mut payloads).unwrap_or_default();
        }
        let testimony = Testimony {
            answer: &answer,
            subject: &self.subject,
            logged: logged.iter().map(String::as_str).collect(),
            logged_late: late.iter().map(String::as_str).collect(),
            has_company: self.other_calls > 0,
        };
        testimony.exception()
    }

    fn answer(&self, payloads: &mut Payloads) -> Option<String> {
        let response = self.response?;
        let bytes = payloads.read(response.place, LONGEST_ANSWER).ok()?;
        let message = Json::parse(response.text(&bytes))?;
        Some(FailedAnswer::text_of(&Envelope::of(message.root())))
    }
}

/// The last exception in these lines of stderr.
pub fn exception_among(source: &Source, stderr: &[Event]) -> Option<Exception> {
    let lines = last_lines(&mut Payloads::new(source), stderr);
    exception_in(lines.iter().map(String::as_str))
}

fn last_lines(payloads: &mut Payloads, events: &[Event]) -> Vec<String> {
    let last = &events[events.len().saturating_sub(SEARCHED_LINES)..];
    let read = |event: &Event| {
        let bytes = payloads.read(event.place, SEARCHED_BYTES);
        let line = text::uncoloured(&String::from_utf8_lossy(&bytes.unwrap_or_default()));
        line.trim_end().to_owned()
    };
    last.iter().map(read).collect()
}
