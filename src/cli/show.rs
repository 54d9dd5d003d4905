//! `tapline show`: prints a capture's timeline, and may follow it as it grows.

use std::io::Write;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::options::{Capture, Format};
use super::{Outcome, terminal};
use crate::analysis::filter::Filter;
use crate::analysis::session::{EventId, Session};
use crate::analysis::verdict::Report;
use crate::analysis::{Feed, Progress, matches};
use crate::base::text;
use crate::capture::{Payloads, Source};
use crate::output::events;

/// How many bytes of a followed capture are read before its new events are printed.
const STEP: u64 = 64 << 20;
/// How often a followed capture is looked at while nothing is written to it.
const POLL_PERIOD: Duration = Duration::from_millis(40);

/// The flags of `tapline show`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: Capture,
    /// Keep printing until the capture ends
    #[arg(short, long)]
    follow: bool,
    /// Print only what matches, as in "method:tools/call latency>200ms -status:ok"
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    filter: Option<String>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

/// Prints the events that match the filter.
pub fn run(args: Args) -> Result<Outcome> {
    let filter: Filter = args.filter.as_deref().unwrap_or("").parse()?;
    let write = |out: &mut terminal::Out| {
        if args.follow {
            write_until_end(out, &args, filter)
        } else {
            write_present(out, &args, filter)
        }
    };
    match args.format {
        Format::Text => terminal::print(write)?,
        Format::Json => terminal::print_plain(write)?,
    }
    Ok(Outcome::Fine)
}

/// Writes the events that the capture holds now.
fn write_present(out: &mut impl Write, args: &Args, filter: Filter) -> Result<()> {
    let loaded = args.capture.load()?;
    let mut timeline = Timeline::new(&loaded.source, filter, args.format);
    timeline.write_new(out, &loaded.session, &loaded.report)?;
    timeline.mention_if_empty();
    mention_damage(&loaded.session);
    Ok(())
}

/// Writes events as they are recorded, until the recorder has left.
fn write_until_end(out: &mut impl Write, args: &Args, filter: Filter) -> Result<()> {
    let source = Source::open(&args.capture.path()?)?;
    let (mut feed, mut analysis) = Feed::open(source)?;
    let mut timeline = Timeline::new(&feed.source, filter, args.format);
    loop {
        let progress = feed.step(&mut analysis, STEP)?;
        if timeline.is_behind(&analysis.session) {
            let report = analysis.report();
            timeline.write_new(out, &analysis.session, &report)?;
            out.flush()?;
        }
        match progress {
            Progress::Behind => {}
            Progress::Waiting => thread::sleep(POLL_PERIOD),
            Progress::Ended => break,
        }
    }
    timeline.mention_if_empty();
    mention_damage(&analysis.session);
    Ok(())
}

/// Writes each matching event of a session once.
struct Timeline {
    filter: Filter,
    format: Format,
    payloads: Payloads,
    /// The first event that has not been looked at.
    next: EventId,
    has_written: bool,
}

impl Timeline {
    fn new(source: &Source, filter: Filter, format: Format) -> Self {
        Self {
            filter,
            format,
            payloads: Payloads::new(source),
            next: 0,
            has_written: false,
        }
    }

    fn mention_if_empty(&self) {
        if !self.has_written && !self.filter.is_empty() {
            let meaning = self.filter.meaning();
            terminal::say(format!("no event matches. The filter means: {meaning}."));
        }
    }

    fn is_behind(&self, session: &Session) -> bool {
        (self.next as usize) < session.events.len()
    }

    /// Writes the matching events that the session has gained since the last time.
    fn write_new(
        &mut self,
        out: &mut impl Write,
        session: &Session,
        report: &Report,
    ) -> Result<()> {
        let end = session.events.len() as EventId;
        for id in self.next..end {
            if !matches(&self.filter, session, report, id, &mut self.payloads) {
                continue;
            }
            self.has_written = true;
            match self.format {
                Format::Text => events::write_text(out, session, report, id, &mut self.payloads)?,
                Format::Json => events::write_json(out, session, report, id, &mut self.payloads)?,
            }
        }
        self.next = end;
        Ok(())
    }
}

/// Says which parts of the session the timeline lacks.
fn mention_damage(session: &Session) {
    if session.process.recording_failure.is_some() {
        terminal::say("the recording stopped early, so the rest of the session is missing");
    }
    if let Some(first) = session.damaged_lines.first() {
        let count = text::plural(session.damaged_lines.len(), "damaged line");
        terminal::say(format!(
            "skipped {count} of the capture, starting with line {first}"
        ));
    }
}
