use crate::analysis::rules::prelude::*;
use crate::protocol::json::Json;

pub static RULE: Rule = Rule {
    id: "reply-on-stderr",
    severity: Severity::Error,
    summary: "A reply went to stderr and never to stdout.",
    explanation: "The client reads replies from stdout alone. A server that redirects all its output to stderr to be \
        rid of stray prints can take its replies along.",
    fix: "Write replies to the real stdout. If you redirect stdout, keep a handle to the original for the \
        transport.",
    spec: "2026-07-28/basic/transports/stdio",
};

#[derive(Default)]
pub struct Detector {
    /// Replies seen on stderr to calls that were open at the time. Most are logged copies.
    seen: Vec<(EventId, CallId)>,
}

impl Detect for Detector {
    fn stderr(&mut self, session: &Session, event: EventId, line: &[u8], _: &mut Findings) {
        if session.open_calls(Side::Client).next().is_none()
            || memchr::memmem::find(line, b"\"jsonrpc\"").is_none()
        {
            return;
        }
        let (Some(start), Some(end)) = (memchr::memchr(b'{', line), memchr::memrchr(b'}', line))
        else {
            return;
        };
        let Some(json) = line
            .get(start..=end)
            .and_then(|json| Json::parse(String::from_utf8_lossy(json)))
        else {
            return;
        };
        let envelope = jsonrpc::Envelope::of(json.root());
        let call = envelope
            .usable_id()
            .filter(|_| envelope.result.or(envelope.error).is_some())
            .and_then(|id| session.find_call(0, Side::Client, id));
        self.seen.extend(call.map(|call| (event, call)));
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        for &(event, id) in &self.seen {
            let call = session.call(id);
            let had_time = session.now.saturating_sub(session.event(event).t) >= 2 * SECOND
                || session
                    .process
                    .exit
                    .is_some_and(|(_, exit)| exit.code == Some(0));
            let was_wanted = call
                .abandoned
                .is_none_or(|(why, _)| why != Abandoned::Cancelled);
            if call.response.is_none() && had_time && was_wanted && out.culprit(id).is_none() {
                out.add(&RULE, (), event, |finding| {
            finding.says(format!("the reply to {} was written to stderr, where the client does not look, and never to stdout", session.describe_call(id)))
                .note("If that line is only a log of the reply, the reply itself was never written or never flushed.")
                .at_stage(session.request(id).stage)
        }).breaks([id]).blocks_if(!session.process.wrote_stdout);
            }
        }
    }
}
