//! Finds a side that sends or expects a `Content-Length` header before each message.

use crate::analysis::rules::prelude::*;
use crate::capture::Change;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "content-length-framing",
    severity: Severity::Error,
    role: Role::specific(Concern::Framing),
    summary: "A side frames messages with Content-Length headers.",
    explanation: "That is how the Language Server Protocol frames messages. MCP on stdio has no \
        headers: a message is one line. A side that expects headers waits for ever, and one that \
        sends them is not understood.",
    fix: "Remove the headers, and read and write one message per line.",
    spec: "2026-07-28/basic/transports/stdio",
};

/// Looks for headers in the traffic, and for the doctor's experiment with them.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn stray(&mut self, session: &Session, stray: &Stray, out: &mut Findings) {
        if stray.kind != StrayKind::Headers {
            return;
        }
        // Such headers block the session, unless `--repair` kept them from the reader.
        out.add(&RULE, stray.side, stray.event, |finding| {
            describe_sent_headers(finding, stray)
        })
        .blocks_if(!session.is_repaired(stray.side));
    }

    /// Adds the message to the finding on the headers in front of it.
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        if message.frame.damage.has(Damage::LENGTH_PREFIXED) {
            // `stray` has already worded and counted the finding with this key.
            out.add(&RULE, message.side, None, |finding| finding)
                .uncounted()
                .spoils(session, message.event);
        }
    }

    /// Reports a server that waits for a header, which only the doctor's experiment can show.
    fn conclude(&self, session: &Session, out: &mut Findings) {
        if let Some((event, _)) = session.process.successful_experiment(Change::LengthPrefix) {
            out.add(&RULE, Side::Server, *event, describe_expected_headers)
                .blocks();
        }
    }
}

fn describe_sent_headers<'f>(finding: &'f mut Finding, stray: &Stray) -> &'f mut Finding {
    let side = stray.side;
    finding
        .by(side)
        .says(format!(
            "the {side} puts a Content-Length header before its messages, as a language server \
             does; MCP has one message per line and no headers"
        ))
        .shows(Excerpt::line(stray.event, stray.bytes, "not part of MCP"))
}

fn describe_expected_headers(finding: &mut Finding) -> &mut Finding {
    finding
        .says(
            "the server answers only requests that have a Content-Length header, as a language \
             server does",
        )
        .note(
            "It did not answer a plain request. Started afresh, it answered the same one with \
             that header in front.",
        )
        .at_stage(Stage::Handshake)
}
