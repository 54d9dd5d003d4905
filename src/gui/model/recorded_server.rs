//! The server of a capture, to be started again. A capture holds no variable's value, so those
//! come from the host's entry, or from the person.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::Repaint;
use super::calling::choice;
use super::task::Task;
use crate::base::files;
use crate::capture::{Header, store};
use crate::hosts::{self, RecordedEntry, Target};
use crate::live::client::replay;
use crate::protocol::url::add_header;

/// Nothing that the capture names is run or looked at before the person agrees.
pub struct RecordedServer {
    /// How the server was started or reached.
    pub header: Header,
    /// The names and values of more variables or, over HTTP, of more headers.
    pub additions: Vec<(String, String)>,
    entry: Task<Option<RecordedEntry>>,
    /// The folder that it ran in, if it was recorded here and so can be believed.
    own_folder: Option<PathBuf>,
}

impl RecordedServer {
    /// Starts to look for the entry of the server that is recorded in `capture`.
    pub fn new(window: &impl Repaint, header: &Header, capture: &Path, home: &Path) -> Self {
        let is_own = store::holds(home, capture) && header.imported.is_none();
        let folder = header.cwd.as_ref().map(PathBuf::from);
        let own_folder = folder.filter(|it| is_own && !header.exported && files::is_local(it));
        let wanted = header.clone();
        let project = own_folder.clone();
        let entry = Task::spawn(window, move || hosts::entry_of(&wanted, project.as_deref()));
        Self {
            header: header.clone(),
            additions: Vec::new(),
            entry: entry.wait_briefly(),
            own_folder,
        }
    }

    /// Whether the configs are still being read.
    pub fn is_looking(&mut self) -> bool {
        self.entry.result().is_none()
    }

    /// The entry that has its name and its command, if one has been found.
    pub fn entry(&mut self) -> Option<&RecordedEntry> {
        self.entry.result()?.as_ref()
    }

    /// The server, for showing only.
    pub fn unchecked_target(&mut self) -> Result<Target> {
        let target = self
            .configured()
            .map_or_else(|| unchecked_target(&self.header), Ok)?;
        self.with_additions(target)
    }

    /// The server, once the person has agreed.
    pub fn target(&mut self) -> Result<Target> {
        let target = self
            .configured()
            .map_or_else(|| replay::recorded_target(&self.header), Ok)?;
        self.with_additions(target)
    }

    /// The flags that name its entry on a command line, where they keep its secrets out.
    pub fn entry_words(&mut self) -> Option<Vec<String>> {
        let name = self.header.name.clone()?;
        Some(choice::entry_words(&name, &self.entry()?.config))
    }

    /// A server with what the person has added.
    pub fn with_additions(&self, mut target: Target) -> Result<Target> {
        for (name, value) in &self.additions {
            let name = name.trim();
            if name.is_empty() {
                continue;
            }
            match &mut target {
                Target::Url { headers, .. } => add_header(headers, name, value.trim())?,
                Target::Command { variables, .. } => {
                    ensure!(
                        !name.contains('='),
                        "put a variable's value into the field beside its name"
                    );
                    variables.insert(name.into(), value.into());
                }
            }
        }
        Ok(target)
    }

    fn configured(&mut self) -> Option<Target> {
        let mut target = self.entry()?.imitation.target.clone();
        if let Target::Command {
            cwd: cwd @ None, ..
        } = &mut target
        {
            cwd.clone_from(&self.own_folder);
        }
        Some(target)
    }
}

/// The recorded server, for showing only. `replay::recorded_target` checks that the folder exists,
/// and a path that a capture names must not be touched until the person agrees to run. So the
/// folder is kept from it, and put back afterwards.
pub fn unchecked_target(header: &Header) -> Result<Target> {
    let without_folder = Header {
        cwd: None,
        ..header.clone()
    };
    let mut target = replay::recorded_target(&without_folder)?;
    if let Target::Command { cwd, .. } = &mut target {
        *cwd = header
            .cwd
            .as_ref()
            .map(|it| replay::with_own_home(header, it).into());
    }
    Ok(target)
}
