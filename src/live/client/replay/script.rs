//! Which of a capture's calls are played.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};

use crate::analysis::filter::Filter;
use crate::analysis::session::{CallId, Event, EventId, Kind, Session, Stage};
use crate::analysis::{Loaded, matches};
use crate::base::text;
use crate::capture::Payloads;
use crate::protocol::{Side, mcp};

/// What the user chose to replay. With no filter and no numbers, that is everything.
#[derive(Default)]
pub struct Selection {
    /// Takes each call of which either half matches.
    pub filter: Filter,
    /// Events' numbers as people see them. Each stands for its call.
    pub numbers: Vec<u32>,
}

/// The chosen calls, with the ones that they need before them.
pub struct Script {
    /// For each recorded call.
    is_played: Vec<bool>,
    /// Notifications that belong to no call are sent too.
    is_whole: bool,
}

impl Script {
    /// A selection that holds no call is an error.
    pub fn new(recorded: &Loaded, selection: Selection) -> Result<Self> {
        let session = &recorded.session;
        let is_whole = selection.filter.is_empty() && selection.numbers.is_empty();
        let mut is_played = vec![true; session.calls.len()];
        if !is_whole {
            let operations = chosen_operations(recorded, &selection)?;
            is_played = session
                .calls
                .iter()
                .map(|call| operations.contains(&call.operation))
                .collect();
            if !is_played.contains(&true) {
                bail!(
                    "no call matches the filter, which means: {}",
                    selection.filter.meaning()
                );
            }
            add_needed_calls(recorded, &mut is_played);
        } else if is_played.is_empty() {
            bail!("the capture holds no request to replay");
        }
        for (call, is_played) in (0..).zip(&mut is_played) {
            // HTTP turned it away and the client sent it again. Only the later one is played.
            // Nor is what `--watch` sent or answered.
            if session.was_resent(call) || session.is_of_tapline(call) {
                *is_played = false;
            }
        }
        Ok(Self {
            is_played,
            is_whole,
        })
    }

    /// Whether this call, of either side, is part of the replay.
    pub fn plays(&self, call: CallId) -> bool {
        self.is_played[call as usize]
    }

    /// The client's calls that are played, in order.
    pub fn calls<'a>(&'a self, session: &'a Session) -> impl Iterator<Item = CallId> + 'a {
        let all = 0..session.calls.len() as CallId;
        all.filter(|&call| self.plays(call) && session.call(call).side == Side::Client)
    }

    /// Leaves out what a live capture has gained since a person agreed to its first `calls`.
    pub fn up_to(mut self, calls: usize) -> Self {
        if calls < self.is_played.len() {
            self.is_whole = false;
            self.is_played[calls..].fill(false);
        }
        self
    }

    /// Whether this event is a request or notification of the client's that is sent.
    pub(super) fn sends(&self, session: &Session, event: &Event) -> bool {
        if event.side() != Some(Side::Client)
            || event.is_own
            || !matches!(event.kind, Kind::Request | Kind::Notification)
        {
            return false;
        }
        match event.call {
            Some(call) => self.plays(call),
            // Even a part of a recording needs the notification that ends the handshake.
            None => self.is_whole || &session.names[event.method] == mcp::INITIALIZED,
        }
    }
}

/// A call brings its whole operation with it: its retries, its polls and the server's questions.
fn chosen_operations(recorded: &Loaded, selection: &Selection) -> Result<BTreeSet<CallId>> {
    let session = &recorded.session;
    let mut operations = BTreeSet::new();
    for &number in &selection.numbers {
        // People count from 1. A 0 wraps to an index that no event has.
        let event = session.events.get((number as usize).wrapping_sub(1));
        let call = event.and_then(|event| event.call).with_context(|| {
            format!("event {number} is no call: `tapline show` gives the numbers")
        })?;
        operations.insert(session.call(call).operation);
    }
    if selection.filter.is_empty() {
        return Ok(operations);
    }
    let mut payloads = Payloads::new(&recorded.source);
    let mut is_chosen = |event: EventId| {
        matches(
            &selection.filter,
            session,
            &recorded.report,
            event,
            &mut payloads,
        )
    };
    for call in &session.calls {
        if is_chosen(call.request) || call.response.is_some_and(&mut is_chosen) {
            operations.insert(call.operation);
        }
    }
    Ok(operations)
}

/// Adds the opening of each session that has a played call, and the pages before each played page.
fn add_needed_calls(recorded: &Loaded, is_played: &mut [bool]) {
    let session = &recorded.session;
    let mut messages = recorded.messages();
    let mut sessions_in_use = BTreeSet::new();
    // The methods whose last seen call had a cursor, which came from the call before it.
    let mut wants_earlier_page = BTreeSet::new();
    // Backwards, so that each call is seen before the ones that it needs.
    for id in (0..session.calls.len() as CallId).rev() {
        let call = session.call(id);
        let method = session.method(id);
        let opens_used_session = is_opening(session, id) && sessions_in_use.contains(&call.scope);
        if !is_played[id as usize] && !opens_used_session && !wants_earlier_page.contains(method) {
            continue;
        }
        is_played[id as usize] = true;
        sessions_in_use.insert(call.scope);
        let request = messages.json(call.request);
        let has_cursor = request.is_some_and(|it| it.root().at(&["params", "cursor"]).is_some());
        // Only a list has pages. A cursor must not bring along a call that nobody has chosen.
        if has_cursor && method.ends_with("/list") {
            wants_earlier_page.insert(method);
        } else {
            wants_earlier_page.remove(method);
        }
    }
}

fn is_opening(session: &Session, call: CallId) -> bool {
    session.request(call).stage == Stage::Handshake
        && session.call(call).side == Side::Client
        && [mcp::INITIALIZE, mcp::DISCOVER].contains(&session.method(call))
}

/// Every kind of call among these, with how often it is made, for a person who has to agree to
/// them.
pub fn describe_calls(session: &Session, calls: impl Iterator<Item = CallId>) -> Vec<String> {
    let mut by_kind = BTreeMap::new();
    for call in calls {
        let kind = (session.request(call).method, session.call(call).subject);
        let (_first, count) = by_kind.entry(kind).or_insert((call, 0_usize));
        *count += 1;
    }
    let mut kinds: Vec<(CallId, usize)> = by_kind.into_values().collect();
    kinds.sort();
    let describe = |(first, count)| {
        let title = text::printable(session.title(first));
        if count > 1 {
            format!("{title} ({count} times)")
        } else {
            title
        }
    };
    kinds.into_iter().map(describe).collect()
}
