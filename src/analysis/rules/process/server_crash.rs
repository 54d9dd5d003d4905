use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "server-crash",
    severity: Severity::Error,
    summary: "The server died in the middle of the session.",
    explanation: "It ended before the client closed its input or signalled it, or it failed after that with a call \
        unanswered. Calls in flight are lost, and the host reports a closed connection. A crash on the way out, with \
        every call answered, is only noted.",
    fix: "Mend what its stderr reports, and catch errors in handlers so that they become error responses.",
    spec: "2026-07-28/basic/transports/stdio#unexpected-termination",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let process = &session.process;
        let (Some(left), Some(last_reply)) = (process.server_left(), process.last_reply) else {
            return;
        };
        let is_late = process.failed_after_input_closed();
        if !process.server_left_first() && !is_late {
            return;
        }
        // A server that lives on with its stdout closed is just as gone.
        let exit = process
            .exit
            .filter(|(at, _)| at.t.saturating_sub(left.t) < 2 * SECOND || process.failed());
        if exit.is_none() && session.now.saturating_sub(left.t) < 2 * SECOND {
            return;
        }
        let (moment, exit) = (exit.map_or(left, |(at, _)| at), exit.map(|(_, exit)| exit));
        let in_flight = (0..session.calls.len() as CallId).rev().find(|&id| {
            let call = session.call(id);
            call.side == Side::Client
                && call.response.is_none()
                && session.is_open_at_death(id)
                && !mcp::is_long_lived(session.method(id))
                && !(is_late && (session.is_overdue(id) || session.method(id) == mcp::DISCOVER))
        });
        let has_begun = session.opening.last_served.is_some() && session.opening.is_mcp();
        if !process.failed() && in_flight.is_none() && !has_begun {
            return;
        }
        // A reply and the crash's report travel in different pipes, so either may be recorded first.
        let since = session.events[..last_reply.event as usize]
            .iter()
            .rposition(|event| event.t + SECOND / 10 < last_reply.t)
            .map(|event| event as EventId);
        let asked = in_flight.map_or(moment.t, |call| session.request(call).t);
        let words = last_words::find(session, since)
            .filter(|words| asked.saturating_sub(session.event(words.event).t) < PATIENCE);
        let has_crashed = exit.is_some_and(|exit| exit.signal.is_some())
            || (process.failed() && words.as_ref().is_some_and(|words| words.is_error));
        if is_late && in_flight.is_none() {
            if let (true, Some(exit)) = (has_crashed, exit) {
                note_crash_on_exit(
                    session,
                    moment.event,
                    &session.describe_exit(exit),
                    words.as_ref(),
                    out,
                );
            }
            return;
        }
        let cause = in_flight
            .and_then(|call| out.culprit(call))
            .or(out.blocker());
        let cut = cause.filter(|&cause| {
            has_crashed
                && out.rule(cause).id == crate::analysis::rules::stream::truncated_message::RULE.id
        });
        let index = out
            .add(&RULE, (), moment.event, |finding| {
                let when = in_flight.map_or("with no call in flight".to_owned(), |call| {
                    format!("during {}", session.describe_call(call))
                });
                finding
                    .says(format!("the server {} {when}", exit.map_or("closed its stdout".to_owned(), |exit| session.describe_exit(exit))))
                    .caused_by(cause.filter(|_| cut.is_none()))
                    .at_stage(
                        session.event(in_flight.map_or(last_reply.event, |call| session.call(call).request)).stage,
                    )
                    .quote_last_words(session, words.as_ref());
                if let Some(garbage) = choked_on(session, words.as_ref()).filter(|_| cause.is_none()) {
    finding.follows(garbage);
}
match exit.map(|exit| (exit.code, exit.signal)) {
    None => finding.fix("Keep stdout open for as long as the server runs: look for code that closes or replaces it."),
    Some((Some(0), _)) => finding.fix("Keep the server reading its input until that closes."),
    Some((Some(137), _) | (_, Some(9))) => finding.note("Something outside killed it, most often for lack of memory.").fix("Watch its memory during this call, and check the system's log and any container's limit."),
    _ if words.is_none() => finding.fix("Repeat the session with tapline replay, with the server under a debugger or its crash reports turned on."),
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

fn note_crash_on_exit(
    session: &Session,
    event: EventId,
    ending: &str,
    words: Option<&last_words::LastWords>,
    out: &mut Findings,
) {
    out.add(&RULE, (), event, |finding| {
        finding
            .rated(Severity::Info)
            .says(format!(
                "the server {ending} while it shut down, with no call in flight"
            ))
            .at_stage(Stage::Shutdown)
            .quote_last_words(session, words)
    });
}

/// The client's stray line that the server died of parsing.
fn choked_on(session: &Session, words: Option<&last_words::LastWords>) -> Option<EventId> {
    let words = words.filter(|words| {
        regex!(r"(?i)json|pars(e|ing)|decod|unexpected (token|end)").is_match(&words.line)
    })?;
    let last = session.events[..words.event as usize]
        .iter()
        .rposition(|event| event.side() == Some(Side::Client))?;
    (session.events[last].kind == Kind::Stray).then_some(last as EventId)
}
