//! Finds the config files on this machine, and says whose a file is.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::folders::{Candidate, Folders};
use super::{Config, HOSTS, Host};

/// A config file that exists, whether or not it can be read.
pub struct Found {
    /// The host that reads it.
    pub host: &'static Host,
    /// Where the host looks for it.
    pub path: PathBuf,
    /// Its content, or why it cannot be read.
    pub config: Result<Config>,
}

/// The configs of this user and of the project that the current folder is in.
pub fn find() -> Vec<Found> {
    find_of(None)
}

/// Those of the host with this id, or of all hosts. A file that several hosts read, such as
/// `.mcp.json`, is given once, for the first of them.
pub(super) fn find_of(host: Option<&str>) -> Vec<Found> {
    find_from(host, None)
}

/// The same, with the project that `folder` is in, if that is not the current one.
pub(super) fn find_from(host: Option<&str>, folder: Option<&Path>) -> Vec<Found> {
    let mut folders = Folders::here();
    if let Some(folder) = folder {
        folders.current = folder.to_owned();
    }
    let mut found = Vec::new();
    let mut real_paths = HashSet::new();
    for candidate in folders.candidates() {
        let is_of_other_host = host.is_some_and(|id| id != candidate.host.id);
        if is_of_other_host || !candidate.path.is_file() {
            continue;
        }
        // Two paths lead to one file through a link, or when the project's folder is the home.
        let real_path = candidate.path.canonicalize();
        let is_new = real_paths.insert(real_path.unwrap_or_else(|_| candidate.path.clone()));
        if is_new {
            found.push(Found {
                host: candidate.host,
                config: Config::read(&candidate.path, Some(candidate.host), candidate.project),
                path: candidate.path,
            });
        }
    }
    found
}

/// Reads a config that the user has named. Its path may tell its host and its project.
pub(super) fn read_named(file: &Path) -> Result<Config> {
    match as_known_config(&std::path::absolute(file)?) {
        Some(known) => Config::read(file, Some(known.host), known.project),
        None => Config::read(file, None, None),
    }
}

/// The host and the project of the config at this absolute path. It is either one that a host would
/// read from here, or one in another project, such as `/srv/shop/.cursor/mcp.json`.
fn as_known_config(path: &Path) -> Option<Candidate> {
    for candidate in Folders::here().candidates() {
        if candidate.path == path {
            return Some(candidate);
        }
    }
    let mut hosts = HOSTS.iter();
    hosts.find_map(|host| Candidate::in_project(host, path))
}
