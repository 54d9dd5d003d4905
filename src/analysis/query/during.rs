//! What else happened while a server worked on a request: its stderr, and the faults of that time.

use crate::analysis::rules::Severity;
use crate::analysis::session::{CallId, EventId, Kind, Meanwhile, Session};
use crate::analysis::verdict::Report;
use crate::protocol::Side;

/// How many of the last lines of stderr are given.
const MOST_LINES: usize = 200;

/// The client's last call with this number as its id.
pub fn call_with_id(session: &Session, id: u64) -> Option<CallId> {
    let id = id.to_string();
    let mut calls = 0..session.calls.len() as CallId;
    calls.rfind(|&call| {
        session.call(call).side == Side::Client && session.id(session.request(call)) == Some(&id)
    })
}

/// The last lines that the server wrote to stderr during a call.
pub fn stderr_lines(session: &Session, call: CallId) -> Vec<EventId> {
    let newest_first = Meanwhile::of(session, call).events.rev();
    let mut lines: Vec<EventId> = newest_first
        .filter(|&event| session.event(event).kind == Kind::Stderr)
        .take(MOST_LINES)
        .collect();
    lines.reverse();
    lines
}

/// The indices of the errors and warnings with evidence in a call's time, or of their causes.
pub fn faults(session: &Session, report: &Report, call: CallId) -> Vec<usize> {
    let span = Meanwhile::of(session, call).events;
    let mut causes = Vec::new();
    for (index, finding) in report.findings.iter().enumerate() {
        let is_during = finding.events.iter().any(|event| span.contains(event));
        if is_during && report.root(finding).severity > Severity::Info {
            causes.push(finding.caused_by.unwrap_or(index));
        }
    }
    causes.sort_unstable();
    causes.dedup();
    causes
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::analysis::query::fixture::Script;
    use crate::capture::Stream;

    #[test]
    fn what_came_before_the_call_or_with_the_next_one_is_left_out() {
        let loaded = Script::new()
            .line(1, Stream::Stderr, "before")
            .call_tool(2, 7, "weigh")
            .line(3, Stream::Stderr, "during")
            .result(4, 7, json!({"content": []}))
            .line(5, Stream::Stderr, "overtaken")
            .call_tool(6, 8, "weigh")
            .line(7, Stream::Stderr, "later")
            .line(8, Stream::Server, "a stray print")
            .load();
        let session = &loaded.session;
        let [first, second] = [7, 8].map(|id| call_with_id(session, id).unwrap());
        assert_eq!(stderr_lines(session, first), [2, 4]);
        let has_stray = |call| {
            let found = faults(session, &loaded.report, call);
            let is_stray = |&it: &usize| loaded.report.findings[it].rule.id == "stray-text";
            found.iter().any(is_stray)
        };
        assert!(!has_stray(first));
        assert!(has_stray(second));
    }
}
