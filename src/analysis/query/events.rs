//! Ways from one thing to the events that go with it.

use crate::analysis::filter;
use crate::analysis::rules::Finding;
use crate::analysis::session::{Event, EventId, Kind, Session};
use crate::analysis::verdict::Report;

/// The filter terms that would find events like this one, the narrowest first.
pub fn filter_terms(session: &Session, report: &Report, id: EventId) -> Vec<String> {
    let event = session.event(id);
    let call = session.own_call(event);
    let mut terms = Vec::new();
    let mut add = |field: &str, value: &str| {
        if !value.is_empty() {
            terms.push(format!("{field}:{}", filter::quoted(value)));
        }
    };

    if let Some(call) = call {
        add("tool", &session.names[session.call(call).subject]);
    }
    if event.is_message() {
        add("method", &session.names[event.method]);
    }
    add("kind", event.kind.name());
    if let Some(call) = call {
        add("status", session.status(call).name());
    }
    if let Some(stream) = event.from {
        add("from", stream.name());
    }
    if let Some(finding) = report.at(id).next() {
        add("rule", finding.rule.id);
    }
    terms
}

/// The event that shows a finding best: the one that it quotes, or else its first.
pub fn evidence(finding: &Finding) -> Option<EventId> {
    match &finding.excerpt {
        Some(excerpt) => Some(excerpt.event),
        None => finding.events.first().copied(),
    }
}

/// The first event that starts in this line of the capture.
pub fn at_line(session: &Session, line: u32) -> Option<EventId> {
    let index = session.events.iter().position(|event| event.line == line)?;
    Some(index as EventId)
}

/// The event that begins this one's half of its HTTP exchange. `None` over stdio.
pub fn http_head(session: &Session, id: EventId) -> Option<&Event> {
    let event = session.event(id);
    if event.conn == 0 {
        return None;
    }
    session.events[..=id as usize].iter().rfind(|earlier| {
        earlier.kind == Kind::Process && earlier.conn == event.conn && earlier.from == event.from
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Loaded;
    use crate::analysis::query::fixture::Script;
    use crate::capture::Stream;

    fn call_then_stray_text() -> Loaded {
        let script = Script::new().call_tool(1, 1, "weigh");
        script.line(2, Stream::Server, "oops").load()
    }

    #[test]
    fn terms_go_from_the_tool_to_the_sender() {
        let loaded = call_then_stray_text();
        let expected = [
            "tool:weigh",
            "method:tools/call",
            "kind:request",
            "status:pending",
            "from:client",
        ];
        assert_eq!(
            filter_terms(&loaded.session, &Report::default(), 0),
            expected
        );
    }

    #[test]
    fn a_finding_leads_to_its_event_and_the_event_to_its_rule() {
        let loaded = call_then_stray_text();
        let finding = loaded.report.at(1).next().unwrap();

        assert_eq!(evidence(finding), Some(1));
        assert_eq!(
            filter_terms(&loaded.session, &loaded.report, 1),
            ["kind:stray", "from:server", "rule:stray-text"]
        );
    }

    #[test]
    fn a_line_leads_to_its_event_and_the_header_to_none() {
        let session = call_then_stray_text().session;
        assert_eq!(at_line(&session, 3), Some(1));
        assert_eq!(at_line(&session, 1), None);
    }

    #[test]
    fn the_head_is_of_the_same_exchange_and_the_same_side() {
        let mut session = Session::default();
        let events = [
            (1, Stream::Client, Kind::Process),
            (1, Stream::Server, Kind::Process),
            (2, Stream::Client, Kind::Process),
            (1, Stream::Client, Kind::Request),
            (0, Stream::Client, Kind::Process),
        ];
        for (t, (conn, from, kind)) in (0..).zip(events) {
            let mut event = Event::default();
            event.t = t;
            event.conn = conn;
            event.from = Some(from);
            event.kind = kind;
            session.events.push(event);
        }

        assert_eq!(http_head(&session, 3).map(|head| head.t), Some(0));
        assert!(http_head(&session, 4).is_none());
    }
}
