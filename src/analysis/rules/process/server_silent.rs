//! Finds a server that runs and never writes a byte to stdout.

use crate::analysis::rules::prelude::*;
use crate::capture::Change;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "server-silent",
    severity: Severity::Error,
    role: Role::specific(Concern::Service),
    summary: "The server stayed alive and wrote nothing to stdout.",
    explanation: "From outside, several faults look the same: output that is never flushed, a \
        server that waits for a Content-Length header, and a start that takes longer than the host \
        waits.",
    fix: "Run `tapline doctor -- COMMAND`, which tries each of them. Flush stdout after every \
        message, and read one message per line.",
    spec: "2026-07-28/basic/transports/stdio",
};

/// Waits for the client's first request to become overdue.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let process = &session.process;
        let Some(call) = unanswered_first_request(session) else {
            return;
        };
        let has_died = process.exit.is_some() && process.server_left_first();
        if process.wrote_stdout || has_died || !session.is_overdue_at_start(call) {
            return;
        }
        // The silence is a symptom of whatever an earlier rule found. With no such finding, it is
        // the blocker itself, and explains every request that goes unanswered.
        let cause = out.explanation(call);
        out.add(&RULE, (), session.call(call).request, |finding| {
            describe(session, call, finding).caused_by(cause);
            if cause.is_none() {
                suggest_causes(session, finding);
            }
            finding
        })
        .blocks();
    }
}

fn describe<'a>(session: &Session, call: CallId, finding: &'a mut Finding) -> &'a mut Finding {
    let request = session.describe_call(call);
    finding
        .says(format!(
            "the server wrote nothing to stdout, so {request} was never answered"
        ))
        .note(session.describe_wait(call))
}

/// Says which causes remain after the doctor's experiments, if it made any.
fn suggest_causes(session: &Session, finding: &mut Finding) {
    let process = &session.process;
    let with_full_environment = process.successful_experiment(Change::FullEnvironment);
    // An experiment that worked gives the cause. Those that failed only rule causes out.
    if with_full_environment.is_some() {
        finding.note_environment(with_full_environment);
    } else if process.experiment(Change::LengthPrefix).is_some() {
        finding.note(
            "Closing its input brought no reply, and nor did a fresh start with a Content-Length \
             header or with your full environment. What remains is a slow start, or a server \
             that blocks before it reads its input.",
        );
        finding.fix(
            "Look at what it does before it starts serving, or give it longer with --timeout.",
        );
    } else {
        finding.note(
            "The cause is not certain. It may not flush its output, it may be waiting for a \
             Content-Length header, or it may still be starting, as when npx or uvx downloads it.",
        );
    }
}
