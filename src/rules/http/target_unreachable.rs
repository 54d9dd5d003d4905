use crate::capture::Phase;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "target-unreachable",
    severity: Severity::Error,
    summary: "The server could not be reached.",
    explanation: "No connection could be made to the server's address, so the proxy answered 502 in its place.",
    fix: "Start the server, and check the host and port in its URL.",
    spec: "2026-07-28/basic/transports/streamable-http",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn exchange(&mut self, session: &Session, exchange: &Exchange, out: &mut Findings) {
        if let Some((event, _, failure)) =
            exchange.failure.as_ref().filter(|(.., failure)| failure.during == Phase::Connect)
        {
            out.add(&RULE, (), *event, |finding| {
                finding
                    .says(format!("nothing answers at {}: {}", target(session), failure.error))
                    .note(format!("{} got 502 from the proxy.", describe_exchange(session, exchange)))
                    .at_stage(Stage::Start)
            })
            .breaks_exchange(exchange);
        }
    }
}
