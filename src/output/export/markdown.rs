//! A report to paste into an issue. Whatever came from the traffic stands inside a code block.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::Result;

use super::Masking;
use crate::analysis::Loaded;
use crate::base::text;
use crate::capture::Payloads;
use crate::output::{events, terminal};

/// Few enough for an issue's body.
const MOST_EVENTS: usize = 80;

pub fn write(
    Loaded {
        source,
        session,
        report,
    }: &Loaded,
    masking: Masking,
    out: &mut dyn Write,
) -> Result<()> {
    let cause = report
        .cause()
        .map(|cause| format!(" (`{}`)", cause.rule.id))
        .unwrap_or_default();
    writeln!(out, "## Tapline verdict: {}{cause}\n", report.status())?;
    write_block(out, &terminal::plain(session, report))?;
    writeln!(out, "### Versions\n")?;
    write_block(
        out,
        &super::facts(session)
            .iter()
            .map(|(label, value)| format!("{label:<18} {value}\n"))
            .collect::<String>(),
    )?;

    let count = session.events.len() as u32;
    let evidence = report
        .faults()
        .flat_map(|finding| finding.events.iter().take(3))
        .flat_map(|&event| event.saturating_sub(3)..event + 3);
    let mut shown = BTreeSet::new();
    for event in evidence
        .chain(count.saturating_sub(10)..count)
        .chain(0..count)
        .filter(|&event| event < count)
    {
        if shown.insert(event) && shown.len() == MOST_EVENTS {
            break;
        }
    }
    let (mut timeline, mut payloads, mut next) = (Vec::new(), Payloads::new(source), 0);
    for &event in &shown {
        if event > next {
            writeln!(timeline, "    …")?;
        }
        events::write_text(&mut timeline, session, report, event, &mut payloads)?;
        next = event + 1;
    }
    writeln!(
        out,
        "### Evidence\n\n{} of {}.\n",
        shown.len(),
        text::plural(count as usize, "event")
    )?;
    write_block(out, &text::uncoloured(&String::from_utf8_lossy(&timeline)))?;
    Ok(writeln!(out, "{}", super::describe_masking(masking))?)
}

/// Fenced with more backticks than the text has in a row.
fn write_block(out: &mut dyn Write, text: &str) -> std::io::Result<()> {
    let fence = "`".repeat(
        text.split(|c| c != '`')
            .map(str::len)
            .max()
            .unwrap_or(0)
            .max(2)
            + 1,
    );
    writeln!(out, "{fence}text\n{}\n{fence}\n", text.trim_end())
}
