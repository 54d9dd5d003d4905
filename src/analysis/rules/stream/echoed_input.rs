//! Finds the client's own messages on the server's stdout.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "echoed-input",
    severity: Severity::Error,
    role: Role::specific(Concern::Delivery),
    summary: "The client's own messages come back on the server's stdout.",
    explanation: "A terminal echoes what is typed into it. With one between host and server, as \
        `ssh -t`, `docker run -t` or `script` makes, the client reads its own requests as if the \
        server had sent them.",
    fix: "Remove the terminal: ssh -T in place of -t, and docker run -i without -t. If the server \
        prints what it reads, send that to stderr.",
    spec: "2026-07-28/basic/transports/stdio",
};

/// Reports each message that the session recognised as an echo.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        if !message.is_echo {
            return;
        }
        // All echoes fold into one finding, which as the blocker explains any missing answer.
        out.add(&RULE, (), message.event, |finding| {
            describe(finding, session, message)
        })
        .blocks();
    }
}

/// The word of the server's command that asks for a terminal, as `-it` does of `docker run`.
fn terminal_flag(session: &Session) -> Option<&String> {
    let flag = regex!(r"^(-i?tt?i?|--tty)$");
    session
        .header
        .command
        .iter()
        .find(|word| flag.is_match(word))
}

fn describe<'f>(finding: &'f mut Finding, session: &Session, message: &Message) -> &'f mut Finding {
    let method = message.method;
    let bytes = message.frame.piece.bytes;
    finding
        .says(format!(
            "the client's own {method} came back on the server's stdout"
        ))
        .shows(Excerpt::line(message.event, bytes, "the client sent this"));
    match terminal_flag(session) {
        Some(flag) => finding.note(format!(
            "The command asks for a terminal with {flag}, and a terminal echoes its input."
        )),
        None => finding
            .note("Either a terminal in the way echoes it, or the server prints what it reads."),
    }
}
