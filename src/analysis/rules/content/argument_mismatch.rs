use rustc_hash::FxHashMap;

use crate::analysis::rules::capture::analysis_limit;
use crate::analysis::rules::prelude::*;
use crate::analysis::session::misfits;
use crate::protocol::json::Json;

pub static RULE: Rule = Rule {
    id: "argument-mismatch",
    severity: Severity::Warning,
    summary: "A call's arguments break the tool's inputSchema.",
    explanation: "Models do send wrong arguments, and a server should refuse them. If it did, this is only noted. If \
        it accepted them, the tool ran on input that it was not written for.",
    fix: "Send arguments that fit the schema, and have the server validate them.",
    spec: "2026-07-28/server/tools#calling-tools",
};

#[derive(Default)]
pub struct Detector {
    tools: ToolsByCaller,
    /// What is wrong with each call that has not been answered yet.
    open: FxHashMap<CallId, (String, Option<Excerpt>)>,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        self.tools.observe(session, message);
        let Some(call) = message
            .call
            .filter(|_| message.method == mcp::CALL_TOOL && !message.is_opaque)
        else {
            return;
        };
        if message.kind == Kind::Response {
            if let Some(fault) = self.open.remove(&call) {
                report(session, call, &fault, out);
            }
            return;
        }
        let name = &session.names[session.call(call).subject];
        let Some(schema) = self
            .tools
            .current(session, message, name)
            .and_then(Listed::input_schema)
        else {
            return;
        };
        let given = message.envelope.param("arguments");
        let empty = given.is_none().then(|| Json::parse("{}")).flatten();
        let Some(arguments) = given
            .or(empty.as_ref().map(Json::root))
            .filter(|arguments| arguments.kind() == Type::Object)
        else {
            return;
        };
        let masks = misfits::masks_in(session, message.event);
        match schema
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|schema| schema.check(arguments, masks))
        {
            Ok(Some(violation)) => {
                let problem = format!(
                    "at arguments{}, {}",
                    arguments.path_to(violation.at.span().start),
                    violation.reason
                );
                self.open.insert(
                    call,
                    (
                        problem,
                        given.map(|_| {
                            Excerpt::node(message.event, violation.at, "does not fit the schema")
                        }),
                    ),
                );
            }
            Ok(None) => {}
            Err(skipped) => analysis_limit::schema_skipped(message.event, name, &skipped, out),
        }
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        let mut open: Vec<_> = self.open.iter().collect();
        open.sort_by_key(|(call, _)| **call);
        open.into_iter()
            .for_each(|(&call, fault)| report(session, call, fault, out));
    }
}

fn report(
    session: &Session,
    id: CallId,
    (problem, excerpt): &(String, Option<Excerpt>),
    out: &mut Findings,
) {
    let call = session.call(id);
    let accepted = call
        .response
        .is_some_and(|response| !session.event(response).failed);
    out.add(&RULE, (call.subject, accepted), call.request, |finding| {
        finding
            .by(Side::Client)
            .rated(if accepted {
                Severity::Warning
            } else {
                Severity::Info
            })
            .says(format!(
                "the arguments of {} break the tool's inputSchema: {problem}",
                session.describe_call(id)
            ))
            .note(if accepted {
                "The server accepted them all the same."
            } else {
                ""
            })
            .shows(excerpt.clone())
    });
}
