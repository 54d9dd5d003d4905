use crate::analysis::rules::prelude::*;
use crate::protocol::json::{Json, path_step};
use crate::protocol::shape::{self, Fault, Mismatch};

pub static RULE: Rule = Rule {
    id: "invalid-shape",
    severity: Severity::Error,
    summary: "Params or a result do not have the shape that the revision in use gives them.",
    explanation: "SDKs check what they receive. A missing field, a null where a field should be absent, or a wrong \
        type makes them reject the whole message, so one bad tool can hide all the others. So does media that is \
        not base64, a resource whose URI has no scheme, and a root that is no `file://` URI.",
    fix: "Give the field the shape that the specification asks for, and leave optional fields out instead of \
        sending null.",
    spec: "2026-07-28/schema",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        let Some(revision) = message.revision.filter(|_| !message.is_opaque) else {
            return;
        };
        let envelope = &message.envelope;
        if let Some(result) = envelope.result {
            let asked_for_task = message
                .call
                .is_some_and(|call| session.call(call).asked_for_task);
            if let Some(Err(mismatch)) =
                shape::of_result(revision, message.method, result, asked_for_task)
                    .map(|shape| shape.check(result, session.strings()))
            {
                report(
                    session,
                    message,
                    revision,
                    ("result", result),
                    &mismatch,
                    out,
                );
            }
        } else if let Some(method) =
            shape::method(revision, message.method).filter(|_| message.kind != Kind::Response)
        {
            static EMPTY: std::sync::LazyLock<Option<Json>> =
                std::sync::LazyLock::new(|| Json::parse("{}"));
            let Some(params) = envelope
                .params
                .or(EMPTY.as_ref().map(Json::root))
                .filter(|params| params.kind() == Type::Object)
            else {
                return;
            };
            let lacks_meta = || {
                message.kind == Kind::Request
                    && message.call.is_some_and(|call| out.culprit(call).is_some())
            };
            if let Err(mismatch) = method.params.check(params, session.strings())
                && !lacks_meta()
            {
                report(
                    session,
                    message,
                    revision,
                    ("params", params),
                    &mismatch,
                    out,
                );
            }
        }
    }
}

fn report(
    session: &Session,
    message: &Message,
    revision: Revision,
    (name, body): (&str, Node),
    mismatch: &Mismatch,
    out: &mut Findings,
) {
    let at = mismatch.at;
    let mut path = format!("{name}{}", body.path_to(at.span().start));
    if let Fault::Missing(key) = mismatch.fault {
        path += &path_step(key);
    }
    let general_path: String = path.chars().filter(|c| !c.is_ascii_digit()).collect();
    out.add(&RULE, (message.side, message.method, general_path), None, |finding| {
        let listed =
            body.get("tools").and_then(|tools| tools.items().find(|tool| tool.span().contains(&at.span().start)));
        let tool = listed
            .and_then(|tool| tool.text_at("name"))
            .map(|name| format!(", in the tool {}", quote(&*name)))
            .unwrap_or_default();
        let (problem, fix) = match &mismatch.fault {
            Fault::Missing(key) => {
                ("is missing".to_owned(), format!("Add \"{key}\" there: revision {} requires it.", revision.name()))
            }
            Fault::Expected { shapes, optional } => {
                let expected = shape::describe_any(shapes.iter().copied());
                let actual = if at.extent() == 1 { text::clip(at.raw(), 60) } else { at.describe().to_owned() };
                let is_null = *optional && at.kind() == Type::Null;
                (
                    format!("is {actual}, and must be {expected}"),
                    if is_null {
                        format!("Leave {path} out when it has no value: null is not the same as absent.")
                    } else {
                        format!("Make {path} {expected}.")
                    },
                )
            }
        };
        let is_shown = message.envelope.result.or(message.envelope.params).is_some();
        finding
            .by(message.side)
            .says(format!(
                "{} does not fit MCP {}: {path} {problem}{tool}",
                session.describe(message.event),
                revision.name()
            ))
            .note(format!("A {} that checks what it receives rejects the whole message.", message.side.other()))
            .shows(is_shown.then(|| Excerpt::node(message.event, at, format!("{path} {problem}"))))
            .fix(fix)
    })
    .spoils(session, message.event);
}
