//! The hosts' configs, and changing whether and how one of their servers is recorded.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::hosts::{self, Config, Edit, Found, ShimOptions};

/// Whether a server is to be recorded.
pub enum Recording {
    /// Tapline stands in front of it, with these options.
    On(ShimOptions),
    /// The host starts it directly.
    Off,
}

/// What a switch did to a config.
pub enum Switched {
    /// It was like that already.
    Unchanged,
    /// It was saved.
    Changed {
        /// The name of the host that must be restarted.
        host: String,
        /// Where the old config is kept.
        backup: PathBuf,
        /// The lines that changed.
        diff: Vec<String>,
    },
}

/// One config file, with what has been found out about its servers.
pub struct HostConfig {
    /// The file, and its contents or why they cannot be read.
    pub found: Found,
    /// For each server, its program if that cannot be found.
    missing_programs: Vec<Option<String>>,
}

impl HostConfig {
    /// Looks for each server's program, which may be slow.
    pub fn new(found: Found) -> Self {
        Self {
            missing_programs: missing_programs(&found),
            found,
        }
    }

    /// The program of the server with this index, if it cannot be found.
    pub fn missing_program(&self, server: usize) -> Option<&str> {
        self.missing_programs.get(server)?.as_deref()
    }

    /// Edits the entry of the server with this index, keeps a backup in `home`, and reads the file
    /// again.
    pub fn switch(&mut self, server: usize, recording: Recording, home: &Path) -> Result<Switched> {
        let Ok(config) = &self.found.config else {
            return Ok(Switched::Unchanged);
        };
        // No `?`: the file is read again even if the edit has failed.
        let outcome = edit_server(config, server, recording, home);
        self.found.config = Config::read(&self.found.path, config.host, config.project.clone());
        // Another program may have added or removed servers.
        self.missing_programs = missing_programs(&self.found);
        outcome
    }
}

fn missing_programs(found: &Found) -> Vec<Option<String>> {
    let Ok(config) = &found.config else {
        return Vec::new();
    };
    let servers = config.servers.iter();
    servers
        .map(|server| hosts::missing_program(config, server).map(String::from))
        .collect()
}

fn edit_server(
    config: &Config,
    server: usize,
    recording: Recording,
    home: &Path,
) -> Result<Switched> {
    let shim = match recording {
        Recording::On(options) => Some(options.shim()?),
        Recording::Off => None,
    };
    let mut edit = Edit::of(config);
    edit.set(server, shim.as_ref())?;
    if let Some(shim) = &shim {
        shim.file.provide()?;
    }
    let Some(backup) = edit.save(home)? else {
        return Ok(Switched::Unchanged);
    };
    Ok(Switched::Changed {
        host: config.host_title().to_string(),
        backup,
        diff: edit.diff(),
    })
}
