//! Reports requests that the proxy refused because of their `Origin` or `Host`.

use crate::analysis::rules::prelude::*;
use crate::capture::Phase;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "foreign-origin",
    severity: Severity::Warning,
    role: Role::specific(Concern::Endpoint),
    summary: "The proxy refused a request from another origin or for another host name.",
    explanation: "A web page can make a browser send requests to a local port. The proxy answers \
        those with 403, and does not forward them.",
    fix: "If the caller is yours, start the proxy with --allow-origin or --allow-host.",
    spec: "2026-07-28/basic/transports/streamable-http#security--endpoint",
};

/// Looks for exchanges that the proxy did not admit.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn exchange(&mut self, _: &Session, exchange: &Exchange, out: &mut Findings) {
        let Some((event, _, failure)) = &exchange.failure else {
            return;
        };
        if failure.during != Phase::Admission {
            return;
        }
        let reason = &failure.error;
        out.add(&RULE, reason, *event, |finding| {
            let request = exchange.title();
            finding
                .by(Side::Client)
                .says(format!("the proxy answered {request} with 403: {reason}"))
        });
    }
}
