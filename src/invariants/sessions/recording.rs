//! Writes a script as the shim or the proxy would have recorded it.

use std::collections::{HashMap, HashSet};

use base64::prelude::*;
use serde_json::{Value, json};

use super::plan::{Plan, Transport};
use super::script::{Role, Script, Step};
use crate::base::text::SECOND;

/// The time between two records, in microseconds.
const RECORD_GAP: u64 = 100;
/// A silence after which any request that is still open counts as unanswered.
const LONG_SILENCE: u64 = 70 * SECOND;
/// The exchange that holds the handshake, and so names the HTTP session.
const FIRST_EXCHANGE: u32 = 1;

/// What follows the script's last step.
#[derive(Clone, Copy)]
pub enum Shutdown {
    /// A long silence. On stdio, the client then closes and the server exits with 0.
    Clean,
    /// The server exits with 1 at once. For stdio only.
    Crash,
}

/// A capture whose data can still be cut at other places.
pub struct Recording {
    header: Value,
    records: Vec<Record>,
}

#[derive(Clone)]
struct Record {
    time: u64,
    /// All but the time and the data.
    fields: Value,
    /// Empty for an event.
    data: Vec<u8>,
}

impl Recording {
    /// The script over the plan's transport, with one record for each message.
    pub fn of(plan: &Plan, script: &Script, shutdown: Shutdown) -> Self {
        let mut recording = Self {
            header: json!({"tapline": 1, "started": "2026-12-01T09:30:00Z", "os": "linux"}),
            records: Vec::new(),
        };
        if plan.transport == Transport::Stdio {
            recording.add_stdio(script, shutdown);
        } else {
            recording.add_http(plan, script);
        }
        recording
    }

    /// The same bytes in pieces of these sizes, taken in turn. A piece may span two messages.
    pub fn cut_into(&self, sizes: &[usize]) -> Self {
        let mut sizes = sizes.iter().cycle();
        let mut records = Vec::new();
        // A run is neighbouring records of one channel, whose data is joined and cut anew.
        for run in self.records.chunk_by(|a, b| a.fields == b.fields) {
            let mut data: Vec<u8> = run.iter().flat_map(|record| record.data.clone()).collect();
            if data.is_empty() {
                // Events have no data to cut.
                records.extend_from_slice(run);
            }
            while !data.is_empty() {
                let size = data.len().min(*sizes.next().unwrap());
                records.push(Record {
                    time: run[0].time,
                    fields: run[0].fields.clone(),
                    data: data.drain(..size).collect(),
                });
            }
        }
        Self {
            header: self.header.clone(),
            records,
        }
    }

    /// The capture file's bytes.
    pub fn capture(&self) -> Vec<u8> {
        let mut lines = format!("{}\n", self.header);
        for record in &self.records {
            let mut fields = record.fields.clone();
            fields["t"] = record.time.into();
            match std::str::from_utf8(&record.data) {
                Ok("") => {}
                Ok(text) => fields["text"] = text.into(),
                Err(_) => fields["base64"] = BASE64_STANDARD.encode(&record.data).into(),
            }
            lines += &format!("{fields}\n");
        }
        lines.into_bytes()
    }

    fn add(&mut self, fields: Value, data: Vec<u8>) {
        let time = self.records.last().map_or(0, |last| last.time) + RECORD_GAP;
        self.records.push(Record { time, fields, data });
    }

    fn add_event(&mut self, fields: Value) {
        self.add(fields, Vec::new());
    }

    fn add_long_silence(&mut self) {
        // Readers skip an event that they do not know, but take its time.
        self.add_event(json!({"event": "time-passes"}));
        self.records.last_mut().unwrap().time += LONG_SILENCE;
    }

    fn add_stdio(&mut self, script: &Script, shutdown: Shutdown) {
        for step in &script.steps {
            let from = match step.role {
                Role::Request | Role::OneWay | Role::Cancel => "client",
                Role::Interim | Role::Reply | Role::LastReply => "server",
            };
            self.add(json!({"from": from}), [&step.bytes[..], b"\n"].concat());
        }
        let code = match shutdown {
            Shutdown::Crash => 1,
            Shutdown::Clean => {
                self.add_long_silence();
                self.add_event(json!({"from": "client", "event": "close"}));
                0
            }
        };
        self.add_event(json!({"from": "server", "event": "close"}));
        self.add_event(json!({"event": "exit", "code": code}));
    }

