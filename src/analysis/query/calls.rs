//! The list of a session's operations, with the figures that they are shown and sorted by.

use crate::analysis::session::{CallId, EventId, Kind, Session, Status};

/// A call together with all that continues it: retries, polls, questions and notifications.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operation {
    /// The call that began it.
    pub first: CallId,
    /// Its last call from the same side, which is the one that has its outcome.
    pub last: CallId,
    /// How many [`Step`]s it has.
    pub steps: u32,
}

/// A request or notification that belongs to an operation, other than its first request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// The call that began the operation.
    pub operation: CallId,
    /// The request or notification.
    pub event: EventId,
}

/// What [`list`] found.
pub struct Listing {
    /// The wanted operations, in the order in which they began.
    pub operations: Vec<Operation>,
    /// The steps of every operation, wanted or not, in the order in which they happened.
    pub steps: Vec<Step>,
}

/// Lists the operations that have at least one event for which `is_wanted` holds.
pub fn list(session: &Session, mut is_wanted: impl FnMut(EventId) -> bool) -> Listing {
    // Both are indexed by an operation's first call.
    let mut operations: Vec<Operation> = (0..session.calls.len() as CallId)
        .map(Operation::of_one_call)
        .collect();
    let mut has_wanted_event = vec![false; operations.len()];
    let mut steps = Vec::new();

    for (event_id, event) in (0..).zip(&session.events) {
        let Some(call_id) = event.call else {
            continue;
        };
        let call = session.call(call_id);
        let index = call.operation as usize;
        if !has_wanted_event[index] {
            has_wanted_event[index] = is_wanted(event_id);
        }

        let first_call = session.call(call.operation);
        if event.kind == Kind::Response || event_id == first_call.request {
            continue;
        }
        operations[index].steps += 1;
        steps.push(Step {
            operation: call.operation,
            event: event_id,
        });
        // A retry or a poll carries the outcome on. A question from the other side does not.
        if event.kind == Kind::Request && call.side == first_call.side {
            operations[index].last = call_id;
        }
    }

    operations.retain(|operation| has_wanted_event[operation.first as usize]);
    Listing { operations, steps }
}

/// How an operation went, from its first request to its last response.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figures {
    /// The status of its last call.
    pub status: Status,
    /// The size of its first request, in bytes.
    pub sent: u32,
    /// The size of its last response, if that has come.
    pub received: Option<u32>,
    /// The microseconds from the one to the other.
    pub latency: Option<u64>,
}

/// What operations can be sorted by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Hash, strum::Display)]
pub enum Column {
    /// When it began.
    #[default]
    Time,
    /// Its method, then its tool, prompt or resource.
    Call,
    /// From ok to lost.
    Status,
    /// The size of the request.
    Sent,
    /// The size of the response. No response counts as the smallest.
    Received,
    /// How long it took. No response counts as the longest.
    Latency,
}

/// An operation's place in the order of one [`Column`].
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SortKey<'a> {
    /// A time, a size or a status's rank.
    Number(u64),
    /// A method and its subject.
    Name(&'a str, &'a str),
}

impl Operation {
    /// A call taken alone, whatever it belongs to.
    pub fn of_one_call(call: CallId) -> Self {
        Self {
            first: call,
            last: call,
            steps: 0,
        }
    }

    /// Its status, sizes and latency.
    pub fn figures(self, session: &Session) -> Figures {
        let request = session.request(self.first);
        let response = session.call(self.last).response.map(|id| session.event(id));
        Figures {
            status: session.status(self.last),
            sent: request.place.len,
            received: response.map(|response| response.place.len),
            latency: response.map(|response| response.t.saturating_sub(request.t)),
        }
    }

    /// Its latency or, with no response, how long the sender of its first request has waited.
    pub fn duration(self, session: &Session) -> u64 {
        match self.figures(session).latency {
            Some(latency) => latency,
            None => session.waited(self.first),
        }
    }

    /// Its place when operations are sorted by `column`.
    pub fn sort_key(self, session: &Session, column: Column) -> SortKey<'_> {
        let figures = self.figures(session);
        match column {
            Column::Time => SortKey::Number(session.request(self.first).t),
            Column::Call => {
                let subject = session.call(self.first).subject;
                SortKey::Name(session.method(self.first), &session.names[subject])
            }
            Column::Status => SortKey::Number(figures.status as u64),
            Column::Sent => SortKey::Number(figures.sent.into()),
            Column::Received => SortKey::Number(figures.received.unwrap_or(0).into()),
            Column::Latency => SortKey::Number(figures.latency.unwrap_or(u64::MAX)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::analysis::query::fixture::Script;

    /// A task that is polled once and then fails, and a call that is never answered.
    fn task_and_unanswered_call() -> Session {
        let task = json!({"task": {"taskId": "t", "status": "working"}});
        let script = Script::new()
            .request(10, 1, "tools/call", json!({"name": "slow", "task": {}}))
            .result(20, 1, task)
            .call_tool(30, 2, "hang")
            .request(40, 3, "tasks/result", json!({"taskId": "t"}))
            .error(90, 3);
        script.load().session
    }

    #[test]
    fn an_operation_runs_from_its_first_request_to_its_last_response() {
        let session = task_and_unanswered_call();
        let listing = list(&session, |_| true);

        let task = Operation {
            first: 0,
            last: 2,
            steps: 1,
        };
        let poll = Step {
            operation: 0,
            event: 3,
        };
        assert_eq!(listing.operations, [task, Operation::of_one_call(1)]);
        assert_eq!(listing.steps, [poll]);
        assert_eq!(task.figures(&session).status, Status::Error);
        assert_eq!(task.figures(&session).latency, Some(80));
    }

    #[test]
    fn an_unanswered_call_lasts_until_the_capture_ends() {
        let session = task_and_unanswered_call();
        assert_eq!(Operation::of_one_call(1).duration(&session), 60);
    }

    #[test]
    fn one_wanted_event_lists_its_whole_operation() {
        let session = task_and_unanswered_call();
        let last_response = 4;
        let listing = list(&session, |event| event == last_response);

        assert_eq!(listing.operations.len(), 1);
        assert_eq!(listing.operations[0].first, 0);
    }

    #[test]
    fn an_unanswered_call_sorts_as_the_slowest_and_the_smallest() {
        let session = task_and_unanswered_call();
        let operations = list(&session, |_| true).operations;
        let task = |column| operations[0].sort_key(&session, column);
        let unanswered = |column| operations[1].sort_key(&session, column);

        assert!(unanswered(Column::Latency) > task(Column::Latency));
        assert!(unanswered(Column::Received) < task(Column::Received));
        assert!(unanswered(Column::Call) < task(Column::Call));
    }
}
