//! Which of a capture's calls are played.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};

use crate::analysis::Loaded;
use crate::analysis::filter::Filter;
use crate::analysis::session::{CallId, Event, EventId, Kind, Session, Stage};
use crate::base::text;
use crate::protocol::{Side, mcp};

#[derive(Default)]
pub struct Selection {
    pub filter: Filter,
    /// Events' numbers as people see them. Each stands for its call.
    pub numbers: Vec<u32>,
    /// JSON text to send in place of the selected calls' arguments.
    pub arguments: Option<String>,
}

pub struct Script {
    is_played: Vec<bool>,
    is_whole: bool,
    pub(super) arguments: Option<String>,
}

impl Script {
    pub fn new(recorded: &Loaded, selection: Selection) -> Result<Self> {
        let (session, mut messages) = (&recorded.session, recorded.messages());
        let is_whole = selection.filter.is_empty() && selection.numbers.is_empty();
        let mut operations = BTreeSet::new();
        for &number in &selection.numbers {
            let call = session
                .events
                .get((number as usize).wrapping_sub(1))
                .and_then(|event| event.call);
            let call = call.with_context(|| {
                format!("event {number} is no call: `tapline show` gives the numbers")
            })?;
            operations.insert(session.call(call).operation);
        }
        for call in session
            .calls
            .iter()
            .filter(|_| !selection.filter.is_empty())
        {
            let matches = |event: EventId| {
                let found = |pattern: &regex::bytes::Regex| {
                    Some(
                        messages
                            .bytes(event)
                            .is_ok_and(|bytes| pattern.is_match(&bytes)),
                    )
                };
                selection
                    .filter
                    .matches(session, &recorded.report, event, found)
                    == Some(true)
            };
            if [call.request].into_iter().chain(call.response).any(matches) {
                operations.insert(call.operation);
            }
        }
        let mut is_played: Vec<bool> = session
            .calls
            .iter()
            .map(|call| is_whole || operations.contains(&call.operation))
            .collect();
        ensure!(
            is_played.contains(&true),
            if is_whole {
                "the capture holds no request to replay"
            } else {
                "no call matches the filter"
            }
        );

        // Backwards, so that each call is seen before the opening or the page that it needs.
        let (mut scopes, mut paged) = (BTreeSet::new(), BTreeMap::new());
        for id in (0..session.calls.len() as CallId)
            .rev()
            .filter(|_| !is_whole)
        {
            let (call, request) = (session.call(id), session.request(id));
            let is_opening = request.stage == Stage::Handshake
                && call.side == Side::Client
                && [mcp::INITIALIZE, mcp::DISCOVER].contains(&session.method(id));
            let is_needed = (is_opening && scopes.contains(&call.scope))
                || paged.get(&request.method) == Some(&true);
            if is_needed || is_played[id as usize] {
                is_played[id as usize] = true;
                scopes.insert(call.scope);
                let has_cursor = messages
                    .json(call.request)
                    .is_some_and(|json| json.root().at(&["params", "cursor"]).is_some());
                paged.insert(request.method, has_cursor);
            }
        }
        (0..)
            .zip(&mut is_played)
            .for_each(|(call, is_played)| *is_played &= !session.was_resent(call));
        Ok(Self {
            is_played,
            is_whole,
            arguments: selection.arguments,
        })
    }

    pub fn plays(&self, call: CallId) -> bool {
        self.is_played[call as usize]
    }

    /// Whether this request or notification of the client's is sent.
    pub(super) fn sends(&self, session: &Session, event: &Event) -> bool {
        let is_needed = || {
            event
                .call
                .map_or(&session.names[event.method] == mcp::INITIALIZED, |call| {
                    self.plays(call)
                })
        };
        event.side() == Some(Side::Client)
            && matches!(event.kind, Kind::Request | Kind::Notification)
            && (is_needed() || (self.is_whole && event.call.is_none()))
    }

    pub fn calls<'a>(&'a self, session: &'a Session) -> impl Iterator<Item = CallId> + 'a {
        (0..session.calls.len() as CallId)
            .filter(|&call| self.plays(call) && session.call(call).side == Side::Client)
    }

    /// Leaves out what a live capture has gained since a person agreed to its first `calls`.
    pub fn up_to(mut self, calls: usize) -> Self {
        self.is_whole &= calls >= self.is_played.len();
        self.is_played
            .iter_mut()
            .skip(calls)
            .for_each(|is_played| *is_played = false);
        self
    }
}

/// Every kind of call among these, with how often it is made, for a person who has to agree to them.
pub fn describe_calls(session: &Session, calls: impl Iterator<Item = CallId>) -> Vec<String> {
    let mut counts = BTreeMap::new();
    for call in calls {
        counts
            .entry((session.request(call).method, session.call(call).subject))
            .or_insert((call, 0))
            .1 += 1;
    }
    let mut kinds: Vec<(CallId, usize)> = counts.into_values().collect();
    kinds.sort();
    let times = |count: usize| {
        if count > 1 {
            format!(" ({count} times)")
        } else {
            String::new()
        }
    };
    kinds
        .into_iter()
        .map(|(call, count)| text::printable(session.title(call)) + &times(count))
        .collect()
}
