use rustc_hash::FxHashMap;

use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "capability-mismatch",
    severity: Severity::Warning,
    summary: "A feature is used but not declared, or declared but not there.",
    explanation: "Each side declares what it supports, and the other relies on that. The modes of elicitation, tools \
        in sampling, and tasks are each declared on their own. This is a warning if a request failed over it or an \
        `input_required` result asks for what the client lacks, and else only noted.",
    fix: "Declare exactly what is implemented, and use only what the other side declares.",
    spec: "2025-11-25/basic/lifecycle#capability-negotiation",
};

/// The keys that lead to a capability, such as `resources` and `subscribe`.
type Path = &'static [&'static str];

const FORM_MODE: Path = &["elicitation", "form"];
const URL_MODE: Path = &["elicitation", "url"];

#[derive(Default)]
pub struct Detector {
    /// What each open request needs because of its params.
    options: FxHashMap<CallId, Path>,
    declarations: Declarations,
}

/// How a call and a declaration disagree.
#[derive(Clone, Copy, Hash)]
enum Mismatch {
    /// The capability is declared, and the method is not there.
    Unimplemented,
    /// It is not declared, and the call worked.
    WorksUndeclared,
    /// It is not declared, and the call did not get what it asked for.
    AskedInVain,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        self.declarations.observe(message);
        let Some(call) = message.call else { return };
        if message.is_opaque {
            return;
        }
        match message.kind {
            Kind::Request if message.side == Side::Server => {
                if let Some(option) =
                    option_needed(message.method, message.envelope.params, message.revision)
                {
                    self.options.insert(call, option);
                }
            }
            Kind::Response => {
                self.check_call(session, message, call, out);
                if session.call(call).is_interim && message.revision == Some(Revision::NEWEST) {
                    self.check_questions(session, message, call, out);
                }
            }
            _ => {}
        }
    }
}

impl Detector {
    fn check_call(
        &mut self,
        session: &Session,
        response: &Message,
        id: CallId,
        out: &mut Findings,
    ) {
        let option = self.options.remove(&id);
        let Some(feature) = feature_needed(response.method, response.revision) else {
            return;
        };
        let call = session.call(id);
        let opening = &session.opening;
        let provider = match response.side {
            Side::Server => &opening.server,
            Side::Client => opening
                .agreement(call.scope)
                .map_or(&opening.client, |agreement| &agreement.client),
        };
        let Some(capabilities) = provider.capabilities.as_ref().map(|json| json.root()) else {
            return;
        };
        let lacks = |path: &Path| !declares(capabilities, path);

        if let Some(path) = [Some(feature), option].into_iter().flatten().find(lacks) {
            let mismatch = if call.is_refused {
                Mismatch::AskedInVain
            } else {
                Mismatch::WorksUndeclared
            };
            report(session, response, id, path, mismatch, out);
        } else if call.asked_for_task
            && response.revision == Some(Revision::Nov2025)
            && let Some(path) = task_needed(response.method).filter(lacks)
        {
            let mismatch = if call.is_interim {
                Mismatch::WorksUndeclared
            } else {
                Mismatch::AskedInVain
            };
            report(session, response, id, path, mismatch, out);
        } else if lacks_method(response) {
            report(session, response, id, feature, Mismatch::Unimplemented, out);
        }
    }

    /// Holds the questions of an `input_required` result against what its own request declared.
    fn check_questions(
        &self,
        session: &Session,
        response: &Message,
        call: CallId,
        out: &mut Findings,
    ) {
        let Some(capabilities) = self.declarations.of(call) else {
            return;
        };
        let Some(questions) = response
            .envelope
            .result
            .and_then(|result| result.get("inputRequests"))
        else {
            return;
        };
        for (_, question) in questions.members() {
            let Some(method) = question.text_at("method") else {
                continue;
            };
            let feature = feature_needed(&method, response.revision);
            let option = option_needed(&method, question.get("params"), response.revision);
            let Some(path) = [feature, option]
                .into_iter()
                .flatten()
                .find(|path| !declares(capabilities, path))
            else {
                continue;
            };
            let cause = out.culprit(call);
            out.add(&RULE, path, response.event, |finding| {
                let name = path.join(".");
                finding
                    .says(format!(
                        "the client does not declare the capability {name}, and {} asks for {method}",
                        session.describe(response.event)
                    ))
                    .caused_by(cause)
                    .shows(Excerpt::node(response.event, question, format!("needs {name}")))
                    .fix(format!(
                        "Ask only if the request declares {name}. If the call cannot do without, answer with error {}.",
                        jsonrpc::MISSING_CAPABILITY
                    ))
            });
        }
    }
}

