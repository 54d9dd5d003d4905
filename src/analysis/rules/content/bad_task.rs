//! Checks that a finished task stays finished, and that calls respect a tool's `taskSupport`.

use rustc_hash::FxHashMap;

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "bad-task",
    severity: Severity::Warning,
    role: Role::specific(Concern::Sequence),
    summary: "A task leaves its final status, or a call ignores the tool's taskSupport.",
    explanation: "A task that is `completed`, `failed` or `cancelled` must stay so, since its \
        caller has stopped waiting. In 2025-11-25 a tool's `execution.taskSupport` says whether it \
        must, may or must not be called as a task. A call that ignores this is a warning if it \
        failed, and else only noted.",
    fix: "Never change a final status, and call each tool in the way that its taskSupport asks \
        for.",
    spec: "2025-11-25/basic/utilities/tasks",
};

const FINAL_STATUSES: [&str; 3] = ["completed", "failed", "cancelled"];
/// The most bytes of a status that a headline repeats.
const STATUS_SHOWN: usize = 40;

/// Follows the tools that are listed, and the tasks that have finished.
#[derive(Default)]
pub struct Detector {
    tools: ToolsByCaller,
    /// Some tool has required a task. Until then, a plain call needs no look-up.
    is_task_ever_required: bool,
    finished: FxHashMap<TaskKey, Finished>,
}

/// Names a task. Its id alone does not, since each client and each side has ids of its own.
#[derive(PartialEq, Eq, Hash)]
struct TaskKey {
    caller: Caller,
    /// The side that runs the task.
    side: Side,
    id: String,
}

impl TaskKey {
    /// The key of the task that `message` describes in `task`.
    fn of(session: &Session, message: &Message, task: Node) -> Option<Self> {
        let id = task.text_at("taskId")?.into_owned();
        Some(Self {
            caller: Caller::of(session, message),
            side: message.side,
            id,
        })
    }
}

/// A task's final status, and where it was first seen.
#[derive(Clone, Copy)]
struct Finished {
    status: &'static str,
    event: EventId,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        if message.revision < Some(Revision::Nov2025) || message.is_opaque {
            return;
        }
        self.tools.observe(session, message);
        if message.method == mcp::LIST_TOOLS {
            self.is_task_ever_required |=
                listed_tools(message).any(|tool| TaskSupport::of(tool) == TaskSupport::Required);
        }
        if message.kind == Kind::Response
            && message.method == mcp::CALL_TOOL
            && let Some(call) = message.call
            && let Some(misuse) = self.find_misuse(session, message, call)
        {
            misuse.report(session, message, call, out);
        }
        self.follow_tasks(session, message, out);
    }
}

impl Detector {
    /// How the call that `response` answers went against its tool's `taskSupport`, if it did.
    fn find_misuse(&self, session: &Session, response: &Message, id: CallId) -> Option<Misuse> {
        let call = session.call(id);
        let may_be_wrong = call.asked_for_task || self.is_task_ever_required;
        if !may_be_wrong || response.revision != Some(Revision::Nov2025) {
            return None;
        }
        let name = &session.names[call.subject];
        let tool = self.tools.current(session, response, name)?;
        let misuse = match tool.task_support {
            TaskSupport::Required if !call.asked_for_task => Misuse::TaskRequired,
            TaskSupport::Forbidden if call.asked_for_task => Misuse::TaskForbidden,
            _ => return None,
        };
        // Without this capability, taskSupport has no meaning.
        if session.opening.server.declares(mcp::TOOL_TASKS) != Some(true) {
            return None;
        }
        Some(misuse)
    }

    /// Checks the status of each task that a message describes.
    fn follow_tasks(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        let Some(body) = message.envelope.result.or(message.envelope.params) else {
            return;
        };
        match (message.kind, message.method) {
            (Kind::Response, "tasks/get" | "tasks/cancel")
            | (Kind::Notification, "notifications/tasks/status" | "notifications/tasks") => {
                self.check_status(session, message, body, out);
            }
            (Kind::Response, "tasks/list") => {
                for task in body.get("tasks").into_iter().flat_map(Node::items) {
                    self.check_status(session, message, task, out);
                }
            }
            (Kind::Response, _) => self.note_new_task(session, message, body),
            _ => {}
        }
    }

