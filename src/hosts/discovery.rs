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
    let mut found = Vec::new();
    let mut real_paths = HashSet::new();
    for candidate in Folders::here().candidates() {
        if !candidate.path.is_file() {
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
    HOSTS.iter().find_map(|host| in_any_project(host, path))
}

/// `path` as this host's config of some project, if it ends as those do.
fn in_any_project(host: &'static Host, path: &Path) -> Option<Candidate> {
    let from_project = host.project_path?;
    if !path.ends_with(from_project) {
        return None;
    }
    // The project's folder is what is left without that ending.
    let depth = from_project.split('/').count();
    Some(Candidate {
        host,
        path: path.to_owned(),
        project: path.ancestors().nth(depth).map(Path::to_owned),
    })
}
