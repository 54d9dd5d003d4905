//! Reads events' content back from their capture, since the session keeps none of it.

use std::collections::HashMap;

use anyhow::Result;

use crate::analysis::session::{EventId, Kind, Session};
use crate::capture::{Observation, Payloads, Place, RequestHead, ResponseHead, Source};
use crate::protocol::json::Json;

/// The head of each HTTP exchange's request and, if one came, of its response, by its number.
pub type Heads = HashMap<u32, (RequestHead, Option<ResponseHead>)>;

/// Gives the content of one session's events.
pub struct Messages<'a> {
    session: &'a Session,
    payloads: Payloads,
}

impl<'a> Messages<'a> {
    /// For a session that was read from `source`.
    pub(super) fn new(session: &'a Session, source: &Source) -> Self {
        Self {
            session,
            payloads: Payloads::new(source),
        }
    }

    /// An event's bytes as they were sent.
    pub fn bytes(&mut self, event: EventId) -> Result<Vec<u8>> {
        self.at(self.session.event(event).place)
    }

    /// Any run of one stream's bytes, however long.
    pub fn at(&mut self, place: Place) -> Result<Vec<u8>> {
        self.payloads.read(place, usize::MAX)
    }

    /// An event's bytes, decoded and without the framing of a server-sent event.
    pub fn text(&mut self, event: EventId) -> Result<String> {
        let bytes = self.bytes(event)?;
        Ok(self.session.event(event).text(&bytes))
    }

    /// An event's text as JSON. `None` if it is none, or can no longer be read.
    pub fn json(&mut self, event: EventId) -> Option<Json> {
        Json::parse(self.text(event).ok()?)
    }

    /// The heads of every HTTP exchange.
    pub fn heads(&mut self) -> Heads {
        let mut heads = Heads::new();
        for event in &self.session.events {
            // A head is a process event, and exchange 0 stands for stdio.
            if event.conn == 0 || event.kind != Kind::Process {
                continue;
            }
            match self.payloads.observation(event.place) {
                Some(Observation::HttpRequest(request)) => {
                    heads.insert(event.conn, (request, None));
                }
                Some(Observation::HttpResponse(head)) => {
                    let (_, response) = heads.entry(event.conn).or_default();
                    *response = Some(head);
                }
                _ => {}
            }
        }
        heads
    }
}
