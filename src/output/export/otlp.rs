//! OTLP JSON, with a span for each call, named as OpenTelemetry's conventions for MCP have it.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;

use anyhow::Result;
use lazy_regex::regex;
use serde_json::{Value, json};

use crate::analysis::session::{CallId, Session, Status};
use crate::analysis::{Loaded, Messages};
use crate::base::text::{self};
use crate::capture::{RequestHead, ResponseHead};
use crate::protocol::json::Json;
use crate::protocol::jsonrpc::Envelope;
use crate::protocol::{Side, mcp};

const SERVER: u8 = 2;
const CLIENT: u8 = 3;
const FAILED: u8 = 2;
const GET_PROMPT: &str = "prompts/get";
const WITH_RESOURCE: [&str; 3] = [
    "resources/read",
    "resources/subscribe",
    "resources/unsubscribe",
];

fn attributes<'a>(pairs: impl IntoIterator<Item = (&'a str, Option<String>)>) -> Vec<Value> {
    let present = pairs
        .into_iter()
        .filter_map(|(key, value)| Some((key, value.filter(|value| !value.is_empty())?)));
    present
        .map(|(key, value)| json!({"key": key, "value": {"stringValue": value}}))
        .collect()
}

/// The trace and the span that a W3C `traceparent` names.
fn parent_in(traceparent: &str) -> Option<(String, String)> {
    let (_, ids) = regex!(r"^[0-9a-f]{2}-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}")
        .captures(traceparent)?
        .extract::<2>();
    ids.iter()
        .all(|id| id.contains(|digit| digit != '0'))
        .then(|| (ids[0].to_owned(), ids[1].to_owned()))
}

/// Writes the traces.
pub fn write(loaded: &Loaded, out: &mut dyn Write) -> Result<()> {
    let session = &loaded.session;
    let mut messages = loaded.messages();
    let heads = messages.heads();
    let mut spans = Spans {
        session,
        messages,
        heads,
        joined: HashMap::new(),
    };
    let resource = attributes([
        ("service.name", Some(session.header.title())),
        ("service.version", session.opening.server.version.clone()),
    ]);
    let scope = json!({"name": "tapline", "version": env!("CARGO_PKG_VERSION")});
    let scope_spans = json!([{"scope": scope, "spans": "…"}]);
    let document = json!({"resourceSpans": [{"resource": {"attributes": resource}, "scopeSpans": scope_spans}]});
    let calls = 0..session.calls.len() as CallId;
    super::write_with_array(out, &document, calls.map(|call| Ok(spans.span(call))))
}

struct Spans<'a> {
    session: &'a Session,
    messages: Messages<'a>,
    heads: HashMap<u32, (RequestHead, Option<ResponseHead>)>,
    /// The trace of each call whose caller named one.
    joined: HashMap<CallId, String>,
}

/// Why a call failed.
struct Failure {
    /// The value of `error.type`.
    kind: String,
    /// The code of a JSON-RPC error.
    code: Option<i64>,
    /// The message of a JSON-RPC error.
    message: Option<String>,
}

impl Failure {
    fn of_kind(kind: impl ToString) -> Self {
        Self {
            kind: kind.to_string(),
            code: None,
            message: None,
        }
    }
}

