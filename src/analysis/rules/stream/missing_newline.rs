use crate::analysis::rules::prelude::*;
use crate::protocol::framing::Ending;

pub static RULE: Rule = Rule {
    id: "missing-newline",
    severity: Severity::Error,
    summary: "A whole message never got its newline.",
    explanation: "The reader waits for a newline before it parses anything. Without one, it goes on waiting although \
        the message is all there.",
    fix: "Write a newline after each message, then flush.",
    spec: "2026-07-28/basic/transports/stdio",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn line_end(&mut self, session: &Session, line: &LineEnd, out: &mut Findings) {
        if line.ending == Ending::Missing {
            report(session, line.side, line.messages, out);
        }
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        for line in session
            .unfinished
            .iter()
            .filter(|line| line.bytes.trim_ascii().is_empty())
        {
            report(session, line.side, &line.messages, out);
        }
    }
}

fn report(session: &Session, side: Side, messages: &[EventId], out: &mut Findings) {
    for &message in messages {
        out.add(&RULE, side, None, |finding| {
            finding
                .by(side)
                .says(format!(
                    "{} is complete, but no newline follows it, so the {} keeps waiting for the end of the line",
                    session.describe(message),
                    side.other()
                ))
                .fix(advice::Language::of(session, side).write_message())
        })
        .spoils(session, message);
    }
}
