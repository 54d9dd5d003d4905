use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "forbidden",
    severity: Severity::Error,
    summary: "The server answered 403.",
    explanation: "The credentials lack a scope, or the server does not accept the request's `Origin` or `Host`. If a \
        later request succeeds, or no call depends on the refused one, it is only noted.",
    fix: "Ask for the scope that the server names, or allow the client's origin in the server.",
    spec: "2026-07-28/basic/authorization#error-handling",
};

#[derive(Default)]
pub struct Detector(Refusals);

impl Detect for Detector {
    fn exchange(&mut self, session: &Session, exchange: &Exchange, out: &mut Findings) {
        self.0.watch(
            exchange,
            exchange.status() == Some(403),
            || {
                (
                    format!(
                        "the server answered {} with 403 Forbidden",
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
