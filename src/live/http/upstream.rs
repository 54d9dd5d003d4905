//! Forwards one exchange to the target, and records both halves.

use std::collections::HashMap;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::Result;
use http_body_util::{BodyExt, Full};
use hyper::header::{CONNECTION, CONTENT_TYPE, HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Request, Response, StatusCode, Uri};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};

use super::connector::{self, Connector};
use super::tap::{AnyBody, Ending, Tap};
use super::{decode, route};
use crate::capture::{
    Channel, Headers, Observation, Phase, Recorder, RequestHead, ResponseHead, Stream,
};
use crate::protocol::mcp::SESSION_HEADER;
use crate::protocol::sse::BodyFramer;
use crate::protocol::url::is_same_origin;
use crate::redact::Redactor;

/// Headers that describe one connection, and so stop at a proxy.
const HOP_BY_HOP: [&str; 8] = [
    "connection",
    "keep-alive",
    "proxy-connection",
    "proxy-authorization",
    "te",
    "transfer-encoding",
    "upgrade",
    "expect",
];
/// Shorter than servers keep an idle connection, so that none is reused as it closes.
const IDLE: Duration = Duration::from_secs(1);

pub struct Upstream {
    pub url: Uri,
    pub recorder: Arc<Recorder>,
    client: Client<Connector, Tap>,
    /// For a redirect from http to https. It is made only then, since loading the certificates takes time.
    other_client: OnceLock<Option<Client<Connector, Tap>>>,
    exchanges: AtomicU32,
    /// The first exchange of each session, by its id or by the address that an HTTP+SSE server gave it.
    sessions: Arc<Mutex<HashMap<Vec<u8>, u32>>>,
    redactor: Mutex<Redactor>,
}

impl Upstream {
    pub fn new(url: Uri, recorder: Arc<Recorder>) -> Result<Self> {
        let client = client_for(&url)?;
        Ok(Self {
            url,
            recorder,
            client,
            other_client: OnceLock::new(),
            exchanges: 0.into(),
            sessions: Arc::default(),
            redactor: Mutex::default(),
        })
    }

    pub fn exchanges(&self) -> u32 {
        self.exchanges.load(Relaxed)
    }

    /// Answers 403 and forwards nothing.
    pub fn refuse(&self, request: &Parts, reason: String) -> Response<AnyBody> {
        self.begin(request, path_of(&request.uri)).fail(
            Stream::Client,
            Phase::Admission,
            reason.clone(),
        );
        own_response(StatusCode::FORBIDDEN, &reason)
    }

    /// Whatever address the request names, it goes to the target's host.
    pub async fn forward(&self, mut request: Parts, body: AnyBody) -> Response<AnyBody> {
        let mut address = self.url.clone().into_parts();
        address.path_and_query = request
            .uri
            .path_and_query()
            .cloned()
            .or(address.path_and_query);
        request.uri = Uri::from_parts(address).unwrap_or_else(|_| self.url.clone());
        self.send(request, body).await
    }

    /// Sends a request to the URL that it names.
    pub async fn send(&self, mut request: Parts, body: AnyBody) -> Response<AnyBody> {
        let url = request.uri.clone();
        let shown = if is_same_origin(&url, &self.url) {
            path_of(&url)
        } else {
            url.to_string()
        };
        let mut ending = self.begin(&request, shown);
        let upload = Ending {
            recorder: self.recorder.clone(),
            channel: ending.channel,
            is_open: false,
        };
        let mut body = Tap::new(body, &request.headers, Stream::Client, upload);
        body.read_ahead().await;

        request.version = hyper::Version::HTTP_11;
        request.headers.remove(HOST);
        remove_hop_by_hop(&mut request.headers);
        decode::accept_only_readable(&mut request.headers);
        // Through a tunnel, the credentials go with the tunnel and never to the target.
        if url.scheme_str() == Some("http")
            && let Some(credentials) =
                route::proxy_for(&url).and_then(|proxy| proxy.basic_auth().cloned())
        {
            request.headers.insert(PROXY_AUTHORIZATION, credentials);
        }
        let is_get = request.method == hyper::Method::GET;

        let (mut head, body) = match self
            .client(&url)
            .request(Request::from_parts(request, body))
            .await
        {
            Ok(response) => response.into_parts(),
            Err(error) => {
                let during = match error.is_connect() {
                    true if connector::is_tls_failure(&error) => Phase::Tls,
                    true => Phase::Connect,
                    false => Phase::Transfer,
                };
                let cause = connector::root_cause(&error);
                ending.fail(Stream::Server, during, cause.clone());
                return own_response(
                    StatusCode::BAD_GATEWAY,
                    &format!("no answer from the target: {cause}"),
                );
            }
        };
        let session = ending.channel.session.or(ending.channel.conn).unwrap_or(0);
        if let Some(id) = head.headers.get(SESSION_HEADER) {
            self.sessions
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(id.as_bytes().to_vec())
                .or_insert(session);
        }
        let headers = self.masked(&head.headers);
        let may_announce = is_get && headers.media_type() == "text/event-stream";
        ending.record(
            Stream::Server,
            &Observation::HttpResponse(ResponseHead {
                status: head.status.as_u16(),
                headers,
            }),
        );
        remove_hop_by_hop(&mut head.headers);
        head.version = hyper::Version::HTTP_11;
        let body = body.map_err(Into::into).boxed_unsync();
        let body = if may_announce {
            self.learn_endpoint(body, url, session)
        } else {
            body
        };
        let body = Tap::new(body, &head.headers, Stream::Server, ending);
        Response::from_parts(head, body.boxed_unsync())
    }

