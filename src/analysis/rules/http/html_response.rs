//! Reports a web page that came in place of a reply.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "html-response",
    severity: Severity::Error,
    role: Role::specific(Concern::Endpoint),
    summary: "A web page came where JSON was due.",
    explanation: "Something other than the MCP server answered: a sign-in page, a gateway, or a \
        web application that serves its front page at every path.",
    fix: "Check the URL, and let requests to it pass whatever stands in front of the server.",
    spec: "2026-07-28/basic/transports/streamable-http#sending-messages",
};

/// Looks at successful responses that answered none of their calls.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn exchange(&mut self, session: &Session, exchange: &Exchange, out: &mut Findings) {
        if succeeded_without_reply(session, exchange) && is_page(exchange) {
            report(session, exchange, out);
        }
    }
}

fn succeeded_without_reply(session: &Session, exchange: &Exchange) -> bool {
    let is_unanswered = |&call: &CallId| session.call(call).response.is_none();
    matches!(exchange.status(), Some(200..300))
        && !exchange.calls.is_empty()
        && exchange.calls.iter().all(is_unanswered)
}

fn is_page(exchange: &Exchange) -> bool {
    exchange.media_type() == "text/html"
        || regex!(r"(?i)^\W*<(!doctype|html)").is_match(&exchange.body)
}

fn report(session: &Session, exchange: &Exchange, out: &mut Findings) {
    // All pages fold into one finding, which explains why the calls got no reply.
    out.add(&RULE, (), exchange.last_event(), |finding| {
        if let Some(title) = regex!(r"(?is)<title[^>]*>(.*?)</").captures(&exchange.body) {
            finding.note(format!("Its title is {}.", quote(&title[1])));
        }
        let request = describe_exchange(session, exchange);
        finding.says(format!("the answer to {request} is an HTML page, not JSON"))
    })
    .breaks_exchange(exchange);
}
