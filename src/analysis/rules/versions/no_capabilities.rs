//! Reports a server that declares nothing for a host to ask for.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "no-capabilities",
    severity: Severity::Warning,
    role: Role::specific(Concern::Content),
    summary: "The server declares no tools, resources or prompts.",
    explanation: "A host asks only for what a server declares. With nothing declared it connects, \
        shows no error, and never lists a tool. A server that declares an extension or an \
        experimental capability may have no need of these three.",
    fix: "Declare what the server has, such as \"capabilities\":{\"tools\":{}}. With an SDK, \
        register the tools before connecting.",
    spec: "2025-11-25/basic/lifecycle#capability-negotiation",
};

const HEADLINE: &str = "the server's capabilities name no tools, resources or prompts, so a host \
    will never ask for any";

/// Looks at the server's capabilities in a session that opened and was never used.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let server = &session.opening.server;
        let has_opened = session.opening.agreed().is_some();
        let was_used = session.was_served_at(Stage::Listing) || session.was_served_at(Stage::Call);
        if !has_opened || was_used || !offers_nothing(server) {
            return;
        }
        // If an error keeps the whole session from working, this finding is a symptom of it.
        let cause = out.blocker();
        out.add(&RULE, (), server.event, |finding| {
            finding.says(HEADLINE).caused_by(cause)
        });
    }
}

fn offers_nothing(server: &Peer) -> bool {
    let Some(capabilities) = &server.capabilities else {
        return false;
    };
    let lists_something = mcp::LISTINGS
        .iter()
        .any(|listing| server.declares(&[listing.capability]) == Some(true));
    // SDKs send these two as empty objects when there is nothing in them.
    let has_other_offer = ["experimental", "extensions"]
        .into_iter()
        .filter_map(|key| capabilities.root().get(key))
        .any(|offers| offers.members().next().is_some());
    !lists_something && !has_other_offer
}
