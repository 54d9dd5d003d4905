use crate::analysis::rules::prelude::*;
use crate::protocol::shape::json_schema::{self, Flaw};

pub static RULE: Rule = Rule {
    id: "invalid-schema",
    severity: Severity::Error,
    summary: "A tool's inputSchema or outputSchema is not valid JSON Schema.",
    explanation: "Clients compile these schemas, and hosts pass them on to model APIs. A keyword with the wrong kind of \
        value, or a `$ref` to a part that is not there, can make them reject the whole list of tools. A schema with no \
        `$schema` may use the forms of any draft from 4 on. Unknown keywords, formats, patterns and references to \
        other documents are not judged.",
    fix: "Correct the schema at the place that the finding names.",
    spec: "2026-07-28/basic#schema-validation",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        for tool in listed_tools(message) {
            // The shape of a tool covers the top of its schemas, and one fault needs only one finding.
            if message.call.is_some_and(|call| out.culprit(call).is_some()) {
                return;
            }
            for key in ["inputSchema", "outputSchema"] {
                if let Some(schema) = tool.get(key)
                    && schema.kind() == Type::Object
                    && let Some(flaw) = json_schema::find_flaw(schema, session.strings())
                {
                    report(message, tool, key, &flaw, out);
                }
            }
        }
    }
}

fn report(message: &Message, tool: Node, key: &str, flaw: &Flaw, out: &mut Findings) {
    let name = tool.text_at("name").unwrap_or_default();
    out.add(&RULE, (&name, key), message.event, |finding| {
        let path = tool.path_to(flaw.at.span().start);
        let path = text::clip(path.trim_start_matches('.'), 300);
        let value = text::clip(flaw.at.raw(), 60);
        finding
            .says(format!(
                "the {key} of the tool {} is not valid JSON Schema: {path} is {value}",
                quote(&*name)
            ))
            .note("A client that compiles it may reject the whole list of tools.")
            .shows(Excerpt::node(message.event, flaw.at, "not valid here"))
            .fix(format!("Make {path} {}.", flaw.expected))
    });
}
