//! HAR 1.2, with an entry for each call.
//!
//! A call that was no HTTP request gets a made-up address and status.

mod bodies;
mod objects;
mod url;

use std::collections::HashMap;
use std::io::Write;

use anyhow::Result;
use chrono::SecondsFormat;
use hyper::StatusCode;
use serde_json::{Value, json};

use self::bodies::Bodies;
use self::objects::JSON;
use super::long_json;
use crate::analysis::session::{CallId, Session, Status};
use crate::analysis::{Loaded, Messages};
use crate::capture::{RequestHead, ResponseHead};
use crate::protocol::Side;

/// The status by which HAR readers know that no response came.
const NO_RESPONSE: u16 = 0;
const MICROSECONDS_PER_MILLISECOND: f64 = 1e3;

/// Writes the archive.
pub fn write(loaded: &Loaded, out: &mut dyn Write) -> Result<()> {
    let mut archive = Archive::new(loaded)?;
    let document = json!({
        "log": {
            "version": "1.2",
            "creator": {"name": "Tapline", "version": env!("CARGO_PKG_VERSION")},
            "comment": loaded.report.summary,
            "entries": long_json::ARRAY,
        },
    });
    let calls = 0..loaded.session.calls.len() as CallId;
    long_json::write(out, &document, calls.map(|call| archive.entry(call)))
}

/// Makes the entries of one capture.
struct Archive<'a> {
    session: &'a Session,
    messages: Messages<'a>,
    /// The heads of each HTTP exchange, by its number.
    heads: HashMap<u32, (RequestHead, Option<ResponseHead>)>,
    bodies: Bodies,
    /// How many calls the client made in each exchange: more than one in a batch.
    call_counts: HashMap<u32, usize>,
}

impl<'a> Archive<'a> {
    fn new(loaded: &'a Loaded) -> Result<Self> {
        let mut messages = loaded.messages();
        let heads = messages.heads();
        // A capture with no HTTP exchange is spared another reading.
        let bodies = if heads.is_empty() {
            Bodies::none(&loaded.source)
        } else {
            Bodies::find(&loaded.source)?
        };
        Ok(Self {
            session: &loaded.session,
            messages,
            heads,
            bodies,
            call_counts: count_calls_by_exchange(&loaded.session),
        })
    }

    fn entry(&mut self, id: CallId) -> Result<Value> {
        let session = self.session;
        let call = session.call(id);
        let sent = self.messages.text(call.request)?;
        let reply = match call.response {
            Some(response) => Some(self.messages.text(response)?),
            None => None,
        };
        let request;
        let response;
        if let Some((request_head, response_head)) = self.own_exchange(id) {
            let url = url::of_request(session.header.url.as_deref(), &request_head.path);
            request = objects::request(&request_head, &url, &sent);
            response = self.recorded_response(id, response_head, reply)?;
        } else {
            request = made_up_request(&url::made_up(session, id), &sent);
            response = made_up_response(session.status(id), reply);
        }

        let started = session.wall(session.request(id).t);
        let milliseconds = self.duration(id) as f64 / MICROSECONDS_PER_MILLISECOND;
        Ok(json!({
            "startedDateTime": started.to_rfc3339_opts(SecondsFormat::Millis, true),
            "time": milliseconds,
            "request": request,
            "response": response,
            "cache": {},
            "timings": {"send": 0, "wait": milliseconds, "receive": 0},
            "comment": format!("{} from the {}", session.describe_call(id), call.side),
        }))
    }

    /// The heads of the exchange whose HTTP request carried this call.
    fn own_exchange(&self, id: CallId) -> Option<(RequestHead, Option<ResponseHead>)> {
        // The server's own calls travel inside a response.
        if self.session.call(id).side != Side::Client {
            return None;
        }
        self.heads.get(&self.session.request(id).conn).cloned()
    }

    /// In microseconds, until the reply or the moment that the call was given up. It is 0 for a
    /// call that is still open.
    fn duration(&self, id: CallId) -> u64 {
        if let Some(latency) = self.session.latency(id) {
            latency
        } else if self.session.call(id).abandoned.is_some() {
            self.session.waited(id)
        } else {
            0
        }
    }

    /// The HTTP response to the call's request, whether or not it holds the call's `reply`.
    fn recorded_response(
        &mut self,
        id: CallId,
        head: Option<ResponseHead>,
        reply: Option<String>,
    ) -> Result<Value> {
        let head = head.unwrap_or(ResponseHead {
            status: NO_RESPONSE,
            ..ResponseHead::default()
        });
        let conn = self.session.request(id).conn;
        let holds_reply = self.was_answered_in(id, conn);
        let is_batch = self.call_counts.get(&conn).is_some_and(|&count| count > 1);
        let content = if let Some(reply) = &reply
            && holds_reply
            && is_batch
        {
            // The other replies of a batch are in entries of their own.
            objects::content(JSON, reply.as_bytes())
        } else {
            let media_type = head.headers.get("content-type").unwrap_or("");
            objects::content(media_type, &self.bodies.of_response(conn)?)
        };

        let mut response = objects::response(&head, reason_phrase(head.status), content);
        if let Some(reply) = reply
            && !holds_reply
        {
            // It came on another stream. HAR leaves names that start with `_` to the writer.
            response["_reply"] = reply.into();
        }
        Ok(response)
    }

    fn was_answered_in(&self, id: CallId, conn: u32) -> bool {
        let response = self.session.call(id).response;
        response.is_some_and(|event| self.session.event(event).conn == conn)
    }
}

fn count_calls_by_exchange(session: &Session) -> HashMap<u32, usize> {
    let mut counts = HashMap::new();
    for call in session.calls.iter() {
        if call.side == Side::Client {
            let conn = session.event(call.request).conn;
            *counts.entry(conn).or_default() += 1;
        }
    }
    counts
}

/// Such as "Not Found" for 404. Empty for a status that has none.
fn reason_phrase(status: u16) -> &'static str {
    let Ok(status) = StatusCode::from_u16(status) else {
        return "";
    };
    status.canonical_reason().unwrap_or("")
}

/// For a call that had no HTTP request of its own: one on stdio, or one of the server's.
fn made_up_request(url: &str, message: &str) -> Value {
    let head = RequestHead {
        method: "POST".to_owned(),
        ..RequestHead::default()
    };
    objects::request(&head, url, message)
}

/// The call's status as an HTTP one. A pending, cancelled or lost call shows as unanswered.
fn made_up_response(status: Status, reply: Option<String>) -> Value {
    let code = match status {
        Status::Ok => StatusCode::OK.as_u16(),
        Status::Error => StatusCode::INTERNAL_SERVER_ERROR.as_u16(),
        _ => NO_RESPONSE,
    };
    let head = ResponseHead {
        status: code,
        ..ResponseHead::default()
    };
    let content = objects::content(JSON, reply.unwrap_or_default().as_bytes());
    objects::response(&head, status.name(), content)
}
