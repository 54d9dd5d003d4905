use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "no-capabilities",
    severity: Severity::Warning,
    summary: "The server declares no tools, resources or prompts.",
    explanation: "A host asks only for what a server declares. With nothing declared it connects, shows no error, and \
        never lists a tool.",
    fix: "Declare what the server has, such as \"capabilities\":{\"tools\":{}}. With an SDK, register the \
        tools before connecting.",
    spec: "2025-11-25/basic/lifecycle#capability-negotiation",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let server = &session.opening.server;
        let declares_none =
            mcp::LISTINGS.iter().all(|(_, capability, _)| server.declares(&[capability]) == Some(false));
        if declares_none
            && session.opening.agreed().is_some()
            && !session.was_served_at(Stage::Listing)
            && !session.was_served_at(Stage::Call)
        {
            let cause = out.blocker();
            out.add(&RULE, (), server.event, |finding| {
        finding.says("the server's capabilities name no tools, resources or prompts, so a host will never ask for any").caused_by(cause)
    });
        }
    }
}
