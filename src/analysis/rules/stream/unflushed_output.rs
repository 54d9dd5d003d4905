use crate::analysis::rules::prelude::*;
use crate::capture::Change;

pub static RULE: Rule = Rule {
    id: "unflushed-output",
    severity: Severity::Error,
    summary: "Overdue replies arrive only once the input closes.",
    explanation: "Most languages buffer stdout when it is a pipe, so a server that works in a terminal goes silent \
        under a host. The replies come out when it exits, long after the client has given up.",
    fix: "Flush stdout after every message.",
    spec: "2026-07-28/basic/transports/stdio",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        let (Some(closed), Some(call)) = (session.process.closed(Side::Client), message.call)
        else {
            return;
        };
        if message.side != Side::Server || message.kind != Kind::Response || message.is_opaque {
            return;
        }
        let (request, answered) = (session.request(call), session.event(message.event).t);
        let waited = closed.t.saturating_sub(request.t);
        let gave_up = session.call(call).abandoned.map(|(why, _)| why);
        // A server that has been heard from before does flush, at least sometimes.
        let was_silent = session
            .process
            .first_reply
            .is_none_or(|first| first > closed);
        let is_overdue = (gave_up == Some(Abandoned::TimedOut) && waited >= SECOND / 5)
            || (gave_up.is_none() && waited >= if was_silent { 5 * SECOND } else { PATIENCE });
        let is_farewell = !was_silent
            && (message.envelope.failure().is_some()
                || session.call(call).last_activity > request.t);
        let is_only_slow = session
            .process
            .experiment(Change::ClosedInput)
            .is_some_and(|(_, trial)| !trial.answered);
        if is_overdue
            && !is_only_slow
            && !is_farewell
            && answered.saturating_sub(closed.t) < 2 * SECOND
            && !mcp::is_long_lived(message.method)
            && out.culprit(call).is_none()
        {
            out.add(&RULE, (), message.event, |finding| {
        finding.says(format!("{} came only when the client closed the server's input, {} after the request", session.describe(message.event), text::duration(waited)))
            .note("It had sat in a buffer that was never flushed, or the server reads its input to the end before it answers.")
            .fix(format!("Flush stdout after every message, and read the input line by line. {}", advice::Language::of(session, Side::Server).write_message()))
    }).breaks([call]).blocks();
        }
    }
}
