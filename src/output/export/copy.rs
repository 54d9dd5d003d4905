//! The copy of a capture from which an export is written: cut down, masked, and judged anew.

use std::collections::BTreeSet;
use std::io::BufWriter;

use anyhow::{Result, ensure};
use lazy_regex::regex;

use super::{Masking, excerpt, redacted};
use crate::analysis::filter::Filter;
use crate::analysis::session::EventId;
use crate::analysis::{Loaded, matches};
use crate::capture::{Header, Payloads, Source};
use crate::redact::{Home, Masked, Redactor};

/// Which events of a capture are exported.
#[derive(Clone, Default)]
pub enum Scope {
    /// All of them.
    #[default]
    Whole,
    /// Those that match, of which there must be some.
    Matching(Filter),
    /// Those with these numbers.
    Events(Vec<EventId>),
}

/// What is kept out of an export.
pub struct Privacy {
    /// Finds the secrets.
    pub redactor: Redactor,
    /// Whether the home folder's name and the `PATH` stay in.
    pub keeps_paths: bool,
}

/// All that an export will hold.
pub struct Copy {
    /// The copy, as a capture of its own.
    pub loaded: Loaded,
    /// How many bytes of its file that is. A live capture grows after it has been looked at.
    pub(super) size: u64,
    /// What was done about secrets.
    pub masking: Masking,
    /// The secrets that were masked.
    pub masked: Vec<Masked>,
}

impl Privacy {
    /// Learns the secrets of a capture, so that they are masked in the copy of another too.
    pub fn learn_from(&mut self, source: &Source) -> Result<()> {
        redacted::learn(source, source.size(), &mut self.redactor)
    }
}

impl Copy {
    /// Copies `scope` of a capture. With no `privacy`, the secrets stay in.
    pub fn of(source: Source, scope: &Scope, mut privacy: Option<&mut Privacy>) -> Result<Self> {
        // A live capture grows, and no more of it may be copied than has been judged.
        let mut live_size = source.is_live().then(|| source.size());
        let mut original = Loaded::read(source)?;
        if let Some(wanted) = scope.events(&original)? {
            // A secret may stand bare in the excerpt, and under its key only in the rest.
            if let Some(privacy) = &mut privacy {
                privacy.learn_from(&original.source)?;
            }
            original = Loaded::read(excerpt::make(&original, &wanted)?)?;
            live_size = None;
        }
        match privacy {
            Some(privacy) => Self::redacted(original, live_size, privacy),
            None => Ok(Self {
                size: live_size.unwrap_or(original.source.size()),
                loaded: original,
                masking: Masking::Off,
                masked: Vec::new(),
            }),
        }
    }

    fn redacted(
        mut original: Loaded,
        live_size: Option<u64>,
        privacy: &mut Privacy,
    ) -> Result<Self> {
        let redactor = &mut privacy.redactor;
        if !privacy.keeps_paths {
            redactor.homes = leave_out_paths(&mut original.session.header);
        }
        let (source, count) = copy_redacted(&original, live_size, redactor)?;
        let broken_in_original = rules_broken(&original);
        // Two sessions would take twice the memory.
        drop(original);

        let loaded = Loaded::read(source)?;
        // The copy of a live capture is judged as one that has ended, so its findings differ anyway.
        let masking = if live_size.is_none() && rules_broken(&loaded) != broken_in_original {
            Masking::ChangedFindings(count)
        } else {
            Masking::Done(count)
        };
        Ok(Self {
            size: loaded.source.size(),
            loaded,
            masking,
            masked: redactor.ledger.take().unwrap_or_default().masked,
        })
    }
}

impl Scope {
    /// The events that are asked for, or `None` for all.
    fn events(&self, original: &Loaded) -> Result<Option<Vec<EventId>>> {
        let filter = match self {
            Self::Whole => return Ok(None),
            Self::Matching(filter) if filter.is_empty() => return Ok(None),
            Self::Events(events) => return Ok(Some(events.clone())),
            Self::Matching(filter) => filter,
        };
        let Loaded {
            session, report, ..
        } = original;
        let mut payloads = Payloads::new(&original.source);
        let all = 0..session.events.len() as EventId;
        let events: Vec<EventId> = all
            .filter(|&event| matches(filter, session, report, event, &mut payloads))
            .collect();
        ensure!(
            !events.is_empty(),
            "no event matches. The filter means: {}",
            filter.meaning()
        );
        Ok(Some(events))
    }
}

/// The capture with its secrets masked. One that is still being recorded is judged as such.
pub fn load_redacted(source: Source, mut redactor: Redactor) -> Result<Loaded> {
    let is_live = source.is_live();
    let live_size = is_live.then(|| source.size());
    let (mut copy, _) = copy_redacted(&Loaded::read(source)?, live_size, &mut redactor)?;
    copy.stands_for_live = is_live;
    Loaded::read(copy)
}

/// A temporary file, and how many secrets are masked in it.
fn copy_redacted(
    original: &Loaded,
    live_size: Option<u64>,
    redactor: &mut Redactor,
) -> Result<(Source, usize)> {
    let mut file = BufWriter::new(tempfile::tempfile()?);
    let count = redacted::write(original, live_size, redactor, &mut file)?;
    let source = Source::of_file(&original.source.path, file.into_inner()?);
    Ok((source, count))
}

/// Takes the `PATH` and the user's name out of a header. Returns the home folders that it masked:
/// this user's, and any that the header shows, since the capture may be somebody else's.
fn leave_out_paths(header: &mut Header) -> Vec<Home> {
    let own = std::env::home_dir().map(|home| home.display().to_string());
    let mut folders = BTreeSet::from_iter(own);
    let usual_home = regex!(r"(?i)(?:^|[:;=])([/\\](?:home|Users)[/\\][^/\\:;*]+)");
    let path = header.path.take();
    for text in header.command.iter().chain(&header.cwd).chain(&path) {
        folders.extend(usual_home.captures_iter(text).map(|it| it[1].to_owned()));
    }
    let homes: Vec<Home> = folders.iter().filter_map(|it| Home::at(it)).collect();
    // Here and not by the redactor, which would mark the command as one that cannot be run.
    for text in header.command.iter_mut().chain(&mut header.cwd) {
        for home in &homes {
            *text = home.masked(text);
        }
    }
    homes
}

fn rules_broken(loaded: &Loaded) -> BTreeSet<&'static str> {
    let faults = loaded.report.faults();
    faults.map(|finding| finding.rule.id).collect()
}
