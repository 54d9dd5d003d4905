use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "handshake-order",
    severity: Severity::Error,
    summary: "A request came before the handshake was complete.",
    explanation: "Up to 2025-11-25 the client sends `initialize`, then `notifications/initialized`, and only then \
        other requests. Some servers refuse anything earlier with an error that does not say why. This is an \
        error if a request failed, and else a warning.",
    fix: "Send initialize, wait for its result, then send notifications/initialized before any other request.",
    spec: "2025-11-25/basic/lifecycle#initialization",
};

#[derive(Default)]
pub struct Detector {
    /// Each early request, and whether `initialize` had been sent.
    early: Vec<(CallId, bool)>,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, _: &mut Findings) {
        if message.kind != Kind::Request || message.side != Side::Client {
            return;
        }
        let agreement = session.opening.agreement(message.scope);
        if agreement.is_some_and(|agreement| agreement.confirmed)
            || message.revision == Some(Revision::NEWEST)
        {
            return;
        }
        // Without a session id, nothing ties an HTTP request to its handshake.
        let is_judged =
            agreement.is_some() || !(session.header.is_http() || session.opening.server_is_modern);
        let is_modern = message.envelope.param("_meta").is_some_and(|meta| {
            [mcp::META_VERSION, mcp::META_CAPABILITIES, mcp::META_CLIENT]
                .iter()
                .any(|key| meta.get(key).is_some())
        });
        if is_judged
            && !is_modern
            && !matches!(
                message.method,
                "ping" | mcp::INITIALIZE | mcp::INITIALIZED | mcp::DISCOVER
            )
            && mcp::is_method(message.method)
        {
            self.early
                .extend(message.call.map(|call| (call, agreement.is_some())));
        }
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        let has_died_of_it =
            !self.early.is_empty() && last_words::wanted_handshake(session).is_some();
        for &(id, was_opened) in &self.early {
            let call = session.call(id);
            let failed = call
                .response
                .map_or(has_died_of_it || session.is_overdue(id), |_| {
                    call.is_refused
                });
            if session.has_gap(None, Some(call.request)) {
                continue;
            }
            let cause = out
                .blocker()
                .or_else(|| out.culprit(session.opening.attempts.first()?.call));
            out.add(&RULE, (was_opened, failed), call.request, |finding| {
                let missing = if was_opened {
                    "without first sending notifications/initialized"
                } else {
                    "before initialize"
                };
                finding
                    .by(Side::Client)
                    .rated(if failed {
                        Severity::Error
                    } else {
                        Severity::Warning
                    })
                    .at_stage(Stage::Handshake)
                    .caused_by(cause)
                    .says(format!(
                        "the client sent {} {missing}",
                        session.describe_call(id)
                    ))
                    .note(if failed {
                        "The server did not serve it."
                    } else if call.response.is_none() {
                        "Some servers refuse such a request."
                    } else {
                        "This server did not mind; others refuse such a request."
                    })
            })
            .breaks([id]);
        }
    }
}
