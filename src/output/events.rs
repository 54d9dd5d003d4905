//! The timeline as text and as `show --format json`.

use std::io::Write;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use lazy_regex::regex;
use serde::Serialize;
use serde_json::value::RawValue;

use super::style::{self, FAINT, STRONG};
use crate::analysis::rules::{Report, Severity};
use crate::analysis::session::{Event, EventId, Kind, Session, Status};
use crate::base::text::{self};
use crate::capture::{Observation, Payloads, Stream};
use crate::protocol::framing::Damage;

/// How much of a payload is read for a preview.
pub const PREVIEW_BYTES: usize = 600;

pub fn arrow(event: &Event) -> &'static str {
    match (event.from, event.kind) {
        (Some(Stream::Client), _) => "→",
        (Some(Stream::Server), _) => "←",
        _ => "·",
    }
}

/// What stands in a row's first column of words.
pub fn title(session: &Session, event: &Event) -> String {
    text::printable(match (session.own_call(event), event.kind) {
        (Some(call), _) => session.title(call),
        (None, Kind::Response) => "response".to_owned(),
        (None, Kind::Body) => "body".to_owned(),
        (None, Kind::Stray | Kind::Stderr) => event.kind.name().to_owned(),
        (None, _) => session.names[event.method].to_owned(),
    })
}

/// The start of a payload on one line, without the envelope that the other columns show.
pub fn preview(event: &Event, start: &[u8], limit: usize) -> String {
    if !event.is_message() {
        return match event.kind {
            Kind::Stderr if start.contains(&0x1b) => text::clip(
                text::uncoloured(&String::from_utf8_lossy(start)).trim_end(),
                limit,
            ),
            Kind::Stray if start.trim_ascii().is_empty() => text::clip(start, limit),
            _ => text::clip(start.trim_ascii_end(), limit),
        };
    }
    let mut message = event.text(start);
    if event.damage.has(Damage::SPLIT) {
        message = message.split_whitespace().collect::<Vec<_>>().join(" ");
    }
    let Some(body) = regex!(r#""(params|result|error)"\s*:\s*"#).find(&message) else {
        return String::new();
    };
    let envelope_end = regex!(r#"(,\s*"(jsonrpc|id|method)"\s*:\s*[^,{}]+)*\s*\}\s*$"#);
    let body = &message[body.end()..];
    text::clip(
        if start.len() == event.place.len as usize {
            envelope_end.replace(body, "")
        } else {
            body.into()
        }
        .as_bytes(),
        limit,
    )
}

/// A call's status, where a row should show it: on the response, or on a request that has none.
pub fn status(session: &Session, event: &Event) -> Option<Status> {
    let call = session.own_call(event)?;
    (event.kind == Kind::Response || session.call(call).response.is_none())
        .then(|| session.status(call))
}

pub fn write_text(
    out: &mut impl Write,
    session: &Session,
    report: &Report,
    id: EventId,
    payloads: &mut Payloads,
) -> Result<()> {
    let event = session.event(id);
    write!(
        out,
        "{FAINT}{:>5} {:>9.3}{FAINT:#} {} ",
        id + 1,
        event.t as f64 / 1e6,
        arrow(event)
    )?;
    let shown = preview(
        event,
        &payloads.read(event.place, PREVIEW_BYTES)?,
        if event.is_message() { 80 } else { 200 },
    );
    match event.kind {
        Kind::Process => write!(out, "{FAINT}{}{FAINT:#}", title(session, event))?,
        Kind::Stray | Kind::Stderr | Kind::Body => {
            write!(out, "{FAINT}{}{FAINT:#} {shown}", title(session, event))?
        }
        _ => {
            let call = session
                .own_call(event)
                .filter(|_| event.kind == Kind::Response);
            let latency = call
                .and_then(|call| session.latency(call))
                .map(text::duration)
                .unwrap_or_default();
            let (id, status) = (
                text::clip(session.id(event).unwrap_or(""), 24),
                status(session, event).filter(|_| session.ended || call.is_some()),
            );
            let style = style::of(status.filter(|&status| status != Status::Ok).map(|status| {
                if status >= Status::Error {
                    Severity::Error
                } else {
                    Severity::Warning
                }
            }));
            write!(
                out,
                "{STRONG}{:<34}{STRONG:#} {id:>4} {latency:>8} {style}{:<9}{style:#} {FAINT}{shown}{FAINT:#}",
                title(session, event),
                status.map_or("", Status::name)
            )?;
        }
    }
    for finding in report
        .at(id)
        .filter(|finding| finding.severity > Severity::Info)
    {
        let style = style::of(Some(finding.severity));
        write!(out, "  {style}[{}]{style:#}", finding.rule.id)?;
    }
    Ok(writeln!(out)?)
}

#[derive(Default, Serialize)]
struct Line<'a> {
    n: u32,
    line: u32,
    t: u64,
    from: Option<Stream>,
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    conn: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pair: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    latency_us: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<&'static str>,
    /// The `n` of the request that began the operation, where that is another call's.
    #[serde(skip_serializing_if = "Option::is_none")]
    operation: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rules: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
    #[serde(flatten)]
    observation: Option<Observation>,
}

pub fn write_json(
    out: &mut impl Write,
    session: &Session,
    report: &Report,
    id: EventId,
    payloads: &mut Payloads,
) -> Result<()> {
    let event = session.event(id);
    let (call, bytes) = (
        session.own_call(event),
        payloads.read(event.place, usize::MAX)?,
    );
    let operation = event
        .call
        .map(|call| session.call(call).operation)
        .filter(|&operation| Some(operation) != call);
    let mut line = Line {
        n: id + 1,
        line: event.line,
        t: event.t,
        from: event.from,
        kind: event.kind.name(),
        conn: Some(event.conn).filter(|_| session.header.is_http()),
        method: Some(&session.names[event.method])
            .filter(|method| event.is_message() && !method.is_empty()),
        id: session
            .id(event)
            .and_then(|id| serde_json::from_str(id).ok()),
        pair: session.pair(event).map(|pair| pair + 1),
        latency_us: call.and_then(|call| session.latency(call)),
        status: call.map(|call| session.status(call).name()),
        operation: operation.map(|operation| session.call(operation).request + 1),
        rules: report.at(id).map(|finding| finding.rule.id).collect(),
        ..Line::default()
    };
    line.rules.dedup();
    if event.is_message() {
        line.message = RawValue::from_string(event.text(&bytes).replace(['\r', '\n'], "")).ok();
    }
    match String::from_utf8(bytes) {
        _ if event.kind == Kind::Process => {
            (line.text, line.observation) = (
                Some(title(session, event)),
                payloads.observation(event.place),
            )
        }
        Ok(text) => line.text = line.message.is_none().then_some(text),
        Err(error) => line.base64 = Some(BASE64_STANDARD.encode(error.as_bytes())),
    }
    writeln!(
        out,
        "{}",
        text::json_for_terminal(&serde_json::to_string(&line)?)
    )?;
    Ok(())
}
