//! A capture read through the session and the rules: the one path from a file to a verdict.

pub mod compare;
pub mod filter;
pub mod query;
pub mod rules;
pub mod session;
pub mod verdict;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::analysis::rules::{Report, Rules};
use crate::analysis::session::{EventId, Intake, Session};
use crate::capture::{
    Header, Located, Observation, Payloads, Reader, RequestHead, ResponseHead, Source,
};
use crate::protocol::json::Json;

/// In bytes. A smaller capture gains too little from a second thread, and a listing reads thousands of them.
const READ_AHEAD_FROM: u64 = 256 << 10;

/// Pure and incremental: records and a time go in, a report comes out.
pub struct Analysis {
    pub session: Session,
    intake: Intake,
    rules: Box<Rules>,
}

impl Analysis {
    pub fn new(header: Header) -> Self {
        Self {
            session: Session::new(header),
            intake: Intake::default(),
            rules: Box::default(),
        }
    }

    pub fn record(&mut self, located: Located) {
        self.intake
            .record(located, &mut self.session, &mut *self.rules);
    }

    pub fn finish(&mut self) {
        self.intake.finish(&mut self.session, &mut *self.rules);
    }

    /// The verdict as things stand.
    pub fn report(&mut self) -> Report {
        self.session.unfinished = self.intake.unfinished(self.session.now);
        self.rules.report(&self.session)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// More can be read at once.
    Behind,
    /// All that has been written is read, and the writer is still there.
    Waiting,
    Ended,
}

/// Feeds an analysis from a capture that may be growing.
pub struct Feed {
    pub source: Source,
    reader: Reader,
    /// Records after this time are left unread, for playback.
    pub until: Option<u64>,
}

impl Feed {
    pub fn open(source: Source) -> Result<(Self, Analysis)> {
        let (reader, header) = Reader::open(&source)?;
        Ok((
            Self {
                source,
                reader,
                until: None,
            },
            Analysis::new(header),
        ))
    }

    /// How many bytes of the file have been read.
    pub fn position(&self) -> u64 {
        self.reader.position()
    }

    /// Reads about `budget` bytes of the file.
    pub fn step(&mut self, analysis: &mut Analysis, budget: u64) -> Result<Progress> {
        // Asked before reading: a writer that leaves in between has then written all that it will.
        let (is_live, is_filling) = (self.source.is_live(), self.source.is_filling());
        let stop = self.position().saturating_add(budget);
        let progress = loop {
            let Some(located) = self.reader.next()? else {
                break if is_live || is_filling {
                    Progress::Waiting
                } else {
                    Progress::Ended
                };
            };
            if let Some(until) = self.until.filter(|&until| located.record.t > until) {
                self.reader.unread_last();
                analysis.session.now = until;
                return Ok(Progress::Waiting);
            }
            analysis.record(located);
            if self.position() >= stop {
                break Progress::Behind;
            }
        };
        analysis
            .session
            .damaged_lines
            .extend(self.reader.take_damaged());
        match progress {
            Progress::Ended => {
                analysis.session.process.ends_in_torn_record = self.reader.is_at_torn_line();
                analysis.finish();
            }
            Progress::Waiting if is_live && analysis.session.process.exit.is_none() => {
                analysis.session.advance_to(chrono::Utc::now())
            }
            _ => {}
        }
        Ok(progress)
    }
}

/// A capture that has been read as far as it goes.
pub struct Loaded {
    pub source: Source,
    pub session: Session,
    pub report: Report,
}

impl Loaded {
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(Source::open(path)?)
    }

    pub fn read(source: Source) -> Result<Self> {
        let (mut feed, mut analysis) = Feed::open(source)?;
        if feed.source.size() > READ_AHEAD_FROM && !feed.source.is_live() {
            feed.reader.read_ahead(|located| analysis.record(located))?;
        }
        loop {
            // A writer that is faster than we are must not keep us reading for ever.
            let is_filling = feed.source.is_filling();
            let budget = if feed.source.is_live() {
                feed.source.size().saturating_sub(feed.position()) + 1
            } else {
                u64::MAX
            };
            if feed.step(&mut analysis, budget)? == Progress::Ended
                || (!is_filling && feed.source.is_live())
            {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(Self {
            report: analysis.report(),
            session: analysis.session,
            source: feed.source,
        })
    }

    pub fn messages(&self) -> Messages<'_> {
        Messages {
            session: &self.session,
            payloads: Payloads::new(&self.source),
        }
    }
}

/// Reads events' content back from their capture.
pub struct Messages<'a> {
    session: &'a Session,
    payloads: Payloads,
}

impl Messages<'_> {
    pub fn bytes(&mut self, event: EventId) -> Result<Vec<u8>> {
        self.at(self.session.event(event).place)
    }

    pub fn at(&mut self, place: crate::capture::Place) -> Result<Vec<u8>> {
        self.payloads.read(place, usize::MAX)
    }

    pub fn text(&mut self, event: EventId) -> Result<String> {
        Ok(self.session.event(event).text(&self.bytes(event)?))
    }

    /// The heads of every HTTP exchange, by its number.
    pub fn heads(&mut self) -> std::collections::HashMap<u32, (RequestHead, Option<ResponseHead>)> {
        let mut heads = std::collections::HashMap::new();
        for event in self.session.events.iter().filter(|event| {
            event.conn != 0 && event.kind == crate::analysis::session::Kind::Process
        }) {
            match self.payloads.observation(event.place) {
                Some(Observation::HttpRequest(head)) => _ = heads.insert(event.conn, (head, None)),
                Some(Observation::HttpResponse(head)) => {
                    heads.entry(event.conn).or_default().1 = Some(head)
                }
                _ => {}
            }
        }
        heads
    }

    pub fn json(&mut self, event: EventId) -> Option<Json> {
        Json::parse(self.text(event).ok()?)
    }
}
