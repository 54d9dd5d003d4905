use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "wrong-transport",
    severity: Severity::Error,
    summary: "The server listens on a port, and the host talks to it on stdio.",
    explanation: "A server that was started in HTTP mode never reads its standard input, so the host waits for an \
        answer that cannot come.",
    fix: "Start the server with its stdio transport, or give the host its URL in place of a command.",
    spec: "2026-07-28/basic/transports",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let (Some(call), Some((event, line))) = (ignored_opening(session), announcement(session))
        else {
            return;
        };
        let has_waited = session.is_overdue_at_start(call) || session.waited(call) >= 10 * SECOND;
        let is_stray = session.event(event).kind == Kind::Stray;
        if !has_waited
            || session.process.server_left_first()
            || out.culprit(call).is_some()
            || (out.blocker().is_some()
                && session
                    .events
                    .iter()
                    .all(|event| event.kind != Kind::Stray || event.side() == Some(Side::Client)))
        {
            return;
        }
        let blocker = out.blocker();
        let index = out
            .add(&RULE, (), event, |finding| {
                finding
                    .says(format!(
                        "the server never replied on stdio, and says that it listens on a port: {}",
                        quote(line)
                    ))
                    .note(session.describe_wait(call))
                    .shows(Excerpt::line(event, line.as_bytes(), "an HTTP server"))
                    .at_stage(Stage::Start)
            })
            .blocks()
            .index;
        if let Some(stray) = blocker.filter(|_| is_stray || session.process.wrote_stdout) {
            out.demote(stray, index);
        }
    }
}

/// The line in which the server says that it listens on a port.
pub fn announcement(session: &Session) -> Option<(EventId, &str)> {
    let says_so = regex!(
        r"(?i)\b(listen\w*|running|serving|started|starting|available|ready|bound|binding)\b.*(\bport\W{0,3}(\(s\): )?\d{2,5}|(https?://[\w.\[\]:-]+|localhost|\d+\.\d+\.\d+\.\d+|\[::1?\]|\s):\d{2,5}\b)|https?://[\w.]+:\d{2,5}\W* started"
    );
    let is_aside = regex!(r"(?i)debugger|inspector|stdio|dashboard|metrics|callback");
    let mut lines = session.process.last_words.iter().rev();
    lines
        .find(|(_, line)| says_so.is_match(line) && !is_aside.is_match(line))
        .map(|(event, line)| (*event, line.trim()))
}
