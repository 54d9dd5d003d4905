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
        were asked for, and put the subscription's id into each. Once it has answered or cancelled \
        the request, the subscription is over. Clients wait for the acknowledgment, and drop a \
        notification that they cannot place.",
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

/// How many earlier subscriptions are searched for one with the same id.
const MOST_SEARCHED: usize = 16;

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
        if !self.subscriptions.is_empty() {
            self.note_end(session, message);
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
    /// Notes that the server ends a subscription with this message, if it does. A client's cancel
    /// does not count, since notifications may be on their way already.
    fn note_end(&mut self, session: &Session, message: &Message) {
        let is_end = match message.kind {
            Kind::Response => message.method == mcp::LISTEN,
            Kind::Notification => message.method == mcp::CANCELLED,
            _ => false,
        };
        if !is_end || message.side != Side::Server || message.is_opaque {
            return;
        }
        let Some(call) = message.call else { return };
        let may_be_for_earlier = self.reuses_abandoned_id(session, call);
        if let Some(subscription) = self.subscriptions.get_mut(&call)
            && (subscription.is_acknowledged || !may_be_for_earlier)
        {
            subscription.ended_in = Some(session.event(message.event).conn);
        }
    }

    /// Whether the client had given up a subscription with this call's id, whose end may come late.
    fn reuses_abandoned_id(&self, session: &Session, call: CallId) -> bool {
        let id_of = |call| (session.call(call).scope, session.id(session.request(call)));
        let mut recent = self.subscriptions.range(..call).rev().take(MOST_SEARCHED);
        recent.any(|(&earlier, _)| {
            session.call(earlier).abandoned.is_some() && id_of(earlier) == id_of(call)
        })
    }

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
            Some(subscription) => {
                subscription.receive(message.method, session.event(message.event).conn)
            }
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
    /// The exchange in which the server ended it, or 0 on stdio.
    ended_in: Option<u32>,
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
            ended_in: None,
        }
    }

    /// Takes in a notification that names this subscription, and says what is wrong with it.
    /// `conn` is the exchange that it came in.
    fn receive(&mut self, method: &str, conn: u32) -> Option<Problem> {
        // Two HTTP responses keep no order between them, so it must follow the end in the same one.
        if self.ended_in == Some(conn) {
            Some(Problem::AfterEnd)
        } else if method == mcp::ACKNOWLEDGED {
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
    AfterEnd,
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
            Self::AfterEnd => "on a subscription that it had already ended",
        }
    }
}

fn report_notification(message: &Message, problem: Problem, out: &mut Findings) {
    let method = message.method;
    out.add(&RULE, (method, problem), message.event, |finding| {
        if let Problem::AfterEnd = problem {
            finding.fix(
                "Leave the subscriptions/listen request open for as long as there are \
                 notifications to send, and send none after its end.",
            );
        }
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
