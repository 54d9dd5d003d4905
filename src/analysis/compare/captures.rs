//! Compares two captures, whatever the order of their calls.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use super::listings::Offers;
use super::{Comparer, Delta, request_key};
use crate::analysis::Loaded;
use crate::analysis::session::{CallId, Session, Stage, Status};
use crate::base::text;
use crate::protocol::jsonrpc::Envelope;
use crate::protocol::{Side, mcp};

/// A median latency has shifted if it is this many times the other, and by this many microseconds.
const SHIFT: (u64, u64) = (3, 250_000);

/// One line of `diff --format json`. Its text is safe to print.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    /// `version`, `capability`, `tool`, `resource`, `prompt`, `call`, `finding` or `latency`.
    pub area: &'static str,
    /// `added`, `removed` or `changed`.
    pub change: &'static str,
    pub name: String,
    pub summary: String,
    #[serde(flatten)]
    pub delta: Delta,
}

fn difference(
    area: &'static str,
    change: &'static str,
    name: &str,
    summary: impl AsRef<str>,
) -> Difference {
    Difference {
        area,
        change,
        name: text::clip(name, 200),
        summary: text::clip(summary.as_ref(), 600),
        delta: Delta::default(),
    }
}

pub fn compare(old: &Loaded, new: &Loaded, comparer: &Comparer) -> Vec<Difference> {
    let sessions = [&old.session, &new.session];
    let mut found = Vec::new();
    let version = |session: &Session| session.opening.agreed().map(String::from);
    for (name, [before, after]) in [
        ("protocol", sessions.map(version)),
        (
            "server",
            sessions.map(|session| session.opening.server.describe()),
        ),
    ] {
        if before != after {
            let [before, after] = [before, after].map(|words| words.unwrap_or("none".to_owned()));
            found.push(difference(
                "version",
                "changed",
                name,
                format!("{before} → {after}"),
            ));
        }
    }
    found.extend(named_values(
        "capability",
        sessions.map(|session| capabilities(session, comparer)),
    ));
    let offers = [old, new].map(Offers::read);
    for (area, capability) in [
        ("tool", "tools"),
        ("resource", "resources"),
        ("prompt", "prompts"),
    ] {
        found.extend(named_values(
            area,
            offers
                .each_ref()
                .map(|offers| offers.definitions(capability, comparer)),
        ));
    }
    found.extend(calls([old, new].map(|loaded| answers(loaded, comparer))));
    for (change, has, lacks) in [("removed", old, new), ("added", new, old)] {
        let mut known: BTreeSet<_> = lacks
            .report
            .faults()
            .map(|finding| finding.rule.id)
            .collect();
        let only = has
            .report
            .faults()
            .filter(|finding| known.insert(finding.rule.id));
        found.extend(
            only.map(|finding| difference("finding", change, finding.rule.id, finding.sentence())),
        );
    }
    let [before, after] = sessions.map(median_latencies);
    for (title, before, after) in before
        .iter()
        .filter_map(|(title, &before)| Some((title, before, *after.get(title)?)))
    {
        if before.max(after) >= before.min(after).saturating_mul(SHIFT.0)
            && before.abs_diff(after) >= SHIFT.1
        {
            found.push(difference(
                "latency",
                "changed",
                title,
                format!(
                    "median {} → {}",
                    text::duration(before),
                    text::duration(after)
                ),
            ));
        }
    }
    found
}

fn capabilities(session: &Session, comparer: &Comparer) -> BTreeMap<String, Value> {
    let mut all = BTreeMap::new();
    for (side, peer) in [
        ("client", &session.opening.client),
        ("server", &session.opening.server),
    ] {
        for (name, value) in peer
            .capabilities
            .iter()
            .flat_map(|json| json.root().members())
        {
            all.insert(
                format!("{side} {}", name.as_str().unwrap_or_default()),
                comparer.value(value),
            );
        }
    }
    all.extend(
        session
            .opening
            .instructions
            .clone()
            .map(|text| ("server instructions".to_owned(), text.into())),
    );
    all
}

fn named_values(area: &'static str, [old, new]: [BTreeMap<String, Value>; 2]) -> Vec<Difference> {
    let changed = old.iter().filter_map(|(name, before)| match new.get(name) {
        Some(after) => Delta::between(before, after).map(|delta| changed(area, name, delta)),
        None => Some(difference(area, "removed", name, "")),
    });
    changed
        .chain(
            new.keys()
                .filter(|name| !old.contains_key(*name))
                .map(|name| difference(area, "added", name, "")),
        )
        .collect()
}

fn changed(area: &'static str, name: &str, delta: Delta) -> Difference {
    let paths: Vec<&str> = delta
        .changes
        .iter()
        .take(5)
        .map(|change| change.path.trim_start_matches(['$', '.']))
        .collect();
    let described = difference(area, "changed", name, paths.join(", "));
    Difference { delta, ..described }
}

