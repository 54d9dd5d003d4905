use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "legacy-sse",
    severity: Severity::Error,
    summary: "The server speaks only the old HTTP+SSE transport.",
    explanation: "In that transport of 2024-11-05, the client opens an event stream with GET, and is told in an \
        `endpoint` event where to POST. A Streamable HTTP client posts to the URL itself, and is refused. If \
        the client fell back and was served, this is only noted.",
    fix: "Upgrade the server to Streamable HTTP, or set the host's transport for it to sse.",
    spec: "2026-07-28/basic/transports/streamable-http#backward-compatibility",
};

#[derive(Default)]
pub struct Detector {
    endpoint: Option<(EventId, String)>,
    /// A POST that was refused in the way such a server refuses it.
    refused: Option<(EventId, Vec<CallId>)>,
}

impl Detect for Detector {
    fn exchange(&mut self, _: &Session, exchange: &Exchange, _: &mut Findings) {
        self.endpoint =
            self.endpoint.take().or(exchange.endpoint.clone().map(|endpoint| (exchange.last_event(), endpoint)));
        if is_refused_post(exchange) {
            self.refused.get_or_insert((exchange.last_event(), Vec::new())).1.extend(&exchange.calls);
        }
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        let open =
            session.open_exchanges().find_map(|exchange| Some((exchange.last_event(), exchange.endpoint.clone()?)));
        let evidence = match (self.endpoint.clone().or(open), &self.refused) {
    (Some((event, endpoint)), _) => (event, format!("It announced {} in an endpoint event.", quote(endpoint))),
    (None, Some((event, _))) => (*event, "It refused a POST as such a server does, though the client never opened the stream that would prove it.".to_owned()),
    (None, None) => return,
};
        let was_served = session.opening.last_served.is_some();
        out.add(&RULE, (), evidence.0, |finding| {
            finding
                .rated(if was_served { Severity::Info } else { Severity::Error })
                .says("the server speaks the old HTTP+SSE transport, not Streamable HTTP")
                .note(evidence.1)
                .at_stage(Stage::Handshake)
        })
        .breaks(self.refused.iter().flat_map(|(_, calls)| calls.iter().copied()))
        .blocks_if(!was_served);
    }
}

pub fn is_refused_post(exchange: &Exchange) -> bool {
    let allows_only_get = exchange
        .response
        .as_ref()
        .and_then(|(_, head)| head.headers.get("allow"))
        .is_some_and(|allow| allow.contains("GET") && !allow.contains("POST"));
    let is_sse_path =
        exchange.request.path.split('?').next().is_some_and(|path| path.trim_end_matches('/').ends_with("/sse"));
    exchange.request.method == "POST"
        && !exchange.calls.is_empty()
        && match exchange.status() {
            Some(405) => is_sse_path || (allows_only_get && exchange.media_type() != "text/html"),
            Some(404) => is_sse_path && exchange.error.is_none(),
            _ => false,
        }
}
