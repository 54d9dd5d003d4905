//! Reads the bytes of an event, or of some lines, back from their capture.

use std::sync::Arc;

use anyhow::Result;

use super::gist;
use crate::analysis::session::{Event, Kind};
use crate::base::limits;
use crate::capture::{Observation, Payloads, Place, Source};
use crate::protocol::json::Json;

/// All that an event holds.
pub struct Payload {
    /// Its bytes, up to the limit for a message. For a process event, its record as JSON.
    pub bytes: Vec<u8>,
    /// The same parsed, if it is an object or an array with something in it.
    pub json: Option<Arc<Json>>,
    /// The first line and the headers of its HTTP request or response.
    pub http_head: Option<String>,
}

impl Payload {
    /// A message that is at hand, and need not be read from a capture.
    pub fn of_message(message: Json) -> Self {
        Self {
            bytes: message.root().raw().into(),
            json: Some(message.into()),
            http_head: None,
        }
    }

    /// Bytes that are at hand, and are no message.
    pub fn of_bytes(bytes: Vec<u8>) -> Self {
        Self {
            bytes,
            json: None,
            http_head: None,
        }
    }

    /// Lines of stderr, stray lines and log messages, one under the other.
    pub fn read_lines(source: &Source, events: &[Event]) -> Result<Self> {
        let mut payloads = Payloads::new(source);
        let mut all = Vec::new();
        for event in events {
            if all.len() > limits::MESSAGE_BYTES {
                all.extend("… and more, which the Timeline has".as_bytes());
                break;
            }
            let bytes = payloads.read(event.place, limits::MESSAGE_BYTES)?;
            match event.kind {
                Kind::Notification => all.extend(describe_log(event, &bytes).as_bytes()),
                _ => all.extend(bytes),
            }
            if all.last() != Some(&b'\n') || event.place.len == 0 {
                all.push(b'\n');
            }
        }
        Ok(Self::of_bytes(all))
    }

    /// Reads and parses an event. `head` is where its HTTP head is recorded, if it has one.
    pub fn read(source: &Source, event: &Event, head: Option<Place>) -> Result<Self> {
        let mut payloads = Payloads::new(source);
        let bytes = match event.kind {
            Kind::Process => serde_json::to_vec(&payloads.observation(event.place))?,
            _ => payloads.read(event.place, limits::MESSAGE_BYTES)?,
        };
        let json = Json::parse(event.text(&bytes)).filter(|json| json.root().extent() > 1);
        let head = head.and_then(|place| payloads.observation(place));
        Ok(Self {
            bytes,
            json: json.map(Arc::new),
            http_head: head.and_then(head_as_text),
        })
    }
}

fn head_as_text(observation: Observation) -> Option<String> {
    let (mut text, headers) = match observation {
        Observation::HttpRequest(head) => (format!("{} {}", head.method, head.path), head.headers),
        Observation::HttpResponse(head) => (format!("Status {}", head.status), head.headers),
        _ => return None,
    };
    for (name, value) in &headers.0 {
        text.push_str(&format!("\n{name}: {value}"));
    }
    Some(text)
}

/// Such as `log, info: packing`.
fn describe_log(event: &Event, bytes: &[u8]) -> String {
    let message = Json::parse(event.text(bytes));
    let Some(params) = message.as_ref().and_then(|it| it.root().get("params")) else {
        return "log".to_owned();
    };
    let data = params.get("data").unwrap_or(params);
    let words = data
        .as_str()
        .unwrap_or_else(|| gist::of_value(data, usize::MAX).into());
    format!(
        "log, {}: {words}",
        params.text_at("level").unwrap_or_default()
    )
}
