//! One HTTP request with its response.

use super::{Abandoned, CallId, Event, EventId, Session};
use crate::capture::{Failure, Observation, Phase, RequestHead, ResponseHead, Stream};
use crate::protocol::jsonrpc::Envelope;
use crate::text;

#[derive(Debug, Default)]
pub struct Exchange {
    pub event: EventId,
    pub request: RequestHead,
    pub response: Option<(EventId, ResponseHead)>,
    /// What failed, and on which side.
    pub failure: Option<(EventId, Option<Stream>, Failure)>,
    /// It is addressed to the MCP endpoint or carries messages, unlike a request to an OAuth endpoint.
    pub is_mcp: bool,
    /// The requests in its body.
    pub calls: Vec<CallId>,
    pub first_message: Option<EventId>,
    /// The code and message of a JSON-RPC error in the response.
    pub error: Option<(i64, String)>,
    /// The start of a response body that is no message.
    pub body: String,
    pub resumable: bool,
    /// The address that an old HTTP+SSE server announced.
    pub endpoint: Option<String>,
}

impl Exchange {
    pub fn status(&self) -> Option<u16> {
        self.response.as_ref().map(|(_, head)| head.status)
    }

    pub fn media_type(&self) -> String {
        self.response.as_ref().map(|(_, head)| head.headers.media_type()).unwrap_or_default()
    }

    /// Whether the response's body is where messages are due.
    pub fn carries_messages(&self) -> bool {
        self.is_mcp
            && self.status() == Some(200)
            && matches!(&*self.media_type(), "application/json" | "text/event-stream")
    }

    /// The event that shows how it ended.
    pub fn last_event(&self) -> EventId {
        self.failure
            .as_ref()
            .map(|(event, ..)| *event)
            .or(self.response.as_ref().map(|(event, _)| *event))
            .unwrap_or(self.event)
    }

    /// Such as `POST /mcp`.
    pub fn title(&self) -> String {
        text::clip(format!("{} {}", self.request.method, self.request.path), 200)
    }
}

impl Session {
    pub fn exchange(&self, conn: u32) -> Option<&Exchange> {
        self.exchanges.get(&conn)
    }

    pub fn open_exchanges(&self) -> impl Iterator<Item = &Exchange> {
        self.exchanges.values()
    }

    /// The request that an error with no fitting id refuses: over HTTP, the exchange says which.
    pub(super) fn refused_call(&self, conn: u32, envelope: &Envelope) -> Option<CallId> {
        let exchange = self
            .exchanges
            .get(&conn)
            .filter(|exchange| envelope.failure().is_some() && exchange.status() >= Some(400))?;
        exchange.calls.iter().copied().find(|&call| self.call(call).response.is_none())
    }

    pub(super) fn observe_http(&mut self, event: Event, observation: Observation) {
        let number = self.events.len() as EventId;
        let exchange = self.exchanges.entry(event.conn).or_default();
        let words = match observation {
            Observation::HttpRequest(request) => {
                let path = |target: &str| target.split('?').next().unwrap_or("").trim_end_matches('/').to_owned();
                let target = self.header.url.as_deref().and_then(|url| url.parse::<hyper::Uri>().ok());
                let is_mcp = target.is_none_or(|target| path(target.path()) == path(&request.path));
                *exchange = Exchange { event: number, request, is_mcp, ..Exchange::default() };
                exchange.title()
            }
            Observation::HttpResponse(response) => {
                let reason =
                    hyper::StatusCode::from_u16(response.status).ok().and_then(|status| status.canonical_reason());
                let words =
                    format!("HTTP {} {} {}", response.status, reason.unwrap_or(""), response.headers.media_type());
                exchange.response = Some((number, response));
                words
            }
            Observation::HttpFailure(failure) => {
                let words = failure.error.clone();
                exchange.failure = Some((number, event.from, failure));
                words
            }
            _ => return,
        };
        self.push_note(event, words.trim_end());
    }

    /// Ends an exchange. Its calls that can get no answer any more are abandoned.
    pub(super) fn close_exchange(&mut self, conn: u32) -> Option<Exchange> {
        let exchange = self.exchanges.remove(&conn)?;
        let why = match &exchange.failure {
            Some((_, Some(Stream::Client), failure)) if failure.during == Phase::Transfer => Abandoned::Dropped,
            _ if exchange.resumable || (exchange.status() == Some(202) && exchange.request.path.contains('?')) => {
                return Some(exchange);
            }
            _ => Abandoned::Refused,
        };
        for &call in &exchange.calls {
            if self.call(call).response.is_none() {
                self.abandon(call, why, exchange.last_event());
            }
        }
        Some(exchange)
    }
}
