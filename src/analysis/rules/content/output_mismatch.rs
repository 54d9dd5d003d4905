//! Holds the output of each tool call against the tool's `outputSchema`.

use crate::analysis::rules::prelude::*;
use crate::analysis::session::masks;
use crate::protocol::tool_schema::{Skipped, ToolSchema};

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "output-mismatch",
    severity: Severity::Error,
    role: Role::specific(Concern::Content),
    summary: "A tool's result breaks its own outputSchema.",
    explanation: "A tool that declares an `outputSchema` must return `structuredContent` that fits \
        it. Clients check this, and turn a result that does not fit into an error.",
    fix: "Return structuredContent that fits the schema, or correct the schema.",
    spec: "2026-07-28/server/tools#output-schema",
};

/// Checks results that come directly, and those that come through a task.
#[derive(Default)]
pub struct Detector {
    tools: ToolsByCaller,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        self.tools.observe(session, message);
        let Some(call) = message.call else { return };
        let Some(output) = Output::of(session, message, call) else {
            return;
        };
        let tool = self.tools.current(session, message, output.tool);
        let Some(schema) = tool.and_then(Listed::output_schema) else {
            return;
        };
        if !output.is_final_success() {
            return;
        }
        match output.check(session, message, schema) {
            Ok(Some(problem)) => report(message, call, output.tool, &problem, out),
            Ok(None) => {}
            Err(skipped) => {
                out.skip_check(message.event, output.tool, &skipped);
            }
        }
    }
}

/// What a tool returned.
struct Output<'a> {
    /// The tool's name.
    tool: &'a str,
    result: Node<'a>,
}

/// How and where an output breaks its schema.
struct Problem<'a> {
    words: String,
    at: Node<'a>,
}

impl<'a> Output<'a> {
    /// The output in `message`, if that answers a tool call or asks after a tool call's task.
    fn of(session: &'a Session, message: &Message<'a>, id: CallId) -> Option<Self> {
        if message.is_opaque {
            return None;
        }
        let result = message.envelope.result?;
        let call = session.call(id);
        // A task's output comes in the answer to a later request. `operation` leads back to the
        // call that began the task, which names the tool.
        let (origin, result) = match message.method {
            mcp::CALL_TOOL if !call.is_interim => (id, result),
            "tasks/result" => (call.operation, result),
            "tasks/get" => (call.operation, result.get("result")?),
            _ => return None,
        };
        // The server's own tasks, such as for sampling, are part of a tool call's operation too.
        if call.side != Side::Client || session.method(origin) != mcp::CALL_TOOL {
            return None;
        }
        let tool = &session.names[session.call(origin).subject];
        Some(Self { tool, result })
    }

    /// The schema does not cover a tool's error, or a result of another type.
    fn is_final_success(&self) -> bool {
        let is_error = self.result.get("isError").is_some_and(Node::is_true);
        let result_type = self.result.text_at("resultType");
        !is_error && result_type.is_none_or(|name| name == "complete")
    }

    /// How the output breaks `schema`, if it does. Fails if a limit kept it from being checked.
    fn check(
        &self,
        session: &Session,
        message: &Message,
        schema: &Result<ToolSchema, Skipped>,
    ) -> Result<Option<Problem<'a>>, Skipped> {
        // This is a fault even if the schema could not be compiled.
        let Some(content) = self.result.get("structuredContent") else {
            return Ok(Some(Problem {
                words: "it has no structuredContent".to_owned(),
                at: self.result,
            }));
        };
        let schema = schema.as_ref().map_err(Skipped::clone)?;
        let masks = masks::masks_in(session, message.event);
        let Some(violation) = schema.check(content, masks)? else {
            return Ok(None);
        };
        let path = content.path_to(violation.at.span().start);
        Ok(Some(Problem {
            words: format!("at structuredContent{path}, {}", violation.reason),
            at: violation.at,
        }))
    }
}

fn report(message: &Message, call: CallId, tool: &str, problem: &Problem, out: &mut Findings) {
    // If another error broke the call first, this finding is a symptom of it. Otherwise this one
    // explains the call.
    let cause = out.culprit(call);
    out.add(&RULE, tool, message.event, |finding| {
        let label = "does not fit the schema";
        finding
            .says(format!(
                "the result of the tool {} breaks its outputSchema: {}",
                quote(tool),
                problem.words
            ))
            .caused_by(cause)
            .note("Clients that check results report this call as failed.")
            .shows(Excerpt::node(message.event, problem.at, label))
    })
    .breaks([call]);
}
