//! Finds a list that the server offers and never delivers.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "listing-failed",
    severity: Severity::Error,
    role: Role::general(Concern::Service),
    summary: "Every request for a list got an error.",
    explanation: "A host whose `tools/list` fails shows the server as connected, with no tools. \
        For resources and prompts it is a warning, since some hosts go on and others give the \
        server up. A list that the server does not declare may be missing.",
    fix: "Correct what the error reports: the server's log may say more. A list should need no \
        service or credential, so that those can fail only in calls.",
    spec: "2026-07-28/server/tools#listing-tools",
};

const VALID_PARAMS: &str = "The request is valid: its params may be absent or empty, or hold _meta \
    and a cursor.";
const ACCEPT_PARAMS: &str = "Have the server accept all of those, and ignore keys that it does not \
    know. If it refuses every request so, it has not seen this session's handshake.";

/// Follows each of [`mcp::LISTINGS`].
#[derive(Default)]
pub struct Detector {
    lists: [List; mcp::LISTINGS.len()],
}

#[derive(Default)]
struct List {
    first_failure: Option<FailedAnswer>,
    failures: usize,
    has_worked: bool,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, _: &mut Findings) {
        let event = session.event(message.event);
        let is_answer = message.kind == Kind::Response && message.side == Side::Server;
        let is_unknown = message.is_opaque && !message.is_bare_success(session);
        if !is_answer || event.stage != Stage::Listing || is_unknown {
            return;
        }
        let position = mcp::LISTINGS
            .iter()
            .position(|it| it.method == message.method);
        let (Some(position), Some(call)) = (position, message.call) else {
            return;
        };
        let list = &mut self.lists[position];
        if !event.failed {
            list.has_worked = true;
            return;
        }
        list.failures += 1;
        list.first_failure.get_or_insert_with(|| {
            FailedAnswer::new(
                session,
                message,
                call,
                FailedAnswer::text_of(&message.envelope),
            )
        });
    }

    fn stderr(&mut self, session: &Session, event: EventId, _: &[u8], _: &mut Findings) {
        for list in &mut self.lists {
            if let Some(answer) = &mut list.first_failure {
                answer.hear(session, event);
            }
        }
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        for (listing, list) in mcp::LISTINGS.iter().zip(&self.lists) {
            let Some(answer) = &list.first_failure else {
                continue;
            };
            let is_declared = session.opening.server.declares(&[listing.capability]) == Some(true);
            // A missing method is a matter of capabilities.
            let is_missing = answer.code == Some(jsonrpc::METHOD_NOT_FOUND);
            let was_given_up = session.call(answer.call).abandoned.is_some();
            let is_explained = was_given_up || out.explanation(answer.call).is_some();
            if list.has_worked || !is_declared || is_missing || is_explained {
                continue;
            }
            let is_of_tools = listing.method == mcp::LIST_TOOLS;
            out.add(&RULE, listing.method, answer.event, |finding| {
                let call = session.describe_call(answer.call);
                finding
                    .says(format!("{call} failed with {}", answer.describe()))
                    .fix_in(FixIn::Unknown);
                if is_of_tools {
                    finding.note("The host has no tools from this server.");
                } else {
                    finding.rated(Severity::Warning);
                }
                if answer.code == Some(jsonrpc::INVALID_PARAMS) {
                    finding
                        .note(VALID_PARAMS)
                        .fix(ACCEPT_PARAMS)
                        .fix_in(FixIn::Code);
                }
                answer.explain(session, finding)
            })
            .times(list.failures)
            .breaks([answer.call]);
        }
    }
}
