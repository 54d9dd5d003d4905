//! One event as a line of `tapline show`.

use std::io::{self, Write};

use anstyle::Style;
use anyhow::Result;

use super::{PREVIEW_BYTES, arrow, preview, status, title};
use crate::analysis::rules::Severity;
use crate::analysis::session::{Event, EventId, Kind, Session, Status};
use crate::analysis::verdict::Report;
use crate::base::text;
use crate::capture::Payloads;
use crate::output::style::{self, BAD, DOUBTFUL, FAINT, GOOD, STRONG};

/// How much of a message's body is shown, in bytes.
const MESSAGE_WIDTH: usize = 80;
/// How much of any other payload is shown. It has the room of a message's columns as well.
const TEXT_WIDTH: usize = 200;
/// How much of a request's id is shown.
const ID_WIDTH: usize = 24;

/// Writes the event's number, time and content, and the rules that found fault with it.
pub fn write_text(
    out: &mut impl Write,
    session: &Session,
    report: &Report,
    id: EventId,
    payloads: &mut Payloads,
) -> Result<()> {
    let event = session.event(id);
    let number = id + 1;
    let seconds = event.t as f64 / text::SECOND as f64;
    let arrow = arrow(event);
    write!(out, "{FAINT}{number:>5} {seconds:>9.3}{FAINT:#} {arrow} ")?;

    let start = payloads.read(event.place, PREVIEW_BYTES)?;
    match event.kind {
        Kind::Process => write!(out, "{FAINT}{}{FAINT:#}", title(session, event))?,
        Kind::Stray | Kind::Stderr | Kind::Body => {
            let preview = preview(event, &start, TEXT_WIDTH);
            write!(out, "{FAINT}{}{FAINT:#} {preview}", title(session, event))?;
        }
        Kind::Request | Kind::Response | Kind::Notification => {
            write_message(out, session, event, &start)?;
        }
    }

    for finding in report.at(id) {
        if finding.severity > Severity::Info {
            let style = style::of(Some(finding.severity));
            write!(out, "  {style}[{}]{style:#}", finding.rule.id)?;
        }
    }
    Ok(writeln!(out)?)
}

/// Writes a message's columns: title, id, latency, status and the `start` of its body.
fn write_message(
    out: &mut impl Write,
    session: &Session,
    event: &Event,
    start: &[u8],
) -> io::Result<()> {
    let title = title(session, event);
    let id = text::clip(session.id(event).unwrap_or(""), ID_WIDTH);
    let latency = latency(session, event).map_or_else(String::new, text::duration);
    let status = final_status(session, event);
    let style = status.map_or(GOOD, style_of_status);
    let status = status.map_or("", Status::name);
    let preview = preview(event, start, MESSAGE_WIDTH);
    write!(
        out,
        "{STRONG}{title:<34}{STRONG:#} {id:>4} {latency:>8} {style}{status:<9}{style:#} \
         {FAINT}{preview}{FAINT:#}"
    )
}

/// How long the call took, if this event is its response.
fn latency(session: &Session, event: &Event) -> Option<u64> {
    if event.kind != Kind::Response {
        return None;
    }
    session.latency(session.own_call(event)?)
}

/// A printed line cannot be taken back, so a request shows a status only once the session is over.
fn final_status(session: &Session, event: &Event) -> Option<Status> {
    if event.kind != Kind::Response && !session.ended {
        return None;
    }
    status(session, event)
}

/// Statuses are ordered from best to worst: a pending or cancelled call is doubtful, and a failed
/// or lost one is bad.
fn style_of_status(status: Status) -> Style {
    if status == Status::Ok {
        GOOD
    } else if status >= Status::Error {
        BAD
    } else {
        DOUBTFUL
    }
}
