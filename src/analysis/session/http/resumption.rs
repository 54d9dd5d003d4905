//! Ties an event stream that is resumed with `Last-Event-ID` to the one that broke off, and knows
//! the events that the server then sends again.

use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::FxHashMap;

use super::Exchange;
use crate::analysis::session::CallId;

/// A stream is known by the number of the exchange that began it.
type StreamId = u32;

/// The event streams that have given ids.
#[derive(Default)]
pub(super) struct ResumableStreams {
    streams: FxHashMap<StreamId, ResumableStream>,
    /// The stream that gave an id last, by [`event_key`].
    by_event_id: FxHashMap<u64, StreamId>,
    /// The exchange that first carried each event, by a hash of its stream, id and text.
    delivered: FxHashMap<u64, u32>,
}

struct ResumableStream {
    scope: u32,
    /// The requests whose replies are due on it.
    calls: Vec<CallId>,
}

impl ResumableStreams {
    /// If a new request asks to resume a known stream, puts its exchange into that stream's scope.
    pub fn place(&self, exchange: &mut Exchange, recorded_scope: Option<u32>) {
        if exchange.request.method != "GET" {
            return;
        }
        let Some(event_id) = exchange.request.headers.get("last-event-id") else {
            return;
        };
        let Some(id) = self.giver_of(event_id, recorded_scope) else {
            return;
        };
        let Some(stream) = self.streams.get(&id) else {
            return;
        };
        if recorded_scope.is_none_or(|scope| scope == stream.scope) {
            exchange.scope = stream.scope;
            exchange.resumes = Some(id);
        }
    }

    /// The stream that gave this event id: one of this HTTP session, or else one with no session.
    fn giver_of(&self, event_id: &str, session: Option<u32>) -> Option<StreamId> {
        if session.is_some()
            && let Some(&stream) = self.by_event_id.get(&event_key(session, event_id))
        {
            return Some(stream);
        }
        // The `initialize` that begins a session is sent with no session id, so the events of its
        // stream are filed under none.
        self.by_event_id.get(&event_key(None, event_id)).copied()
    }

    /// The requests whose replies are due on a stream.
    pub fn calls_of(&self, stream: StreamId) -> Option<&[CallId]> {
        Some(&self.streams.get(&stream)?.calls)
    }

    /// Notes the `id` of a server-sent event in the exchange `conn`.
    pub fn note_event_id(&mut self, conn: u32, exchange: &Exchange, id: &str) {
        let stream = exchange.resumes.unwrap_or(conn);
        let session = if exchange.has_session_id() {
            Some(exchange.scope)
        } else {
            None
        };
        self.by_event_id.insert(event_key(session, id), stream);
        self.streams
            .entry(stream)
            .or_insert_with(|| ResumableStream {
                scope: exchange.scope,
                calls: exchange.calls.clone(),
            });
    }

    /// Notes an event's text. Returns whether an earlier exchange of the same stream had the very
    /// same event.
    pub fn note_delivery(&mut self, conn: u32, exchange: &Exchange, id: &str, text: &str) -> bool {
        let stream = exchange.resumes.unwrap_or(conn);
        let key = hash((stream, id, text));
        let first_carrier = *self.delivered.entry(key).or_insert(conn);
        first_carrier != conn
    }
}

/// Stands for an event id, which is unique only within its HTTP session.
fn event_key(session: Option<u32>, id: &str) -> u64 {
    hash((session, id))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
