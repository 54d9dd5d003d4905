//! The copies that an export will write. They are made first, so that the person can look at the
//! very bytes that are then saved.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, ensure};
use lazy_regex::regex;

use super::captures::{Captures, EventRef};
use super::filter::TableFilter;
use super::outline::{Builder, Outline, Style, Subject};
use crate::analysis::Loaded;
use crate::analysis::session::{EventId, Kind, Stage};
use crate::base::text;
use crate::capture::Source;
use crate::output::events;
use crate::output::export::{self, Copy, Format, Masking, Privacy, Scope};
use crate::protocol::json::Json;
use crate::redact::{Custom, Redactor};

/// How many events of each copy are shown before it is saved.
const MOST_PREVIEWED_EVENTS: usize = 1000;

/// How much of the open captures is exported.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// The selected call or line.
    Selection,
    /// What passes the filter.
    Filter,
    /// Everything.
    All,
}

/// One open capture, as it stood when the person asked to export.
struct Offered {
    source: Source,
    title: String,
    selected: Vec<EventId>,
    /// Empty if there is no filter.
    passing: Vec<EventId>,
}

/// What there is to choose from.
pub struct Offer {
    captures: Vec<Offered>,
    /// Each extent that has something in it, the narrowest first, with its description.
    pub extents: Vec<(Extent, String)>,
}

/// What the person has chosen.
#[derive(Clone, PartialEq)]
pub struct Choices {
    /// Which events.
    pub extent: Extent,
    /// Whether secrets are masked.
    pub masks_secrets: bool,
    /// Whether the home folder's name and the `PATH` stay in.
    pub keeps_paths: bool,
    /// More keys whose values are secret, with commas or spaces between them.
    pub keys: String,
}

/// The copies, ready to be saved.
pub struct Prepared {
    /// Each with the name of its server.
    copies: Mutex<Vec<(String, Copy)>>,
    /// A line for each secret that is masked.
    pub masked: Vec<String>,
    /// What has to be known of the masking, in a sentence.
    pub masking: String,
    /// What the copies hold.
    pub preview: Arc<Outline>,
    /// The names of their servers.
    pub titles: Vec<String>,
}

impl Offer {
    /// `selection` has the number of lines that are folded under it.
    pub fn new(
        captures: &Captures,
        filter: &TableFilter,
        selection: Option<(EventRef, u32)>,
    ) -> Self {
        let matcher = filter.matcher();
        let mut offered = Vec::new();
        for capture in captures.iter() {
            let count = if filter.narrows() {
                capture.session.events.len()
            } else {
                0
            };
            let own = selection
                .iter()
                .filter(|(at, _)| at.capture == capture.index);
            offered.push(Offered {
                source: capture.source.clone(),
                title: capture.title(),
                selected: own
                    .flat_map(|(at, folded)| at.event..=at.event + folded)
                    .collect(),
                passing: (0..count as EventId)
                    .filter(|&it| matcher.passes(capture, it))
                    .collect(),
            });
        }

        let mut extents = Vec::new();
        if let Some((at, _)) = selection {
            let title = events::title(captures.of(at).session, captures.event(at));
            let words = format!(
                "The selection: {} (event {})",
                text::clip(title, 60),
                at.event + 1
            );
            extents.push((Extent::Selection, words));
        }
        let passing: usize = offered.iter().map(|it| it.passing.len()).sum();
        if passing > 0 {
            extents.push((
                Extent::Filter,
                format!("What the filter shows: {}", text::counted(passing, "event")),
            ));
        }
        extents.push((Extent::All, "Everything".to_owned()));
        Self {
            captures: offered,
            extents,
        }
    }

    /// A name for the file, without its extension.
    pub fn stem(&self) -> String {
        match &self.captures[..] {
            [only] => format!(
                "{}-shared",
                only.source.path.file_stem().unwrap_or_default().display()
            ),
            _ => "tapline-shared".to_owned(),
        }
    }

    /// Makes the copies, with the redaction rules in `home`. It may take long.
    pub fn prepare(&self, choices: &Choices, home: &Path) -> Result<Prepared> {
        let mut privacy = choices.privacy(home)?;
        if let Some(privacy) = &mut privacy
            && self.captures.len() > 1
        {
            // One server's answer may hold a token that is sent to another under no telling key.
            for capture in &self.captures {
                privacy.learn_from(&capture.source)?;
            }
        }
        let mut copies = Vec::new();
        for capture in &self.captures {
            let scope = match choices.extent {
                Extent::Selection => Scope::Events(capture.selected.clone()),
                Extent::Filter => Scope::Events(capture.passing.clone()),
                Extent::All => Scope::Whole,
            };
            if !matches!(&scope, Scope::Events(events) if events.is_empty()) {
                let copy = Copy::of(capture.source.clone(), &scope, privacy.as_mut())?;
                copies.push((capture.title.clone(), copy));
            }
        }
        Prepared::new(copies)
    }
}

