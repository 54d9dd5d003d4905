//! A report that reads like a compiler's.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Message, Origin, Renderer, Snippet};
use anstyle::Style;
use lazy_regex::regex;

use super::style::{self, BAD, DOUBTFUL, FAINT, GOOD, STRONG};
use crate::analysis::rules::{Finding, Severity, own_frame};
use crate::analysis::session::{Session, Stage};
use crate::analysis::verdict::{Fate, Reached, Report};
use crate::base::text;
use crate::capture::{Change, SourceFrame, Stream};

/// How much of a line of source is shown, in bytes.
const SOURCE_WIDTH: usize = 240;
/// Wide enough that the renderer cuts no excerpt, whatever the terminal's width.
const RENDER_WIDTH: usize = 400;

/// The report with no colour.
pub fn plain(session: &Session, report: &Report) -> String {
    let mut out = Vec::new();
    _ = write(&mut out, session, report);
    text::uncoloured(&String::from_utf8_lossy(&out))
}

/// Writes the findings, the stages and the verdict. All of it comes from the capture, and none
/// from local files.
pub fn write(out: &mut impl Write, session: &Session, report: &Report) -> io::Result<()> {
    write_findings(out, session, report)?;
    super::matrix::write(out, session)?;
    let revisions = revisions_spoken(session);
    if !revisions.is_empty() {
        writeln!(out, "The server speaks {}.", revisions.join(", "))?;
    }
    if session.header.is_of_own_client() && session.was_served_at(Stage::Listing) {
        let tools = text::plural(session.catalog.tools().count(), "tool");
        writeln!(out, "The server lists {tools}.")?;
    }
    if let Some(imported) = &session.header.imported {
        writeln!(out, "{}", super::logs::describe_source(imported))?;
    }
    if let Some(original) = &session.header.replay_of {
        writeln!(out, "This is a replay of {}.", text::quote(original))?;
    }
    if session.header.excerpt {
        writeln!(
            out,
            "This is an excerpt, so it may lack faults of the whole."
        )?;
    }
    write_history(out, report)?;
    super::sign_in::write_ladder(out, report)?;
    write_stages(out, report)?;
    write_verdict(out, session, report)
}

/// The blocks of the chosen findings alone, each with its symptoms and a blank line after it.
pub fn faults(session: &Session, report: &Report, is_chosen: impl Fn(&Finding) -> bool) -> String {
    let mut blocks = String::new();
    for (index, finding) in report.findings.iter().enumerate() {
        if finding.caused_by.is_none() && is_chosen(finding) {
            blocks += &format!("{}\n\n", render_fault(session, report, index));
        }
    }
    blocks
}

/// The revisions that the doctor found the server to speak.
pub fn revisions_spoken(session: &Session) -> Vec<String> {
    let mut revisions = Vec::new();
    for (_, experiment) in &session.process.experiments {
        if experiment.change == Change::Revision && experiment.answered {
            revisions.extend(experiment.with.iter().map(text::printable));
        }
    }
    revisions
}

/// Where a finding's evidence is, such as "event 7, server stdout".
pub fn place(session: &Session, finding: &Finding) -> Option<String> {
    let event = match &finding.excerpt {
        Some(excerpt) => excerpt.event,
        None => *finding.events.first()?,
    };
    let stream = match session.event(event).from {
        Some(Stream::Client) => ", from the client",
        Some(Stream::Server) if session.header.is_http() => ", from the server",
        Some(Stream::Server) => ", server stdout",
        Some(Stream::Stderr) => ", server stderr",
        None => "",
    };
    Some(format!("event {}{stream}", event + 1))
}

/// The text that a source line had when it ran, if the hook recorded it.
pub fn source_line(frame: &SourceFrame) -> Option<String> {
    let source = frame.source.as_ref()?;
    Some(text::clip(source.replace('\t', " "), SOURCE_WIDTH))
}

/// Writes a block for each fault and a line for each piece of information, and then a blank line.
fn write_findings(out: &mut impl Write, session: &Session, report: &Report) -> io::Result<()> {
    for (index, finding) in report.findings.iter().enumerate() {
        // A symptom is shown in the block of its cause.
        if finding.caused_by.is_some() {
            continue;
        }
        if finding.severity == Severity::Info {
            let rule = finding.rule.id;
            writeln!(out, "{STRONG}info[{rule}]{STRONG:#}: {}", headline(finding))?;
        } else {
            writeln!(out, "{}\n", render_fault(session, report, index))?;
        }
    }
    // A fault's block ends in a blank line already. A line of information does not.
    if let Some(last) = report.findings.last()
        && report.root(last).severity == Severity::Info
    {
        writeln!(out)?;
    }
    Ok(())
}

