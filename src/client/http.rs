//! A Streamable HTTP server, reached through the same forwarding that the proxy uses.

use std::collections::HashMap;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use base64::prelude::*;
use http_body_util::{BodyExt, Full};
use hyper::{HeaderMap, Method, Request, Uri};
use tokio::sync::{mpsc, oneshot};
use tokio::task::AbortHandle;

use super::Received;
use crate::capture::Recorder;
use crate::http::{Upstream, add_header};
use crate::protocol::framing::Frame;
use crate::protocol::json::{Json, Node};
use crate::protocol::jsonrpc::{self, Envelope};
use crate::protocol::mcp;
use crate::protocol::sse::BodyFramer;

/// How long a message that needs no answer may hold up the next.
const ACCEPTANCE: Duration = Duration::from_secs(2);

pub struct Link {
    outbox: Option<mpsc::UnboundedSender<(Vec<u8>, u32)>>,
    worker: Option<std::thread::JoinHandle<()>>,
}

struct Shared {
    upstream: Upstream,
    headers: HeaderMap,
    deliver: Sender<Received>,
    learned: Mutex<Learned>,
}

#[derive(Default)]
struct Learned {
    /// What each session's handshake says to send with every later request.
    sessions: HashMap<u32, HeaderMap>,
    /// For each tool, the arguments that its schema asks to have repeated in headers.
    mirrored: HashMap<String, Vec<(Vec<String>, String)>>,
}

impl Link {
    pub fn start(url: Uri, headers: HeaderMap, recorder: &Arc<Recorder>, deliver: Sender<Received>) -> Result<Self> {
        let upstream = Upstream::new(url, recorder.clone())?;
        let shared = Arc::new(Shared { upstream, headers, deliver, learned: Mutex::default() });
        let (runtime, (outbox, messages)) = (crate::http::runtime()?, mpsc::unbounded_channel());
        let worker = std::thread::spawn(move || {
            runtime.block_on(shared.send_all(messages));
            runtime.shutdown_background();
        });
        Ok(Self { outbox: Some(outbox), worker: Some(worker) })
    }

    pub fn send(&self, message: Vec<u8>, session: u32) {
        _ = self.outbox.as_ref().map(|outbox| outbox.send((message, session)));
    }

    pub fn leave(&mut self) {
        self.outbox = None;
        _ = self.worker.take().map(std::thread::JoinHandle::join);
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.leave();
    }
}

impl Shared {
    fn learned(&self) -> MutexGuard<'_, Learned> {
        self.learned.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn send_all(self: Arc<Self>, mut messages: mpsc::UnboundedReceiver<(Vec<u8>, u32)>) {
        // In the era with no handshake, a call is cancelled by hanging up.
        let mut cancellable: HashMap<String, AbortHandle> = HashMap::new();
        while let Some((message, session)) = messages.recv().await {
            let Some(json) = Json::parse(String::from_utf8_lossy(&message)) else { continue };
            let envelope = Envelope::of(json.root());
            let method = envelope.method_name().unwrap_or_default();
            let cancelled = envelope.param("requestId").filter(|_| method == mcp::CANCELLED);
            if let Some(call) = cancelled.and_then(|id| cancellable.remove(&*jsonrpc::canonical_id(id))) {
                call.abort();
                continue;
            }
            let id = envelope.id.filter(|_| !envelope.is_response()).map(|id| jsonrpc::canonical_id(id).into_owned());
            let (answered, accepted) = oneshot::channel();
            let post =
                self.clone().exchange(Method::POST, self.headers_for(&envelope, session), message, session, answered);
            let (deliver, ended) = (self.deliver.clone(), id.clone());
            let call = tokio::spawn(async move {
                post.await;
                _ = ended.map(|id| deliver.send(Received::ExchangeEnded(id)));
            });
            match id {
                Some(id) if envelope.meta(mcp::META_VERSION).is_some() => {
                    _ = cancellable.insert(id, call.abort_handle())
                }
                Some(_) => {}
                None => _ = tokio::time::timeout(ACCEPTANCE, accepted).await,
            }
            if method == mcp::INITIALIZED {
                self.send_bare(Method::GET, session).await;
            }
        }
        let sessions: Vec<u32> = self.learned().sessions.keys().copied().collect();
        for session in sessions {
            self.send_bare(Method::DELETE, session).await;
        }
    }

    /// Opens a session's stream, or ends the session.
    async fn send_bare(self: &Arc<Self>, method: Method, session: u32) {
        let headers = self.learned().sessions.get(&session).cloned();
        if let Some(headers) = headers.filter(|headers| headers.contains_key(mcp::SESSION_HEADER)) {
            let (answered, accepted) = oneshot::channel();
            let patience = if method == Method::GET { ACCEPTANCE / 10 } else { ACCEPTANCE };
            tokio::spawn(self.clone().exchange(method, headers, Vec::new(), session, answered));
            _ = tokio::time::timeout(patience, accepted).await;
        }
    }

