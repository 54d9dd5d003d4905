use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "truncated-message",
    severity: Severity::Error,
    summary: "The stream ends in the middle of a message.",
    explanation: "A pipe takes a limited amount at once, often 64 KiB. A process that exits straight after a large \
        write, as with `process.exit()` in Node, loses the rest.",
    fix: "Let the output drain before exiting.",
    spec: "2026-07-28/basic/transports/stdio",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn stray(&mut self, session: &Session, stray: &Stray, out: &mut Findings) {
        if stray.kind != StrayKind::Truncated {
            return;
        }
        let (call, len) = (
            intended_call(session, stray),
            session.event(stray.event).place.len,
        );
        out.add(&RULE, stray.side, stray.event, |finding| {
    let what = call.map_or(format!("a message from the {}", stray.side), |call| format!("the reply to {}", session.describe_call(call)));
    let end = stray.bytes.len();
    finding.by(stray.side).says(format!("{what} was lost: the stream ends after {len} bytes of it"))
        .shows(Excerpt::new(stray.event, stray.bytes, end.saturating_sub(1)..end, "nothing follows"));
    if len.is_multiple_of(4096) {
        finding.note("That is a whole number of pipe or buffer blocks, so the rest was probably still waiting to be written.");
    }
    match advice::Language::of(session, stray.side) {
        advice::Language::JavaScript => finding.fix("Do not call process.exit() while output is pending: set process.exitCode, or wait for the write's callback."),
        _ => finding.fix("Flush the output, and check that every byte was written, before exiting or closing it."),
    }
}).breaks(call).blocks();
    }
}
