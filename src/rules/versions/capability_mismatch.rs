use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "capability-mismatch",
    severity: Severity::Warning,
    summary: "A feature is used but not declared, or declared but not there.",
    explanation: "Each side declares what it supports, and the other relies on that. This is a warning if a request \
        failed over it, and else only noted.",
    fix: "Declare exactly what is implemented, and use only what the other side declares.",
    spec: "2025-11-25/basic/lifecycle#capability-negotiation",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        let Some(id) = message.call.filter(|_| message.kind == Kind::Response && !message.is_opaque) else { return };
        let Some(path) = capability(message.method, message.revision) else { return };
        let (provider, opening) = (message.side, &session.opening);
        let peer = match provider {
            Side::Server => &opening.server,
            Side::Client => {
                opening.agreement(session.call(id).scope).map_or(&opening.client, |agreement| &agreement.client)
            }
        };
        let is_absent = message.envelope.error_code() == Some(jsonrpc::METHOD_NOT_FOUND);
        // An unknown tool or prompt gets the same code as an unknown method, and templates are optional.
        let is_whole_feature =
            mcp::subject_key(message.method).is_none() && message.method != "resources/templates/list";
        let (side, problem) = match peer.declares(path) {
            Some(true) if is_absent && is_whole_feature => (provider, "declares"),
            Some(false) if message.envelope.failure().is_some() => (provider.other(), "does not declare"),
            Some(false) => (provider, "does not declare"),
            _ => return,
        };
        let failed = message.envelope.failure().is_some();
        out.add(&RULE, (path, side, failed), message.event, |finding| {
            let (name, outcome) = (
                path.join("."),
                if failed {
                    format!("failed with {}", quote(&*message.envelope.error_message()))
                } else {
                    "worked".to_owned()
                },
            );
            finding
                .by(side)
                .rated(if failed { Severity::Warning } else { Severity::Info })
                .says(format!(
                    "the {provider} {problem} the capability {name}, and {} {outcome}",
                    session.describe_call(id)
                ))
                .fix(match (side == provider, failed) {
                    (true, true) => format!("Implement {}, or stop declaring {name}.", message.method),
                    (true, false) => format!("Declare {name}, or careful peers will never use it."),
                    (false, _) => {
                        format!("Check that the {provider} declares {name} before sending {}.", message.method)
                    }
                })
        });
    }
}

/// Where in its capabilities a side says that it serves this method.
fn capability(method: &str, revision: Option<Revision>) -> Option<&'static [&'static str]> {
    Some(match method.split_once('/')? {
        ("tools", _) => &["tools"],
        ("prompts", _) => &["prompts"],
        ("resources", "subscribe" | "unsubscribe") => &["resources", "subscribe"],
        ("resources", _) => &["resources"],
        ("logging", _) => &["logging"],
        ("completion", _) if revision > Some(Revision::Nov2024) => &["completions"],
        ("sampling", _) => &["sampling"],
        ("elicitation", _) => &["elicitation"],
        ("roots", _) => &["roots"],
        _ => return None,
    })
}
