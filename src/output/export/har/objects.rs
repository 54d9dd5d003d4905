//! HAR's `request`, `response` and `content` objects.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::url;
use crate::capture::{RequestHead, ResponseHead};

/// The media type of a message.
pub const JSON: &str = "application/json";

/// What HAR writes for a size that is not known.
const UNKNOWN_SIZE: i64 = -1;

/// A request that sent `body` to `url`.
pub fn request(head: &RequestHead, url: &str, body: &str) -> Value {
    let media_type = head.headers.get("content-type").unwrap_or(JSON);
    json!({
        "method": head.method,
        "url": url,
        "httpVersion": "HTTP/1.1",
        "cookies": [],
        "headers": names_and_values(&head.headers.0),
        "queryString": names_and_values(&url::query_pairs(url)),
        "headersSize": UNKNOWN_SIZE,
        "bodySize": body.len(),
        "postData": {"mimeType": media_type, "text": body},
    })
}

/// A response around what [`content`] made.
pub fn response(head: &ResponseHead, status_text: &str, content: Value) -> Value {
    // The content is what a compressed body decodes to, and not what crossed the wire.
    let size_on_wire = if head.headers.get("content-encoding").is_some() {
        json!(UNKNOWN_SIZE)
    } else {
        content["size"].clone()
    };
    json!({
        "status": head.status,
        "statusText": status_text,
        "httpVersion": "HTTP/1.1",
        "cookies": [],
        "headers": names_and_values(&head.headers.0),
        "redirectURL": head.headers.get("location").unwrap_or(""),
        "headersSize": UNKNOWN_SIZE,
        "bodySize": size_on_wire,
        "content": content,
    })
}

/// A response's body, in base64 unless it is UTF-8.
pub fn content(media_type: &str, body: &[u8]) -> Value {
    let mut content = json!({"size": body.len(), "mimeType": media_type});
    if let Ok(text) = std::str::from_utf8(body) {
        content["text"] = text.into();
    } else {
        content["text"] = BASE64_STANDARD.encode(body).into();
        content["encoding"] = "base64".into();
    }
    content
}

fn names_and_values(pairs: &[(String, String)]) -> Vec<Value> {
    pairs
        .iter()
        .map(|(name, value)| json!({"name": name, "value": value}))
        .collect()
}