/// Says which generation was judged, and what has become of the faults of earlier ones.
fn write_history(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let Some(generation @ 2..) = report.generation else {
        return Ok(());
    };
    writeln!(out, "This is about generation {generation} of the server.")?;
    for fault in &report.earlier {
        let style = match fault.fate {
            Fate::Fixed => GOOD,
            Fate::StillThere => BAD,
            Fate::Untried => DOUBTFUL,
        };
        writeln!(out, "  {style}{}{style:#}", fault.describe())?;
    }
    Ok(())
}

/// Writes one line that shows how far the session came.
fn write_stages(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let mut separator = "";
    for (stage, reached) in Stage::ALL.iter().zip(report.stages) {
        let (style, mark) = stage_mark(reached, report.severity());
        write!(out, "{separator}{style}{mark}{style:#} {}", stage.name())?;
        separator = "   ";
    }
    writeln!(out)
}

fn stage_mark(reached: Reached, verdict: Option<Severity>) -> (Style, char) {
    match (reached, verdict) {
        (Reached::Yes, _) => (GOOD, '✔'),
        (Reached::Failed, Some(Severity::Warning)) => (DOUBTFUL, '⚠'),
        (Reached::Failed, _) => (BAD, '✖'),
        (Reached::No, _) => (FAINT, '–'),
    }
}

fn write_verdict(out: &mut impl Write, session: &Session, report: &Report) -> io::Result<()> {
    let style = style::of(report.severity());
    let server = session.header.title();
    write!(out, "{style}{}{style:#}: {server}: ", report.status())?;
    let Some(cause) = report.cause() else {
        return writeln!(out, "{}", report.summary);
    };
    let rule = cause.rule.id;
    write!(out, "the cause is {rule}")?;
    if let Some(place) = cause.place_of_fix().describe() {
        write!(out, ", and the fix is {place}")?;
    }
    writeln!(out, ". See `tapline explain {rule}`.")
}

/// What happened, and how often if it was more than once.
fn headline(finding: &Finding) -> String {
    if finding.count > 1 {
        format!("{} ({} times)", finding.headline, finding.count)
    } else {
        finding.headline.clone()
    }
}

/// The block for the report's `index`th finding: its headline, evidence, notes and fix.
fn render_fault(session: &Session, report: &Report, index: usize) -> String {
    let finding = &report.findings[index];
    let level = if finding.severity == Severity::Error {
        Level::ERROR
    } else {
        Level::WARNING
    };
    let title = level.primary_title(headline(finding)).id(finding.rule.id);
    let group = with_evidence(Group::with_title(title), session, finding);
    let group = group.elements(notes(report, index));
    let rendered = Renderer::styled().term_width(RENDER_WIDTH).render(&[group]);

    // The renderer turns the place into `shop, event 7, server stdout:1:12`. That line and column
    // are only those within the excerpt, so they are taken off.
    let place_with_column = regex!(r"(?m)(, event \d+[a-z, ]*):1:\d+$");
    place_with_column.replace(&rendered, "$1").into_owned()
}

/// Adds the place of the evidence and, if the finding has one, the excerpt with its mark.
fn with_evidence<'a>(group: Group<'a>, session: &Session, finding: &'a Finding) -> Group<'a> {
    let Some(place) = place(session, finding) else {
        return group;
    };
    let place = format!("{}, {place}", session.header.title());
    let Some(excerpt) = &finding.excerpt else {
        return group.element(Origin::path(place));
    };
    let mut mark = AnnotationKind::Primary.span(excerpt.mark.clone());
    if !excerpt.label.is_empty() {
        mark = mark.label(&*excerpt.label);
    }
    let snippet = Snippet::source(&excerpt.text)
        .path(place)
        .line_numbering(false)
        .annotation(mark);
    group.element(snippet)
}

/// The lines under the evidence: the finding's notes, its line of source, its symptoms, its fix.
fn notes(report: &Report, index: usize) -> Vec<Message<'_>> {
    let finding = &report.findings[index];
    let mut notes = Vec::new();
    for note in &finding.notes {
        notes.push(Level::NOTE.no_name().message(note));
    }
    if let Some(frame) = own_frame(&finding.origin)
        && let Some(source) = source_line(frame)
    {
        let name = format!("line {}", frame.line);
        notes.push(Level::NOTE.with_name(name).message(source));
    }
    for symptom in &report.findings {
        if symptom.caused_by == Some(index) {
            let message = format!("{} [{}]", headline(symptom), symptom.rule.id);
            notes.push(Level::NOTE.with_name("led to").message(message));
        }
    }
    notes.push(Level::HELP.with_name("fix").message(&finding.fix));
    notes
}
