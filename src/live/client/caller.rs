//! Speaks MCP in Tapline's own name: opens a session in either era, and makes calls one at a time.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Client, Received};
use crate::protocol::json::{Json, Node};
use crate::protocol::jsonrpc::{self, Envelope};
use crate::protocol::mcp::{self, Revision};

/// How long a probe may go unanswered before `initialize` follows it.
const PROBE_PATIENCE: Duration = Duration::from_secs(3);

pub enum Reply {
    Result(Json),
    Error(Json),
    /// The server or the HTTP exchange ended first.
    Gone,
    TimedOut,
}

pub struct Opened {
    pub version: String,
    /// The result of `initialize` or of the probe.
    pub result: Json,
}

pub struct Caller {
    pub client: Client,
    pub timeout: Duration,
    is_modern: bool,
    sent: u64,
    replies: HashMap<String, Reply>,
}

fn identity() -> Value {
    json!({"name": "tapline", "version": env!("CARGO_PKG_VERSION")})
}

/// The versions that a server says it speaks, in its answer to a probe or in its refusal of the probe's version.
fn listed_versions(reply: &Reply) -> Vec<String> {
    match reply {
        Reply::Result(result) => result.root().texts_at("supportedVersions"),
        Reply::Error(error) => {
            let code = error.root().get("code").and_then(Node::as_f64);
            match error.root().get("data") {
                Some(data) if code == Some(jsonrpc::UNSUPPORTED_VERSION as f64) => {
                    data.texts_at("supported")
                }
                _ => Vec::new(),
            }
        }
        Reply::Gone | Reply::TimedOut => Vec::new(),
    }
}

impl Caller {
    pub fn new(client: Client, timeout: Duration) -> Self {
        Self {
            client,
            timeout,
            is_modern: false,
            sent: 0,
            replies: HashMap::new(),
        }
    }

    /// Probes, and falls back to the handshake, as a client of both eras does. The error is the last reply.
    pub fn open(&mut self) -> Result<Opened, Reply> {
        self.is_modern = true;
        let probe = self.ask(mcp::DISCOVER, json!({}));
        let reply = self.wait(probe, Instant::now() + PROBE_PATIENCE.min(self.timeout / 2));
        if matches!(reply, Reply::Gone) && self.client.is_closed {
            return Err(reply);
        }
        let listed = listed_versions(&reply);
        let is_listed =
            |revision: &Revision| listed.iter().any(|version| version == revision.name());
        let newest_listed = Revision::ALL.into_iter().rfind(is_listed);
        if newest_listed.is_none() && listed.iter().any(|version| mcp::is_modern(version)) {
            // It speaks only revisions that are later than ours, and has no handshake to fall back to.
            return Err(reply);
        }
        if let Some(opened) = self.discovered(reply) {
            return Ok(opened);
        }
        let newest = Revision::NEWEST_WITH_HANDSHAKE;
        let mut opened = self.initialize(newest_listed.map_or(newest, |listed| listed.min(newest)));
        if let Err(Reply::Error(refusal)) = &opened {
            // A slow server answers the probe after all, and then refuses the handshake.
            let late = self.wait(probe, Instant::now());
            if let Some(opened) = self.discovered(late) {
                return Ok(opened);
            }
            let named = |revision: &&Revision| refusal.root().raw().contains(revision.name());
            if let Some(&older) = Revision::ALL[..Revision::NEWEST_WITH_HANDSHAKE as usize]
                .iter()
                .rfind(named)
            {
                opened = self.initialize(older);
            }
        }
        opened
    }

    fn discovered(&mut self, reply: Reply) -> Option<Opened> {
        let version = Revision::NEWEST.name().to_owned();
        let opened = match reply {
            Reply::Result(result)
                if result
                    .root()
                    .texts_at("supportedVersions")
                    .contains(&version) =>
            {
                Some(Opened { version, result })
            }
            _ => None,
        };
        self.is_modern = opened.is_some();
        opened
    }

    pub fn ask_to_initialize(&mut self, revision: Revision) -> u64 {
        self.ask(
            mcp::INITIALIZE,
            json!({"protocolVersion": revision.name(), "capabilities": {}, "clientInfo": identity()}),
        )
    }

    pub fn initialize(&mut self, revision: Revision) -> Result<Opened, Reply> {
        let id = self.ask_to_initialize(revision);
        match self.wait(id, Instant::now() + self.timeout) {
            Reply::Result(result) => {
                self.send(&json!({"jsonrpc": "2.0", "method": mcp::INITIALIZED}));
                Ok(Opened {
                    version: result
                        .root()
                        .text_at("protocolVersion")
                        .unwrap_or_default()
                        .into_owned(),
                    result,
                })
            }
            other => Err(other),
        }
    }

    /// A call that times out is given up in the capture.
    pub fn call(&mut self, method: &str, params: Value) -> Reply {
        let id = self.ask(method, params);
        let reply = self.wait(id, Instant::now() + self.timeout);
        if matches!(reply, Reply::TimedOut) {
            self.client.give_up();
        }
        reply
    }

    fn ask(&mut self, method: &str, mut params: Value) -> u64 {
        self.sent += 1;
        if self.is_modern {
            params["_meta"][mcp::META_VERSION] = Revision::NEWEST.name().into();
            params["_meta"][mcp::META_CLIENT] = identity();
            params["_meta"][mcp::META_CAPABILITIES] = json!({});
        }
        self.send(&json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}));
        self.sent
    }

    fn send(&mut self, message: &Value) {
        self.client.send(message.to_string().into_bytes(), 0);
    }

    pub fn wait(&mut self, id: u64, deadline: Instant) -> Reply {
        loop {
            if let Some(reply) = self.replies.remove(&id.to_string()) {
                return reply;
            }
            match self.client.receive(deadline) {
                Received::Message(json, _) => self.take(json.root()),
                Received::ExchangeEnded(id) => _ = self.replies.entry(id).or_insert(Reply::Gone),
                Received::Closed => return Reply::Gone,
                Received::TimedOut => return Reply::TimedOut,
            }
            if Instant::now() > deadline + Duration::from_millis(100) {
                return self
                    .replies
                    .remove(&id.to_string())
                    .unwrap_or(Reply::TimedOut);
            }
        }
    }

    /// Whether the last request, which timed out, has been answered since.
    pub fn has_answered_late(&mut self) -> bool {
        matches!(
            self.wait(self.sent, Instant::now()),
            Reply::Result(_) | Reply::Error(_)
        )
    }

    fn take(&mut self, message: Node) {
        let envelope = Envelope::of(message);
        let Some(id) = envelope.usable_id() else {
            return;
        };
        if !envelope.is_response() {
            // An echo of our own request is not answered, or it would come back for ever.
            if !envelope
                .method_name()
                .is_some_and(|method| mcp::is_foreign(&method, crate::protocol::Side::Server))
            {
                self.client.send(jsonrpc::default_answer(&envelope), 0);
            }
            return;
        }
        let copy = |node: Option<Node>| Json::parse(node?.raw());
        let reply = copy(envelope.failure())
            .map(Reply::Error)
            .or(copy(envelope.result).map(Reply::Result));
        self.replies.insert(
            jsonrpc::canonical_id(id).trim_matches('"').to_owned(),
            reply.unwrap_or(Reply::Gone),
        );
    }
}
