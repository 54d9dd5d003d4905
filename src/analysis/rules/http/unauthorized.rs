use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "unauthorized",
    severity: Severity::Error,
    summary: "The server answered 401 and wants credentials.",
    explanation: "A 401 is how a client learns that it has to sign in, and `WWW-Authenticate` says how. If a later \
        request succeeds, or no call depends on the refused one, it is only noted.",
    fix: "Give the host a valid token for this server, or complete its OAuth sign-in.",
    spec: "2026-07-28/basic/authorization#error-handling",
};

#[derive(Default)]
pub struct Detector(Refusals);

impl Detect for Detector {
    fn exchange(&mut self, session: &Session, exchange: &Exchange, out: &mut Findings) {
        self.0.watch(
            exchange,
            exchange.status() == Some(401),
            || {
                let sent = if exchange.request.headers.get("authorization").is_some() {
                    "its credentials were not accepted"
                } else {
                    "it had no Authorization header"
                };
                (
                    format!(
                        "the server answered {} with 401: {sent}",
                        describe_exchange(session, exchange)
                    ),
                    challenge(exchange),
                )
            },
            out,
        );
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        self.0.report(&RULE, session, Party::Client, out);
    }
}
