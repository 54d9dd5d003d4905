//! Holds each notification of a change against the subscriptions that the client has made.

use std::collections::BTreeMap;

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "bad-subscription",
    severity: Severity::Warning,
    role: Role::specific(Concern::Sequence),
    summary: "A notification of a change does not fit any subscription.",
    explanation: "From 2026-07-28 on, a client asks for notifications of changes with \
        `subscriptions/listen`. The server must acknowledge that first, send only the kinds that \
        were asked for, and put the subscription's id into each. Clients wait for the \
        acknowledgment, and drop a notification that they cannot place.",
    fix: "Send notifications/subscriptions/acknowledged first. Then send only what was asked for, \
        with the id of the listen request as io.modelcontextprotocol/subscriptionId in _meta.",
    spec: "2026-07-28/basic/patterns/subscriptions",
};

/// Each notification of a change, with the field of a subscription's filter that asks for it.
const TOPICS: [(&str, &str); 4] = [
    (mcp::TOOLS_CHANGED, "toolsListChanged"),
    (mcp::PROMPTS_CHANGED, "promptsListChanged"),
    (mcp::RESOURCES_CHANGED, "resourcesListChanged"),
    ("notifications/resources/updated", "resourceSubscriptions"),
];

/// Follows each subscription from its request on.
#[derive(Default)]
pub struct Detector {
    subscriptions: BTreeMap<CallId, Subscription>,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        if message.kind == Kind::Request
            && message.method == mcp::LISTEN
            && let Some(call) = message.call
            && let Some(filter) = message.envelope.param("notifications")
        {
            self.subscriptions.insert(call, Subscription::new(filter));
        }
        // A gap in the capture may have held the subscription or its acknowledgment. `judge` runs
        // even then, since it notes acknowledgments.
        if needs_subscription(message)
            && let Some(problem) = self.judge(session, message)
            && !session.has_gap(None, Some(message.event))
        {
            report_notification(message, problem, out);
        }
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        for (&call, subscription) in &self.subscriptions {
            if !subscription.is_acknowledged && has_waited_too_long(session, call) {
                report_unacknowledged(session, call, out);
            }
        }
    }
}

impl Detector {
    /// What is wrong with a notification that needs a subscription. Notes an acknowledgment.
    fn judge(&mut self, session: &Session, message: &Message) -> Option<Problem> {
        // An older server may send these at any time, also while the client is still probing.
        let is_modern = session.opening.server_is_modern || !self.subscriptions.is_empty();
        let has_older_revision = message
            .revision
            .is_some_and(|revision| revision < Revision::NEWEST);
        if !is_modern || has_older_revision {
            return None;
        }
        let has_id = message.envelope.meta(mcp::META_SUBSCRIPTION).is_some();
        if self.subscriptions.is_empty() || !has_id {
            return self.judge_unattached(message);
        }
        let subscription = message
            .call
            .and_then(|call| self.subscriptions.get_mut(&call));
        match subscription {
            Some(subscription) => subscription.receive(message.method),
            None => Some(Problem::UnknownId),
        }
    }

    /// Judges a notification that is tied to no subscription. If its revision is unknown, it may be
    /// of an older one, which allows that.
    fn judge_unattached(&self, message: &Message) -> Option<Problem> {
        if message.revision.is_none() {
            None
        } else if self.subscriptions.is_empty() {
            Some(Problem::NoSubscription)
        } else {
            Some(Problem::NoId)
        }
    }
}

/// Whether this is the server's notification of a change, or its acknowledgment.
fn needs_subscription(message: &Message) -> bool {
    if message.kind != Kind::Notification || message.side != Side::Server || message.is_opaque {
        return false;
    }
    message.method == mcp::ACKNOWLEDGED
        || TOPICS.iter().any(|(method, _)| *method == message.method)
}

/// Whether the call has been open for long, with nothing missing from the capture since.
fn has_waited_too_long(session: &Session, id: CallId) -> bool {
    let call = session.call(id);
    call.response.is_none()
        && session.waited(id) >= PATIENCE
        && !session.has_gap(Some(call.request), None)
}

struct Subscription {
    /// The methods of the notifications that the client asked for.
    wanted: Vec<&'static str>,
    is_acknowledged: bool,
}

impl Subscription {
    /// `filter` is the `notifications` param of the request.
    fn new(filter: Node) -> Self {
        let mut wanted = Vec::new();
        for (method, field) in TOPICS {
            // A field is a flag, or a list of resources.
            if let Some(value) = filter.get(field)
                && (value.is_true() || value.items().next().is_some())
            {
                wanted.push(method);
            }
        }
        Self {
            wanted,
            is_acknowledged: false,
        }
    }

    /// Takes in a notification that names this subscription, and says what is wrong with it.
    fn receive(&mut self, method: &str) -> Option<Problem> {
        if method == mcp::ACKNOWLEDGED {
            self.is_acknowledged = true;
            None
        } else if !self.is_acknowledged {
            Some(Problem::BeforeAcknowledgment)
        } else if !self.wanted.contains(&method) {
            Some(Problem::NotAskedFor)
        } else {
            None
        }
    }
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

fn report_notification(message: &Message, problem: Problem, out: &mut Findings) {
    let method = message.method;
    out.add(&RULE, (method, problem), message.event, |finding| {
        finding.says(format!("the server sent {method} {}", problem.describe()))
    });
}

fn report_unacknowledged(session: &Session, call: CallId, out: &mut Findings) {
    // If an error broke the call or the whole session, the silence is a symptom of it.
    let cause = out.explanation(call);
    out.add(&RULE, (), session.call(call).request, |finding| {
        let request = session.describe_call(call);
        finding
            .says(format!("the server did not acknowledge {request}"))
            .note(session.describe_wait(call))
            .caused_by(cause)
    });
}