    fn add_http(&mut self, plan: &Plan, script: &Script) {
        self.header["transport"] = "http".into();
        self.header["url"] = "http://localhost:9/mcp".into();
        let mut proxy = Proxy {
            plan,
            recording: self,
            last_exchange: 0,
            exchange_of: HashMap::new(),
            streams: HashSet::new(),
        };
        for step in &script.steps {
            proxy.carry(step);
        }
        self.add_long_silence();
    }
}

/// Puts each step into its HTTP exchange.
struct Proxy<'a> {
    plan: &'a Plan,
    recording: &'a mut Recording,
    last_exchange: u32,
    /// The exchange of each request, by the request's number.
    exchange_of: HashMap<u32, u32>,
    /// The exchanges whose event stream has begun, so that their reply must be an event too.
    streams: HashSet<u32>,
}

impl Proxy<'_> {
    fn carry(&mut self, step: &Step) {
        if step.role == Role::Request {
            let exchange = self.post(&step.bytes);
            self.exchange_of.insert(step.request, exchange);
            return;
        }
        let exchange = self.exchange_of[&step.request];
        match step.role {
            Role::OneWay => self.post_one_way(&step.bytes),
            Role::Cancel => self.cancel(exchange, &step.bytes),
            Role::Interim => self.send_event(exchange, &step.bytes),
            // `Reply` or `LastReply`.
            _ => self.reply(exchange, &step.bytes),
        }
    }

    /// Adds a record of these fields to one side of an exchange.
    fn add(&mut self, from: &str, exchange: u32, mut fields: Value, data: &[u8]) {
        fields["from"] = from.into();
        fields["conn"] = exchange.into();
        if !self.plan.is_modern() {
            fields["session"] = FIRST_EXCHANGE.into();
        }
        self.recording.add(fields, data.to_vec());
    }

    fn close(&mut self, from: &str, exchange: u32) {
        self.add(from, exchange, json!({"event": "close"}), b"");
    }

    /// Begins an exchange, and returns its number.
    fn post(&mut self, body: &[u8]) -> u32 {
        self.last_exchange += 1;
        let exchange = self.last_exchange;
        let head = json!({
            "event": "http-request",
            "method": "POST",
            "path": "/mcp",
            "headers": self.request_headers(body),
        });
        self.add("client", exchange, head, b"");
        self.add("client", exchange, json!({}), body);
        self.close("client", exchange);
        exchange
    }

    fn request_headers(&self, body: &[u8]) -> Vec<Value> {
        let message: Value = serde_json::from_slice(body).unwrap();
        let mut headers = vec![json!(["accept", "application/json, text/event-stream"])];
        if message["method"] == "initialize" {
            return headers;
        }
        headers.push(json!(["mcp-protocol-version", self.plan.version]));
        if !self.plan.is_modern() {
            headers.push(json!(["mcp-session-id", "s"]));
            return headers;
        }
        headers.push(json!(["mcp-method", message["method"]]));
        if let Some(name) = message["params"].get("name") {
            headers.push(json!(["mcp-name", name]));
        }
        headers
    }

    fn post_one_way(&mut self, body: &[u8]) {
        let exchange = self.post(body);
        let head = json!({"event": "http-response", "status": 202, "headers": []});
        self.add("server", exchange, head, b"");
        self.close("server", exchange);
    }

    /// In the modern era, to disconnect is to cancel. Before it, a notification had to say so.
    fn cancel(&mut self, exchange: u32, notification: &[u8]) {
        if !self.plan.is_modern() {
            self.post_one_way(notification);
        }
        let gone = json!({"event": "http-failure", "during": "transfer", "error": "disconnected"});
        self.add("client", exchange, gone, b"");
    }

    fn begin_response(&mut self, exchange: u32, content_type: &str) {
        let mut headers = vec![json!(["content-type", content_type])];
        if !self.plan.is_modern() {
            headers.push(json!(["mcp-session-id", "s"]));
        }
        let head = json!({"event": "http-response", "status": 200, "headers": headers});
        self.add("server", exchange, head, b"");
    }

    fn send_event(&mut self, exchange: u32, message: &[u8]) {
        if self.streams.insert(exchange) {
            self.begin_response(exchange, "text/event-stream");
        }
        let event = [b"data: ", message, b"\n\n"].concat();
        self.add("server", exchange, json!({}), &event);
    }

    fn reply(&mut self, exchange: u32, message: &[u8]) {
        if self.plan.transport == Transport::HttpEvents || self.streams.contains(&exchange) {
            self.send_event(exchange, message);
        } else {
            self.begin_response(exchange, "application/json");
            self.add("server", exchange, json!({}), message);
        }
        self.close("server", exchange);
    }
}