    fn client(&self, url: &Uri) -> &Client<Connector, Tap> {
        if url.scheme() == self.url.scheme() {
            return &self.client;
        }
        self.other_client
            .get_or_init(|| client_for(url).ok())
            .as_ref()
            .unwrap_or(&self.client)
    }

    /// Records a request's head, with `path` as its address.
    fn begin(&self, request: &Parts, mut path: String) -> Ending {
        let conn = self.exchanges.fetch_add(1, Relaxed) + 1;
        let mut sessions = self.sessions.lock().unwrap_or_else(PoisonError::into_inner);
        let session = match request.headers.get(SESSION_HEADER) {
            Some(id) => Some(*sessions.entry(id.as_bytes().to_vec()).or_insert(conn)),
            None if request.method == hyper::Method::POST => {
                sessions.get(path_of(&request.uri).as_bytes()).copied()
            }
            None => None,
        };
        self.redactor
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .mask_text(&mut path);
        let head = RequestHead {
            method: request.method.to_string(),
            path,
            headers: self.masked(&request.headers),
        };
        let channel = Channel {
            from: None,
            conn: Some(conn),
            session,
        };
        let ending = Ending {
            recorder: self.recorder.clone(),
            channel,
            is_open: true,
        };
        ending.record(Stream::Client, &Observation::HttpRequest(head));
        ending
    }

    /// An HTTP+SSE server names its session by the address that its first event announces.
    fn learn_endpoint(&self, body: AnyBody, url: Uri, session: u32) -> AnyBody {
        let (sessions, mut framer) = (self.sessions.clone(), Some(BodyFramer::new(true)));
        let watch = move |frame: &hyper::body::Frame<bytes::Bytes>| {
            let (Some(reader), Some(data)) = (&mut framer, frame.data_ref()) else {
                return;
            };
            reader.push(data, &mut |_: crate::protocol::framing::Frame| {});
            if let Some(endpoint) = reader
                .endpoint
                .as_ref()
                .and_then(|endpoint| crate::protocol::url::resolve(&url, endpoint.trim()))
            {
                sessions
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .insert(path_of(&endpoint).into(), session);
            }
            framer.take_if(|reader| reader.endpoint.is_some() || reader.position() > 4096);
        };
        body.inspect_frame(watch).boxed_unsync()
    }

    fn masked(&self, headers: &HeaderMap) -> Headers {
        let mut redactor = self.redactor.lock().unwrap_or_else(PoisonError::into_inner);
        let masked = headers.iter().map(|(name, value)| {
            let mut value = String::from_utf8_lossy(value.as_bytes()).into_owned();
            // A session's id is what its faults are about. An export masks it.
            if name != SESSION_HEADER {
                redactor.mask_header(name.as_str(), &mut value);
            }
            (name.to_string(), value)
        });
        Headers(masked.collect())
    }
}

fn client_for(url: &Uri) -> Result<Client<Connector, Tap>> {
    let mut builder = Client::builder(TokioExecutor::new());
    builder
        .pool_idle_timeout(IDLE)
        .pool_timer(TokioTimer::new())
        .http1_preserve_header_case(true);
    Ok(builder.build(connector::to(url)?))
}

/// With its query.
fn path_of(url: &Uri) -> String {
    url.path_and_query()
        .map_or("/", |path| path.as_str())
        .to_owned()
}

fn remove_hop_by_hop(headers: &mut HeaderMap) {
    let listed = headers
        .get_all(CONNECTION)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .collect::<Vec<_>>()
        .join(",");
    for name in listed.split(',').map(str::trim).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
}

fn own_response(status: StatusCode, reason: &str) -> Response<AnyBody> {
    let mut response = Response::new(
        Full::from(format!("tapline: {reason}\n"))
            .map_err(Into::into)
            .boxed_unsync(),
    );
    *response.status_mut() = status;
    response.headers_mut().insert(
        CONTENT_TYPE,
        HeaderValue::from_static("text/plain; charset=utf-8"),
    );
    response
}
