//! Changes a config in memory, and then saves it without losing what another program wrote since.

mod backup;
mod server_key;
mod splices;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use similar::TextDiff;

use self::server_key::ServerKey;
use self::splices::Splice;
use super::{Config, Shim};
use crate::base::{files, text};
use crate::protocol::json::splice;
use crate::redact::Redactor;

/// How much of each line of a diff is shown, in bytes.
const DIFF_WIDTH: usize = 2000;

/// A config as it was read, and as it is to be.
pub struct Edit<'a> {
    before: Config,
    after: Config,
    /// What was asked for, to be done again if the file has changed by the time it is saved.
    wanted: Vec<(ServerKey, Option<&'a Shim>)>,
}

impl<'a> Edit<'a> {
    /// An edit that changes nothing yet.
    pub fn of(config: &Config) -> Self {
        Self {
            before: config.clone(),
            after: config.clone(),
            wanted: Vec::new(),
        }
    }

    /// The config as it was before the edit.
    pub fn config(&self) -> &Config {
        &self.before
    }

    /// Gives the config's `index`th server this shim, or none. After an error the edit is as it
    /// was.
    pub fn set(&mut self, index: usize, shim: Option<&'a Shim>) -> Result<()> {
        let changed = match shim {
            Some(shim) => attached(&self.after, index, shim)?,
            None => detached(&self.after, index)?,
        };
        self.wanted.push((ServerKey::of(&self.after, index), shim));
        self.after = changed;
        Ok(())
    }

    /// Whether saving would change the file.
    pub fn changes_anything(&self) -> bool {
        self.before.text != self.after.text
    }

    /// A unified diff that is safe to print, with secrets masked.
    pub fn diff(&self) -> Vec<String> {
        let mut before = self.before.text.clone();
        let mut after = self.after.text.clone();
        let mut redactor = Redactor::default();
        redactor.mask_text(&mut before);
        redactor.mask_text(&mut after);
        let diff = TextDiff::from_lines(&before, &after)
            .unified_diff()
            .context_radius(1)
            .to_string();
        diff.lines()
            .map(|line| text::clip(line.replace('\t', "    "), DIFF_WIDTH))
            .collect()
    }

    /// Makes the changes to the file as it is now. If another program has changed it, `self` is
    /// redone on the new content, so that [`Self::diff`] shows what was really saved. Returns the
    /// path of the backup under `home`, or `None` if the file needed no change.
    pub fn save(&mut self, home: &Path) -> Result<Option<PathBuf>> {
        let path = self.before.path.clone();
        let mut backup = None;
        files::update(&path, |current| {
            // An earlier attempt that came to nothing needs no backup.
            if let Some(needless) = backup.take() {
                _ = std::fs::remove_file(needless);
            }
            self.catch_up_with(current)?;
            if !self.changes_anything() {
                return Ok(None);
            }
            backup = Some(backup::make(home, &path, current)?);
            Ok(Some(self.after.bytes()))
        })?;
        Ok(backup)
    }

    /// If the file no longer holds what was read, makes the same changes to its `current` bytes.
    fn catch_up_with(&mut self, current: &[u8]) -> Result<()> {
        if current == self.before.bytes() {
            return Ok(());
        }
        let mut edit = Self::of(&self.before.with_bytes(current)?);
        for (server, shim) in &self.wanted {
            edit.set(server.index_in(&edit.after)?, *shim)?;
        }
        *self = edit;
        Ok(())
    }
}

/// The config with this shim in front of its `index`th server, in place of any other.
fn attached(config: &Config, index: usize, shim: &Shim) -> Result<Config> {
    let server = &config.servers[index];
    if shim.is_already_in(server) {
        return Ok(config.clone());
    }
    let arguments = shim.arguments_for(server);
    let bare = detached(config, index)?;
    let splices = splices::to_attach(&bare, &bare.servers[index], &shim.program, &arguments)?;
    spliced(&bare, splices)
}

/// The config with no shim in front of its `index`th server.
fn detached(config: &Config, index: usize) -> Result<Config> {
    match splices::to_detach(config, &config.servers[index]) {
        Some(splices) => spliced(config, splices),
        None => Ok(config.clone()),
    }
}

/// Applies the splices, and fails unless the result still parses.
fn spliced(config: &Config, splices: Vec<Splice>) -> Result<Config> {
    let text = String::from_utf8(splice(config.text.as_bytes(), splices))?;
    config
        .with_text(text)
        .context("this entry is laid out in a way that cannot be edited safely")
}
