use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "server-crash",
    severity: Severity::Error,
    summary: "The server died in the middle of the session.",
    explanation: "It ended before the client closed its input or signalled it. Calls in flight are lost, and the host \
        reports a closed connection.",
    fix: "Mend what its stderr reports, and catch errors in handlers so that they become error responses.",
    spec: "2026-07-28/basic/transports/stdio#unexpected-termination",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let process = &session.process;
        let (Some((moment, exit)), Some(last_reply)) =
            (process.exit.filter(|_| process.server_left_first()), process.last_reply)
        else {
            return;
        };
        let in_flight = session.open_calls(Side::Client).rev().find(|&call| !mcp::is_long_lived(session.method(call)));
        let has_begun = session.opening.last_served.is_some() && session.opening.is_mcp();
        if !process.failed() && in_flight.is_none() && !has_begun {
            return;
        }
        // A reply and the crash's report travel in different pipes, so either may be recorded first.
        let since = session.events[..last_reply.event as usize]
            .iter()
            .rposition(|event| event.t + SECOND / 10 < last_reply.t)
            .map(|event| event as EventId);
        let words = last_words::find(session, since);
        let has_crashed =
            exit.signal.is_some() || (process.failed() && words.as_ref().is_some_and(|words| words.is_error));
        let cause = in_flight.and_then(|call| out.culprit(call)).or(out.blocker());
        let cut = cause
            .filter(|&cause| has_crashed && out.rule(cause).id == crate::rules::stream::truncated_message::RULE.id);
        let index = out
            .add(&RULE, (), moment.event, |finding| {
                let when = in_flight.map_or("with no call in flight".to_owned(), |call| {
                    format!("during {}", session.describe_call(call))
                });
                finding
                    .says(format!("the server {} {when}", session.describe_exit(exit)))
                    .caused_by(cause.filter(|_| cut.is_none()))
                    .at_stage(
                        session.event(in_flight.map_or(last_reply.event, |call| session.call(call).request)).stage,
                    )
                    .quote_last_words(session, words.as_ref());
                match (exit.code, exit.signal) {
                    (Some(0), _) => finding.fix("Keep the server reading its input until that closes."),
                    (Some(137), _) | (_, Some(9)) => {
                        finding.note("Something outside killed it, most often for lack of memory.")
                    }
                    _ => finding,
                }
            })
            .with(words.as_ref().map(|words| words.event))
            .with(in_flight.map(|call| session.call(call).request))
            .breaks(in_flight)
            .fatal()
            .index;
        if let Some(cut) = cut {
            out.demote(cut, index);
        }
    }
}
