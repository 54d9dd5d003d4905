use rustc_hash::FxHashMap;

use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "unrequested-log",
    severity: Severity::Warning,
    summary: "The server sent a log message that no request asked for.",
    explanation: "From 2026-07-28 on, a server may send `notifications/message` only while it works on a request that \
        gives a `logLevel`, and only at that level or above.",
    fix: "Send notifications/message only for a request with io.modelcontextprotocol/logLevel in its _meta, and at \
        that level or above. Write other logs to stderr.",
    spec: "2026-07-28/server/utilities/logging#per-request-log-level",
};

/// The least grave first.
const LEVELS: [&str; 8] = [
    "debug",
    "info",
    "notice",
    "warning",
    "error",
    "critical",
    "alert",
    "emergency",
];

/// An index into `LEVELS`.
type Level = usize;

#[derive(Default)]
pub struct Detector {
    /// The level of each unanswered request that gave one.
    asked: FxHashMap<CallId, Level>,
    /// How many of those gave each level.
    counts: [usize; LEVELS.len()],
    unasked: Vec<EventId>,
    too_low: Vec<EventId>,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, _: &mut Findings) {
        if message.revision != Some(Revision::NEWEST) {
            return;
        }
        match (message.kind, message.call) {
            (Kind::Request, Some(call)) => {
                if let Some(name) = message.envelope.meta(mcp::META_LOG_LEVEL) {
                    let level = level_of(name).unwrap_or(0);
                    self.asked.insert(call, level);
                    self.counts[level] += 1;
                }
            }
            (Kind::Response, Some(call)) => {
                if let Some(level) = self.asked.remove(&call) {
                    self.counts[level] -= 1;
                }
            }
            _ if message.side == Side::Server
                && message.is_notification("notifications/message") =>
            {
                self.judge(session, message);
            }
            _ => {}
        }
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        // An older server may log at any time, and only its replies show which era it speaks.
        if !session.opening.server_is_modern {
            return;
        }
        let problems = [
            (
                &self.unasked,
                "the server sent a log message for a request that gave no logLevel, or for none",
            ),
            (
                &self.too_low,
                "the server sent a log message below the logLevel that the client asked for",
            ),
        ];
        for (events, headline) in problems {
            if !events.is_empty() {
                out.add(&RULE, headline, None, |finding| finding.says(headline))
                    .with(events.iter().copied())
                    .times(events.len());
            }
        }
    }
}

impl Detector {
    fn judge(&mut self, session: &Session, message: &Message) {
        if session.has_gap(None, Some(message.event)) {
            return;
        }
        let lowest = if session.header.is_http() {
            message.call.and_then(|call| self.asked.get(&call).copied())
        } else {
            // On stdio a log message does not say which request it is for, so any open one will do.
            self.counts.iter().position(|&count| count > 0)
        };
        let level = message.envelope.param("level").and_then(level_of);
        match (lowest, level) {
            (None, _) => self.unasked.push(message.event),
            (Some(lowest), Some(level)) if level < lowest => self.too_low.push(message.event),
            _ => {}
        }
    }
}

fn level_of(name: Node) -> Option<Level> {
    LEVELS.iter().position(|level| name.is(level))
}
