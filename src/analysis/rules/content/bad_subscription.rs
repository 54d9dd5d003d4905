use std::collections::BTreeMap;

use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "bad-subscription",
    severity: Severity::Warning,
    summary: "A notification of a change does not fit any subscription.",
    explanation: "From 2026-07-28 on, a client asks for notifications of changes with `subscriptions/listen`. The server \
        must acknowledge that first, send only the kinds that were asked for, and put the subscription's id into each. \
        Clients wait for the acknowledgment, and drop a notification that they cannot place.",
    fix: "Send notifications/subscriptions/acknowledged first. Then send only what was asked for, with the id of the \
        listen request as io.modelcontextprotocol/subscriptionId in _meta.",
    spec: "2026-07-28/basic/patterns/subscriptions",
};

/// Each notification of a change, with the field of a subscription's filter that asks for it.
const TOPICS: [(&str, &str); 4] = [
    (mcp::TOOLS_CHANGED, "toolsListChanged"),
    (mcp::PROMPTS_CHANGED, "promptsListChanged"),
    (mcp::RESOURCES_CHANGED, "resourcesListChanged"),
    ("notifications/resources/updated", "resourceSubscriptions"),
];

#[derive(Default)]
pub struct Detector {
    subscriptions: BTreeMap<CallId, Subscription>,
}

struct Subscription {
    /// The methods of the notifications that the client asked for.
    wanted: Vec<&'static str>,
    is_acknowledged: bool,
}

#[derive(Clone, Copy, Hash)]
enum Problem {
    NoSubscription,
    NoId,
    UnknownId,
    BeforeAcknowledgment,
    NotAskedFor,
}

impl Problem {
    fn describe(self) -> &'static str {
        match self {
            Self::NoSubscription => "although the client has not subscribed to anything",
            Self::NoId => "with no subscriptionId in its _meta",
            Self::UnknownId => {
                "with a subscriptionId that is not the id of a subscriptions/listen request"
            }
            Self::BeforeAcknowledgment => "before it acknowledged the subscription",
            Self::NotAskedFor => "on a subscription that did not ask for it",
        }
    }
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        if message.kind == Kind::Request && message.method == mcp::LISTEN {
            self.subscribe(message);
        }
        if message.kind != Kind::Notification || message.side != Side::Server || message.is_opaque {
            return;
        }
        let Some(problem) = self.judge(session, message) else {
            return;
        };
        if session.has_gap(None, Some(message.event)) {
            return;
        }
        out.add(&RULE, (message.method, problem), message.event, |finding| {
            finding.says(format!(
                "the server sent {} {}",
                message.method,
                problem.describe()
            ))
        });
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        for (&id, subscription) in &self.subscriptions {
            let call = session.call(id);
            let is_waiting = !subscription.is_acknowledged && call.response.is_none();
            if !is_waiting
                || session.waited(id) < PATIENCE
                || session.has_gap(Some(call.request), None)
            {
                continue;
            }
            let cause = out.explanation(id);
            out.add(&RULE, (), call.request, |finding| {
                finding
                    .says(format!(
                        "the server did not acknowledge {}",
                        session.describe_call(id)
                    ))
                    .note(session.describe_wait(id))
                    .caused_by(cause)
            });
        }
    }
}

impl Detector {
    fn subscribe(&mut self, message: &Message) {
        let Some(call) = message.call else { return };
        let Some(filter) = message.envelope.param("notifications") else {
            return;
        };
        let is_wanted = |field| {
            filter
                .get(field)
                .is_some_and(|value| value.is_true() || value.items().next().is_some())
        };
        let wanted = TOPICS
            .into_iter()
            .filter(|(_, field)| is_wanted(field))
            .map(|(method, _)| method)
            .collect();
        self.subscriptions.insert(
            call,
            Subscription {
                wanted,
                is_acknowledged: false,
            },
        );
    }

    fn judge(&mut self, session: &Session, message: &Message) -> Option<Problem> {
        let is_acknowledgment = message.method == mcp::ACKNOWLEDGED;
        if !is_acknowledgment && !TOPICS.iter().any(|(method, _)| *method == message.method) {
            return None;
        }
        // An older server may send these at any time, also while the client is still probing.
        let is_modern = session.opening.server_is_modern || !self.subscriptions.is_empty();
        if !is_modern
            || message
                .revision
                .is_some_and(|revision| revision < Revision::NEWEST)
        {
            return None;
        }
        if self.subscriptions.is_empty() {
            return message.revision.map(|_| Problem::NoSubscription);
        }
        if message.envelope.meta(mcp::META_SUBSCRIPTION).is_none() {
            return message.revision.map(|_| Problem::NoId);
        }
        let Some(subscription) = message
            .call
            .and_then(|call| self.subscriptions.get_mut(&call))
        else {
            return Some(Problem::UnknownId);
        };
        if is_acknowledgment {
            subscription.is_acknowledged = true;
            None
        } else if !subscription.is_acknowledged {
            Some(Problem::BeforeAcknowledgment)
        } else if !subscription.wanted.contains(&message.method) {
            Some(Problem::NotAskedFor)
        } else {
            None
        }
    }
}
