use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "call-failed",
    severity: Severity::Info,
    summary: "A call got an error response, or a tool result with isError.",
    explanation: "Errors are an ordinary part of the protocol, so they never change the verdict. They are listed \
        because one of them may be what you are looking for.",
    fix: "Read the error's message: it is the other side's own account.",
    spec: "2026-07-28/server/tools#error-handling",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        let Some(id) = message
            .call
            .filter(|_| message.kind == Kind::Response && session.event(message.event).failed)
        else {
            return;
        };
        let (call, envelope) = (session.call(id), &message.envelope);
        if message.is_opaque || message.method == mcp::DISCOVER || call.abandoned.is_some() {
            return;
        }
        // Tapline's client asked only because the probe was slow, and the probe has opened the session since.
        if message.method == mcp::INITIALIZE
            && session.header.is_of_own_client()
            && has_accepted_probe(session)
        {
            return;
        }
        out.add(
            &RULE,
            (message.method, call.subject, envelope.error_code()),
            message.event,
            |finding| {
                let said = match (
                    envelope.error_code(),
                    envelope.result.and_then(|result| {
                        result
                            .get("content")?
                            .items()
                            .find_map(|block| block.text_at("text"))
                    }),
                ) {
                    (Some(code), _) => {
                        format!("error {code}, {}", quote(&*envelope.error_message()))
                    }
                    (None, text) => quote(&*text.unwrap_or(envelope.error_message())),
                };
                finding
                    .by(message.side)
                    .says(format!("{} failed with {said}", session.describe_call(id)))
            },
        );
    }
}

fn has_accepted_probe(session: &Session) -> bool {
    let mut attempts = session.opening.attempts.iter();
    attempts.any(|attempt| {
        session.method(attempt.call) == mcp::DISCOVER && attempt.accepted().is_some()
    })
}
