//! Ties an event stream that is resumed with `Last-Event-ID` to the one that broke off, and knows the events that the
//! server then sends again.

use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::FxHashMap;

use super::{Abandoned, CallId, Exchange, Session};
use crate::protocol::mcp::Revision;

/// The event streams that have given ids. Each is known by the number of the exchange that began it.
#[derive(Default)]
pub(super) struct Streams {
    streams: FxHashMap<u32, ResumableStream>,
    /// The stream that gave an id last, by a hash of its HTTP session and that id.
    by_event_id: FxHashMap<u64, u32>,
    /// The exchange that first carried each event, by a hash of its stream, id and text.
    delivered: FxHashMap<u64, u32>,
}

struct ResumableStream {
    scope: u32,
    calls: Vec<CallId>,
}

impl Streams {
    /// Finds the stream that a new request asks to resume.
    pub fn place(&self, exchange: &mut Exchange, recorded_scope: Option<u32>) {
        if exchange.request.method != "GET" {
            return;
        }
        let Some(id) = exchange.request.headers.get("last-event-id") else {
            return;
        };
        // The exchange that gets a session id has no recorded session: it begins one.
        let in_session =
            recorded_scope.and_then(|scope| self.by_event_id.get(&hash((Some(scope), id))));
        let Some(first) = in_session.or_else(|| self.by_event_id.get(&hash((None::<u32>, id))))
        else {
            return;
        };
        let Some(stream) = self.streams.get(first) else {
            return;
        };
        if recorded_scope.is_none_or(|scope| scope == stream.scope) {
            exchange.scope = stream.scope;
            exchange.resumes = Some(*first);
        }
    }
}

impl Session {
    /// Notes the `id` of a server-sent event.
    pub(super) fn note_event_id(&mut self, conn: u32, id: &str) {
        let Some(exchange) = self.exchanges.get_mut(&conn) else {
            return;
        };
        exchange.resumable = true;
        let first = exchange.resumes.unwrap_or(conn);
        let session = if exchange.has_session_id() {
            Some(exchange.scope)
        } else {
            None
        };
        self.streams.by_event_id.insert(hash((session, id)), first);
        let stream = || ResumableStream {
            scope: exchange.scope,
            calls: exchange.calls.clone(),
        };
        self.streams.streams.entry(first).or_insert_with(stream);
    }

    /// Notes an event's text. Returns whether an earlier exchange of the same stream had the very same event.
    pub(super) fn note_delivery(&mut self, conn: u32, id: &str, text: &str) -> bool {
        let Some(exchange) = self.exchanges.get(&conn) else {
            return false;
        };
        let first = exchange.resumes.unwrap_or(conn);
        let delivered_in = self
            .streams
            .delivered
            .entry(hash((first, id, text)))
            .or_insert(conn);
        *delivered_in != conn
    }

    /// If this response resumes a stream, the calls of that stream go on in it.
    pub(super) fn resume_stream(&mut self, conn: u32) {
        let Some(exchange) = self.exchanges.get_mut(&conn) else {
            return;
        };
        let Some(stream) = exchange
            .resumes
            .and_then(|first| self.streams.streams.get(&first))
        else {
            return;
        };
        if exchange.status() != Some(200) || !exchange.is_event_stream() {
            return;
        }
        exchange.resumable = true;
        exchange.continued_calls = stream.calls.clone();
        for call in stream.calls.clone() {
            self.undo_disconnect(call);
        }
    }

    /// Before 2026-07-28 a disconnect cancels nothing, so a call that turns out to go on was never abandoned.
    pub(super) fn undo_disconnect(&mut self, id: CallId) {
        let call = self.call(id);
        let Some((Abandoned::Dropped, event)) = call.abandoned else {
            return;
        };
        let was_disconnect = !self.event(event).is_message();
        if was_disconnect && call.response.is_none() && call.revision != Some(Revision::NEWEST) {
            self.reopen(id);
        }
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
