//! Finds the entry from which a recorded server was started. A capture holds no variable's value,
//! so only the entry can give the server its keys again.

use std::ffi::OsString;
use std::path::Path;

use super::{Given, Imitation, Target, discovery, target};
use crate::capture::Header;

/// An entry that has a capture's name and command.
pub struct RecordedEntry {
    /// The server as the entry says it. Nothing of the command comes from the capture.
    pub imitation: Imitation,
    /// The host whose config has the entry.
    pub host: String,
    /// That config's path.
    pub config: std::path::PathBuf,
}

/// The entry of the server in this header, among the user's configs and those of the project in
/// `folder`. With no folder, the project is the present one.
pub fn entry_of(header: &Header, folder: Option<&Path>) -> Option<RecordedEntry> {
    let found = discovery::find_from(None, folder);
    for config in found.iter().filter_map(|found| found.config.as_ref().ok()) {
        let mut named: Vec<_> = config.servers.iter().collect();
        named.retain(|server| header.name.as_ref() == Some(&server.name));
        // One config may have the same server for several projects.
        named.sort_by_key(|server| (server.project != header.cwd, !server.is_attached()));
        let mut imitations = named
            .into_iter()
            .filter_map(|server| target(config, server, &Given::default()).ok());
        if let Some(imitation) = imitations.find(|it| is_recorded(&it.target, header)) {
            return Some(RecordedEntry {
                imitation,
                host: config.host_title().to_string(),
                config: config.path.clone(),
            });
        }
    }
    None
}

/// Whether a target is the recorded server. Where a secret was masked, any word fits.
fn is_recorded(target: &Target, header: &Header) -> bool {
    let fits = |word: &str, recorded: &String| {
        word == recorded || (header.masked && word.len() == recorded.len())
    };
    match target {
        Target::Command { command, .. } => {
            let fits = |(word, recorded): (&OsString, _)| fits(&word.to_string_lossy(), recorded);
            command.len() == header.command.len() && command.iter().zip(&header.command).all(fits)
        }
        Target::Url { url, .. } => header.url.iter().any(|it| fits(&url.to_string(), it)),
    }
}
