//! Tests of the session, on captures that are written for each.

mod catalog;
mod http;
mod opening;
mod operations;
mod pairing;
mod process;

use super::{Call, CallId, Event, EventId, Misfit, Session, Status};

/// Each call's response, in the order of the requests.
fn responses(session: &Session) -> Vec<Option<EventId>> {
    session.calls.iter().map(|call| call.response).collect()
}

/// Each call's status, in the order of the requests.
fn statuses(session: &Session) -> Vec<Status> {
    let calls = 0..session.calls.len() as CallId;
    calls.map(|call| session.status(call)).collect()
}

/// What each response that fits no open request seems to be.
fn misfits(session: &Session) -> Vec<Misfit> {
    session.misfits().map(|(_, misfit)| misfit).collect()
}

#[test]
fn events_and_calls_stay_small() {
    assert!(size_of::<Event>() <= 64, "{}", size_of::<Event>());
    assert!(size_of::<Call>() <= 48, "{}", size_of::<Call>());
}
