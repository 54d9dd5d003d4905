use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "no-capabilities",
    severity: Severity::Warning,
    summary: "The server declares no tools, resources or prompts.",
    explanation: "A host asks only for what a server declares. With nothing declared it connects, shows no error, and \
        never lists a tool. A server that declares an extension or an experimental capability may have no need of \
        these three.",
    fix: "Declare what the server has, such as \"capabilities\":{\"tools\":{}}. With an SDK, register the \
        tools before connecting.",
    spec: "2025-11-25/basic/lifecycle#capability-negotiation",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let server = &session.opening.server;
        let was_used = session.was_served_at(Stage::Listing) || session.was_served_at(Stage::Call);
        if was_used || session.opening.agreed().is_none() || !offers_nothing(server) {
            return;
        }
        let cause = out.blocker();
        out.add(&RULE, (), server.event, |finding| {
            finding
                .says("the server's capabilities name no tools, resources or prompts, so a host will never ask for any")
                .caused_by(cause)
        });
    }
}

fn offers_nothing(server: &Peer) -> bool {
    let Some(capabilities) = &server.capabilities else {
        return false;
    };
    let lists_something = mcp::LISTINGS
        .iter()
        .any(|(_, capability, _)| server.declares(&[capability]) == Some(true));
    // SDKs send these two as empty objects when there is nothing in them.
    let others = ["experimental", "extensions"]
        .into_iter()
        .filter_map(|key| capabilities.root().get(key));
    !lists_something && others.flat_map(Node::members).next().is_none()
}
