//! Which finding explains what.
//!
//! A rule's claim holds for the rule itself at once, and for the others when its round ends. An
//! earlier round's claim stands. Within a round, the finding with the earliest evidence wins.

use rustc_hash::FxHashMap;

use super::Finding;
use crate::analysis::session::{CallId, EventId};

/// Something that a finding can explain.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Failure {
    /// This call got no good answer.
    Call(CallId),
    /// Nothing works, so any silence follows from it.
    Session,
}

/// A finding that looked like a cause, and the later one that turns out to explain it.
#[derive(Clone, Copy)]
pub struct Demotion {
    /// The index of the earlier finding.
    pub symptom: usize,
    /// The index of the later finding.
    pub cause: usize,
}

/// The claims of all rules. Findings are named by their index, and rules by their id.
#[derive(Clone, Default)]
pub struct Claims {
    /// What earlier rounds have explained.
    settled: FxHashMap<Failure, usize>,
    /// The first event of the last HTTP exchange that a rule has accounted for.
    settled_exchange: Option<EventId>,
    /// What each rule has claimed in this round, of what no earlier one has explained.
    pending: FxHashMap<(&'static str, Failure), usize>,
    pending_exchange: Option<EventId>,
    pending_demotions: Vec<Demotion>,
}

impl Claims {
    /// Claims that a finding explains a failure. Of one rule's claims to it, the first counts.
    pub fn claim(&mut self, rule: &'static str, failure: Failure, finding: usize) {
        if !self.settled.contains_key(&failure) {
            self.pending.entry((rule, failure)).or_insert(finding);
        }
    }

    /// The finding that explains a failure, as far as this rule may know.
    pub fn explanation(&self, rule: &'static str, failure: Failure) -> Option<usize> {
        match self.settled.get(&failure) {
            Some(&finding) => Some(finding),
            None => self.pending.get(&(rule, failure)).copied(),
        }
    }

    /// Claims the HTTP exchange that began with this event.
    pub fn claim_exchange(&mut self, first_event: EventId) {
        self.pending_exchange = Some(first_event);
    }

    /// Whether a rule of an earlier round has claimed the exchange that began with this event.
    /// Only the last claim is kept, since an exchange goes through every round before the next.
    pub fn has_exchange(&self, first_event: EventId) -> bool {
        self.settled_exchange == Some(first_event)
    }

    /// Claims that one finding explains another, and with it the failure of the session.
    pub fn demote(&mut self, demotion: Demotion) {
        self.pending_demotions.push(demotion);
    }

    /// Decides among the claims of the round that is ending, and shows them to every rule.
    pub fn settle(&mut self, findings: &mut [Finding]) {
        // `claim` lets in nothing that was settled before, so the rivals are all of this round.
        for ((_, failure), finding) in self.pending.drain() {
            let best = self.settled.entry(failure).or_insert(finding);
            if rank(findings, finding) < rank(findings, *best) {
                *best = finding;
            }
        }
        if let Some(exchange) = self.pending_exchange.take() {
            self.settled_exchange = Some(exchange);
        }
        // Sorted best first and taken from the end, so that the best cause overwrites the others.
        self.pending_demotions
            .sort_by_key(|demotion| rank(findings, demotion.cause));
        while let Some(Demotion { symptom, cause }) = self.pending_demotions.pop() {
            findings[symptom].caused_by = Some(cause);
            self.settled.insert(Failure::Session, cause);
        }
    }
}

/// Orders the rival claims of one round, the best first: by their first evidence, then by the
/// rule's id. The index decides only among the findings of one rule.
fn rank(findings: &[Finding], index: usize) -> impl Ord + use<> {
    let finding = &findings[index];
    let first_event = finding.events.first().copied().unwrap_or(EventId::MAX);
    (first_event, finding.rule.id, index)
}
