//! Compares the answers that two captures have to equal requests, in whatever order they came.

use std::collections::BTreeMap;

use serde_json::Value;

use super::FreshTokens;
use super::difference::{Area, ChangeKind};
use super::{Comparer, Delta, Difference, request_key};
use crate::analysis::Loaded;
use crate::analysis::session::{CallId, Session, Stage, Status};
use crate::protocol::jsonrpc::Envelope;
use crate::protocol::{Side, mcp};

/// How many changed answers to one request are reported.
const MOST_DELTAS: usize = 10;

/// The answers to one request, which may have been made many times.
#[derive(Default)]
struct Answers {
    /// Such as `tools/call get_order {"id":7}`.
    title: String,
    /// How often each answer came, by its JSON text.
    counts: BTreeMap<String, usize>,
    /// At least one of the calls was cancelled, so its answer could have been anything.
    has_cancelled: bool,
}

/// An answer that one capture has more often than the other.
struct Surplus {
    answer: Value,
    /// The other capture does not have it at all.
    is_novel: bool,
}

/// The requests whose answers differ, and those that only one capture has.
pub fn compare(old: &Loaded, new: &Loaded, comparer: &Comparer) -> Vec<Difference> {
    let old = answers_by_request(old, comparer);
    let mut new = answers_by_request(new, comparer);
    let mut found = Vec::new();
    for (key, before) in &old {
        let title = &before.title;
        let Some(after) = new.remove(key) else {
            let summary = "made only in the first";
            found.push(Difference::new(
                Area::Call,
                ChangeKind::Removed,
                title,
                summary,
            ));
            continue;
        };
        for delta in deltas(before, &after) {
            found.push(Difference::of_delta(Area::Call, title, delta));
        }
    }
    for after in new.values() {
        let summary = "made only in the second";
        found.push(Difference::new(
            Area::Call,
            ChangeKind::Added,
            &after.title,
            summary,
        ));
    }
    found
}

/// A capture's answers, by the [`request_key`] of their requests.
fn answers_by_request(loaded: &Loaded, comparer: &Comparer) -> BTreeMap<String, Answers> {
    let session = &loaded.session;
    let mut messages = loaded.messages();
    let mut by_request: BTreeMap<String, Answers> = BTreeMap::new();
    for (id, call) in (0..).zip(&session.calls) {
        if !is_compared(session, id) {
            continue;
        }
        let Some(request) = messages.json(call.request) else {
            continue;
        };
        let response = call.response.and_then(|response| messages.json(response));
        // How often a task is polled before it is done depends only on timing.
        if let Some(response) = &response
            && mcp::is_unfinished_poll(session.method(id), response.root())
        {
            continue;
        }
        let request = Envelope::of(request.root());
        let answers = by_request
            .entry(request_key(&request, FreshTokens::Ignored))
            .or_default();
        if answers.title.is_empty() {
            answers.title = title(session, id, &request);
        }
        if session.status(id) == Status::Cancelled {
            answers.has_cancelled = true;
            continue;
        }
        let content = match response {
            Some(response) => comparer.content(response.root()),
            None => Value::from("no answer"),
        };
        *answers.counts.entry(content.to_string()).or_default() += 1;
    }
    by_request
}

/// Whether a call's answer says something about the server that no other area compares.
fn is_compared(session: &Session, call: CallId) -> bool {
    // Versions, capabilities and definitions have areas of their own. A failed listing has none.
    let is_in_other_area = match session.request(call).stage {
        Stage::Handshake => true,
        Stage::Listing => session.status(call) == Status::Ok,
        _ => false,
    };
    if is_in_other_area && session.call(call).side == Side::Client {
        return false;
    }
    // Of a request that was sent again, only the second try counts.
    !session.was_resent(call) && !matches!(session.method(call), "ping" | mcp::LISTEN)
}

/// A call's title with its arguments or, if it is a question of the server's, its parameters.
fn title(session: &Session, call: CallId, request: &Envelope) -> String {
    let details = match request.param("arguments") {
        None if session.call(call).side == Side::Server => request.params,
        arguments => arguments,
    };
    let details = details.map_or("", |details| details.raw());
    let title = format!("{} {details}", session.title(call));
    title.trim_end().to_owned()
}

/// How the answers to one request differ. Equal answers cancel out, and what is left is paired up.
fn deltas(before: &Answers, after: &Answers) -> Vec<Delta> {
    let mut old = before.surplus_over(after);
    let mut new = after.surplus_over(before);
    // With A before, and A and B after, the As cancel out and B has no partner. It is a change all
    // the same, so it is held against one of the other capture's answers.
    if old.is_empty() && before.rules_out(&new) {
        old = before.first_answer();
    } else if new.is_empty() && after.rules_out(&old) {
        new = after.first_answer();
    }
    let pairs = old.iter().zip(&new);
    pairs
        .filter_map(|(old, new)| Delta::between(&old.answer, &new.answer))
        .take(MOST_DELTAS)
        .collect()
}

impl Answers {
    /// The answers that came more often here than in `other`, each once.
    fn surplus_over(&self, other: &Self) -> Vec<Surplus> {
        let mut surplus = Vec::new();
        for (text, &count) in &self.counts {
            let count_in_other = other.counts.get(text).copied().unwrap_or(0);
            if count > count_in_other
                && let Ok(answer) = serde_json::from_str(text)
            {
                let is_novel = count_in_other == 0;
                surplus.push(Surplus { answer, is_novel });
            }
        }
        surplus
    }

    /// Whether the other capture's surplus has an answer that none of the calls here can have had.
    fn rules_out(&self, surplus: &[Surplus]) -> bool {
        !self.has_cancelled && surplus.iter().any(|surplus| surplus.is_novel)
    }

    /// One answer to hold a novel one against, or none if there is none.
    fn first_answer(&self) -> Vec<Surplus> {
        let mut all = self.surplus_over(&Self::default());
        all.truncate(1);
        all
    }
}
