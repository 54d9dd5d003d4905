//! A report to paste into an issue. Whatever came from the traffic stands inside a code block.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anyhow::Result;

use super::{Masking, describe_masking, facts};
use crate::analysis::Loaded;
use crate::analysis::session::{EventId, Session, Stage};
use crate::analysis::verdict::Report;
use crate::base::text;
use crate::capture::Payloads;
use crate::output::{events, terminal};

/// Few enough for an issue's body.
const MOST_EVENTS: usize = 80;
/// How many of a fault's events are shown, each with its neighbours.
const EVENTS_PER_FAULT: usize = 3;
/// How many neighbours are shown before an event that is evidence.
const EVENTS_BEFORE: EventId = 3;
/// How many are shown after it.
const EVENTS_AFTER: EventId = 2;
/// How many events show how the session ended.
const LAST_EVENTS: EventId = 10;
/// How much of one message of an excerpt is shown, in bytes.
const LONGEST_MESSAGE: usize = 16 << 10;
/// Markdown's shortest fence, in backticks.
const SHORTEST_FENCE: usize = 3;

/// Writes the verdict, the versions, and the part of the timeline that matters most.
pub fn write(loaded: &Loaded, masking: Masking, out: &mut dyn Write) -> Result<()> {
    let session = &loaded.session;
    let report = &loaded.report;
    write!(out, "## Tapline verdict: {}", report.status())?;
    if let Some(cause) = report.cause() {
        write!(out, " (`{}`)", cause.rule.id)?;
    }
    writeln!(out, "\n")?;
    write_block(out, &terminal::plain(session, report))?;

    writeln!(out, "### Versions\n")?;
    write_block(out, &table_of_facts(session))?;

    let shown = choose_events(session, report);
    let timeline = timeline(loaded, &shown)?;
    let all_events = text::plural(session.events.len(), "event");
    writeln!(out, "### Evidence\n\n{} of {all_events}.\n", shown.len())?;
    write_block(out, &timeline)?;
    if session.header.excerpt {
        write_messages(loaded, &shown, out)?;
    }

    Ok(writeln!(out, "{}", describe_masking(masking))?)
}

/// Whoever picks out a few calls wants their whole content to be read.
fn write_messages(loaded: &Loaded, shown: &BTreeSet<EventId>, out: &mut dyn Write) -> Result<()> {
    let mut messages = loaded.messages();
    for &id in shown {
        let event = loaded.session.event(id);
        if !event.is_message() || event.stage == Stage::Handshake {
            continue;
        }
        let whole = messages.json(id).map(|json| json.root().pretty());
        let whole = whole.unwrap_or_default();
        let start = &whole[..whole.floor_char_boundary(LONGEST_MESSAGE)];
        writeln!(out, "### Event {}, a {}\n", id + 1, event.kind.name())?;
        write_block(out, &text::printable_lines(start))?;
        if start.len() < whole.len() {
            writeln!(
                out,
                "That is its start. An export as a capture has all of it.\n"
            )?;
        }
    }
    Ok(())
}

fn table_of_facts(session: &Session) -> String {
    facts(session)
        .iter()
        .map(|(label, value)| format!("{label:<18} {value}\n"))
        .collect()
}

/// As many events as fit: first the evidence, then the session's end, and then its start.
fn choose_events(session: &Session, report: &Report) -> BTreeSet<EventId> {
    let count = session.events.len() as EventId;
    let around_evidence = report
        .faults()
        .flat_map(|finding| finding.events.iter().take(EVENTS_PER_FAULT))
        .flat_map(|&event| event.saturating_sub(EVENTS_BEFORE)..=event + EVENTS_AFTER)
        .filter(|&event| event < count);
    let at_end = count.saturating_sub(LAST_EVENTS)..count;

    let mut chosen = BTreeSet::new();
    for event in around_evidence.chain(at_end).chain(0..count) {
        chosen.insert(event);
        if chosen.len() == MOST_EVENTS {
            break;
        }
    }
    chosen
}

/// A line for each of these events, and an ellipsis where others are left out before one.
fn timeline(loaded: &Loaded, shown: &BTreeSet<EventId>) -> Result<String> {
    let session = &loaded.session;
    let mut payloads = Payloads::new(&loaded.source);
    let mut lines = Vec::new();
    let mut next = 0;
    for &event in shown {
        if event > next {
            writeln!(lines, "    …")?;
        }
        events::write_text(&mut lines, session, &loaded.report, event, &mut payloads)?;
        next = event + 1;
    }
    Ok(text::uncoloured(&String::from_utf8_lossy(&lines)))
}

/// Writes a code block, fenced with more backticks than the text has in a row.
fn write_block(out: &mut dyn Write, text: &str) -> io::Result<()> {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(SHORTEST_FENCE.max(longest_run + 1));
    writeln!(out, "{fence}text\n{}\n{fence}\n", text.trim_end())
}
