//! The old HTTP+SSE transport: a GET carries all that the server sends, and names the address for
//! all that we send.

use std::sync::Arc;
use std::time::Duration;

use hyper::{HeaderMap, Method, StatusCode, Uri};

use super::Server;
use super::body::Body;
use super::exchange::stream_headers;
use crate::live::transport::{Received, SessionNumber};
use crate::protocol::url::{is_same_origin, resolve};

/// The endpoint is the stream's first event, which a server sends unasked.
const ENDPOINT_PATIENCE: Duration = Duration::from_secs(10);

/// Whether an `initialize` that was turned away like this may have met a server of the old
/// transport. `speaks_json_rpc` says that the refusal's body held a message.
pub fn may_be_legacy(status: StatusCode, speaks_json_rpc: bool) -> bool {
    match status {
        StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => true,
        StatusCode::BAD_REQUEST => !speaks_json_rpc,
        _ => false,
    }
}

impl Server {
    /// Opens the session's stream, and returns the endpoint that it announces.
    pub(super) async fn open_legacy_stream(
        self: &Arc<Self>,
        session: SessionNumber,
    ) -> Option<Uri> {
        let asked = self.request(
            Method::GET,
            self.upstream.url.clone(),
            stream_headers(HeaderMap::new()),
            Vec::new(),
        );
        let (url, response) = tokio::time::timeout(ENDPOINT_PATIENCE, asked).await.ok()?;
        let mut body = Body::of(response);
        let announced = tokio::time::timeout(ENDPOINT_PATIENCE, body.read_endpoint())
            .await
            .ok()??;
        // As in the official clients, the stream may not send our messages to another origin.
        let endpoint =
            resolve(&url, announced.trim()).filter(|endpoint| is_same_origin(endpoint, &url))?;
        self.learned().endpoints.insert(session, endpoint.clone());
        let server = self.clone();
        tokio::spawn(async move {
            while let Some(messages) = body.next_messages().await {
                for message in messages {
                    server.deliver(message, session, &HeaderMap::new());
                }
            }
            // A session ends with its stream, and the transport closes with its last session.
            server.learned().endpoints.remove(&session);
            if server.learned().endpoints.is_empty() {
                _ = server.deliver.send(Received::Closed);
            }
        });
        Some(endpoint)
    }
}
