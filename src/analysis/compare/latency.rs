//! Finds the calls that have become much slower or much faster.

use std::collections::{BTreeMap, BTreeSet};

use super::Difference;
use super::difference::{Area, ChangeKind};
use crate::analysis::session::{CallId, Session, Stage, Status};
use crate::base::text;
use crate::protocol::{Side, mcp};

/// A median has shifted only if one is at least this many times the other.
const LEAST_FACTOR: u64 = 3;
/// In microseconds: they must also be at least this far apart.
const LEAST_GAP: u64 = 250_000;

/// The kinds of call, among those that both sessions have, whose median latency has shifted.
pub fn compare(old: &Session, new: &Session) -> Vec<Difference> {
    let new_medians = medians(new);
    let mut found = Vec::new();
    for (title, before) in medians(old) {
        if let Some(&after) = new_medians.get(&title)
            && has_shifted(before, after)
        {
            let before = text::duration(before);
            let after = text::duration(after);
            let summary = format!("median {before} → {after}");
            found.push(Difference::new(
                Area::Latency,
                ChangeKind::Changed,
                &title,
                &summary,
            ));
        }
    }
    found
}

fn has_shifted(before: u64, after: u64) -> bool {
    let slower = before.max(after);
    let faster = before.min(after);
    slower >= faster.saturating_mul(LEAST_FACTOR) && slower - faster >= LEAST_GAP
}

/// The median latency of the calls that show the server's speed, by their title.
fn medians(session: &Session) -> BTreeMap<String, u64> {
    // These include the time that the client, or a person, took to answer.
    let operations_with_questions: BTreeSet<CallId> = session
        .calls
        .iter()
        .filter(|call| call.side == Side::Server)
        .map(|call| call.operation)
        .collect();
    let mut latencies: BTreeMap<String, Vec<u64>> = BTreeMap::new();
    for (id, call) in (0..).zip(&session.calls) {
        if shows_speed(session, id)
            && !operations_with_questions.contains(&call.operation)
            && let Some(latency) = session.latency(id)
        {
            latencies
                .entry(session.title(id))
                .or_default()
                .push(latency);
        }
    }
    latencies
        .into_iter()
        .map(|(title, latencies)| (title, median(latencies)))
        .collect()
}

/// Whether a call was an ordinary one to a running server. Any that was sent before the first
/// reply includes the server's start.
fn shows_speed(session: &Session, call: CallId) -> bool {
    let Some(first_reply) = session.process.first_reply else {
        return false;
    };
    first_reply.event < session.call(call).request
        && session.request(call).stage != Stage::Handshake
        && !mcp::is_long_lived(session.method(call))
        && session.status(call) != Status::Cancelled
}

/// Of at least one value.
fn median(mut values: Vec<u64>) -> u64 {
    values.sort_unstable();
    values[values.len() / 2]
}
