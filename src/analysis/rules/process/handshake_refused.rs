//! Finds a session that ended with an error in answer to `initialize`.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "handshake-refused",
    severity: Severity::Error,
    role: Role::fallback(Concern::Service),
    summary: "The server answered initialize with an error, and the session never began.",
    explanation: "An error is an ordinary answer to any other request, but a host whose \
        `initialize` fails gives the server up. This is the cause only where no other rule \
        accounts for the refusal.",
    fix: "Correct what the error reports. Work that can fail is better done in the first call \
        that needs it.",
    spec: "2025-11-25/basic/lifecycle#error-handling",
};

/// Looks at the last attempt to open the session, once the client has left.
#[derive(Default)]
pub struct Detector {
    /// The newest refusal.
    refusal: Option<FailedAnswer>,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, _: &mut Findings) {
        if let Some(call) = message.call
            && message.envelope.error.is_some()
            && message.method == mcp::INITIALIZE
        {
            let text = FailedAnswer::text_of(&message.envelope);
            self.refusal = Some(FailedAnswer::new(session, message, call, text));
        }
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        let Some(attempt) = session.opening.attempts.last() else {
            return;
        };
        if attempt.opener != Opener::Initialize {
            return;
        }
        let Some((answer, code, said)) = attempt.refused() else {
            return;
        };
        let is_over = session.ended || session.process.client_left().is_some();
        let has_begun = session.opening.last_served.is_some();
        // The client may yet try again, or has got past it, or another error accounts for it.
        if !is_over || has_begun || out.has_error() {
            return;
        }
        // The evidence is the refusal and its request. As the blocker, it explains what follows.
        out.add(&RULE, (), answer.event, |finding| {
            let refusal = self.refusal.as_ref().filter(|it| it.event == answer.event);
            let error = match refusal {
                Some(refusal) => refusal.describe(),
                None => format!("error {code}, {}", quote(said)),
            };
            finding
                .says(format!("the server refused initialize with {error}"))
                .note("The session never began.")
                .fix_in(FixIn::Unknown);
            // Some errors are about the transport, whatever status they came with.
            let of_transport = last_words::failure(session, said, "").look_up(causes::REFUSALS);
            match (of_transport, refusal) {
                (Some(known), _) => finding.explain(&known.cause),
                (None, Some(refusal)) => refusal.explain(session, finding),
                (None, None) => finding,
            }
        })
        .with([session.call(attempt.call).request])
        .blocks();
    }
}