    /// If `response` begins a task, forgets any finished one of the same id: the id of a task that
    /// has expired may be given out again.
    fn note_new_task(&mut self, session: &Session, response: &Message, result: Node) {
        let Some(call) = response.call else { return };
        if !session.call(call).is_interim {
            return;
        }
        // 2025-11-25 wraps the task in `task`. The later extension puts its fields in the result.
        let task = result.get("task").unwrap_or(result);
        if let Some(key) = TaskKey::of(session, response, task) {
            self.finished.remove(&key);
        }
    }

    /// Notes the first final status of a task, and reports any other status after it.
    fn check_status(
        &mut self,
        session: &Session,
        message: &Message,
        task: Node,
        out: &mut Findings,
    ) {
        let Some(key) = TaskKey::of(session, message, task) else {
            return;
        };
        let Some(status) = task.get("status") else {
            return;
        };
        let final_status = FINAL_STATUSES.into_iter().find(|name| status.is(name));
        let Some(&finished) = self.finished.get(&key) else {
            if let Some(status) = final_status {
                let event = message.event;
                self.finished.insert(key, Finished { status, event });
            }
            return;
        };
        if status.is(finished.status) {
            return;
        }
        // A status such as `working` may have been true when it was written, and come late.
        let is_outdated = final_status.is_none() && may_be_older(session, message, finished.event);
        if !is_outdated {
            report_change(message, &key.id, finished, status, out);
        }
    }
}

/// Whether `message` may have been written before `event`, which then overtook it.
fn may_be_older(session: &Session, message: &Message, event: EventId) -> bool {
    match (message.kind, message.call) {
        // It may have been written at any time since its request.
        (Kind::Response, Some(call)) => session.call(call).request < event,
        // Two HTTP responses keep no order between them.
        _ => session.event(message.event).conn != session.event(event).conn,
    }
}

fn report_change(
    message: &Message,
    id: &str,
    finished: Finished,
    status: Node,
    out: &mut Findings,
) {
    let before = finished.status;
    let key = (message.side, before, status.raw());
    out.add(&RULE, key, message.event, |finding| {
        let label = format!("was \"{before}\"");
        finding
            .by(message.side)
            .says(format!(
                "the task {} went from the final status \"{before}\" to {}",
                quote(id),
                text::clip(status.raw(), STATUS_SHOWN)
            ))
            .shows(Excerpt::node(message.event, status, label))
            .fix("Keep a task's status once it is completed, failed or cancelled.")
    })
    .with([finished.event]);
}

/// What a tool's `taskSupport` says, where a call did the opposite.
#[derive(Clone, Copy, Hash)]
enum Misuse {
    TaskRequired,
    TaskForbidden,
}

impl Misuse {
    fn report(self, session: &Session, response: &Message, id: CallId, out: &mut Findings) {
        let call = session.call(id);
        let has_failed = session.event(response.event).failed;
        let key = (call.subject, self, has_failed);
        out.add(&RULE, key, call.request, |finding| {
            let request = session.describe(call.request);
            finding
                .by(Side::Client)
                .says(format!("{request} {}", self.describe()))
                .fix(self.fix());
            if has_failed {
                finding.note("The call failed.")
            } else {
                finding
                    .rated(Severity::Info)
                    .note("The server served it all the same.")
            }
        });
    }

    fn describe(self) -> &'static str {
        match self {
            Self::TaskRequired => {
                "does not ask for a task, and the tool's taskSupport is \"required\""
            }
            Self::TaskForbidden => {
                "asks for a task, and the tool's taskSupport does not allow that"
            }
        }
    }

    fn fix(self) -> &'static str {
        match self {
            Self::TaskRequired => {
                "Add \"task\":{} to the call's params, or have the server set taskSupport to \
                 \"optional\"."
            }
            Self::TaskForbidden => {
                "Leave \"task\" out of the call's params, or have the server set taskSupport to \
                 \"optional\"."
            }
        }
    }
}
