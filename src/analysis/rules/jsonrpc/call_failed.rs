//! Lists the calls that got an error response, or a tool result with `isError`.

use std::borrow::Cow;
use std::collections::VecDeque;

use crate::analysis::rules::prelude::*;
use crate::protocol::jsonrpc::Envelope;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "call-failed",
    severity: Severity::Info,
    role: Role::fallback(Concern::JsonRpc),
    summary: "A call got an error response, or a tool result with isError.",
    explanation: "Errors are an ordinary part of the protocol, so this list never changes the \
        verdict. It is there because one of them may be what you are looking for. If the \
        server logged an exception during the call, the finding gives it with its file and line.",
    fix: "Read the error's message: it is the other side's own account.",
    spec: "2026-07-28/server/tools#error-handling",
};

/// How many failures may wait at once for the rest of their log.
const MOST_UNSETTLED: usize = 32;
/// After this many further events, a failure waits no longer.
const LATE_EVENTS: usize = 100;

/// Reports failed responses, with one finding for each method, subject, error code and line of
/// code.
#[derive(Default)]
pub struct Detector {
    /// The newest failures, whose tracebacks may still be on their way.
    unsettled: VecDeque<Failure>,
}

/// One failed call.
struct Failure {
    call: CallId,
    response: EventId,
    side: Side,
    code: Option<i64>,
    /// The words of the finding, as far as the answer gives them.
    description: String,
    /// All the text of the answer.
    answer: String,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        self.settle(session, out);
        let Some(call) = failed_call(session, message) else {
            return;
        };
        if is_expected(session, message, call) {
            return;
        }
        self.unsettled.push_back(Failure {
            call,
            response: message.event,
            side: message.side,
            code: message.envelope.error_code(),
            description: describe_failure(&message.envelope),
            answer: FailedAnswer::text_of(&message.envelope),
        });
    }

    fn stderr(&mut self, session: &Session, _: EventId, _: &[u8], out: &mut Findings) {
        self.settle(session, out);
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        for failure in &self.unsettled {
            failure.report(session, out);
        }
    }
}

impl Detector {
    /// Reports the failures whose log is complete, before the session forgets its lines.
    #[inline]
    fn settle(&mut self, session: &Session, out: &mut Findings) {
        while let Some(oldest) = self.unsettled.front() {
            let is_complete = session.now > session.event(oldest.response).t + PIPE_RACE;
            let has_moved_on = session.events.len() - oldest.response as usize > LATE_EVENTS;
            if !is_complete && !has_moved_on && self.unsettled.len() <= MOST_UNSETTLED {
                return;
            }
            oldest.report(session, out);
            self.unsettled.pop_front();
        }
    }
}

impl Failure {
    fn report(&self, session: &Session, out: &mut Findings) {
        let exception = self.exception(session);
        let key = (
            session.request(self.call).method,
            session.call(self.call).subject,
            self.code,
            exception.as_ref().map(|exception| &exception.place),
        );
        out.add(&RULE, key, self.response, |finding| {
            let call = session.describe_call(self.call);
            let headline = format!("{call} failed with {}", self.description);
            let Some(exception) = &exception else {
                return finding.by(self.side).says(headline);
            };
            finding
                .by(self.side)
                .says(format!("{headline}: {}", exception.describe()))
                .fix(format!("Look at {}, which raised it.", exception.place))
        });
    }

    fn exception(&self, session: &Session) -> Option<Exception> {
        if self.side != Side::Server {
            return None;
        }
        let request = session.call(self.call).request;
        let newest_line = session.process.last_words.back();
        let has_logged = newest_line.is_some_and(|&(event, _)| event > request);
        if !has_logged && !self.answer.contains('\n') {
            return None;
        }
        let meanwhile = Meanwhile::of(session, self.call);
        let lines = |events| {
            let lines = last_words::lines(session, events).into_iter();
            lines.map(|(_, line)| line).collect()
        };
        let testimony = Testimony {
            answer: &self.answer,
            subject: &session.names[session.call(self.call).subject],
            logged: lines(meanwhile.events),
            logged_late: lines(meanwhile.late_events),
            has_company: meanwhile.other_calls > 0,
        };
        testimony.exception()
    }
}

/// The call that this message answers with a failure.
fn failed_call(session: &Session, message: &Message) -> Option<CallId> {
    let is_response = message.kind == Kind::Response && !message.is_opaque;
    if is_response && session.event(message.event).failed {
        message.call
    } else {
        None
    }
}

/// Whether the failure is no news: that of a probe, or of a call that nobody needs any more.
fn is_expected(session: &Session, message: &Message, call: CallId) -> bool {
    if message.method == mcp::DISCOVER || session.call(call).abandoned.is_some() {
        return true;
    }
    // Tapline's client sends `initialize` when its probe is slow. If the probe was accepted after
    // all, the session is open, and the refusal of `initialize` costs nothing.
    message.method == mcp::INITIALIZE
        && session.header.is_of_own_client()
        && has_accepted_probe(session)
}

fn has_accepted_probe(session: &Session) -> bool {
    session.opening.attempts.iter().any(|attempt| {
        session.method(attempt.call) == mcp::DISCOVER && attempt.accepted().is_some()
    })
}

/// The error's code and message, or the text of a tool's result.
fn describe_failure(response: &Envelope) -> String {
    if let Some(code) = response.error_code() {
        return format!("error {code}, {}", quote(&*response.error_message()));
    }
    match response.result.and_then(first_text) {
        Some(text) => quote(&*text),
        None => quote(&*response.error_message()),
    }
}

/// The first text among a tool result's blocks of content.
fn first_text(result: Node<'_>) -> Option<Cow<'_, str>> {
    let mut blocks = result.get("content")?.items();
    blocks.find_map(|block| block.text_at("text"))
}
