use crate::analysis::rules::finding::Finding;
use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "damaged-capture",
    severity: Severity::Error,
    summary: "Part of the session is missing from the capture.",
    explanation: "Some lines of the file cannot be read, or the recording stopped early, as on a full disk. The rest is \
        judged, and what a lost line could explain, such as a missing reply, is not held against either side. The \
        missing part may have held a fault, so `check` fails. Where the rest shows an error, that stays the cause and \
        this is a warning. Damage after the server's exit loses nothing, and is only noted.",
    fix: "Use the original file if you have it, or record the session again.",
    spec: "",
};

/// How many line numbers a finding lists.
const LISTED: usize = 10;

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let severity = if out.has_error() {
            Severity::Warning
        } else {
            Severity::Error
        };
        let mut lines = &session.damaged_lines[..];
        if let Some((event, error)) = &session.process.recording_failure {
            // The record that did not fit is part of the same loss.
            lines = lines
                .strip_suffix(&[session.event(*event).line.saturating_sub(1)])
                .unwrap_or(lines);
            out.add(&RULE, "stopped", *event, |finding| {
                let t = text::duration(session.event(*event).t);
                as_loss(finding, severity)
                    .says(format!("the recording stopped after {t}, and the rest of the session is missing"))
                    .note(format!("The capture could not be written: {}.", text::clip(error, 200)))
                    .fix("Make room on the disk, for example with tapline prune, and record the session again.")
            });
        }
        let Some(&first) = lines.first() else { return };
        let last_record = session.events.last().map_or(0, |event| event.line);
        let is_after_end = session.process.exit.is_some() && first > last_record;
        out.add(&RULE, "lines", None, |finding| {
            finding.says(describe(lines));
            if is_after_end {
                return finding.by(Party::Both).rated(Severity::Info);
            }
            as_loss(finding, severity)
                .note("What they held is not known, so a fault may be missing from this report.")
        })
        .times(lines.len());
    }
}

fn as_loss(finding: &mut Finding, severity: Severity) -> &mut Finding {
    finding.is_data_loss = true;
    finding.by(Party::Both).rated(severity)
}

fn describe(lines: &[u32]) -> String {
    let numbers = lines
        .iter()
        .take(LISTED)
        .map(u32::to_string)
        .collect::<Vec<_>>()
        .join(", ");
    let more = if lines.len() > LISTED { ", …" } else { "" };
    match lines.len() {
        1 => format!("line {numbers} of the capture is damaged, and was skipped"),
        count => format!(
            "{count} lines of the capture are damaged, and were skipped: line {numbers}{more}"
        ),
    }
}
