//! HAR 1.2, with an entry for each call. A call over stdio gets a made-up address and status.

use std::io::Write;

use anyhow::Result;
use chrono::SecondsFormat;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::analysis::Loaded;
use crate::capture::Headers;
use crate::session::{CallId, Status};

const IN_PATHS: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'_').remove(b'-').remove(b'.');

pub fn write(loaded: &Loaded, out: &mut dyn Write) -> Result<()> {
    let (session, mut messages) = (&loaded.session, loaded.messages());
    let heads = messages.heads();
    let pairs = |headers: Option<&Headers>| -> Vec<Value> {
        headers
            .iter()
            .flat_map(|headers| &headers.0)
            .map(|(name, value)| json!({"name": name, "value": value}))
            .collect()
    };
    let entry = |id: CallId| {
        let (call, request) = (session.call(id), session.request(id));
        let (sent, received) = (
            messages.text(call.request)?,
            call.response.map(|event| messages.text(event)).transpose()?.unwrap_or_default(),
        );
        let exchange = heads.get(&request.conn);
        let answer = exchange.and_then(|(_, answer)| answer.as_ref());
        let path = format!("{}/{}", session.header.title(), session.title(id).replacen(' ', "/", 1));
        let url = session
            .header
            .url
            .as_ref()
            .map(|url| url.replace('[', "%5B").replace(']', "%5D"))
            .filter(|_| exchange.is_some());
        let status = match session.status(id) {
            Status::Ok => 200,
            Status::Error => 500,
            _ => 0,
        };
        let time = session.latency(id).unwrap_or(0) as f64 / 1e3;
        Ok(json!({
            "startedDateTime": session.wall(request.t).to_rfc3339_opts(SecondsFormat::Millis, true),
            "time": time,
            "request": {
                "method": "POST",
                "url": url.unwrap_or_else(|| format!("http://stdio.invalid/{}", utf8_percent_encode(&path, IN_PATHS))),
                "httpVersion": "HTTP/1.1",
                "cookies": [],
                "headers": pairs(exchange.map(|(head, _)| &head.headers)),
                "queryString": [],
                "headersSize": -1,
                "bodySize": sent.len(),
                "postData": {"mimeType": "application/json", "text": sent},
            },
            "response": {
                "status": answer.map_or(status, |head| head.status),
                "statusText": session.status(id).name(),
                "httpVersion": "HTTP/1.1",
                "cookies": [],
                "headers": pairs(answer.map(|head| &head.headers)),
                "redirectURL": "",
                "headersSize": -1,
                "bodySize": received.len(),
                "content": {"size": received.len(), "mimeType": "application/json", "text": received},
            },
            "cache": {},
            "timings": {"send": 0, "wait": time, "receive": 0},
            "comment": format!("{} from the {}", session.describe_call(id), call.side),
        }))
    };
    let creator = json!({"name": "Tapline", "version": env!("CARGO_PKG_VERSION")});
    let document =
        json!({"log": {"version": "1.2", "creator": creator, "comment": loaded.report.summary, "entries": "…"}});
    super::write_with_array(out, &document, (0..session.calls.len() as CallId).map(entry))
}
