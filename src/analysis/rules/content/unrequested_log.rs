//! Holds each log message of the server's against the `logLevel` that open requests gave.

use rustc_hash::FxHashMap;

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "unrequested-log",
    severity: Severity::Warning,
    role: Role::specific(Concern::Sequence),
    summary: "The server sent a log message that no request asked for.",
    explanation: "From 2026-07-28 on, a server may send `notifications/message` only while it \
        works on a request that gives a `logLevel`, and only at that level or above.",
    fix: "Send notifications/message only for a request with io.modelcontextprotocol/logLevel in \
        its _meta, and at that level or above. Write other logs to stderr.",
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

/// The level that lets every message through, which is assumed where a request names no known one.
const LOWEST_LEVEL: Level = 0;

/// Gathers the log messages, and reports them at the end, when the server's era is known.
#[derive(Default)]
pub struct Detector {
    /// The level of each unanswered request that gave one.
    asked: FxHashMap<CallId, Level>,
    /// How many of those gave each level, so that the lowest is found without going through them.
    counts: [usize; LEVELS.len()],
    /// The log messages for which no request gave a level.
    unasked: Vec<EventId>,
    /// Those below the level that was given.
    too_low: Vec<EventId>,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, _: &mut Findings) {
        if message.revision != Some(Revision::NEWEST) {
            return;
        }
        match (message.kind, message.call) {
            (Kind::Request, Some(call)) => self.note_request(message, call),
            (Kind::Response, Some(call)) => self.note_response(call),
            _ => {}
        }
        if message.side == Side::Server && message.is_notification("notifications/message") {
            self.judge(session, message);
        }
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        // An older server may log at any time, and only its replies show which era it speaks.
        if !session.opening.server_is_modern {
            return;
        }
        report(
            &self.unasked,
            "the server sent a log message for a request that gave no logLevel, or for none",
            out,
        );
        report(
            &self.too_low,
            "the server sent a log message below the logLevel that the client asked for",
            out,
        );
    }
}

impl Detector {
    fn note_request(&mut self, request: &Message, call: CallId) {
        if let Some(name) = request.envelope.meta(mcp::META_LOG_LEVEL) {
            let level = level_of(name).unwrap_or(LOWEST_LEVEL);
            self.asked.insert(call, level);
            self.counts[level] += 1;
        }
    }

    fn note_response(&mut self, call: CallId) {
        if let Some(level) = self.asked.remove(&call) {
            self.counts[level] -= 1;
        }
    }

    /// Keeps a log message if it was not asked for.
    fn judge(&mut self, session: &Session, log: &Message) {
        let may_have_missed_request = session.has_gap(None, Some(log.event));
        if may_have_missed_request {
            return;
        }
        let Some(lowest) = self.lowest_allowed(session, log) else {
            self.unasked.push(log.event);
            return;
        };
        if let Some(level) = log.envelope.param("level").and_then(level_of)
            && level < lowest
        {
            self.too_low.push(log.event);
        }
    }

    /// The lowest level that a log message may have, if any request has asked for it.
    fn lowest_allowed(&self, session: &Session, log: &Message) -> Option<Level> {
        if session.header.is_http() {
            // Over HTTP, only the request in whose response the log message came can have asked.
            return self.asked.get(&log.call?).copied();
        }
        // On stdio a log message does not say which request it is for, so any open one will do.
        self.counts.iter().position(|&count| count > 0)
    }
}

fn level_of(name: Node) -> Option<Level> {
    LEVELS.iter().position(|level| name.is(level))
}

/// Reports these log messages as one finding, if there are any.
fn report(logs: &[EventId], headline: &str, out: &mut Findings) {
    if logs.is_empty() {
        return;
    }
    out.add(&RULE, headline, None, |finding| finding.says(headline))
        .with(logs.iter().copied())
        .times(logs.len());
}
