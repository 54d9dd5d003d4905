//! Which operations the Calls tab shows, and in what order.

use std::borrow::Borrow;

use super::captures::{Capture, Captures, EventRef};
use super::filter::Matcher;
use super::rows::{Folds, Row};
use crate::analysis::query::calls::{self, Column, Operation, SortKey};
use crate::analysis::session::EventId;

/// How the operations are sorted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Order {
    /// What they are sorted by.
    pub column: Column,
    /// Whether the greatest comes first.
    pub is_descending: bool,
}

impl Order {
    /// Sorts by `column`, or the other way round if that is the column already.
    pub fn sort_by(&mut self, column: Column) {
        if column == self.column {
            self.is_descending = !self.is_descending;
            return;
        }
        // Of sizes, latencies and statuses, the worst is what people look for.
        self.is_descending = !matches!(column, Column::Time | Column::Call);
        self.column = column;
    }
}

/// The row of an operation, or of one of its steps.
#[derive(Clone, Copy)]
pub struct CallRow {
    /// Its request or notification, and how it folds.
    pub row: Row,
    /// The calls that its figures are of. `None` for a notification.
    pub operation: Option<Operation>,
}

impl Borrow<Row> for CallRow {
    fn borrow(&self) -> &Row {
        &self.row
    }
}

/// A step of an operation that is unfolded.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ShownStep {
    /// The operation's first request.
    parent: EventRef,
    event: EventRef,
}

/// Replaces `rows` with the operations that have an event that passes, each followed by its steps
/// if it is unfolded. Returns how many operations those are.
pub fn rebuild(
    rows: &mut Vec<CallRow>,
    captures: &Captures,
    matcher: &Matcher,
    order: Order,
    folds: &Folds,
) -> usize {
    rows.clear();
    let mut steps = Vec::new();
    for capture in captures.iter() {
        let listing = calls::list(capture.session, |event| matcher.passes(capture, event));
        let operations = listing.operations.into_iter();
        rows.extend(operations.map(|operation| operation_row(capture, operation)));
        for step in listing.steps {
            let parent = capture.event_ref(capture.session.call(step.operation).request);
            if folds.is_open(parent) {
                let event = capture.event_ref(step.event);
                steps.push(ShownStep { parent, event });
            }
        }
    }

    // The operations of one capture are listed by time already.
    let is_in_order = order.column == Column::Time && !captures.is_merged();
    if !is_in_order {
        rows.sort_by_cached_key(|row| sort_key(captures, row, order.column));
    }
    if order.is_descending {
        rows.reverse();
    }
    let count = rows.len();
    if !steps.is_empty() {
        *rows = with_steps(rows, steps, captures);
    }
    count
}

/// How many operations the captures have.
pub fn count(captures: &Captures) -> usize {
    let in_capture = |capture: &Capture| {
        let calls = (0..).zip(&capture.session.calls);
        calls.filter(|(id, call)| call.operation == *id).count()
    };
    captures.iter().map(in_capture).sum()
}

/// The first request of each operation of a capture that has an event that passes.
pub fn passing_requests(capture: &Capture, matcher: &Matcher) -> Vec<EventId> {
    let listing = calls::list(capture.session, |event| matcher.passes(capture, event));
    let operations = listing.operations.iter();
    operations
        .map(|it| capture.session.call(it.first).request)
        .collect()
}

/// The event whose row stands for this one: a response is shown in its request's row.
pub fn row_event(captures: &Captures, event: EventRef) -> EventRef {
    let capture = captures.of(event);
    match capture.session.own_call(captures.event(event)) {
        Some(call) => capture.event_ref(capture.session.call(call).request),
        None => event,
    }
}

fn operation_row(capture: &Capture, operation: Operation) -> CallRow {
    let request = capture.session.call(operation.first).request;
    CallRow {
        row: Row {
            children: operation.steps,
            ..Row::plain(capture.event_ref(request))
        },
        operation: Some(operation),
    }
}

fn step_row(captures: &Captures, event: EventRef) -> CallRow {
    let call = captures.of(event).session.own_call(captures.event(event));
    CallRow {
        row: Row::nested(event),
        operation: call.map(Operation::of_one_call),
    }
}

fn sort_key<'a>(captures: &Captures<'a>, row: &CallRow, column: Column) -> Option<SortKey<'a>> {
    let event = row.row.event;
    if column == Column::Time {
        // A session's own times do not compare with another's.
        return Some(SortKey::Number(captures.time(event)));
    }
    Some(row.operation?.sort_key(captures.of(event).session, column))
}

/// Puts each step after the row of its operation.
fn with_steps(rows: &[CallRow], mut steps: Vec<ShownStep>, captures: &Captures) -> Vec<CallRow> {
    steps.sort();
    let mut all = Vec::with_capacity(rows.len() + steps.len());
    for &row in rows {
        all.push(row);
        let parent = row.row.event;
        let first = steps.partition_point(|step| step.parent < parent);
        let own = steps[first..]
            .iter()
            .take_while(|step| step.parent == parent);
        all.extend(own.map(|step| step_row(captures, step.event)));
    }
    all
}
