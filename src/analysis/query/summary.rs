//! The little that a list of captures needs to know of each.

use crate::analysis::rules::Severity;
use crate::analysis::session::Session;
use crate::analysis::verdict::Report;
use crate::protocol::mcp;

/// What is kept of a capture's analysis once the session itself is dropped.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    /// The verdict's severity, or `None` if all is well.
    pub severity: Option<Severity>,
    /// How many errors and warnings it has, not counting symptoms.
    pub faults: usize,
    /// How many of its calls failed.
    pub failed_calls: usize,
    /// The verdict in a sentence.
    pub verdict: String,
    /// The client only asked what the server speaks, and left.
    pub is_probe: bool,
    /// The names of the server's tools.
    pub tools: Vec<String>,
}

impl Summary {
    /// Sums up a session as it stands.
    pub fn of(session: &Session, report: &Report, failed_calls: usize) -> Self {
        let severity = report.severity();
        let only_discovered = session.calls.len() == 1 && session.method(0) == mcp::DISCOVER;
        let tools = session.catalog.tools().map(|tool| tool.name.clone());
        Self {
            severity,
            faults: report.faults().count(),
            failed_calls,
            verdict: report.summary.clone(),
            is_probe: session.ended && only_discovered && severity.is_none(),
            tools: tools.collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::analysis::query::fixture::Script;
    use crate::capture::Stream;

    /// The summary of a session in which no rule has found anything.
    fn summary_without_findings(script: Script) -> Summary {
        Summary::of(&script.load().session, &Report::default(), 0)
    }

    fn discovery() -> Script {
        Script::new()
            .request(1, 1, mcp::DISCOVER, json!({}))
            .error(2, 1)
    }

    #[test]
    fn a_session_that_only_discovers_is_a_probe() {
        assert!(summary_without_findings(discovery()).is_probe);
    }

    #[test]
    fn a_session_that_goes_on_is_no_probe() {
        let script = discovery().request(3, 2, "tools/list", json!({})).result(
            4,
            2,
            json!({"tools": [{"name": "weigh"}]}),
        );
        let summary = summary_without_findings(script);

        assert!(!summary.is_probe);
        assert_eq!(summary.tools, ["weigh"]);
    }

    #[test]
    fn a_probe_that_went_wrong_is_no_probe() {
        let loaded = discovery().line(3, Stream::Server, "oops").load();
        let summary = Summary::of(&loaded.session, &loaded.report, 0);

        assert!(!summary.is_probe);
        assert_eq!(summary.severity, Some(Severity::Error));
    }
}
