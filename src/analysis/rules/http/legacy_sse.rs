use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "legacy-sse",
    severity: Severity::Error,
    summary: "The server speaks only the old HTTP+SSE transport.",
    explanation: "In that transport of 2024-11-05, the client opens an event stream with GET, and is told in an \
        `endpoint` event where to POST. A Streamable HTTP client posts to the URL itself, and is refused. If \
        the client used the old transport too, this is only noted.",
    fix: "Upgrade the server to Streamable HTTP, or set the host's transport for it to sse.",
    spec: "2026-07-28/basic/transports/streamable-http#backward-compatibility",
};

const UNPROVEN: &str =
    "It refused a POST as such a server does, though no stream was opened that would prove it.";

#[derive(Default)]
pub struct Detector {
    endpoint: Option<(EventId, String)>,
    /// A POST that was refused in the way such a server refuses it.
    refused: Option<(EventId, Vec<CallId>)>,
}

impl Detect for Detector {
    fn exchange(&mut self, _: &Session, exchange: &Exchange, _: &mut Findings) {
        self.endpoint = self.endpoint.take().or(exchange
            .endpoint
            .clone()
            .map(|endpoint| (exchange.last_event(), endpoint)));
        if is_refused_post(exchange) {
            self.refused
                .get_or_insert((exchange.last_event(), Vec::new()))
                .1
                .extend(&exchange.calls);
        }
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        let open = session
            .open_exchanges()
            .find_map(|exchange| Some((exchange.last_event(), exchange.endpoint.clone()?)));
        let (event, evidence) = match (self.endpoint.clone().or(open), &self.refused) {
            (Some((event, endpoint)), _) => (
                event,
                format!("It announced {} in an endpoint event.", quote(endpoint)),
            ),
            (None, Some((event, _))) => (*event, UNPROVEN.to_owned()),
            (None, None) => return,
        };
        let client_used_it = session.last_old_sse_post().is_some();
        let is_cause = !client_used_it && session.opening.last_served.is_none();
        out.add(&RULE, (), event, |finding| {
            finding
                .rated(if is_cause { Severity::Error } else { Severity::Info })
                .says("the server speaks the old HTTP+SSE transport, not Streamable HTTP")
                .note(evidence)
                .at_stage(Stage::Handshake);
            if client_used_it {
                finding.note("The client used that transport too.");
                finding.fix("Upgrade the server to Streamable HTTP when you can: the old transport is deprecated.");
            }
            finding
        })
        .breaks(self.refused.iter().flat_map(|(_, calls)| calls.iter().copied()))
        .blocks_if(is_cause);
    }
}

/// Whether a POST was refused in the way that such a server refuses it.
pub fn is_refused_post(exchange: &Exchange) -> bool {
    let allow = exchange.response_header("allow").unwrap_or("");
    let allows_only_get = allow.contains("GET") && !allow.contains("POST");
    let is_sse_path = exchange
        .request
        .path
        .split('?')
        .next()
        .is_some_and(|path| path.trim_end_matches('/').ends_with("/sse"));
    exchange.is_post()
        && !exchange.is_old_sse_post
        && !exchange.calls.is_empty()
        && match exchange.status() {
            Some(405) => is_sse_path || (allows_only_get && exchange.media_type() != "text/html"),
            Some(404) => is_sse_path && exchange.error.is_none(),
            _ => false,
        }
}
