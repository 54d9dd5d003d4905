//! Reports the parts of a session that the capture has lost.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "damaged-capture",
    severity: Severity::Error,
    role: Role::specific(Concern::Capture),
    summary: "Part of the session is missing from the capture.",
    explanation: "Some lines of the file cannot be read, or the recording stopped early, as on a \
        full disk. The rest is judged, and what a lost line could explain, such as a missing \
        reply, is not held against either side. The missing part may have held a fault, so `check` \
        fails. Where the rest shows an error, that stays the cause and this is a warning. Damage \
        after the server's exit loses nothing, and is only noted.",
    fix: "Use the original file if you have it, or record the session again.",
    spec: "",
};

/// How many line numbers a finding lists.
const LISTED_LINES: usize = 10;
/// The most of the system's error that a finding quotes.
const ERROR_BYTES: usize = 200;

/// The ways in which a capture loses something. Each makes one finding.
#[derive(Hash)]
enum Loss {
    RecordingStopped,
    DamagedLines,
}

/// Looks at what the recorder could not write, and the reader could not read.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        // An error in what was recorded is to stay the cause, so the loss is rated below it.
        let severity = if out.has_error() {
            Severity::Warning
        } else {
            Severity::Error
        };
        let mut lines = &session.damaged_lines[..];
        if let Some((event, error)) = &session.process.recording_failure {
            report_stop(session, *event, error, severity, out);
            // A damaged line just before that record is the failed write: the same loss.
            let line_before = session.event(*event).line.saturating_sub(1);
            lines = lines.strip_suffix(&[line_before]).unwrap_or(lines);
        }
        report_lines(session, lines, severity, out);
    }
}

fn report_stop(
    session: &Session,
    event: EventId,
    error: &str,
    severity: Severity,
    out: &mut Findings,
) {
    out.add(&RULE, Loss::RecordingStopped, event, |finding| {
        let time = text::duration(session.event(event).t);
        let error = text::clip(error, ERROR_BYTES);
        mark_as_loss(finding, severity)
            .says(format!(
                "the recording stopped after {time}, and the rest of the session is missing"
            ))
            .note(format!("The capture could not be written: {error}."))
            .fix(
                "Make room on the disk, for example with tapline prune, and record the session \
                 again.",
            )
    });
}

fn report_lines(session: &Session, lines: &[u32], severity: Severity, out: &mut Findings) {
    let Some(&first_damaged) = lines.first() else {
        return;
    };
    let last_record = session.events.last().map_or(0, |event| event.line);
    let is_after_exit = session.process.exit.is_some() && first_damaged > last_record;
    out.add(&RULE, Loss::DamagedLines, None, |finding| {
        finding.says(describe_lines(lines));
        if is_after_exit {
            return finding.by(Party::Both).rated(Severity::Info);
        }
        mark_as_loss(finding, severity)
            .note("What they held is not known, so a fault may be missing from this report.")
    })
    .times(lines.len());
}

/// Rates a finding, blames neither side, and makes it fail the run whatever its severity.
fn mark_as_loss(finding: &mut Finding, severity: Severity) -> &mut Finding {
    finding.is_data_loss = true;
    finding.by(Party::Both).rated(severity)
}

fn describe_lines(lines: &[u32]) -> String {
    if let [line] = lines {
        return format!("line {line} of the capture is damaged, and was skipped");
    }
    let count = lines.len();
    let listed: Vec<String> = lines
        .iter()
        .take(LISTED_LINES)
        .map(u32::to_string)
        .collect();
    let listed = listed.join(", ");
    let more = if count > LISTED_LINES { ", …" } else { "" };
    format!("{count} lines of the capture are damaged, and were skipped: line {listed}{more}")
}
