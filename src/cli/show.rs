//! `tapline show`.

use std::io::Write;
use std::ops::Range;
use std::time::Duration;

use anyhow::Result;

use super::options::{Capture, Format};
use super::{Outcome, terminal};
use crate::analysis::filter::Filter;
use crate::analysis::rules::Report;
use crate::analysis::session::{EventId, Session};
use crate::analysis::{Feed, Progress};
use crate::base::text;
use crate::capture::{Payloads, Source};
use crate::output::events;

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

struct Printer {
    filter: Filter,
    format: Format,
    payloads: Payloads,
}

pub fn run(args: Args) -> Result<Outcome> {
    let filter = args.filter.as_deref().unwrap_or("").parse()?;
    let print = if args.format == Format::Json {
        terminal::print_plain
    } else {
        |outcome, write| terminal::print(outcome, write)
    };
    print(Outcome::Fine, |out: &mut terminal::Out| {
        if !args.follow {
            let loaded = args.capture.load()?;
            let mut printer = Printer {
                filter,
                format: args.format,
                payloads: Payloads::new(&loaded.source),
            };
            printer.print(
                out,
                &loaded.session,
                &loaded.report,
                0..loaded.session.events.len(),
            )?;
            mention_damage(&loaded.session);
            return Ok(());
        }
        let (mut feed, mut analysis) = Feed::open(Source::open(&args.capture.path()?)?)?;
        let mut printer = Printer {
            filter,
            format: args.format,
            payloads: Payloads::new(&feed.source),
        };
        loop {
            let printed = analysis.session.events.len();
            let progress = feed.step(&mut analysis, 64 << 20)?;
            if analysis.session.events.len() > printed {
                let report = analysis.report();
                printer.print(
                    out,
                    &analysis.session,
                    &report,
                    printed..analysis.session.events.len(),
                )?;
                out.flush()?;
            }
            match progress {
                Progress::Behind => {}
                Progress::Waiting => std::thread::sleep(Duration::from_millis(40)),
                Progress::Ended => break,
            }
        }
        mention_damage(&analysis.session);
        Ok(())
    })
}

impl Printer {
    fn print(
        &mut self,
        out: &mut impl Write,
        session: &Session,
        report: &Report,
        events: Range<usize>,
    ) -> Result<()> {
        for id in events.start as EventId..events.end as EventId {
            let mut payload = None;
            let found = |pattern: &regex::bytes::Regex| {
                let payload = payload
                    .get_or_insert_with(|| self.payloads.read(session.event(id).place, usize::MAX));
                Some(
                    payload
                        .as_ref()
                        .is_ok_and(|payload| pattern.is_match(payload)),
                )
            };
            match (self.filter.matches(session, report, id, found), self.format) {
                (Some(true), Format::Text) => {
                    events::write_text(out, session, report, id, &mut self.payloads)?
                }
                (Some(true), Format::Json) => {
                    events::write_json(out, session, report, id, &mut self.payloads)?
                }
                _ => {}
            }
        }
        Ok(())
    }
}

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
