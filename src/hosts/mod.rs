//! Hosts' config files: where they are, which servers they hold, and how the shim goes in and out.

mod config;
mod edit;
mod known;
mod launch;
mod target;
mod tree;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
pub use config::{Config, Server};
pub use edit::{Edit, Shim};
pub use known::{HOSTS, Host};
pub use launch::{missing_program, target};
pub use target::Target;

/// A config file that exists, whether or not it can be read.
pub struct Found {
    pub host: &'static Host,
    pub path: PathBuf,
    pub config: Result<Config>,
}

pub fn host_ids() -> clap::builder::PossibleValuesParser {
    HOSTS.iter().map(|host| host.id).into()
}

/// The configs of this user and of the project that the current folder is in.
pub fn find() -> Vec<Found> {
    let mut found: Vec<Found> = Vec::new();
    for (host, path, project) in known::candidates(&known::Places::here()) {
        let is_seen = |other: &Found| other.path.canonicalize().ok() == path.canonicalize().ok();
        if path.is_file() && !found.iter().any(is_seen) {
            found.push(Found {
                host,
                config: Config::read(&path, Some(host), project),
                path,
            });
        }
    }
    found
}

/// The configs that `--host` and `--config` leave. One that cannot be read is an error only if no other can.
pub fn chosen(
    host: Option<&str>,
    file: Option<&Path>,
) -> Result<(Vec<Config>, Vec<anyhow::Error>)> {
    if let Some(file) = file {
        let (host, project) = known::owner_of(&std::path::absolute(file)?);
        let config = Config::read(file, host, project)?;
        ensure!(
            !config.servers.is_empty(),
            "found no servers in {}",
            file.display()
        );
        return Ok((vec![config], Vec::new()));
    }
    let (mut configs, mut errors) = (Vec::new(), Vec::new());
    for found in find()
        .into_iter()
        .filter(|found| host.is_none_or(|id| found.host.id == id))
    {
        found
            .config
            .map_or_else(|error| errors.push(error), |config| configs.push(config));
    }
    if configs.is_empty() && !errors.is_empty() {
        return Err(errors.remove(0));
    }
    ensure!(
        !configs.is_empty(),
        "found no config of {}: name the file with --config",
        host.unwrap_or("any host")
    );
    Ok((configs, errors))
}
