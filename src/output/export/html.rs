//! One page with no script and nothing to fetch, in which all traffic is text.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anyhow::Result;
use html_escape::encode_text as escaped;

use super::{Masking, describe_masking, facts};
use crate::analysis::Loaded;
use crate::analysis::rules::{Finding, Severity};
use crate::analysis::session::{Event, EventId, Kind, Session};
use crate::analysis::verdict::Report;
use crate::base::text;
use crate::capture::Payloads;
use crate::output::{events, terminal};
use crate::protocol::json::Json;

/// Of the events after this many, only the findings' evidence is shown.
const MOST_EVENTS: usize = 10_000;
/// How much of each payload is shown.
const MOST_BYTES: usize = 64 << 10;
/// How many of a fault's events get a link.
const LINKS_PER_FAULT: usize = 10;

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">"#;
const STYLE_SHEET: &str = include_str!("../../../assets/export.css");

/// Writes the page: the report, the facts of the session, and the timeline.
pub fn write(loaded: &Loaded, masking: Masking, out: &mut dyn Write) -> Result<()> {
    let session = &loaded.session;
    write_head(out, session, &loaded.report)?;
    write_report(out, session, &loaded.report)?;
    write_facts(out, session)?;
    write_timeline(out, loaded)?;
    writeln!(out, "<footer>{}</footer>", describe_masking(masking))?;
    Ok(writeln!(out, "</html>")?)
}

fn write_head(out: &mut dyn Write, session: &Session, report: &Report) -> io::Result<()> {
    let server = session.header.title();
    let server = escaped(&server);
    writeln!(out, "{HEAD}")?;
    writeln!(
        out,
        "<title>{server}: {} · Tapline</title>",
        report.status()
    )?;
    writeln!(out, "<style>{STYLE_SHEET}</style>")
}

/// Writes the verdict, the terminal's report, and links from each fault to its evidence.
fn write_report(out: &mut dyn Write, session: &Session, report: &Report) -> io::Result<()> {
    let status = report.status();
    let summary = escaped(&report.summary);
    writeln!(
        out,
        r#"<h1><span class="{status}">{status}:</span> {summary}</h1>"#
    )?;
    let plain = terminal::plain(session, report);
    writeln!(out, "<pre>{}</pre>", escaped(&plain))?;
    for finding in report.faults() {
        write!(out, "<div>{}:", finding.rule.id)?;
        for event in linked_events(finding) {
            let number = event + 1;
            write!(out, r##" <a href="#e{number}">event {number}</a>"##)?;
        }
        writeln!(out, "</div>")?;
    }
    Ok(())
}

fn linked_events(finding: &Finding) -> impl Iterator<Item = EventId> {
    finding.events.iter().copied().take(LINKS_PER_FAULT)
}

fn write_facts(out: &mut dyn Write, session: &Session) -> io::Result<()> {
    writeln!(out, "<h2>Session</h2>\n<dl>")?;
    for (label, value) in facts(session) {
        writeln!(out, "<dt>{label}</dt><dd>{}</dd>", escaped(&value))?;
    }
    writeln!(out, "</dl>")
}

fn write_timeline(out: &mut dyn Write, loaded: &Loaded) -> Result<()> {
    let count = loaded.session.events.len();
    writeln!(out, "<h2>Timeline</h2>")?;
    if count > MOST_EVENTS {
        let note =
            format!("The first {MOST_EVENTS} of {count} events, and the findings' evidence.");
        writeln!(out, r#"<p class="note">{note}</p>"#)?;
    }

    let first_events = 0..count.min(MOST_EVENTS) as EventId;
    let later_evidence: BTreeSet<EventId> = loaded
        .report
        .faults()
        .flat_map(linked_events)
        .filter(|&event| event as usize >= MOST_EVENTS)
        .collect();
    let mut payloads = Payloads::new(&loaded.source);
    for id in first_events.chain(later_evidence) {
        write_event(out, loaded, id, &mut payloads)?;
    }
    Ok(())
}

/// Writes the event's line of the timeline, which opens to show its payload.
fn write_event(
    out: &mut dyn Write,
    loaded: &Loaded,
    id: EventId,
    payloads: &mut Payloads,
) -> Result<()> {
    let mut line = Vec::new();
    events::write_text(&mut line, &loaded.session, &loaded.report, id, payloads)?;
    let line = text::uncoloured(&String::from_utf8_lossy(&line));
    let payload = payload_text(loaded.session.event(id), payloads)?;
    let severity = loaded.report.at(id).map(|finding| finding.severity).max();
    let class = severity.map_or("", Severity::name);
    writeln!(
        out,
        r#"<details id="e{}"><summary class="{class}">{}</summary><pre>{}</pre></details>"#,
        id + 1,
        escaped(line.trim_end()),
        escaped(&payload)
    )?;
    Ok(())
}

/// The payload as printable text, with its whole size if it is cut.
fn payload_text(event: &Event, payloads: &mut Payloads) -> Result<String> {
    let bytes = payloads.read(event.place, MOST_BYTES)?;
    let mut shown = match indented_json(event, &bytes, payloads) {
        Some(json) => {
            let lines: Vec<String> = json.lines().map(text::printable).collect();
            lines.join("\n")
        }
        None => text::printable(&bytes),
    };
    if event.place.len as usize > bytes.len() {
        shown += &format!("\n… of {}", text::size(event.place.len.into()));
    }
    Ok(shown)
}

/// The JSON of a process event, or of a message whose `bytes` parse.
fn indented_json(event: &Event, bytes: &[u8], payloads: &mut Payloads) -> Option<String> {
    if event.kind == Kind::Process {
        let observation = payloads.observation(event.place)?;
        return serde_json::to_string_pretty(&observation).ok();
    }
    if !event.is_message() {
        return None;
    }
    let json = Json::parse(event.text(bytes))?;
    Some(json.root().pretty())
}
