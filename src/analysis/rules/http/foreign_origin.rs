use crate::analysis::rules::prelude::*;
use crate::capture::Phase;

pub static RULE: Rule = Rule {
    id: "foreign-origin",
    severity: Severity::Warning,
    summary: "The proxy refused a request from another origin or for another host name.",
    explanation: "A web page can make a browser send requests to a local port. The proxy answers those with 403, and \
        does not forward them.",
    fix: "If the caller is yours, start the proxy with --allow-origin or --allow-host.",
    spec: "2026-07-28/basic/transports/streamable-http#security--endpoint",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn exchange(&mut self, _: &Session, exchange: &Exchange, out: &mut Findings) {
        if let Some((event, _, failure)) = exchange
            .failure
            .as_ref()
            .filter(|(.., failure)| failure.during == Phase::Admission)
        {
            out.add(&RULE, &failure.error, *event, |finding| {
                finding.by(Side::Client).says(format!(
                    "the proxy answered {} with 403: {}",
                    exchange.title(),
                    failure.error
                ))
            });
        }
    }
}
