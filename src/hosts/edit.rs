//! Puts the shim in and takes it out by changing as few bytes as possible, so that one undoes the other exactly.

use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::tree::{Item, Syntax};
use super::{Config, Server};
use crate::base::{files, platform, text};
use crate::capture::store;
use crate::protocol::json::splice;
use crate::redact::Redactor;

/// The words that put Tapline in front of a server.
pub struct Shim {
    program: String,
    modes: Vec<String>,
    home: Option<String>,
}

impl Shim {
    /// This program, with the flags of these modes.
    pub fn this(modes: [(&str, bool); 3]) -> Result<Self> {
        let as_text = |path: PathBuf| {
            std::path::absolute(path)?
                .into_os_string()
                .into_string()
                .ok()
                .context("a config cannot hold a path that is not UTF-8")
        };
        Ok(Self {
            program: as_text(std::env::current_exe()?)?,
            modes: modes
                .iter()
                .filter(|(_, is_on)| *is_on)
                .map(|(mode, _)| format!("--{mode}"))
                .collect(),
            // Hosts strip the variable.
            home: store::chosen_home().map(as_text).transpose()?,
        })
    }

    /// The options that an entry already has, which may keep secrets out of its captures, and what they lack.
    fn options(&self, name: &str, mut options: Vec<String>) -> Vec<String> {
        for (flag, value) in [("--name", Some(name)), ("--home", self.home.as_deref())] {
            match value.filter(|_| !options.iter().any(|option| option.starts_with(flag))) {
                Some(value) if value.starts_with('-') => options.push(format!("{flag}={value}")),
                Some(value) => options.extend([flag, value].map(String::from)),
                None => {}
            }
        }
        options.extend(
            self.modes
                .iter()
                .filter(|mode| !options.contains(mode))
                .cloned()
                .collect::<Vec<_>>(),
        );
        options
    }
}

/// A config as it was read, and as it is to be.
pub struct Edit<'a> {
    before: Config,
    after: Config,
    /// What was asked for, to be done again if the file has changed by the time it is saved.
    wanted: Vec<(ServerKey, Option<&'a Shim>)>,
}

/// Finds a server again after others were added or removed.
struct ServerKey {
    name: String,
    project: Option<String>,
    /// How many servers of that name and project stand before it.
    namesakes: usize,
}

impl ServerKey {
    fn of(config: &Config, index: usize) -> Self {
        let server = &config.servers[index];
        let mut key = Self {
            name: server.name.clone(),
            project: server.project.clone(),
            namesakes: 0,
        };
        key.namesakes = config.servers[..index]
            .iter()
            .filter(|earlier| key.fits(earlier))
            .count();
        key
    }

    fn fits(&self, server: &Server) -> bool {
        server.name == self.name && server.project == self.project
    }

    fn index_in(&self, config: &Config) -> Result<usize> {
        let mut fitting =
            (0..config.servers.len()).filter(|&index| self.fits(&config.servers[index]));
        fitting.nth(self.namesakes).with_context(|| {
            format!(
                "{} is no longer in {}, so nothing was changed",
                text::quote(&self.name),
                config.path.display()
            )
        })
    }
}

type Splices = Vec<(Range<usize>, String)>;

impl<'a> Edit<'a> {
    /// An edit that changes nothing yet.
    pub fn of(config: &Config) -> Self {
        Self {
            before: config.clone(),
            after: config.clone(),
            wanted: Vec::new(),
        }
    }

    fn apply(&mut self, splices: Splices) -> Result<()> {
        let text = String::from_utf8(splice(self.after.text.as_bytes(), splices))?;
        self.after = self
            .after
            .with_text(text)
            .context("this entry is laid out in a way that cannot be edited safely")?;
        Ok(())
    }

    /// Gives the config's `index`th server this shim, or none. After an error the edit is as it was.
    pub fn set(&mut self, index: usize, shim: Option<&'a Shim>) -> Result<()> {
        let earlier = self.after.clone();
        let outcome = match shim {
            Some(shim) => self.attach(index, shim),
            None => self.detach(index),
        };
        match outcome {
            Ok(()) => self.wanted.push((ServerKey::of(&earlier, index), shim)),
            Err(_) => self.after = earlier,
        }
        outcome
    }

    /// The same changes, made to what the file holds now.
    fn redone_on(&self, bytes: &[u8]) -> Result<Self> {
        let mut edit = Self::of(&self.before.with_bytes(bytes)?);
        for (server, shim) in &self.wanted {
            edit.set(server.index_in(&edit.after)?, *shim)?;
        }
        Ok(edit)
    }

