//! HAR 1.2, with an entry for each call. A call that was no HTTP request gets a made-up address and status.

mod bodies;
mod url;

use std::collections::HashMap;
use std::io::Write;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::SecondsFormat;
use serde_json::{Value, json};

use self::bodies::Bodies;
use crate::analysis::session::{CallId, Session, Status};
use crate::analysis::{Loaded, Messages};
use crate::capture::{Headers, RequestHead, ResponseHead};
use crate::protocol::Side;

const JSON: &str = "application/json";

/// Writes the archive.
pub fn write(loaded: &Loaded, out: &mut dyn Write) -> Result<()> {
    let mut archive = Archive::new(loaded)?;
    let creator = json!({"name": "Tapline", "version": env!("CARGO_PKG_VERSION")});
    let document = json!({"log": {"version": "1.2", "creator": creator, "comment": loaded.report.summary, "entries": "…"}});
    let calls = 0..loaded.session.calls.len() as CallId;
    super::write_with_array(out, &document, calls.map(|call| archive.entry(call)))
}

struct Archive<'a> {
    session: &'a Session,
    messages: Messages<'a>,
    heads: HashMap<u32, (RequestHead, Option<ResponseHead>)>,
    bodies: Bodies,
    /// How many calls the client made in each exchange: more than one in a batch.
    call_counts: HashMap<u32, usize>,
}

impl<'a> Archive<'a> {
    fn new(loaded: &'a Loaded) -> Result<Self> {
        let session = &loaded.session;
        let mut messages = loaded.messages();
        let heads = messages.heads();
        let bodies = if heads.is_empty() {
            Bodies::none(&loaded.source)
        } else {
            Bodies::find(&loaded.source)?
        };
        let mut call_counts = HashMap::new();
        for call in session
            .calls
            .iter()
            .filter(|call| call.side == Side::Client)
        {
            *call_counts
                .entry(session.event(call.request).conn)
                .or_default() += 1;
        }
        Ok(Self {
            session,
            messages,
            heads,
            bodies,
            call_counts,
        })
    }

    fn entry(&mut self, id: CallId) -> Result<Value> {
        let session = self.session;
        let call = session.call(id);
        let sent = self.messages.text(call.request)?;
        let reply = call
            .response
            .map(|event| self.messages.text(event))
            .transpose()?;
        let (request, response) = match self.heads.get(&session.request(id).conn).cloned() {
            // The server's own calls travel inside a response.
            Some((request, response)) if call.side == Side::Client => {
                let url = url::of_request(session.header.url.as_deref(), &request.path);
                (
                    request_json(&request, &url, &sent),
                    self.http_response(id, response, reply)?,
                )
            }
            _ => {
                let head = RequestHead {
                    method: "POST".to_owned(),
                    ..RequestHead::default()
                };
                (
                    request_json(&head, &url::made_up(session, id), &sent),
                    made_up_response(session.status(id), reply),
                )
            }
        };
        let time = self.duration(id) as f64 / 1e3;
        Ok(json!({
            "startedDateTime": session.wall(session.request(id).t).to_rfc3339_opts(SecondsFormat::Millis, true),
            "time": time,
            "request": request,
            "response": response,
            "cache": {},
            "timings": {"send": 0, "wait": time, "receive": 0},
            "comment": format!("{} from the {}", session.describe_call(id), call.side),
        }))
    }

    /// In microseconds, until the reply or the moment that the call was given up.
    fn duration(&self, id: CallId) -> u64 {
        match self.session.latency(id) {
            Some(latency) => latency,
            None if self.session.call(id).abandoned.is_some() => self.session.waited(id),
            None => 0,
        }
    }

    fn http_response(
        &mut self,
        id: CallId,
        head: Option<ResponseHead>,
        reply: Option<String>,
    ) -> Result<Value> {
        let session = self.session;
        let conn = session.request(id).conn;
        // Status 0 is how HAR readers know that no response came.
        let head = head.unwrap_or_default();
        let reason = hyper::StatusCode::from_u16(head.status)
            .ok()
            .and_then(|status| status.canonical_reason());
        let is_reply_inside = session
            .call(id)
            .response
            .is_some_and(|event| session.event(event).conn == conn);
        let is_batch = self.call_counts.get(&conn).is_some_and(|&count| count > 1);
        let content = match &reply {
            // The other replies of a batch are in entries of their own.
            Some(reply) if is_batch && is_reply_inside => content_json(JSON, reply.as_bytes()),
            _ => content_json(
                head.headers.get("content-type").unwrap_or(""),
                &self.bodies.of_response(conn)?,
            ),
        };
        let mut response = response_json(&head, reason.unwrap_or(""), content);
        if let Some(reply) = reply
            && !is_reply_inside
        {
            // It came on another stream. HAR keeps names that start with `_` for the writer's own fields.
            response["_reply"] = reply.into();
        }
        Ok(response)
    }
}

fn made_up_response(status: Status, reply: Option<String>) -> Value {
    let code = match status {
        Status::Ok => 200,
        Status::Error => 500,
        _ => 0,
    };
    let head = ResponseHead {
        status: code,
        ..ResponseHead::default()
    };
    response_json(
        &head,
        status.name(),
        content_json(JSON, reply.unwrap_or_default().as_bytes()),
    )
}

fn pairs_json(pairs: &[(String, String)]) -> Vec<Value> {
    pairs
        .iter()
        .map(|(name, value)| json!({"name": name, "value": value}))
        .collect()
}

fn request_json(head: &RequestHead, url: &str, body: &str) -> Value {
    json!({
        "method": head.method,
        "url": url,
        "httpVersion": "HTTP/1.1",
        "cookies": [],
        "headers": pairs_json(&head.headers.0),
        "queryString": pairs_json(&url::query_pairs(url)),
        "headersSize": -1,
        "bodySize": body.len(),
        "postData": {"mimeType": head.headers.get("content-type").unwrap_or(JSON), "text": body},
    })
}

fn response_json(head: &ResponseHead, status_text: &str, content: Value) -> Value {
    json!({
        "status": head.status,
        "statusText": status_text,
        "httpVersion": "HTTP/1.1",
        "cookies": [],
        "headers": pairs_json(&head.headers.0),
        "redirectURL": head.headers.get("location").unwrap_or(""),
        "headersSize": -1,
        "bodySize": size_on_wire(&head.headers, &content),
        "content": content,
    })
}

/// The content is what a compressed body decodes to, so the size that crossed the wire is then unknown: -1.
fn size_on_wire(headers: &Headers, content: &Value) -> Value {
    if headers.get("content-encoding").is_some() {
        json!(-1)
    } else {
        content["size"].clone()
    }
}

fn content_json(media_type: &str, body: &[u8]) -> Value {
    let size = body.len();
    match std::str::from_utf8(body) {
        Ok(text) => json!({"size": size, "mimeType": media_type, "text": text}),
        Err(_) => {
            json!({"size": size, "mimeType": media_type, "text": BASE64_STANDARD.encode(body), "encoding": "base64"})
        }
    }
}
