use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "echoed-input",
    severity: Severity::Error,
    summary: "The client's own messages come back on the server's stdout.",
    explanation: "A terminal echoes what is typed into it. With one between host and server, as `ssh -t`, `docker run \
        -t` or `script` makes, the client reads its own requests as if the server had sent them.",
    fix: "Remove the terminal: ssh -T in place of -t, and docker run -i without -t. If the server prints what \
        it reads, send that to stderr.",
    spec: "2026-07-28/basic/transports/stdio",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        if message.is_echo {
            out.add(&RULE, (), message.event, |finding| {
                let flag = session.header.command.iter().find(|word| regex!(r"^(-i?tt?i?|--tty)$").is_match(word));
                finding
                    .says(format!("the client's own {} came back on the server's stdout", message.method))
                    .shows(Excerpt::line(message.event, message.frame.piece.bytes, "the client sent this"))
                    .note(flag.map_or(
                        "Either a terminal in the way echoes it, or the server prints what it reads.".to_owned(),
                        |flag| format!("The command asks for a terminal with {flag}, and a terminal echoes its input."),
                    ))
            })
            .blocks();
        }
    }
}
