use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "unanswered-request",
    severity: Severity::Error,
    summary: "A request was never answered.",
    explanation: "Its sender timed it out, or waited 30 seconds with no progress. A request that a user cancelled, an \
        open subscription, a probe that the client fell back from, and a wait on a person do not count.",
    fix: "Make every path through the handler end in a result or an error, and send progress during long work.",
    spec: "2026-07-28/basic/patterns/cancellation#timeouts",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let last_attempt = session.opening.attempts.last().map(|attempt| attempt.call);
        // The server's own requests come first: one that hangs explains the call that it was made for.
        let of = |side| {
            (0..)
                .zip(&session.calls)
                .filter(move |(_, call)| call.side == side)
        };
        for (id, call) in of(Side::Server).chain(of(Side::Client)) {
            if !session.is_overdue(id)
                || (session.method(id) == mcp::DISCOVER && last_attempt > Some(id))
                || session.has_gap(Some(call.request), None)
            {
                continue;
            }
            let (cause, side) = (out.explanation(id), call.side.other());
            if cause.is_some_and(|cause| out.rule(cause).id == super::server_silent::RULE.id)
                || (cause.is_some()
                    && call.side == Side::Client
                    && !session.process.wrote_stdout
                    && !session.header.is_http())
            {
                continue;
            }
            let kind = cause.is_none().then_some((
                session.request(id).method,
                call.subject,
                call.response.is_some(),
            ));
            out.add(&RULE, (side, cause, kind), call.request, |finding| {
                let timed_out = call.abandoned.map(|(_, cancel)| cancel);
                match call.response.filter(|_| cause.is_none()) {
                    Some(response) if Some(response) < timed_out => finding.by(Party::Both).says(format!(
                        "the {} timed out {}, although a reply had been written",
                        call.side,
                        session.describe_call(id)
                    )),
                    Some(response) if session.process.first_reply.is_some_and(|first| first.event <= response) && session.request(id).stage == Stage::Handshake => finding
.says(format!("the server started too slowly: it answered {} only after {}", session.describe_call(id), text::duration(session.latency(id).unwrap_or(0))))
.fix("Do slow work after the server has begun to serve, install its packages beforehand, or raise the host's timeout."),
Some(_) => finding.by(side).says(format!("the {side} answered {} too late, after {}",
                        session.describe_call(id),
                        text::duration(session.latency(id).unwrap_or(0))
                    )),
                    None => finding.by(side).says(format!(
                        "the {} got no answer to {}",
                        call.side,
                        session.describe_call(id)
                    )),
                }
                .note(session.describe_wait(id))
                .caused_by(cause)
            })
            .breaks(Some(call.operation).filter(|&operation| call.side == Side::Server && operation != id)).fatal();
        }
    }
}
