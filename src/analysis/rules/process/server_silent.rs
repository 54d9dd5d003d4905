use crate::analysis::rules::prelude::*;
use crate::capture::Change;

pub static RULE: Rule = Rule {
    id: "server-silent",
    severity: Severity::Error,
    summary: "The server stayed alive and wrote nothing to stdout.",
    explanation: "From outside, several faults look the same: output that is never flushed, a server that waits for a \
        Content-Length header, and a start that takes longer than the host waits.",
    fix: "Run `tapline doctor -- COMMAND`, which tries each of them. Flush stdout after every message, and \
        read one message per line.",
    spec: "2026-07-28/basic/transports/stdio",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let process = &session.process;
        let Some(call) = ignored_opening(session)
            .filter(|&call| !process.wrote_stdout && session.is_overdue_at_start(call))
        else {
            return;
        };
        if process.exit.is_some() && process.server_left_first() {
            return;
        }
        let cause = out.explanation(call);
        out.add(&RULE, (), session.call(call).request, |finding| {
    finding.says(format!("the server wrote nothing to stdout, so {} was never answered", session.describe_call(call))).note(session.describe_wait(call)).caused_by(cause);
    match process.successful_experiment(Change::FullEnvironment) {
        _ if cause.is_some() => finding,
        cure @ Some(_) => finding.note_environment(cure),
        None if process.experiment(Change::LengthPrefix).is_some() => finding
            .note("Closing its input brought no reply, and nor did a fresh start with a Content-Length header or with your full environment. What remains is a slow start, or a server that blocks before it reads its input.")
            .fix("Look at what it does before it starts serving, or give it longer with --timeout."),
        None => finding.note("The cause is not certain. It may not flush its output, it may be waiting for a Content-Length header, or it may still be starting, as when npx or uvx downloads it."),
    }
}).blocks();
    }
}
