use crate::analysis::rules::prelude::*;
use crate::capture::Phase;

pub static RULE: Rule = Rule {
    id: "target-unreachable",
    severity: Severity::Error,
    summary: "The server could not be reached.",
    explanation: "No connection could be made to the server's address. If only a request that no call \
        depends on failed, such as the closing DELETE, it is only noted.",
    fix: "Start the server, and check the host and port in its URL.",
    spec: "2026-07-28/basic/transports/streamable-http",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn exchange(&mut self, session: &Session, exchange: &Exchange, out: &mut Findings) {
        let Some((event, _, failure)) = &exchange.failure else {
            return;
        };
        if failure.during != Phase::Connect {
            return;
        }
        let is_harmless = is_beside_the_session(session, exchange.purpose());
        out.add(&RULE, is_harmless, *event, |finding| {
            let request = describe_exchange(session, exchange);
            let result = if session.header.is_of_own_client() {
                "could not be sent"
            } else {
                "got 502 from the proxy"
            };
            finding
                .says(format!(
                    "nothing answers at {}: {}",
                    target(session),
                    failure.error
                ))
                .note(format!("{request} {result}."));
            if is_harmless {
                finding.rated(Severity::Info).note(NO_CALL_DEPENDED)
            } else {
                finding.at_stage(Stage::Start)
            }
        })
        .breaks_exchange(exchange);
    }
}