impl Choices {
    fn privacy(&self, home: &Path) -> Result<Option<Privacy>> {
        if !self.masks_secrets {
            return Ok(None);
        }
        let keys = self.keys.split([',', ' ']).filter(|key| !key.is_empty());
        let custom = Custom {
            keys: keys.map(String::from).collect(),
            ..Custom::default()
        };
        let redactor = Redactor::load(Some(home), custom)?;
        Ok(Some(Privacy {
            redactor,
            keeps_paths: self.keeps_paths,
        }))
    }
}

impl Prepared {
    fn new(copies: Vec<(String, Copy)>) -> Result<Self> {
        let mut preview = Builder::default();
        let mut masked = Vec::new();
        for (title, copy) in &copies {
            add_preview(&mut preview, title, &copy.loaded)?;
            let whose = if copies.len() > 1 {
                format!("{title}, ")
            } else {
                String::new()
            };
            masked.extend(
                copy.masked
                    .iter()
                    .map(|it| format!("{whose}{}", it.describe())),
            );
        }
        let maskings = copies.iter().map(|(_, copy)| copy.masking);
        Ok(Self {
            masking: export::describe_masking(maskings.reduce(together).unwrap_or(Masking::Off)),
            masked,
            preview: Arc::new(preview.finish()),
            titles: copies.iter().map(|(title, _)| title.clone()).collect(),
            copies: Mutex::new(copies),
        })
    }

    /// The file of each copy. A capture holds one server, so several get a file each.
    pub fn files(&self, chosen: &Path) -> Vec<PathBuf> {
        if self.titles.len() == 1 {
            return vec![chosen.to_owned()];
        }
        let stem = chosen.file_stem().unwrap_or_default().display();
        let ending = chosen.extension().map(|it| format!(".{}", it.display()));
        let name_of = |(number, title): (usize, &String)| {
            let server = regex!(r"[^\w-]+").replace_all(title, "_");
            chosen.with_file_name(format!(
                "{stem}-{number}-{server}{}",
                ending.as_deref().unwrap_or("")
            ))
        };
        (1..).zip(&self.titles).map(name_of).collect()
    }

    /// Writes the files, and returns a sentence that names them.
    pub fn save(&self, format: Format, chosen: &Path) -> Result<String> {
        ensure!(
            !chosen.is_dir(),
            "that is a folder: add a name for the file"
        );
        let copies = self.copies.lock().unwrap_or_else(PoisonError::into_inner);
        let mut names = Vec::new();
        for ((_, copy), file) in copies.iter().zip(self.files(chosen)) {
            export::save(copy, format, &file)?;
            names.push(file.display().to_string());
        }
        Ok(format!("Saved {}. {}", names.join(", "), self.masking))
    }
}

fn together(first: Masking, second: Masking) -> Masking {
    use Masking::{ChangedFindings, Done, Off};
    match (first, second) {
        (Off, _) | (_, Off) => Off,
        (Done(a), Done(b)) => Done(a + b),
        (Done(a) | ChangedFindings(a), Done(b) | ChangedFindings(b)) => ChangedFindings(a + b),
    }
}

/// The header and the handshake start closed, so that the calls are in sight.
fn add_preview(builder: &mut Builder, title: &str, copy: &Loaded) -> Result<()> {
    let session = &copy.session;
    let mut messages = copy.messages();
    builder.lines(&format!("{title}: how it was started"), Style::Strong);
    if let Some(header) = Json::parse(serde_json::to_string(&session.header)?) {
        builder.under(true, |builder| builder.document(&Arc::new(header)));
    }
    for (id, event) in (0..).zip(&session.events).take(MOST_PREVIEWED_EVENTS) {
        let words = format!("{} {}", events::arrow(event), events::title(session, event));
        builder.line(Subject::None);
        match messages.json(id) {
            Some(json) if event.is_message() => {
                builder.write(&words, Style::Strong);
                builder.under(event.stage == Stage::Handshake, |it| {
                    it.rendered(&Arc::new(json))
                });
            }
            _ => {
                builder.write(&format!("{words} "), Style::Faint);
                if event.kind != Kind::Process {
                    builder.write(
                        text::uncoloured(&messages.text(id)?).trim_end(),
                        Style::Plain,
                    );
                }
            }
        }
    }
    if let Some(more @ 1..) = session.events.len().checked_sub(MOST_PREVIEWED_EVENTS) {
        let more = text::counted(more, "more event");
        builder.lines(
            &format!("… and {more}. Open the saved file to read them."),
            Style::Problem,
        );
    }
    Ok(())
}