/// The answers to one request, as JSON text, with how often each came. A cancelled call's is `None`.
#[derive(Default)]
struct Answers {
    title: String,
    counts: BTreeMap<Option<String>, usize>,
}

fn answers(loaded: &Loaded, comparer: &Comparer) -> BTreeMap<String, Answers> {
    let (session, mut messages) = (&loaded.session, loaded.messages());
    let mut by_request: BTreeMap<String, Answers> = BTreeMap::new();
    for (id, call) in (0..).zip(&session.calls) {
        let (method, status, stage) = (
            session.method(id),
            session.status(id),
            session.request(id).stage,
        );
        let is_covered = call.side == Side::Client
            && (stage == Stage::Handshake || (stage == Stage::Listing && status == Status::Ok));
        if is_covered || session.was_resent(id) || method == "ping" || method == mcp::LISTEN {
            continue;
        }
        let Some(request) = messages.json(call.request) else {
            continue;
        };
        let response = call.response.and_then(|response| messages.json(response));
        if response
            .as_ref()
            .is_some_and(|response| mcp::is_unfinished_poll(method, response.root()))
        {
            continue;
        }
        let content = response.map_or(json!("no answer"), |response| {
            comparer.content(response.root())
        });
        let request = Envelope::of(request.root());
        let answers = by_request.entry(request_key(&request, false)).or_default();
        if answers.title.is_empty() {
            let about = request
                .param("arguments")
                .or(request.params.filter(|_| call.side == Side::Server));
            answers.title = format!(
                "{} {}",
                session.title(id),
                about.map_or("", |about| about.raw())
            )
            .trim_end()
            .to_owned();
        }
        *answers
            .counts
            .entry((status != Status::Cancelled).then(|| content.to_string()))
            .or_default() += 1;
    }
    by_request
}

fn calls([old, mut new]: [BTreeMap<String, Answers>; 2]) -> Vec<Difference> {
    let mut found = Vec::new();
    for (key, before) in &old {
        let Some(after) = new.remove(key) else {
            found.push(difference(
                "call",
                "removed",
                &before.title,
                "made only in the first",
            ));
            continue;
        };
        // Equal answers cancel out, in any order. What is left is paired up.
        let surplus = |has: &Answers, other: &Answers| -> Vec<(Value, bool)> {
            let more = has
                .counts
                .iter()
                .filter(|(answer, count)| other.counts.get(*answer) < Some(count));
            more.filter_map(|(answer, _)| {
                Some((
                    serde_json::from_str(answer.as_ref()?).ok()?,
                    other.counts.contains_key(answer),
                ))
            })
            .collect()
        };
        let (mut left, mut right) = (surplus(before, &after), surplus(&after, before));
        // An answer that the other side never gave differs even if that side has none to spare.
        let any = |answers: &Answers| {
            surplus(answers, &Answers::default())
                .into_iter()
                .take(1)
                .collect()
        };
        let is_novel = |side: &[(Value, bool)], other: &Answers| {
            side.iter().any(|(_, known)| !known) && !other.counts.contains_key(&None)
        };
        if left.is_empty() && is_novel(&right, before) {
            left = any(before);
        } else if right.is_empty() && is_novel(&left, &after) {
            right = any(&after);
        }
        let deltas = left
            .iter()
            .zip(&right)
            .filter_map(|((old, _), (new, _))| Delta::between(old, new));
        found.extend(
            deltas
                .take(10)
                .map(|delta| changed("call", &before.title, delta)),
        );
    }
    found.extend(
        new.values()
            .map(|after| difference("call", "added", &after.title, "made only in the second")),
    );
    found
}

/// The opening includes the server's start, and a question includes a person: neither is the server's speed.
fn median_latencies(session: &Session) -> BTreeMap<String, u64> {
    let asked: BTreeSet<CallId> = session
        .calls
        .iter()
        .filter(|call| call.side == Side::Server)
        .map(|call| call.operation)
        .collect();
    let mut all: BTreeMap<String, Vec<u64>> = BTreeMap::new();
    for (id, call) in (0..).zip(&session.calls) {
        let is_warm = session
            .process
            .first_reply
            .is_some_and(|first| first.event < call.request);
        let is_plain = session.request(id).stage != Stage::Handshake
            && !mcp::is_long_lived(session.method(id));
        if is_warm
            && is_plain
            && !asked.contains(&call.operation)
            && session.status(id) != Status::Cancelled
        {
            all.entry(session.title(id))
                .or_default()
                .extend(session.latency(id));
        }
    }
    let median = |(title, mut latencies): (String, Vec<u64>)| {
        latencies.sort_unstable();
        Some((title, *latencies.get(latencies.len() / 2)?))
    };
    all.into_iter().filter_map(median).collect()
}
