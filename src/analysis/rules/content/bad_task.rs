use rustc_hash::FxHashMap;

use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "bad-task",
    severity: Severity::Warning,
    summary: "A task leaves its final status, or a call ignores the tool's taskSupport.",
    explanation: "A task that is `completed`, `failed` or `cancelled` must stay so, since its caller has stopped \
        waiting. In 2025-11-25 a tool's `execution.taskSupport` says whether it must, may or must not be called as a \
        task. A call that ignores this is a warning if it failed, and else only noted.",
    fix: "Never change a final status, and call each tool in the way that its taskSupport asks for.",
    spec: "2025-11-25/basic/utilities/tasks",
};

const FINAL_STATUSES: [&str; 3] = ["completed", "failed", "cancelled"];

#[derive(Default)]
pub struct Detector {
    tools: ToolsByCaller,
    /// Some tool has required a task. Until then, a plain call needs no look-up.
    is_task_ever_required: bool,
    /// The final status of each task and where it was first seen, by client, the side that runs it, and id.
    finished: FxHashMap<(Caller, Side, String), (&'static str, EventId)>,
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
        if message.kind == Kind::Response && message.method == mcp::CALL_TOOL {
            self.check_support(session, message, out);
        }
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
            (Kind::Response, _)
                if message
                    .call
                    .is_some_and(|call| session.call(call).is_interim) =>
            {
                // A new task may get the id of one that has expired.
                if let Some(id) = body.get("task").unwrap_or(body).text_at("taskId") {
                    self.finished.remove(&(
                        Caller::of(session, message),
                        message.side,
                        id.into_owned(),
                    ));
                }
            }
            _ => {}
        }
    }
}

impl Detector {
    fn check_support(&self, session: &Session, message: &Message, out: &mut Findings) {
        let Some(id) = message.call else { return };
        let call = session.call(id);
        let may_be_wrong = call.asked_for_task || self.is_task_ever_required;
        if !may_be_wrong || message.revision != Some(Revision::Nov2025) {
            return;
        }
        let Some(tool) = self
            .tools
            .current(session, message, &session.names[call.subject])
        else {
            return;
        };
        let (problem, fix) = match (tool.task_support, call.asked_for_task) {
            (TaskSupport::Required, false) => (
                "does not ask for a task, and the tool's taskSupport is \"required\"",
                "Add \"task\":{} to the call's params, or have the server set taskSupport to \"optional\".",
            ),
            (TaskSupport::Forbidden, true) => (
                "asks for a task, and the tool's taskSupport does not allow that",
                "Leave \"task\" out of the call's params, or have the server set taskSupport to \"optional\".",
            ),
            _ => return,
        };
        // Without this capability, taskSupport has no meaning.
        if session.opening.server.declares(mcp::TOOL_TASKS) != Some(true) {
            return;
        }
        let failed = session.event(message.event).failed;
        out.add(
            &RULE,
            (call.subject, problem, failed),
            call.request,
            |finding| {
                finding
                    .by(Side::Client)
                    .rated(if failed {
                        Severity::Warning
                    } else {
                        Severity::Info
                    })
                    .says(format!("{} {problem}", session.describe(call.request)))
                    .note(if failed {
                        "The call failed."
                    } else {
                        "The server served it all the same."
                    })
                    .fix(fix)
            },
        );
    }

    fn check_status(
        &mut self,
        session: &Session,
        message: &Message,
        task: Node,
        out: &mut Findings,
    ) {
        let Some(id) = task.text_at("taskId") else {
            return;
        };
        let Some(status) = task.get("status") else {
            return;
        };
        let final_status = FINAL_STATUSES.into_iter().find(|name| status.is(name));
        let key = (Caller::of(session, message), message.side, id.to_string());
        let Some(&(before, since)) = self.finished.get(&key) else {
            self.finished
                .extend(final_status.map(|status| (key, (status, message.event))));
            return;
        };
        if status.is(before) || (final_status.is_none() && may_be_older(session, message, since)) {
            return;
        }
        out.add(
            &RULE,
            (message.side, before, status.raw()),
            message.event,
            |finding| {
                finding
                    .by(message.side)
                    .says(format!(
                        "the task {} went from the final status \"{before}\" to {}",
                        quote(&*id),
                        text::clip(status.raw(), 40)
                    ))
                    .shows(Excerpt::node(
                        message.event,
                        status,
                        format!("was \"{before}\""),
                    ))
                    .fix("Keep a task's status once it is completed, failed or cancelled.")
            },
        )
        .with([since]);
    }
}

/// Whether `message` may have been written before `event`, which then overtook it.
fn may_be_older(session: &Session, message: &Message, event: EventId) -> bool {
    match (message.kind, message.call) {
        (Kind::Response, Some(call)) => session.call(call).request < event,
        _ => session.event(message.event).conn != session.event(event).conn,
    }
}
