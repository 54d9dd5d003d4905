use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "missing-accept",
    severity: Severity::Error,
    summary: "A request does not accept both JSON and an event stream.",
    explanation: "A server may answer any POST in either form, so `Accept` has to name both. The official servers \
        answer 406 otherwise. If this one did not mind, it is a warning.",
    fix: "Send Accept: application/json, text/event-stream with every POST.",
    spec: "2026-07-28/basic/transports/streamable-http#sending-messages",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn exchange(&mut self, session: &Session, exchange: &Exchange, out: &mut Findings) {
        let accept = exchange.request.headers.all("accept").collect::<Vec<_>>().join(", ").to_ascii_lowercase();
        let names_both = accept.contains("application/json") && accept.contains("text/event-stream");
        let is_refused = exchange.status() == Some(406);
        let is_post = exchange.request.method == "POST" && !exchange.calls.is_empty() && exchange.status() == Some(200);
        if exchange.is_mcp && (is_refused || (is_post && !names_both && !accept.contains("*/*"))) {
            out.add(&RULE, is_refused, exchange.event, |finding| {
                let sent = if accept.is_empty() { "no Accept header".to_owned() } else { format!("Accept: {accept}") };
                finding
                    .by(Side::Client)
                    .rated(if is_refused { Severity::Error } else { Severity::Warning })
                    .says(format!(
                        "{} has {sent}, and must accept both application/json and text/event-stream",
                        describe_exchange(session, exchange)
                    ))
                    .note(if is_refused { "The server answered 406." } else { "This server did not mind." })
            })
            .breaks_exchange(exchange);
        }
    }
}
