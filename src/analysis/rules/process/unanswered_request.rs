//! Finds requests whose sender waited in vain.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "unanswered-request",
    severity: Severity::Error,
    role: Role::general(Concern::Service),
    summary: "A request was never answered.",
    explanation: "Its sender timed it out, or waited 30 seconds with no progress. A request that a \
        user cancelled, an open subscription, a probe that the client fell back from, and a wait \
        on a person do not count.",
    fix: "Make every path through the handler end in a result or an error, and send progress \
        during long work.",
    spec: "2026-07-28/basic/patterns/cancellation#timeouts",
};

/// Goes through the calls of both sides.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        // The server's own requests come first: one that hangs explains the call that it was
        // made for.
        for asker in [Side::Server, Side::Client] {
            for (id, call) in (0..).zip(&session.calls) {
                if call.side == asker && is_unanswered(session, id) {
                    report(session, id, out);
                }
            }
        }
    }
}

/// Which unanswered requests make one finding.
#[derive(Hash)]
enum Group {
    /// Those that the finding with this index explains.
    Explained(usize),
    /// Those that nothing explains, and that are alike.
    Alike {
        method: Name,
        subject: Name,
        has_response: bool,
    },
}

/// Whether a call is overdue, and the other side can be held to account for that.
fn is_unanswered(session: &Session, id: CallId) -> bool {
    if !session.is_overdue(id) {
        return false;
    }
    let last_attempt = session.opening.attempts.last().map(|attempt| attempt.call);
    let fell_back_from_probe = session.method(id) == mcp::DISCOVER && last_attempt > Some(id);
    // A damaged line of the capture, anywhere after the request, may have held the reply.
    let reply_may_be_missing = session.has_gap(Some(session.call(id).request), None);
    !fell_back_from_probe && !reply_may_be_missing
}

fn report(session: &Session, id: CallId, out: &mut Findings) {
    let call = session.call(id);
    let cause = out.explanation(id);
    // Once it is known why a server wrote nothing at all, its missing replies are no news.
    let is_server_mute = !session.process.wrote_stdout && !session.header.is_http();
    if cause.is_some() && is_server_mute {
        return;
    }
    let group = match cause {
        Some(cause) => Group::Explained(cause),
        None => Group::Alike {
            method: session.request(id).method,
            subject: call.subject,
            has_response: call.response.is_some(),
        },
    };
    // A reply that came late is worth saying only if no other finding explains the wait.
    let added = out.add(&RULE, (call.side, group), call.request, |finding| {
        match (call.response, cause) {
            (Some(response), None) => describe_late_reply(session, id, response, finding),
            _ => describe_no_reply(session, id, finding),
        }
        finding.note(session.describe_wait(id)).caused_by(cause)
    });
    let added = added.fatal();
    // A question of the server's becomes the culprit of the client's call that it was asked for.
    let holds_up_a_call = call.side == Side::Server && call.operation != id;
    if holds_up_a_call {
        added.breaks([call.operation]);
    }
}

fn describe_no_reply(session: &Session, id: CallId, finding: &mut Finding) {
    let asker = session.call(id).side;
    let request = session.describe_call(id);
    finding
        .by(asker.other())
        .says(format!("the {asker} got no answer to {request}"));
}

/// Words a call that has a response in the capture, which its sender did not get in time.
fn describe_late_reply(session: &Session, id: CallId, response: EventId, finding: &mut Finding) {
    let call = session.call(id);
    let asker = call.side;
    let answerer = asker.other();
    let request = session.describe_call(id);
    let latency = text::duration(session.latency(id).unwrap_or(0));
    let came_before_timeout = call
        .abandoned
        .is_some_and(|(_, timeout)| response < timeout);
    if came_before_timeout {
        finding.by(Party::Both).says(format!(
            "the {asker} timed out {request}, although a reply had been written"
        ));
    } else if is_slow_start(session, id, response) {
        finding.says(format!(
            "the server started too slowly: it answered {request} only after {latency}"
        ));
        finding.fix(
            "Do slow work after the server has begun to serve, install its packages beforehand, \
             or raise the host's timeout.",
        );
    } else {
        finding.by(answerer).says(format!(
            "the {answerer} answered {request} too late, after {latency}"
        ));
    }
}

/// Whether a late response belongs to the handshake, and shows that the server did start.
fn is_slow_start(session: &Session, id: CallId, response: EventId) -> bool {
    let Some(first_reply) = session.process.first_reply else {
        return false;
    };
    first_reply.event <= response && session.request(id).stage == Stage::Handshake
}
