use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "html-response",
    severity: Severity::Error,
    summary: "A web page came where JSON was due.",
    explanation: "Something other than the MCP server answered: a sign-in page, a gateway, or a web application that \
        serves its front page at every path.",
    fix: "Check the URL, and let requests to it pass whatever stands in front of the server.",
    spec: "2026-07-28/basic/transports/streamable-http#sending-messages",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn exchange(&mut self, session: &Session, exchange: &Exchange, out: &mut Findings) {
        let is_page = exchange.media_type() == "text/html"
            || regex!(r"(?i)^\W*<(!doctype|html)").is_match(&exchange.body);
        if is_page
            && !exchange.calls.is_empty()
            && matches!(exchange.status(), Some(200..300))
            && exchange
                .calls
                .iter()
                .all(|&call| session.call(call).response.is_none())
        {
            out.add(&RULE, (), exchange.last_event(), |finding| {
                let title = regex!(r"(?is)<title[^>]*>(.*?)</")
                    .captures(&exchange.body)
                    .map(|title| format!("Its title is {}.", quote(&title[1])));
                finding
                    .says(format!(
                        "the answer to {} is an HTML page, not JSON",
                        describe_exchange(session, exchange)
                    ))
                    .note(title.unwrap_or_default())
            })
            .breaks_exchange(exchange);
        }
    }
}
