//! Checks that the client can know the `resultType` of each result.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "unknown-result-type",
    severity: Severity::Error,
    role: Role::specific(Concern::Shape),
    summary: "A result has a resultType that the client does not know.",
    explanation: "From 2026-07-28 on, `resultType` tells the client how to read a result. It is \
        `complete`, `input_required`, or a value from an extension that the request declared. A \
        client must reject any other.",
    fix: "Set resultType to \"complete\" in a final result, also when a tool failed.",
    spec: "2026-07-28/basic#resulttype",
};

/// Holds each `resultType` against the extensions that its request declared.
#[derive(Default)]
pub struct Detector {
    declarations: Declarations,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        if message.revision != Some(Revision::NEWEST) {
            return;
        }
        self.declarations.observe(message);
        if message.is_opaque || message.side != Side::Server {
            return;
        }
        if let Some(call) = message.call
            && let Some(result) = message.envelope.result
            && let Some(node) = result.get("resultType")
            && let Some(name) = node.as_str()
            && self.is_unknown(session, call, &name)
        {
            report(session, message, node, &name, out);
        }
    }
}

impl Detector {
    /// Whether it is certain that the client which made `call` does not know this type.
    fn is_unknown(&self, session: &Session, call: CallId, result_type: &str) -> bool {
        if matches!(result_type, "complete" | "input_required") {
            return false;
        }
        let Some(capabilities) = self.declarations.of(call) else {
            return false;
        };
        !may_be_from_extension(result_type, capabilities)
            && !session.strings().is_masked(result_type)
    }
}

fn may_be_from_extension(result_type: &str, capabilities: Node) -> bool {
    let Some(extensions) = capabilities.get("extensions") else {
        return false;
    };
    let mut names = extensions.members().map(|(name, _)| name.as_str());
    names.any(|name| match name.as_deref() {
        Some(mcp::TASKS) => result_type == "task",
        // This one defines no result type.
        Some(mcp::APPS) => false,
        // Any other extension may define any value.
        _ => true,
    })
}

fn report(session: &Session, message: &Message, at: Node, result_type: &str, out: &mut Findings) {
    let note = "Neither MCP nor an extension that the client declared defines it, so the client \
        must reject it.";
    // `spoils` adds the result as evidence, and makes this finding the reason that its call failed.
    out.add(&RULE, result_type, None, |finding| {
        if result_type == "task" {
            finding.fix(format!(
                "Return a task only if the request declares the extension {}.",
                mcp::TASKS
            ));
        }
        finding
            .says(format!(
                "{} has the unknown resultType {}",
                session.describe(message.event),
                quote(result_type)
            ))
            .note(note)
            .shows(Excerpt::node(message.event, at, "unknown to the client"))
    })
    .spoils(session, message.event);
}
