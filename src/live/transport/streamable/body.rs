//! A response's body, read as messages.

use std::io::Write;
use std::sync::mpsc;

use http_body_util::BodyExt;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::http::response::Parts;
use hyper::{HeaderMap, Response};

use crate::live::transport::http::{AnyBody, decoder};
use crate::protocol::framing::Frame;
use crate::protocol::json::Json;
use crate::protocol::sse::BodyFramer;

/// The media type of a stream of server-sent events.
pub const EVENT_STREAM: &str = "text/event-stream";

/// Whether a response with these headers is such a stream.
pub fn is_event_stream(headers: &HeaderMap) -> bool {
    let media_type = headers
        .get(CONTENT_TYPE)
        .map_or(&[][..], HeaderValue::as_bytes);
    media_type
        .trim_ascii()
        .to_ascii_lowercase()
        .starts_with(EVENT_STREAM.as_bytes())
}

/// Decompresses and frames a body as it comes.
pub struct Body {
    /// The status and the headers.
    pub head: Parts,
    /// `None` once it has ended.
    wire: Option<AnyBody>,
    /// `None` for a body that is not compressed. It writes to `decoded`.
    decoder: Option<Box<dyn Write + Send>>,
    decoded: mpsc::Receiver<Vec<u8>>,
    /// Knows the last event's id, and the pause that the stream asked for.
    pub framer: BodyFramer,
}

impl Body {
    /// Reads nothing yet.
    pub fn of(response: Response<AnyBody>) -> Self {
        let (head, wire) = response.into_parts();
        let (sender, decoded) = mpsc::channel();
        Self {
            wire: Some(wire),
            decoder: decoder(&head.headers, move |bytes| _ = sender.send(bytes.to_vec())),
            decoded,
            framer: BodyFramer::new(is_event_stream(&head.headers)),
            head,
        }
    }

    /// The messages that the next bytes complete, or `None` after the end.
    pub async fn next_messages(&mut self) -> Option<Vec<Json>> {
        let frame = self.wire.as_mut()?.frame().await;
        let mut messages = Vec::new();
        let mut sink = |frame: Frame| messages.extend(frame.messages());
        match (frame, &mut self.decoder) {
            (Some(Ok(frame)), None) => self
                .framer
                .push(frame.data_ref().map_or(&[], |data| data), &mut sink),
            (Some(Ok(frame)), Some(decoder)) => {
                _ = decoder
                    .write_all(frame.data_ref().map_or(&[], |data| data))
                    .and_then(|()| decoder.flush());
            }
            // The body has ended or broken off. Dropping the decoder makes it write what it has
            // left.
            _ => {
                self.wire = None;
                self.decoder = None;
            }
        }
        for bytes in self.decoded.try_iter() {
            self.framer.push(&bytes, &mut sink);
        }
        if self.wire.is_none() {
            self.framer.finish(&mut sink);
        }
        Some(messages)
    }

    /// Reads to the end.
    pub async fn all_messages(mut self) -> Vec<Json> {
        let mut all = Vec::new();
        while let Some(messages) = self.next_messages().await {
            all.extend(messages);
        }
        all
    }

    /// Reads up to the `endpoint` event of the old transport, and returns the address in it.
    pub async fn read_endpoint(&mut self) -> Option<String> {
        while self.framer.endpoint.is_none() {
            self.next_messages().await?;
        }
        self.framer.endpoint.clone()
    }
}
