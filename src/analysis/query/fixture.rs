//! Makes up small sessions for the queries' tests.

use std::io::Write;

use serde_json::{Value, json};

use crate::analysis::Loaded;
use crate::capture::{Channel, Source, Stream, encode_data};

/// A stdio capture that is being made up. Times are in microseconds.
pub struct Script {
    file: Vec<u8>,
}

impl Script {
    /// A capture with no traffic yet.
    pub fn new() -> Self {
        Self {
            file: b"{\"tapline\":1,\"started\":\"2026-12-01T09:30:00Z\"}\n".to_vec(),
        }
    }

    /// Adds one line of traffic.
    pub fn line(mut self, t: u64, from: Stream, line: &str) -> Self {
        let line = format!("{line}\n");
        encode_data(&mut self.file, t, Channel::from(from), line.as_bytes());
        self
    }

    /// Adds a message, which needs no `jsonrpc` member of its own.
    pub fn message(self, t: u64, from: Stream, mut message: Value) -> Self {
        message["jsonrpc"] = json!("2.0");
        self.line(t, from, &message.to_string())
    }

    /// Adds a request of the client's.
    pub fn request(self, t: u64, id: u64, method: &str, params: Value) -> Self {
        let message = json!({"id": id, "method": method, "params": params});
        self.message(t, Stream::Client, message)
    }

    /// Adds a request that calls `tool`.
    pub fn call_tool(self, t: u64, id: u64, tool: &str) -> Self {
        self.request(t, id, "tools/call", json!({"name": tool}))
    }

    /// Adds a result of the server's.
    pub fn result(self, t: u64, id: u64, result: Value) -> Self {
        self.message(t, Stream::Server, json!({"id": id, "result": result}))
    }

    /// Adds an error response of the server's.
    pub fn error(self, t: u64, id: u64) -> Self {
        let error = json!({"code": -32601, "message": "no"});
        self.message(t, Stream::Server, json!({"id": id, "error": error}))
    }

    /// Analyses the capture.
    pub fn load(self) -> Loaded {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&self.file).unwrap();
        Loaded::read(Source::of_file("made-up".as_ref(), file)).unwrap()
    }
}