    fn attach(&mut self, index: usize, shim: &Shim) -> Result<()> {
        let server = &self.after.servers[index];
        let present = server
            .shim_words()
            .and_then(|count| server.words.get(2..count - 1))
            .unwrap_or_default()
            .to_vec();
        let has_modes = shim.modes.iter().all(|mode| present.contains(mode));
        if server.shim_words().is_some() && has_modes && which::which(&server.words[0]).is_ok() {
            return Ok(());
        }
        self.detach(index)?;
        let (server, text) = (&self.after.servers[index], &self.after.text);
        let name = text::quote(&server.name);
        let Some(command) = server.command() else {
            bail!(server.why_no_command())
        };
        let program = &server.words[0];
        let is_whole_line = server.words.len() == 1
            && program
                .split(['/', '\\'])
                .next()
                .is_some_and(|start| start.contains(' ') && !start.contains("${"));
        ensure!(
            !is_whole_line,
            "the command of {name} has its arguments in it: move them to \"args\" first"
        );

        let quoted = |word: &str| Value::from(word).to_string();
        let mut words: Vec<String> = ["wrap".to_owned()]
            .iter()
            .chain(&shim.options(&server.name, present))
            .map(|word| quoted(word))
            .collect();
        words.extend([quoted("--"), text[command.span.clone()].to_owned()]);
        let insert = |at: usize, new: String| (at..at, new);
        let arguments = match server.launch.get("args").map(|list| (list, list.list())) {
            Some((_, Some([first, ..]))) => {
                let separator = format!(
                    ",{}",
                    line_break_before(text, first.span.start).unwrap_or(" ")
                );
                insert(first.span.start, words.join(&separator) + &separator)
            }
            // The space tells `detach` that the list was there before.
            Some((list, Some([]))) => insert(list.span.start + 1, words.join(", ") + " "),
            Some((_, None)) => bail!("the \"args\" of {name} are not a list"),
            None => {
                let (at, lead) = self.place_for_arguments(server, command);
                insert(at, format!("{lead}[{}]", words.join(", ")))
            }
        };
        self.apply(vec![
            (command.span.clone(), quoted(&shim.program)),
            arguments,
        ])
    }

    /// Where a new `args` goes, and all that stands before its bracket.
    fn place_for_arguments(&self, server: &Server, command: &Item) -> (usize, String) {
        let (text, end) = (&self.after.text, command.span.end);
        if self.after.syntax == Syntax::Json {
            return (
                end,
                format!(
                    ",{}\"args\": ",
                    line_break_before(text, command.key_at).unwrap_or(" ")
                ),
            );
        }
        if text[server.launch.span.clone()].starts_with('{') {
            return (end, ", args = ".to_owned());
        }
        // The indentation, and the start of a dotted key.
        let lead = text[..command.key_at].rsplit('\n').next().unwrap_or("");
        let line_end = text[end..]
            .find(['\r', '\n'])
            .map_or(text.len(), |found| end + found);
        (
            line_end,
            format!(
                "{}{lead}args = ",
                if text.contains("\r\n") { "\r\n" } else { "\n" }
            ),
        )
    }

    fn detach(&mut self, index: usize) -> Result<()> {
        let (server, text) = (&self.after.servers[index], &self.after.text);
        let (Some(count), Some(command), Some(list)) = (
            server.shim_words(),
            server.command(),
            server.launch.get("args"),
        ) else {
            return Ok(());
        };
        let arguments = server.arguments();
        let (first, original) = (arguments[0].span.start, arguments[count - 1].span.clone());
        let (at, lead) = self.place_for_arguments(server, command);
        let rest = &text[original.end..list.span.end];
        let removed = match arguments.get(count) {
            Some(next) => first..next.span.start,
            None if rest == "]" && text.get(at..list.span.start) == Some(&lead) => {
                at..list.span.end
            }
            None => {
                first
                    ..original.end
                        + rest
                            .find(|c| c != ' ' && c != ',')
                            .map_or(0, |length| length.min(1))
            }
        };
        self.apply(vec![
            (command.span.clone(), text[original].to_owned()),
            (removed, String::new()),
        ])
    }

    pub fn changes_anything(&self) -> bool {
        self.before.text != self.after.text
    }

    /// A unified diff that is safe to print, with secrets masked.
    pub fn diff(&self) -> Vec<String> {
        let mut redactor = Redactor::default();
        let [before, after] = [&self.before.text, &self.after.text].map(|text| {
            let mut text = text.clone();
            redactor.mask_text(&mut text);
            text
        });
        let diff = similar::TextDiff::from_lines(&before, &after)
            .unified_diff()
            .context_radius(1)
            .to_string();
        diff.lines()
            .map(|line| text::clip(line.replace('\t', "    "), 2000))
            .collect()
    }

    /// Makes the changes to the file as it is now, and becomes the edit that was made. Returns the path of the backup,
    /// or `None` if the file needed no change.
    pub fn save(&mut self, home: &Path) -> Result<Option<PathBuf>> {
        let path = self.before.path.clone();
        let mut backup = None;
        files::update(&path, |current| {
            // An earlier attempt that came to nothing needs no backup.
            if let Some(needless) = backup.take() {
                _ = std::fs::remove_file(needless);
            }
            if current != self.before.bytes() {
                *self = self.redone_on(current)?;
            }
            if !self.changes_anything() {
                return Ok(None);
            }
            backup = Some(
                back_up(home, &path, current)
                    .context("cannot make a backup, so nothing was changed")?,
            );
            Ok(Some(self.after.bytes()))
        })?;
        Ok(backup)
    }
}

/// Not beside the config: it holds secrets, and a project's folder gets committed.
fn back_up(home: &Path, path: &Path, bytes: &[u8]) -> Result<PathBuf> {
    let folder = home.join("backups");
    platform::create_private_folder(&folder)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let prefix = format!(
        "{}.{}-",
        name.trim_start_matches('.'),
        chrono::Utc::now().format("%Y%m%d-%H%M%S")
    );
    let mut backup = tempfile::Builder::new()
        .prefix(&prefix)
        .suffix(".bak")
        .tempfile_in(folder)?;
    backup.write_all(bytes)?;
    backup.as_file().sync_all()?;
    Ok(backup.keep()?.1)
}

/// The newline and indentation before `at`, if only they stand before it on its line.
fn line_break_before(text: &str, at: usize) -> Option<&str> {
    let before = text[..at]
        .trim_end_matches([' ', '\t'])
        .strip_suffix('\n')?;
    Some(&text[before.strip_suffix('\r').unwrap_or(before).len()..at])
}
