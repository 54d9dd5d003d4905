use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "unknown-result-type",
    severity: Severity::Error,
    summary: "A result has a resultType that the client does not know.",
    explanation: "From 2026-07-28 on, `resultType` tells the client how to read a result. It is `complete`, \
        `input_required`, or a value from an extension that the request declared. A client must reject any other.",
    fix: "Set resultType to \"complete\" in a final result, also when a tool failed.",
    spec: "2026-07-28/basic#resulttype",
};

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
        let Some(call) = message.call else { return };
        let Some(node) = message
            .envelope
            .result
            .and_then(|result| result.get("resultType"))
        else {
            return;
        };
        let Some(kind) = node.as_str() else { return };
        if matches!(&*kind, "complete" | "input_required")
            || message.is_opaque
            || message.side != Side::Server
        {
            return;
        }
        let Some(capabilities) = self.declarations.of(call) else {
            return;
        };
        if may_be_from_extension(&kind, capabilities) || session.strings().is_masked(&kind) {
            return;
        }
        out.add(&RULE, &kind, None, |finding| {
            if kind == "task" {
                finding.fix(format!("Return a task only if the request declares the extension {}.", mcp::TASKS));
            }
            finding
                .says(format!("{} has the unknown resultType {}", session.describe(message.event), quote(&*kind)))
                .note("Neither MCP nor an extension that the client declared defines it, so the client must reject it.")
                .shows(Excerpt::node(message.event, node, "unknown to the client"))
        })
        .spoils(session, message.event);
    }
}

fn may_be_from_extension(kind: &str, capabilities: Node) -> bool {
    let mut extensions = capabilities
        .get("extensions")
        .into_iter()
        .flat_map(Node::members);
    extensions.any(|(name, _)| match name.as_str().as_deref() {
        Some(mcp::TASKS) => kind == "task",
        Some(mcp::APPS) => false,
        // Any other extension may define any value.
        _ => true,
    })
}