    fn headers_for(&self, envelope: &Envelope, session: u32) -> HeaderMap {
        let (learned, method) = (self.learned(), envelope.method_name().unwrap_or_default());
        let mut headers =
            learned.sessions.get(&session).filter(|_| method != mcp::INITIALIZE).cloned().unwrap_or_default();
        _ = add_header(&mut headers, "content-type", "application/json");
        let Some(version) = envelope.meta(mcp::META_VERSION).and_then(Node::as_str) else { return headers };
        headers.remove("mcp-protocol-version");
        let mut add = |name: &str, value: &str| _ = add_header(&mut headers, name, &header_text(value));
        add("mcp-protocol-version", &version);
        add("mcp-method", &method);
        let subject = mcp::subject_key(&method).or(method.starts_with("tasks/").then_some("taskId"));
        if let Some(subject) = subject.and_then(|key| envelope.param(key)?.as_str()) {
            add("mcp-name", &subject);
            for (path, name) in
                learned.mirrored.get(&*subject).filter(|_| method == mcp::CALL_TOOL).into_iter().flatten()
            {
                let value =
                    envelope.param("arguments").and_then(|all| path.iter().try_fold(all, |node, key| node.get(key)));
                if let Some(value) = value.filter(|value| value.raw() != "null") {
                    add(&format!("mcp-param-{name}"), &value.as_str().unwrap_or(value.raw().into()));
                }
            }
        }
        headers
    }

    async fn exchange(
        self: Arc<Self>,
        method: Method,
        headers: HeaderMap,
        body: Vec<u8>,
        session: u32,
        answered: oneshot::Sender<()>,
    ) {
        let (mut request, ()) = Request::new(()).into_parts();
        (request.method, request.uri, request.headers) = (method, self.upstream.url.clone(), headers);
        _ = add_header(&mut request.headers, "accept", "application/json, text/event-stream");
        request.headers.extend(self.headers.clone());
        let id =
            Json::parse(String::from_utf8_lossy(&body)).and_then(|json| Some(json.root().get("id")?.raw().to_owned()));
        let response = self.upstream.forward(request, Full::from(body).map_err(Into::into).boxed_unsync()).await;
        _ = answered.send(());
        let (head, mut body) = response.into_parts();
        let is_stream =
            head.headers.get("content-type").is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        let mut framer = BodyFramer::new(is_stream);
        let mut sink = |frame: Frame| {
            for json in frame.messages() {
                self.learned().note(json.root(), session, &head.headers);
                // A refusal belongs to its exchange, whatever id the server gave it.
                let refusal = json.root().get("error").filter(|_| !head.status.is_success()).zip(id.as_ref());
                let readdressed =
                    refusal.and_then(|(error, id)| Json::parse(format!(r#"{{"id":{id},"error":{}}}"#, error.raw())));
                _ = self.deliver.send(Received::Message(readdressed.unwrap_or(json), session));
            }
        };
        while let Some(Ok(frame)) = body.frame().await {
            framer.push(frame.data_ref().map_or(&[], |data| data), &mut sink);
        }
        framer.finish(&mut sink);
    }
}

impl Learned {
    fn note(&mut self, message: Node, session: u32, response: &HeaderMap) {
        let Some(result) = message.get("result") else { return };
        if let Some(version) = result.text_at("protocolVersion") {
            let mut headers = HeaderMap::new();
            _ = add_header(&mut headers, "mcp-protocol-version", &version);
            _ = response.get(mcp::SESSION_HEADER).map(|id| headers.insert(mcp::SESSION_HEADER, id.clone()));
            self.sessions.insert(session, headers);
        }
        for tool in result.get("tools").into_iter().flat_map(Node::items) {
            let (mut pending, mut mirrored) =
                (Vec::from_iter(tool.get("inputSchema").map(|schema| (Vec::new(), schema))), Vec::new());
            while let Some((path, schema)) = pending.pop() {
                let properties =
                    schema.get("properties").filter(|_| path.len() < 16).into_iter().flat_map(Node::members);
                pending.extend(
                    properties
                        .filter_map(|(key, value)| Some(([&path[..], &[key.as_str()?.into_owned()]].concat(), value))),
                );
                mirrored.extend(schema.text_at("x-mcp-header").map(|name| (path, name.into_owned())));
            }
            self.mirrored.extend(tool.text_at("name").map(|name| (name.into_owned(), mirrored)));
        }
    }
}

/// A value as MCP puts it in a header: in base64 unless it is plain ASCII.
fn header_text(value: &str) -> String {
    let is_plain = value.bytes().all(|byte| (0x20..0x7f).contains(&byte))
        && value.trim() == value
        && !value.starts_with("=?base64?");
    if is_plain { value.to_owned() } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(value)) }
}
