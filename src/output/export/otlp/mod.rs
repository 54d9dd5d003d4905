//! OTLP JSON, with a span for each call, named as OpenTelemetry's conventions for MCP have it.

mod attributes;
mod failure;
mod trace;

use std::collections::HashMap;
use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};

use self::attributes::Attributes;
use self::failure::Failure;
use self::trace::{TraceParent, Traces};
use super::long_json;
use crate::analysis::session::{CallId, Session};
use crate::analysis::{Loaded, Messages};
use crate::capture::{RequestHead, ResponseHead};
use crate::protocol::json::Json;
use crate::protocol::{Side, mcp};

/// The spans are the server's, so this is the kind of a call that the client makes.
const SPAN_KIND_SERVER: u8 = 2;
/// The kind of a call that the server makes.
const SPAN_KIND_CLIENT: u8 = 3;
const STATUS_CODE_ERROR: u8 = 2;
const GET_PROMPT: &str = "prompts/get";

/// Writes the traces.
pub fn write(loaded: &Loaded, out: &mut dyn Write) -> Result<()> {
    let session = &loaded.session;
    let document = json!({
        "resourceSpans": [{
            "resource": {"attributes": Attributes::of_service(session)},
            "scopeSpans": [{
                "scope": {"name": "tapline", "version": env!("CARGO_PKG_VERSION")},
                "spans": long_json::ARRAY,
            }],
        }],
    });
    let mut spans = Spans::new(loaded);
    let calls = 0..session.calls.len() as CallId;
    long_json::write(out, &document, calls.map(|call| Ok(spans.span(call))))
}

/// Makes the spans of one capture.
struct Spans<'a> {
    session: &'a Session,
    messages: Messages<'a>,
    /// The heads of each HTTP exchange, by its number.
    heads: HashMap<u32, (RequestHead, Option<ResponseHead>)>,
    traces: Traces<'a>,
}

/// A call's request, and what the capture says of the HTTP exchange that carried it.
struct Request<'a> {
    call: CallId,
    message: Option<Json>,
    head: Option<&'a RequestHead>,
    response_head: Option<&'a ResponseHead>,
}

impl<'a> Spans<'a> {
    fn new(loaded: &'a Loaded) -> Self {
        let mut messages = loaded.messages();
        Self {
            session: &loaded.session,
            heads: messages.heads(),
            messages,
            traces: Traces::new(&loaded.session),
        }
    }

    fn span(&mut self, call: CallId) -> Value {
        let session = self.session;
        let heads = self.heads.get(&session.request(call).conn);
        let request = Request {
            call,
            message: self.messages.json(session.call(call).request),
            head: heads.map(|(request, _)| request),
            response_head: heads.and_then(|(_, response)| response.as_ref()),
        };
        let position = self.traces.place(call, TraceParent::of(&request));
        let failure = Failure::of(session, &mut self.messages, &request);
        let start = session.request(call).t;
        let duration = session
            .latency(call)
            .unwrap_or_else(|| session.waited(call));

        let mut span = json!({
            "traceId": position.trace,
            "spanId": position.span,
            "name": span_name(session, call),
            "kind": span_kind(session.call(call).side),
            "startTimeUnixNano": unix_nanoseconds(session, start),
            "endTimeUnixNano": unix_nanoseconds(session, start.saturating_add(duration)),
            "status": span_status(failure.as_ref()),
            "attributes": Attributes::of_call(session, &request, failure.as_ref()),
        });
        if let Some(parent) = position.parent {
            span["parentSpanId"] = parent.into();
        }
        span
    }
}

/// The method, with the name of a tool or a prompt. A resource's address would make too many names.
fn span_name(session: &Session, call: CallId) -> String {
    match session.method(call) {
        mcp::CALL_TOOL | GET_PROMPT => session.title(call),
        method => method.to_owned(),
    }
}

fn span_kind(caller: Side) -> u8 {
    match caller {
        Side::Client => SPAN_KIND_SERVER,
        Side::Server => SPAN_KIND_CLIENT,
    }
}

fn span_status(failure: Option<&Failure>) -> Value {
    let Some(failure) = failure else {
        return json!({});
    };
    match &failure.message {
        Some(message) => json!({"code": STATUS_CODE_ERROR, "message": message}),
        None => json!({"code": STATUS_CODE_ERROR}),
    }
}

/// A time of the capture as OTLP writes it: in a string, and 0 if it is out of range.
fn unix_nanoseconds(session: &Session, t: u64) -> String {
    let nanoseconds = session.wall(t).timestamp_nanos_opt().unwrap_or(0);
    nanoseconds.max(0).to_string()
}
