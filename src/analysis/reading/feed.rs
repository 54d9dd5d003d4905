//! Feeds an analysis from a capture that may be growing.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use chrono::Utc;

use super::ahead::read_ahead;
use crate::analysis::Analysis;
use crate::capture::{Reader, Source};

/// In bytes. A smaller capture gains too little from a second thread, and a listing reads thousands
/// of them.
const READ_AHEAD_FROM: u64 = 256 << 10;
/// How long to wait for more of a capture that is still being copied, as from a pipe.
const COPY_WAIT: Duration = Duration::from_millis(1);

/// How far a [`Feed`] has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// More can be read at once.
    Behind,
    /// All that has been written is read, and the writer is still there.
    Waiting,
    /// All is read, and no more will come.
    Ended,
}

/// Reads a capture's records into an analysis, a step at a time.
pub struct Feed {
    /// The capture that is being read.
    pub source: Source,
    reader: Reader,
    /// Records after this time are left unread, for playback.
    pub until: Option<u64>,
}

impl Feed {
    /// Reads a capture's header. Returns the feed with the analysis that it is to fill.
    pub fn open(source: Source) -> Result<(Self, Analysis)> {
        let (reader, header) = Reader::open(&source)?;
        let feed = Self {
            source,
            reader,
            until: None,
        };
        Ok((feed, Analysis::new(header)))
    }

    /// How many bytes of the file have been read.
    pub fn position(&self) -> u64 {
        self.reader.position()
    }

    /// Reads about `budget` bytes of the file.
    pub fn step(&mut self, analysis: &mut Analysis, budget: u64) -> Result<Progress> {
        // Asked before reading: a writer that leaves in between has then written all that it will.
        let is_live = self.source.is_live();
        let is_filling = self.source.is_filling();
        let stop = self.position().saturating_add(budget);
        let progress = loop {
            let located = match self.reader.next()? {
                Some(located) => located,
                None if is_live || is_filling => break Progress::Waiting,
                None => break Progress::Ended,
            };
            if let Some(until) = self.until
                && located.record.t > until
            {
                self.reader.put_back();
                analysis.session.now = until;
                return Ok(Progress::Waiting);
            }
            analysis.record(located);
            if self.position() >= stop {
                break Progress::Behind;
            }
        };

        let session = &mut analysis.session;
        session.damaged_lines.extend(self.reader.take_damaged());
        if progress == Progress::Ended {
            session.process.ends_in_torn_record = self.reader.is_at_torn_line();
            analysis.finish();
        } else if progress == Progress::Waiting && is_live && session.process.exit.is_none() {
            // Time passes for a running server even with no records, so that a hang shows.
            session.advance_to(Utc::now());
        }
        Ok(progress)
    }

    /// Reads to the capture's end or, if it is still being recorded, as far as it goes now.
    pub(super) fn read_all(&mut self, analysis: &mut Analysis) -> Result<()> {
        if self.source.size() > READ_AHEAD_FROM && !self.source.is_live() {
            read_ahead(&mut self.reader, analysis)?;
        }
        loop {
            let was_filling = self.source.is_filling();
            // A writer that is faster than we are must not keep us reading for ever. With one byte
            // more than there is, the step finds the end and does not stop just short of it.
            let budget = if self.source.is_live() {
                self.source.size().saturating_sub(self.position()) + 1
            } else {
                u64::MAX
            };
            let progress = self.step(analysis, budget)?;
            // A recording is not waited for. A copy from a pipe or a decoder is.
            if progress == Progress::Ended || (!was_filling && self.source.is_live()) {
                return Ok(());
            }
            thread::sleep(COPY_WAIT);
        }
    }
}
