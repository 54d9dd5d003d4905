//! One page with no script and nothing to fetch, in which all traffic is text.

use std::io::Write;

use anyhow::Result;
use html_escape::encode_text as escaped;

use super::Masking;
use crate::analysis::Loaded;
use crate::analysis::rules::Severity;
use crate::analysis::session::Kind;
use crate::base::text;
use crate::capture::Payloads;
use crate::output::{events, terminal};

const MOST_EVENTS: usize = 10_000;
const MOST_BYTES: usize = 64 << 10;
const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">"#;

pub fn write(
    Loaded {
        source,
        session,
        report,
    }: &Loaded,
    masking: Masking,
    out: &mut dyn Write,
) -> Result<()> {
    let (status, style) = (report.status(), include_str!("../../../assets/export.css"));
    writeln!(
        out,
        "{HEAD}\n<title>{}: {status} · Tapline</title>\n<style>{style}</style>",
        escaped(&session.header.title())
    )?;
    writeln!(
        out,
        r#"<h1><span class="{status}">{status}:</span> {}</h1>"#,
        escaped(&report.summary)
    )?;
    writeln!(
        out,
        "<pre>{}</pre>",
        escaped(&terminal::plain(session, report))
    )?;
    for finding in report.faults() {
        let links: String = finding
            .events
            .iter()
            .take(10)
            .map(|event| format!(r##" <a href="#e{0}">event {0}</a>"##, event + 1))
            .collect();
        writeln!(out, "<div>{}:{links}</div>", finding.rule.id)?;
    }
    writeln!(out, "<h2>Session</h2>\n<dl>")?;
    for (label, value) in super::facts(session) {
        writeln!(out, "<dt>{label}</dt><dd>{}</dd>", escaped(&value))?;
    }
    writeln!(out, "</dl>\n<h2>Timeline</h2>")?;
    if session.events.len() > MOST_EVENTS {
        writeln!(
            out,
            r#"<p class="note">The first {MOST_EVENTS} of {} events, and the findings' evidence.</p>"#,
            session.events.len()
        )?;
    }
    let mut payloads = Payloads::new(source);
    let later_evidence = report
        .faults()
        .flat_map(|finding| finding.events.iter().take(10))
        .filter(|&&event| event as usize >= MOST_EVENTS);
    for id in (0..session.events.len().min(MOST_EVENTS) as u32).chain(
        later_evidence
            .copied()
            .collect::<std::collections::BTreeSet<_>>(),
    ) {
        let (event, mut row) = (session.event(id), Vec::new());
        events::write_text(&mut row, session, report, id, &mut payloads)?;
        let class = report
            .at(id)
            .map(|finding| finding.severity)
            .max()
            .map_or("", Severity::name);
        let bytes = payloads.read(event.place, MOST_BYTES)?;
        let pretty = match event.kind {
            Kind::Process => payloads
                .observation(event.place)
                .and_then(|observation| serde_json::to_string_pretty(&observation).ok()),
            _ => Some(event.text(&bytes))
                .filter(|_| event.is_message())
                .and_then(crate::protocol::json::Json::parse)
                .map(|json| json.root().pretty()),
        };
        let body = pretty.map_or_else(
            || text::printable(&bytes),
            |pretty| {
                pretty
                    .lines()
                    .map(text::printable)
                    .collect::<Vec<_>>()
                    .join("\n")
            },
        );
        let cut = if event.place.len as usize > bytes.len() {
            format!("\n… of {}", text::size(event.place.len.into()))
        } else {
            String::new()
        };
        let row = text::uncoloured(&String::from_utf8_lossy(&row));
        let (row, body) = (escaped(row.trim_end()), escaped(&body));
        writeln!(
            out,
            r#"<details id="e{}"><summary class="{class}">{row}</summary><pre>{body}{cut}</pre></details>"#,
            id + 1
        )?;
    }
    Ok(writeln!(
        out,
        "<footer>{}</footer>\n</html>",
        super::describe_masking(masking)
    )?)
}
