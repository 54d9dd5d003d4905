use crate::analysis::rules::prelude::*;
use crate::capture::Change;

pub static RULE: Rule = Rule {
    id: "content-length-framing",
    severity: Severity::Error,
    summary: "A side frames messages with Content-Length headers.",
    explanation: "That is how the Language Server Protocol frames messages. MCP on stdio has no headers: a message is \
        one line. A side that expects headers waits for ever, and one that sends them is not understood.",
    fix: "Remove the headers, and read and write one message per line.",
    spec: "2026-07-28/basic/transports/stdio",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn stray(&mut self, session: &Session, stray: &Stray, out: &mut Findings) {
        if stray.kind == StrayKind::Headers {
            out.add(&RULE, stray.side, stray.event, |finding| {
        finding.by(stray.side)
            .says(format!("the {} puts a Content-Length header before its messages, as a language server does; MCP has one message per line and no headers", stray.side))
            .shows(Excerpt::line(stray.event, stray.bytes, "not part of MCP"))
    }).blocks_if(!session.is_repaired(stray.side));
        }
    }

    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        if message.frame.damage.has(Damage::LENGTH_PREFIXED) {
            out.add(&RULE, message.side, None, |finding| finding)
                .uncounted()
                .spoils(session, message.event);
        }
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        if let Some((event, _)) = session.process.successful_experiment(Change::LengthPrefix) {
            out.add(&RULE, Side::Server, *event, |finding| {
        finding.says("the server answers only requests that have a Content-Length header, as a language server does")
            .note("It did not answer a plain request. Started afresh, it answered the same one with that header in front.")
            .at_stage(Stage::Handshake)
    }).blocks();
        }
    }
}