impl Spans<'_> {
    fn span(&mut self, id: CallId) -> Value {
        let session = self.session;
        let call = session.call(id);
        let method = session.method(id);
        let request = self.messages.json(call.request);
        let (trace, parent) = self.place_in_trace(id, request.as_ref());
        let failure = self.failure(id);
        let start = session.request(id).t;
        let duration = session.latency(id).unwrap_or_else(|| session.waited(id));
        // A resource's address would make too many different names.
        let name = if matches!(method, mcp::CALL_TOOL | GET_PROMPT) {
            session.title(id)
        } else {
            method.to_owned()
        };
        let mut span = json!({
            "traceId": trace,
            "spanId": self.id_of(id.into()),
            "name": name,
            "kind": if call.side == Side::Client { SERVER } else { CLIENT },
            "startTimeUnixNano": self.nanoseconds(start),
            "endTimeUnixNano": self.nanoseconds(start.saturating_add(duration)),
            "status": {},
            "attributes": self.attributes_of(id, request.as_ref(), failure.as_ref()),
        });
        if let Some(parent) = parent {
            span["parentSpanId"] = parent.into();
        }
        if let Some(failure) = failure {
            span["status"]["code"] = FAILED.into();
            if let Some(message) = failure.message {
                span["status"]["message"] = message.into();
            }
        }
        span
    }

    /// The same capture always gets the same ids.
    fn id_of(&self, number: u64) -> String {
        let hash = BuildHasherDefault::<DefaultHasher>::default()
            .hash_one((self.session.header.started, number));
        format!("{hash:016x}")
    }

    fn nanoseconds(&self, t: u64) -> String {
        self.session
            .wall(t)
            .timestamp_nanos_opt()
            .unwrap_or(0)
            .max(0)
            .to_string()
    }

    fn heads_of(&self, id: CallId) -> Option<&(RequestHead, Option<ResponseHead>)> {
        self.heads.get(&self.session.request(id).conn)
    }

    /// The call's trace, and its parent span.
    fn place_in_trace(&mut self, id: CallId, request: Option<&Json>) -> (String, Option<String>) {
        let in_meta = request
            .and_then(|json| parent_in(&Envelope::of(json.root()).meta("traceparent")?.as_str()?));
        let in_header = || parent_in(self.heads_of(id)?.0.headers.get("traceparent")?);
        if let Some((trace, parent)) = in_meta.or_else(in_header) {
            self.joined.insert(id, trace.clone());
            return (trace, Some(parent));
        }
        let operation = self.session.call(id).operation;
        let trace = match self.joined.get(&operation) {
            Some(trace) => trace.clone(),
            None => self.id_of(u64::MAX) + &self.id_of(u64::MAX - 1),
        };
        let parent = if operation == id {
            None
        } else {
            Some(self.id_of(operation.into()))
        };
        (trace, parent)
    }

    fn failure(&mut self, id: CallId) -> Option<Failure> {
        match self.session.status(id) {
            Status::Error => Some(
                self.error_in_reply(id)
                    .unwrap_or_else(|| self.error_in_transport(id)),
            ),
            Status::Lost => Some(Failure::of_kind("lost")),
            _ if self.session.is_overdue(id) => Some(Failure::of_kind("timeout")),
            _ => None,
        }
    }

    fn error_in_reply(&mut self, id: CallId) -> Option<Failure> {
        let reply = self.messages.json(self.session.call(id).response?)?;
        let envelope = Envelope::of(reply.root());
        if let Some(error) = envelope.failure() {
            let code = envelope.error_code();
            let kind = code.map_or("_OTHER".to_owned(), |code| code.to_string());
            let message = error
                .text_at("message")
                .map(|message| text::clip(&*message, 1000));
            return Some(Failure {
                kind,
                code,
                message,
            });
        }
        if envelope.result?.get("isError")?.is_true() {
            return Some(Failure::of_kind("tool_error"));
        }
        None
    }

    fn error_in_transport(&self, id: CallId) -> Failure {
        match self.heads_of(id) {
            Some((_, Some(response))) if response.status >= 300 => {
                Failure::of_kind(response.status)
            }
            _ => Failure::of_kind("transport_error"),
        }
    }

    /// The id that the request carried, or that the server gave in its response.
    fn session_id(&self, id: CallId) -> Option<String> {
        let (request, response) = self.heads_of(id)?;
        let given = || response.as_ref()?.headers.get(mcp::SESSION_HEADER);
        request
            .headers
            .get(mcp::SESSION_HEADER)
            .or_else(given)
            .map(String::from)
    }

    fn attributes_of(
        &self,
        id: CallId,
        request: Option<&Json>,
        failure: Option<&Failure>,
    ) -> Vec<Value> {
        let session = self.session;
        let call = session.call(id);
        let method = session.method(id);
        let subject = Some(session.names[call.subject].to_owned());
        let transport = if session.header.is_http() {
            "tcp"
        } else {
            "pipe"
        };
        let mut pairs = vec![
            ("mcp.method.name", Some(method.to_owned())),
            (
                "jsonrpc.request.id",
                session
                    .id(session.request(id))
                    .map(|id| id.trim_matches('"').to_owned()),
            ),
            (
                "mcp.protocol.version",
                call.revision.map(|revision| revision.name().to_owned()),
            ),
            ("mcp.session.id", self.session_id(id)),
            ("network.transport", Some(transport.to_owned())),
        ];
        if method == mcp::CALL_TOOL {
            pairs.push(("gen_ai.operation.name", Some("execute_tool".to_owned())));
            pairs.push(("gen_ai.tool.name", subject));
        } else if method == GET_PROMPT {
            pairs.push(("gen_ai.prompt.name", subject));
        } else if WITH_RESOURCE.contains(&method) {
            let uri = request.and_then(|json| Envelope::of(json.root()).param("uri")?.as_str());
            pairs.push(("mcp.resource.uri", uri.map(String::from)));
        }
        if let Some(failure) = failure {
            pairs.push((
                "rpc.response.status_code",
                failure.code.map(|code| code.to_string()),
            ));
            pairs.push(("error.type", Some(failure.kind.clone())));
        }
        attributes(pairs)
    }
}
