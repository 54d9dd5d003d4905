//! Works out what a capture shows: the one path from records to a verdict.
//!
//! Records go through the [`session`], which builds an index and shows each message to the
//! [`rules`]. Their findings lead to the [`verdict`]. [`filter`], [`query`] and [`compare`] answer
//! questions about the result.
//!
//! This layer talks to no peer, writes no file, and knows nothing of terminals or windows. Only
//! `reading` opens a capture or looks at a clock, and all the rest is pure.

pub mod compare;
pub mod filter;
mod generations;
mod other_paths;
pub mod portability;
pub mod query;
mod reading;
pub mod rules;
pub mod session;
pub mod verdict;

use self::generations::Generations;
pub use self::reading::{Feed, Heads, Loaded, Messages, Progress, Story, exception_among, matches};
use self::rules::Rules;
use self::session::{Intake, Session};
use self::verdict::Report;
use crate::capture::{Header, Located, Mode};
use crate::protocol::framing::CleanLine;

/// The analysis of one capture. It is pure and incremental: records and a time go in, and a report
/// can be had at any point.
pub struct Analysis {
    /// What has happened so far.
    pub session: Session,
    intake: Intake,
    rules: Box<Rules>,
    /// Under `--watch`, the verdict is theirs.
    generations: Option<Box<Generations>>,
}

impl Analysis {
    /// An analysis that has seen only the capture's first line.
    pub fn new(header: Header) -> Self {
        let is_watched = header.has_mode(Mode::Watch);
        Self {
            generations: is_watched.then(|| Box::new(Generations::new(&header))),
            ..Self::of_one_process(header)
        }
    }

    fn of_one_process(header: Header) -> Self {
        Self {
            session: Session::new(header),
            intake: Intake::default(),
            rules: Box::default(),
            generations: None,
        }
    }

    /// Takes in the capture's next record.
    pub fn record(&mut self, located: Located) {
        self.record_parsed(located, None);
    }

    /// The same, given the record's bytes as a line if they have been parsed already.
    fn record_parsed(&mut self, located: Located, parsed: Option<CleanLine>) {
        let copy = self.generations.is_some().then(|| located.clone());
        self.intake
            .record(located, parsed, &mut self.session, &mut *self.rules);
        if let (Some(generations), Some(copy)) = (&mut self.generations, copy) {
            generations.record(copy, &self.session);
        }
    }

    /// Says that no record will follow.
    pub fn finish(&mut self) {
        self.intake.finish(&mut self.session, &mut *self.rules);
        if let Some(generations) = &mut self.generations {
            generations.finish(&self.session);
        }
    }

    /// The verdict as things stand.
    pub fn report(&mut self) -> Report {
        if let Some(generations) = &mut self.generations {
            return generations.report(&self.session);
        }
        self.session.unfinished = self.intake.unfinished(self.session.now);
        Report::new(&self.session, self.rules.findings(&self.session))
    }
}
