//! What the rules have found so far, with repeats folded.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;

use super::{Excerpt, Rule};
use crate::analysis::session::{CallId, EventId, Exchange, Session, Stage};
use crate::base::{limits, text};
use crate::capture::SourceFrame;
use crate::protocol::Side;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        ["info", "warning", "error"][self as usize]
    }
}

/// Who has to change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Party {
    Server,
    Client,
    Both,
}

impl Party {
    pub fn describe(self) -> &'static str {
        ["the server", "the client", "either side"][self as usize]
    }
}

impl From<Side> for Party {
    fn from(side: Side) -> Self {
        if side == Side::Client {
            Self::Client
        } else {
            Self::Server
        }
    }
}

/// All of its text is safe to print.
#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub side: Party,
    pub events: Vec<EventId>,
    pub count: usize,
    /// What happened, as a phrase.
    pub headline: String,
    /// Further sentences.
    pub notes: Vec<String>,
    pub fix: String,
    pub excerpt: Option<Excerpt>,
    pub origin: Vec<SourceFrame>,
    /// The index of the finding that explains this one.
    pub caused_by: Option<usize>,
    /// Part of the capture is lost, so the report may lack faults. That fails a run whatever the severity.
    pub is_data_loss: bool,
    pub(in crate::analysis) stage: Option<Stage>,
    /// It lost a message or ended the session, and so comes before mere noise.
    pub(in crate::analysis) is_costly: bool,
    /// The first message that it spoiled.
    pub(in crate::analysis) spoiled: Option<EventId>,
    /// Whatever error covers this event explains it.
    pub(in crate::analysis) follows_event: Option<EventId>,
}

impl Finding {
    /// The headline and the notes as one text.
    pub fn message(&self) -> String {
        [self.sentence()]
            .iter()
            .chain(&self.notes)
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The headline as a sentence.
    pub fn sentence(&self) -> String {
        let mut sentence = format!("{}.", self.headline);
        // Any other first word may be a name, whose case matters.
        if ["the ", "a ", "an ", "no ", "one ", "two "]
            .iter()
            .any(|word| sentence.starts_with(word))
        {
            sentence[..1].make_ascii_uppercase();
        }
        sentence
    }

    pub(super) fn by(&mut self, side: impl Into<Party>) -> &mut Self {
        self.side = side.into();
        self
    }

    pub(super) fn rated(&mut self, severity: Severity) -> &mut Self {
        self.severity = severity;
        self
    }

    pub(super) fn says(&mut self, headline: impl AsRef<str>) -> &mut Self {
        self.headline = text::clip(headline.as_ref(), 1000);
        self
    }

    /// Adds a sentence, unless it is empty.
    pub(in crate::analysis) fn note(&mut self, note: impl AsRef<str>) -> &mut Self {
        self.notes
            .extend(Some(text::clip(note.as_ref(), 2000)).filter(|note| !note.is_empty()));
        self
    }

    pub(super) fn fix(&mut self, fix: impl AsRef<str>) -> &mut Self {
        self.fix = text::clip(fix.as_ref(), 2000);
        self
    }

    pub(super) fn shows(&mut self, excerpt: impl Into<Option<Excerpt>>) -> &mut Self {
        self.excerpt = excerpt.into();
        self
    }

    pub(super) fn at_stage(&mut self, stage: Stage) -> &mut Self {
        self.stage = Some(stage);
        self
    }

    pub(super) fn caused_by(&mut self, cause: Option<usize>) -> &mut Self {
        self.caused_by = cause;
        self
    }

    pub(super) fn follows(&mut self, event: EventId) -> &mut Self {
        self.follows_event = Some(event);
        self
    }
}

#[derive(Clone, Default)]
pub struct Findings {
    pub(in crate::analysis) list: Vec<Finding>,
    by_key: FxHashMap<u64, usize>,
    /// For each rule: how many findings it has, and the last.
    by_rule: FxHashMap<&'static str, (usize, usize)>,
    culprits: FxHashMap<CallId, usize>,
    blocker: Option<usize>,
    claimed: Option<EventId>,
}

/// A finding that has just been added or repeated.
pub struct Added<'a> {
    findings: &'a mut Findings,
    pub index: usize,
}

