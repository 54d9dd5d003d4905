//! Writes small captures for unit tests.

use std::io::Write;

use serde_json::{Value, json};

use super::{Intake, Observer, Session};
use crate::analysis::Loaded;
use crate::capture::{Reader, Source};

/// A capture that is written a record at a time. Time stands still except in [`Self::wait`].
pub struct TestCapture {
    lines: Vec<Value>,
    t: u64,
    /// The fields that tie the next records to an HTTP exchange.
    exchange: Value,
}

impl TestCapture {
    /// A capture of stdio.
    pub fn new() -> Self {
        Self {
            lines: vec![json!({"tapline": 1, "started": "2026-12-01T09:30:00Z"})],
            t: 0,
            exchange: json!({}),
        }
    }

    /// A capture of HTTP.
    pub fn http() -> Self {
        let mut capture = Self::new();
        capture.lines[0]["transport"] = json!("http");
        capture.lines[0]["url"] = json!("http://localhost/mcp");
        capture
    }

    /// Lets this many microseconds pass.
    pub fn wait(&mut self, micros: u64) -> &mut Self {
        self.t += micros;
        self
    }

    /// Adds a record with these fields, at the present time and in the present exchange.
    pub fn record(&mut self, fields: Value) -> &mut Self {
        let line = merged(json!({"t": self.t}), self.exchange.clone());
        self.lines.push(merged(line, fields));
        self
    }

    /// Adds bytes to the stream `from`.
    pub fn data(&mut self, from: &str, text: &str) -> &mut Self {
        self.record(json!({"from": from, "text": text}))
    }

    /// The client sends a message.
    pub fn client(&mut self, message: Value) -> &mut Self {
        self.data("client", &format!("{message}\n"))
    }

    /// The server sends a message.
    pub fn server(&mut self, message: Value) -> &mut Self {
        self.data("server", &format!("{message}\n"))
    }

    /// The stream `from` is closed.
    pub fn close(&mut self, from: &str) -> &mut Self {
        self.record(json!({"from": from, "event": "close"}))
    }

    /// The server exits with this code.
    pub fn exit(&mut self, code: i64) -> &mut Self {
        self.record(json!({"event": "exit", "code": code}))
    }

    /// Puts the next records into the HTTP exchange `conn`, in this HTTP session if it has one.
    pub fn on(&mut self, conn: u32, session: Option<u32>) -> &mut Self {
        self.exchange = json!({"conn": conn});
        if let Some(session) = session {
            self.exchange["session"] = json!(session);
        }
        self
    }

    /// Begins the present exchange. In an HTTP session, the header for that is added.
    pub fn head(&mut self, method: &str, path: &str, headers: &[(&str, &str)]) -> &mut Self {
        let mut headers: Vec<Value> = headers.iter().map(|header| json!(header)).collect();
        if let Some(session) = self.exchange.get("session") {
            headers.push(json!(["mcp-session-id", session.to_string()]));
        }
        let event = json!({"from": "client", "event": "http-request"});
        let head = json!({"method": method, "path": path, "headers": headers});
        self.record(merged(event, head))
    }

    /// Begins the present exchange as a POST of this message to the MCP endpoint.
    pub fn post(&mut self, message: Value) -> &mut Self {
        self.head("POST", "/mcp", &[])
            .client(message)
            .close("client")
    }

    /// Begins the present exchange's response.
    pub fn respond(&mut self, status: u16, header: (&str, &str)) -> &mut Self {
        let event = json!({"from": "server", "event": "http-response"});
        let head = json!({"status": status, "headers": [header]});
        self.record(merged(event, head))
    }

    /// Answers the present exchange with this message, and ends it.
    pub fn respond_json(&mut self, status: u16, message: Value) -> &mut Self {
        self.respond(status, ("content-type", "application/json"));
        self.server(message).close("server")
    }

    /// Reads the capture through the session and the rules.
    pub fn load(&self) -> Loaded {
        let loaded = Loaded::read(self.source()).unwrap();
        assert_eq!(loaded.session.damaged_lines, [0; 0]);
        loaded
    }

    /// The session so far, with its present after the last wait.
    pub fn session(&self) -> Session {
        let mut session = self.load().session;
        session.now = self.t;
        session
    }

    /// Shows the records so far to an observer.
    pub fn show_to(&self, observer: &mut impl Observer) {
        let (mut reader, header) = Reader::open(&self.source()).unwrap();
        let mut session = Session::new(header);
        let mut intake = Intake::default();
        while let Some(located) = reader.next().unwrap() {
            intake.record(located, None, &mut session, observer);
        }
    }

    fn source(&self) -> Source {
        let text: String = self.lines.iter().map(|line| format!("{line}\n")).collect();
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(text.as_bytes()).unwrap();
        Source::of_file("test".as_ref(), file)
    }
}

/// An object with the members of both.
fn merged(mut first: Value, second: Value) -> Value {
    for (key, value) in second.as_object().unwrap() {
        first[key] = value.clone();
    }
    first
}

/// A request with any id.
pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

/// A `tools/call` with no arguments.
pub fn tool_call(id: impl Into<Value>, tool: &str) -> Value {
    request(id, "tools/call", json!({"name": tool}))
}

/// A successful response.
pub fn result(id: impl Into<Value>, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "result": result})
}

/// A tool's result with this text.
pub fn tool_result(id: impl Into<Value>, text: &str) -> Value {
    result(id, json!({"content": [{"type": "text", "text": text}]}))
}

/// An error response.
pub fn error(id: impl Into<Value>, code: i64) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "error": {"code": code, "message": "no"}})
}

/// `notifications/NAME`.
pub fn notification(name: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": format!("notifications/{name}"), "params": params})
}
