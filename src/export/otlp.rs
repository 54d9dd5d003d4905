//! OTLP JSON, with a span for each call, named as OpenTelemetry's conventions for MCP have it.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};

use crate::analysis::Loaded;
use crate::protocol::jsonrpc::Envelope;
use crate::protocol::{Side, mcp};
use crate::session::{CallId, Status};
use crate::text::pattern;

const SERVER: u8 = 2;
const CLIENT: u8 = 3;
const FAILED: u8 = 2;

fn attributes<'a>(pairs: impl IntoIterator<Item = (&'a str, Option<String>)>) -> Vec<Value> {
    let present = pairs.into_iter().filter_map(|(key, value)| Some((key, value.filter(|value| !value.is_empty())?)));
    present.map(|(key, value)| json!({"key": key, "value": {"stringValue": value}})).collect()
}

/// The trace and the span that a W3C `traceparent` names.
fn parent_in(traceparent: &str) -> Option<(String, String)> {
    let (_, ids) =
        pattern!(r"^[0-9a-f]{2}-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}").captures(traceparent)?.extract::<2>();
    ids.iter().all(|id| id.contains(|digit| digit != '0')).then(|| (ids[0].to_owned(), ids[1].to_owned()))
}

pub fn write(loaded: &Loaded, out: &mut dyn Write) -> Result<()> {
    let (session, mut messages) = (&loaded.session, loaded.messages());
    let heads = messages.heads();
    // The same capture always gets the same ids.
    let id_of = |number: u64| {
        format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one((session.header.started, number)))
    };
    let own_trace = id_of(u64::MAX) + &id_of(u64::MAX - 1);
    let nanoseconds = |t| session.wall(t).timestamp_nanos_opt().unwrap_or(0).max(0).to_string();
    let mut joined: HashMap<CallId, String> = HashMap::new();
    let span = |id: CallId| {
        let (call, request, method) = (session.call(id), session.request(id), session.method(id));
        let in_meta = messages
            .json(call.request)
            .and_then(|json| parent_in(&Envelope::of(json.root()).meta("traceparent")?.as_str()?));
        let caller = in_meta.or_else(|| parent_in(heads.get(&request.conn)?.0.headers.get("traceparent")?));
        joined.extend(caller.as_ref().map(|(trace, _)| (id, trace.clone())));
        let parent = caller.map(|(_, span)| span).or((call.operation != id).then(|| id_of(call.operation.into())));
        let refusal = call.response.filter(|_| call.is_refused).and_then(|event| messages.json(event));
        let code =
            refusal.as_ref().and_then(|json| Envelope::of(json.root()).error_code()).map(|code| code.to_string());
        let failure = match session.status(id) {
            Status::Error => code.clone().or(Some("tool_error".to_owned())),
            Status::Lost => Some("lost".to_owned()),
            _ => session.is_overdue(id).then(|| "timeout".to_owned()),
        };
        let subject = |of: &str| (method == of).then(|| session.names[call.subject].to_owned());
        let mut span = json!({
            "traceId": joined.get(&id).or(joined.get(&call.operation)).unwrap_or(&own_trace),
            "spanId": id_of(id.into()),
            "name": if method == "resources/read" { method.to_owned() } else { session.title(id) },
            "kind": if call.side == Side::Client { SERVER } else { CLIENT },
            "startTimeUnixNano": nanoseconds(request.t),
            "endTimeUnixNano": nanoseconds(request.t.saturating_add(session.latency(id).unwrap_or_else(|| session.waited(id)))),
            "status": if failure.is_some() { json!({"code": FAILED}) } else { json!({}) },
            "attributes": attributes([
                ("mcp.method.name", Some(method.to_owned())),
                ("jsonrpc.request.id", session.id(request).map(|id| id.trim_matches('"').to_owned())),
                ("mcp.protocol.version", call.revision.map(|revision| revision.name().to_owned())),
                ("gen_ai.tool.name", subject(mcp::CALL_TOOL)),
                ("gen_ai.prompt.name", subject("prompts/get")),
                ("mcp.resource.uri", subject("resources/read")),
                ("network.transport", Some(if session.header.is_http() { "tcp" } else { "pipe" }.to_owned())),
                ("rpc.response.status_code", code),
                ("error.type", failure),
            ]),
        });
        _ = parent.map(|parent| span["parentSpanId"] = parent.into());
        Ok(span)
    };
    let resource = attributes([
        ("service.name", Some(session.header.title())),
        ("service.version", session.opening.server.version.clone()),
    ]);
    let scope = json!({"name": "tapline", "version": env!("CARGO_PKG_VERSION")});
    let document = json!({"resourceSpans": [{"resource": {"attributes": resource}, "scopeSpans": [{"scope": scope, "spans": "…"}]}]});
    super::write_with_array(out, &document, (0..session.calls.len() as CallId).map(span))
}
