//! The keys and values that describe the server and each of its spans.

use serde::Serialize;
use serde_json::{Value, json};

use super::failure::Failure;
use super::{GET_PROMPT, Request};
use crate::analysis::session::Session;
use crate::protocol::jsonrpc::Envelope;
use crate::protocol::mcp;

/// A list of OTLP's `KeyValue` objects, none of them with an empty value.
#[derive(Default, Serialize)]
pub(super) struct Attributes(Vec<Value>);

impl Attributes {
    /// The server's name and version.
    pub(super) fn of_service(session: &Session) -> Self {
        let mut attributes = Self::default();
        attributes.add("service.name", &session.header.title());
        if let Some(version) = &session.opening.server.version {
            attributes.add("service.version", version);
        }
        attributes
    }

    /// What was called, how the call travelled, and why it failed if it did.
    pub(super) fn of_call(session: &Session, request: &Request, failure: Option<&Failure>) -> Self {
        let call = request.call;
        let mut attributes = Self::default();
        attributes.add("mcp.method.name", session.method(call));
        if let Some(id) = session.id(session.request(call)) {
            // The id is JSON text, so one that is a string has quotes.
            attributes.add("jsonrpc.request.id", id.trim_matches('"'));
        }
        if let Some(revision) = session.call(call).revision {
            attributes.add("mcp.protocol.version", revision.name());
        }
        if let Some(id) = session_id(request) {
            attributes.add("mcp.session.id", id);
        }
        let is_http = session.header.is_http();
        attributes.add("network.transport", if is_http { "tcp" } else { "pipe" });
        attributes.add_subject(session, request);
        if let Some(failure) = failure {
            if let Some(code) = failure.code {
                attributes.add("rpc.response.status_code", &code.to_string());
            }
            attributes.add("error.type", &failure.kind);
        }
        attributes
    }

    /// Adds the tool, the prompt or the resource that the request is about.
    fn add_subject(&mut self, session: &Session, request: &Request) {
        let subject = &session.names[session.call(request.call).subject];
        match session.method(request.call) {
            mcp::CALL_TOOL => {
                self.add("gen_ai.operation.name", "execute_tool");
                self.add("gen_ai.tool.name", subject);
            }
            GET_PROMPT => self.add("gen_ai.prompt.name", subject),
            "resources/read" | "resources/subscribe" | "resources/unsubscribe" => {
                if let Some(uri) = resource_uri(request) {
                    self.add("mcp.resource.uri", &uri);
                }
            }
            _ => {}
        }
    }

    fn add(&mut self, key: &str, value: &str) {
        if !value.is_empty() {
            let attribute = json!({"key": key, "value": {"stringValue": value}});
            self.0.push(attribute);
        }
    }
}

/// The id that the request carried, or that the server gave in its response.
fn session_id<'a>(request: &Request<'a>) -> Option<&'a str> {
    if let Some(id) = request.head?.headers.get(mcp::SESSION_HEADER) {
        return Some(id);
    }
    request.response_head?.headers.get(mcp::SESSION_HEADER)
}

/// Read from the message, since the session keeps only the start of a long subject.
fn resource_uri(request: &Request) -> Option<String> {
    let envelope = Envelope::of(request.message.as_ref()?.root());
    envelope.param("uri")?.as_str().map(String::from)
}
