//! A report that reads like a compiler's.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use lazy_regex::regex;

use super::style::{self, BAD, FAINT, GOOD, STRONG};
use crate::analysis::rules::{Finding, Reached, Report, Severity, own_frame};
use crate::analysis::session::{Session, Stage};
use crate::base::text;
use crate::capture::{Change, SourceFrame, Stream};

/// The report with no colour.
pub fn plain(session: &Session, report: &Report) -> String {
    let mut out = Vec::new();
    _ = write(&mut out, session, report);
    text::uncoloured(&String::from_utf8_lossy(&out))
}

/// Writes the findings, the stages and the verdict. All of it comes from the capture, and none from local files.
pub fn write(out: &mut impl Write, session: &Session, report: &Report) -> io::Result<()> {
    for (index, finding) in report
        .findings
        .iter()
        .enumerate()
        .filter(|(_, finding)| finding.caused_by.is_none())
    {
        if finding.severity == Severity::Info {
            writeln!(
                out,
                "{STRONG}info[{}]{STRONG:#}: {}{}",
                finding.rule.id,
                finding.headline,
                times(finding)
            )?;
        } else {
            let symptoms = report
                .findings
                .iter()
                .filter(|symptom| symptom.caused_by == Some(index));
            writeln!(out, "{}\n", render(session, finding, symptoms))?;
        }
    }
    if report
        .findings
        .last()
        .is_some_and(|last| report.root(last).severity == Severity::Info)
    {
        writeln!(out)?;
    }
    let spoken = revisions_spoken(session);
    if !spoken.is_empty() {
        writeln!(out, "The server speaks {}.", spoken.join(", "))?;
    }
    for (stage, reached) in Stage::ALL.iter().zip(report.stages) {
        let (style, mark) = match reached {
            Reached::Yes => (GOOD, '✔'),
            Reached::Failed if report.severity() == Some(Severity::Warning) => {
                (style::DOUBTFUL, '⚠')
            }
            Reached::Failed => (BAD, '✖'),
            Reached::No => (FAINT, '–'),
        };
        write!(
            out,
            "{style}{mark}{style:#} {}{}",
            stage.name(),
            if *stage == Stage::Shutdown {
                "\n"
            } else {
                "   "
            }
        )?;
    }
    let (style, name) = (style::of(report.severity()), session.header.title());
    match report.cause() {
        Some(cause) => {
            let (rule, side) = (cause.rule.id, cause.side.describe());
            writeln!(
                out,
                "{style}{}{style:#}: {name}: the cause is {rule}, and {side} has to change. See `tapline explain {rule}`.",
                report.status()
            )
        }
        None => writeln!(out, "{style}ok{style:#}: {name}: {}", report.summary),
    }
}

/// The revisions that the doctor found the server to speak.
pub fn revisions_spoken(session: &Session) -> Vec<String> {
    let trials = session
        .process
        .experiments
        .iter()
        .filter(|(_, experiment)| experiment.change == Change::Revision && experiment.answered);
    trials
        .flat_map(|(_, experiment)| &experiment.with)
        .map(text::printable)
        .collect()
}

fn times(finding: &Finding) -> String {
    if finding.count > 1 {
        format!(" ({} times)", finding.count)
    } else {
        String::new()
    }
}

/// Such as "event 7 (line 9), server stdout".
pub fn place(session: &Session, finding: &Finding) -> Option<String> {
    let number = finding
        .excerpt
        .as_ref()
        .map(|excerpt| excerpt.event)
        .or(finding.events.first().copied())?;
    let event = session.event(number);
    let stream = match event.from {
        Some(Stream::Client) => ", from the client",
        Some(Stream::Server) if session.header.is_http() => ", from the server",
        Some(Stream::Server) => ", server stdout",
        Some(Stream::Stderr) => ", server stderr",
        None => "",
    };
    Some(format!("event {}{stream}", number + 1))
}

/// The text that a source line had when it ran, if the hook recorded it.
pub fn source_line(frame: &SourceFrame) -> Option<String> {
    frame
        .source
        .as_ref()
        .map(|source| text::clip(source.replace('\t', " "), 240))
}

fn render<'a>(
    session: &Session,
    finding: &'a Finding,
    symptoms: impl Iterator<Item = &'a Finding>,
) -> String {
    let level = if finding.severity == Severity::Error {
        Level::ERROR
    } else {
        Level::WARNING
    };
    let mut group = Group::with_title(
        level
            .primary_title(format!("{}{}", finding.headline, times(finding)))
            .id(finding.rule.id),
    );
    let place = place(session, finding).map(|place| format!("{}, {place}", session.header.title()));
    if let Some(excerpt) = &finding.excerpt {
        let mark = AnnotationKind::Primary
            .span(excerpt.mark.clone())
            .label(Some(&*excerpt.label).filter(|label| !label.is_empty()));
        group = group.element(
            Snippet::source(&excerpt.text)
                .path(place)
                .line_numbering(false)
                .annotation(mark),
        );
    } else if let Some(place) = place {
        group = group.element(Origin::path(place));
    }
    let mut notes = finding
        .notes
        .iter()
        .map(|note| Level::NOTE.no_name().message(note))
        .collect::<Vec<_>>();
    if let Some((frame, line)) =
        own_frame(&finding.origin).and_then(|frame| Some((frame, source_line(frame)?)))
    {
        notes.push(
            Level::NOTE
                .with_name(format!("line {}", frame.line))
                .message(line),
        );
    }
    notes.extend(symptoms.map(|symptom| {
        Level::NOTE.with_name("led to").message(format!(
            "{}{} [{}]",
            symptom.headline,
            times(symptom),
            symptom.rule.id
        ))
    }));
    notes.push(Level::HELP.with_name("fix").message(&finding.fix));
    let rendered = Renderer::styled()
        .term_width(400)
        .render(&[group.elements(notes)]);
    // The renderer adds a line and a column to the place, and they would be those of the excerpt.
    regex!(r"(?m)(, event \d+[a-z, ]*):1:\d+$")
        .replace(&rendered, "$1")
        .into_owned()
}
