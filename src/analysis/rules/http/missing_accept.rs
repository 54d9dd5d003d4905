use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "missing-accept",
    severity: Severity::Error,
    summary: "A request does not accept both JSON and an event stream.",
    explanation: "A server may answer any POST in either form, so `Accept` has to name both. The official servers \
        answer 406 otherwise. If this one did not mind, it is a warning. A GET has to name only the event stream.",
    fix: "Send Accept: application/json, text/event-stream with every POST.",
    spec: "2026-07-28/basic/transports/streamable-http#sending-messages",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn exchange(&mut self, session: &Session, exchange: &Exchange, out: &mut Findings) {
        match exchange.purpose() {
            Purpose::Send => check_post(session, exchange, out),
            Purpose::Listen => check_get(session, exchange, out),
            Purpose::Other => {}
        }
    }
}

fn check_post(session: &Session, exchange: &Exchange, out: &mut Findings) {
    let accept = exchange.accept();
    let names_both = accept.contains("application/json") && accept.contains("text/event-stream");
    let is_refused = exchange.status() == Some(406);
    let is_served =
        !exchange.calls.is_empty() && exchange.status() == Some(200) && !exchange.is_old_sse_post;
    let is_tolerated = is_served && !names_both && !accept.contains("*/*");
    if !is_refused && !is_tolerated {
        return;
    }
    out.add(&RULE, is_refused, exchange.event, |finding| {
        finding
            .by(Side::Client)
            .rated(if is_refused {
                Severity::Error
            } else {
                Severity::Warning
            })
            .says(format!(
                "{} has {}, and must accept both application/json and text/event-stream",
                describe_exchange(session, exchange),
                describe_accept(&accept)
            ))
            .note(if is_refused {
                "The server answered 406."
            } else {
                "This server did not mind."
            })
    })
    .breaks_exchange(exchange);
}

/// A client that cannot open the event stream can still make calls.
fn check_get(session: &Session, exchange: &Exchange, out: &mut Findings) {
    let accept = exchange.accept();
    if exchange.status() != Some(406) || accept.contains("text/event-stream") {
        return;
    }
    out.add(&RULE, "GET", exchange.event, |finding| {
        let request = describe_exchange(session, exchange);
        finding
            .by(Side::Client)
            .rated(Severity::Warning)
            .says(format!(
                "{request} has {}, and must accept text/event-stream",
                describe_accept(&accept)
            ))
            .note("The server answered 406.")
            .fix("Send Accept: text/event-stream with every GET.")
    })
    .breaks_exchange(exchange);
}

fn describe_accept(accept: &str) -> String {
    if accept.is_empty() {
        "no Accept header".to_owned()
    } else {
        format!("Accept: {accept}")
    }
}
