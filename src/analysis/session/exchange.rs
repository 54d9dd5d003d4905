//! One HTTP request with its response.

use super::{Abandoned, CallId, Event, EventId, Session};
use crate::base::text;
use crate::capture::{Failure, Observation, Phase, RequestHead, ResponseHead, Stream};
use crate::protocol::Side;
use crate::protocol::jsonrpc::Envelope;
use crate::protocol::mcp::{self, Revision};

const JSON: &str = "application/json";
const EVENT_STREAM: &str = "text/event-stream";

/// What is known of an exchange while it lasts.
#[derive(Debug, Default)]
pub struct Exchange {
    pub event: EventId,
    pub request: RequestHead,
    pub response: Option<(EventId, ResponseHead)>,
    /// What failed, and on which side.
    pub failure: Option<(EventId, Option<Stream>, Failure)>,
    /// It is addressed to the MCP endpoint or carries messages, unlike a request to an OAuth endpoint.
    pub is_mcp: bool,
    /// Where its messages are paired: its HTTP session, the stream that it belongs to, or its own number.
    pub scope: u32,
    /// It is a POST to the address that an old HTTP+SSE stream announced, and its replies come on that stream.
    pub is_old_sse_post: bool,
    pub upload: Upload,
    /// The requests in its body.
    pub calls: Vec<CallId>,
    /// The exchange whose event stream this one resumes.
    pub resumes: Option<u32>,
    /// The requests of other exchanges whose replies are due here: those of the stream that the server has agreed to
    /// resume, or those that are open when an old HTTP+SSE stream ends.
    pub continued_calls: Vec<CallId>,
    /// The first JSON-RPC response in the response's body.
    pub reply: Option<EventId>,
    /// The code and message of a JSON-RPC error in the response.
    pub error: Option<(i64, String)>,
    /// The start of a response body that is no message.
    pub body: String,
    /// Its event stream has given an id, with which the client may resume it.
    pub resumable: bool,
    /// The address that an old HTTP+SSE server announced.
    pub endpoint: Option<String>,
}

/// What the body of a request turned out to be.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Upload {
    #[default]
    Empty,
    /// Only notifications and responses, which get no reply.
    OneWay,
    /// At least one request.
    Request,
    NoMessage,
    /// The exchange ended before all of it was sent.
    Cut,
}

/// What an exchange is for, and so how much depends on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// It sends a message.
    Send,
    /// It opens or resumes an event stream.
    Listen,
    /// No call depends on it: the closing DELETE, a browser's visit, a health check.
    Other,
}

impl Exchange {
    /// The response's status, once it has come.
    pub fn status(&self) -> Option<u16> {
        self.response.as_ref().map(|(_, head)| head.status)
    }

    /// The response's `Content-Type` in lower case, or nothing.
    pub fn media_type(&self) -> String {
        self.response
            .as_ref()
            .map(|(_, head)| head.headers.media_type())
            .unwrap_or_default()
    }

    /// The first value of a header of the response.
    pub fn response_header(&self, name: &str) -> Option<&str> {
        self.response.as_ref()?.1.headers.get(name)
    }

    /// Whether the request's method is POST.
    pub fn is_post(&self) -> bool {
        self.request.method == "POST"
    }

    /// Whether the request has an `Mcp-Session-Id`.
    pub fn has_session_id(&self) -> bool {
        self.request.headers.get(mcp::SESSION_HEADER).is_some()
    }

    /// The request's `MCP-Protocol-Version`.
    pub fn version_header(&self) -> Option<&str> {
        self.request.headers.get("mcp-protocol-version")
    }

    /// All that the request's `Accept` headers name, in lower case.
    pub fn accept(&self) -> String {
        self.request
            .headers
            .all("accept")
            .collect::<Vec<_>>()
            .join(", ")
            .to_ascii_lowercase()
    }

    /// Whether the response is an event stream.
    pub fn is_event_stream(&self) -> bool {
        self.media_type() == EVENT_STREAM
    }

    /// Whether the response has one of the two media types in which a request may be answered.
    pub fn has_reply_type(&self) -> bool {
        matches!(&*self.media_type(), JSON | EVENT_STREAM)
    }

    /// What the client made this request for.
    pub fn purpose(&self) -> Purpose {
        let is_from_mcp_client = self.has_session_id() || self.version_header().is_some();
        match &*self.request.method {
            _ if !self.is_mcp => Purpose::Other,
            "POST" if self.upload != Upload::Empty || is_from_mcp_client => Purpose::Send,
            "GET" if self.accept().contains(EVENT_STREAM) || is_from_mcp_client => Purpose::Listen,
            _ => Purpose::Other,
        }
    }

    /// Whether the response's body is where messages are due.
    pub fn carries_messages(&self) -> bool {
        if !self.is_mcp || self.status() != Some(200) || self.is_old_sse_post {
            return false;
        }
        let is_reply_due = self.is_post() && !matches!(self.upload, Upload::Empty | Upload::OneWay);
        if is_reply_due {
            self.has_reply_type()
        } else {
            self.is_event_stream()
        }
    }

    /// Whether a message in the response is only about this exchange, and no part of the session.
    pub(super) fn answers_no_message(&self) -> bool {
        let is_request_known = !self.request.method.is_empty();
        is_request_known && !self.is_post() && !self.is_event_stream()
    }

    /// Where a redirect leads.
    pub fn location(&self) -> Option<&str> {
        match self.status()? {
            300..400 => self.response_header("location"),
            _ => None,
        }
    }