fn report(
    session: &Session,
    response: &Message,
    call: CallId,
    path: Path,
    mismatch: Mismatch,
    out: &mut Findings,
) {
    let provider = response.side;
    let failed = session.call(call).is_refused;
    out.add(&RULE, (path, mismatch, failed), response.event, |finding| {
        let name = path.join(".");
        let method = response.method;
        let (side, declares, fix) = match mismatch {
            Mismatch::Unimplemented => (
                provider,
                "declares",
                format!("Implement {method}, or stop declaring {name}."),
            ),
            Mismatch::WorksUndeclared => (
                provider,
                "does not declare",
                format!("Declare {name}, or careful peers will never use it."),
            ),
            Mismatch::AskedInVain => (
                provider.other(),
                "does not declare",
                format!("Check that the {provider} declares {name} before sending {method}."),
            ),
        };
        let outcome = match mismatch {
            _ if failed => format!("failed with {}", quote(&*response.envelope.error_message())),
            Mismatch::AskedInVain => "asked for a task and was answered without one".to_owned(),
            _ => "worked".to_owned(),
        };
        finding
            .by(side)
            .rated(if failed {
                Severity::Warning
            } else {
                Severity::Info
            })
            .says(format!(
                "the {provider} {declares} the capability {name}, and {} {outcome}",
                session.describe_call(call)
            ))
            .fix(fix)
    });
}

/// Whether a response says that a method is missing which its feature cannot do without.
fn lacks_method(response: &Message) -> bool {
    // An unknown tool or prompt gets the same code as an unknown method, templates are optional, and tasks/result
    // repeats the error of the task's own request.
    response.envelope.error_code() == Some(jsonrpc::METHOD_NOT_FOUND)
        && mcp::subject_key(response.method).is_none()
        && !matches!(response.method, "resources/templates/list" | "tasks/result")
}

fn declares(capabilities: Node, path: Path) -> bool {
    let has = |path| {
        capabilities
            .at(path)
            .is_some_and(|value| !matches!(value.raw(), "false" | "null"))
    };
    // Elicitation with no mode named stands for the form mode.
    has(path) || (path == FORM_MODE && !has(URL_MODE))
}

/// Where in its capabilities a side says that it serves this method.
fn feature_needed(method: &str, revision: Option<Revision>) -> Option<Path> {
    let has_core_tasks = revision == Some(Revision::Nov2025);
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
        ("tasks", "list") if has_core_tasks => &["tasks", "list"],
        ("tasks", "cancel") if has_core_tasks => &["tasks", "cancel"],
        ("tasks", "get" | "result") if has_core_tasks => &["tasks"],
        ("tasks", "get") if revision == Some(Revision::NEWEST) => &["extensions", mcp::TASKS],
        _ => return None,
    })
}

/// The further capability that a server's question needs because of its params.
fn option_needed(method: &str, params: Option<Node>, revision: Option<Revision>) -> Option<Path> {
    if revision < Some(Revision::Nov2025) {
        return None;
    }
    let params = params?;
    let offers_tools = params
        .get("tools")
        .is_some_and(|tools| tools.items().next().is_some());
    match method {
        "elicitation/create" if params.get("mode").is_some_and(|mode| mode.is("url")) => {
            Some(URL_MODE)
        }
        "elicitation/create" => Some(FORM_MODE),
        "sampling/createMessage" if offers_tools || params.get("toolChoice").is_some() => {
            Some(&["sampling", "tools"])
        }
        _ => None,
    }
}

/// Where a side of 2025-11-25 says that it runs this method as a task.
fn task_needed(method: &str) -> Option<Path> {
    match method {
        mcp::CALL_TOOL => Some(mcp::TOOL_TASKS),
        "sampling/createMessage" => Some(&["tasks", "requests", "sampling", "createMessage"]),
        "elicitation/create" => Some(&["tasks", "requests", "elicitation", "create"]),
        _ => None,
    }
}