impl Findings {
    /// Counts one occurrence. Those with equal keys are one finding, which the first describes.
    pub fn add(
        &mut self,
        rule: &'static Rule,
        key: impl Hash,
        event: impl Into<Option<EventId>>,
        describe: impl FnOnce(&mut Finding) -> &mut Finding,
    ) -> Added<'_> {
        let key = FxBuildHasher.hash_one((rule.id, key));
        let index = self
            .by_key
            .get(&key)
            .copied()
            .unwrap_or_else(|| self.start(rule, key, describe));
        self.list[index].count += 1;
        Added {
            findings: self,
            index,
        }
        .with(event.into())
    }

    fn start(
        &mut self,
        rule: &'static Rule,
        key: u64,
        describe: impl FnOnce(&mut Finding) -> &mut Finding,
    ) -> usize {
        let (count, last) = self.by_rule.entry(rule.id).or_default();
        let is_full = *count >= limits::FINDINGS_PER_RULE;
        // Past the limit, only a finding that is graver than the last still gets a place of its own.
        if is_full && self.list[*last].severity == rule.severity {
            return *last;
        }
        let mut finding = Finding {
            rule,
            severity: rule.severity,
            side: Party::Server,
            events: Vec::new(),
            count: 0,
            headline: String::new(),
            notes: Vec::new(),
            fix: rule.fix.to_owned(),
            excerpt: None,
            origin: Vec::new(),
            caused_by: None,
            is_data_loss: false,
            stage: None,
            is_costly: false,
            spoiled: None,
            follows_event: None,
        };
        describe(&mut finding);
        if is_full && self.list[*last].severity >= finding.severity {
            return *last;
        }
        (*count, *last) = (*count + 1, self.list.len());
        if *count >= limits::FINDINGS_PER_RULE {
            finding.note("Any further findings of this rule are counted here.");
        }
        self.list.push(finding);
        self.by_key.insert(key, *last);
        *last
    }

    /// The error that broke this call.
    pub fn culprit(&self, call: CallId) -> Option<usize> {
        self.culprits.get(&call).copied()
    }

    /// The error that keeps the whole session from working.
    pub fn blocker(&self) -> Option<usize> {
        self.blocker
    }

    /// The error that accounts for this call having no good answer.
    pub fn explanation(&self, call: CallId) -> Option<usize> {
        self.culprit(call).or(self.blocker)
    }

    pub fn has_error(&self) -> bool {
        self.list
            .iter()
            .any(|finding| finding.severity == Severity::Error)
    }

    pub fn rule(&self, index: usize) -> &'static Rule {
        self.list[index].rule
    }

    /// Makes a finding that looked like the cause a symptom of another.
    pub fn demote(&mut self, symptom: usize, cause: usize) {
        self.list[symptom].caused_by = Some(cause);
        self.blocker = Some(cause);
    }

    /// Says that a rule accounts for this HTTP exchange, so that more general ones leave it alone.
    pub fn claim(&mut self, exchange: &Exchange) {
        self.claimed = Some(exchange.event);
    }

    pub fn is_claimed(&self, exchange: &Exchange) -> bool {
        self.claimed == Some(exchange.event)
    }
}

impl Added<'_> {
    fn finding(&mut self) -> &mut Finding {
        &mut self.findings.list[self.index]
    }

    /// Adds evidence.
    pub fn with(mut self, events: impl IntoIterator<Item = EventId>) -> Self {
        self.finding().events.extend(events);
        self
    }

    /// Counts this many occurrences instead of one.
    pub fn times(mut self, count: usize) -> Self {
        self.finding().count += count.saturating_sub(1);
        self
    }

    /// This was more of an occurrence that has been counted already.
    pub fn uncounted(mut self) -> Self {
        self.finding().count -= 1;
        self
    }

    /// It explains why this HTTP exchange failed.
    pub fn breaks_exchange(self, exchange: &Exchange) -> Self {
        self.findings.claim(exchange);
        self.breaks(exchange.calls.iter().copied())
    }

    /// It ended the session.
    pub fn fatal(mut self) -> Self {
        self.finding().is_costly = true;
        self
    }

    /// It explains why these calls got no good answer.
    pub fn breaks(mut self, calls: impl IntoIterator<Item = CallId>) -> Self {
        if self.finding().severity == Severity::Error {
            for call in calls {
                self.findings.culprits.entry(call).or_insert(self.index);
                self.finding().is_costly = true;
            }
        }
        self
    }

    /// It spoiled this message. The report will say what that cost.
    pub fn spoils(mut self, session: &Session, event: EventId) -> Self {
        self.finding().spoiled.get_or_insert(event);
        self.with([event])
            .breaks(session.own_call(session.event(event)))
    }

    /// It explains any silence.
    pub fn blocks(self) -> Self {
        self.findings.blocker.get_or_insert(self.index);
        self.fatal()
    }

    pub fn blocks_if(self, condition: bool) -> Self {
        if condition { self.blocks() } else { self }
    }
}
