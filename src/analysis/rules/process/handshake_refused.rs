use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "handshake-refused",
    severity: Severity::Error,
    summary: "The server answered initialize with an error, and the session never began.",
    explanation: "An error is an ordinary answer to any other request, but a host whose `initialize` fails gives the \
                  server up. This is the cause only where no other rule accounts for the refusal.",
    fix: "Mend what the error reports. Work that can fail is better done in the first call that needs it.",
    spec: "2025-11-25/basic/lifecycle#error-handling",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let last = session
            .opening
            .attempts
            .last()
            .filter(|attempt| attempt.opener == Opener::Initialize);
        let Some((attempt, (answer, code, said))) =
            last.and_then(|attempt| Some((attempt, attempt.refused()?)))
        else {
            return;
        };
        let is_over = session.ended || session.process.client_left().is_some();
        if is_over && session.opening.last_served.is_none() && !out.has_error() {
            out.add(&RULE, (), answer.event, |finding| {
                finding
                    .says(format!(
                        "the server refused initialize with error {code}, {}",
                        quote(said)
                    ))
                    .note("The session never began.")
            })
            .with([session.call(attempt.call).request])
            .blocks();
        }
    }
}
