//! A capture with its secrets masked, record for record.
//!
//! It is read three times:
//!
//! 1. to learn the secrets, since one may turn up bare before it turns up under its key;
//! 2. to find where they stand in each stream, since one may be cut across records;
//! 3. to write.

pub(super) mod parts;
mod plan;
mod writer;

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::Result;

use self::parts::Part;
use self::plan::Plan;
use self::writer::Writer;
use crate::analysis::Loaded;
use crate::analysis::session::masks;
use crate::capture::{Header, MessageName, Mode, Reader, Source, mask_header};
use crate::redact::{Ledger, Redactor};

/// The rules that hold values against a tool's schema.
const SCHEMA_RULES: [&str; 2] = ["argument-mismatch", "output-mismatch"];

/// Writes the copy, and returns how many secrets were masked. `live_size` says how much to copy of
/// a capture that is still growing.
pub fn write(
    original: &Loaded,
    live_size: Option<u64>,
    redactor: &mut Redactor,
    out: &mut impl Write,
) -> Result<usize> {
    let source = &original.source;
    let end = live_size.unwrap_or_else(|| source.size());
    let mut header = header_of_export(original);

    learn(source, end, redactor)?;
    redactor.count = 0;
    redactor.ledger = Some(Ledger::default());

    let plan = Plan::make(source, end, redactor)?;
    // The mode makes the rules excuse what looks like a mask. With none in the traffic, they must
    // not.
    if redactor.count > 0 {
        header.add_mode(Mode::Redact);
    }

    let header = mask_header(redactor, &header)?;
    writeln!(out, "{}", serde_json::to_string(&header)?)?;
    let mut writer = Writer::new(plan, redactor, out);
    parts::for_each(source, end, |part| match part {
        Part::Record(record) => writer.write_record(record),
        // The recorder is in the middle of this line, which is no damage.
        Part::Unreadable(span) if Some(span.end) == live_size => Ok(()),
        Part::Unreadable(span) => writer.write_damage(source, span),
    })?;
    Ok(redactor.count)
}

/// Teaches the redactor the secrets in a capture up to the offset `end`.
pub fn learn(source: &Source, end: u64, redactor: &mut Redactor) -> Result<()> {
    let (_, header) = Reader::open(source)?;
    mask_header(redactor, &header)?;
    Plan::make(source, end, redactor).map(drop)
}

fn header_of_export(original: &Loaded) -> Header {
    Header {
        exported: true,
        misfits: misfits_in(original),
        ..original.session.header.clone()
    }
}

/// The messages that broke a tool's schema. Once a value is masked, nobody else can tell.
fn misfits_in(original: &Loaded) -> BTreeSet<MessageName> {
    let findings = original.report.findings.iter();
    findings
        .filter(|finding| SCHEMA_RULES.contains(&finding.rule.id))
        .flat_map(|finding| &finding.events)
        .map(|&event| masks::name_of(&original.session, event))
        .collect()
}