    /// The requests whose replies are due in this exchange's response.
    pub fn awaited_calls(&self) -> impl Iterator<Item = CallId> {
        self.calls.iter().chain(&self.continued_calls).copied()
    }

    /// The event that shows how it ended.
    pub fn last_event(&self) -> EventId {
        match (&self.failure, &self.response) {
            (Some((event, ..)), _) | (None, Some((event, _))) => *event,
            (None, None) => self.event,
        }
    }

    /// Such as `POST /mcp`.
    pub fn title(&self) -> String {
        text::clip(
            format!("{} {}", self.request.method, self.request.path),
            200,
        )
    }

    /// Why its unanswered calls are over when it ends, unless their replies may still come in another exchange.
    fn end_of_calls(&self) -> Option<Abandoned> {
        let is_refused = self.status() >= Some(300);
        let client_left = matches!(
            &self.failure,
            Some((_, Some(Stream::Client), failure)) if failure.during == Phase::Transfer
        );
        let is_accepted_for_stream = self.is_old_sse_post && self.status().is_some();
        if is_refused {
            Some(Abandoned::Refused)
        } else if is_accepted_for_stream {
            None
        } else if client_left {
            Some(Abandoned::Dropped)
        } else if self.resumable {
            None
        } else {
            Some(Abandoned::Refused)
        }
    }
}

impl Session {
    /// The exchange of this number, while it lasts.
    pub fn exchange(&self, conn: u32) -> Option<&Exchange> {
        self.exchanges.get(&conn)
    }

    /// The exchanges that have not ended, in no order.
    pub fn open_exchanges(&self) -> impl Iterator<Item = &Exchange> {
        self.exchanges.values()
    }

    /// The revision that an exchange is in, going by its header, or else by a handshake that gave no session id.
    pub(super) fn revision_of_exchange(&self, conn: u32) -> Option<Revision> {
        let exchange = self.exchanges.get(&conn)?;
        match exchange.version_header() {
            Some(version) => Revision::parse(version)
                .filter(|&revision| revision <= Revision::NEWEST_WITH_HANDSHAKE),
            None if exchange.has_session_id() => None,
            None => self.opening.without_session,
        }
    }

    /// The request that an error with no fitting id refuses: over HTTP, the exchange says which.
    pub(super) fn refused_call(&self, conn: u32, envelope: &Envelope) -> Option<CallId> {
        let exchange = self.exchanges.get(&conn)?;
        if envelope.failure().is_none() || exchange.status() < Some(400) {
            return None;
        }
        exchange
            .calls
            .iter()
            .copied()
            .find(|&call| self.call(call).response.is_none())
    }

    /// Starts an exchange. `recorded_scope` is the session that the recorder put it in.
    pub(super) fn begin_exchange(
        &mut self,
        event: Event,
        recorded_scope: Option<u32>,
        request: RequestHead,
    ) {
        let mut exchange = Exchange {
            event: self.events.len() as EventId,
            scope: recorded_scope.unwrap_or(event.conn),
            request,
            ..Exchange::default()
        };
        self.routes
            .place(&mut exchange, recorded_scope, self.header.url.as_deref());
        self.streams.place(&mut exchange, recorded_scope);
        self.push_note(event, exchange.title().trim_end());
        self.exchanges.insert(event.conn, exchange);
    }

    /// Notes the head of a response, or a failure.
    pub(super) fn observe_http(&mut self, event: Event, observation: Observation) {
        let number = self.events.len() as EventId;
        let exchange = self
            .exchanges
            .entry(event.conn)
            .or_insert_with(|| Exchange {
                scope: event.conn,
                ..Exchange::default()
            });
        match observation {
            Observation::HttpResponse(response) => {
                let words = status_line(&response);
                exchange.response = Some((number, response));
                self.push_note(event, words.trim_end());
                self.note_redirect(event.conn);
                self.resume_stream(event.conn);
            }
            Observation::HttpFailure(failure) => {
                let words = failure.error.clone();
                exchange.failure = Some((number, event.from, failure));
                self.push_note(event, words.trim_end());
            }
            _ => {}
        }
    }

    /// A client may send a redirected request again at once, so its id is free before the exchange ends.
    fn note_redirect(&mut self, conn: u32) {
        let Some(exchange) = self.exchanges.get(&conn) else {
            return;
        };
        let Some(location) = exchange.location() else {
            return;
        };
        self.routes.add_redirect(exchange, location);
        let event = exchange.last_event();
        for call in exchange.calls.clone() {
            self.abandon(call, Abandoned::Refused, event);
        }
    }

    /// Ends an exchange. Its calls that can get no answer any more are abandoned.
    pub(super) fn close_exchange(&mut self, conn: u32) -> Option<Exchange> {
        let mut exchange = self.exchanges.remove(&conn)?;
        if exchange.endpoint.is_some() && !exchange.has_session_id() {
            let open = self.open_calls(Side::Client);
            exchange.continued_calls = open
                .filter(|&call| self.call(call).scope == exchange.scope)
                .collect();
        }
        if let Some(why) = exchange.end_of_calls() {
            for call in exchange.awaited_calls() {
                if self.call(call).response.is_none() {
                    self.abandon(call, why, exchange.last_event());
                }
            }
        }
        Some(exchange)
    }
}

/// Such as `HTTP 200 OK application/json`.
fn status_line(response: &ResponseHead) -> String {
    let status = hyper::StatusCode::from_u16(response.status).ok();
    let reason = status
        .and_then(|status| status.canonical_reason())
        .unwrap_or("");
    format!(
        "HTTP {} {reason} {}",
        response.status,
        response.headers.media_type()
    )
}
