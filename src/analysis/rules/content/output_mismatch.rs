use crate::analysis::rules::capture::analysis_limit;
use crate::analysis::rules::prelude::*;
use crate::analysis::session::misfits;

pub static RULE: Rule = Rule {
    id: "output-mismatch",
    severity: Severity::Error,
    summary: "A tool's result breaks its own outputSchema.",
    explanation: "A tool that declares an `outputSchema` must return `structuredContent` that fits it. Clients check \
        this, and turn a result that does not fit into an error.",
    fix: "Return structuredContent that fits the schema, or correct the schema.",
    spec: "2026-07-28/server/tools#output-schema",
};

#[derive(Default)]
pub struct Detector {
    tools: ToolsByCaller,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        self.tools.observe(session, message);
        let (Some(id), Some(result)) = (
            message.call.filter(|_| !message.is_opaque),
            message.envelope.result,
        ) else {
            return;
        };
        let (origin, result) = match message.method {
            mcp::CALL_TOOL if !session.call(id).is_interim => (id, Some(result)),
            "tasks/result" => (session.call(id).operation, Some(result)),
            "tasks/get" => (session.call(id).operation, result.get("result")),
            _ => return,
        };
        let name = &session.names[session.call(origin).subject];
        let schema = self
            .tools
            .current(session, message, name)
            .filter(|_| session.method(origin) == mcp::CALL_TOOL)
            .and_then(Listed::output_schema);
        let (Some(schema), Some(result)) = (
            schema,
            result.filter(|result| !result.get("isError").is_some_and(Node::is_true)),
        ) else {
            return;
        };
        // A result of another type is not the tool's output.
        if result
            .text_at("resultType")
            .is_some_and(|kind| kind != "complete")
        {
            return;
        }
        let masks = misfits::masks_in(session, message.event);
        let (problem, at) = match result.get("structuredContent").map(|content| {
            (
                content,
                schema
                    .as_ref()
                    .map_err(Clone::clone)
                    .and_then(|schema| schema.check(content, masks)),
            )
        }) {
            None => ("it has no structuredContent".to_owned(), result),
            Some((content, Ok(Some(violation)))) => (
                format!(
                    "at structuredContent{}, {}",
                    content.path_to(violation.at.span().start),
                    violation.reason
                ),
                violation.at,
            ),
            Some((_, Ok(None))) => return,
            Some((_, Err(skipped))) => {
                return analysis_limit::schema_skipped(message.event, name, &skipped, out);
            }
        };
        let cause = out.culprit(id);
        out.add(&RULE, name, message.event, |finding| {
            finding
                .says(format!(
                    "the result of the tool {} breaks its outputSchema: {problem}",
                    quote(name)
                ))
                .caused_by(cause)
                .note("Clients that check results report this call as failed.")
                .shows(Excerpt::node(message.event, at, "does not fit the schema"))
        })
        .breaks([id]);
    }
}
