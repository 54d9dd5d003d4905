use rustc_hash::FxHashMap;

use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "bad-http-response",
    severity: Severity::Error,
    summary: "A response has a status or a content type that the transport does not allow.",
    explanation: "The reply to a request comes as `application/json` or `text/event-stream`, and never in a 202. \
        Clients do not read any other reply, so that is an error. A notification gets 202 with no body, and a GET \
        gets an event stream or 405. Only some clients mind a different answer to those, so it is a warning.",
    fix: "Answer a request with 200 and Content-Type: application/json or text/event-stream.",
    spec: "2025-11-25/basic/transports#sending-messages-to-the-server",
};

#[derive(Default)]
pub struct Detector {
    /// For each HTTP session, a GET that was refused as if the session had ended.
    doubtful: FxHashMap<u32, RefusedGet>,
}

struct RefusedGet {
    event: EventId,
    status: u16,
    headline: String,
}

impl Detect for Detector {
    fn exchange(&mut self, session: &Session, exchange: &Exchange, out: &mut Findings) {
        let Some(status) = exchange.status() else {
            return;
        };
        if exchange.is_old_sse_post || out.is_claimed(exchange) {
            return;
        }
        match exchange.purpose() {
            Purpose::Send if (200..300).contains(&status) => {
                self.note_live_session(exchange, out);
                if exchange.upload == Upload::OneWay {
                    check_acceptance(exchange, status, out);
                } else {
                    check_reply(session, exchange, status, out);
                }
            }
            Purpose::Listen => self.check_get(session, exchange, status, out),
            _ => {}
        }
    }
}

impl Detector {
    fn check_get(
        &mut self,
        session: &Session,
        exchange: &Exchange,
        status: u16,
        out: &mut Findings,
    ) {
        // Before a handshake, a GET only asks whether the server has the old transport.
        let follows_handshake =
            exchange.has_session_id() || session.opening.without_session.is_some();
        // 409 is how servers refuse a second stream, and 429 asks the client to wait.
        let is_allowed =
            matches!(status, 405 | 409 | 429) || (status == 200 && exchange.is_event_stream());
        if is_allowed || !follows_handshake {
            return;
        }
        let headline = format!(
            "{} got {}, and must get an event stream or 405",
            exchange.title(),
            describe_response(exchange)
        );
        let get = RefusedGet {
            event: exchange.last_event(),
            status,
            headline,
        };
        if exchange.has_session_id() && matches!(status, 400 | 404) {
            self.doubtful.entry(exchange.scope).or_insert(get);
        } else {
            get.report(out);
        }
    }

    /// A session that takes a later message had not ended when its GET was refused.
    fn note_live_session(&mut self, exchange: &Exchange, out: &mut Findings) {
        if let Some(get) = self.doubtful.get(&exchange.scope)
            && get.event < exchange.last_event()
        {
            get.report(out);
            self.doubtful.remove(&exchange.scope);
        }
    }
}

impl RefusedGet {
    fn report(&self, out: &mut Findings) {
        out.add(&RULE, ("GET", self.status), self.event, |finding| {
            finding
                .rated(Severity::Warning)
                .says(&self.headline)
                .note("The TypeScript client reports this as an error, and goes on without the stream.")
                .fix("Answer a GET on the MCP endpoint with 405 if the server has no event stream to offer.")
        });
    }
}

/// Checks the answer to a notification, or to the client's own reply.
fn check_acceptance(exchange: &Exchange, status: u16, out: &mut Findings) {
    let is_right = status == 202 && exchange.body.is_empty();
    // A JSON-RPC reply to it has a rule of its own.
    if is_right || exchange.reply.is_some() {
        return;
    }
    out.add(&RULE, ("acceptance", status), exchange.last_event(), |finding| {
        let got = if status == 202 { "HTTP 202 with a body".to_owned() } else { describe_response(exchange) };
        finding
            .rated(Severity::Warning)
            .says(format!("a message that needs no reply got {got}, and must get 202 with no body"))
            .note("Some clients try to read such an answer as a message, and close the connection.")
            .fix("Answer a POST that holds a notification or a response with 202 and an empty body.")
    });
}

/// Checks that a reply came in a form in which clients read it.
fn check_reply(session: &Session, exchange: &Exchange, status: u16, out: &mut Findings) {
    let Some(reply) = exchange.reply else { return };
    let media_type = exchange.media_type();
    let (problem, consequence) = if status == 202 {
        (
            "came in an HTTP 202".to_owned(),
            "Clients do not read the body of a 202, so they wait until they time out.",
        )
    } else if media_type.is_empty() {
        (
            "has no Content-Type".to_owned(),
            "Clients refuse such a reply.",
        )
    } else if !exchange.has_reply_type() {
        (
            format!("has the Content-Type {}", quote(&media_type)),
            "Clients refuse such a reply.",
        )
    } else {
        return;
    };
    out.add(&RULE, &problem, exchange.last_event(), |finding| {
        finding
            .says(format!("{} {problem}", session.describe(reply)))
            .note(consequence)
    })
    .with([reply])
    .breaks_exchange(exchange);
}
